"""Read a CSV file that polars might misread, with the standard library's parser, or say which line is at fault."""

import csv
import io
from collections import deque
from collections.abc import Iterator
from functools import cache
from itertools import islice
from pathlib import Path

import polars as pl

from plumbstat.errors import InputError, counted
from plumbstat.ingest.formats.dialect import Dialect, Parsed, records_of
from plumbstat.ingest.table import quoted

_BATCH = 20_000


def parse_carefully(path: Path, text: str, dialect: Dialect, columns: list[str], footer: int) -> Parsed:
    lines: list[int] = []
    tail: deque[list[str]] = deque(maxlen=2)
    blank_rows = 0

    def rows() -> Iterator[list[str]]:
        nonlocal blank_rows
        waiting: deque[tuple[int, list[str]]] = deque()
        for line, cells in _well_quoted(path, text, dialect):
            if not "".join(cells).strip():
                blank_rows += 1
                continue
            waiting.append((line, cells))
            if len(waiting) > footer:
                line, cells = waiting.popleft()
                if len(cells) != dialect.width:
                    raise _ragged(path, line, cells, dialect)
                lines.append(line)
                tail.append(cells)
                yield cells

    stream = rows()
    schema = dict.fromkeys(columns, pl.String)
    frames = [pl.DataFrame(schema=schema)]
    while batch := list(islice(stream, _BATCH)):
        by_column = list(zip(*batch, strict=True))
        frames.append(pl.DataFrame({at: by_column[int(at)] for at in columns}, schema=schema))
    # The line added by `_well_quoted` is not the user's.
    return Parsed(pl.concat(frames), lines.__getitem__, list(tail), blank_rows - 1)


def _well_quoted(path: Path, text: str, dialect: Dialect) -> Iterator[tuple[int, list[str]]]:
    """Yield the data's records. A stray quote is text, unless it would swallow the lines that follow."""
    # With a line added, a quote that is never closed always makes a record of several lines.
    text = text.removesuffix("\n") + "\n\n"
    lines = cache(lambda: io.StringIO(text).readlines())
    line = dialect.lines_before_data + 1
    try:
        for first, last, cells in records_of(text, dialect.separator):
            if first >= line:
                if last > first:
                    spanned = lines()[first - 1 : last]
                    next(csv.reader(spanned, delimiter=dialect.separator, skipinitialspace=True, strict=True))
                yield first, cells
                line = last + 1
    except csv.Error:
        raise InputError(
            f"{path}, line {line:,}: a quote opens here and is not closed. The file may be cut off. "
            'Mend the line: a quote inside a quoted value is written twice, as in "5"" disk".'
        ) from None


def _ragged(path: Path, line: int, cells: list[str], dialect: Dialect) -> InputError:
    found = f"{quoted(dialect.separator.join(cells))} has {counted(len(cells), 'value')}"
    if len(cells) > dialect.width:
        fix = f"Put quotes around a value that holds {dialect.separator!r}, or set the data's `separator`."
    else:
        fix = "The row or the file may be cut off. If it is a note under the table, set the data's `footer_rows`."
    return InputError(f"{path}, line {line:,}: {found}, and the header has {dialect.width}. {fix}")
