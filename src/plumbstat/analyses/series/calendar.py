"""Learn the calendar that all series share, from a streamed summary of their times."""

import math
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from plumbstat.analyses.series.axis import DAYS_AFTER_MONDAY, EVERY_DAY, NANOSECONDS, Axis
from plumbstat.analyses.series.ends import long_pauses, misdated_ends, unfinished_ends
from plumbstat.analyses.series.extents import valued_blocks
from plumbstat.analyses.series.inference import common_step, infer_axis
from plumbstat.analyses.series.limits import refuse_much_filling, refuse_strays, refuse_too_many_steps
from plumbstat.errors import InputError
from plumbstat.job.series import SeriesAnalysis, Step, parse_step
from plumbstat.records.dataset import Dataset
from plumbstat.stats.arrays import Ints

# A partition holds about this many steps, and as many series as have checks and figures of about that size.
STEPS_AT_ONCE, SERIES_AT_ONCE = 1_000_000, 25_000
# Rows after a long pause do not extend the data while they are at most this many, or this share of a step's.
FEW_ROWS, FEW_OF_A_STEP = 2, 0.05
_LENGTHS = {"day": 1, "business day": 1, "week": 7, "month": 1, "quarter": 3, "year": 12}


@dataclass(frozen=True)
class Calendar:
    """Every figure is a number on the axis."""

    axis: Axis
    size: int
    """The step. Unless `every` set it, a series that is regular at another step keeps its own."""
    origin: int | None
    """The start of one step, where `every` sorts rows into steps."""
    start: int
    end: int
    """The first step of the whole data, and the last that is finished."""
    partial: dict[int, str] = field(default_factory=dict)
    """The steps that the data covers only in part, each with the reason for leaving its rows out."""
    groups_at_once: int = SERIES_AT_ONCE
    """Fewer where gaps are filled freely, since a few rows can then make a long series."""

    def steps(self, times: pl.Series) -> Ints:
        """Return the number of the step in which each time falls."""
        numbers = self.axis.numbers(times)
        return numbers if self.origin is None or self.size == 1 else numbers - (numbers - self.origin) % self.size


def learn_calendar(data: Dataset, options: SeriesAnalysis, extents: pl.DataFrame | None) -> Calendar:
    dtype = data.schema[options.time]
    if not (dtype.is_integer() or dtype == pl.Date or isinstance(dtype, pl.Datetime)):
        raise InputError(f"time: the column {options.time!r} holds {dtype}. Name one of dates, datetimes or integers.")
    step = parse_step(options.every) if options.every else None
    rows = _times(data, options)
    times = _distinct_times(rows, dtype, step, repeated=bool(options.by or options.aggregate))
    if times.is_empty():
        raise InputError(
            f"No row has both a time in {options.time!r} and a value. Check the columns' names and contents."
        )
    if step is None:
        axis = infer_axis(times, strict=not options.aggregate and options.gaps in ("auto", "refuse"))
        numbers = np.sort(axis.numbers(times))
        calendar = Calendar(axis, common_step(numbers), None, int(numbers[0]), int(numbers[-1]))
        calendar = _without_ends(calendar, times, options, *misdated_ends(axis, calendar.size, numbers, times))
    else:
        calendar = _calendar_of(step, times, data, options)
    axis, steps = calendar.axis, calendar.steps(times).astype(np.float64) / calendar.size
    refuse_strays(axis, calendar.size, steps, times, options)
    # Otherwise each series may have a step of its own, and is judged on that.
    if options.every or options.gaps_are_zero:
        refuse_too_many_steps(axis, calendar.size, steps, times, options)
    if extents is None or not (options.gaps_are_zero or options.gaps == "interpolate"):
        return calendar
    firsts, lasts = calendar.steps(extents["first"]), calendar.steps(extents["last"])
    sizes = ((calendar.end if options.gaps_are_zero else lasts) - firsts.astype(np.float64)) / calendar.size + 1
    refuse_much_filling(sizes.sum() - data.height, axis.step_name(calendar.size))
    # The longest series may all be neighbours. One of them has to be held however long it is.
    others = np.sort(sizes.clip(1))[::-1][1:]
    return replace(calendar, groups_at_once=min(1 + int(others.cumsum().searchsorted(STEPS_AT_ONCE)), SERIES_AT_ONCE))


def _times(data: Dataset, options: SeriesAnalysis) -> pl.LazyFrame:
    return pl.concat(valued_blocks(data, options), parallel=False).select("time")


