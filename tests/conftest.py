"""No test touches the user's own Prefect: each test process has a private home, and at most one shared server."""

import os
import shutil
import tempfile
from contextlib import ExitStack

import pytest

for name in [name for name in os.environ if name.startswith(("PREFECT_", "PLUMBSTAT_"))]:
    del os.environ[name]
PREFECT_HOME = tempfile.mkdtemp(prefix="plumbstat-tests-")
os.environ |= {
    "PREFECT_HOME": PREFECT_HOME,
    "PREFECT_PROFILES_PATH": f"{PREFECT_HOME}/profiles.toml",
    "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "DO_NOT_TRACK": "1",
    "GX_ANALYTICS_ENABLED": "false",
    # Idle BLAS threads spin on the core that another test needs.
    "OPENBLAS_NUM_THREADS": "1",
}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Under `--dist loadgroup` these slow tests then begin first, and in one process, which starts one server."""
    for item in items:
        if "prefect_server" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("server"))


def pytest_unconfigure():
    shutil.rmtree(PREFECT_HOME, ignore_errors=True)


@pytest.fixture(scope="session")
def prefect_server():
    """A Prefect server on a free port, to which flows that are called in this process report.

    It has no scheduler, so one test's deployment never falls due during another.
    """
    from plumbstat.flows.connection import connected, started_server

    with ExitStack() as stack:
        server = stack.enter_context(started_server(0, lasting=False))
        stack.enter_context(connected(server))
        yield server


@pytest.fixture(scope="session")
def server_env(prefect_server):
    """The environment in which a child process uses the shared server."""
    return os.environ | {"PREFECT_API_URL": prefect_server.api, "PREFECT_API_AUTH_STRING": prefect_server.login}
