"""Run jobs on their schedules, with the Prefect UI and the reports served beside them."""

import asyncio
import itertools
import os
import signal
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from prefect.deployments.runner import EntrypointType, RunnerDeployment
from prefect.runner import Runner
from prefect.schedules import Cron
from prefect.settings import get_current_settings

from plumbstat.errors import InputError
from plumbstat.flows.access import listen
from plumbstat.flows.connection import OwnServer, configured_api, connected, started_server, without_credentials
from plumbstat.flows.home import HOST, announced, home, login, refuse_second_server
from plumbstat.flows.job import run_job
from plumbstat.flows.report_server import serving_reports
from plumbstat.store.history import prepare_folder
from plumbstat.tasks.index import write_overview
from plumbstat.tasks.preparation import JobFile

MOST_RUNS_AT_ONCE = 4
SECONDS_BETWEEN_POLLS = 3
SECONDS_BETWEEN_OVERVIEWS = 900


@dataclass(frozen=True)
class Site:
    """What is being served."""

    out: Path
    ui: str
    reports: str
    server: OwnServer | None
    """None when Prefect's settings name a server."""


@contextmanager
def serving(out: Path, port: int, reports_port: int) -> Iterator[Site]:
    with ExitStack() as stack:
        if not configured_api():
            refuse_second_server()
        listener = stack.enter_context(listen(reports_port, "--reports-port"))
        reports = f"http://{HOST}:{listener.getsockname()[1]}"
        server = None
        if not configured_api():
            server = stack.enter_context(started_server(port, lasting=True))
            stack.enter_context(announced(server.api, reports))
        prepare_folder(out)
        write_overview(out)
        stack.enter_context(serving_reports(out, listener, login()))
        stack.enter_context(connected(server))
        ui = server.api if server else get_current_settings().ui_url or ""
        yield Site(out, without_credentials(ui).removesuffix("/api"), reports, server)


def deploy(jobs: Sequence[JobFile], site: Site) -> Runner:
    """Register a deployment for each job. Each run is a new process, which reads the job file afresh."""
    # Prefect starts each with `python -m`, which would look for Python's own modules in the user's folder first.
    os.environ["PYTHONSAFEPATH"] = "1"
    runner = Runner("plumbstat", query_seconds=SECONDS_BETWEEN_POLLS, prefetch_seconds=0, limit=MOST_RUNS_AT_ONCE)
    for each in jobs:
        schedule = each.job.schedule
        deployment = RunnerDeployment.from_flow(
            run_job,
            name=each.job.name,
            schedules=[Cron(schedule.cron, timezone=schedule.timezone, day_or=schedule.either_day)] if schedule else [],
            parameters={"job_file": str(each.path), "out": str(site.out), "reports_url": site.reports},
            entrypoint_type=EntrypointType.MODULE_PATH,
        )
        deployment.entrypoint = "plumbstat.flows.entrypoint.run_job"
        # Or else the pool of an earlier `prefect deploy` of this name stays, and its workers take our runs.
        deployment.work_pool_name = deployment.work_queue_name = None
        runner.add_deployment(deployment)
    return runner


def run_until_stopped(runner: Runner, site: Site) -> None:
    """Start runs as they fall due, until Ctrl-C or SIGTERM. The schedules are paused on the way out."""
    asyncio.run(_supervise(runner, site))


async def _supervise(runner: Runner, site: Site) -> None:
    signal.signal(signal.SIGINT, runner.handle_sigterm)
    running = asyncio.create_task(runner.start())
    for second in itertools.count(1):
        if (await asyncio.wait([running], timeout=1))[0]:
            break
        if second % SECONDS_BETWEEN_OVERVIEWS == 0:
            # A job that has stopped running cannot say so itself.
            with suppress(OSError):
                await asyncio.to_thread(write_overview, site.out)
        if site.server and site.server.process and site.server.process.poll() is not None:
            # Ending lets whatever started us, such as systemd, start both again.
            runner.pause_on_shutdown = False
            running.cancel()
            await asyncio.gather(running, return_exceptions=True)
            raise InputError(f"The Prefect server has stopped. Its log is {home() / 'server.log'}.")
    running.result()
