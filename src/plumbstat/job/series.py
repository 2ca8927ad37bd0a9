"""The options that `decompose` and `forecast` share: the columns, the calendar and the season."""

import re
from collections.abc import Sequence
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from plumbstat.job.base import Analysis, Label, Need, Role, as_list

MOST_PERIODS = 3

_UNITS = {
    "step": ("", "step", "i"),
    "nanosecond": ("ns", "nanosecond"),
    "microsecond": ("us", "microsecond"),
    "millisecond": ("ms", "millisecond"),
    "second": ("s", "sec", "second"),
    "minute": ("m", "min", "minute"),
    "hour": ("h", "hr", "hour", "hourly"),
    "day": ("d", "day", "daily"),
    "business day": ("b", "bd", "business day", "weekday"),
    "week": ("w", "wk", "week", "weekly"),
    "month": ("mo", "month", "monthly"),
    "quarter": ("q", "quarter", "quarterly"),
    "year": ("y", "yr", "year", "yearly", "annual"),
}
_SPELLINGS = {spelling: unit for unit, spellings in _UNITS.items() for spelling in spellings}


class Step(NamedTuple):
    """The distance between neighbouring values of a series, such as 15 minutes."""

    size: int
    unit: str


def parse_step(written: str) -> Step:
    parts = re.fullmatch(r"(\d{0,15})\s*([A-Za-z_ ]*)", written.strip())
    if parts and parts[2] in ("M", "MS"):
        raise ValueError(f"{written!r} could mean months or a shorter unit. Write month, minute or millisecond.")
    if parts and parts[0] and int(parts[1] or 1) > 0:
        word = parts[2].lower().replace("_", " ")
        if unit := _SPELLINGS.get(word) or _SPELLINGS.get(word.removesuffix("s")):
            return Step(int(parts[1] or 1), unit)
    raise ValueError(
        f"{written!r} is not a step. Write one such as 15 minutes, hour, day, business day, week or month."
    )


def _readable(written: str) -> str:
    parse_step(written)
    return written


def _period_words(value: Any) -> Any:
    if value is None or value == "auto":
        return None
    return [1] if value == "none" else as_list(value)


def _shortest_first(periods: list[int] | None) -> list[int] | None:
    return None if periods is None else sorted(set(periods) - {1}) or [1]


Periods = Annotated[list[Annotated[int, Field(ge=1, le=10**7)]], Field(min_length=1, max_length=MOST_PERIODS)]


class SeriesAnalysis(Analysis):
    """An analysis of values in time order, one series per group."""

    time: str
    """The column of dates, datetimes or integers."""
    value: str | None = None
    """The column of numbers. Only `aggregate: count` can do without it."""
    period: Annotated[Periods | None, BeforeValidator(_period_words), AfterValidator(_shortest_first)] = None
    """The steps in one seasonal cycle, a list for several cycles, or none. By default it is found for each series."""
    every: Annotated[Label, AfterValidator(_readable)] | None = None
    """The step of the series, such as 15 minutes, hour, day, business day, week or month. By default it is inferred."""
    aggregate: Literal["sum", "mean", "count", "median", "min", "max", "first", "last"] | None = None
    """How rows that fall in one step are combined. Without it, such rows are refused."""
    gaps: Literal["auto", "zero", "interpolate", "refuse"] = "auto"
    """What a step without a value becomes. With auto it is zero under a sum or a count, and otherwise interpolated."""
    last_step: Literal["auto", "drop", "keep"] = "auto"
    """Whether the data's last step is left out as unfinished. With auto it is where the dates show that."""

    @model_validator(mode="after")
    def _has_values(self) -> Self:
        if self.value is None and self.aggregate != "count":
            raise ValueError("value is missing. Name the column of numbers, or count rows with aggregate: count.")
        if self.time == self.value:
            raise ValueError(f"time and value both name {self.time!r}. Name a different column for each.")
        if shared := [column for column in (self.time, self.value) if column in self.by]:
            raise ValueError(f"by names {shared[0]!r}, which is the series' own time or value. Take it out of by.")
        return self

    def needs(self, available: Sequence[str]) -> list[Need]:
        needs = [*super().needs(available), Need(self.time, Role.TIME, "time")]
        if self.value is not None:
            needs.append(Need(self.value, Role.ANY if self.aggregate == "count" else Role.NUMBER, "value"))
        return needs

    @property
    def adds_up(self) -> bool:
        return self.aggregate in ("sum", "count")

    @property
    def gaps_are_zero(self) -> bool:
        return self.gaps == "zero" or (self.gaps == "auto" and self.adds_up)

    @property
    def order(self) -> str:
        return self.time
