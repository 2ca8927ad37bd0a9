import errno
import gc
import hashlib
import json
import re
import shutil
import socket
import time
import weakref
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import httpx
import polars as pl
import pytest
from click.testing import CliRunner
from polars.testing import assert_frame_equal

import plumbstat
from plumbstat.cli import main

GATE = [{"analysis": "fit", "metric": "r2", "split": "test", "at_least": 0.6}]
POSITIVE_SPEND = {"type": "expect_column_values_to_be_between", "column": "spend", "min_value": 0}
ONE_BAD_ROW = pl.when(pl.int_range(pl.len()) == 7).then(-31415.0).otherwise("spend")


def of_run(api, what, state):
    return api.post(
        f"/{what}/filter", json={"flow_runs": {"id": {"any_": [str(state.state_details.flow_run_id)]}}}
    ).json()


def test_a_run_leaves_the_tables_of_the_python_function(project, run, api, wait_for):
    state, ending = run(project.job(require=GATE))
    assert (state.name, state.is_completed()) == ("Published", True)
    folder = project.latest()
    assert ending.report == folder / "report.html"
    for name, table in plumbstat.regress(project.folder / "sales.csv", formula="sales ~ spend").tables.items():
        assert_frame_equal(pl.read_parquet(folder / "fit" / f"{name}.parquet"), table)
    assert pl.read_parquet(folder / "validation.parquet")["success"].all()
    record = json.loads((folder / "run.json").read_text())
    assert (record["format_version"], record["status"], record["job"]["name"]) == (1, "published", "sales")
    digest = hashlib.sha256((project.folder / "sales.csv").read_bytes()).hexdigest()
    assert record["input"]["inputs"][0]["sha256"] == digest
    assert {"polars", "plumbstat"} <= set(record["versions"])
    assert {"Read data", "Analyse fit", "Draw report"} <= set(record["timings"])
    assert not re.search(r"<script|(src|href)=\"https?:", ending.report.read_text())

    assert of_run(api, "flow_runs", state)[0]["name"].startswith("sales 2")
    artifacts = {each["key"]: each["data"] for each in of_run(api, "artifacts", state) if each["key"]}
    assert set(artifacts) == {f"sales-{what}" for what in ("report", "verdict", "validation", "metrics", "chart")}
    assert f"/sales/runs/{folder.name}/report.html" in artifacts["sales-report"]
    assert artifacts["sales-chart"].startswith("data:image/png;base64,")
    stages = {"Read data", "Validate", "Analyse fit", "Write fit", "Gate", "Draw report", "Publish"}
    wait_for(lambda: stages <= {task["name"] for task in of_run(api, "task_runs", state)})


def test_a_missed_gate_leaves_latest_and_marks_it_stale(project, run):
    job = project.job(require=GATE)
    run(job)
    good = project.latest()
    assert "stale" not in (project.job_folder / "index.html").read_text().lower()
    project.data(noise=30)
    state, ending = run(job)
    assert (state.name, state.is_failed(), ending.record.status) == ("Blocked", True, "blocked")
    # Prefect's runner and workers ask for the result in this way, and log what it raises.
    with pytest.raises(Exception, match=r"^Blocked: the results miss 1 requirement"):
        state.result()
    assert project.latest() == good
    assert "fit: test r2 is at least 0.6" in ending.report.read_text()
    index = (project.job_folder / "index.html").read_text()
    assert "Stale" in index
    assert 'aria-label="R²"' in index
    assert 'aria-label="spend"' in index
    assert {project.job_folder / link for link in re.findall(r'href="(runs/[^"]+)"', index)} == {
        folder / "report.html" for folder in project.runs()
    }
    assert "1 of 1 job needs attention" in (project.out / "index.html").read_text()
    project.data(seed=1)
    run(job)
    assert project.latest() == project.runs()[-1]
    assert "No job needs attention" in (project.out / "index.html").read_text()


@pytest.mark.parametrize("raw_rows", [True, False])
def test_failed_validation_blocks_and_shows_the_rows(project, run, raw_rows):
    project.data(spend=ONE_BAD_ROW)
    state, ending = run(project.job(expect=[POSITIVE_SPEND], report={"raw_rows": raw_rows}))
    assert state.name == "Blocked"
    assert ("-31415" in ending.report.read_text()) == raw_rows
    assert not (ending.report.parent / "fit").exists()
    assert not (project.job_folder / "latest").exists()


