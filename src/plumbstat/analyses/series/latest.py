"""Notice a last step whose total falls short. Nothing else gives away a month to date that is dated the first."""

from datetime import date

import numpy as np
import polars as pl

from plumbstat.analyses.checks import Finding
from plumbstat.analyses.groups import merged
from plumbstat.analyses.series.calendar import Calendar
from plumbstat.analyses.series.extents import key_aliases, valued_blocks
from plumbstat.analyses.series.panel import Panel
from plumbstat.job.series import SeriesAnalysis
from plumbstat.records.dataset import Dataset
from plumbstat.stats.arrays import Floats
from plumbstat.stats.series.shortfall import FEWEST_ERRORS, shortfall_test

SHORTFALL_THAT_MATTERS, SHORTFALL_P = 0.1, 0.01
# The steps, beyond one cycle, whose totals show how much they vary.
STEPS_COMPARED = 40
# The level before a step is the mean of this many.
LEVEL_STEPS = 3


def last_shortfall(data: Dataset, options: SeriesAnalysis, calendar: Calendar, extents: pl.DataFrame | None) -> float:
    """Return the share that the last step lacks, over the series that reach it: 0 unless clear, NaN if unknown."""
    axis, size = calendar.axis, calendar.size
    if options.last_step == "keep" or axis.unit == "tick" or (options.aggregate and not options.adds_up):
        return np.nan
    period = next(iter(options.period or axis.cycles(size)), 1)
    count = min(period + STEPS_COMPARED, (calendar.end - calendar.start) // size)
    if count < LEVEL_STEPS + FEWEST_ERRORS:
        return np.nan
    totals = np.full(count + 1, 0.0 if options.gaps_are_zero else np.nan)
    by_time = _totals_by_time(data, options, calendar, extents, calendar.end - count * size)
    places, spare = np.divmod(calendar.steps(by_time["time"]) - calendar.end, size)
    kept = (places >= -count) & (places <= 0) & (spare == 0)
    sums = np.bincount(places[kept] + count, by_time["total"].to_numpy()[kept], count + 1)
    totals[places[kept] + count] = sums[places[kept] + count]
    if (totals < 0).any():
        return np.nan
    shortfall, p_value = shortfall_test(totals, min(period, len(totals)), LEVEL_STEPS)
    # A fall that came a step or two earlier is a new level.
    latest_fall, _ = shortfall_test(totals, min(period, len(totals)), 1)
    by_chance = p_value > SHORTFALL_P and not _holds_today(calendar)
    return 0.0 if min(shortfall, latest_fall) < SHORTFALL_THAT_MATTERS or by_chance else float(shortfall)


def _holds_today(calendar: Calendar) -> bool:
    """A step dated the first of a month or a Monday is taken to start then, and any other to end on its date."""
    if calendar.axis.unit == "integer":
        return False
    today, numbers = date.today(), calendar.end + calendar.size * np.arange(-1, 2)
    if calendar.axis.years(numbers)[0] > today.year:
        return False
    before, last, after = calendar.axis.times(numbers).dt.date()
    starts = last.day == 1 if calendar.axis.unit == "month" else last.weekday() == 0
    return last <= today < after if starts else before < today <= last


def _totals_by_time(
    data: Dataset, options: SeriesAnalysis, calendar: Calendar, extents: pl.DataFrame | None, first: int
) -> pl.DataFrame:
    """Add up the rows from about the step `first` on; raw readings, by the day."""
    time, value = pl.col("time"), pl.col("value").cast(pl.Float64)
    # A step's rows may be dated before its own time, so the bound lies a step early.
    bound = calendar.axis.times(np.array([first - calendar.size]))
    since = pl.lit(bound.to_physical()[0], pl.Int64).cast(bound.dtype)
    blocks = [rows.filter(time > since) for rows in valued_blocks(data, options)]
    if extents is not None and not options.gaps_are_zero:
        stopped = extents.filter(calendar.steps(extents["last"]) < calendar.end).lazy()
        blocks = [rows.join(stopped, on=key_aliases(options), how="anti", nulls_equal=True) for rows in blocks]
    total = pl.len() if options.aggregate == "count" else value.filter(value.is_finite()).sum()
    day = time.dt.date() if options.every and isinstance(calendar.axis.dtype, pl.Datetime) else time
    totals = (rows.group_by(day=day).agg(time.max(), total=total).collect(engine="in-memory") for rows in blocks)
    return merged(totals, ["day"], time.max(), pl.sum("total")).sort("time")


def shortfall_by_group(shortfall: float, panel: Panel, options: SeriesAnalysis, end: int, count: int) -> Floats:
    """Lay the data's shortfall on the series that share in it: those that are low beside a step or a cycle earlier."""
    series, lasts = panel.series, panel.series.offsets[1:] - 1
    low = np.full(series.count, not options.by)
    for lag in (1, panel.candidate_periods(options)[:, 0]):
        earlier = series.values[np.maximum(lasts - lag, series.offsets[:-1])]
        low |= series.values[lasts] < (1 - SHORTFALL_THAT_MATTERS) * earlier
    each = np.full(count, np.nan)
    each[panel.groups] = shortfall * (low & (panel.lasts == end))
    return each


def last_step_finding(shortfall: Floats, options: SeriesAnalysis) -> Finding:
    what = "Added up over the series, the last step" if options.by else "The last step"
    return Finding(
        "last_step",
        shortfall,
        shortfall > 0,
        lambda group: (
            f"{what} is {shortfall[group]:.0%} below what the steps before it suggest. If it is unfinished, as a month "
            "to date is, the results may run low. Set last_step: drop to leave it out, or last_step: keep if the fall "
            "is real."
        ),
        passed="The series shares in no sudden fall that would show the last step to be unfinished.",
        skipped="The job keeps the last step, or the data lacks nine totals of a day or longer with none negative.",
    )
