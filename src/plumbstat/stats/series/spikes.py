"""Keep one-off spikes from being learned as level or season."""

import numpy as np

from plumbstat.stats.arrays import Bools, Floats, Ints
from plumbstat.stats.series.decomposition import DEFAULT_WINDOWS, Filter
from plumbstat.stats.series.outliers import screen
from plumbstat.stats.series.ragged import Ragged

LEAST_SCORE = 6
# More spikes than this share, or than two, are part of how the series behaves, and its intervals must allow for them.
MOST_SPIKES = 0.02
# So are more than two among this many of the latest values, however calm the past was.
LATEST_VALUES = 50


def without_spikes(series: Ragged, periods: Ints) -> tuple[Floats, Bools]:
    """Move lone, far outliers onto an STL fit; return the values and which were moved.

    Outliers in a row may be a new level, so they stay.
    """
    method = Filter(False, DEFAULT_WINDOWS, 0)
    real = np.ones(len(series.values), bool)
    found = screen(series, np.zeros(series.count, bool), real, periods, method, method.split(series, periods))
    rows = np.flatnonzero(found.outlier & (np.abs(found.score) >= LEAST_SCORE))
    owner, score = series.owners(rows), found.score[rows]
    lone = np.ones(len(rows), bool)
    for side, edge in ((-1, series.offsets[owner]), (1, series.offsets[owner + 1] - 1)):
        lone &= (rows == edge) | (found.score.take(rows + side, mode="clip") / score < 0.4)
    few = np.bincount(owner, minlength=series.count) <= np.maximum(2, MOST_SPIKES * series.sizes)
    few &= np.bincount(owner, rows >= series.offsets[owner + 1] - LATEST_VALUES, series.count) <= 2
    spikes = np.zeros(len(real), bool)
    spikes[rows[lone & few[owner]]] = True
    lowest = series.spread(series.reduce(np.minimum))
    return np.where(spikes, np.maximum(found.cleaned, lowest), series.values), spikes
