"""What can be checked before any server starts. Nothing here imports Prefect."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from plumbstat.analyses.gate import check_requirements
from plumbstat.errors import InputError, placed
from plumbstat.ingest import check_columns
from plumbstat.job.base import Need, Role
from plumbstat.job.data import DataSource
from plumbstat.job.file import Job
from plumbstat.job.load import load_job


@dataclass(frozen=True)
class JobFile:
    """A checked job, and the absolute path of its file."""

    path: Path
    job: Job

    @classmethod
    def load(cls, path: str | Path) -> "JobFile":
        job = load_job(path)
        with placed(path):
            check_requirements(job.require, job.analyses)
        return cls(Path(path).absolute(), job)

    def on_clock(self, moment: datetime | None) -> datetime:
        """Give a time, or now, on the job's clock. A time without a zone is taken to be on that clock already."""
        moment = moment or datetime.now(UTC)
        return moment.astimezone(self.job.zone) if moment.tzinfo else moment.replace(tzinfo=self.job.zone)

    def source(self, as_of: datetime) -> DataSource:
        return self.job.data.resolved(self.path.parent, as_of)

    def needs(self, available: Sequence[str]) -> list[Need]:
        dated_by = self.job.freshness and self.job.freshness.column
        return [*self.job.needs(available), *([Need(dated_by, Role.TIME, "freshness.column")] if dated_by else [])]

    def check_input(self, as_of: datetime | None) -> None:
        """Refuse an input that is not there or lacks a column, without reading its rows."""
        with placed(self.path.name):
            check_columns(self.source(self.on_clock(as_of)), self.needs)


def refuse_shared_names(jobs: Sequence[JobFile]) -> None:
    seen: dict[str, Path] = {}
    for each in jobs:
        other = seen.setdefault(each.job.name.casefold(), each.path)
        if not other.samefile(each.path):
            raise InputError(
                f"{other} and {each.path} are both named {each.job.name!r}, and would share one history. Rename one."
            )
