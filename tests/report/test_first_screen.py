"""The verdict and the order of sections of a stored run, whole or for one group."""

import html
import re
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from plumbstat.analyses.changes import compare_runs
from plumbstat.analyses.driver import analyse
from plumbstat.job.kinds import options_of
from plumbstat.records.dataset import ROW, Dataset
from plumbstat.records.run import Judgement, RunRecord, StoredRun
from plumbstat.report import page
from plumbstat.report.group import render_groups
from plumbstat.report.run import run_sections, run_verdict
from plumbstat.report.verdict import verdict_on
from plumbstat.store.runs import open_run

VALIDATION = open_run(Path(__file__).parents[1] / "stored/format-1/models").tables["validation"].filter("success")
OPTIONS = {"kind": "regress", "formula": "y ~ x", "by": ["shop"], "time": "t"}


def stored(rows, previous=None):
    data, now = Dataset.of(rows.with_row_index(ROW)), datetime.now(UTC)
    record = RunRecord(name="job", id="1", as_of=now, started=now, job_file="", job={"analyses": {"fit": OPTIONS}})
    run = StoredRun(Path(), record, {}, {"fit": analyse(data, options_of(OPTIONS))})
    changes = {name: table.lazy() for name, table in compare_runs(run, data, previous).items()}
    run = replace(run, tables={**changes, "validation": VALIDATION})
    verdict = run_verdict(run)
    record.tone, record.headline = verdict.tone, verdict.headline
    return run


@pytest.fixture(scope="module")
def runs():
    """A clean run, and a later one in which the sales of one shop in forty have shifted."""
    x, noise = np.random.default_rng(0).normal(size=(2, 16_000))
    shop, t = np.arange(16_000) % 40, np.arange(16_000) // 40
    rows = pl.DataFrame({"shop": shop / 1, "t": t, "x": x, "y": x + noise + 2 * ((shop == 7) & (t >= 380))})
    first = stored(rows.filter(pl.col("t") < 380))
    return first, stored(rows, first)


def test_results_come_first_unless_a_section_has_an_alarm(runs):
    clean, changed = ([section.title for section in run_sections(run)] for run in runs)
    assert clean == ["fit", "Validation", "What changed", "Provenance"]
    assert changed == ["What changed", "fit", "Validation", "Provenance"]


def test_a_blocked_run_gives_its_reason_first(runs):
    missed = Judgement(requirement="fit: r2 is at least 0.9", verdict="fail", finding="It is 0.5.")
    run = replace(runs[1], record=runs[1].record.model_copy(update={"status": "blocked", "gate": [missed]}))
    verdict = run_verdict(run)
    assert verdict.headline.startswith("Blocked: the results miss 1 requirement")
    assert verdict.findings[0] == "Missed the requirement “fit: r2 is at least 0.9”. It is 0.5."
    assert run_sections(run)[0].title == "Requirements"


def test_a_groups_page_has_its_own_alarms_and_is_green_only_if_the_run_is(runs, monkeypatch):
    monkeypatch.setattr(page, "svg", lambda chart, narrow: "")

    def first_screen(run, group):
        return html.unescape(re.search(r'class="verdict (.*?)</section>', render_groups(run, [group]), re.S)[1])

    assert first_screen(runs[0], "3.0").startswith("pass")
    shifted, other = first_screen(runs[1], "7.0"), first_screen(runs[1], "3.0")
    assert (shifted[:4], other[:4]) == ("warn", "warn")
    assert "Shifted outcome, in 7." in shifted
    assert "Shifted outcome" not in other
    assert "the run as a whole has warnings" in other


def test_a_latest_period_that_was_skipped_is_named_and_not_passed_over():
    month, late = np.arange(1600) // 400, np.arange(1600) % 4 == 0
    rows = pl.DataFrame(
        {"year": 2020 + month, "late": late & (month < 3), "risk": np.random.default_rng(0).normal(late)}
    )
    options = options_of({"kind": "roc", "label": "late", "scores": ["risk"], "by": "year"})
    verdict = verdict_on({"rank": analyse(Dataset.of(rows.with_row_index(ROW)), options)})
    assert verdict.findings[0] == "The latest period, 2023, has no AUC of risk."
    assert verdict.actions[0].startswith("1 of 4 groups, year 2023, could not be analysed.")
