"""The short way for a column of text that holds plain numbers or ISO dates: one cast, and no patterns."""

import polars as pl

from plumbstat.errors import listing
from plumbstat.ingest.values.context import Context
from plumbstat.ingest.values.dates import simplified
from plumbstat.ingest.values.numbers import EITHER_WAY
from plumbstat.ingest.values.spellings import means_missing
from plumbstat.job.base import Role

_SAMPLE = 200
_ISO = {10: "%Y-%m-%d", 19: "%Y-%m-%d{}%H:%M:%S"}


def read_plainly(text: pl.Series, context: Context) -> pl.Series | None:
    """Return what `infer` would, or None if the column needs a closer look."""
    if context.role is Role.FLAG or context.source.missing or context.source.date_format:
        return None
    sample = [value for value in text.head(_SAMPLE).to_list() if value and not means_missing(value)]
    if not sample or not sample[0].lstrip("-")[:1].isdigit():
        return None
    if sample[0][4:5] == "-" == sample[0][7:8]:
        read = _dates(text, sample[0], context)
    elif all(value.lstrip("-").isdigit() for value in sample):
        read = _integers(text, context)
    else:
        read = _decimals(text, pl.Series(sample), context)
    if read is None or read.null_count() == text.null_count():
        return read
    rest = text.filter(read.is_null()).drop_nulls().unique()
    if not all(map(means_missing, rest)):
        return None
    if markers := sorted(filter(None, rest)):
        context.note(f"has {listing(map(repr, markers))} read as missing")
    return read


def _dates(text: pl.Series, first: str, context: Context) -> pl.Series | None:
    if context.role is Role.NUMBER or len(first) not in _ISO or first[10:11] not in "T ":
        return None
    spelling = _ISO[len(first)].format(first[10:11])
    read = text.str.strptime(pl.Date if len(first) == 10 else pl.Datetime("us"), spelling, strict=False, cache=False)
    return simplified(read) if read.count() and not has_short_years(read) else None


def has_short_years(dates: pl.Series) -> bool:
    """Polars takes 24-01-31 for a date in the year 24."""
    return (dates.to_frame().min().to_series().dt.year() < 1000).any()


def _integers(text: pl.Series, context: Context) -> pl.Series | None:
    if context.role is not Role.NUMBER and (text.filter(text.str.starts_with("0")) != "0").any():
        return None
    if context.labels and text.str.starts_with("+").any():
        return None
    return text.cast(pl.Int64, strict=False)


def _decimals(text: pl.Series, sample: pl.Series, context: Context) -> pl.Series | None:
    if context.labels or context.role is Role.TIME:
        return None
    telling = sample.filter(sample.str.contains("[.,]") & ~sample.str.contains(EITHER_WAY))
    mark = "," if telling.str.contains(",").any() else "."
    if telling.is_empty() or context.source.decimal not in (None, mark):
        return None
    if mark == ",":
        if text.str.contains(".", literal=True).any():
            return None
        text = text.str.replace(",", ".", literal=True)
    read = text.cast(pl.Float64, strict=False).fill_nan(None)
    if mark == "," and read.count():
        context.note("has a decimal comma")
    return read
