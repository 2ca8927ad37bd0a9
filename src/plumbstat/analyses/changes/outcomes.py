"""A model's predictions beside what happened, on rows that have both."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from scipy.special import expit

from plumbstat.analyses.changes.keys import group_names
from plumbstat.analyses.labels import Classes
from plumbstat.analyses.models.variables import numbers
from plumbstat.analyses.rows import floats
from plumbstat.analyses.score.model import Model
from plumbstat.errors import InputError
from plumbstat.records.results import Results
from plumbstat.stats.arrays import Bools, Floats, Ints
from plumbstat.stats.stability import Noise, noise_of

# Squared errors count up to four standard deviations, so that one wild row is not a change.
MOST_SQUARE = 16
# Errors below this share of the target are those of an exact fit, and no yardstick.
ROUNDING = 1e-9


@dataclass(frozen=True)
class Outcomes:
    """Only the groups that have such rows are numbered. `names`, `df` and `shared_variance` have an entry for each."""

    known: Bools
    """Which of the rows given these are."""
    unpredicted: int
    """The rows that have an outcome, and a group or a level that the model lacks."""
    group: Ints
    actual: Floats
    predicted: Floats
    weights: Floats
    leverage: Floats
    sigma: Floats
    """Each row's group's residual standard error; 1 for a classifier."""
    names: pl.Series
    df: Floats
    shared_variance: Floats
    logistic: bool
    target: str

    @property
    def misses(self) -> Floats:
        """Weighted, and in units that all groups share."""
        return self.weights * (self.actual - self.predicted) / self.sigma

    @property
    def variances(self) -> Floats:
        """Those that `misses` have if the model is true."""
        return self.weights * self.predicted * (1 - self.predicted) if self.logistic else self.weights

    def squares(self, fitted: bool) -> Floats:
        """Squared errors over their variances, which are smaller on the rows that were fitted and larger on others."""
        leverage = self.weights * self.leverage
        shares = np.maximum(1 - leverage, 0.05) if fitted else 1 + leverage
        return np.minimum(self.misses**2 / (self.weights * shares), MOST_SQUARE)


def require_numbers(rows: pl.DataFrame, names: Iterable[str]) -> None:
    for name in names:
        if name not in rows or not (rows[name].dtype.is_numeric() or rows[name].dtype == pl.Boolean):
            raise InputError(f"It needs numbers in the column {name}, which this run does not have.")


def outcomes_of(results: Results[Any], rows: pl.DataFrame, classes: Classes | None) -> Outcomes:
    model = Model(results)
    target, weighted = model.design.formula.target, model.options.weights
    require_numbers(rows, [*model.number_columns, *(() if classes else target.columns), *filter(None, [weighted])])
    if classes:
        codes = classes.codes(rows[classes.column])
        actual = np.where(codes >= 0, codes, np.nan)
    else:
        actual = numbers(rows, target).to_numpy()
    weights = floats(rows[weighted]) if weighted else np.ones(rows.height)
    weights = np.where(np.isfinite(actual + weights) & (weights > 0), weights, 0)
    applied = model.apply(rows, rows, weights=weights)
    known = (weights > 0) & ~np.isnan(applied.linear)
    unseen = (weights > 0) & ~known & ~applied.flags["missing_input"]
    present, group = np.unique(applied.group[known], return_inverse=True)
    linear, size = applied.linear[known], applied.target_size[present]
    least = ROUNDING * np.where(size > 0, size, 1)
    sigma = np.ones(len(present)) if classes else np.maximum(model.sigma[present], least)
    return Outcomes(
        known,
        int(unseen.sum()),
        group,
        actual[known],
        expit(linear) if classes else linear,
        weights[known],
        applied.leverage[known],
        sigma[group],
        group_names(model.groups[present], results.keys),
        np.full(len(present), np.inf) if classes else model.df[present],
        applied.shared_variance[present],
        model.logistic,
        target.label,
    )


def error_noises(own: Outcomes, stretch: Ints | None) -> dict[str, Noise]:
    """How a model's errors vary on its own rows: within a group, and over all groups together."""
    if not own.group.size:
        return {}
    together = None if stretch is None else stretch[own.known]
    apart = None if together is None else together + own.group.astype(np.int64) * (together.max() + 1)
    noises = {}
    for scope, cells in (("group", apart), ("all", together)):
        noises[f"bias:{scope}"] = noise_of(own.misses, own.variances, cells)
        if not own.logistic:
            squares = own.squares(fitted=True)
            noises[f"size:{scope}"] = noise_of(squares - squares.mean(), np.ones(len(squares)), cells, squares.mean())
    return noises
