"""Validate small data in a second process, which loads Great Expectations while this one loads everything else.

That import is half of a small run's time. The process ends when its standard input closes, and so with its parent.
"""

import gc
import os
import pickle
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from plumbstat.job.file import Job
    from plumbstat.records.dataset import Dataset
    from plumbstat.records.validation import Validated

# Larger data costs more to copy there and back than the import does.
MOST_CELLS = 5_000_000

_PROCESS: ContextVar[subprocess.Popen[bytes] | None] = ContextVar("validator", default=None)


@contextmanager
def started_validator() -> Iterator[None]:
    command = [sys.executable, "-Pm", __name__]
    # Validation multiplies no matrices, and idle BLAS threads spin on the core that this process needs.
    pipe, env = subprocess.PIPE, os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    with (
        suppress(BrokenPipeError),
        subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=env) as process,
    ):
        token = _PROCESS.set(process)
        try:
            yield
        finally:
            _PROCESS.reset(token)
            process.kill()


def load_validator() -> None:
    """Load Great Expectations now, unless another process is doing so."""
    if _PROCESS.get() is None:
        import_module("plumbstat.ingest.validation.gx")


def validated(dataset: "Dataset", job: "Job", base: Path) -> "Validated":
    from plumbstat.ingest.validation import validate

    process = _PROCESS.get()
    if process and process.stdin and process.stdout and process.poll() is None:
        if len(dataset.blocks) == 1 and dataset.height * len(dataset.schema) <= MOST_CELLS:
            # An error ends that process. Validating again here raises it where it can be reported.
            with suppress(BrokenPipeError, EOFError, pickle.UnpicklingError):
                pickle.dump((dataset, job, base), process.stdin)
                process.stdin.flush()
                return pickle.load(process.stdout)
        process.kill()
        process.wait()
    return validate(dataset, job, base)


def _answer() -> None:
    answers, sys.stdout = sys.stdout.buffer, sys.stderr
    gc.disable()
    load_validator()
    from plumbstat.ingest.validation import validate

    gc.freeze()
    gc.enable()
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        pickle.dump(validate(*pickle.load(sys.stdin.buffer)), answers)
        answers.flush()


if __name__ == "__main__":
    _answer()
