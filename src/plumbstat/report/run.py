"""A run's report, from its stored files alone."""

from collections.abc import Sequence
from dataclasses import replace

from plumbstat.errors import counted
from plumbstat.records.run import Judgement, RunRecord, StoredRun
from plumbstat.report.analysis import analysis_blocks
from plumbstat.report.blocks import Grid, Section, Text, Verdict
from plumbstat.report.changes import changes_section, has_alarm, with_changes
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
    return sections_around(
        run, [Section(name, analysis_blocks(results, room)) for name, results in run.analyses.items()]
    )


def sections_around(run: StoredRun, results: Sequence[Section]) -> list[Section]:
    """Set the sections on the run as a whole before the results where they raise an alarm, and else after them."""
    record, before, after = run.record, list[Section](), list[Section]()
    if record.judgements:
        (before if _missed(record, "warn", "fail") else after).append(_requirements(record.judgements))
    if "validation" in run.tables:
        (before if validation_lines(run.tables) else after).append(validation_section(run.tables, record.raw_rows))
    if "changes" in run.tables:
        (before if has_alarm(run) else after).append(changes_section(run))
    return [*before, *results, *after, provenance_section(record)]


def run_verdict(run: StoredRun, found: Verdict | None = None) -> Verdict:
    """Put what stopped or troubled the run before what its analyses `found`, which by default is all of them."""
    record = run.record
    if record.status == "failed":
        return Verdict("fail", "Failed: the run has no results.", actions=[failure_text(record)])
    reasons = _missed(record, "fail")
    troubles = [*_missed(record, "warn"), *(line for _, line in validation_lines(run.tables)[:MOST_RULES])]
    if not run.analyses:
        too_old = record.freshness and record.freshness.verdict == "fail"
        cause = "is too old" if too_old else "failed validation"
        return Verdict("fail", f"Blocked: the data {cause}, so nothing was analysed.", actions=[*reasons, *troubles])
    found = found or verdict_on(run.analyses)
    found = replace(found, actions=[*troubles, *found.actions])
    if troubles and found.tone == "pass":
        headline = f"Use these results with care: {counted(len(troubles), 'warning')} about the data."
        found = replace(found, tone="warn", headline=headline)
    found = with_changes(found, run)
    if record.status != "blocked":
        return found
    headline = f"Blocked: the results miss {counted(len(reasons), 'requirement')}, and were not published."
    advice = "Use the last published run, if there is one, until the cause is mended or the job's requirement changed."
    return Verdict("fail", headline, [*reasons, *found.findings], [advice, *found.actions])


def _missed(record: RunRecord, *verdicts: str) -> list[str]:
    missed = (each for each in record.judgements if each.verdict in verdicts)
    return [f"Missed the requirement “{each.requirement}”. {each.finding}" for each in missed]


def failure_text(record: RunRecord) -> str:
    # A message about a file may quote one of its values.
    return record.error or "" if record.raw_rows else "The cause is in the run's log, and in its run.json."


def _requirements(judgements: Sequence[Judgement]) -> Section:
    rows = [(each.requirement, badge(each.verdict), each.finding) for each in judgements]
    note = "A run that fails one of these keeps its report, and the last good run stays the published one."
    return Section("Requirements", [Grid(["Requirement", "Verdict", "Finding"], rows), Text(note, quiet=True)])
