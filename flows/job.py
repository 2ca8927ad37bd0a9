"""The flow that runs one job: the order of its stages, and the state in which it ends."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import httpx
from polars.exceptions import PanicException
from prefect import State, flow, runtime
from prefect.states import Completed, Failed

from plumbstat.errors import InputError
from plumbstat.flows.home import reports_address
from plumbstat.job.score import Score
from plumbstat.records.run import RunRecord
from plumbstat.report.blocks import Verdict
from plumbstat.report.run import failure_text
from plumbstat.store.runs import REPORT
from plumbstat.tasks.analysis import run_analysis
from plumbstat.tasks.artifacts import post_artifacts
from plumbstat.tasks.changes import find_changes
from plumbstat.tasks.data import read_data, validate_data
from plumbstat.tasks.lifecycle import begun, explained, mark_failed, run_time
from plumbstat.tasks.output import (
    Report,
    apply_gate,
    draw_report,
    publish_run,
    store_medians,
    store_tables,
    update_indexes,
)
from plumbstat.tasks.preparation import JobFile
from plumbstat.tasks.run import Run
from plumbstat.tasks.scoring import run_scoring


@dataclass(eq=False)
class Ending:
    """What became of a run that left a report."""

    record: RunRecord
    verdict: Verdict
    report: Path
    remark: str = ""


class NotPublished(Ending, Exception):
    """Prefect raises a failed state's data for whoever asks for the result, as its own runner and workers do."""

    def __str__(self) -> str:
        return failure_text(self.record) if self.record.status == "failed" else self.record.headline


def _run_name() -> str:
    given = runtime.flow_run.parameters
    try:
        file = JobFile.load(given["job_file"])
    except InputError:
        return Path(given["job_file"]).stem
    backfill = given.get("as_of")
    return f"{file.job.name} {run_time(file, backfill):%Y-%m-%d %H:%M}{' backfill' if backfill else ''}"


@flow(name="plumbstat", flow_run_name=_run_name, persist_result=False)
def run_job(
    job_file: str, out: str = "reports", as_of: datetime | None = None, reports_url: str | None = None
) -> State:
    """Read and validate a job's data, run its analyses, and publish the tables and the report.

    Args:
        job_file: The path of the job file.
        out: The folder that holds the runs of every job.
        as_of: A past time, for a backfill, which never becomes latest. Leave it empty for an ordinary run.
        reports_url: The address at which the folder is served, for the links in the artifacts.
    """
    try:
        with begun(JobFile.load(job_file), Path(out).expanduser().absolute(), as_of) as run:
            try:
                _analyse(run)
                report = _publish(run)
            except (InputError, OSError) as error:
                report = _publish_failure(run, error)
            except (Exception, PanicException) as bug:
                with suppress(OSError):
                    _publish_failure(run, bug)
                    update_indexes(run)
                # A panic in polars is no Exception, and would end the jobs that follow this one too.
                raise RuntimeError(explained(bug)) from bug
            ending = _announce(run, report, reports_url or reports_address())
    except (InputError, OSError) as error:
        return _said(Failed(message=explained(error), data=InputError(explained(error))))
    return _said(_state_of(ending))


def _analyse(run: Run) -> None:
    validated = validate_data(run, read_data(run))
    store_tables(run, "validation", validated.tables)
    if run.record.status == "blocked":
        return
    for name, options in run.job.analyses.items():
        if isinstance(options, Score):
            store_tables(run, name, run_scoring(run, name, options, validated.dataset), folder=name)
        else:
            store_tables(run, name, run_analysis(run, name, validated.dataset).tables, folder=name)
        run.record.analyses.append(name)
    if any(options.by for options in run.job.analyses.values()):
        store_medians(run)
    store_tables(run, "changes", find_changes(run, validated.dataset))
    if run.job.require:
        apply_gate(run)


def _publish(run: Run) -> Report:
    report = draw_report(run)
    publish_run(run)
    return report


def _publish_failure(run: Run, error: BaseException) -> Report:
    """Leave a report that says why, so that the indexes show a job which fails unattended."""
    if not run.folder.exists():
        raise error
    mark_failed(run, error)
    return _publish(run)


def _announce(run: Run, report: Report, reports_url: str) -> Ending:
    """The run is in place by now, so trouble here is remarked on and does not fail it."""
    remarks = []
    try:
        update_indexes(run)
    except OSError as error:
        remarks.append(f"The indexes could not be updated: {error.strerror or error}. The next run draws them again.")
    try:
        post_artifacts(run, report, reports_url)
    except httpx.HTTPError as error:
        remarks.append(f"The Prefect server did not take the run's artifacts ({type(error).__name__}).")
    kind = Ending if run.record.status == "published" else NotPublished
    return kind(run.record, report.verdict, run.staging.published / REPORT, " ".join(remarks))


def _state_of(ending: Ending) -> State:
    """Automations tell states apart by name, as in the event `prefect.flow-run.Blocked`."""
    record = ending.record
    if isinstance(ending, NotPublished):
        return Failed(name=record.status.capitalize(), message=str(ending), data=ending)
    name = "Published" if record.tone == "pass" and not ending.remark else "PublishedWithWarnings"
    return Completed(name=name, message=f"{record.headline} {ending.remark}".strip(), data=ending)


def _said(state: State) -> State:
    """Give the terminal of `serve` or of a worker one line for each run."""
    if runtime.deployment.id:
        print(f"{runtime.flow_run.name} [{state.name}] {state.message}", flush=True)
    return state
