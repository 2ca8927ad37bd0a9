import re
from datetime import UTC, datetime

import polars as pl
import pytest

import plumbstat
from plumbstat.records.run import RunRecord
from plumbstat.store.runs import open_run, write_record, write_tables
from plumbstat.tasks.index import write_job_index
from plumbstat.tasks.medians import write_medians

OPTIONS = {
    "regress": {"formula": "sales ~ spend", "by": ["term"]},
    "decompose": {"time": "day", "value": "sales", "aggregate": "mean", "period": 5, "by": ["score"]},
}


@pytest.mark.parametrize("kind", OPTIONS)
def test_the_index_is_drawn_from_stored_medians_as_from_every_group(project, kind):
    def index():
        write_job_index(project.job_folder)
        return re.sub(r"(clip|gradient_)\d+", "", (project.job_folder / "index.html").read_text())

    for day in (1, 2):
        project.data(rows=840, seed=day, shops="abcdefg", term=pl.col("shop"), score=pl.col("shop"))
        folder, when = project.job_folder / "runs" / str(day), datetime(2024, 3, day, tzinfo=UTC)
        folder.mkdir(parents=True)
        write_tables(folder / "fit", getattr(plumbstat, kind)(project.folder / "sales.csv", **OPTIONS[kind]).tables)
        job = {"analyses": {"fit": {"kind": kind, **OPTIONS[kind]}}}
        write_record(
            folder,
            RunRecord(name="sales", id=str(day), as_of=when, started=when, job_file="", job=job, analyses=["fit"]),
        )
    from_every_group = index()
    assert "median of the groups" in from_every_group

    for folder in project.runs():
        write_medians(open_run(folder))
        for path in folder.glob("fit/*.parquet"):
            pl.read_parquet(path).clear().write_parquet(path)
    assert index() == from_every_group
