"""Dates and times as people write them. One spelling serves a whole column, and day or month first is never guessed."""

import re
from dataclasses import dataclass
from datetime import date

import polars as pl

from plumbstat.errors import InputError
from plumbstat.ingest.table import first_line
from plumbstat.ingest.values.spellings import without
from plumbstat.ingest.values.zones import in_written_zone

_MOMENT = (
    r"(?i)^(?<day>.+?)(?:(?:T|,? +(?:at )?)(?<hour>[0-9]{1,2}):(?<minute>[0-9]{2})"
    r"(?::(?<second>[0-9]{2})(?:[.,](?<fraction>[0-9]+))?)?\s*(?<half>[ap])?(?:\.?m\.?)?"
    r"\s*(?<offset>Z|UTC|GMT|[-+][0-9]{2}(?::?[0-9]{2})?)?)?$"
)
# Formats of a date's parts, once they are in lower case with single spaces between them.
_YEAR_FIRST = ["%Y %m %d", "%Y %B %d"]
_YEAR_LAST = ["%d %m %Y", "%m %d %Y", "%d %B %Y", "%B %d %Y", "%d %m %y", "%m %d %y", "%d %B %y", "%B %d %y"]
_MONTHS = ["%Y %m", "%m %Y", "%B %Y", "%Y %B", "%B %y"]
_SHAPES = {"%Y": "[0-9]{4}", "%G": "[0-9]{4}", "%y": "[0-9]{2}", "%B": "[a-z]{3,9}"}
_FIRST_MONTHS = {"q1": "jan", "q2": "apr", "q3": "jul", "q4": "oct", "h1": "jan", "h2": "jul"}
# Rewrite the names of periods, so that jan24 is "jan 24", and 1q24 is "q1 24".
_PERIODS = {
    r"^([a-z]{3,9}) ?['’]?([0-9]{2}|[0-9]{4})$": "$1 $2",
    r"(?:qtr|quarter) ?": "q",
    r"\b(?:week|wk) ?": "w",
    r"^([1-4])([qh]) ?": "${2}${1} ",
    r"^([qh][1-4]) ['’]?([0-9]{2})$": "$1 $2",
    r"^([qh][1-4]|w[0-9]{1,2}) ?([0-9]{4})$": "$2 $1",
    r"^([0-9]{4}) ?([qhw])": "$1 $2",
    r"^([0-9]{4}) ?m([0-9])": "$1 $2",
}
_WORDS = {"%Y": "year", "%y": "year", "%m": "month", "%B": "month", "%d": "day", "%G": "year", "w%V": "week"}
# A two-digit year further ahead than this is taken to be in the last century.
_YEARS_AHEAD = 10


@dataclass(frozen=True)
class Dates:
    values: pl.Series
    """Null where the text is no date."""
    note: str | None = None
    rival: pl.Series | None = None
    """Another reading that fits as well, with day and month swapped."""


def as_dates(text: pl.Series, given: str | None, *, periods: bool) -> Dates:
    """Read dates in the spelling that fits most. `periods` admits months, quarters and weeks, as their first day."""
    if given and (exact := _as_given(text, given)).null_count() == text.null_count():
        return Dates(exact)
    parts = text.str.extract_groups(_MOMENT).struct.unnest()
    days = parts["day"].drop_nulls().unique()
    readings = _readings(days, given, periods)
    if not readings:
        return Dates(exact if given else pl.Series(dtype=pl.Date).extend_constant(None, text.len()))
    fewest = min(reading.null_count() for reading in readings.values())
    best, *others = (spelling for spelling, reading in readings.items() if reading.null_count() == fewest)
    rivals = [readings[other] for other in others if not readings[other].equals(readings[best])]

    def moments(reading: pl.Series) -> pl.Series:
        return _with_time(parts["day"].replace_strict(days, reading, default=None), parts)

    note = "as " + ", ".join(_WORDS[part] for part in best.split() if part in _WORDS)
    note += f", with two-digit years up to {date.today().year + _YEARS_AHEAD}" if "%y" in best else ""
    plain = best in (given, _YEAR_FIRST[0])
    return Dates(moments(readings[best]), None if plain else note, moments(rivals[0]) if rivals else None)


def simplified(moments: pl.Series) -> pl.Series:
    """Turn times that are all midnight into dates."""
    if moments.dtype == pl.Datetime and (moments.dt.time().to_physical() == 0).all():
        return moments.dt.date()
    return moments


