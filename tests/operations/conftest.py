import base64
import os
import subprocess
import sys
import time
from contextlib import nullcontext
from contextvars import copy_context
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

import httpx
import numpy as np
import polars as pl
import pytest
import yaml
from click.testing import CliRunner


@dataclass
class Project:
    """A user's folder, with a data file and a job."""

    folder: Path
    name: str = "sales"

    @property
    def out(self):
        return self.folder / "reports"

    @property
    def job_folder(self):
        return self.out / self.name

    def data(self, file="sales.csv", noise=1.0, rows=240, seed=0, last_day=None, shops=("North", "South"), **columns):
        random = np.random.default_rng(seed)
        spend = random.uniform(1, 10, rows)
        frame = pl.DataFrame(
            {
                "day": [(last_day or date.today()) - timedelta(days=row % 30) for row in range(rows)],
                "shop": [shops[row % len(shops)] for row in range(rows)],
                "spend": spend,
                "sales": 50 + 3 * spend + random.normal(0, noise, rows),
            }
        )
        frame.with_columns(**columns).write_csv(self.folder / file)

    def job(self, by=(), **keys):
        fit = {"kind": "regress", "formula": "sales ~ spend", "by": list(by)}
        job = {"name": self.name, "data": "sales.csv", "analyses": {"fit": fit}} | keys
        self.name = job["name"]
        path = self.folder / "job.yaml"
        path.write_text(yaml.safe_dump(job, allow_unicode=True))
        return path

    def runs(self):
        return sorted((self.job_folder / "runs").iterdir())

    def latest(self):
        return (self.job_folder / "latest").resolve()

    def contents(self):
        return {path: path.read_bytes() for path in (self.job_folder / "runs").rglob("*") if path.is_file()}


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path.resolve())
    project.data()
    return project


@pytest.fixture
def run(project, prefect_server):
    """Run a job's flow in this process, and return its state and its ending."""
    from plumbstat.flows.job import run_job

    def run(job, **parameters):
        state = run_job(str(job), str(project.out), **parameters, return_state=True)
        return state, state.result(raise_on_failure=False)

    return run


@pytest.fixture
def command(project, server_env, monkeypatch):
    """Call the command in this process, which has its libraries loaded, and on the shared server."""
    from plumbstat.cli import main, running

    monkeypatch.chdir(project.folder)
    monkeypatch.setattr(running, "started_validator", nullcontext)
    return lambda *arguments: copy_context().run(CliRunner().invoke, main, list(map(str, arguments)), env=server_env)


@pytest.fixture
def start():
    """Start one of the installed programs. Whatever is still running at the end of the test is killed."""
    started = []

    def start(program, *arguments, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
        started.append(subprocess.Popen([Path(sys.executable).with_name(program), *map(str, arguments)], **options))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


@pytest.fixture
def no_server_env(tmp_path):
    """The environment of a user who has never run Prefect."""
    env = os.environ | {"PREFECT_HOME": str(tmp_path / "prefect")}
    return {name: value for name, value in env.items() if "LOGGING" not in name}


@pytest.fixture(scope="session")
def wait_for():
    def wait_for(condition, seconds=180, pause=0.05):
        deadline = time.monotonic() + seconds
        while not (found := condition()):
            assert time.monotonic() < deadline, "It did not happen in time."
            time.sleep(pause)
        return found

    return wait_for


class Patient(httpx.HTTPTransport):
    """Prefect's server answers 503 while its SQLite database is busy, and expects to be asked again."""

    def handle_request(self, request):
        for _ in range(120):
            if (response := super().handle_request(request)).status_code != 503:
                break
            response.close()
            time.sleep(0.25)
        return response


@pytest.fixture(scope="session")
def client_for():
    def client_for(address, login):
        headers = {"Authorization": f"Basic {base64.b64encode(login.encode()).decode()}"}
        return httpx.Client(base_url=address, headers=headers, transport=Patient(), trust_env=False, timeout=60)

    return client_for


@pytest.fixture
def api(prefect_server, client_for):
    with client_for(prefect_server.api, prefect_server.login) as client:
        yield client
