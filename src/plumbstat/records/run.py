"""A run's own account of itself, stored as run.json, and the run as its folder holds it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import polars as pl
from pydantic import AwareDatetime, BaseModel

from plumbstat.job.base import Analysis
from plumbstat.records.reading import Provenance
from plumbstat.records.results import Results

# Raised only when an earlier release would misread a run. A new field needs a default, not a new version.
FORMAT_VERSION = 1


class Judgement(BaseModel):
    """How a run fared against one requirement, or against the job's limit on the age of its data."""

    requirement: str
    verdict: Literal["pass", "warn", "fail"]
    finding: str


class RunRecord(BaseModel):
    """The content of run.json."""

    format_version: int = FORMAT_VERSION
    status: Literal["published", "blocked", "failed"] = "published"
    name: str
    id: str
    """The name of the run's folder. Ids sort in the order in which runs started."""
    tone: str = "pass"
    """The report's verdict: pass, warn or fail."""
    headline: str = ""
    """The first line of that verdict."""
    error: str | None = None
    """Why a failed run failed."""
    as_of: AwareDatetime
    backfill: bool = False
    started: AwareDatetime
    next_due: AwareDatetime | None = None
    """When the schedule that started this run should start the next."""
    job_file: str
    job: dict[str, Any]
    """The keys that the job file set."""
    analyses: list[str] = []
    """The analyses whose tables the run holds."""
    raw_rows: bool = True
    input: Provenance | None = None
    freshness: Judgement | None = None
    gate: list[Judgement] = []
    versions: dict[str, str] = {}
    timings: dict[str, float] = {}
    """Seconds, by stage."""
    flow_run_id: str | None = None

    @property
    def outcome(self) -> str:
        warned = self.status == "published" and self.tone != "pass"
        return "published with warnings" if warned else self.status

    @property
    def judgements(self) -> list[Judgement]:
        return [self.freshness, *self.gate] if self.freshness else self.gate

    @property
    def currency(self) -> tuple[AwareDatetime, str]:
        """Orders runs by the time that they speak for, whichever of two overlapping ones finished first."""
        return self.as_of, self.id


@dataclass(frozen=True)
class StoredRun:
    """A run's folder, opened. Its tables are read only when they are used."""

    folder: Path
    record: RunRecord
    tables: Mapping[str, pl.LazyFrame]
    """The tables of the run as a whole, such as `validation`, by the stem of their files."""
    analyses: Mapping[str, Results[Analysis]]


@dataclass(frozen=True)
class History:
    """A job's runs, oldest first by `as_of`."""

    name: str
    runs: list[RunRecord]
    latest: RunRecord | None
    """The run that the `latest` link names."""

    @property
    def newest(self) -> RunRecord | None:
        """The last attempt to bring `latest` up to date, whatever became of it."""
        return next((run for run in reversed(self.runs) if not run.backfill), None)

    @property
    def next_due(self) -> AwareDatetime | None:
        """When the schedule should next start a run. A run by hand before that time does not put it off."""
        due = next((run.next_due for run in reversed(self.runs) if run.next_due and not run.backfill), None)
        return due if due and self.newest and self.newest.as_of < due else None

    @property
    def stale(self) -> bool:
        return bool(self.latest and self.newest and self.newest.status != "published")