def _readings(days: pl.Series, given: str | None, periods: bool) -> dict[str, pl.Series]:
    """Read the days in every spelling that fits at least one of them."""
    if given and (exact := _as_given(days, given)).count():
        return {given: exact.cast(pl.Date)}
    words = (
        days.str.to_lowercase()
        .str.replace(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[,. ]+", "")
        .str.replace(r"([0-9])(?:st|nd|rd|th)\b", "$1")
        .str.replace(r"\bsept\b", "sep")
        .str.replace(r"^([0-9]{1,2})([a-z]{3})([0-9]+)$", "$1 $2 $3")
        .str.replace_all(r"[-/.,_\s年月日]+", " ")
        .str.strip_chars()
    )
    spellings = _YEAR_FIRST + _YEAR_LAST
    if days.str.contains(r"^[0-9]{2}-[0-9]{2}-[0-9]{2}$").all():
        spellings = [*spellings, "%y %m %d"]
    if given and (order := re.findall("%[-_0]?([dm])", given)):
        # The job has said which comes first, though with other separators or another length of year.
        unwanted = ("%m %d", "%y") if order[0] == "d" else ("%d %m", "%y")
        spellings = [spelling for spelling in spellings if not spelling.startswith(unwanted)]
    readings = {spelling: _spelled(words, spelling) for spelling in spellings}
    if periods:
        # 2024.1 is a number, and no month.
        months = without(words, days.str.contains(r"^[0-9]{4}[.,][0-9]$|^[0-9][.,][0-9]{4}$"))
        for pattern, rewritten in _PERIODS.items():
            months = months.str.replace(pattern, rewritten)
        months = months.str.replace_many(_FIRST_MONTHS)
        readings |= {spelling: _spelled(months + " 1", f"{spelling} %d") for spelling in _MONTHS}
        if _are_days(readings["%B %y"]):
            del readings["%B %y"]
        readings["%G w%V"] = _spelled(months + " 1", "%G w%V %u")
    return {spelling: reading for spelling, reading in readings.items() if reading.count()}


def _are_days(months: pl.Series) -> bool:
    """Jan 01 to Jan 31 are days that lack their year, and not the Januaries of 31 years."""
    number, month = months.drop_nulls().dt.year() % 100, months.drop_nulls().dt.month()
    fills_a_month = number.is_between(1, 31).all() and number.n_unique() >= 28
    return fills_a_month and number.rle().len() > month.rle().len()


def _spelled(words: pl.Series, spelling: str) -> pl.Series:
    # The parser alone would take 24 for a four-digit year.
    shape = re.sub("%.", lambda part: _SHAPES.get(part[0], "[0-9]{1,2}"), spelling)
    fitting = words.str.contains(f"^{shape}$")
    if not fitting.any():
        return pl.Series(dtype=pl.Date)
    candidates = without(words, ~fitting)
    dates = candidates.str.to_date(spelling, strict=False)
    if "%B" in spelling:
        dates = dates.fill_null(candidates.str.to_date(spelling.replace("%B", "%b"), strict=False))
    return _in_century(dates) if "%y" in spelling else dates


def _as_given(text: pl.Series, spelling: str) -> pl.Series:
    """Read by the job's format. Polars refuses a format that it cannot use, such as hours without minutes."""
    try:
        moments = text.str.to_datetime(spelling, strict=False, time_unit="us")
    except pl.exceptions.PolarsError as error:
        raise InputError(f"date_format: {spelling!r} cannot be used: {first_line(error)}") from None
    moments = without(moments, moments.dt.year() < 100)
    return simplified(_in_century(moments) if re.search("%[yD]", spelling) else moments)


def _in_century(dates: pl.Series) -> pl.Series:
    centuries = (date.today().year + _YEARS_AHEAD - dates.dt.year()) // 100
    return dates.dt.offset_by(pl.lit((100 * centuries).cast(pl.String) + "y"))


def _with_time(days: pl.Series, parts: pl.DataFrame) -> pl.Series:
    """Add the time of day. Offsets give a zone, unless all times are midnight: those are days, whatever the zone."""
    if not parts["hour"].count():
        return days
    hour, minute, second = (pl.col(name).cast(pl.Int64).fill_null(0) for name in ("hour", "minute", "second"))
    half = pl.col("half").str.to_lowercase()
    valid = (hour <= pl.when(half.is_null()).then(24).otherwise(12)) & (minute < 60) & (second <= 60)
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "p"))
    fraction = pl.col("fraction").str.pad_end(6, "0").str.head(6).cast(pl.Int64).fill_null(0)
    clock = parts.select(pl.when(valid).then((hour * 3600 + minute * 60 + second) * 10**6 + fraction)).to_series()
    if not clock.has_nulls() and (clock == 0).all():
        return days
    moments = days.cast(pl.Datetime("us")) + clock.cast(pl.Duration("us"))
    if not parts["offset"].count():
        return moments
    # Among times with an offset, one without it stays null: its instant is unknown.
    offset = parts["offset"].str.replace(r"^[A-Za-z]+$", "+00").str.replace(":", "").str.pad_end(5, "0").cast(pl.Int64)
    minutes = offset.sign() * (offset.abs() // 100 * 60 + offset.abs() % 100)
    utc = (moments - (minutes * 60 * 10**6).cast(pl.Duration("us"))).dt.replace_time_zone("UTC")
    return in_written_zone(utc, minutes)
