"""Sort rows into groups, once, for every kind of analysis."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from plumbstat.analyses.workspace import Workspace
from plumbstat.records.dataset import named
from plumbstat.stats.arrays import Ints

# A group's number, which leads a table until the driver puts the user's keys in its place.
GROUP = "__plumbstat_group__"


@dataclass(frozen=True)
class Groups:
    """Whole groups, one after another, numbered from 0. Without `by` there is one group."""

    rows: pl.DataFrame | tuple[pl.LazyFrame, ...]
    """A frame, or the consecutive blocks of one group that is too large to hold."""
    sizes: Ints
    workspace: Workspace = field(default_factory=Workspace)

    @cached_property
    def frame(self) -> pl.DataFrame:
        return self.rows if isinstance(self.rows, pl.DataFrame) else pl.concat(self.rows).collect()

    @property
    def count(self) -> int:
        return len(self.sizes)

    @cached_property
    def offsets(self) -> Ints:
        """Group g holds the rows from `offsets[g]` up to `offsets[g + 1]`."""
        return np.concatenate([[0], np.cumsum(self.sizes)])

    @cached_property
    def index(self) -> Ints:
        """The group of each row."""
        return np.repeat(np.arange(self.count, dtype=np.uint32), self.sizes)


def distinct_keys(rows: pl.LazyFrame, by: list[str]) -> pl.DataFrame:
    """Return a row per group in sorted order, with missing values last."""
    keys = [named(name) for name in by]
    return rows.select(keys).unique().sort(keys, nulls_last=True).collect()


def merged(summaries: Iterable[pl.DataFrame], by: Sequence[str], *totals: pl.Expr) -> pl.DataFrame:
    """Merge the blocks' summaries by group as they come, since every block may hold every group.

    polars can stream such a query, but with 500,000 groups it then takes a gigabyte.
    """

    def merge(frames: list[pl.DataFrame]) -> pl.DataFrame:
        if len(frames) == 1:
            return frames[0]
        return pl.concat(frames).group_by(map(named, by)).agg(totals) if by else pl.concat(frames).select(totals)

    held: list[pl.DataFrame] = []
    for summary in summaries:
        held.append(summary)
        if sum(map(len, held[1:])) > len(held[0]):
            held = [merge(held)]
    return merge(held)


def group_numbers(frame: pl.DataFrame, keys: pl.DataFrame) -> pl.Series:
    """Return the position among `keys` of each row's key, or null where it has none."""
    on = [f"key{position}" for position in range(keys.width)]
    left = pl.DataFrame([frame[name].alias(alias) for name, alias in zip(keys.columns, on, strict=True)])
    right = pl.DataFrame([key.alias(alias) for key, alias in zip(keys, on, strict=True)]).with_row_index(GROUP)
    return left.join(right, on=on, how="left", nulls_equal=True, maintain_order="left")[GROUP]


def sort_into_groups(frame: pl.DataFrame, keys: pl.DataFrame, order: str | None) -> Groups:
    """Sort by group and then by `order`, with missing values last. Ties keep the input's order."""
    sort_by = [] if order is None else [frame[order].alias("order")]
    sizes = np.array([frame.height])
    if keys.width:
        numbers = group_numbers(frame, keys)
        sort_by.insert(0, numbers)
        sizes = np.bincount(numbers.to_numpy(), minlength=keys.height)
    if not _is_sorted(sort_by):
        names = [column.name for column in sort_by]
        positions = pl.DataFrame(sort_by).select(pl.arg_sort_by(names, nulls_last=True, maintain_order=True))
        frame = frame[positions.to_series()]
    return Groups(frame, sizes)


def _is_sorted(columns: list[pl.Series]) -> bool:
    if any(column.has_nulls() for column in columns):
        return False
    if len(columns) < 2:
        return all(column.is_sorted() for column in columns)
    group, order = columns
    return group.is_sorted() and ((order >= order.shift()) | (group != group.shift())).all()
