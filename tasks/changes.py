"""Compare a run with the last published one."""

import polars as pl

from plumbstat.analyses.changes import compare_runs
from plumbstat.errors import InputError
from plumbstat.records.dataset import Dataset
from plumbstat.store.history import last_published
from plumbstat.tasks.run import Run, computing_task


@computing_task(name="Compare", task_run_name="Compare with the last run")
def find_changes(run: Run, data: Dataset) -> dict[str, pl.LazyFrame]:
    with run.stage("Compare with the last run"):
        previous, trouble = None, None
        try:
            previous = last_published(run.staging.job_folder, run.record)
        except (InputError, OSError, KeyError):
            trouble = "The last published run is damaged, so there is nothing to compare with."
        return compare_runs(run.stored(), data, previous, trouble)
