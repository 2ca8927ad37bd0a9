"""Rolling-origin backtests: forecast again from earlier steps, knowing nothing that came after them."""

from typing import NamedTuple

import numpy as np
from scipy.special import betainc, ndtr, ndtri, stdtr

from plumbstat.stats.arrays import Bools, Floats, Ints, ratio
from plumbstat.stats.series.averages import interpolate
from plumbstat.stats.series.forecasting import forecast
from plumbstat.stats.series.ragged import Ragged, batches


class Backtests(NamedTuple):
    """An entry or a row per fold, by series and then from the latest origin back. Rows run along the horizon."""

    series: Ints
    number: Ints
    known: Ints
    """The steps that the fold was trained on."""
    method: Ints
    scale: Floats
    within: Bools
    """Whether a step lies within the series."""
    actual: Floats
    naive: Floats
    bands: Floats
    """Shaped (3, folds, horizon)."""


def naive_periods(sizes: Ints, candidates: Ints, used: Ints) -> Ints:
    """Return the lag of the seasonal naive forecast: the shortest cycle in use, or else the calendar's, or 1."""
    lags = np.where(used[:, 0] > 0, used[:, 0], candidates[:, 0])
    return np.where((lags > 0) & (lags < sizes), lags, 1)


def seasonal_naive(series: Ragged, lags: Ints, horizon: int) -> tuple[Floats, Floats]:
    """Return the forecast that repeats the last cycle, and MASE's scale (Hyndman and Koehler, 2006), NaN if 0."""
    scale = series.mean(np.abs(series.changes(lags)))
    return interpolate(series.values, series.offsets)[series.same_place(lags, horizon)], np.where(
        scale > 0, scale, np.nan
    )


def backtest(
    series: Ragged, candidates: Ints, given: bool, used: Ints, horizon: int, level: float, folds: int
) -> Backtests:
    """`used` are the periods of the real forecast, which decide where the folds end but not how they forecast."""
    lags = naive_periods(series.sizes, candidates, used)
    owner, number, known = _origins(series, lags, used[:, 0], horizon, folds)
    steps = known[:, None] + np.arange(horizon)
    within = steps < series.sizes[owner, None]
    actual = np.where(within, series.values.take(series.offsets[owner, None] + steps, mode="clip"), np.nan)
    method, scale = np.empty(len(owner), np.int64), np.empty(len(owner))
    naive, bands = np.empty_like(actual), np.empty((3, *actual.shape))
    # The folds of a very long series are copied out one at a time.
    for some in batches(known + horizon) if len(owner) else []:
        training = series.windows(owner[some], np.zeros_like(some), known[some])
        bands[:, some], method[some], *_ = forecast(training, candidates[owner[some]], given, horizon, level)
        naive[some], scale[some] = seasonal_naive(training, lags[owner[some]], horizon)
    return Backtests(owner, number, known, method, scale, within, actual, naive, bands)


def _origins(series: Ragged, lags: Ints, periods: Ints, horizon: int, folds: int) -> tuple[Ints, Ints, Ints]:
    """Space the origins a horizon apart, or closer, so that every fold keeps half of its series, and any season."""
    sizes = series.sizes
    least = np.maximum(
        np.where((periods > 0) & (sizes >= 2 * periods), 2 * periods, lags + 2), np.maximum(sizes // 2, 3)
    )
    latest = np.maximum(sizes - horizon, least)
    spacing = ((latest - least) // max(folds - 1, 1)).clip(1, horizon)
    known = latest[:, None] - spacing[:, None] * np.arange(folds)
    usable = (known >= least[:, None]) & (known < sizes[:, None])
    if (gaps := np.isnan(series.values)).any():
        # A fold ends on a real value: a gap there could only be filled from the future.
        last_real = np.maximum.accumulate(np.where(gaps, 0, np.arange(len(gaps))))
        starts = series.offsets[:-1, None]
        known = last_real.take(starts + known - 1, mode="clip") - starts + 1
        usable &= (known > np.maximum(lags, 2)[:, None]) & (np.diff(known, prepend=sizes[:, None]) < 0)
    return np.nonzero(usable)[0], usable.cumsum(axis=1)[usable], known[usable]


def scores(tests: Backtests, into: Ints, count: int) -> dict[str, Floats]:
    """Average over all the steps of the folds that share a number in `into`."""
    error, naive_error = tests.bands[0] - tests.actual, tests.naive - tests.actual
    per_step = {
        "mase": np.abs(error) / tests.scale[:, None],
        "naive_mase": np.abs(naive_error) / tests.scale[:, None],
        "bias": error,
        "naive_bias": naive_error,
        "coverage": _covered(tests),
    }
    return {name: _mean(values, into, count) for name, values in per_step.items()}


def evidence(tests: Backtests, offsets: Ints, spikes: Bools, level: float) -> dict[str, Floats]:
    """Test each series' backtests for bias, for intervals that miss too often, and for losing to the naive forecast.

    Errors from one origin go together, and folds may overlap, so the tests count far fewer values than there are.
    One-off spikes are left out, since no method foresees them.
    """
    count, rows = len(offsets) - 1, (offsets[tests.series] + tests.known)[:, None] + np.arange(tests.actual.shape[1])
    tests = tests._replace(actual=np.where(spikes.take(rows, mode="clip"), np.nan, tests.actual))
    owner, real = tests.series, ~np.isnan(tests.actual)
    first, last = np.full(count, np.inf), np.zeros(count)
    np.minimum.at(first, owner, tests.known)
    np.maximum.at(last, owner, tests.known + tests.within.sum(axis=1))
    steps = np.minimum(np.maximum(last - first, 0), np.bincount(owner, real.sum(axis=1), count))
    separate_folds = np.maximum(steps / tests.actual.shape[1], 1)
    values = np.minimum(steps, 2 * separate_folds)

    error = tests.bands[0] - tests.actual
    stated = (tests.bands[2] - tests.bands[1]) / (2 * ndtri((1 + level) / 2))
    spread = np.sqrt(_mean(np.where(real, stated, np.nan) ** 2, owner, count))
    bias = _mean(error, owner, count)
    misses = (1 - _mean(_covered(tests), owner, count)) * values
    loss = np.abs(error) - np.abs(tests.naive - tests.actual)
    mean_loss = _mean(loss, owner, count)
    loss_spread = np.sqrt(_mean((loss - mean_loss[owner, None]) ** 2, owner, count))
    return {
        "bias_size": ratio(bias, _mean(np.abs(tests.actual), owner, count)),
        "bias_p": 2 * ndtr(-ratio(np.abs(bias), spread) * np.sqrt(separate_folds)),
        "coverage_p": betainc(np.maximum(misses, 1e-9), values - misses + 1, 1 - level),
        "loss_p": stdtr(np.maximum(steps / 2 - 1, 1), -ratio(mean_loss, loss_spread) * np.sqrt(values)),
    }


def _covered(tests: Backtests) -> Floats:
    slack = 1e-9 * np.abs(tests.actual)
    inside = (tests.actual >= tests.bands[1] - slack) & (tests.actual <= tests.bands[2] + slack)
    return np.where(np.isnan(tests.actual), np.nan, inside)


def _mean(values: Floats, into: Ints, count: int) -> Floats:
    known = ~np.isnan(values)
    return ratio(np.bincount(into, values.sum(axis=1, where=known), count), np.bincount(into, known.sum(axis=1), count))