def test_dropped_rows_publish_with_warnings(project, run):
    project.data(spend=ONE_BAD_ROW)
    state, _ = run(project.job(expect=[POSITIVE_SPEND | {"on_failure": "drop"}]))
    assert (state.name, state.is_completed()) == ("PublishedWithWarnings", True)
    assert pl.read_parquet(project.latest() / "fit" / "groups.parquet")["rows_used"].item() == 239


def test_old_data_blocks(project, run):
    project.data(last_day=date.today() - timedelta(days=20))
    state, ending = run(project.job(freshness={"column": "day", "within": "8 days"}))
    assert state.name == "Blocked"
    assert "too old" in ending.report.read_text()


def test_a_backfill_reads_its_own_file_and_never_becomes_latest(project, run):
    project.data("2024-03-04.csv", rows=100)
    job = project.job(data="{as_of}.csv", schedule={"cron": "0 6 * * MON", "timezone": "Asia/Tokyo"})
    _, ending = run(job, as_of=datetime(2024, 3, 3, 21, tzinfo=UTC))
    assert (ending.record.status, ending.record.backfill, ending.record.input.rows_read) == ("published", True, 100)
    assert not (project.job_folder / "latest").exists()


def test_a_job_keeps_as_many_runs_as_it_asks(project, run):
    job = project.job(keep_runs=1)
    endings = [run(job)[1] for _ in range(2)]
    assert project.runs() == [endings[1].report.parent] == [project.latest()]


def test_a_damaged_old_run_does_not_stop_new_ones(project, run):
    job = project.job()
    run(job)
    (project.latest() / "fit" / "metrics.parquet").write_text("overwritten")
    assert run(job)[0].name == "Published"


def test_an_automation_can_act_on_a_blocked_run(project, run, api, wait_for):
    manual = (Path(__file__).parents[2] / "docs" / "operations.md").read_text()
    trigger = json.loads(re.search(r"```json\n(.*?)```", manual, re.DOTALL)[1])
    made = api.post("/automations/", json={"name": "blocked", "trigger": trigger, "actions": [{"type": "do-nothing"}]})
    fired = {
        "event": {"name": ["prefect.automation.triggered"]},
        "resource": {"id": [f"prefect.automation.{made.raise_for_status().json()['id']}"]},
    }
    project.data(spend=ONE_BAD_ROW)
    run(project.job(expect=[POSITIVE_SPEND]))
    (event,) = wait_for(lambda: api.post("/events/filter", json={"filter": fired}).json()["events"], 60, pause=0.5)
    assert event["payload"]["triggering_event"]["event"] == "prefect.flow-run.Blocked"


def test_a_missing_file_fails_in_plain_sight(project, run):
    state, ending = run(project.job(data="gone.csv"))
    assert (state.name, ending.record.status) == ("Failed", "failed")
    assert "gone.csv" in state.message
    assert "gone.csv" in ending.report.read_text()
    assert "the newest run failed" in (project.out / "index.html").read_text()


def test_input_is_retried_and_analysis_is_not(project, run, monkeypatch):
    from plumbstat.tasks import analysis, data

    calls, read = [], data.read

    def flaky_read(*arguments, **options):
        calls.append("read")
        if len(calls) == 1:
            raise OSError(errno.ESTALE, "Stale file handle")
        return read(*arguments, **options)

    def broken_analysis(*_, **__):
        calls.append("analyse")
        raise ZeroDivisionError

    monkeypatch.setattr(data, "read", flaky_read)
    monkeypatch.setattr(analysis, "analyse", broken_analysis)
    state, error = run(project.job())
    assert calls == ["read", "read", "analyse"]
    assert state.name == "Failed"
    assert isinstance(error.__cause__, ZeroDivisionError)
    assert "a bug in Plumbstat" in (project.runs()[0] / "report.html").read_text()


def test_a_database_password_reaches_neither_prefect_nor_the_store(project, run, api, monkeypatch, wait_for):
    from plumbstat.tasks.data import read_data

    monkeypatch.setattr(read_data, "retry_delay_seconds", 0)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("SALES_DB", f"postgresql://analyst:s3cr3t@127.0.0.1:{deaf.getsockname()[1]}/sales")
        state, _ = run(project.job(data={"query": "SELECT * FROM sales", "url_env": "SALES_DB"}))
    assert state.name == "Failed"
    wanted = {"logs": {"flow_run_id": {"any_": [str(state.state_details.flow_run_id)]}}}
    logs = wait_for(lambda: "Finished in state" in (text := api.post("/logs/filter", json=wanted).text) and text)
    assert "Retry 2/2" in logs
    kept = [logs, json.dumps(of_run(api, "flow_runs", state)), json.dumps(of_run(api, "artifacts", state))]
    assert not any("s3cr3t" in text for text in [*kept, *map(str, project.contents().values())])


