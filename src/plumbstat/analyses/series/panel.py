"""Lay each series out on the calendar, with a place for every step, so that a gap never shifts the seasons."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from plumbstat.analyses.groups import GROUP
from plumbstat.analyses.series.axis import LONGEST_USUAL_CYCLE, Axis
from plumbstat.analyses.series.calendar import Calendar
from plumbstat.analyses.series.limits import MOST_STEPS
from plumbstat.analyses.series.readings import Readings
from plumbstat.errors import counted
from plumbstat.job.series import MOST_PERIODS, SeriesAnalysis
from plumbstat.stats.arrays import Bools, Ints
from plumbstat.stats.series.ragged import Ragged, offsets_of, spans

MOST_INTERPOLATED = 0.1
# Sums of squares of larger values would overflow.
LARGEST_VALUE = 1e100


@dataclass(frozen=True)
class Panel:
    """Series on their calendars. `groups`, `firsts` and `strides` have an entry per series, the others per step."""

    axis: Axis
    series: Ragged
    """NaN stands for a gap that is to be interpolated."""
    filled: Bools
    times: pl.Series
    groups: Ints
    firsts: Ints
    strides: Ints

    @property
    def lasts(self) -> Ints:
        return self.firsts + (self.series.sizes - 1) * self.strides

    def take(self, which: Ints) -> "Panel":
        rows = self.series.rows(which)
        each = (self.groups[which], self.firsts[which], self.strides[which])
        return Panel(self.axis, self.series.take(which), self.filled[rows], self.times[rows], *each)

    def steps_table(self) -> dict[str, np.ndarray | pl.Series]:
        """Return the columns with which a table of every step begins."""
        groups = self.series.spread(self.groups.astype(np.uint32))
        return {GROUP: groups, "time": self.times, "observed": self.series.values, "filled": self.filled}

    def series_table(self) -> dict[str, np.ndarray | pl.Series]:
        """Return the columns that describe each series' calendar."""
        strides, which = np.unique(self.strides, return_inverse=True)
        return {
            GROUP: self.groups.astype(np.uint32),
            "time_step": pl.Series([self.axis.step_name(stride) for stride in strides.tolist()]).gather(which),
            "first_time": self.times.gather(self.series.offsets[:-1]),
            "last_time": self.times.gather(self.series.offsets[1:] - 1),
            "n": self.series.sizes,
            "n_filled": self.series.tally(self.filled),
        }

    def candidate_periods(self, options: SeriesAnalysis) -> Ints:
        """Return the job's periods or else the calendar's, shaped (series, cycles) and padded with 0."""
        periods = np.zeros((self.series.count, MOST_PERIODS), np.int64)
        for stride in np.unique(self.strides).tolist():
            own = [period for period in options.period or self.axis.cycles(stride) if period > 1]
            periods[self.strides == stride, : len(own)] = own
        return periods

    def expected_periods(self, options: SeriesAnalysis) -> Ints:
        """Return the cycle that each series' history should cover, or 0."""
        first = self.candidate_periods(options)[:, 0]
        return first if options.period else first * (first <= LONGEST_USUAL_CYCLE)


def lay_out(readings: Readings, options: SeriesAnalysis, calendar: Calendar) -> tuple[Panel, dict[int, str]]:
    """Return the series that have a usable calendar, and for every other group the reason why not."""
    series, steps, zero = readings.series, readings.steps, options.gaps_are_zero
    firsts, lasts = steps[series.offsets[:-1]], steps[series.offsets[1:] - 1]
    distances = np.diff(steps, append=steps[-1:])
    distances[series.offsets[1:] - 1] = 0
    strides, irregular = _strides(series, distances, calendar, zero)
    # The days since the last sale are days without sales, too.
    sizes = (np.where(zero & ~readings.cut_short, np.maximum(lasts, calendar.end), lasts) - firsts) // strides + 1
    skipped = _refusals(readings, distances, strides, sizes, irregular, options, calendar.axis) | readings.skipped

    which = np.flatnonzero(~np.isin(readings.groups, list(skipped)))
    rows, series = series.rows(which), series.take(which)
    firsts, strides, sizes, times = firsts[which], strides[which], sizes[which], readings.times[rows]
    times = times.cast(pl.Int64) if times.dtype.is_integer() else times
    filled = np.zeros(sizes.sum(), bool)
    if len(filled) > len(series.values):
        offsets = offsets_of(sizes)
        places = (steps[rows] - series.spread(firsts)) // series.spread(strides) + series.spread(offsets[:-1])
        values = np.full(len(filled), 0.0 if zero else np.nan)
        filled[:], values[places] = True, series.values
        filled[places] = False
        series, every_time = Ragged(values, offsets), calendar.axis.times(spans(firsts, sizes, strides))
        times = every_time.scatter(places, times) if calendar.origin is None else every_time
    elif calendar.origin is not None:
        times = calendar.axis.times(steps[rows])
    return Panel(calendar.axis, series, filled, times, readings.groups[which], firsts, strides), skipped


