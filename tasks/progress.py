"""Tell whoever watches a run how far it has come: the terminal, and the Prefect UI."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar, copy_context
from typing import cast
from uuid import UUID

import httpx
from prefect.artifacts import create_progress_artifact, update_progress_artifact

from plumbstat.tasks.markdown import escaped

# Takes the amount done and the total, in any one unit.
Advance = Callable[[int, int], None]
# Shows a stage, given its title, for as long as it lasts.
Watcher = Callable[[str], AbstractContextManager[Advance]]

# Work that ends sooner than this needs no bar in the UI.
SECONDS_BETWEEN_UPDATES = 2.0

WATCHER: ContextVar[Watcher] = ContextVar("watcher", default=lambda title: nullcontext(lambda done, total: None))


@contextmanager
def progress(title: str) -> Iterator[Advance]:
    """Show a stage of the current task, and give a function that any thread may call to move its bar."""
    bar = _ArtifactBar(title)
    with WATCHER.get()(title) as show:

        def advance(done: int, total: int) -> None:
            show(done, total)
            bar.move(100 * min(done / total, 1) if total else 100)

        yield advance
    bar.finish()


class _ArtifactBar:
    def __init__(self, title: str) -> None:
        self._title = escaped(title)
        self._task_context = copy_context()
        self._lock = threading.Lock()
        self._id: UUID | None = None
        self._due = time.monotonic() + SECONDS_BETWEEN_UPDATES

    def move(self, percent: float) -> None:
        with self._lock:
            if time.monotonic() >= self._due:
                self._task_context.run(self._send, percent)

    def finish(self) -> None:
        if self._id:
            self._send(100)

    def _send(self, percent: float) -> None:
        try:
            if self._id:
                update_progress_artifact(self._id, percent)
            else:
                self._id = cast(UUID, create_progress_artifact(percent, description=self._title))
            self._due = time.monotonic() + SECONDS_BETWEEN_UPDATES
        except httpx.HTTPError:
            # A server that is restarting must not cost the work, nor hold it up with more tries.
            self._due = math.inf
