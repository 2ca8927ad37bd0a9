"""What the first lines of a CSV file show: its separator, its header and a sample of its rows."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import polars as pl

from plumbstat.errors import InputError
from plumbstat.ingest.formats import layout
from plumbstat.ingest.formats.text import unpacked, with_newlines
from plumbstat.ingest.table import check_width
from plumbstat.job.data import DataSource
from plumbstat.job.encoding import encoding_of

_HEAD_BYTES = (2**16, 2**22)
_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "vertical bars"}
_COMMA_NUMBER = r"[^\w,]*\d[\d.]*(,\d+)*[^\w,]*"


@dataclass(frozen=True)
class Dialect:
    encoding: str
    separator: str
    header_line: int
    lines_before_data: int
    has_units: bool
    width: int
    """How many fields each row must have."""
    columns: list[tuple[int, str]]
    sample: list[list[str]]

    def describe(self, encoding: str) -> list[str]:
        separator = (_SEPARATORS | {" ": "spaces"}).get(self.separator, repr(self.separator))
        values = f", with values separated by {separator}" if self.width > 1 else ""
        notes = [f"Read as {encoding.upper().removesuffix('-SIG')} text{values}."]
        if self.header_line > 1:
            notes.append(f"The column names are on line {self.header_line}; the lines above were left out.")
        return [*notes, layout.UNITS_NOTE] if self.has_units else notes


@dataclass(frozen=True)
class Parsed:
    frame: pl.DataFrame
    """With columns named by their positions."""
    line_of: Callable[[int], int]
    tail: list[list[str]]
    """All cells of the last two rows."""
    blank_rows: int


def sniff(path: Path, source: DataSource) -> Dialect:
    text, encoding = _head(path, source.encoding)
    separator = source.separator or _separator(text)
    try:
        records = list(islice(records_of(text, separator), layout.SAMPLE_ROWS + (source.header_line or 0)))
    except csv.Error:
        raise InputError(
            f"{path} has a quote that is never closed, or a value over {csv.field_size_limit():,} characters long."
        ) from None
    check_width(str(path), max((len(cells) for _, _, cells in records), default=0))
    rows = [[cell.strip() for cell in cells] for _, _, cells in records]
    if text.lower().startswith("sep="):
        rows[0] = []
    if not any(map(any, rows)):
        raise InputError(f"{path} is empty: it has no column names and no rows. Check the export that wrote it.")
    if source.header_line is None:
        at = layout.find_header(rows)
    else:
        at = next((at for at, (line, _, _) in enumerate(records) if line == source.header_line and any(rows[at])), -1)
        if at < 0:
            raise InputError(f"header_line: line {source.header_line} of {path} holds no column names.")
    units = len(rows) > at + 2 and layout.holds_units(rows[at + 1], rows[at + 2])
    header, sample = rows[at], [row for row in rows[at + 1 + units :] if any(row)]
    if not sample and "\n" in header[-1]:
        raise InputError(f"{path}, line {records[at][0]}: a quote opens here and is not closed. Mend the header.")
    width = _width(header, sample)
    columns = layout.name_columns(header, [row[:width] for row in sample])
    return Dialect(encoding, separator, records[at][0], records[at + units][1], units, width, columns, sample)


def records_of(text: str, separator: str) -> Iterator[tuple[int, int, list[str]]]:
    """Yield each record's first line, last line and cells."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    last = 0
    for cells in reader:
        yield last + 1, reader.line_num, cells
        last = reader.line_num


def _head(path: Path, encoding: str | None) -> tuple[str, str]:
    """Return the first whole lines, and the encoding that they show."""
    for size in _HEAD_BYTES:
        raw = unpacked(path, size)
        if len(raw) < size or max(raw.count(b"\n"), raw.count(b"\r")) > layout.SAMPLE_ROWS:
            break
    encoding = encoding or encoding_of(raw)
    text = with_newlines(raw.decode(encoding, "replace"))
    if 10 * text.count("\0") > len(text):
        raise InputError(f"{path} is not {encoding} text. Set the data's `format` or `encoding`, or save it as CSV.")
    return text[: text.rfind("\n") + 1 or None] if len(raw) == size else text, encoding


def _separator(text: str) -> str:
    if told := re.match(r'(?i)sep=([^\w"\n])\W*\n', text):
        return told[1] if told[1].isascii() else ","
    lines = [line for line in text[: 2**18].split("\n", 60)[:60] if line.strip()]
    unquoted = re.sub(r'"[^"]*"', "x", "\n".join(lines)).split("\n")
    # A separator is on most lines, whereas a title's comma is on one.
    present = [sign for sign in _SEPARATORS if 2 * sum(sign in line for line in unquoted) >= len(unquoted)]
    for sign in (sign for sign in ";\t" if sign in present):
        # Names such as "Price, EUR" above decimal commas make the commas look as regular as the true separator.
        if len({line.count(sign) for line in unquoted if "," in line or sign in line}) == 1:
            return sign
    if len(present) > 1:
        from clevercsv import Detector

        sample = "\n".join(lines[: max(3, 20_000 // len(lines[-1]))]).replace("\0", "")[:100_000]
        dialect = Detector().detect(sample, delimiters=present)
        return str(dialect.delimiter) if dialect and dialect.delimiter else present[-1]
    if present == [","] and "," not in unquoted[0]:
        with_commas = (line for line in unquoted if "," in line)
        # Only a single column of numbers with decimal commas has no header with a comma.
        return ";" if all(re.fullmatch(_COMMA_NUMBER, line) for line in with_commas) else ","
    if present:
        return present[0]
    words = [line.split() for line in unquoted]
    if len(set(map(len, words))) == 1 and sum(bool(re.fullmatch(r"[-\d.]+", word)) for word in words[-1]) > 1:
        return " "
    return next((sign for sign in _SEPARATORS if sign in unquoted[0]), ",")


def _width(header: list[str], sample: list[list[str]]) -> int:
    """Return the header's width, unless only the header, or only the rows, end in a separator."""
    usual = Counter(map(len, sample)).most_common(1)[0][0] if sample else len(header)
    spare = header[usual:] + [cell for row in sample if len(row) == usual for cell in row[len(header) :]]
    return len(header) if any(spare) else usual
