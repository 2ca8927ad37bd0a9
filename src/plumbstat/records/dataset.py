"""Rows that have been read, as ingest hands them to validation and analysis."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import polars as pl

# Each row's position in the input, which survives filters, drops and sorts.
ROW = "__plumbstat_row__"


def named(*names: str) -> pl.Expr:
    """Select users' columns by name; `pl.col` would read "*" and "^x$" as patterns."""
    patterns = [name == "*" or (name.startswith("^") and name.endswith("$")) for name in names]
    if not any(patterns):
        return pl.col(names[0]) if len(names) == 1 else pl.col(names)
    return pl.selectors.matches(f"^({'|'.join(pl.escape_regex(name) for name in names)})$").as_expr()


def plain(column: pl.Series) -> pl.Series:
    """Name a user's column `value`. Most methods of a series call `pl.col` with its name."""
    return column.alias("value")


def spelling_of(name: str) -> str:
    """Name the column in which a block holds dates as they were written, until they have been validated."""
    return f"{ROW}{name}"


@dataclass(frozen=True)
class Dataset:
    """Typed columns and `ROW`, in input order, with missing values null and never NaN.

    Data that fits in memory is one block that wraps a frame. Larger data is many blocks, each a scan of
    part of a file, which is read anew on every pass and can be sent to another process.
    """

    blocks: tuple[pl.LazyFrame, ...]
    schema: pl.Schema
    """The user's columns that were read, in the input's order and without `ROW`."""
    height: int

    @classmethod
    def of(cls, frame: pl.DataFrame) -> "Dataset":
        """Wrap a frame that already has its `ROW` column."""
        schema = pl.Schema({name: dtype for name, dtype in frame.schema.items() if not name.startswith(ROW)})
        return cls((frame.lazy(),), schema, frame.height)

    @cached_property
    def spelled(self) -> list[str]:
        """The columns whose `spelling_of` the blocks hold too."""
        held = self.blocks[0].collect_schema()
        return [name for name in self.schema if spelling_of(name) in held]

    def without_spellings(self) -> "Dataset":
        texts = list(map(spelling_of, self.spelled))
        return replace(self, blocks=tuple(block.drop(texts) for block in self.blocks)) if texts else self

    def scan(self) -> pl.LazyFrame:
        """All rows as one query, for summaries that polars can stream."""
        return self.blocks[0] if len(self.blocks) == 1 else pl.concat(self.blocks, parallel=False)

    def collect(self, columns: Iterable[str]) -> pl.DataFrame:
        """Load whole columns, and `ROW`."""
        return self.scan().select(named(name) for name in dict.fromkeys([*columns, ROW])).collect(engine="in-memory")
