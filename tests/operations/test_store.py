import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from plumbstat import InputError
from plumbstat.records.run import FORMAT_VERSION, RunRecord
from plumbstat.report.indexes import render_overview
from plumbstat.store.history import last_published, read_histories, read_history
from plumbstat.store.runs import read_record, write_record
from plumbstat.store.staging import check_latest, new_run_id, publish, staged

MONDAY = datetime(2024, 3, 4, 6, tzinfo=UTC)


def record_for(week, **fields):
    when = MONDAY + timedelta(weeks=week)
    return RunRecord(
        **{"name": "job", "id": new_run_id(when), "as_of": when, "started": when} | fields, job_file="", job={}
    )


def add_run(folder, week, keep=None, **fields):
    record = record_for(week, **fields)
    with staged(folder, record.id) as staging:
        write_record(staging.folder, record)
        (staging.folder / "report.html").write_text(record.id)
        publish(staging, keep)
    return record.id


def ids(folder):
    return sorted(run.name for run in (folder / "runs").iterdir())


def latest(folder):
    return (folder / "latest" / "report.html").read_text()


@pytest.mark.parametrize("fields", [{"status": "blocked"}, {"status": "failed"}, {"backfill": True}])
def test_only_a_published_current_run_becomes_latest(tmp_path, fields):
    good = add_run(tmp_path, 0)
    other = add_run(tmp_path, 1, **fields)
    assert ids(tmp_path) == [good, other]
    assert latest(tmp_path) == good
    assert read_history(tmp_path).stale == ("status" in fields)


def test_a_slow_run_does_not_move_latest_back(tmp_path):
    newer = add_run(tmp_path, 1)
    add_run(tmp_path, 0)
    assert latest(tmp_path) == newer


def test_the_folder_can_be_moved(tmp_path):
    run = add_run(tmp_path / "here", 0)
    assert latest((tmp_path / "here").rename(tmp_path / "there")) == run


def test_overlapping_runs_all_arrive(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        runs = list(pool.map(lambda week: add_run(tmp_path, week), range(24)))
    assert ids(tmp_path) == runs
    assert latest(tmp_path) == runs[-1]
    assert not list((tmp_path / ".staging").iterdir())


def test_runs_are_deleted_only_on_request_and_never_latest(tmp_path):
    runs = [add_run(tmp_path, week) for week in range(4)]
    assert ids(tmp_path) == runs
    (tmp_path / "runs" / "0 my notes").mkdir()
    runs.append(add_run(tmp_path, 4, keep=2, status="blocked"))
    assert ids(tmp_path) == ["0 my notes", *runs]
    backfill = add_run(tmp_path, 5, keep=1, backfill=True, as_of=MONDAY)
    assert ids(tmp_path) == ["0 my notes", runs[3], backfill]
    assert latest(tmp_path) == runs[3]


def test_the_previous_run_is_the_last_published_before(tmp_path):
    first = add_run(tmp_path, 0)
    backfill = add_run(tmp_path, 1, backfill=True)
    add_run(tmp_path, 2, status="blocked")
    add_run(tmp_path, 9)
    assert last_published(tmp_path, record_for(3)).record.id == first
    assert last_published(tmp_path, record_for(3, backfill=True)).record.id == backfill
    assert last_published(tmp_path, record_for(-1)) is None


def test_a_newer_format_is_refused_and_kept(tmp_path):
    future = tmp_path / "runs" / add_run(tmp_path, 0)
    (future / "run.json").write_text(json.dumps({"format_version": FORMAT_VERSION + 1}))
    with pytest.raises(InputError, match=r"format version 2.*Upgrade"):
        read_record(future)
    add_run(tmp_path, 1, keep=1)
    assert future.exists()


@pytest.mark.parametrize("content", [b"", b"[1]", b'{"format_version": 1}', b"\xff\xff\xff"])
def test_a_damaged_record_is_named(tmp_path, content):
    (tmp_path / "run.json").write_bytes(content)
    with pytest.raises(InputError, match="damaged"):
        read_record(tmp_path)


def test_a_copied_latest_is_explained(tmp_path):
    (tmp_path / "latest").mkdir()
    with pytest.raises(InputError, match="should be a link"):
        check_latest(tmp_path)


@pytest.mark.parametrize(("days_later", "overdue"), [(7, False), (8, True)])
def test_a_job_whose_schedule_has_stopped_needs_attention(tmp_path, days_later, overdue):
    add_run(tmp_path / "job", 0, next_due=MONDAY + timedelta(weeks=1))
    page = render_overview(read_histories(tmp_path), MONDAY + timedelta(days=days_later))
    assert ("Overdue" in page) == overdue


@pytest.mark.parametrize(("day_by_hand", "overdue"), [(2, True), (8, False)])
def test_a_run_by_hand_stands_in_only_for_one_that_was_due(tmp_path, day_by_hand, overdue):
    add_run(tmp_path / "job", 0, next_due=MONDAY + timedelta(weeks=1))
    add_run(tmp_path / "job", day_by_hand / 7)
    assert ("Overdue" in render_overview(read_histories(tmp_path), MONDAY + timedelta(days=9))) == overdue


def kill_at_line(count):
    def trace(frame, event, _):
        nonlocal count
        if not frame.f_code.co_filename.endswith(("store/staging.py", "store/files.py")):
            return None
        count -= event == "line"
        if count == 0:
            os.kill(os.getpid(), signal.SIGKILL)
        return trace

    sys.settrace(trace)


def kill_at_every_line(root):
    """Runs in a process of its own, since forking is unsafe beside the threads of other tests."""
    for line in range(1, 10_000):
        folder = root / str(line)
        older, good = add_run(folder, 0), add_run(folder, 1)
        if not (child := os.fork()):
            kill_at_line(line)
            add_run(folder, 2, keep=2)
            os._exit(0)
        _, status = os.waitpid(child, 0)
        assert good in ids(folder)
        assert latest(folder) in set(ids(folder)) - {older}
        for run in ids(folder):
            assert read_record(folder / "runs" / run).id == (folder / "runs" / run / "report.html").read_text() == run
        assert add_run(folder, 3) == latest(folder)
        assert not list((folder / ".staging").iterdir())
        if status == 0:
            return line
        assert os.WTERMSIG(status) == signal.SIGKILL
    raise AssertionError("The run never finished.")


def test_a_kill_at_any_line_damages_nothing_and_is_cleared_later(tmp_path):
    code = f"import pathlib, runpy; print(runpy.run_path({__file__!r})['kill_at_every_line'](pathlib.Path.cwd()))"
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert int(done.stdout) > 50
