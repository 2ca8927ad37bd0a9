"""The groups' keys: their names, their order for a reader, and whether one of them tells the time."""

from collections.abc import Sequence

import polars as pl

from plumbstat.records.dataset import named
from plumbstat.report.numbers import group_name

_MONTHS = "january february march april may june july august september october november december"
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"
_CALENDARS = [
    {name[:length]: place for place, name in enumerate(names.split()) for length in (3, 4, None)}
    for names in (_MONTHS, _WEEKDAYS)
]


def group_number(keys: Sequence[str]) -> pl.Expr:
    """Number the groups in a stored table, where each one's rows stand together."""
    return pl.struct(map(named, keys)).rle_id() if keys else pl.lit(0, pl.UInt32)


def group_names(rows: pl.DataFrame, keys: Sequence[str]) -> list[str]:
    return [group_name(key) for key in rows.select(map(named, keys)).iter_rows()]


def as_text(key: pl.Series) -> pl.Series:
    # polars would read some names as patterns.
    return key.alias("key").cast(pl.String)


def in_order(rows: pl.DataFrame, keys: Sequence[str]) -> pl.DataFrame:
    """Sort by the keys, with the names of months and weekdays as the calendar has them."""
    places = [named(key) if (known := _calendar_places(rows[key])) is None else pl.lit(known) for key in keys]
    return rows.sort(places, nulls_last=True, maintain_order=True)


def tells_time(key: pl.Series) -> bool:
    """Whether a key holds dates, months by name, periods such as 2024-03 and 2024 Q1, or numbered years or months."""
    if key.dtype.is_integer():
        return key.name.lower().endswith(("year", "quarter", "month", "week"))
    if key.dtype.is_temporal():
        return key.dtype in (pl.Date, pl.Datetime)
    periods = as_text(key).str.contains(r"^(19|20)\d\d([-/ ]?[QH]\d|[-/ ]?[WM]\d\d|[-/]\d\d([-/]\d\d)?)$")
    return periods.all() or _calendar_places(key, _CALENDARS[:1]) is not None


def _calendar_places(key: pl.Series, calendars: Sequence[dict[str, int]] = _CALENDARS) -> pl.Series | None:
    if key.dtype not in (pl.String, pl.Categorical):
        return None
    names = as_text(key).str.to_lowercase()
    fitting = (places for places in calendars if names.is_in(list(places)).all())
    return next((names.replace_strict(places, return_dtype=pl.UInt8) for places in fitting), None)
