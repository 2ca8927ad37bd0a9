"""The same flow on a real Dask scheduler with worker processes."""

import os
import signal
import socket
import subprocess

import numpy as np
import polars as pl
import psutil
import pytest
from distributed import Client, LocalCluster
from polars.testing import assert_frame_equal
from prefect import flow
from prefect.settings import temporary_settings

import plumbstat
from plumbstat import InputError
from plumbstat.job.cluster import Cluster
from plumbstat.tasks import cluster

# Loaded into a worker, which then dies with its third task under way.
DOOM = """
import os, signal
from distributed import WorkerPlugin

class Doom(WorkerPlugin):
    begun = 0

    def transition(self, key, start, finish, **_):
        self.begun += finish == "executing"
        if self.begun == 3:
            os.kill(os.getpid(), signal.SIGKILL)

async def dask_setup(worker):
    await worker.plugin_add(plugin=Doom(), name="doom")
"""
ANALYSES = {
    "one": {"kind": "regress", "formula": "y ~ x + shop", "time": "day"},
    "many": {"kind": "regress", "formula": "y ~ x + shop", "by": ["item"]},
    "event": {"kind": "classify", "formula": "event ~ x", "threshold": 0.5},
}


@pytest.fixture
def job(project):
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=(2, 24_000))
    columns = {"x": x, "y": x + noise, "event": x + noise > 1, "shop": rng.choice(["North", "South"], x.size)}
    columns |= {"item": rng.integers(300, size=x.size), "day": rng.integers(500, size=x.size)}
    pl.DataFrame(columns).write_parquet(project.folder / "rows.parquet", row_group_size=1000)
    return lambda analyses, **keys: project.job(
        data="rows.parquet", analyses={n: ANALYSES[n] for n in analyses}, **keys
    )


def in_one_process(project, analyses):
    def tables(kind, **options):
        return getattr(plumbstat, kind)(project.folder / "rows.parquet", **options).tables

    return {name: tables(**ANALYSES[name]) for name in analyses}


def assert_same_tables(project, alone):
    for name, tables in alone.items():
        shared = {path.stem: pl.read_parquet(path) for path in (project.latest() / name).glob("*.parquet")}
        assert set(shared) == set(tables)
        for title, table in tables.items():
            assert_frame_equal(shared[title], table, rel_tol=1e-9, abs_tol=1e-9)


def await_workers(scheduler, count):
    """A busy machine may take longer to start them than a run would wait."""
    with Client(scheduler, set_as_default=False) as client:
        client.wait_for_workers(count, timeout=180)


@pytest.fixture
def scheduler():
    with LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0", protocol="tcp://") as running:
        yield running.scheduler_address


@pytest.fixture
def add_worker(scheduler, start, tmp_path):
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--local-directory", "."]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "cwd": tmp_path}
    return lambda *more: start("dask", "worker", scheduler, *local, "--nthreads", 1, "--no-nanny", *more, **quiet)


def test_a_killed_worker_changes_no_result(project, job, run, scheduler, add_worker, tmp_path):
    (tmp_path / "doom.py").write_text(DOOM)
    doomed, spared = add_worker("--preload", "doom.py"), add_worker()
    # First, so that the workers find the kernels compiled.
    alone = in_one_process(project, ANALYSES)
    await_workers(scheduler, 2)
    state, _ = run(job(ANALYSES, dask={"address": scheduler, "partition_rows": 8000}))
    assert state.is_completed(), state.message
    assert (doomed.poll(), spared.poll()) == (-signal.SIGKILL, None)
    assert_same_tables(project, alone)


def test_a_worker_that_cannot_share_the_work_is_explained(prefect_server, scheduler, add_worker, tmp_path, monkeypatch):
    @flow
    def ask_workers(folder, settings, work=None):
        with temporary_settings(settings), cluster.on_dask(Cluster(address=scheduler), folder) as mapper:
            return list(mapper(work or abs, [-1]))

    add_worker()
    await_workers(scheduler, 1)
    with pytest.raises(InputError, match="cannot see"):
        ask_workers(tmp_path / "absent", {})
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="cannot reach this run's Prefect server"):
            ask_workers(tmp_path, {"api.url": f"http://127.0.0.1:{deaf.getsockname()[1]}/api"})
    here = os.getpid()
    with monkeypatch.context() as patched:
        patched.setattr(cluster, "version", lambda _: "2.0" if os.getpid() == here else "1.0")
        with pytest.raises(InputError, match=r"do not have Plumbstat 2\.0"):
            ask_workers(tmp_path, {})
    monkeypatch.setattr(cluster, "SECONDS_WITHOUT_WORKERS", 0.1)
    with pytest.raises(InputError, match="went away"):
        ask_workers(tmp_path, {}, os._exit)


def test_a_local_cluster_is_quiet_listens_on_loopback_and_leaves_nothing(project, job, start, server_env, wait_for):
    file = job(["many"], dask={"partition_rows": 8000, "workers": 1})
    running = start("plumbstat", "run", file, "--out", project.out, env=server_env)
    process, children, addresses = psutil.Process(running.pid), set(), set()

    def has_ended():
        try:
            children.update(process.children(recursive=True))
            sockets = [each for own in (process, *process.children()) for each in own.net_connections()]
            addresses.update(each.laddr for each in sockets if each.status == psutil.CONN_LISTEN)
        except psutil.NoSuchProcess:
            pass
        return running.poll() is not None

    wait_for(has_ended, pause=0.4)
    errors = running.stderr.read()
    assert running.returncode == 0, errors
    assert not any(noise in errors for noise in ("distributed", "Warning", "Traceback"))
    assert len(addresses) >= 3
    assert {address.ip for address in addresses} == {"127.0.0.1"}
    wait_for(lambda: not any(child.is_running() and child.status() != psutil.STATUS_ZOMBIE for child in children), 20)
    assert_same_tables(project, in_one_process(project, ["many"]))
