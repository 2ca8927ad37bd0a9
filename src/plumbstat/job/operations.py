"""The keys of a job that say when it runs, what a run must meet to be published, and what is kept."""

import operator
import re
from datetime import datetime, timedelta
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError
from pydantic import BeforeValidator, Field, field_validator, model_validator

from plumbstat.errors import suggestion
from plumbstat.job.base import Label, Model, as_list
from plumbstat.job.cluster import Dask

COMPARISONS = {"at_least": operator.ge, "above": operator.gt, "at_most": operator.le, "below": operator.lt}
_DURATION = re.compile(r"(\d{1,5}(?:\.\d+)?) *(minute|hour|day|week)s?")


class Schedule(Model):
    """When `plumbstat serve` runs the job."""

    cron: str
    """Five fields: minute, hour, day of the month, month and day of the week, as in "0 6 * * MON"."""
    timezone: str = "UTC"
    """The clock that `cron` and the dates in the data's path follow, such as Europe/Berlin."""

    @field_validator("cron")
    @classmethod
    def _is_cron(cls, cron: str) -> str:
        fix = 'Give minute, hour, day of the month, month and day of the week, as in "0 6 * * MON".'
        if len(cron.split()) != 5:
            raise ValueError(f"{cron!r} does not have five fields. {fix}")
        try:
            CronSim(cron, datetime.now())
        except CronSimError as error:
            raise ValueError(f"{cron!r} is not a cron schedule: {str(error).lower()}. {fix}") from None
        days, weekdays = cron.upper().split()[2::2]
        if "W" in days or "L" in weekdays or len({"#" in day for day in weekdays.split(",")}) > 1:
            raise ValueError(
                f"{cron!r} is not a schedule that Prefect can run: it has no LW, no last weekday such as 5L, and no "
                "list that mixes MON#2 with plain days. L, for a month's last day, and MON#2 alone both work."
            )
        return cron

    @field_validator("timezone")
    @classmethod
    def _is_zone(cls, name: str) -> str:
        if name != "UTC" and name not in (zones := available_timezones()):
            raise ValueError(f"There is no time zone {name!r}. {suggestion(name, sorted(zones))}")
        return name

    @property
    def either_day(self) -> bool:
        """As in cron, a day must match only one of the two day fields, unless one of them begins with a star."""
        return not any(field.startswith("*") for field in self.cron.split()[2::2])

    def next_after(self, moment: datetime) -> datetime | None:
        return next(CronSim(self.cron, moment.astimezone(ZoneInfo(self.timezone))), None)


class Requirement(Model):
    """What a run must meet, in every group, to be published. A figure that is null meets nothing."""

    analysis: str | None = None
    """The analysis concerned. Without it, every analysis of the job."""
    metric: str | None = None
    """A column of the analysis's `metrics` table, such as r2 or auc_low."""
    split: Literal["train", "test", "all", "cv"] | None = None
    """The row of `metrics` to judge, where the table has one per split."""
    score: Label | None = None
    """The score to judge, where `metrics` has a row per score. Without it, every score."""
    at_least: float | None = None
    """The least value that passes."""
    above: float | None = None
    """A value that the metric must exceed."""
    at_most: float | None = None
    """The greatest value that passes."""
    below: float | None = None
    """A value that the metric must stay under."""
    checks: Literal["no_failure", "no_warning"] | None = None
    """In place of a metric: no check may fail, or none may warn or fail."""

    @property
    def bounds(self) -> dict[str, float]:
        return {name: bound for name in COMPARISONS if (bound := getattr(self, name)) is not None}

    @model_validator(mode="after")
    def _asks_one_thing(self) -> Self:
        if self.checks and (self.metric or self.bounds or self.split or self.score):
            raise ValueError("A requirement is about either checks or a metric. Write two requirements.")
        if not self.checks and not (self.metric and self.bounds):
            raise ValueError(
                "A requirement needs a metric and a bound (at_least, above, at_most or below), as in "
                "{analysis: price, metric: r2, split: test, at_least: 0.6}, or else {checks: no_failure}."
            )
        return self


class Freshness(Model):
    """How old the data may be at the run's `as_of` time."""

    within: str
    """The greatest age, in minutes, hours, days or weeks, as in "8 days"."""
    column: str | None = None
    """The date or time column whose latest value is judged. Without it, the time the newest file was modified."""
    on_failure: Literal["block", "warn"] = "block"
    """Whether older data stops the run or only raises a warning."""

    @field_validator("within")
    @classmethod
    def _is_duration(cls, within: str) -> str:
        if not _DURATION.fullmatch(within):
            raise ValueError(f"{within!r} is not a length of time. Give minutes, hours, days or weeks, as in '8 days'.")
        return within

    @property
    def limit(self) -> timedelta:
        ((amount, unit),) = _DURATION.findall(self.within)
        return timedelta(**{f"{unit}s": float(amount)})


class ReportOptions(Model):
    """What the report may show."""

    raw_rows: bool = True
    """Whether the report may name single rows, such as failures and outliers, and show their values."""


def _text_as(key: str) -> BeforeValidator:
    def expand(value: Any) -> Any:
        return {key: value} if isinstance(value, str) else value

    return BeforeValidator(expand)


class Operations(Model):
    """The top-level keys of a job that concern its runs rather than its statistics."""

    schedule: Annotated[Schedule | None, _text_as("cron")] = None
    """When `plumbstat serve` runs the job."""
    require: Annotated[list[Requirement], BeforeValidator(as_list)] = Field(default_factory=list)
    """The gate: a run that misses one of these writes its report, but does not become `latest`."""
    freshness: Annotated[Freshness | None, _text_as("within")] = None
    """How old the data may be."""
    keep_runs: int | None = Field(None, ge=1)
    """How many of the newest runs to keep, besides `latest`. Without it, no run is ever deleted."""
    report: ReportOptions = ReportOptions()
    """What the report may show."""
    dask: Dask = None
    """Run the analyses' partitions on Dask: `local`, or a scheduler's address."""

    @property
    def zone(self) -> ZoneInfo:
        """The job's clock: that of its schedule, or UTC."""
        return ZoneInfo(self.schedule.timezone if self.schedule else "UTC")
