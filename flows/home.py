"""What Plumbstat keeps beside Prefect's database: the password, and the addresses of a running `serve`."""

import json
import os
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from plumbstat.errors import InputError
from plumbstat.store.files import is_locked, locked, replace_text

HOST = "127.0.0.1"
UI_PORT = 4200
REPORTS_PORT = 4201
USER = "plumbstat"


def _folder() -> Path:
    return Path(os.environ.get("PREFECT_HOME", "~/.prefect")).expanduser().absolute() / "plumbstat"


def home() -> Path:
    for folder in (_folder().parent, _folder()):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return _folder()


def password_file() -> Path:
    return home() / "password"


def new_login() -> str:
    return f"{USER}:{secrets.token_urlsafe(24)}"


def login() -> str:
    """Return the lasting `user:password`, which is generated on first use."""
    path = password_file()
    path.touch(mode=0o600)
    with locked(path):
        if stat.S_IMODE(path.stat().st_mode) != 0o600:
            path.chmod(0o600)
        if not path.read_text().strip():
            path.write_text(new_login() + "\n")
        return path.read_text().strip()


def served() -> dict[str, str]:
    """Return the addresses, `api` and `reports`, of the `serve` that now runs a server on this database."""
    return json.loads((_folder() / "serving.json").read_text()) if is_locked(_folder() / "serving.lock") else {}


def refuse_second_server() -> None:
    if addresses := served():
        raise InputError(
            f"`plumbstat serve` is already running, at {addresses['api'].removesuffix('/api')}. "
            "Stop it, and give all the jobs to one `serve`."
        )


@contextmanager
def announced(api: str, reports: str) -> Iterator[None]:
    """Let `plumbstat run` find this server, for as long as this process lives."""
    replace_text(home() / "serving.json", json.dumps({"api": api, "reports": reports}))
    with locked(home() / "serving.lock"):
        yield


def reports_address() -> str:
    """Say where the reports are served, or will be once `plumbstat serve` starts."""
    return os.environ.get("PLUMBSTAT_REPORTS_URL") or served().get("reports", f"http://{HOST}:{REPORTS_PORT}")
