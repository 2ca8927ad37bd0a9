"""The Shapiro-Wilk test of normality on a padded stack, by Royston's approximations. Matches R's `shapiro.test`."""

from functools import lru_cache

import numpy as np
from numpy.polynomial.polynomial import polyval
from scipy import special

from plumbstat.stats.arrays import Bools, Floats, ratio
from plumbstat.stats.tiles import counts

LEAST_ROWS, MOST_ROWS = 3, 5000


def shapiro_statistic(values: Floats, present: Bools) -> Floats:
    """W for each row of a (groups, rows) stack, or NaN where the test does not apply."""
    sizes = counts(present)
    applies = (sizes >= LEAST_ROWS) & (sizes <= MOST_ROWS)
    if not applies.any():
        return np.full(len(sizes), np.nan)
    ordered = np.where(present, np.sort(np.where(present, values, np.inf), axis=1), 0.0)
    distinct, which = np.unique(sizes * applies, return_inverse=True)
    weights = np.zeros((len(distinct), values.shape[1]))
    for row, size in enumerate(distinct.tolist()):
        weights[row, :size] = _weights(size) if size else 0
    variation = np.vecdot(ordered, ordered) - ratio(ordered.sum(axis=1) ** 2, sizes)
    return np.minimum(ratio(np.vecdot(weights[which], ordered) ** 2, variation * applies), 1.0)


def shapiro_p_value(statistic: Floats, n: Floats) -> Floats:
    gap = np.log(np.maximum(1 - statistic, 1e-300))
    few, log_n = np.clip(n, 4, 11), np.log(np.maximum(n, 12))
    bounded = -np.log(np.maximum(polyval(few, [-2.273, 0.459]) - gap, 1e-300))
    small = (bounded - polyval(few, [0.544, -0.39978, 0.025054, -6.714e-4])) / np.exp(
        polyval(few, [1.3822, -0.77857, 0.062767, -0.0020322])
    )
    large = (gap - polyval(log_n, [-1.5861, -0.31082, -0.083751, 0.0038915])) / np.exp(
        polyval(log_n, [-0.4803, -0.082676, 0.0030302])
    )
    exact = np.clip(6 / np.pi * (np.arcsin(np.sqrt(statistic)) - np.pi / 3), 0, 1)
    return np.where(n == 3, exact, special.ndtr(-np.where(n <= 11, small, large)))


@lru_cache(maxsize=512)
def _weights(size: int) -> Floats:
    if size == 3:
        return np.sqrt(0.5) * np.array([-1.0, 0, 1])
    scores = special.ndtri((np.arange(1, size + 1) - 0.375) / (size + 0.25))
    corrections = [
        polyval(size**-0.5, [0, 0.042981, -0.293762, -1.752461, 5.682633, -3.582633]),
        polyval(size**-0.5, [0, 0.221157, -0.147981, -2.07119, 4.434685, -2.706056]),
    ]
    ends = 2 if size > 5 else 1
    outer = scores[-ends:] / np.linalg.norm(scores) + corrections[-ends:]
    inner = scores[ends:-ends]
    inner = inner * np.sqrt((1 - 2 * outer @ outer) / (inner @ inner))
    return np.concatenate([-outer[::-1], inner, outer])
