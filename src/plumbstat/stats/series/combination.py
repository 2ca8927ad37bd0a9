"""Forecast by a combination of smoothing methods, on the values and on their logs."""

import numpy as np
from scipy.special import stdtrit

from plumbstat.stats.arrays import Floats, Ints
from plumbstat.stats.compiled import kernel
from plumbstat.stats.series.carry import Season, carry_season
from plumbstat.stats.series.ragged import Ragged
from plumbstat.stats.series.smoothing import METHODS, smooth

# Each method's weight before the data is seen.
PRIOR = {"simple": 0.1, "theta": 0.2, "drift": 0.35, "damped": 0.3, "reverting": 0.05}
# Growth in logs that is compounded far ahead would swamp any average, so it stops at this multiple of the record.
MOST_GROWTH = 20
# The values on each side of a running median, which follows trends and steps but not a promotion of a few steps.
MEDIAN_REACH = 5
# The noise is also measured over about this many of the latest steps.
RECENT_STEPS = 6
# Noise changes with the times, so no history pins it down better than this many values would.
MOST_FREEDOM = 20


def combine(series: Ragged, periods: Ints, horizon: int, level: float) -> Floats:
    """Return the forecast and its lower and upper bounds, shaped (3, series, horizon)."""
    bands, error = _on_one_scale(series, carry_season(series, periods, horizon), horizon, level)
    positive = np.flatnonzero(series.reduce(np.minimum) > 0)
    if len(positive):
        logs = series.take(positive)
        logs = logs.holding(np.log(logs.values))
        season = carry_season(logs, periods[positive], horizon)
        log_bands, log_error = _on_one_scale(logs, season, horizon, level)
        log_bands[0] += _smearing(logs.holding(logs.values - season.past))[:, None]
        log_bands = np.exp(np.minimum(log_bands, logs.reduce(np.maximum)[:, None] + np.log(MOST_GROWTH)))
        # The geometric mean puts errors in logs into the units of the values (Box and Cox, 1964).
        errors = np.array([error[positive], log_error * np.exp(2 * logs.reduce(np.add) / logs.sizes)])
        share = _weights(errors, np.ones(2), 2)[1, :, None]
        bands[:, positive] += share * (log_bands - bands[:, positive])
    return bands


def _smearing(logs: Ragged) -> Floats:
    """Return what to add to a forecast of logs so that it comes back as a mean, not a median (Duan, 1983)."""
    noise = _about_running_median(logs.values, logs.offsets, MEDIAN_REACH)
    return np.log(logs.reduce(np.add, np.exp(noise)) / logs.sizes) - logs.reduce(np.add, noise) / logs.sizes


@kernel
def _about_running_median(values: Floats, offsets: Ints, most_reach: int) -> Floats:
    noise = np.zeros(len(values))
    for series in range(len(offsets) - 1):
        for i in range(offsets[series], offsets[series + 1]):
            reach = min(most_reach, i - offsets[series], offsets[series + 1] - 1 - i)
            window, median = values[i - reach : i + reach + 1], -np.inf
            # The median is the largest value that has at most half of the others below it.
            for j in range(len(window)):
                below = 0
                for k in range(len(window)):
                    below += window[k] < window[j]
                median = max(median, window[j] if below <= reach else -np.inf)
            noise[i] = values[i] - median
    return noise


def _on_one_scale(series: Ragged, season: Season, horizon: int, level: float) -> tuple[Floats, Floats]:
    adjusted = series.holding(series.values - season.past)
    mean, variance, error = smooth(adjusted, horizon)
    weights = _weights(error, np.array([PRIOR[method] for method in METHODS]), 1.5 + series.sizes / 30)
    centre = np.einsum("ms,msh->sh", weights, mean)
    spread = np.einsum("ms,msh->sh", weights, variance + (mean - centre) ** 2) + season.variance
    spread *= np.sqrt(_recent_noise(adjusted.values, adjusted.offsets))[:, None]
    sizes, size_of = np.unique(series.sizes, return_inverse=True)
    reach = stdtrit(1 / (1 / (sizes - 2) + 1 / MOST_FREEDOM), (1 + level) / 2)[size_of, None] * np.sqrt(spread)
    centre += season.future
    return np.array([centre, centre - reach, centre + reach]), (weights * error).sum(axis=0) + season.variance[:, 0]


@kernel
def _recent_noise(values: Floats, offsets: Ints) -> Floats:
    """Return the variance of each series' latest changes over that of all, weighted as in `smooth`."""
    ratios = np.ones(len(offsets) - 1)
    for series in range(len(ratios)):
        y = values[offsets[series] : offsets[series + 1]]
        drift, short, long = (y[-1] - y[0]) / (len(y) - 1), np.exp(-1 / RECENT_STEPS), 1 - 1 / (len(y) + 10)
        recent = recent_count = usual = usual_count = 0.0
        for i in range(1, len(y)):
            square = (y[i] - y[i - 1] - drift) ** 2
            recent, recent_count = recent * short + square, recent_count * short + 1
            usual, usual_count = usual * long + square, usual_count * long + 1
        if usual > 0:
            # A long lull, as of a price that seldom moves, does not promise that the series will stay still.
            ratios[series] = max(recent / recent_count / (usual / usual_count), 0.25)
    return ratios


def _weights(errors: Floats, prior: Floats, power: Floats | float) -> Floats:
    """Lean towards the smaller errors, far less than their likelihood would: the past is a weak guide to the best."""
    errors = errors + 1e-300
    weights = prior[:, None] * (errors.min(axis=0) / errors) ** power
    return weights / weights.sum(axis=0)
