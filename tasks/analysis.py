"""Run one analysis."""

from contextlib import nullcontext

from plumbstat.analyses.driver import analyse
from plumbstat.analyses.workspace import Workspace
from plumbstat.errors import placed
from plumbstat.job.base import Analysis
from plumbstat.records.dataset import Dataset
from plumbstat.records.results import Results
from plumbstat.tasks.cluster import on_dask
from plumbstat.tasks.run import Run, computing_task


@computing_task(name="Analyse", task_run_name="Analyse {name}")
def run_analysis(run: Run, name: str, data: Dataset) -> Results[Analysis]:
    scratch, cluster = run.scratch(name), run.job.dask
    with run.stage(f"Analyse {name}") as advance, on_dask(cluster, scratch) if cluster else nullcontext() as mapper:
        workspace = Workspace(scratch, mapper, advance, cluster.partition_rows if cluster else None)
        with placed(f"analyses.{name}"):
            return analyse(data, run.job.analyses[name], workspace)
