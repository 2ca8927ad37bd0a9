"""Serve the reports folder over HTTP, behind the same password as the UI."""

import base64
import secrets
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

from plumbstat.flows.access import local_only

_HEADERS = {
    # `latest` and the indexes change under the same address.
    "Cache-Control": "private, no-cache",
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}


class _Reports(StaticFiles):
    """StaticFiles follows no path or link out of its folder. This adds the password, and hides unfinished runs."""

    def __init__(self, folder: Path, login: str) -> None:
        super().__init__(directory=folder, html=True)
        self._login = login.encode()

    async def get_response(self, path: str, scope: Scope) -> Response:
        if not self._is_known(Headers(scope=scope).get("authorization", "")):
            challenge = {"WWW-Authenticate": 'Basic realm="Plumbstat reports", charset="UTF-8"'}
            return PlainTextResponse("Sign in with the password that `plumbstat serve` named.", 401, challenge)
        if any(part.startswith(".") for part in Path(path).parts):
            return PlainTextResponse("Not Found", 404)
        response = await super().get_response(path, scope)
        response.headers.update(_HEADERS)
        return response

    def _is_known(self, authorization: str) -> bool:
        """Accept the file's user and password, or its whole line as the password, which is how the UI asks."""
        try:
            given = base64.b64decode(authorization.removeprefix("Basic "))
        except ValueError:
            return False
        return any(secrets.compare_digest(form, self._login) for form in (given, given.partition(b":")[2]))


@contextmanager
def serving_reports(folder: Path, listener: socket.socket, login: str) -> Iterator[None]:
    """Serve from a thread, which cannot outlive this process."""
    app = local_only(Starlette(routes=[Mount("/", _Reports(folder, login))]))
    config = uvicorn.Config(app, log_config=None, access_log=False, lifespan="off", timeout_graceful_shutdown=2)
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.should_exit = True
        thread.join()
