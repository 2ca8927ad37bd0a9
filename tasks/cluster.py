"""Run an analysis's partitions as Prefect tasks on Dask."""

import logging
import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from plumbstat.analyses.workspace import Mapper
from plumbstat.errors import InputError, listing
from plumbstat.job.cluster import LOCAL, Cluster
from plumbstat.stats.threads import CORES
from plumbstat.tasks.run import computing_task

if TYPE_CHECKING:
    from distributed import Client
    from prefect_dask import DaskTaskRunner
    from prefect_dask.task_runners import PrefectDaskFuture

SECONDS_TO_CONNECT = 30
SECONDS_WITHOUT_WORKERS = 300
_LOST = "dask: the scheduler, or its last worker, went away during the run. Start them, and run the job again."


class _Sealed:
    """Prefect searches arguments and results for futures, and a plain object is one that it does not open."""

    def __init__(self, content: Any) -> None:
        self.content = content


@computing_task(name="Partition")
def _run_partition(call: _Sealed) -> _Sealed:
    return _Sealed(call.content())


@contextmanager
def on_dask(cluster: Cluster, scratch: Path) -> Iterator[Mapper]:
    """Give a mapper that starts the cluster, or connects to it, when it is first used."""
    if find_spec("prefect_dask") is None:
        raise InputError("dask: this needs the dask extra. Install it with: pip install '.[dask]'")
    with ExitStack() as stack:
        runner = cache(lambda: stack.enter_context(_connected(cluster, scratch)))
        yield lambda work, items: _map(runner(), work, items)


def _wait_while_workers_last(client: "Client", future: "PrefectDaskFuture[_Sealed]") -> None:
    """Dask itself would wait for ever for a worker to replace the last one."""
    future.wait(timeout=1)
    while not future.wrapped_future.done():
        try:
            client.wait_for_workers(1, timeout=SECONDS_WITHOUT_WORKERS)
        except OSError:
            raise InputError(_LOST) from None
        future.wait(timeout=1)


def _output(client: "Client", future: "PrefectDaskFuture[_Sealed]") -> Any:
    from distributed import KilledWorker

    _wait_while_workers_last(client, future)
    try:
        return future.result().content
    except CancelledError:
        raise InputError(_LOST) from None
    except KilledWorker:
        raise InputError(
            "dask: one partition's workers died again and again, which most often means that they ran out of memory. "
            "Lower partition_rows, or give them more."
        ) from None
    except RuntimeError as error:
        # A worker asks Prefect's server for its version before its first task, and fails with no error of its own kind.
        if not str(error).startswith("Failed to reach API"):
            raise
        raise InputError(
            "dask: a worker cannot reach this run's Prefect server. The embedded one listens on loopback only, so set "
            "PREFECT_API_URL to a server that every machine can reach."
        ) from None


def _map(runner: "DaskTaskRunner", work: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]:
    """Keep each worker busy, but only a few outputs waiting. Dask runs a dead worker's tasks again elsewhere."""
    most_waiting = 4 * max(sum(runner.client.nthreads().values()), 1)
    waiting: deque[PrefectDaskFuture[_Sealed]] = deque()
    for item in items:
        waiting.append(runner.submit(_run_partition, {"call": _Sealed(partial(work, item))}))
        if len(waiting) >= most_waiting:
            yield _output(runner.client, waiting.popleft())
    while waiting:
        yield _output(runner.client, waiting.popleft())


@contextmanager
def _connected(cluster: Cluster, scratch: Path) -> Iterator["DaskTaskRunner"]:
    from prefect_dask import DaskTaskRunner

    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    if cluster.address == LOCAL:
        runner = DaskTaskRunner(cluster_kwargs=_local_settings(cluster, scratch))
    else:
        runner = DaskTaskRunner(address=cluster.address, client_kwargs={"timeout": SECONDS_TO_CONNECT})
    with ExitStack() as stack:
        try:
            stack.enter_context(runner)
            runner.client.wait_for_workers(1, timeout=SECONDS_TO_CONNECT)
        except OSError:
            raise InputError(
                f"dask: no scheduler with a worker answered at {cluster.address} within {SECONDS_TO_CONNECT} seconds. "
                "Start them, or set dask: local."
            ) from None
        _check_workers(runner.client, scratch)
        yield runner


def _check_workers(client: "Client", scratch: Path) -> None:
    """Workers run their own copy of the code, so another release could give other numbers without a word."""
    ours, theirs = version("plumbstat"), client.run(version, "plumbstat", on_error="return")
    if unlike := [worker for worker, found in theirs.items() if found != ours]:
        raise InputError(f"dask: the workers at {listing(unlike, 3)} do not have Plumbstat {ours}. Install it there.")
    if blind := [worker for worker, sees in client.run(os.path.isdir, str(scratch)).items() if not sees]:
        raise InputError(
            f"dask: the workers at {listing(blind, 3)} cannot see {scratch}. Every machine needs the data and the "
            "reports folder on shared storage, under the same paths."
        )


def _local_settings(cluster: Cluster, scratch: Path) -> dict[str, Any]:
    return {
        "n_workers": cluster.workers or CORES,
        "threads_per_worker": 1,
        "env": {"POLARS_MAX_THREADS": "1"},
        # A scheduler runs whatever it is sent, so other users of this machine are kept out by throwaway certificates.
        "host": "127.0.0.1",
        "protocol": "tls://",
        "security": True,
        "dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
        # Partitions bound the memory, and Dask would count polars' as a leak.
        "memory_limit": 0,
        "local_directory": str(scratch),
        "silence_logs": logging.CRITICAL,
    }
