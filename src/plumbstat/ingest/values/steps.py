"""Numbers in a column of times. Most count steps, and some stand for dates: 20240131, 202401, or Excel's 45322."""

from datetime import date

import polars as pl

from plumbstat.ingest.values.context import Context, Unclear
from plumbstat.ingest.values.dates import as_dates, simplified
from plumbstat.job.base import Role

# Excel's numbers for the days from 1908 to 2050. Years are smaller, and steps are counted from nearer zero.
_SERIALS = (3_000, 55_000)
_SERIAL_OF_1970 = 25_569
# The parts of a date in digits, by their number.
_DIGITS = {6: "month", 8: "month, day", 10: "month, day, hour", 12: "month, day, time", 14: "month, day, time"}


def as_steps_or_dates(column: pl.Series, context: Context) -> pl.Series:
    spelling = context.source.date_format
    if column.dtype.is_float() and (whole := column.cast(pl.Int64, strict=False)).eq_missing(column).all():
        column = whole
    if spelling == "number" or not column.count() or context.roles & {Role.NUMBER, Role.PREDICTOR}:
        return column
    if spelling == "excel":
        days = column.cast(pl.Float64) - _SERIAL_OF_1970
        if (odd := days.abs() > 100_000).any():
            raise Unclear(column.filter(odd)[0], "is not a spreadsheet's number for a date. Check `date_format`.")
        return (
            days.cast(pl.Date) if column.dtype.is_integer() else pl.from_epoch((days * 86_400).round().cast(int), "s")
        )
    if not context.typed and column.is_between(*_SERIALS).all():
        fix = "Set the data's `date_format` to excel if it is one, or to number if it only counts steps."
        raise Unclear(column.drop_nulls()[0], f"looks like a date that a spreadsheet saved as a number. {fix}")
    return _from_digits(column, context) if column.dtype.is_integer() else column


def _from_digits(column: pl.Series, context: Context) -> pl.Series:
    if spelling := context.source.date_format:
        # As a number, 01022024 has lost its zero.
        digits = column.cast(pl.String).str.zfill(len(date(2024, 12, 31).strftime(spelling)))
        if (dates := as_dates(digits, spelling, periods=False).values).null_count() == column.null_count():
            return dates
    numbers = column.cast(pl.Int64, strict=False)
    for width, parts in _DIGITS.items():
        # Seconds since 1970 have ten digits too, and many begin with 18.
        if (numbers // 10 ** (width - 4)).is_between(1800 if width <= 8 else 1900, 2199).all():
            digits = column.cast(pl.String) + "01000000"[width - 6 :]
            dates = digits.str.to_datetime("%Y%m%d%H%M%S", strict=False, time_unit="us")
            if dates.null_count() == column.null_count():
                context.note(f"has dates read as year, {parts}")
                return simplified(dates)
    return _from_weeks(numbers, context) if _are_weeks(numbers) else column


def may_be_weeks(numbers: pl.Series) -> bool:
    return numbers.is_between(1900_00, 2199_53).all() and (numbers % 100 <= 53).all()


def _are_weeks(numbers: pl.Series) -> bool:
    """Counted as steps, 202352 and 202401 would lie 49 apart."""
    return may_be_weeks(numbers) and (numbers // 100).drop_nulls().n_unique() > 1 and (numbers % 100 >= 50).any()


def _from_weeks(numbers: pl.Series, context: Context) -> pl.Series:
    mondays = (numbers.cast(pl.String) + "1").str.to_date("%G%V%u", strict=False)
    if (odd := mondays.is_null() & numbers.is_not_null()).any():
        fix = "Give each week's date, or set the data's `date_format` to number if the column only counts steps."
        raise Unclear(numbers.filter(odd)[0], f"looks like a year and a week, but is no ISO week. {fix}")
    context.note("has dates read as year, week")
    return mondays
