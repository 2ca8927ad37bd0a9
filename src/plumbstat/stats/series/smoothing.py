"""Exponential smoothing over a fixed grid of parameters, averaged by likelihood instead of optimised.

Every method is one recursion, so the whole grid advances together in vector instructions:

    error = y - (level + damping * slope + drift)
    level += damping * slope + drift + alpha * error;  slope = damping * slope + beta * error
"""

from typing import NamedTuple

import numpy as np

from plumbstat.stats.arrays import Floats, Ints
from plumbstat.stats.compiled import kernel
from plumbstat.stats.series.ragged import Ragged, offsets_of

_ALPHAS = (0.01, 0.05, 0.11, 0.2, 0.3, 0.42, 0.55, 0.7, 0.85, 1.0)
# A line that explains this much for each unit that it leaves unexplained has half of its slope taken as drift.
HALF_TRUSTED = 0.2

# Each method's rows of alpha, beta, damping, and the share of the series' slope taken as drift.
METHODS = {
    "simple": [(alpha, 0.0, 0.0, 0.0) for alpha in _ALPHAS],
    "theta": [(alpha, 0.0, 0.0, 0.5) for alpha in _ALPHAS],
    "drift": [(alpha, 0.0, 0.0, 1.0) for alpha in _ALPHAS],
    "damped": [
        (alpha, alpha * gain, damping, 0.0)
        for alpha in _ALPHAS[1:]
        for gain, damping in ((0.03, 0.98), (0.1, 0.95), (0.1, 0.85), (0.3, 0.95), (0.3, 0.85), (0.7, 0.9))
    ],
    # A negative beta takes back all but a lasting share of each surprise, as the weather's effects pass.
    "reverting": [
        (alpha, -alpha * (1 - lasting) * (1 - damping) / damping, damping, 0.5)
        for alpha in (0.5, 0.75, 1.0)
        for lasting in (0.03, 0.25)
        for damping in (0.6, 0.8, 0.9, 0.96)
    ],
}
_GRID = np.array([row for rows in METHODS.values() for row in rows]).T.copy()
_BOUNDS = offsets_of(np.array([len(rows) for rows in METHODS.values()]))


class Smoothed(NamedTuple):
    mean: Floats
    """Shaped (methods, series, horizon), as is `variance`."""
    variance: Floats
    error: Floats
    """The mean squared error one step ahead, shaped (methods, series)."""


def smooth(series: Ragged, horizon: int) -> Smoothed:
    """Forecast series of at least three values by each of `METHODS`."""
    return Smoothed(*_smooth(series.values, series.offsets, horizon, _GRID, _BOUNDS))


@kernel
def _smooth(values: Floats, offsets: Ints, horizon: int, grid: Floats, bounds: Ints) -> tuple[Floats, Floats, Floats]:
    shape = (len(bounds) - 1, len(offsets) - 1, horizon)
    mean, variance, error = np.zeros(shape), np.zeros(shape), np.zeros(shape[:2])
    alpha, beta, damping = grid[0], grid[1], grid[2]
    level, slope, drift = np.empty(len(alpha)), np.empty(len(alpha)), np.empty(len(alpha))
    squares, weights = np.empty(len(alpha)), np.empty(len(alpha))
    lagged, last_miss = np.empty(len(alpha)), np.empty(len(alpha))
    for series in range(len(offsets) - 1):
        y = values[offsets[series] : offsets[series + 1]]
        n, overall, early, start = len(y), _trusted_slope(y), _slope(y[:10]), min(len(y), 20)
        for j in range(len(alpha)):
            slope[j], drift[j], level[j], squares[j] = early / 2 * (beta[j] > 0), grid[3, j] * overall, 0.0, 0.0
        # The first level is found by smoothing the start of the series backwards.
        for i in range(start - 1, -1, -1):
            value, least = y[i] - y[-1], 1 / (start - i)
            for j in range(len(alpha)):
                level[j] += max(alpha[j], least) * (value - level[j]) - drift[j] - slope[j]
        # Recent errors say more about those to come.
        memory, count = 1 - 1 / (n + 10), 0.0
        lagged[:], last_miss[:] = 0.0, 0.0
        for i in range(n):
            value, count = y[i] - y[-1], count * memory + 1
            for j in range(len(alpha)):
                step = damping[j] * slope[j]
                expected = level[j] + step + drift[j]
                miss = value - expected
                level[j], slope[j] = expected + alpha[j] * miss, step + beta[j] * miss
                squares[j] = squares[j] * memory + miss * miss
                lagged[j], last_miss[j] = lagged[j] * memory + miss * last_miss[j], miss
        for method in range(len(bounds) - 1):
            best, total = squares[bounds[method] : bounds[method + 1]].min() + 1e-300, 0.0
            for j in range(bounds[method], bounds[method + 1]):
                weights[j] = (best / (squares[j] + 1e-300)) ** (n / 2)
                weights[j] *= weights[j] > 0.003
                total += weights[j]
            for j in range(bounds[method], bounds[method + 1]):
                if weights[j] == 0:
                    continue
                weight, noise = weights[j] / total, squares[j] / (count * (1 - 2 / n))
                error[method, series] += weight * noise
                # The drift is only as sure as a mean of the level's steps, and the older half may be out of date.
                doubt = 2 * (alpha[j] + min(beta[j], 0.0) * damping[j] / (1 - damping[j])) ** 2 / n
                # Errors that come in runs add up faster than independent ones.
                runs = 2 * max(lagged[j], 0.0) / (squares[j] + 1e-300)
                faded, spread = 0.0, 1.0
                for ahead in range(horizon):
                    faded = damping[j] * (faded + 1)
                    mean[method, series, ahead] += weight * (level[j] + faded * slope[j] + (ahead + 1) * drift[j])
                    growth = (spread + doubt * (ahead + 1) ** 2) * (1 + runs * ahead / (ahead + 1))
                    variance[method, series, ahead] += weight * noise * growth
                    spread += (alpha[j] + beta[j] * faded) ** 2
            for ahead in range(horizon):
                mean[method, series, ahead] += y[-1]
    return mean, variance, error


@kernel
def _trusted_slope(y: Floats) -> float:
    """Shrink the least-squares slope where a line fits badly, since a few promotions can tilt it."""
    n, slope = len(y), _slope(y)
    explained = slope * slope * (n * float(n) - 1) / 12
    return slope * (explained / (explained + HALF_TRUSTED * max(y.var() - explained, 0.0) + 1e-300))


@kernel
def _slope(y: Floats) -> float:
    n, moment = len(y), 0.0
    for i in range(n):
        moment += (y[i] - y[0]) * (i - (n - 1) / 2)
    return 12 * moment / (n * (n * float(n) - 1))
