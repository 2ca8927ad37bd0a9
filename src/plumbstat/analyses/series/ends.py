"""Tell from the times whether the data covers the whole of its first and last steps.

`times` are the data's sorted, distinct times, and `steps` holds the step of each.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from plumbstat.analyses.series.axis import DAYS_AFTER_MONDAY, EVERY_DAY, MONTH_END, Axis
from plumbstat.stats.arrays import Bools, Ints

FEWEST_WEEKS = 8
# A sum that may lack this share of its step is not taken for a whole one.
MOST_LACKING = 0.15
# It takes this many pauses between rows to know how long one may be.
FEWEST_PAUSES = 20


def unfinished_ends(axis: Axis, size: int, steps: Ints, times: pl.Series, summed: bool) -> tuple[bool, bool]:
    """Compare the stretch without rows at each end of the data with the like stretch of the other steps.

    A shop that shuts at six leaves six quiet hours every day, so only a longer silence means that rows are missing.
    """
    firsts, lasts = _bounds(steps)
    if len(firsts) < 2:
        return False, False
    ticks = axis.ticks(times)
    opens, closes = (axis.ticks(axis.times(steps[firsts] + ahead)) for ahead in (0, size))
    alike = np.ones(len(firsts) - 1, bool)
    if axis.unit == "day" and size == 1:
        # The weekend is no silence of Friday's, and a day that always ends early is no guide to the others.
        closes = opens + axis.ticks_per_day
        same_weekday = (steps[-1] - steps[firsts[:-1]]) % len(axis.weekdays) == 0
        alike = same_weekday if same_weekday.sum() >= FEWEST_WEEKS else alike
    before, after, lengths = ticks[firsts] - opens, closes - ticks[lasts], closes - opens
    # Where rows are few, hardly any silence is unusual, and yet half of the step may be still to come.
    margins = lengths * (MOST_LACKING if summed else np.inf)
    starts_late = _unusual(before[0], before[1:], margins[0]) and before[0] > 0.02 * lengths[0]
    ends_early = _unusual(after[-1], after[:-1][alike], margins[-1])
    if size * axis.days_per_number > 1.5:
        # A weekend at the turn of some months hides a missing day or two from that comparison.
        days = np.unique(_days(axis, times))
        busy = _busy_weekdays(days)
        first_day, end_day = opens[0] // axis.ticks_per_day, closes[-1] // axis.ticks_per_day
        ends_early |= _any_busy(busy, days[-1] + 1, end_day)
        # The first of January is a holiday nearly everywhere.
        starts_late |= _any_busy(busy, first_day + 1, days[0])
    return bool(starts_late), bool(ends_early)


def misdated_ends(axis: Axis, size: int, steps: Ints, times: pl.Series) -> tuple[bool, bool]:
    """Judge rows that each stand for a step by their dates: after month ends, the 15th is a month to date."""
    if axis.unit not in ("day", "month"):
        return False, False
    firsts, lasts = _bounds(steps)
    if len(firsts) < 4:
        return False, False
    distances = np.diff(steps[firsts])
    if distances[-1] < size and not (distances[:-1] % size).any():
        return False, True
    weekly = len(axis.weekdays) == 1
    if not (weekly or axis.unit == "month"):
        return False, False
    late = _days(axis, times) - _days(axis, axis.times(steps))
    return (
        (weekly or axis.day_of_month == 1) and _unusual(late[0], late[firsts[1:]]),
        (weekly or axis.day_of_month == MONTH_END) and _unusual(-late[-1], -late[lasts[:-1]]),
    )


def long_pauses(axis: Axis, times: pl.Series) -> Ints:
    """Locate the times in the later half that follow a pause more than twice as long as any before."""
    pauses = np.diff(axis.ticks(times))
    found = np.flatnonzero(pauses[1:] > 2 * np.maximum.accumulate(pauses)[:-1]) + 2
    return found[found > max(FEWEST_PAUSES, len(times) / 2)]


class Pauses(NamedTuple):
    """For each series that has rows: its first and last time and longest pause, in ticks, and its number of pauses."""

    first: Ints
    last: Ints
    longest: Ints
    number: Ints


def pauses_of(ticks: Ints, owner: Ints) -> Pauses:
    """The rows come series after series, and `owner` numbers the series."""
    pauses, (firsts, lasts) = np.diff(ticks, append=ticks[-1:]), _bounds(owner.astype(np.int64))
    pauses[lasts] = 0
    number = np.add.reduceat(pauses > 0, firsts, dtype=np.int64)
    return Pauses(ticks[firsts], ticks[lasts], np.maximum.reduceat(pauses, firsts), number)


def joined(earlier: Pauses, later: Pauses) -> Pauses:
    between = later.first - earlier.last
    longest = np.maximum.reduce([earlier.longest, between, later.longest])
    return Pauses(earlier.first, later.last, longest, earlier.number + (between > 0) + later.number)


def own_ends(axis: Axis, size: int, end: int, steps: Ints, owner: Ints, pauses: Pauses) -> tuple[Bools, Bools]:
    """Mark a series' first step, and its step `end`, if it is silent there for twice its longest pause.

    Here `steps` come series after series, and `owner` numbers the series.
    """
    firsts, lasts = _bounds(owner.astype(np.int64))
    first, last = steps[firsts], steps[lasts]
    opens, next_opens, closes = (axis.ticks(axis.times(step)) for step in (first, first + size, last + size))
    longest = np.maximum(2 * pauses.longest, MOST_LACKING * (next_opens - opens))
    known = (pauses.number >= FEWEST_PAUSES) & (last - first > 2 * size)
    in_first, in_last = np.zeros((2, len(steps)), bool)
    in_first[firsts] = known & (pauses.first - opens > longest)
    in_last[lasts] = known & (closes - pauses.last > longest) & (last == end)
    return in_first, in_last


def _bounds(steps: Ints) -> tuple[Ints, Ints]:
    """Locate the first and the last of each run of equal steps."""
    firsts = np.flatnonzero(np.diff(steps, prepend=steps[0] - 1))
    return firsts, np.append(firsts[1:], len(steps)) - 1


def _days(axis: Axis, times: pl.Series) -> Ints:
    return replace(axis, unit="day", weekdays=EVERY_DAY).numbers(times)


def _unusual(silence: int, others: Ints, most_margin: float = np.inf) -> bool:
    middle, high = np.quantile(others, [0.5, 0.9], method="higher")
    return bool(silence - middle > min(2.5 * (high - middle), most_margin))


def _busy_weekdays(days: Ints) -> Bools:
    """Mark the weekdays that nearly always have rows."""
    weeks = (days[-1] - days[0] + 1) // 7
    return np.bincount((days + DAYS_AFTER_MONDAY) % 7, minlength=7) >= max(0.9 * weeks, 2)


def _any_busy(busy: Bools, start: int, end: int) -> bool:
    return bool(busy[(np.arange(start, min(end, start + 7)) + DAYS_AFTER_MONDAY) % 7].any())
