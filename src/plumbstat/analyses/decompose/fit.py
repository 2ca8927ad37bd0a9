"""Choose each series' period and model, and decompose it."""

from dataclasses import dataclass

import numpy as np

from plumbstat.analyses.series.panel import Panel
from plumbstat.job.decompose import Decompose
from plumbstat.stats.arrays import Bools, Floats, Ints
from plumbstat.stats.series.averages import fill_gaps
from plumbstat.stats.series.decomposition import DEFAULT_WINDOWS, Filter, Parts
from plumbstat.stats.series.growth import growth_test
from plumbstat.stats.series.outliers import Screened, screen
from plumbstat.stats.series.periods import CLEAR_P, find_periods, fitting_twice
from plumbstat.stats.series.ragged import Ragged
from plumbstat.stats.series.stl import PERIODIC

# On fewer cycles, the season takes in too much of the noise.
SOUND_CYCLES = 3
# Strict, since noise that lingers makes the test too eager, and a season that does multiply shows at once.
GROWTH_P = 0.002


@dataclass(frozen=True)
class Fit:
    """A batch's decomposition. Multiplicative series are held as logs, so that all parts add up."""

    values: Ragged
    """With the gaps filled, in the data's units."""
    series: Ragged
    candidates: Ints
    periods: Ints
    growth: Floats
    multiply: Bools
    method: Filter
    parts: Parts
    screened: Screened

    def in_units(self, part: Floats, rows: Bools) -> Floats:
        """Undo the logs in the rows of multiplicative series."""
        return np.exp(part, out=part.copy(), where=rows) if self.multiply.any() else part


def fit(panel: Panel, options: Decompose) -> Fit:
    # STL needs one value more than two cycles.
    candidates = fitting_twice(panel.candidate_periods(options), panel.series.sizes - (options.method == "stl"))
    periods = candidates
    if options.period is None:
        periods = find_periods(panel.series, candidates, CLEAR_P, SOUND_CYCLES)
    values = fill_gaps(panel.series, periods)
    growth, grows = _swing_growth(values, periods)
    multiply = grows if options.model == "auto" else np.full(values.count, options.model == "multiplicative")
    series = values.holding(np.log(values.values, out=values.values.copy(), where=values.spread(multiply)))

    method = _filter(options)
    parts = plain = method.split(series, periods)
    if options.robust:
        parts = method.split(series, periods, robust=True)
    elif method.is_classical and multiply.any():
        trend, seasons = method.split(values, periods, multiply=multiply)
        rows = values.spread(multiply)
        parts = Parts(np.log(trend, out=trend, where=rows), np.log(seasons, out=seasons, where=rows))
    screened = screen(series, multiply, ~np.isnan(panel.series.values), periods, method, plain)
    return Fit(values, series, candidates, periods, growth, multiply, method, parts, screened)


def _filter(options: Decompose) -> Filter:
    windows: tuple[int, ...] = DEFAULT_WINDOWS
    if options.seasonal_window is not None:
        windows = (PERIODIC if options.seasonal_window == "periodic" else options.seasonal_window,) * len(windows)
    return Filter(options.method == "classical", windows, options.trend_window or 0)


def _swing_growth(values: Ragged, periods: Ints) -> tuple[Floats, Bools]:
    """Return how the swings grow with the level, NaN unless all values are positive, and whether they clearly do."""
    growth, p_value = growth_test(values, periods[:, 0].copy())
    growth[values.reduce(np.minimum) <= 0] = np.nan
    return growth, (growth > 0.5) & (p_value < GROWTH_P)
