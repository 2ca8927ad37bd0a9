"""The first pass over a model's rows, which gives each group's R factor and the levels that it has."""

from dataclasses import dataclass, replace

import numpy as np

from plumbstat.analyses.models.holdout import Holdout
from plumbstat.analyses.models.rows import Rows, Tile
from plumbstat.analyses.models.survey import TARGET, WEIGHT
from plumbstat.errors import InputError
from plumbstat.records.design import Design
from plumbstat.stats.arrays import Floats, Ints
from plumbstat.stats.least_squares import Factor, Fit, Linear, factor, solve
from plumbstat.stats.tiles import Stacked

# The checks take fourth powers, which must stay within the range of floats.
_SMALLEST, _LARGEST = 1e-100, 1e70


@dataclass(frozen=True)
class Factored(Stacked):
    factor: Factor
    level_counts: Ints

    def fit(self, design: Design) -> Fit:
        return solve(self.factor, design.wanted(self.level_counts), design.formula.intercept)


def factor_rows(rows: Rows, design: Design) -> Factored:
    def work(tile: Tile) -> Factored:
        found = factor(matrix_of(tile, design), tile.present, tile.get(WEIGHT), design.formula.intercept)
        return Factored(found, design.level_counts(tile.__getitem__, tile.present))

    return rows.sweep(work)


def factor_holdout(holdout: Holdout, design: Design) -> tuple[Factored, Factored]:
    """Factor the training rows and the reported rows. A refit only merges in the test rows' factor."""
    train = final = factor_rows(holdout.train, design)
    if holdout.test is not None and holdout.refitted:
        final = train + factor_rows(holdout.test, design)
        train = replace(train, factor=replace(train.factor, origin=final.factor.origin))
    _refuse_extremes(final.factor, design)
    return train, final


def _refuse_extremes(rows: Factor, design: Design) -> None:
    sizes = np.maximum(-rows.low, rows.high).max(axis=0)
    for column in np.flatnonzero((sizes > _LARGEST) | ((sizes > 0) & (sizes < _SMALLEST))):
        raise InputError(
            f"formula: the largest value of {[*design.names, design.formula.target.label][column]} has a size of "
            f"{sizes[column]:.3g}, and must lie between {_SMALLEST:g} and {_LARGEST:g}. Rescale it or take its log; "
            "if that value stands for a missing one, filter those rows out."
        )


def matrix_of(tile: Tile, design: Design) -> Floats:
    """A tile's columns, and lastly its target."""
    groups, rows = tile.present.shape
    matrix = np.empty((groups, design.width + 1, rows))
    matrix[:, -1] = tile[TARGET]
    return design.fill(matrix, tile.__getitem__, np.zeros((1, design.width)))


def shifted(tile: Tile, design: Design, linear: Linear) -> Floats:
    """A tile's columns as a fit takes them. `linear` is that of the tile's groups."""
    groups, rows = tile.present.shape
    return design.fill(np.empty((groups, design.width, rows)), tile.__getitem__, linear.origin)


def residuals_of(tile: Tile, linear: Linear, predicted: Floats) -> Floats:
    """`predicted` is as `linear` gives it, less the target's origin."""
    return tile[TARGET] - linear.origin[:, -1:] - predicted


def weights_of(tile: Tile) -> Floats:
    """Each row's weight, and zero for padding."""
    weights = tile.get(WEIGHT)
    return tile.present.astype(float) if weights is None else weights * tile.present


def centred_numeric(columns: Floats, design: Design, means: Floats) -> Floats:
    """The numeric columns about their means; without an intercept, as they are."""
    at = design.numeric_columns
    consecutive = at and at[-1] - at[0] == len(at) - 1
    numeric = columns[:, at[0] : at[-1] + 1] if consecutive else columns[:, at]
    return numeric - means[:, at, None] * design.formula.intercept
