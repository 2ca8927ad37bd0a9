"""CSV and its kin. Polars reads a well-formed file; the standard library's parser reads, or faults, any other."""

import mmap
import re
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path

import polars as pl

from plumbstat.errors import counted
from plumbstat.ingest.formats import layout
from plumbstat.ingest.formats.careful import parse_carefully
from plumbstat.ingest.formats.dialect import Dialect, sniff
from plumbstat.ingest.formats.fast import parse_fast
from plumbstat.ingest.formats.rectangle import Buffer, has_padded_digits
from plumbstat.ingest.formats.text import UNPACKERS, decoded
from plumbstat.ingest.table import Rows, Table, Wanted
from plumbstat.ingest.values.numbers import EITHER_WAY, sole
from plumbstat.job.base import Need, Role
from plumbstat.job.data import DataSource

_DECIMAL = re.compile(r"-?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?")
_DATE = re.compile(r"[1-9][0-9]{3}-(0[1-9]|1[0-2])-[0-3][0-9]")
# To let polars parse integers, the whole file must be searched for ids such as 007. That pays only if they are many.
_COLUMNS_PER_INTEGER = 8
_MAPPED_BYTES = 2**23


def open_delimited(path: Path, source: DataSource) -> Table:
    dialect = sniff(path, source)
    hint = (
        f"The names were read from line {dialect.header_line}; "
        "if that is wrong, set the data's `header_line` or `separator`."
    )
    names = [name for _, name in dialect.columns]
    return Table(str(path), names, partial(_load, path, source, dialect), hint=hint)


def _load(path: Path, source: DataSource, dialect: Dialect, wanted: Wanted) -> Rows:
    names = {str(at): name for at, name in dialect.columns if name in wanted}
    types = {at: _native_type(int(at), dialect, source, wanted[name]) for at, name in names.items()}
    sample = "\n".join(dialect.separator.join(row) for row in dialect.sample).encode()
    few = _COLUMNS_PER_INTEGER * list(types.values()).count(pl.Int64()) < dialect.width
    if few or has_padded_digits(b"\n" + sample, 1, dialect.separator):
        types = {at: pl.String() if dtype == pl.Int64 else dtype for at, dtype in types.items()}
    footer, encoding, parsed = source.footer_rows or 0, dialect.encoding, None
    if encoding in ("utf-8", "utf-8-sig") and path.suffix.lower() not in UNPACKERS:
        parsed = parse_fast(path, _content(path), dialect, types, footer)
    if parsed is None:
        text, encoding = decoded(path, source.encoding)
        content = text.encode()
        parsed = parse_fast(content, content, dialect, types, footer)
        parsed = parsed or parse_carefully(path, text, dialect, list(types), footer)
    notes = dialect.describe(encoding)
    if parsed.blank_rows:
        notes.append(f"{counted(parsed.blank_rows, 'blank row')} left out.")
    line_of = parsed.line_of
    rows = Rows(
        parsed.frame.rename(names),
        lambda row: f"{path}, line {line_of(row):,}",
        notes,
        cache(partial(_mark, dialect)),
    )
    if source.footer_rows != 0 and len(parsed.tail) == 2:
        before, last = ([cell.strip() for cell in cells] for cells in parsed.tail)
        rows = layout.without_totals(rows, last, [*dialect.sample[: rows.frame.height - 1], before])
    return rows


def _content(path: Path) -> Buffer:
    """Map only large files, since each map holds a file open and a glob may match thousands."""
    with path.open("rb") as file:
        large = path.stat().st_size > _MAPPED_BYTES
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if large else file.read()


def _mark(dialect: Dialect) -> str | None:
    marks = layout.sample_marks(dialect.sample)
    if dialect.separator == ",":
        # Where the decimal mark is a comma, values are seldom separated by one.
        return None if marks == {","} else "."
    return sole(marks)


def _native_type(at: int, dialect: Dialect, source: DataSource, needs: Sequence[Need]) -> pl.DataType:
    """Let polars parse a column itself if the sample leaves no doubt. A later surprise makes it fail, not misread."""
    cells = [row[at] for row in dialect.sample if at < len(row) and row[at]]
    if not cells or source.missing:
        return pl.String()
    if all(cell.lower() in ("true", "false") for cell in cells):
        return pl.Boolean()
    as_dates = all(need.role not in (Role.NUMBER, Role.FLAG) and not need.spelled for need in needs)
    if as_dates and not source.date_format and all(map(_DATE.fullmatch, cells)):
        return pl.Date()
    measured = all(need.role in (Role.NUMBER, Role.PREDICTOR, Role.ANY) for need in needs)
    if measured and all(cell.removeprefix("-").isdigit() and len(cell) < 19 for cell in cells):
        return pl.Int64()
    if not measured or source.decimal == "," or not all(map(_DECIMAL.fullmatch, cells)):
        return pl.String()
    return pl.Float64() if any("." in cell and not re.match(EITHER_WAY, cell) for cell in cells) else pl.String()
