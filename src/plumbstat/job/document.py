"""Read YAML with every scalar kept as it was written, and remember the line of every value."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from plumbstat.errors import InputError
from plumbstat.job.encoding import encoding_of
from plumbstat.job.faults import Place

MOST_BYTES = 1_000_000
MOST_DEPTH = 20
MOST_VALUES = 200_000
NULLS = ("", "~", "null", "Null", "NULL")
PASTED_SPACE = re.compile(r"^[ -]*(\w+:)?\xa0", re.MULTILINE)
QUOTE = "Put the value in single quotes."

# PyYAML's words for a problem, and ours.
SYNTAX_FAULTS = {
    "'\\t'": "this line holds a tab, which YAML does not allow there. Use spaces.",
    "escape": "a backslash inside double quotes starts an escape. Use single quotes.",
    "cannot start any token": f"a value cannot start with this character. {QUOTE}",
    "alphabetic or numeric": f"a value cannot start with * or &. {QUOTE}",
    "mapping values": "a colon is out of place. Line the key up with its neighbours, or quote a value that holds ': '.",
    "expected ':'": "a key lacks its colon. Write key: value, with a space after the colon.",
    "quoted scalar": "a quotation mark is never closed. Close it.",
    "flow": "a bracket is not closed, or a value inside it holds one of , : [ ] { }. Close it, or quote the value.",
    "block": "this does not fit with what comes before. Line it up with its neighbours, or quote the whole value.",
}


@dataclass
class Document:
    """Nested dicts, lists, text and None."""

    path: Path
    content: Any = None
    lines: dict[Place, int] = field(default_factory=dict)

    def refusal(self, place: Place, finding: str) -> InputError:
        """Point at the line of a place or, if nothing is written there, of the nearest place around it."""
        around = (place[:length] for length in range(len(place), 0, -1))
        return _refusal(self.path, next((self.lines[at] for at in around if at in self.lines), None), finding)


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            raw = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: the file cannot be read ({error.strerror}). Check the path.") from None
    if len(raw) > MOST_BYTES:
        raise InputError(f"{path}: the file is larger than the limit of {MOST_BYTES:,} bytes. Is it the right one?")
    try:
        return raw.decode(encoding_of(raw))
    except UnicodeDecodeError:
        raise InputError(f"{path}: the file is not plain text. Save it as UTF-8.") from None


def read_document(path: Path) -> Document:
    text, document = read_text(path), Document(path)
    if pasted := PASTED_SPACE.search(text):
        finding = "this line holds a non-breaking space, as pasted text may. Type plain spaces in its place."
        raise _refusal(path, len(text[: pasted.end()].splitlines()), finding)
    try:
        _Builder(document, text).build()
    except yaml.MarkedYAMLError as error:
        raise _syntax_refusal(path, error) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise _refusal(path, line, "this line holds a control character. Save the file as plain UTF-8 text.") from None
    return document


def _refusal(path: Path, line: int | None, finding: str) -> InputError:
    return InputError(f"{path}, line {line}: {finding}" if line else f"{path}: {finding}")


def _syntax_refusal(path: Path, error: yaml.MarkedYAMLError) -> InputError:
    problem = f"{error.context} {error.problem}"
    finding = next((ours for theirs, ours in SYNTAX_FAULTS.items() if theirs in problem), None)
    # What is never closed is noticed later, so point at where it was opened.
    opened = any(word in problem for word in ("flow", "quoted scalar", "simple key")) and "escape" not in problem
    mark = (opened and error.context_mark) or error.problem_mark
    return _refusal(path, mark.line + 1 if mark else None, finding or f"this is not valid YAML: {error.problem}.")


class _Builder:
    """Builds values from the parser's events, so that a limit is met before the work that it guards against."""

    def __init__(self, document: Document, text: str) -> None:
        self.document = document
        self.parser = yaml.SafeLoader(text)
        self.anchors: dict[str, Any] = {}
        self.values = 0

    def build(self) -> None:
        self.parser.get_event()
        while not self.parser.check_event(yaml.StreamEndEvent):
            start = self.parser.get_event()
            content = self.value(())
            if content is not None:
                if self.document.content is not None:
                    raise self.refusal(start, "a second job starts here. Give each job a file of its own.")
                self.document.content = content
            self.parser.get_event()

    def refusal(self, event: Any, finding: str) -> InputError:
        return _refusal(self.document.path, event.start_mark.line + 1, finding)

    def count(self, event: Any, depth: int) -> None:
        self.values += 1
        if depth > MOST_DEPTH:
            raise self.refusal(event, f"this is nested deeper than the limit of {MOST_DEPTH} levels.")
        if self.values > MOST_VALUES:
            raise self.refusal(event, f"with its aliases, the file passes the limit of {MOST_VALUES:,} values.")

    def value(self, place: Place) -> Any:
        event: Any = self.parser.get_event()
        self.document.lines.setdefault(place, event.start_mark.line + 1)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise self.refusal(event, f"*{event.anchor} names no finished anchor. If it is text, quote it.")
            return self.copy(self.anchors[event.anchor], event, len(place))
        self.count(event, len(place))
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            raise self.refusal(event, f"a value that starts with ! is a YAML tag, and jobs have none. {QUOTE}")
        if isinstance(event, yaml.ScalarEvent):
            built: Any = None if event.implicit[0] and event.value in NULLS else event.value
        else:
            built = self.sequence(place) if isinstance(event, yaml.SequenceStartEvent) else self.mapping(place)
            self.parser.get_event()
        if event.anchor:
            self.anchors[event.anchor] = built
        return built

    def sequence(self, place: Place) -> list[Any]:
        items: list[Any] = []
        while not self.parser.check_event(yaml.SequenceEndEvent):
            items.append(self.value((*place, len(items))))
        return items

    def mapping(self, place: Place) -> dict[str, Any]:
        items: dict[str, Any] = {}
        while not self.parser.check_event(yaml.MappingEndEvent):
            event: Any = self.parser.get_event()
            line = event.start_mark.line + 1
            if not isinstance(event, yaml.ScalarEvent):
                raise self.refusal(event, "a key must be plain text. If this is a value with braces, quote it.")
            at = (*place, event.value)
            if event.value in items:
                first = self.document.lines[at]
                raise self.refusal(event, f"{event.value!r} is already given on line {first}. Keep one of the two.")
            self.document.lines[at] = line
            items[event.value] = self.value(at)
        shared = items.pop("<<", [])
        for defaults in shared if isinstance(shared, list) else [shared]:
            if not isinstance(defaults, dict):
                raise self.document.refusal((*place, "<<"), "<< takes an alias of keys with values, as in <<: *common.")
            items |= {key: value for key, value in defaults.items() if key not in items}
        return items

    def copy(self, value: Any, alias: Any, depth: int) -> Any:
        self.count(alias, depth)
        if isinstance(value, dict):
            return {key: self.copy(inner, alias, depth + 1) for key, inner in value.items()}
        return [self.copy(inner, alias, depth + 1) for inner in value] if isinstance(value, list) else value
