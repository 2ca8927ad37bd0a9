"""What one expectation has found so far."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from plumbstat.ingest.guards import EXAMPLES
from plumbstat.job.expect import Expectation
from plumbstat.records.dataset import ROW


class CouldNotRun(Exception):
    """The expectation does not fit this data. The message says why."""


@dataclass
class Tally:
    rule: Expectation
    checked: int = 0
    failed: int = 0
    examples: pl.DataFrame | None = None
    """The first failing rows, with `ROW` and the columns that the rule reads."""
    rows: list[pl.Series] = field(default_factory=list)
    """The positions of all failing rows, kept only for a rule that drops them."""
    met: bool | None = None
    """The verdict of a rule that judges no single rows."""
    observed: Any = None
    extra: Sequence[Any] = ()
    """Values or columns that are there, and that the rule's set does not list."""
    lacking: Sequence[Any] = ()
    note: str = ""
    error: str | None = None

    @property
    def drops(self) -> bool:
        return self.rule.on_failure == "drop"

    @property
    def success(self) -> bool:
        if self.error or self.met is not None:
            return not self.error and bool(self.met)
        # Great Expectations' own arithmetic, on the counts of all blocks.
        return not self.checked or (self.checked - self.failed) / self.checked >= self.rule.arguments.get("mostly", 1)

    def add(self, frame: pl.DataFrame, failing: list[int] | pl.Series, failed: int) -> None:
        """Count failures, given the positions in `frame` of the first few, or of all if they are to be dropped."""
        self.failed += failed
        if not failed:
            return
        if self.drops:
            self.rows.append(frame[ROW].gather(failing))
        first = frame[failing[:EXAMPLES]]
        self.examples = first if self.examples is None else pl.concat([self.examples, first]).sort(ROW).head(EXAMPLES)
