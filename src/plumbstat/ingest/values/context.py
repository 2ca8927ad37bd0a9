"""What deciding a column's type may draw on, and how it says that it cannot decide."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from plumbstat.job.base import Need, Role
from plumbstat.job.data import DataSource

# A column with several roles is read for the most demanding.
_PRECEDENCE = [Role.FLAG, Role.TIME, Role.NUMBER, Role.PREDICTOR, Role.LEVELS, Role.KEY, Role.ANY]


class Unclear(Exception):
    """A value that cannot be read. Whoever catches it knows the file, the line and the column."""

    def __init__(self, value: object, finding: str) -> None:
        super().__init__(finding)
        self.value = value
        self.finding = finding

    def among(self, column: pl.Series) -> pl.Series:
        """Mark the rows that hold the value."""
        return (column.cast(pl.String) if isinstance(self.value, str) else column) == self.value


@dataclass(frozen=True)
class Context:
    needs: Sequence[Need]
    source: DataSource
    typed: bool
    """Whether the source declares its types, as Parquet does, so that its text was meant as text."""
    mark: Callable[[], str | None]
    """The decimal mark that the rest of the file shows."""
    note: Callable[[str], None]
    """Tells the report how the column was read, in words that follow its name."""

    @cached_property
    def roles(self) -> frozenset[Role]:
        return frozenset(need.role for need in self.needs)

    @cached_property
    def role(self) -> Role:
        return min(self.roles, key=_PRECEDENCE.index)

    @property
    def labels(self) -> bool:
        """Whether the values only tell rows apart, so that no spelling of them is wrong."""
        return self.role in (Role.LEVELS, Role.KEY)
