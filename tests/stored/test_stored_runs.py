"""What earlier releases stored must open, whole. Each folder here is what one format version wrote; never edit it."""

import shutil
from pathlib import Path

import polars as pl
import pytest
from numpy.testing import assert_allclose

import plumbstat
from plumbstat.analyses.changes import compare_runs
from plumbstat.ingest import read
from plumbstat.job.load import load_job
from plumbstat.records.run import FORMAT_VERSION
from plumbstat.report.run import render_run, run_sections, run_verdict
from plumbstat.store.runs import open_run
from plumbstat.tables import tables_of

HERE = Path(__file__).parent


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def stored(request, tmp_path):
    """A copy elsewhere, since a run must open wherever it is moved."""
    return shutil.copytree(HERE / f"format-{request.param}", tmp_path / "moved")


@pytest.mark.parametrize(
    ("job", "kinds"),
    [("models", {"regress", "classify", "roc", "decompose", "forecast", "describe", "segment"}), ("scores", {"score"})],
)
def test_a_run_opens_whole_and_draws_without_its_data(stored, job, kinds):
    assert {options.kind for options in load_job(stored / f"{job}.yaml").analyses.values()} == kinds
    (stored / "rows.csv").unlink()
    run = open_run(stored / job)
    assert {results.options.kind for results in run.analyses.values()} == kinds
    for results in run.analyses.values():
        for name, table in tables_of(results.options.kind).items():
            # Scored rows have the columns of their model's kind.
            assert ({"predicted"} if name == "scored" else set(table.meanings)) <= set(results[name].columns)
    page = render_run(run, run_verdict(run), run_sections(run))
    assert run.record.name in page
    assert "<svg" in page


@pytest.mark.parametrize(
    ("analysis", "in_original_units"), [("regress", pl.Expr.exp), ("classify", lambda value: value)]
)
def test_a_model_still_gives_the_predictions_that_it_gave(stored, analysis, in_original_units):
    then = pl.read_parquet(stored / "models" / analysis / "predictions.parquet").sort("row")
    now = plumbstat.score(stored / "models", stored / "rows.csv", analysis)
    assert_allclose(now["predicted"], then.select(in_original_units(pl.col("fitted"))).to_series(), 1e-10)


def test_a_new_run_can_be_compared_with_it(stored):
    job, run = load_job(stored / "models.yaml"), open_run(stored / "models")
    tables = compare_runs(run, read(stored / "rows.csv", job.needs).dataset, open_run(stored / "models"), None)
    assert not tables["change_checks"].filter(pl.col("verdict").is_in(["warn", "fail"])).collect().height
    assert tables["baseline_rows"].collect().equals(run.tables["baseline_rows"].collect())
