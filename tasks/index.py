"""Draw the indexes again from what the folders hold. Each is drawn under a lock, so the last writer sees every run."""

from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from polars.exceptions import PolarsError

from plumbstat.errors import InputError
from plumbstat.report.indexes import MOST_RUNS_PLOTTED, render_job_index, render_overview
from plumbstat.report.trends import followed_tables
from plumbstat.store.files import clear_drafts, locked, replace_text
from plumbstat.store.history import INDEX, LOCK, RUNS, read_histories, read_history
from plumbstat.store.runs import open_run
from plumbstat.tasks.medians import with_medians


def write_job_index(job_folder: Path) -> None:
    with locked(job_folder / LOCK):
        history = read_history(job_folder)
        plotted = []
        for record in [run for run in history.runs if run.analyses][-MOST_RUNS_PLOTTED:]:
            # An old run that someone has damaged must not stop the new ones.
            with suppress(InputError, PolarsError):
                plotted.append(followed_tables(with_medians(open_run(job_folder / RUNS / record.id))))
        _replace_index(job_folder, render_job_index(history, plotted, datetime.now(UTC)))


def write_overview(out: Path) -> None:
    with locked(out / LOCK):
        _replace_index(out, render_overview(read_histories(out), datetime.now(UTC)))


def _replace_index(folder: Path, page: str) -> None:
    clear_drafts(folder / INDEX)
    replace_text(folder / INDEX, page)
