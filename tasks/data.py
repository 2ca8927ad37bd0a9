"""Read a run's data, and validate it."""

from prefect import get_run_logger

from plumbstat.analyses.freshness import judge_freshness
from plumbstat.errors import counted
from plumbstat.ingest import read
from plumbstat.records.reading import Reading
from plumbstat.records.validation import Validated
from plumbstat.tasks.run import Run, computing_task, retried_task
from plumbstat.tasks.validator import validated


@retried_task(name="Read data", task_run_name="Read data")
def read_data(run: Run) -> Reading:
    with run.stage("Read data"):
        # On Dask even small input stays on disk, so that the workers read their own share of it.
        block_rows = run.job.dask.partition_rows if run.job.dask else None
        reading = read(run.file.source(run.as_of), run.file.needs, block_rows=block_rows, scratch=run.scratch(".input"))
    run.record.input = reading.provenance
    get_run_logger().info("Read %s.", counted(reading.provenance.rows_read, "row"))
    return reading


@computing_task(name="Validate", task_run_name="Validate")
def validate_data(run: Run, reading: Reading) -> Validated:
    with run.stage("Validate"):
        result = validated(reading.dataset, run.job, run.file.path.parent)
        # Rows that validation dropped do not make the data fresh.
        if run.job.freshness and not result.blocked:
            run.record.freshness = judge_freshness(run.job.freshness, result.dataset, reading.provenance, run.as_of)
    if result.blocked or (run.record.freshness and run.record.freshness.verdict == "fail"):
        run.record.status = "blocked"
    return result
