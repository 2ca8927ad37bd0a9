"""Find the seasonal periods of series: those of the calendar that the data bears out, or else the periodogram's."""

import numpy as np

from plumbstat.stats.arrays import Floats, Ints
from plumbstat.stats.series.averages import block_means, detrended, fixed_season, interpolate, tamed
from plumbstat.stats.series.cycles import season_test
from plumbstat.stats.series.ragged import Ragged
from plumbstat.stats.series.spectrum import likely_periods

CLEAR_P = 0.01
# A long cycle is also tested on this many block means, where a smooth season is not lost among its many places.
COARSE_PLACES = 12
# Twice the log-likelihood that each further place in a cycle must gain.
PRICE_OF_A_PLACE = 2.0
# The periodogram was searched for its best cycle, so that cycle's p-value times the length must be below this.
SEARCHED_P = 0.001


def fitting_twice(candidates: Ints, sizes: Ints) -> Ints:
    """Clear the periods, shaped (series, cycles), of which a series holds fewer than two."""
    return candidates * (2 * candidates <= sizes[:, None])


def find_periods(series: Ragged, candidates: Ints, p_limit: float, cycles_for_another: float) -> Ints:
    """Keep the `candidates` (series, cycles; ascending, padded with 0) whose season has a p-value below `p_limit`.

    Each must fit twice into its series. Only a short first cycle is taken on evidence weaker than `CLEAR_P`, and a
    further one needs `cycles_for_another` cycles of data. Without a clear one, the periodogram is searched.
    The result is shaped and padded like `candidates`.
    """
    found, clear = np.zeros_like(candidates), np.zeros(series.count, bool)
    series = series.holding(tamed(interpolate(series.values, series.offsets), series.offsets))
    rest = series.holding(series.values.copy())
    for cycle, candidate in enumerate(candidates.T):
        held = (found > 0).sum(axis=1)
        long_enough = (held == 0) | (series.sizes >= cycles_for_another * candidate)
        which = np.flatnonzero((candidate > 1) & long_enough)
        if not len(which):
            continue
        part, periods = rest.take(which), candidate[which]
        swings = _swings(part, periods, series.take(which))
        p_value = _p_value(swings, periods)
        seasonal = p_value < np.where((held[which] > 0) | (periods > 2 * COARSE_PLACES), CLEAR_P, p_limit)
        clear[which] |= p_value < CLEAR_P
        found[which[seasonal], held[which[seasonal]]] = periods[seasonal]
        if cycle + 1 < candidates.shape[1]:
            rest.values[rest.rows(which)] -= fixed_season(swings, periods * seasonal)
    which = np.flatnonzero(~clear & (series.sizes >= 8))
    if len(which):
        best = search_period(series.take(which))
        found[which[best > 0], 0] = best[best > 0]
    return found


def _swings(series: Ragged, periods: Ints, original: Ragged) -> Ragged:
    """Detrend, and clear what is only rounding, which has patterns of its own."""
    swings = detrended(series, periods)
    rounding = swings.reduce(np.maximum, np.abs(swings.values)) <= 1e-11 * np.abs(original.reduce(np.maximum))
    if rounding.any():
        swings.values[swings.spread(rounding)] = 0
    return swings


def _p_value(swings: Ragged, periods: Ints) -> Floats:
    p_value = season_test(swings, periods).p_value
    long = np.flatnonzero(periods > 2 * COARSE_PLACES)
    if len(long):
        blocks = block_means(swings.take(long), periods[long] / COARSE_PLACES)
        coarse = season_test(blocks, np.full(len(long), COARSE_PLACES)).p_value
        # Over many places, a slow wander that lag 1 does not explain passes for a season more often than F says.
        p_value[long] = np.minimum(coarse, np.sqrt(p_value[long]))
    return p_value


def search_period(series: Ragged) -> Ints:
    """Of the periodogram's proposals, return the period that pays best for its places, or 0 if none is clear."""
    best, best_score = np.zeros(series.count, np.int64), np.zeros(series.count)
    for candidate in likely_periods(series, least_cycles=2.5).T:
        which = np.flatnonzero(candidate)
        if not len(which):
            continue
        part, periods = series.take(which), candidate[which]
        gain, p_value = season_test(_swings(part, periods, part), periods)
        # Hurvich and Tsai's correction, since a cycle seen three times fits much of the noise.
        score = gain - PRICE_OF_A_PLACE * periods * part.sizes / (part.sizes - periods - 1)
        better = (score > best_score[which]) & (p_value * part.sizes < SEARCHED_P)
        best[which[better]], best_score[which[better]] = periods[better], score[better]
    which = np.flatnonzero(best)
    if len(which):
        part = series.take(which)
        best[which] *= _p_value(_swings(part, best[which], part), best[which]) < CLEAR_P**2
    return best
