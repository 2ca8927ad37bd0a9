"""Run jobs in this process, for `run` and `demo`. Libraries are imported late, so that other processes start first."""

import gc
import os
import sys
import traceback
from collections.abc import Sequence
from contextlib import ExitStack, nullcontext
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, NoReturn

from plumbstat.cli import BAD_INPUT, BLOCKED, BUG, PUBLISHED, complain
from plumbstat.cli.terminal import Terminal, quieten_prefect
from plumbstat.errors import InputError
from plumbstat.flows.home import served
from plumbstat.tasks.validator import started_validator

if TYPE_CHECKING:
    from plumbstat.tasks.preparation import JobFile


class Request(NamedTuple):
    file: "JobFile"
    backfill: datetime | None


def run_and_exit(paths: Sequence[Path], out: Path, backfills: Sequence[datetime] = ()) -> NoReturn:
    """Run every job that can run. The exit status is that of the worst outcome."""
    # Nearly all that the libraries allocate as they load is kept, so collecting it is wasted time.
    gc.disable()
    # On two cores, a server that has yet to start takes the one that the validator would need.
    has_spare_core = (os.cpu_count() or 1) > (1 if os.environ.get("PREFECT_API_URL") or served() else 2)
    try:
        with started_validator() if has_spare_core else nullcontext():
            requests, refused = _checked(paths, backfills)
            statuses = [BAD_INPUT] * refused + (_run_all(requests, out.absolute()) if requests else [])
    finally:
        _collect_from_now()
    sys.exit(min(statuses, key=[BUG, BAD_INPUT, BLOCKED, PUBLISHED].index))


def _collect_from_now() -> None:
    gc.freeze()
    gc.enable()


def _checked(paths: Sequence[Path], backfills: Sequence[datetime]) -> tuple[list[Request], int]:
    """Report what can be found wrong before a server starts, and count the runs that are refused."""
    from plumbstat.tasks.preparation import JobFile, refuse_shared_names

    requests, refused = [], 0
    times: Sequence[datetime | None] = backfills or [None]
    for path in paths:
        for as_of in times:
            try:
                file = JobFile.load(path)
                file.check_input(as_of)
                requests.append(Request(file, as_of and file.on_clock(as_of)))
            except InputError as error:
                complain(error)
                refused += 1
    refuse_shared_names([request.file for request in requests])
    return requests, refused


def _run_all(requests: Sequence[Request], out: Path) -> list[int]:
    from plumbstat.flows.connection import connected, server_for_runs
    from plumbstat.flows.warming import warm_up
    from plumbstat.store.history import INDEX, prepare_folder

    prepare_folder(out)
    quieten_prefect()
    terminal = Terminal()
    with server_for_runs() as server, ExitStack() as stack:
        with terminal.stage("Start Prefect"):
            warm_up({options.kind for request in requests for options in request.file.job.analyses.values()})
            _collect_from_now()
            stack.enter_context(connected(server))
        statuses = [_run_one(request, out, terminal) for request in requests]
    if len(requests) > 1:
        terminal.say("")
        terminal.say(f"All jobs: {out / INDEX}")
    return statuses


def _run_one(request: Request, out: Path, terminal: Terminal) -> int:
    from plumbstat.flows.job import Ending, run_job
    from plumbstat.tasks.progress import WATCHER

    file, backfill = request
    WATCHER.set(terminal.stage)
    terminal.heading(f"{file.job.name}, as of {backfill:%Y-%m-%d %H:%M}" if backfill else file.job.name)
    ending = run_job(str(file.path), str(out), backfill, return_state=True).result(raise_on_failure=False)
    if isinstance(ending, Ending):
        terminal.summary(ending)
        return {"published": PUBLISHED, "blocked": BLOCKED, "failed": BAD_INPUT}[ending.record.status]
    if isinstance(ending, InputError):
        complain(ending)
        return BAD_INPUT
    if isinstance(ending, BaseException):
        traceback.print_exception(ending)
    complain("this is a bug in Plumbstat. Please report it, with the lines above.")
    return BUG
