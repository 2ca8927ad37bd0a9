"""Find the values that lie too far from a decomposition to be chance."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from plumbstat.stats.arrays import Bools, Floats, Ints
from plumbstat.stats.compiled import kernel
from plumbstat.stats.series.decomposition import Filter, Parts
from plumbstat.stats.series.ragged import Ragged
from plumbstat.stats.series.repeats import mostly_repeats

# The chance that a series with normal noise has any value flagged, whatever its length.
FALSE_ALARM_RATE = 0.01
MOST_ROUNDS = 20
# An outlier drags the fit, which leaves echoes of half its size or more in other cycles; they wait their turn.
ECHO = 0.75
# Noise often varies with the level, so values are classed by their fit, and a noisy class is judged by its own spread.
VALUES_PER_CLASS, MOST_CLASSES = 36, 8
# Whole numbers whose mean is below this are judged as counts, whose noise is skewed.
SMALL_COUNT = 30
# The standard deviation of rounding. Whole numbers can show no finer noise, so a move of 1 is never an outlier.
ROUNDING = 12**-0.5


class Screened(NamedTuple):
    outlier: Bools
    score: Floats
    """Each value's distance from the fit without outliers, in standard deviations."""
    p_value: Floats
    """For each series' largest score, allowing for its length."""
    cleaned: Floats
    """The values, with the outliers moved onto that fit."""
    parts: Parts
    """That fit."""
    whole: Bools
    """The series of whole numbers."""


def screen(series: Ragged, logged: Bools, real: Bools, periods: Ints, method: Filter, plain: Parts) -> Screened:
    """Flag the worst values, move them onto the fit, fit again, and repeat until none is left.

    `plain` is the fit that is not robust, since a robust fit's remainder has long tails even on clean data.
    `logged` marks the series that hold logs, and `real` the values that were not interpolated.
    """
    judged = np.maximum(series.tally(real & ~np.isnan(plain.trend)), 1)
    # The fit and the robust spread each cost degrees of freedom; the share that is left was set by simulation.
    freedom = np.maximum(0.9 * (judged - periods.sum(axis=1)), 1)
    limits = -stdtrit(freedom, FALSE_ALARM_RATE / 2 / judged)
    cleaned, parts = series.holding(series.values.copy()), Parts(plain.trend.copy(), plain.seasons.copy())
    outlier, score = np.zeros(len(real), bool), np.empty(len(real))
    which, whole = np.arange(series.count), _whole(series.values, real, series.offsets, logged)
    # A logged 1 is 0, which would not count as a repeat.
    repeats = mostly_repeats(
        series.holding(series.values + series.spread(logged)) if logged.any() else series, periods[:, 0]
    )
    for _ in range(MOST_ROUNDS):
        rows, own = series.rows(which), cleaned.take(which)
        fit = parts.trend[rows] + parts.seasons[:, rows].sum(axis=0)
        arrays = (series.values[rows], own.values, fit, real[rows], outlier[rows])
        score[rows], outlier[rows], cleaned.values[rows], moved = _round(
            *arrays, own.offsets, logged[which], whole[which], repeats[which], limits[which]
        )
        if not len(which := which[moved]):
            break
        rows, again = series.rows(which), method.split(cleaned.take(which), periods[which])
        parts.trend[rows], parts.seasons[: len(again.seasons), rows] = again
    outlier &= np.abs(score) > series.spread(limits)
    p_value = np.minimum(2 * judged * stdtr(freedom, -series.reduce(np.fmax, np.abs(score))), 1)
    return Screened(outlier, score, p_value, cleaned.values, parts, whole)


@kernel
def _whole(values: Floats, real: Bools, offsets: Ints, logged: Bools) -> Bools:
    whole = np.ones(len(logged), np.bool_)
    for series in range(len(logged)):
        for i in range(offsets[series], offsets[series + 1]):
            value = np.exp(values[i]) if logged[series] else values[i]
            if real[i] and abs(value - np.round(value)) > 1e-12 * abs(value) * logged[series]:
                whole[series] = False
                break
    return whole


