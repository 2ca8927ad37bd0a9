"""Judge the age of a run's data."""

from datetime import date, datetime, time, timedelta

import polars as pl

from plumbstat.errors import InputError, counted
from plumbstat.job.operations import Freshness
from plumbstat.records.dataset import Dataset, named
from plumbstat.records.reading import Provenance
from plumbstat.records.run import Judgement


def judge_freshness(freshness: Freshness, data: Dataset, provenance: Provenance, as_of: datetime) -> Judgement:
    if freshness.column is None:
        what = "the newest file's modification time"
        times = [each.modified for each in provenance.inputs if each.modified]
        if not times:
            raise InputError("freshness: this data has no file time. Add `column`, naming a column of dates or times.")
        newest: datetime | None = max(times)
    else:
        what = f"the latest {freshness.column}"
        newest = _latest_time(data, freshness.column, as_of)
    asked = f"The data is at most {freshness.within} old"
    if newest is not None and as_of - newest <= freshness.limit:
        return Judgement(requirement=asked, verdict="pass", finding=f"It is: {what} is {newest:%Y-%m-%d %H:%M}.")
    found = f"No {freshness.column} is on or before the run's date."
    if newest is not None:
        found = f"It is {_age(as_of - newest)} old: {what} is {newest:%Y-%m-%d %H:%M}."
    return Judgement(requirement=asked, verdict="fail" if freshness.on_failure == "block" else "warn", finding=found)


def _latest_time(data: Dataset, column: str, as_of: datetime) -> datetime | None:
    """Find the latest time up to the end of the run's day: a mistyped year must not keep old data fresh."""
    dtype = data.schema[column]
    if dtype not in (pl.Date, pl.Datetime):
        raise InputError(f"freshness: the column {column!r} holds no dates or times. Name one that does.")
    times = named(column)
    if isinstance(dtype, pl.Datetime) and dtype.time_zone:
        times = times.dt.convert_time_zone(str(as_of.tzinfo))
    latest = data.scan().select(times.filter(times.dt.date() <= as_of.date()).max()).collect().item()
    if isinstance(latest, datetime):
        return latest if latest.tzinfo else latest.replace(tzinfo=as_of.tzinfo)
    # A date covers its whole day.
    return datetime.combine(latest, time.max, as_of.tzinfo) if isinstance(latest, date) else None


def _age(age: timedelta) -> str:
    for unit, length in (("day", timedelta(days=1)), ("hour", timedelta(hours=1))):
        if age >= 2 * length:
            return f"{age / length:,.1f} {unit}s"
    return counted(age // timedelta(minutes=1), "minute")