def test_a_page_of_the_users_is_never_replaced(project, run):
    project.out.mkdir()
    (project.out / "index.html").write_text("My site")
    state, _ = run(project.job())
    assert "Choose another --out" in state.message
    assert (project.out / "index.html").read_text() == "My site"


def test_long_work_shows_progress_in_the_ui(api, monkeypatch):
    from prefect import flow

    from plumbstat.tasks import progress

    monkeypatch.setattr(progress, "SECONDS_BETWEEN_UPDATES", 0)
    seen = []

    @flow
    def work():
        with progress.progress("Long work") as advance:
            advance(1, 4)
            seen.extend(api.post("/artifacts/filter", json={"artifacts": {"type": {"any_": ["progress"]}}}).json())

    (finished,) = of_run(api, "artifacts", work(return_state=True))
    assert [each["data"] for each in seen if each["id"] == finished["id"]] == [25]
    assert finished["data"] == 100


def test_a_server_that_drops_artifacts_costs_no_results(project, run, monkeypatch):
    from plumbstat.tasks import artifacts, progress

    tries = []

    def unreachable(*arguments, **_):
        tries.append(arguments)
        raise httpx.ConnectError("refused")

    monkeypatch.setattr(progress, "SECONDS_BETWEEN_UPDATES", 0)
    monkeypatch.setattr(progress, "create_progress_artifact", unreachable)
    monkeypatch.setattr(artifacts, "create_link_artifact", unreachable)
    with progress.progress("Long work") as advance:
        advance(1, 4)
        advance(2, 4)
    assert tries == [(25,)]
    state, _ = run(project.job())
    assert (state.name, "did not take" in state.message) == ("PublishedWithWarnings", True)
    assert project.runs() == [project.latest()]


def test_an_analysis_is_let_go_before_the_next_begins(project, run, monkeypatch):
    from plumbstat.tasks import analysis

    analyse, earlier, alive = analysis.analyse, [], []

    def watched(*arguments):
        # One of Prefect's threads holds a finished task's arguments for a moment.
        deadline = time.monotonic() + 10
        while any(each() is not None for each in earlier) and time.monotonic() < deadline:
            time.sleep(0.01)
        alive.extend(each() is not None for each in earlier)
        results = analyse(*arguments)
        earlier.append(weakref.ref(results.tables["coefficients"]))
        return results

    monkeypatch.setattr(analysis, "analyse", watched)
    # Whether a collection happens to fall between the two must not decide it.
    gc.disable()
    try:
        run(project.job(analyses={name: {"kind": "regress", "formula": "sales ~ spend"} for name in "ab"}))
    finally:
        gc.enable()
    assert alive == [False]


def test_a_report_is_drawn_again_from_its_folder_alone(project, run, api):
    shops = ("<b>North</b>", "[x](y)|*", "東京", "West")
    project.data(shops=shops)
    state, ending = run(project.job(name="Ventes été", by=["shop"]))
    metrics = next(each["data"] for each in of_run(api, "artifacts", state) if each["description"] == "Key metrics")
    assert r"\<b\>North\</b\>" in metrics
    assert r"\[x\](y)\|\*" in metrics
    assert pl.read_parquet(project.latest() / "fit/medians/coefficients.parquet").height == 2
    copy = shutil.copytree(ending.report.parent, project.folder / "copy [1]")
    before = (copy / "report.html").read_text()
    shutil.rmtree(project.out)
    for path in (copy / "report.html", project.folder / "sales.csv", project.folder / "job.yaml"):
        path.unlink()

    def report(*arguments):
        return CliRunner().invoke(main, ["report", str(copy), *arguments])

    def results(page):
        return re.sub(r"(clip|gradient_)\d+", "", page.partition("Time by stage")[0])

    assert report().exit_code == 0
    assert results((copy / "report.html").read_text()) == results(before)
    assert "<b>North</b>" not in before
    for spelling in ("東京", "shop=東京"):
        assert report("--group", spelling, "--out", str(copy / "one.html")).exit_code == 0
        page = (copy / "one.html").read_text()
        assert "fit: 東京" in page
        assert "<svg" in page
        assert "West" not in page
    refused = report("--group", "Wesst")
    assert (refused.exit_code, "Did you mean 'West'" in refused.output) == (2, True)
