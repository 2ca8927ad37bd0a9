"""The sums over a tile's rows that a step of a logistic fit needs."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numba.extending import register_jitable

from plumbstat.stats.arrays import Floats
from plumbstat.stats.compiled import summing_kernel
from plumbstat.stats.tiles import Stacked, combine, gram, squared_lengths, transposed

# So many rows stay in the nearest cache, and a product of their probabilities, each a half or more, cannot underflow.
_CHUNK = 512


@dataclass(frozen=True)
class Likelihood(Stacked):
    deviance: Floats
    score: Floats
    information: Floats
    margins: Floats
    """The least of three values over the rows, each signed so that towards the row's own class is positive: the
    log odds, their change in the last step, and minus that change."""

    def __add__(self, later: Self) -> Self:
        return replace(super().__add__(later), margins=np.minimum(self.margins, later.margins))

    def whitened(self, whitener: Floats) -> Self:
        information = transposed(whitener) @ self.information @ whitener
        return replace(self, score=combine(self.score, whitener), information=information)


@register_jitable
def probabilities(log_odds: Floats) -> tuple[Floats, Floats]:
    """Return the probability of the likelier class, and that of the other, which keeps its digits when tiny."""
    odds = np.exp(-np.abs(log_odds))
    likelier = 1 / (1 + odds)
    return likelier, odds * likelier


def likelihood(columns: Floats, signs: Floats, weights: Floats, coefficients: Floats, step: Floats) -> Likelihood:
    """`signs` is 1 for a positive row and -1 for a negative one. Overwrites `columns`."""
    deviance, score, margins = np.zeros(len(step)), np.zeros(step.shape), np.full((len(step), 3), np.inf)
    _sum_and_weigh(columns, signs, weights, coefficients, step, deviance, score, margins)
    return Likelihood(deviance, score, gram(columns), margins)


@summing_kernel
def _sum_and_weigh(
    columns: Floats,
    signs: Floats,
    weights: Floats,
    coefficients: Floats,
    step: Floats,
    deviance: Floats,
    score: Floats,
    margins: Floats,
) -> None:
    """Add to the last three, and scale each row of `columns` by the root of its information."""
    groups, width, rows = columns.shape
    misses, roots = np.empty(_CHUNK), np.empty(_CHUNK)
    for group in range(groups):
        for start in range(0, rows, _CHUNK):
            count = min(_CHUNK, rows - start)
            log_odds, moved = np.zeros(count), np.zeros(count)
            for column in range(width):
                values, slope, change = columns[group, column, start:], coefficients[group, column], step[group, column]
                for row in range(count):
                    log_odds[row] += slope * values[row]
                    moved[row] += change * values[row]

            total, product, least, backward, forward = 0.0, 1.0, np.inf, np.inf, np.inf
            for row in range(count):
                sign, weight = signs[group, start + row], weights[group, start + row]
                margin = sign * log_odds[row]
                likelier, other = probabilities(margin)
                # One log serves a whole chunk of rows that have no weights.
                if weight == 1:
                    product *= float(likelier)
                elif weight > 0:
                    total += weight * np.log(likelier)
                total += weight * min(margin, 0.0)
                misses[row] = weight * sign * (other if margin > 0 else likelier)
                roots[row] = np.sqrt(weight * likelier * other)
                least = min(least, margin)
                backward, forward = min(backward, sign * moved[row]), min(forward, -sign * moved[row])
            deviance[group] -= 2 * (total + np.log(product))
            for at, margin in enumerate((least, backward, forward)):
                margins[group, at] = min(margins[group, at], margin)

            for column in range(width):
                values, total = columns[group, column, start:], 0.0
                for row in range(count):
                    total += misses[row] * values[row]
                    values[row] *= roots[row]
                score[group, column] += total


@dataclass(frozen=True)
class Adjustment(Stacked):
    """What Firth's penalty adds. It acts as if each row's leverage were half a positive and half a negative."""

    score: Floats
    information: Floats


def adjustment(columns: Floats, weights: Floats, coefficients: Floats, inverse_root: Floats) -> Adjustment:
    log_odds = combine(coefficients, columns)
    likelier, other = probabilities(log_odds)
    leverage = weights * likelier * other * squared_lengths(transposed(inverse_root) @ columns)
    score = combine(leverage * np.sign(log_odds) * (other - 0.5), transposed(columns))
    return Adjustment(score, gram(columns * np.sqrt(leverage * likelier * other)[:, None]))