def _distinct_times(rows: pl.LazyFrame, dtype: pl.DataType, step: Step | None, repeated: bool) -> pl.Series:
    """Return the sorted, distinct times; of raw readings under `every`, only the first and last in each short slot."""
    time = pl.col("time")
    if step is None or not isinstance(dtype, pl.Datetime):
        # Hashing is quicker where series share their times, and sorting where one series has them all.
        return (rows.unique() if repeated else rows).collect().to_series().sort().unique(maintain_order=True)
    # Every time zone's days begin on a quarter of an hour, so no slot straddles two steps.
    slot = math.gcd(step.size * NANOSECONDS.get(step.unit, 0), 15 * NANOSECONDS["minute"])
    ticks = max(1, slot * Axis(dtype, "tick").ticks_per_day // (24 * NANOSECONDS["hour"]))
    ends = rows.group_by(slot=time.to_physical() // ticks).agg(first=time.min(), last=time.max()).collect()
    return pl.concat([ends["first"], ends["last"]]).unique().sort()


def _calendar_of(step: Step, times: pl.Series, data: Dataset, options: SeriesAnalysis) -> Calendar:
    axis, size, origin = _grid_of(step, times, options)
    own = infer_axis(times)
    own = replace(own, weekdays=axis.weekdays) if own.unit == "day" else own
    if own.unit == axis.unit:
        # Data that already has this step keeps its own dates, such as Saturdays or month ends.
        numbers = own.numbers(times)
        if not ((numbers - numbers[0]) % size).any() and (own.times(numbers) == times).all():
            calendar = Calendar(own, size, int(numbers[0]), int(numbers[0]), int(numbers[-1]))
            return _without_ends(calendar, times, options, False, False)
    calendar = Calendar(axis, size, origin, 0, 0)
    steps = calendar.steps(times)
    if options.aggregate and options.last_step != "keep" and axis.days_per_number * size > 1.5:
        few = max(FEW_ROWS, FEW_OF_A_STEP * data.height * size / (np.ptp(steps) + size))
        # Orders dated ahead must not make it seem that the month is over.
        for cut in long_pauses(axis, times).tolist():
            if _times(data, options).select((pl.col("time") >= times[cut]).sum()).collect().item() <= few:
                times, steps = times[:cut], steps[:cut]
                break
    calendar = replace(calendar, start=int(steps.min()), end=int(steps.max()))
    return _without_ends(calendar, times, options, *unfinished_ends(axis, size, steps, times, options.adds_up))


def _without_ends(calendar: Calendar, times: pl.Series, options: SeriesAnalysis, first: bool, last: bool) -> Calendar:
    """Mark the first or the last step as partial."""

    def which(step: int, place: int) -> str:
        if calendar.origin is None:
            return f"which is dated {calendar.axis.names(times[[place]])[0]}"
        return f"which starts at {calendar.axis.name(step)}"

    partial, end = {}, calendar.end
    if options.last_step == "drop" or (last and options.last_step == "auto"):
        partial[end] = f"the last step, {which(end, -1)}, is unfinished"
        end -= (end - calendar.start) % calendar.size or calendar.size
    # A late start leaves a sum short, but does a mean little harm.
    if first and (options.adds_up or not options.aggregate):
        partial[calendar.start] = f"the data covers only part of the first step, {which(calendar.start, 0)}"
    return replace(calendar, end=end, partial=partial)


def _grid_of(step: Step, times: pl.Series, options: SeriesAnalysis) -> tuple[Axis, int, int]:
    """Return the axis, size and origin of steps that start at midnight, on a Monday or on the first of a month."""
    axis = Axis.finest(times.dtype)
    place = f"every: {options.every!r} does not suit the column {options.time!r}, which holds"
    if step.unit == "step":
        if axis.unit != "integer":
            raise InputError(f"{place} dates or times. Give the step a unit, as in {step.size} days.")
        return axis, step.size, times[0]
    if axis.unit == "integer":
        raise InputError(f"{place} integers. Give a plain number of steps, or a column of dates.")
    if step.unit in ("month", "quarter", "year"):
        return replace(axis, unit="month"), step.size * _LENGTHS[step.unit], 0
    if step.unit in _LENGTHS:
        weekdays = EVERY_DAY[:5] if step.unit == "business day" else EVERY_DAY
        monday = -DAYS_AFTER_MONDAY if weekdays == EVERY_DAY else 0
        return replace(axis, unit="day", weekdays=weekdays), step.size * _LENGTHS[step.unit], monday
    size, spare = divmod(step.size * NANOSECONDS[step.unit] * axis.ticks_per_day, 24 * NANOSECONDS["hour"])
    if spare or size >= 2**62:
        raise InputError(
            f"{place} {'dates' if axis.unit == 'day' else 'times'} that cannot count it. Choose another step."
        )
    if size > axis.ticks_per_day // 24:
        return axis, size, 0
    elapsed = replace(axis, on_the_clock=False)
    return elapsed, size, int(elapsed.ticks(times[:1])[0] - axis.ticks(times[:1])[0])
