"""Bins that are frozen from one run's column, and into which the next run's new rows are counted."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from plumbstat.analyses.levels import spelled
from plumbstat.analyses.rows import floats
from plumbstat.analyses.score.matching import Labels
from plumbstat.records.dataset import plain
from plumbstat.stats.arrays import Floats, Ints

QUANTILES = 10
MOST_OWN_BINS = 15
MOST_LEVELS = 2000
MISSING, UNSEEN = "missing", "unseen levels"


@dataclass(frozen=True)
class Bins:
    """The last is for missing values. Numbers have a bin beyond each end of their range, labels one for the unseen."""

    names: list[str]
    edges: Floats | None = None
    levels: list[list[str]] | None = None

    def of(self, column: pl.Series) -> Ints | None:
        """Give each row's bin, or None if the column is no longer of this type."""
        last = len(self.names) - 1
        if not column.count():
            return np.full(len(column), last)
        if self.edges is not None:
            if not column.dtype.is_numeric():
                return None
            values = floats(column)
            return np.where(np.isnan(values), last, self.edges.searchsorted(values))
        assert self.levels is not None
        if not (_holds_labels(column) or column.dtype.is_numeric()):
            return None
        owners = [at for at, own in enumerate(self.levels) for _ in own]
        known = Labels(pl.Series([name for own in self.levels for name in own], dtype=pl.String))
        # The code of a missing value is the one after the levels, and that of an unknown one is -1.
        return np.array([*owners, last, last - 1])[known.codes(column)]

    def table(self) -> pl.DataFrame:
        columns: dict[str, object] = {"bin": self.names}
        if self.edges is not None:
            return pl.DataFrame(columns | {"edge": [*self.edges.tolist(), None, None]})
        return pl.DataFrame(columns | {"levels": pl.Series([*(self.levels or ()), [], []], dtype=pl.List(pl.String))})

    @classmethod
    def stored(cls, table: pl.DataFrame) -> "Bins":
        if table["edge"].count():
            return cls(table["bin"].to_list(), edges=table["edge"].drop_nulls().to_numpy())
        return cls(table["bin"].to_list(), levels=table["levels"].to_list()[:-2])


def freeze(column: pl.Series) -> Bins | None:
    """None for a column whose drift means nothing: times, and text that names rows."""
    values = plain(column).drop_nulls()
    if values.dtype.is_numeric():
        ordered = np.sort(floats(values.filter(values.is_finite())))
        return _of_numbers(ordered) if len(ordered) else None
    if not _holds_labels(values) or values.is_empty() or values.n_unique() > min(MOST_LEVELS, max(len(values) / 3, 10)):
        return None
    counts = values.cast(pl.String).value_counts().sort("count", "value", descending=[True, False])
    levels = counts["value"].to_list()
    own, rest = levels[:MOST_OWN_BINS], levels[MOST_OWN_BINS:]
    names = [f"“{level}”" for level in own] + ["rarer levels"] * bool(rest)
    return Bins([*names, UNSEEN, MISSING], levels=[[level] for level in own] + [rest] * bool(rest))


def _holds_labels(column: pl.Series) -> bool:
    return column.dtype in (pl.String, pl.Categorical, pl.Enum, pl.Boolean)


def _of_numbers(ordered: Floats) -> Bins:
    """A bin holds the values above the edge before it, up to its own. No name gives away the least or the greatest."""
    distinct = ordered[np.append(ordered[1:] != ordered[:-1], True)]
    if len(distinct) <= QUANTILES:
        edges, names = distinct, list(map(spelled, distinct.tolist()))
    else:
        edges = np.unique(ordered[np.arange(1, QUANTILES + 1) * len(ordered) // QUANTILES - 1])
        cuts = _written(edges[:-1])
        inner = [f"{low} to {high}" for low, high in pairwise(cuts)]
        names = [f"up to {cuts[0]}", *inner, f"over {cuts[-1]}"] if cuts else ["within the range"]
    below = np.nextafter(ordered[0], -np.inf)
    return Bins(["below the range", *names, "above the range", MISSING], edges=np.append(below, edges))


def _written(cuts: Floats) -> list[str]:
    """With the fewest digits that tell them apart, and never with a whole part rounded away."""
    for digits in range(3, 18):
        texts = [f"{cut:.{min(max(digits, len(f'{abs(cut):.0f}')), 17)}g}" for cut in cuts]
        if len(set(texts)) == len(texts):
            break
    return texts
