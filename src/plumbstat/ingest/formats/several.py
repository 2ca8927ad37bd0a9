"""The files of a glob or folder, as one table."""

from collections import Counter
from collections.abc import Sequence
from functools import cache

import numpy as np
import polars as pl

from plumbstat.errors import InputError, counted, listing
from plumbstat.ingest.kinds import kind_of
from plumbstat.ingest.table import NEAR_NAME, Rows, Table, Wanted, respelled
from plumbstat.ingest.values import numbers
from plumbstat.ingest.values.spellings import is_marker, tidied
from plumbstat.records.dataset import plain


def join_tables(label: str, tables: Sequence[Table]) -> Table:
    """Match columns by name. Those that the job does not use may differ."""
    names: Counter[str] = Counter()
    for table in tables:
        names |= Counter(table.names)
    typed = all(table.typed for table in tables)

    def load(wanted: Wanted) -> Rows:
        parts = [table.load(wanted) for table in tables]
        if typed:
            for name in wanted:
                filled = {table.label: part.frame[name] for table, part in zip(tables, parts, strict=True)}
                check_types(name, {label: column.dtype for label, column in filled.items() if column.count()})
        return _join_rows(parts)

    scans = [scan for table in tables for scan in table.scans] if all(table.scans for table in tables) else []
    return Table(label, list(names.elements()), load, typed, scans, tables[0].hint, tables)


def check_names(tables: Sequence[Table], wanted: Wanted) -> None:
    for table in tables:
        if lacking := [name for name in wanted if name not in table.names]:
            other = next(other for other in tables if lacking[0] in other.names)
            near = respelled(lacking[0], table.names)
            found = NEAR_NAME.format(near) if near else f"Its columns are {listing(table.names, most=20)}."
            raise InputError(
                f"{table.label} has no column {lacking[0]!r}, which {other.label} has. {found} "
                "Give the files the same columns, or narrow the data's `path`."
            )


def check_types(name: str, types: dict[str, pl.DataType]) -> None:
    """Refuse a column whose type differs between files by more than its width."""
    alike = {"integer": "number", "date and time": "date"}
    kinds = {alike.get(kind_of(dtype), kind_of(dtype)): label for label, dtype in types.items() if dtype != pl.Null}
    if len(kinds) > 1:
        found = listing(f"{kind} in {label}" for kind, label in kinds.items())
        raise InputError(f"The column {name!r} is {found}. Give it one type, or narrow the data's `path`.")


def common_type(types: Sequence[pl.DataType]) -> pl.DataType:
    """Return a type that holds values of all the given ones, which is text if nothing narrower does."""
    distinct = set(types) - {pl.Null()}
    if len(distinct) < 2:
        return distinct.pop() if distinct else pl.String()
    if all(dtype.is_numeric() for dtype in distinct):
        return pl.Int64() if all(dtype.is_integer() for dtype in distinct) else pl.Float64()
    zones = {getattr(dtype, "time_zone", None) for dtype in distinct}
    if all(dtype in (pl.Date, pl.Datetime) for dtype in distinct) and (len(zones) == 1 or None not in zones):
        return pl.Datetime("us", zones.pop() if len(zones) == 1 else "UTC")
    return pl.String()


def stack(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Put frames one under another. A column without values in one of them has no say in the type."""
    types = {
        name: common_type([frame[name].dtype for frame in frames if frame[name].count()]) for name in frames[0].columns
    }
    return pl.concat([pl.DataFrame([frame[name].cast(dtype) for name, dtype in types.items()]) for frame in frames])


def _join_rows(parts: list[Rows]) -> Rows:
    marks = cache(lambda: {part.mark() for part in parts} - {None})
    frames = [part.frame for part in parts]
    has_commas = (
        plain(column).str.contains(r"\d[.,]\d").any() for frame in frames for column in frame.select(pl.col(pl.String))
    )
    if any(has_commas) and len(marks()) > 1:
        frames = [pl.DataFrame([_with_points(column, part.mark()) for column in part.frame]) for part in parts]
    ends = np.cumsum([frame.height for frame in frames])

    def place(row: int) -> str:
        at = int(np.searchsorted(ends, row, side="right"))
        return parts[at].place(row - int(ends[at]) + frames[at].height)

    told = Counter(note for part in parts for note in part.notes)
    notes = [
        note if count == len(parts) else f"{note[:-1]} (in {counted(count, 'file')})." for note, count in told.items()
    ]
    notes.insert(0, f"{len(parts):,} files were read one after another, in the order of their names.")
    return Rows(stack(frames), place, notes[:20], lambda: numbers.sole(marks()))


def _with_points(column: pl.Series, mark: str | None) -> pl.Series:
    """Read numbers by their own file's decimal mark, where the files have different ones."""
    if column.dtype != pl.String or mark is None:
        return column
    text = tidied(plain(column))
    digits = numbers.bare(text)
    read = numbers.as_numbers(digits, mark)
    if not text.str.contains("[.,]").any() or not (read.is_not_null() | is_marker(text)).fill_null(True).all():
        return column
    # A fourth decimal keeps 1.234 from being read again the other way.
    pointed = read.cast(pl.String).str.replace(r"^(-?[0-9]+\.[0-9]{3})$", "${1}0")
    return (pointed + numbers.units(text).fill_null("")).alias(column.name)
