"""Unattended runs: `plumbstat serve` as a user's browser meets it, and the team route."""

import http.client
import json
import os
import re
import shutil
import signal
import stat
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import httpx
import psutil
import pytest
import yaml
from playwright.sync_api import expect, sync_playwright

from plumbstat.job.load import load_job

CHECKOUT = Path(__file__).parents[2]
QUIET_BROWSER = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
HALF_A_DAY = timedelta(hours=12)
ANY_PORTS = ("--port", 0, "--reports-port", 0)


@dataclass
class Served:
    process: object
    ui: str
    reports: str
    password_file: Path

    @property
    def login(self):
        return self.password_file.read_text().strip()


@pytest.fixture
def serve(project, start):
    def serve(*arguments, env):
        process = start("plumbstat", "serve", *arguments, *ANY_PORTS, cwd=project.folder, env=env)
        lines = [process.stdout.readline() for _ in range(3)]
        assert all(lines), process.stderr.read()
        return Served(process, lines[0].split()[-1], lines[1].split()[-1], Path(lines[2].split(" in ", 1)[1].strip()))

    return serve


def finished_runs(api, **filters):
    filters["flow_runs"] = {"state": {"type": {"any_": ["COMPLETED", "FAILED", "CRASHED"]}}}
    return api.post("/flow_runs/filter", json=filters).json()


def test_a_scheduled_run_is_found_in_a_browser(project, serve, start, no_server_env, client_for, wait_for):
    chromium = shutil.which("chromium")
    if not chromium:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("There is no chromium on PATH.")
    # Days away on both sides, so that the test neither waits for the clock nor meets it. The UI lists the past week.
    due = datetime.combine(date.today() - timedelta(days=3), time(6), ZoneInfo("Europe/Berlin"))
    job = project.job(schedule={"cron": f"0 6 * * {due:%w}", "timezone": "Europe/Berlin"})
    (project.folder / "polars.py").write_text("raise SystemExit('A file of the user was imported.')")
    served = serve("job.yaml", env=no_server_env)
    assert stat.S_IMODE(served.password_file.stat().st_mode) == 0o600
    assert httpx.post(f"{served.ui}/api/flow_runs/filter", trust_env=False).status_code == 401
    with client_for(f"{served.ui}/api", served.login) as api:
        assert api.post("/flow_runs/filter", headers={"Origin": "http://example.invalid"}).status_code == 403

        # The server's scheduler is asked for the run of that past day, which is then overdue.
        deployment = api.get("/deployments/name/plumbstat/sales").json()["id"]
        day = {"start_time": (due - HALF_A_DAY).isoformat(), "end_time": (due + HALF_A_DAY).isoformat()}
        api.post(f"/deployments/{deployment}/schedule", json=day).raise_for_status()

        # Meanwhile, other commands find this server.
        second = start("plumbstat", "serve", *ANY_PORTS, cwd=project.folder, env=no_server_env)
        by_hand = project.folder / "by-hand.yaml"
        by_hand.write_text(job.read_text().replace("name: sales", "name: by-hand"))
        assert start("plumbstat", "run", by_hand, cwd=project.folder, env=no_server_env).wait(timeout=120) == 0
        assert f"{served.reports}/by-hand/runs/" in api.get("/artifacts/by-hand-report/latest").json()["data"]
        assert "already running" in second.communicate(timeout=120)[1]

        (run,) = wait_for(lambda: finished_runs(api, deployments={"name": {"any_": ["sales"]}}), pause=0.5)
        assert (run["state_name"], run["auto_scheduled"]) == ("Published", True)
        assert served.login not in json.dumps([run, api.post("/logs/filter").json()])
        waiting = {"flow_runs": {"state": {"type": {"any_": ["SCHEDULED"]}}}}
        coming = wait_for(lambda: api.post("/flow_runs/filter", json=waiting).json(), pause=0.5)
    next_due = load_job(job).schedule.next_after(datetime.now(UTC))
    assert min(datetime.fromisoformat(each["expected_start_time"]) for each in coming) == next_due
    record = json.loads((project.runs()[0] / "run.json").read_text())
    assert datetime.fromisoformat(record["as_of"]) == datetime.fromisoformat(run["expected_start_time"]) == due

    user, password = served.login.split(":")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET_BROWSER)
        context = browser.new_context(
            http_credentials={"username": user, "password": password, "origin": served.reports}
        )
        context.route(re.compile(r"^https?://(?!127\.0\.0\.1:)"), lambda route: route.abort())
        context.set_default_timeout(60_000)
        page = context.new_page()
        page.goto(served.ui)
        page.locator("input[type=password]").fill(served.login)
        page.keyboard.press("Enter")
        page.get_by_role("link", name="Runs", exact=True).click()
        page.get_by_role("link", name=run["name"]).first.click()
        page.get_by_role("tab", name="Artifacts").click()
        page.get_by_text("sales-verdict").click()
        page.get_by_role("link", name="Open the report").first.click()
        wait_for(lambda: page.wait_for_timeout(100) or context.pages[-1].url.endswith("report.html"), seconds=30)
        expect(context.pages[-1].locator(".headline")).to_have_text(record["headline"])
        browser.close()

    children = psutil.Process(served.process.pid).children(recursive=True)
    served.process.send_signal(signal.SIGTERM)
    output, errors = served.process.communicate(timeout=90)
    assert served.process.returncode == 0
    assert f"{run['name']} [Published]" in output
    assert "Traceback" not in errors
    assert not psutil.wait_procs(children, timeout=15)[1]