@kernel
def _round(
    values: Floats,
    cleaned: Floats,
    fit: Floats,
    real: Bools,
    outlier: Bools,
    offsets: Ints,
    logged: Bools,
    whole: Bools,
    repeats: Bools,
    limits: Floats,
) -> tuple[Floats, Bools, Floats, Bools]:
    """Return the scores, the flags and the cleaned values after one round, and which series need another."""
    score, outlier, cleaned = np.empty(len(values)), outlier.copy(), cleaned.copy()
    moved = np.zeros(len(limits), np.bool_)
    for series in range(len(limits)):
        start, end = offsets[series], offsets[series + 1]
        y, own = values[start:end], score[start:end]
        _scores(
            y, fit[start:end], real[start:end], outlier[start:end], logged[series], whole[series], repeats[series], own
        )
        worst = 0.0
        for i in range(start, end):
            left = abs(score[i] * (cleaned[i] - fit[i]) / (values[i] - fit[i])) if outlier[i] else abs(score[i])
            if left > (1.5 if outlier[i] else limits[series]):
                worst = max(worst, left)
        moved[series] = worst > 0
        for i in range(start, end if worst > 0 else start):
            outlier[i] |= abs(score[i]) > max(limits[series], ECHO * worst)
            if outlier[i]:
                # The fit will follow the value part of the way, so overshooting saves rounds.
                cleaned[i] += 1.2 * (fit[i] - cleaned[i])
    return score, outlier, cleaned, moved


@kernel
def _scores(
    y: Floats, fit: Floats, real: Bools, outlier: Bools, logged: bool, whole: bool, repeats: bool, out: Floats
) -> None:
    n, counts, total = len(y), whole, 0.0
    for i in range(n if whole else 0):
        value = np.exp(y[i]) if logged else y[i]
        total += value
        if real[i] and (value < 0 or total > SMALL_COUNT * n):
            counts = False
            break
    # Zeros, as when a shop is shut, would make the spread of the other values look small.
    sizes, used, movement, size, before = np.empty(n), 0, 0.0, 0.0, 0.0
    for i in range(n):
        out[i] = y[i] - fit[i] if real[i] else np.nan
        if counts and not np.isnan(out[i]):
            value, mean = (np.exp(y[i]), np.exp(fit[i])) if logged else (y[i], max(fit[i], 0.0))
            out[i] = _anscombe(value + 0.5, mean + 0.5)
        if not (np.isnan(out[i]) or outlier[i]) and (logged or y[i] != 0):
            sizes[used], used = out[i] * out[i], used + 1
            movement, size, before = movement + abs(y[i] - before) / n * (used > 1), max(size, abs(y[i])), y[i]
    # On data without noise the remainder is the filter's own small error, which is no standard to judge by.
    spread = max(_huber_spread(sizes[:used]), 0.02 * min(movement, 1.0 if counts else np.inf), 1e-10 * size, 1e-300)
    if repeats:
        # Exact repeats have no spread, and the departures from them are all the noise that there is.
        spread = max(spread, np.sqrt(np.nanmean(out * out)))
    classes = _classes(fit, out, min(used // VALUES_PER_CLASS, MOST_CLASSES))
    spreads = np.full(MOST_CLASSES, spread if used >= 3 else np.nan)
    for number in range(classes.max() + 1 if classes.any() else 0):
        count = 0
        for i in range(n):
            sizes[count] = out[i] * out[i]
            count += (classes[i] == number) & (not np.isnan(out[i])) & (not outlier[i])
        spreads[number] = max(spread, _huber_spread(sizes[:count]) if count >= VALUES_PER_CLASS / 2 else 0.0)
    for i in range(n):
        out[i] /= spreads[classes[i]]
        if whole and abs(out[i]) > 0:
            units = np.exp(y[i]) - np.exp(fit[i]) if logged else y[i] - fit[i]
            out[i] = np.sign(out[i]) * min(abs(out[i]), abs(units) / ROUNDING)


@kernel
def _classes(fit: Floats, residual: Floats, count: int) -> Ints:
    """Cut the fitted values that have a residual into classes of equal width."""
    classes, low, high = np.zeros(len(fit), np.uint8), np.inf, -np.inf
    for i in range(len(fit)):
        if not np.isnan(residual[i]):
            low, high = min(low, fit[i]), max(high, fit[i])
    if count > 1 and high - low > 1e-10 * abs(high):
        per_unit = count / (high - low)
        for i in range(len(fit)):
            if not np.isnan(residual[i]):
                classes[i] = min(int((fit[i] - low) * per_unit), count - 1)
    return classes


@kernel
def _anscombe(count: float, mean: float) -> float:
    """A residual that is close to standard normal for Poisson counts."""
    return 1.5 * np.sqrt(mean) * (np.cbrt(count / mean) ** 2 - 1)


@kernel
def _huber_spread(squares: Floats) -> float:
    """Estimate a standard deviation with each value capped at 2.5 of them, which keeps 97.8% of a normal variance."""
    variance = np.inf
    for _ in range(5):
        total, cap = 0.0, 6.25 * variance
        for square in squares:
            total += min(square, cap)
        before, variance = variance, total / max(len(squares), 1) / 0.978
        if variance > 0.97 * before:
            break
    return np.sqrt(variance)
