"""Choose the method that suits each series, and forecast it. A backtest runs all of this again on less data."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from plumbstat.stats.arrays import Bools, Floats, Ints
from plumbstat.stats.series.averages import fill_gaps
from plumbstat.stats.series.combination import combine
from plumbstat.stats.series.periods import find_periods, fitting_twice
from plumbstat.stats.series.ragged import Ragged
from plumbstat.stats.series.repeats import repeating_lags
from plumbstat.stats.series.sparse import always_zero, intermittent, silences
from plumbstat.stats.series.spikes import without_spikes

METHODS = ("constant", "discontinued", "seasonal naive", "naive", "repeating", "intermittent", "combined")
CONSTANT, DISCONTINUED, SEASONAL_NAIVE, NAIVE, REPEATING, INTERMITTENT, COMBINED = range(len(METHODS))

LEAST_FOR_SMOOTHING = 6
# The usual bound for intermittent demand, a mean interval of 1.32 steps (Syntetos, Boylan and Croston, 2005).
INTERMITTENT_ZEROS = 0.25
# A season is shrunk to the size that the data supports, so a doubtful one does little harm.
SEASON_P = 0.2
# Older values no longer bear on the forecast.
MOST_VALUES, MOST_CYCLES = 5000, 8
# The latest changes of a repeating series are measured over this many cycles, or steps if that is more.
RECENT_CYCLES, RECENT_STEPS = 4, 20


class Forecasts(NamedTuple):
    bands: Floats
    """The forecast and its lower and upper bounds, shaped (3, series, horizon)."""
    method: Ints
    """A position in `METHODS`."""
    periods: Ints
    """The periods that were used, shaped (series, cycles) and padded with 0."""
    spikes: Ints
    """The positions of the values that were passed over as one-off spikes."""


def forecast(series: Ragged, candidates: Ints, given: bool, horizon: int, level: float) -> Forecasts:
    """Forecast series that may hold NaN for gaps, though not at their ends.

    `candidates` (series, cycles) are the periods to test or, if `given`, to use wherever they fit twice.
    """
    lowest, ends = series.reduce(np.fmin), series.offsets[1:]
    unstarted, ended = silences(series.values, series.offsets) * (lowest >= 0)
    longest = fitting_twice(candidates, series.sizes).max(axis=1)
    kept = np.minimum(np.maximum(series.sizes - unstarted, 2), np.maximum(MOST_VALUES, MOST_CYCLES * longest))
    series = series.windows(np.arange(series.count), series.sizes - kept, kept)

    periods = fitting_twice(candidates, series.sizes)
    if not given:
        periods = find_periods(series, periods, SEASON_P, 2)
    series = fill_gaps(series, periods)

    never_open, closed = np.zeros(len(series.values), bool), np.zeros((series.count, horizon), bool)
    if (lowest == 0).any():
        never_open, closed = always_zero(series, periods, horizon)
    one_cycle = given & (candidates[:, 0] > 0) & (periods[:, 0] == 0) & (series.sizes >= candidates[:, 0] + 2)
    # A new timetable may repeat weekly though the history as a whole shows no season.
    lags = repeating_lags(series, np.column_stack([periods, candidates[:, 0] * (periods[:, 0] == 0)]))
    method = _choose(series, never_open, ended > 0, one_cycle, lags > 0)
    periods[method < INTERMITTENT] = 0
    periods[method == SEASONAL_NAIVE, 0] = candidates[method == SEASONAL_NAIVE, 0]
    periods[method == REPEATING, 0] = (lags * (lags > 1))[method == REPEATING]

    spikes, regular = np.zeros(len(series.values), bool), np.isin(method, (REPEATING, COMBINED))
    if len(which := np.flatnonzero(regular)):
        rows = series.rows(which)
        series.values[rows], spikes[rows] = without_spikes(series.take(which), periods[which])

    bands = np.empty((3, series.count, horizon))
    bands[:] = series.values[series.offsets[1:] - 1, None]
    runs = {SEASONAL_NAIVE: _naive, NAIVE: _naive, REPEATING: _repeat, INTERMITTENT: intermittent, COMBINED: combine}
    for number, run in runs.items():
        if len(which := np.flatnonzero(method == number)):
            bands[:, which] = run(series.take(which), periods[which], horizon, level)
    bands[:, closed & regular[:, None]] = 0
    bands[:, lowest >= 0] = np.maximum(bands[:, lowest >= 0], 0)
    # Rounding can leave a bound of no width on the wrong side.
    bands[1], bands[2] = bands.min(axis=0), bands.max(axis=0)
    rows = np.flatnonzero(spikes)
    return Forecasts(bands, method, periods, rows + (ends - series.offsets[1:])[series.owners(rows)])


def _choose(series: Ragged, never_open: Bools, ended: Bools, one_cycle: Bools, repeating: Bools) -> Ints:
    """Take the first of `METHODS` that fits each series."""
    lowest, zeros = series.reduce(np.minimum), series.tally((series.values == 0) & ~never_open)
    sparse = (lowest == 0) & (zeros >= INTERMITTENT_ZEROS * series.tally(~never_open))
    fits = {
        CONSTANT: lowest == series.reduce(np.maximum),
        DISCONTINUED: ended,
        SEASONAL_NAIVE: one_cycle & ~sparse,
        NAIVE: series.sizes < LEAST_FOR_SMOOTHING,
        REPEATING: repeating,
        INTERMITTENT: sparse,
    }
    return np.select(list(fits.values()), list(fits), COMBINED)


def _naive(series: Ragged, periods: Ints, horizon: int, level: float) -> Floats:
    """Repeat the last cycle, or the last value, with the bounds of a random walk."""
    lags = np.maximum(periods[:, 0], 1)
    centre = series.values[series.same_place(lags, horizon)]
    variance = series.mean(series.changes(lags) ** 2)[:, None] * (np.arange(horizon) // lags[:, None] + 1)
    reach = stdtrit(series.sizes - lags, (1 + level) / 2)[:, None] * np.sqrt(variance)
    return np.array([centre, centre - reach, centre + reach])


def _repeat(series: Ragged, periods: Ints, horizon: int, level: float) -> Floats:
    """As `_naive`, with the bounds of the latest steps where those are wider: changes come in bursts."""
    kept = np.minimum(np.maximum(RECENT_STEPS, (RECENT_CYCLES + 1) * periods[:, 0]), series.sizes)
    latest = series.windows(np.arange(series.count), series.sizes - kept, kept)
    usual, recent = (_naive(each, periods, horizon, level) for each in (series, latest))
    return np.where(recent[2] > usual[2], recent, usual)
