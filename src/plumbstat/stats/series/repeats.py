"""Series that are set and not measured, as timetables and prices are, repeat exactly until they are changed."""

import numpy as np

from plumbstat.stats.arrays import Bools, Floats, Ints
from plumbstat.stats.compiled import kernel
from plumbstat.stats.series.ragged import Ragged

# Poisson counts of any size repeat at under a third of their steps, once pairs of zeros are left out.
LEAST_SHARE, LEAST_REPEATS = 0.5, 8
# How a series is best forecast is judged on its latest steps.
LATEST_STEPS, LATEST_CYCLES = 120, 8
# Where changes last, a value differs less from the one a cycle back than from one several cycles back.
CYCLES_BACK, LASTING = 4, 0.8


def mostly_repeats(series: Ragged, periods: Ints) -> Bools:
    """Mark the series in which most values equal the one before, or the one a cycle before."""
    repeats = np.zeros(series.count, bool)
    for lags in (np.ones_like(periods), periods):
        repeats |= _compare(series.values, series.offsets, lags.copy(), series.sizes)[0]
    return repeats


def repeating_lags(series: Ragged, periods: Ints) -> Ints:
    """Return the lag, 1 or one of `periods` (series, cycles), at which a series repeats and its changes last; or 0."""
    best, least = np.zeros(series.count, np.int64), np.full(series.count, np.inf)
    for lags in (np.ones_like(best), *periods.T.copy()):
        latest = np.minimum(np.maximum(LATEST_STEPS, LATEST_CYCLES * lags), series.sizes - CYCLES_BACK * lags)
        repeats, near = _compare(series.values, series.offsets, lags, latest)
        _, far = _compare(series.values, series.offsets, CYCLES_BACK * lags, latest * repeats)
        better = near < least
        best[better], least[better] = (lags * (repeats & (near <= LASTING * far)))[better], near[better]
    return best


@kernel
def _compare(values: Floats, offsets: Ints, lags: Ints, latest: Ints) -> tuple[Bools, Floats]:
    """Return whether most of the `latest` values equal those `lags` earlier, and their mean absolute change."""
    repeats, change = np.zeros(len(lags), np.bool_), np.full(len(lags), np.nan)
    for series in range(len(lags)):
        y, lag = values[offsets[series] : offsets[series + 1]], lags[series]
        first, equal, active, total = max(len(y) - latest[series], lag), 0, 0, 0.0
        if lag == 0 or first >= len(y):
            continue
        now, before = y[first:], y[first - lag :]
        for i in range(len(now)):
            equal += (now[i] == before[i]) & (now[i] != 0)
            active += (now[i] != 0) | (before[i] != 0)
            total += abs(now[i] - before[i])
        repeats[series], change[series] = equal >= max(LEAST_SHARE * active, LEAST_REPEATS), total / len(now)
    return repeats, change
