"""Find a Prefect server: the user's own, that of a running `serve`, or else one that we start.

Starting comes before Prefect is imported, so that the server and this process load their libraries side by side.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from urllib.parse import urlsplit

from plumbstat.errors import InputError
from plumbstat.flows.access import listen
from plumbstat.flows.home import HOST, home, login, new_login, served

SECONDS_TO_START = 180
SECONDS_TO_STOP = 15


@dataclass(frozen=True)
class OwnServer:
    """A server of Plumbstat's, which is used unless Prefect's settings turn out to name another."""

    api: str
    login: str
    process: subprocess.Popen[bytes] | None = None


@contextmanager
def server_for_runs() -> Iterator[OwnServer | None]:
    if os.environ.get("PREFECT_API_URL"):
        yield None
    elif addresses := served():
        yield OwnServer(addresses["api"], login())
    else:
        with started_server(0, lasting=False) as server:
            yield server


@contextmanager
def started_server(port: int, lasting: bool) -> Iterator[OwnServer]:
    """Start a server without waiting for it."""
    secret = login() if lasting else new_login()
    with listen(port) as listener, (home() / "server.log").open("a") as log:
        address = f"http://{HOST}:{listener.getsockname()[1]}"
        process = subprocess.Popen(
            # -P, since the user's folder may hold files named like the modules that the server needs.
            [
                sys.executable,
                "-Pm",
                "plumbstat.flows.server",
                str(listener.fileno()),
                "lasting" if lasting else "brief",
            ],
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            pass_fds=[listener.fileno()],
            # Ctrl-C must reach us alone: the server has to outlive the runs that report to it.
            start_new_session=True,
            env=os.environ | _server_settings(address, secret, lasting),
        )
    try:
        yield OwnServer(f"{address}/api", secret, process)
    finally:
        try:
            process.communicate(timeout=SECONDS_TO_STOP)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


def _server_settings(address: str, secret: str, lasting: bool) -> dict[str, str]:
    return {
        "PREFECT_SERVER_API_AUTH_STRING": secret,
        "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": address,
        "PREFECT_SERVER_UI_API_URL": "/api",
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(home() / "ui"),
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        # Only the UI's forms need the block types, and listing them is a tenth of the start.
        "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": str(lasting),
        "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "WARNING",
    }


def configured_api() -> str | None:
    """Return the server that the environment, a profile or a project's settings name, without any credentials."""
    from prefect.settings import get_current_settings

    url = get_current_settings().api.url
    return url and without_credentials(url)


def without_credentials(url: str) -> str:
    parts = urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()


@contextmanager
def connected(own: OwnServer | None) -> Iterator[None]:
    """Point Prefect at the server, once it answers, and send all logs and events before leaving."""
    from prefect import get_client
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker
    from prefect.settings import temporary_settings

    own = None if configured_api() else own
    with ExitStack() as stack:
        if own:
            _wait_for(own)
            # A company's proxy can neither reach loopback nor be shown its password.
            bypassed = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
            os.environ["no_proxy"] = os.environ["NO_PROXY"] = ",".join(filter(None, [bypassed, HOST]))
            stack.enter_context(temporary_settings({"api.url": own.api, "api.auth_string": own.login}))
        stack.callback(EventsWorker.drain_all, timeout=SECONDS_TO_STOP)
        stack.callback(APILogWorker.drain_all, timeout=SECONDS_TO_STOP)
        with _explaining_failures(ours=own is not None):
            with get_client(sync_client=True) as client:
                client.hello()
            yield


def _wait_for(server: OwnServer) -> None:
    import httpx

    try:
        httpx.get(f"{server.api}/health", timeout=SECONDS_TO_START, trust_env=False)
    except httpx.TransportError:
        raise InputError(f"The Prefect server did not start. Its log, {home() / 'server.log'}, says why.") from None


@contextmanager
def _explaining_failures(ours: bool) -> Iterator[None]:
    import httpx

    try:
        yield
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        finding = "does not answer"
        fix = "Start it, or unset PREFECT_API_URL (in the environment or the Prefect profile) to use the embedded one."
        if isinstance(error, httpx.HTTPStatusError):
            finding = f"answered with status {error.response.status_code}"
            fix = "Check that the address ends in /api, and PREFECT_API_AUTH_STRING or PREFECT_API_KEY if it needs one."
        if ours:
            fix = f"Check the disk's free space, and the server's log, {home() / 'server.log'}."
        raise InputError(f"The Prefect server at {configured_api()} {finding}. {fix}") from None