def _strides(series: Ragged, distances: Ints, calendar: Calendar, zero: bool) -> tuple[Ints, Bools]:
    """Return each series' step, and whether it has none."""
    common = np.full(series.count, calendar.size)
    if calendar.origin is not None or (distances == calendar.size).sum() == len(distances) - series.count:
        return common, np.zeros(series.count, bool)
    divisors = series.reduce(np.gcd, distances)
    share = series.tally(distances == series.spread(divisors)) / np.maximum(series.sizes - 1, 1)
    on_grid = divisors % calendar.size == 0
    # Where gaps are zeros, an item that sold only on Mondays is still a daily series.
    own = (share >= 0.5) & (series.sizes >= 4) & ~(zero & on_grid)
    # Times that jitter have a common divisor too, but hardly ever lie so close.
    jitters = (calendar.axis.unit == "tick") & (not zero) & (share < 0.1) & (series.sizes > 1)
    return np.where(own, divisors, common), ~own & (~on_grid | jitters)


def _refusals(
    readings: Readings,
    distances: Ints,
    strides: Ints,
    sizes: Ints,
    irregular: Bools,
    options: SeriesAnalysis,
    axis: Axis,
) -> dict[int, str]:
    series, reasons = readings.series, {}

    def first_rows(refused: Bools, marked: Bools) -> Ints:
        rows = np.flatnonzero(marked)
        return rows[np.searchsorted(rows, series.offsets[:-1][refused])]

    missing = sizes - series.sizes
    allowed = {"refuse": 0, "auto": np.inf if options.gaps_are_zero else MOST_INTERPOLATED}.get(options.gaps, np.inf)
    if (gappy := ~irregular & (missing > allowed * sizes)).any():
        before = readings.steps[first_rows(gappy, distances > series.spread(strides))]
        remedy = (
            "Add the missing rows, or set gaps to zero or interpolate."
            if options.gaps == "refuse"
            else "That is too many to interpolate unasked. Set gaps: zero if no row means none, set gaps: interpolate "
            "to go ahead, or choose a longer step with every and aggregate."
        )
        for i, example in zip(np.flatnonzero(gappy), axis.names(axis.times(before + strides[gappy])), strict=True):
            step = axis.step_name(int(strides[i]))
            reasons[i] = f"No value at {missing[i]:,} of {sizes[i]:,} steps of {step}, the first at {example}. {remedy}"
    for i in np.flatnonzero(sizes > MOST_STEPS):
        reasons[i] = (
            f"The series would have {sizes[i]:,} steps of {axis.step_name(int(strides[i]))}, and may have "
            f"{counted(MOST_STEPS, 'step')}. Choose a longer step with every and aggregate."
        )
    if irregular.any():
        off_grid = distances % series.spread(strides) != 0
        rows = first_rows(
            irregular, off_grid | (~series.spread(series.reduce(np.logical_or, off_grid)) & (distances > 0))
        )
        pairs = zip(axis.names(readings.times.gather(rows)), axis.names(readings.times.gather(rows + 1)), strict=True)
        for i, (first, second) in zip(np.flatnonzero(irregular), pairs, strict=True):
            reasons[i] = (
                f"The times keep no regular step: {first} is followed by {second}. Put the rows on a grid with every "
                "and aggregate, as in every: hour and aggregate: mean."
            )
    for i in np.flatnonzero(series.reduce(np.maximum, np.abs(series.values)) > LARGEST_VALUE):
        reasons[i] = f"The series holds a value beyond {LARGEST_VALUE:g}. Correct it, or drop it with an expectation."
    return {int(readings.groups[i]): reason for i, reason in reasons.items()}
