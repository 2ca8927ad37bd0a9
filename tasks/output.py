"""Write a run's tables, judge them, draw its report and publish it."""

from collections.abc import Mapping

import polars as pl
from prefect import get_run_logger

from plumbstat.analyses.gate import judge
from plumbstat.report.blocks import Section, Verdict
from plumbstat.report.run import render_run, run_sections, run_verdict
from plumbstat.store.runs import REPORT, write_record, write_tables
from plumbstat.store.staging import publish
from plumbstat.tasks.index import write_job_index, write_overview
from plumbstat.tasks.medians import write_medians
from plumbstat.tasks.run import Run, computing_task, retried_task


class Report:
    """What a drawn report says, for the artifacts and the terminal."""

    def __init__(self, verdict: Verdict, sections: list[Section]) -> None:
        self.verdict = verdict
        self.sections = sections


@retried_task(name="Write tables", task_run_name="Write {title}")
def store_tables(run: Run, title: str, tables: Mapping[str, pl.LazyFrame | pl.DataFrame], folder: str = "") -> None:
    """Write tables into a folder of the run, or else beside run.json."""
    with run.stage(f"Write {title}"):
        write_tables(run.folder / folder, tables)


@retried_task(name="Write medians", task_run_name="Write medians")
def store_medians(run: Run) -> None:
    with run.stage("Write medians"):
        write_medians(run.stored())


@computing_task(name="Gate", task_run_name="Gate")
def apply_gate(run: Run) -> None:
    with run.stage("Gate"):
        run.record.gate = judge(run.job.require, run.stored().analyses)
    for each in run.record.gate:
        get_run_logger().info("%s: %s. %s", each.verdict, each.requirement, each.finding)
        if each.verdict == "fail":
            run.record.status = "blocked"


@computing_task(name="Draw report", task_run_name="Draw report")
def draw_report(run: Run) -> Report:
    with run.stage("Draw report"):
        stored = run.stored()
        verdict, sections = run_verdict(stored), run_sections(stored)
        for record in (run.record, stored.record):
            record.tone, record.headline = verdict.tone, verdict.headline
        (run.folder / REPORT).write_text(render_run(stored, verdict, sections), encoding="utf-8")
    return Report(verdict, sections)


@retried_task(name="Publish", task_run_name="Publish")
def publish_run(run: Run) -> None:
    if run.folder.exists():
        write_record(run.folder, run.record)
    publish(run.staging, run.job.keep_runs)
    get_run_logger().info("The run is in %s.", run.staging.published)


@retried_task(name="Update indexes", task_run_name="Update indexes")
def update_indexes(run: Run) -> None:
    with run.stage("Update indexes"):
        write_job_index(run.staging.job_folder)
        write_overview(run.staging.job_folder.parent)
