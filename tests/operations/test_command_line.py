"""The command line, with what it does about other processes, kills and full disks."""

import json
import os
import resource
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing

import psutil
import pytest
from click.testing import CliRunner

from plumbstat.cli import COMMANDS, main
from plumbstat.cli.demo import example_jobs
from plumbstat.store.files import locked
from plumbstat.store.history import LOCK

HEAVY = {"numpy", "polars", "pydantic", "prefect", "great_expectations", "pandas", "scipy", "numba", "vl_convert"}


def finished(process):
    output, errors = process.communicate(timeout=300)
    assert "Traceback" not in errors, errors
    return process.returncode, output, errors


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("name", ["", *COMMANDS])
def test_importing_and_help_load_nothing_heavy(name):
    arguments = [*name.split(), "--help"]
    code = f"import sys, plumbstat.cli; plumbstat.cli.main({arguments}, standalone_mode=False); print(*sys.modules)"
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "Usage:" in printed
    # These two take their flags from the job's model.
    allowed = {"pydantic"} if name in ("init", "score") else set()
    assert HEAVY & set(printed.splitlines()[-1].split()) <= allowed


def test_a_mistyped_column_is_refused_before_any_server_starts(project, start, no_server_env):
    job = project.job(analyses={"fit": {"kind": "regress", "formula": "sales ~ spnd"}})
    status, _, errors = finished(start("plumbstat", "run", job, "--out", project.out, env=no_server_env))
    assert status == 2
    assert "Did you mean 'spend'" in errors
    assert not (project.folder / "prefect").exists()
    assert not project.out.exists()


def test_the_demo_publishes_every_example(project, command):
    done = command("demo")
    reports = list(project.out.glob("*/latest/report.html"))
    assert done.exit_code == 0, done.output
    assert len(reports) == len(example_jobs()) > 0
    assert all(str(report.resolve()) in done.output for report in reports)


def test_a_bad_job_does_not_stop_the_others(project, command):
    done = command("run", "absent.yaml", project.job())
    assert (done.exit_code, "absent.yaml" in done.output) == (2, True)
    assert project.runs() == [project.latest()]


@pytest.mark.parametrize("name", ["run", "check"])
def test_as_of_takes_a_time_in_any_zone(project, name):
    job = str(project.job(data="{as_of}.csv"))
    assert "2024-03-03.csv" in CliRunner().invoke(main, [name, job, "--as-of", "2024-03-04T06:00+09:00"]).output
    assert "as in 2024-03-04" in CliRunner().invoke(main, [name, job, "--as-of", "4/3/2024"]).output


def test_a_profile_names_the_server(project, start, no_server_env):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}/api"
        profiles = project.folder / "profiles.toml"
        profiles.write_text(f'active = "team"\n[profiles.team]\nPREFECT_API_URL = "{url}"\n')
        env = no_server_env | {"PREFECT_PROFILES_PATH": str(profiles)}
        status, _, errors = finished(start("plumbstat", "run", project.job(), "--out", project.out, env=env))
    assert status == 2
    assert f"{url} does not answer" in errors


def test_overlapping_first_runs_both_finish(project, start, no_server_env):
    project.job()
    for process in [start("plumbstat", "run", "job.yaml", cwd=project.folder, env=no_server_env) for _ in range(2)]:
        status, output, errors = finished(process)
        assert status == 0, errors
        assert f"Report: {project.job_folder}/runs/" in output
        assert "Analyse fit" in errors
        assert not any(word in output + errors for word in ("INFO", "WARNING", "ERROR"))
    assert len(project.runs()) == 2
    assert project.latest() == project.runs()[-1]
    # An embedded server must store a run's last task before it ends.
    with closing(sqlite3.connect(project.folder / "prefect" / "prefect.db")) as database:
        states = database.execute("SELECT state_name FROM flow_run").fetchall()
        last_tasks = database.execute("SELECT state_name FROM task_run WHERE name = 'Post artifacts'").fetchall()
    assert (states, last_tasks) == ([("Published",)] * 2, [("Completed",)] * 2)


def test_a_kill_harms_nothing_and_the_next_run_clears_up(project, run, command, start, api, wait_for):
    run(project.job())
    before, latest = project.contents(), project.latest()
    # It is not told of the shared server, so it starts its own, on the same database.
    victim = start("plumbstat", "run", "job.yaml", cwd=project.folder)
    (area,) = wait_for(lambda: list(project.job_folder.glob(".staging/*/")))
    # With the job's lock held here, it gets as far as publishing and no further.
    with locked(project.job_folder / LOCK):
        wait_for((area / "run" / "report.html").exists)
        children, owner = psutil.Process(victim.pid).children(recursive=True), (area / "owner").read_text()
        assert any("plumbstat.flows.server" in child.cmdline() for child in children)
        victim.kill()
        victim.wait()
    wait_for(lambda: all(map(has_ended, children)), seconds=30)
    assert (project.contents(), project.latest()) == (before, latest)
    assert api.get(f"/flow_runs/{owner}").json()["state_name"] == "Running"

    assert command("run", project.job(require={"metric": "r2", "split": "test", "above": 1})).exit_code == 3
    assert project.latest() == latest
    assert not list((project.job_folder / ".staging").iterdir())
    assert api.get(f"/flow_runs/{owner}").json()["state_name"] == "Crashed"


def test_a_write_that_finds_no_room_harms_nothing(project, run, command, monkeypatch):
    # The limit would cut short the bytecode of a module that is first imported under it.
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    job = project.job()
    run(job)
    before, latest = project.contents(), project.latest()
    project.data(rows=20_000)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        done = command("run", job)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (done.exit_code, "free space" in done.output) == (2, True)
    assert before.items() <= project.contents().items()
    assert project.latest() == latest
    assert json.loads((project.runs()[-1] / "run.json").read_text())["status"] == "failed"
    assert not list((project.job_folder / ".staging").iterdir())


@pytest.fixture
def small_disk(project):
    project.out.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", project.out]
    if os.geteuid() != 0 or subprocess.run(mount, capture_output=True).returncode != 0:
        pytest.skip("Mounting a small disk needs root.")
    yield project.out
    subprocess.run(["umount", "--lazy", project.out], check=True)


def test_a_disk_that_fills_at_any_stage_harms_nothing(project, run, small_disk):
    job = project.job()
    run(job)
    before, latest = project.contents(), project.latest()
    size = sum(map(len, before.values()))
    for room in (0, 12_000, 50_000, size - 20_000):
        (small_disk / "filler").write_bytes(b"")
        (small_disk / "filler").write_bytes(bytes(psutil.disk_usage(str(small_disk)).free - room))
        state, _ = run(job)
        assert state.name == "Failed"
        assert "No space left" in state.message
        assert before.items() <= project.contents().items()
        assert project.latest() == latest
        assert (project.job_folder / "index.html").read_text().endswith("</html>")
    (small_disk / "filler").unlink()
    assert run(job)[0].name == "Published"
    assert not list((project.job_folder / ".staging").iterdir())
