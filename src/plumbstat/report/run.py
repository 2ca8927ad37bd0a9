"""A run's report, from its stored files alone."""

from collections.abc import Sequence
from dataclasses import replace

from plumbstat.errors import counted
from plumbstat.records.run import Judgement, RunRecord, StoredRun
from plumbstat.report.analysis import analysis_blocks
from plumbstat.report.blocks import Grid, Section, Text, Verdict
from plumbstat.report.changes import changes_section, with_changes
from plumbstat.report.grids import badge
from plumbstat.report.lookup import ROOM
from plumbstat.report.page import render_page
from plumbstat.report.provenance import moment, provenance_section
from plumbstat.report.validation import validation_lines, validation_section
from plumbstat.report.verdict import verdict_on

MOST_RULES = 6


def render_run(run: StoredRun, verdict: Verdict, sections: Sequence[Section]) -> str:
    record = run.record
    subtitle = f"As of {moment(record.as_of)} · {'backfill, ' if record.backfill else ''}{record.outcome} · Plumbstat"
    return render_page(record.name, subtitle, verdict, sections)


def run_sections(run: StoredRun) -> list[Section]:
    room = ROOM // max(1, sum(results.count > 1 for results in run.analyses.values()))
    return [
        *([validation_section(run.tables, run.record.raw_rows)] if "validation" in run.tables else []),
        *([_requirements(run.record.judgements)] if run.record.judgements else []),
        *([changes_section(run)] if "changes" in run.tables else []),
        *(Section(name, analysis_blocks(results, room)) for name, results in run.analyses.items()),
        provenance_section(run.record),
    ]


def run_verdict(run: StoredRun) -> Verdict:
    """Put what stopped or troubled the run before what its analyses found."""
    record = run.record
    if record.status == "failed":
        return Verdict("fail", "Failed: the run has no results.", actions=[failure_text(record)])
    missed = [f"Missed: {each.requirement}. {each.finding}" for each in record.judgements if each.verdict != "pass"]
    troubles = [*missed, *(line for _, line in validation_lines(run.tables)[:MOST_RULES])]
    if not run.analyses:
        too_old = record.freshness and record.freshness.verdict == "fail"
        cause = "is too old" if too_old else "failed validation"
        return Verdict("fail", f"Blocked: the data {cause}, so nothing was analysed.", actions=troubles)
    found = verdict_on(run.analyses)
    found = replace(found, actions=[*troubles, *found.actions])
    if record.status == "blocked":
        count = counted(sum(each.verdict == "fail" for each in record.gate), "requirement")
        headline = f"Blocked: the results miss {count}, and were not published."
        return replace(with_changes(found, run), tone="fail", headline=headline)
    if troubles and found.tone == "pass":
        headline = f"Use these results with care: {counted(len(troubles), 'warning')} about the data."
        found = replace(found, tone="warn", headline=headline)
    return with_changes(found, run)


def failure_text(record: RunRecord) -> str:
    # A message about a file may quote one of its values.
    return record.error or "" if record.raw_rows else "The cause is in the run's log, and in its run.json."


def _requirements(judgements: Sequence[Judgement]) -> Section:
    rows = [(each.requirement, badge(each.verdict), each.finding) for each in judgements]
    note = "A run that fails one of these keeps its report, and the last good run stays the published one."
    return Section("Requirements", [Grid(["Requirement", "Verdict", "Finding"], rows), Text(note, quiet=True)])
