"""Find the curve that would help a linear model most: powers of the fitted values, or one column's square."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from plumbstat.stats.arrays import Floats, Ints, ratio
from plumbstat.stats.least_squares import Fit
from plumbstat.stats.residuals import CURVE_2, CURVE_3, VectorSums, powers_of_fitted
from plumbstat.stats.tiles import Stacked, combine, dot, transposed


@dataclass(frozen=True)
class SquareSums(Stacked):
    """For each numeric column, centred: its square's product with the residuals, and its weighted moments."""

    scores: Floats
    second: Floats
    third: Floats
    fourth: Floats


def square_sums(centred: Floats, weighted_residuals: Floats, weights: Floats) -> SquareSums:
    """`weighted_residuals` are the residuals times the weights."""
    squares = centred * centred
    weighted = squares if (weights == 1).all() else squares * weights[:, None]
    moments = dot(squares, weights), np.vecdot(weighted, centred), np.vecdot(weighted, squares)
    return SquareSums(dot(squares, weighted_residuals), *moments)


@dataclass(frozen=True)
class Curve(Stacked):
    """The best addition to each group's model, scaled to the part of the residuals that it explains."""

    column: Ints
    """The position among the numeric columns of the one that is squared, or -1 for the fitted values' powers."""
    square: Floats
    powers: Floats
    linear: Floats
    """The part of the addition that the model's own columns already hold."""
    explained: Floats
    df: Floats
    candidates: Floats
    p_value: Floats
    """Allows for the choice among the candidates."""

    def at(self, columns: Floats, centred: Floats, fitted: Floats) -> Floats:
        values = fitted**2 * (self.powers[:, :1] + self.powers[:, 1:] * fitted) - combine(self.linear, columns)
        if centred.shape[1]:
            values += self.square[:, None] * centred[np.arange(len(centred)), self.column] ** 2
        return values


def best_curve(
    sums: VectorSums,
    squares: SquareSums,
    numeric: list[int],
    means: Floats,
    fit: Fit,
    test: Callable[[Floats, Floats], Floats],
) -> Curve:
    """A square is freed only of its own column and the constant, which is cheap and can only understate it.

    `test` gives p-values from the sums of squares that additions explain, and their degrees of freedom.
    """
    powers = powers_of_fitted(sums)
    level = ratio(squares.second, fit.r[:, 0, :1] ** 2, 0.0)
    lean = ratio(squares.third, squares.second, 0.0) * fit.kept[:, :1]
    left = squares.fourth - level * squares.second - lean * squares.third
    slopes = ratio(squares.scores, left * (left > 1e-9 * squares.fourth))
    explained = np.column_stack([np.where(powers.df > 0, powers.explained, np.nan), slopes * squares.scores])
    added = np.column_stack([powers.df, np.ones_like(slopes)])
    p_values = test(explained, added)
    candidates = (~np.isnan(p_values)).sum(axis=1)
    # Past the reach of floats the p-values tie, and the larger effect per degree of freedom wins.
    ranks = np.where(p_values > 0, p_values, -ratio(explained, added))
    best = np.argmin(np.where(np.isnan(p_values), np.inf, ranks), axis=1)
    groups, column = np.arange(len(best)), best - 1

    power_slopes = powers.slopes * (best == 0)[:, None]
    linear = combine(
        combine(power_slopes, transposed(sums.projections[:, :, [CURVE_2, CURVE_3]])), transposed(fit.linear.whitener)
    )
    square = np.zeros(len(best))
    squared, at = groups[best > 0], column[best > 0]
    square[squared] = slopes[squared, at]
    own = np.array(numeric, int)[at]
    linear[squared, own] = square[squared] * lean[squared, at]
    linear[squared, 0] = square[squared] * (level[squared, at] - lean[squared, at] * means[squared, own])
    p_value = np.minimum(p_values[groups, best] * candidates, 1)
    found = np.where(candidates > 0, explained[groups, best], np.nan)
    return Curve(column, square, power_slopes, linear, found, added[groups, best], candidates, p_value)
