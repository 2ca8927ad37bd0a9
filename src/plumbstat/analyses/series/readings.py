"""Reduce each group's rows to one reading per step, and account for the rows left out."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from plumbstat.analyses.groups import Groups
from plumbstat.analyses.rows import floats
from plumbstat.analyses.series.calendar import Calendar
from plumbstat.analyses.series.ends import own_ends
from plumbstat.job.series import SeriesAnalysis
from plumbstat.stats.arrays import Bools, Ints
from plumbstat.stats.series.ragged import Ragged, offsets_of


@dataclass(frozen=True)
class Readings:
    """The steps that have a value, in order, for the groups that have any."""

    series: Ragged
    groups: Ints
    steps: Ints
    times: pl.Series
    """The user's own time for each step."""
    cut_short: Bools
    """The series whose rows stop early in the data's last step, which is then no gap of theirs."""
    skipped: dict[int, str]
    exclusions: dict[str, Ints]


def read_steps(groups: Groups, options: SeriesAnalysis, calendar: Calendar) -> Readings:
    times, owner = groups.frame[options.time].alias("time"), groups.index
    column = groups.frame[options.value or options.time].alias("value")
    values = np.where(column.is_null().to_numpy(), np.nan, 1.0) if options.aggregate == "count" else floats(column)
    exclusions: dict[str, Ints] = {}

    def leave_out(reasons: dict[str, Bools]) -> Bools | slice:
        """Count each row under the first reason that applies to it, and return which rows are left."""
        nonlocal times, owner, values
        gone = np.zeros(len(owner), bool)
        for reason, rows in reasons.items():
            exclusions[reason] = np.bincount(owner[rows & ~gone], minlength=groups.count)
            gone |= rows
        if not gone.any():
            return slice(None)
        times, owner, values = times.filter(~gone), owner[~gone], values[~gone]
        return ~gone

    leave_out(
        {
            f"{options.time} is missing": times.is_null().to_numpy(),
            f"{options.value} is missing": np.isnan(values),
            f"{options.value} is infinite": np.isinf(values),
        }
    )
    steps = calendar.steps(times)
    partial = {reason: steps == step for step, reason in calendar.partial.items()}
    cut_short = np.zeros(groups.count, bool)
    if calendar.origin is not None and options.aggregate:
        last = f"the last step, which starts at {calendar.axis.name(calendar.end)}"
        partial[f"a few rows come after a long pause, and after {last}"] = steps > calendar.end
        if options.by and options.adds_up and len(steps):
            in_first, in_last = own_ends(calendar.axis, calendar.size, calendar.end, steps, times, owner)
            in_last &= options.last_step != "keep"
            partial["the series begins part of the way through its first step"] = in_first
            partial[f"a series' rows stop early in {last}"] = in_last
            cut_short[owner[in_last]] = True
    steps = steps[leave_out(partial)]

    sizes = groups.sizes - sum(exclusions.values())
    reason = "The series has no row with both a time and a value in a finished step."
    skipped = dict.fromkeys(np.flatnonzero(sizes == 0).tolist(), reason)
    repeats = (steps[1:] <= steps[:-1]) & (owner[1:] == owner[:-1])
    if repeats.any():
        # When the clocks go back, a later row can fall in an earlier step.
        if (steps[1:][repeats] < steps[:-1][repeats]).any():
            order = np.lexsort((steps, owner))
            steps, values, times = steps[order], values[order], times.gather(order)
            repeats = (steps[1:] == steps[:-1]) & (owner[1:] == owner[:-1])
        if options.aggregate is None:
            skipped |= _duplicates(np.flatnonzero(repeats), owner, times, options, calendar)
        starts = np.flatnonzero(np.append(True, ~repeats))
        values = _aggregated(Ragged(values, np.append(starts, len(values))), options.aggregate or "first")
        steps, times, sizes = steps[starts], times.gather(starts), np.bincount(owner[starts], minlength=groups.count)
    kept = np.flatnonzero(sizes)
    # One layout and type keeps numba to one compiled version of each kernel.
    series = Ragged(np.require(values, requirements=["C", "W"]), offsets_of(sizes[kept]))
    return Readings(series, kept, steps, times, cut_short[kept], skipped, exclusions)


def _aggregated(rows: Ragged, how: str) -> np.ndarray:
    starts, ends = rows.offsets[:-1], rows.offsets[1:]
    if how in ("first", "last"):
        return rows.values[starts if how == "first" else ends - 1]
    if how == "median":
        ordered = rows.values[np.lexsort((rows.values, rows.spread(starts)))]
        return (ordered[(starts + ends - 1) // 2] + ordered[(starts + ends) // 2]) / 2
    total = rows.reduce({"min": np.minimum, "max": np.maximum}.get(how, np.add))
    return total / rows.sizes if how == "mean" else total


def _duplicates(
    rows: Ints, owner: Ints, times: pl.Series, options: SeriesAnalysis, calendar: Calendar
) -> dict[int, str]:
    owners, firsts = np.unique(owner[rows], return_index=True)
    pairs = zip(
        calendar.axis.names(times.gather(rows[firsts])),
        calendar.axis.names(times.gather(rows[firsts] + 1)),
        strict=True,
    )
    step = calendar.axis.step_name(calendar.size)
    return {
        group: (
            f"More than one row has {options.time} {first}."
            if first == second
            else f"The rows at {first} and {second} fall in one step of {step}."
        )
        + " Set aggregate, such as sum or mean, to combine such rows; if they belong to different series, set by."
        for group, (first, second) in zip(owners.tolist(), pairs, strict=True)
    }