def test_serve_uses_a_configured_server_and_shows_only_reports(project, run, serve, server_env, api, client_for):
    run(project.job(name="yearly", schedule="0 6 1 1 *"))
    (project.out / "outside").symlink_to(project.folder)
    (project.job_folder / ".staging" / "draft.html").write_text("unfinished")
    served = serve("job.yaml", env=server_env)
    assert not psutil.Process(served.process.pid).children()
    deployment = api.get("/deployments/name/plumbstat/yearly").json()
    assert deployment["schedules"][0]["schedule"]["cron"] == "0 6 1 1 *"
    assert deployment["parameters"]["job_file"] == str(project.folder / "job.yaml")

    with client_for(served.reports, served.login) as reports:
        assert "yearly" in reports.get("/").text
        assert reports.get("/yearly/latest/report.html").status_code == 200
        assert reports.get("/outside/sales.csv").status_code == 404
        assert reports.get("/yearly/.staging/draft.html").status_code == 404
        assert reports.get("/", headers={"Host": "example.invalid"}).status_code == 403
        assert reports.get("/", auth=("plumbstat", "wrong")).status_code == 401
        # httpx would tidy this path before sending it.
        raw = http.client.HTTPConnection(served.reports.removeprefix("http://"))
        raw.request("GET", "/../sales.csv", headers={"Authorization": reports.headers["Authorization"]})
        assert raw.getresponse().status == 404
        raw.close()

    served.process.send_signal(signal.SIGINT)
    assert "Traceback" not in served.process.communicate(timeout=60)[1]
    assert served.process.returncode == 0


def test_serving_again_resumes_a_job_with_the_schedule_that_it_now_has(project, api, monkeypatch):
    from plumbstat.flows.serving import Site, deploy
    from plumbstat.tasks.preparation import JobFile

    def served(**keys):
        deploy([JobFile.load(project.job(name="again", **keys))], Site(project.out, "", "", None))
        found = api.get("/deployments/name/plumbstat/again").json()
        api.post(f"/deployments/{found['id']}/pause_deployment").raise_for_status()
        return found["paused"], [each["schedule"]["cron"] for each in found["schedules"] if each["active"]]

    monkeypatch.setattr(os, "environ", os.environ.copy())
    assert served(schedule="0 6 1 1 *") == (False, ["0 6 1 1 *"])
    assert served(schedule="0 7 1 1 *") == (False, ["0 7 1 1 *"])
    api.post("/work_pools/", json={"name": "earlier", "type": "process"}).raise_for_status()
    deployment = f"/deployments/{api.get('/deployments/name/plumbstat/again').json()['id']}"
    api.patch(deployment, json={"work_pool_name": "earlier"}).raise_for_status()
    assert served() == (False, [])
    assert api.get(deployment).json()["work_pool_name"] is None


def test_prefect_yaml_declares_the_schedule_of_each_example():
    declared = {each["name"]: each for each in yaml.safe_load((CHECKOUT / "prefect.yaml").read_text())["deployments"]}
    examples = {load_job(path).name: path for path in (CHECKOUT / "data").glob("*.yaml")}
    assert set(declared) == set(examples)
    for name, path in examples.items():
        assert declared[name]["parameters"]["job_file"].endswith(f"/data/{path.name}")
        if schedule := load_job(path).schedule:
            assert declared[name]["schedules"] == [schedule.model_dump()]


def test_the_team_route_runs_on_a_process_worker(tmp_path, start, server_env, api, wait_for):
    shutil.copy(CHECKOUT / "prefect.yaml", tmp_path)
    shutil.copytree(CHECKOUT / "data", tmp_path / "data")
    with (tmp_path / "worker.log").open("w") as log:
        options = {"env": server_env | {"PREFECT_WORKER_QUERY_SECONDS": "1"}, "stdout": log, "stderr": log, "cwd": "/"}
        worker = start("prefect", "worker", "start", "--pool", "plumbstat", "--type", "process", **options)
    wait_for(lambda: api.get("/work_pools/plumbstat").is_success, pause=0.5)
    deploy = start("prefect", "--no-prompt", "deploy", "--all", cwd=tmp_path, env=server_env)
    printed = deploy.communicate(timeout=180)
    assert deploy.returncode == 0, printed

    deployment = api.get("/deployments/name/plumbstat/houses").json()
    assert deployment["schedules"][0]["active"]
    due = datetime.now(UTC).replace(microsecond=0) - timedelta(hours=30)
    late = {"type": "SCHEDULED", "state_details": {"scheduled_time": due.isoformat()}}
    api.post(f"/deployments/{deployment['id']}/create_flow_run", json={"state": late}).raise_for_status()
    run = wait_for(lambda: finished_runs(api, deployments={"id": {"any_": [deployment["id"]]}}), pause=1)[0]
    assert run["state_name"].startswith("Published"), run["state"]["message"]
    record = json.loads((tmp_path / "reports" / "houses" / "latest" / "run.json").read_text())
    assert datetime.fromisoformat(record["as_of"]) == due
    worker.terminate()
    worker.wait(timeout=60)
