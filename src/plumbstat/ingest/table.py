"""An opened source: its column names are known, and its rows have not been read."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from plumbstat.errors import InputError
from plumbstat.job.base import Need

MOST_COLUMNS = 20_000
NEAR_NAME = "It has {!r}, but letter case, spaces and punctuation must match too."

# The columns to load, in the input's order, each with what the job needs of it.
Wanted = Mapping[str, Sequence[Need]]


@dataclass(frozen=True)
class Rows:
    """Columns as the source gives them, many still text."""

    frame: pl.DataFrame
    place: Callable[[int], str]
    """Says where a row is, as in "sales.csv, line 12"."""
    notes: Sequence[str] = ()
    mark: Callable[[], str | None] = lambda: None
    """The decimal mark that the file shows, in any of its columns."""


@dataclass(frozen=True)
class Table:
    label: str
    names: Sequence[str]
    """A name may be repeated, which matters only if the job uses it."""
    load: Callable[[Wanted], Rows]
    typed: bool = False
    """Whether the source declares its types, so that its text was meant as text."""
    scans: Sequence[pl.LazyFrame] = ()
    """For Parquet and Arrow, a scan of each file, of which any slice can be read alone."""
    hint: str = ""
    """What to try if the names are not the expected ones."""
    parts: Sequence["Table"] = ()
    """The files of a glob or folder."""
    parquet: Path | None = None
    """A Parquet file's path, by which it is streamed if its row groups are large."""


def check_width(label: str, columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise InputError(f"{label} has {columns:,} columns, and the limit is {MOST_COLUMNS:,}. Export fewer of them.")


def respelled(name: str, names: Sequence[str]) -> str | None:
    """Find the name that differs from this one only by letter case, spaces or punctuation."""

    def letters(text: str) -> str:
        return "".join(filter(str.isalnum, text.casefold()))

    return next((other for other in names if letters(other) == letters(name) != ""), None)


def row_of(label: str) -> Callable[[int], str]:
    """Name rows by position, in a source that has no lines."""
    return lambda row: f"{label}, row {row:,} (counting from 0)"


def quoted(text: str) -> str:
    """Quote the start of a value or a line, for a message."""
    return repr(text if len(text) <= 80 else f"{text[:80]}...")


def first_line(error: BaseException) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0][:300]
