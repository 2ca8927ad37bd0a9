"""Reduce each group's rows to one reading per step, and account for the rows left out."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from plumbstat.analyses.groups import Groups
from plumbstat.analyses.rows import floats, left_out
from plumbstat.analyses.series.calendar import Calendar
from plumbstat.analyses.series.ends import Pauses, joined, own_ends, pauses_of
from plumbstat.job.series import SeriesAnalysis
from plumbstat.records.dataset import plain
from plumbstat.stats.arrays import Bools, Floats, Ints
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


class _Entries(NamedTuple):
    """Rows, or runs of rows that share a step, series after series."""

    owner: Ints
    steps: Ints
    times: pl.Series
    values: Floats
    """Where a mean is wanted, the sum."""
    rows: Ints

    def take(self, which: Ints) -> "_Entries":
        return _Entries._make(column[which] for column in self)


def read_steps(groups: Groups, options: SeriesAnalysis, calendar: Calendar) -> Readings:
    entries, exclusions, pauses = _read(groups, options, calendar)
    partial = {reason: entries.steps == step for step, reason in calendar.partial.items()}
    cut_short = np.zeros(groups.count, bool)
    if calendar.origin is not None and options.aggregate:
        last = f"the last step, which starts at {calendar.axis.name(calendar.end)}"
        partial[f"a few rows come after a long pause, and after {last}"] = entries.steps > calendar.end
        if pauses:
            in_first, in_last = own_ends(
                calendar.axis, calendar.size, calendar.end, entries.steps, entries.owner, pauses
            )
            in_last &= options.last_step != "keep"
            partial["the series begins part of the way through its first step"] = in_first
            partial[f"a series' rows stop early in {last}"] = in_last
            cut_short[entries.owner[in_last]] = True
    gone = np.zeros(len(entries.steps), bool)
    for reason, marked in partial.items():
        own = entries.take(np.flatnonzero(marked & ~gone))
        exclusions[reason] = np.bincount(own.owner, own.rows, groups.count).astype(np.int64)
        gone |= marked
    if gone.any():
        entries = entries.take(np.flatnonzero(~gone))

    reason = "The series has no row with both a time and a value in a finished step."
    skipped = dict.fromkeys(np.flatnonzero(groups.sizes == sum(exclusions.values())).tolist(), reason)
    if options.aggregate is None:
        entries, repeats = _in_step_order(entries)
        if repeats.any():
            skipped |= _duplicates(np.flatnonzero(repeats), entries.owner, entries.times, options, calendar)
            entries = _by_step(entries, "first")
    sizes = np.diff(entries.owner.searchsorted(np.arange(groups.count + 1, dtype=entries.owner.dtype)))
    kept = np.flatnonzero(sizes)
    values = entries.values / entries.rows if options.aggregate == "mean" else entries.values
    # One layout and type keeps numba to one compiled version of each kernel.
    series = Ragged(np.require(values, requirements=["C", "W"]), offsets_of(sizes[kept]))
    return Readings(series, kept, entries.steps, entries.times, cut_short[kept], skipped, exclusions)


def _read(
    groups: Groups, options: SeriesAnalysis, calendar: Calendar
) -> tuple[_Entries, dict[str, Ints], Pauses | None]:
    """Return the usable rows, aggregated where the job says so; the counts of the others; and the series' pauses."""
    parts, exclusions, pauses = [], dict[str, Ints](), None
    for piece in _pieces(groups, options):
        entries, counts = _usable_rows(piece, options, calendar)
        exclusions = {reason: exclusions.get(reason, 0) + count for reason, count in counts.items()}
        if options.by and options.adds_up and calendar.origin is not None and len(entries.steps):
            own = pauses_of(calendar.axis.ticks(entries.times), entries.owner)
            pauses = joined(pauses, own) if pauses else own
        parts.append(_by_step(entries, options.aggregate) if options.aggregate else entries)
    if len(parts) == 1:
        return parts[0], exclusions, pauses
    whole = _Entries._make(
        pl.concat(each) if isinstance(each[0], pl.Series) else np.concatenate(each) for each in zip(*parts, strict=True)
    )
    return _by_step(whole, str(options.aggregate)), exclusions, pauses


def _pieces(groups: Groups, options: SeriesAnalysis) -> Iterator[Groups]:
    """Yield a series that is too large to hold block by block, if its steps can be put together from their parts."""
    if isinstance(groups.rows, pl.DataFrame) or options.aggregate in (None, "median"):
        yield groups
        return
    for block in groups.rows:
        frame = block.collect()
        yield Groups(frame, np.array([frame.height]))


def _usable_rows(groups: Groups, options: SeriesAnalysis, calendar: Calendar) -> tuple[_Entries, dict[str, Ints]]:
    times, owner = plain(groups.frame[options.time]), groups.index
    column = plain(groups.frame[options.value or options.time])
    values = np.where(column.is_null().to_numpy(), np.nan, 1.0) if options.aggregate == "count" else floats(column)
    untimed = times.is_null().to_numpy()
    reasons = {f"{options.time} is missing": untimed}
    if options.value:
        reasons |= {f"{options.value} is missing": np.isnan(values), f"{options.value} is infinite": np.isinf(values)}
    if not (usable := np.isfinite(values) & ~untimed).all():
        times, owner, values = times.filter(usable), owner[usable], values[usable]
    entries = _Entries(owner, calendar.steps(times), times, values, np.broadcast_to(1, len(values)))
    return entries, left_out(groups, reasons)


def _in_step_order(entries: _Entries) -> tuple[_Entries, Bools]:
    """Also mark each entry that the next one shares its series and step with."""
    steps, owner = entries.steps, entries.owner
    repeats = (steps[1:] <= steps[:-1]) & (owner[1:] == owner[:-1])
    # When the clocks go back, a later row can fall in an earlier step.
    if (repeats & (steps[1:] < steps[:-1])).any():
        return _in_step_order(entries.take(np.lexsort((steps, owner))))
    return entries, repeats


def _by_step(entries: _Entries, how: str) -> _Entries:
    entries, repeats = _in_step_order(entries)
    if not repeats.any():
        return entries
    starts = np.flatnonzero(np.append(True, ~repeats))
    values = _aggregated(Ragged(entries.values, np.append(starts, len(entries.values))), how)
    return entries.take(starts)._replace(values=values, rows=np.add.reduceat(entries.rows, starts))


def _aggregated(rows: Ragged, how: str) -> Floats:
    starts, ends = rows.offsets[:-1], rows.offsets[1:]
    if how in ("first", "last"):
        return rows.values[starts if how == "first" else ends - 1]
    if how == "median":
        ordered = rows.values[np.lexsort((rows.values, rows.spread(starts)))]
        return (ordered[(starts + ends - 1) // 2] + ordered[(starts + ends) // 2]) / 2
    return rows.reduce({"min": np.minimum, "max": np.maximum}.get(how, np.add))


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
