"""One analysis's tables, as the store writes them and the report draws them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Generic, Self

import polars as pl

from plumbstat.job.base import OptionsT
from plumbstat.records.dataset import named
from plumbstat.tables import key_names

# A mean of fewer rows than this all but gives their values away.
FEWEST_TOGETHER = 5


@dataclass(frozen=True)
class Results(Generic[OptionsT]):
    """Tables are lazy, since those with a row per input row may not fit in memory."""

    options: OptionsT
    tables: Mapping[str, pl.LazyFrame]
    raw_rows: bool = True
    """Whether a report may name single rows and show their values."""
    _loaded: dict[str, pl.DataFrame] = field(default_factory=dict, init=False, repr=False, compare=False)

    def __getitem__(self, name: str) -> pl.DataFrame:
        """Load a whole table, and keep it. Where there may be many groups, query `tables` instead."""
        if name not in self._loaded:
            self._loaded[name] = self.tables[name].collect(engine="in-memory")
        return self._loaded[name]

    @property
    def keys(self) -> list[str]:
        """The names of the columns that lead every table."""
        return key_names(self.options.kind, self.options.by)

    @cached_property
    def count(self) -> int:
        """The number of groups, skipped ones included."""
        return self.tables["groups"].select(pl.len()).collect().item()

    @property
    def fewest_shown(self) -> int:
        """How many rows a figure must stand for, if a report is to show it."""
        return 1 if self.raw_rows else FEWEST_TOGETHER

    def first(self, name: str) -> dict[str, Any]:
        return self.tables[name].head(1).collect().row(0, named=True)

    def load(self, name: str, *columns: str | pl.Expr) -> pl.DataFrame:
        """Load some columns of a table."""
        return self.tables[name].select(columns).collect()

    def among(self, keys: pl.DataFrame) -> Self:
        """Narrow every table to the groups that have a row in `keys`."""
        # A join that keeps the order would hold the whole table.
        columns = pl.struct(map(named, self.keys))
        wanted = columns.is_in(keys.select(columns).to_series().implode())
        return replace(self, tables={name: table.filter(wanted) for name, table in self.tables.items()})

    def only(self, key: Sequence[Any]) -> Self:
        """Narrow every table to the group that has these values of `by`."""
        matches = [named(name).eq_missing(pl.lit(value)) for name, value in zip(self.keys, key, strict=True)]
        return replace(self, tables={name: table.filter(True, *matches) for name, table in self.tables.items()})
