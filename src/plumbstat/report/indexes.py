"""The index of a job's runs, and the index across jobs."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from urllib.parse import quote

from plumbstat.errors import counted
from plumbstat.records.run import History, RunRecord, StoredRun
from plumbstat.report.blocks import Badge, Block, Cell, Folded, Grid, Link, Section, Text, Verdict
from plumbstat.report.numbers import MISSING
from plumbstat.report.page import render_page
from plumbstat.report.provenance import moment
from plumbstat.report.trends import trend_blocks

MOST_RUNS_PLOTTED = 104
MOST_RUNS_UNFOLDED = 8
# Time for a run that fell due to start and to finish.
GRACE = timedelta(hours=6)

_WORST_FIRST = ("fail", "warn", "pass")


def render_job_index(history: History, plotted: Sequence[StoredRun], now: datetime) -> str:
    """Draw a job's history. `plotted` holds its recent runs that have results, oldest first."""
    sections = [Section("Runs", _run_list(history))]
    if len(plotted) > 1:
        trends = {name: trend_blocks(name, plotted) for name in plotted[-1].analyses}
        sections += [Section(f"{name} across runs", blocks) for name, blocks in trends.items() if blocks]
    else:
        sections.append(Section("Across runs", [Text("Charts appear here once two runs have results.", quiet=True)]))
    tone, standing = _standing(history, now)
    troubled = history.newest and history.newest.status != "published"
    findings = [f"The newest run says: {history.newest.headline}"] if history.newest and troubled else []
    if history.latest:
        findings.append(
            f"The latest published run, as of {moment(history.latest.as_of)}, says: {history.latest.headline}"
        )
    subtitle = f"{counted(len(history.runs), 'run')} · drawn {moment(now)} · Plumbstat"
    return render_page(f"{history.name}: history", subtitle, Verdict(tone, standing, findings), sections)


def render_overview(histories: Sequence[History], now: datetime) -> str:
    standings = [(history, *_standing(history, now)) for history in histories]
    standings.sort(key=lambda standing: _WORST_FIRST.index(standing[1]))
    needy = sum(tone != "pass" for _, tone, _ in standings)
    if not histories:
        verdict = Verdict("skipped", "No job has run yet.")
    elif needy:
        verb = "needs" if needy == 1 else "need"
        verdict = Verdict(standings[0][1], f"{needy:,} of {counted(len(histories), 'job')} {verb} attention.")
    else:
        verdict = Verdict("pass", "No job needs attention.")
    rows = [_job_row(*standing) for standing in standings]
    grid = Grid(["Job", "State", "Standing", "Newest report"], rows)
    return render_page(
        "Jobs", f"Drawn {moment(now)} · Plumbstat", verdict, [Section("All jobs", [grid])] if rows else []
    )


def _standing(history: History, now: datetime) -> tuple[str, str]:
    """Say whether a job needs attention, and why."""
    newest, latest = history.newest, history.latest
    if newest is None:
        return "warn", "Only backfills have run, so nothing is published as latest."
    if newest.status != "published":
        became = "was blocked" if newest.status == "blocked" else "failed"
        if latest:
            return "fail", f"Stale: the newest run {became}, so the results are still as of {moment(latest.as_of)}."
        return "fail", f"Nothing is published yet: the newest run {became}."
    if latest is None or latest.id != newest.id:
        return "fail", "The newest run was stopped before it became latest. Run the job again."
    if history.next_due and now > history.next_due + GRACE:
        return "fail", f"Overdue: a run was due at {moment(history.next_due)}, and none has finished."
    if newest.tone == "pass":
        return "pass", "Up to date: the newest run is published."
    return newest.tone, f"The newest run is published, with {'warnings' if newest.tone == 'warn' else 'failed checks'}."


def _job_row(history: History, tone: str, standing: str) -> list[Cell]:
    folder, shown = quote(history.name), history.newest or history.runs[-1]
    state = "stale" if history.stale else "fine" if tone == "pass" else "attention"
    return [
        Link(history.name, f"{folder}/index.html"),
        Badge(state, tone),
        standing,
        Link(f"{shown.as_of:%d %b %Y}", f"{folder}/{_report_of(shown)}"),
    ]


def _run_list(history: History) -> list[Block]:
    header = ["As of", "State", "Note", "Rows", "Verdict"]
    numeric = [False, False, False, True, False]
    rows = [_run_row(run, history) for run in reversed(history.runs)]
    blocks: list[Block] = [Grid(header, rows[:MOST_RUNS_UNFOLDED], numeric)]
    if earlier := rows[MOST_RUNS_UNFOLDED:]:
        blocks.append(Folded(counted(len(earlier), "earlier run"), [Grid(header, earlier, numeric)]))
    return blocks


def _run_row(run: RunRecord, history: History) -> list[Cell]:
    note: Cell = "backfill" if run.backfill else ""
    if run is history.latest:
        note = Badge("latest, stale", "warn") if history.stale else "latest"
    tone = "warn" if run.status == "published" and run.tone != "pass" else run.tone
    rows = f"{run.input.rows_read:,}" if run.input else MISSING
    when = moment(run.as_of).replace(" ", "\N{NO-BREAK SPACE}")
    return [Link(when, _report_of(run)), Badge(run.outcome, tone), note, rows, run.headline]


def _report_of(run: RunRecord) -> str:
    return f"runs/{quote(run.id)}/report.html"
