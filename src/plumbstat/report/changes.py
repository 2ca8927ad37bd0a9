"""The report's section on what changed since the previous run, and its lines for the first screen."""

from dataclasses import replace

import polars as pl

from plumbstat.errors import counted, listing
from plumbstat.records.run import StoredRun
from plumbstat.report.alarms import IS_ALARM, check_title
from plumbstat.report.blocks import Badge, Block, Bullets, Grid, Heading, Section, Text, Verdict
from plumbstat.report.changes_figures import drift_blocks, error_blocks, forecast_blocks
from plumbstat.report.grids import grid
from plumbstat.report.numbers import how_many, listing_first
from plumbstat.report.sampling import rows_at
from plumbstat.tables.changes import TABLES

MOST_ALARM_LINES = 4
MOST_GROUPS = 10
MOST_STATEMENTS = 40

_MEASURES = {
    "shifted_outcome": "the outcome",
    "larger_errors": "the size of the errors",
    "weaker_ranking": "the AUC",
    "missed_forecast": "the values that were forecast",
    "input_drift": "input",
}
_FOLLOWED = ["status", "analysis", "check", "subject"]
_STATUS_TONES = {"new": "warn", "ongoing": "skipped", "resolved": "pass", "unchecked": "skipped"}


def _tables(run: StoredRun) -> dict[str, pl.LazyFrame]:
    return {name: run.tables[name] for name in TABLES if name.startswith("change") and name in run.tables}


def _is_first(run: StoredRun) -> bool:
    return run.tables["changes"].select(pl.first("previous_run")).collect().item() is None


def has_alarm(run: StoredRun) -> bool:
    return "changes" in run.tables and run.tables["change_checks"].select(IS_ALARM.any()).collect().item()


def with_changes(verdict: Verdict, run: StoredRun) -> Verdict:
    """Put a change that is more than noise first, and let it turn a clean verdict into a warning."""
    if "changes" not in run.tables or _is_first(run):
        return verdict
    lines = _alarm_lines(run.tables["change_checks"], several=len(run.analyses) > 1)
    if not lines:
        return replace(verdict, findings=[*verdict.findings, _standing(run)])
    count, rest = counted(len(lines), "change"), len(lines) - MOST_ALARM_LINES
    lines = lines[:MOST_ALARM_LINES] + [f"See What changed in the report for {rest} more."] * (rest > 0)
    if verdict.tone == "pass":
        headline = f"Use these results with care: {count} since the last run, beyond noise."
        return replace(verdict, tone="warn", headline=headline, actions=lines)
    headline = f"{verdict.headline} Also, {count} since the last run, beyond noise."
    return replace(verdict, headline=headline, actions=[*lines, *verdict.actions])


def _alarm_lines(checks: pl.LazyFrame, several: bool) -> list[str]:
    """One line for each analysis and check, about all rows together if they alarm, or else its worst group."""
    lines = []
    for (analysis, check), found in _ranked(checks).group_by("analysis", "check", maintain_order=True):
        worst, where = rows_at(checks, found["position"].head(1)).row(0, named=True), ""
        if (groups := found["group"].drop_nulls().n_unique()) and worst["group"] is None:
            some = found["group"].drop_nulls()[0] if groups == 1 else f"{groups:,} of them"
            where = f", over all groups and in {some}"
        elif groups:
            where = f", in {worst['group']}" if groups == 1 else f", in {groups:,} groups, such as {worst['group']}"
        others = [name for name in found["subject"].unique(maintain_order=True) if name != worst["subject"]]
        also = f" The same goes for {listing(others, most=5)}." if others else ""
        lines.append(f"{f'{analysis}: ' * several}{check_title(check)}{where}. {worst['message']}{also}")
    return lines


def _ranked(checks: pl.LazyFrame) -> pl.DataFrame:
    """The alarms, worst first. In place of its long message, each has its position in `checks`."""
    order = [pl.col("check") == "input_drift", pl.col("group").is_not_null(), "p_value", -pl.col("effect").abs()]
    found = checks.drop("message").with_row_index("position").filter(IS_ALARM).collect()
    return found.sort(order, maintain_order=True)


def _standing(run: StoredRun) -> str:
    """Say in a sentence whether anything changed. No alarm is good news only if something was tested."""
    said, checks = run.tables["changes"].collect(), run.tables["change_checks"]
    changed = {topic: said.filter(topic=topic)["changed"].any() for topic in ("job", "data", "rows")}
    if has_alarm(run):
        return "Something changed by more than noise, and by enough to matter."
    what = listing(f"the {topic}" for topic in ("job", "data") if changed[topic])
    if passed := _measures(checks, "pass"):
        limited = said.filter(topic="limit")["analysis"].drop_nulls().unique(maintain_order=True)
        untested = [*_measures(checks, "skipped"), *(f"some or all of what is new in {name}" for name in limited)]
        rest = f" Not tested: {'; '.join(untested)}." if untested else ""
        found = f"The tests found no shift beyond noise in {'; '.join(passed)}."
        return f"Since the last run, {what or 'the rows'} changed. {found}{rest}"
    if what or changed["rows"]:
        return f"Since the last run, {what or 'the rows'} changed, but nothing new could be tested."
    return "Since the last run, neither the job nor the data has changed."


def _measures(checks: pl.LazyFrame, verdict: str) -> list[str]:
    """Name, for each analysis, what the tests with this verdict are of."""
    phrases, several = [], checks.select(pl.n_unique("analysis")).collect().item() > 1
    tests = checks.filter(verdict=verdict).group_by("analysis", "check", "subject", maintain_order=True)
    tally = tests.agg(pl.first("group"), groups=pl.count("group"), overall=pl.col("group").null_count()).collect()
    for (analysis,), own in tally.group_by("analysis", maintain_order=True):
        names = []
        for (check,), rows in own.group_by("check", maintain_order=True):
            name, groups = _MEASURES[check], max(rows["groups"])
            if check == "input_drift":
                name = counted(rows.height, name)
            elif rows["subject"].count():
                name += f" of {listing(rows['subject'], most=3)}"
            if not rows["overall"].sum():
                name += f" for {rows['group'][0] if groups == 1 else counted(groups, 'group')}"
            names.append(name)
        phrases.append(listing(names) + f" ({analysis})" * several)
    return phrases


def changes_section(run: StoredRun) -> Section:
    tables = _tables(run)
    said = tables["changes"].collect()
    if _is_first(run):
        return Section("What changed", [Text(said["message"][0])])
    blocks: list[Block] = [
        Text(f"{said['message'][0]} {_standing(run)}"),
        Bullets(said.slice(1).filter(pl.col("analysis").is_null())["message"].head(MOST_STATEMENTS).to_list()),
    ]
    for name, results in run.analyses.items():
        own = {table: rows.filter(analysis=name) for table, rows in tables.items()}
        statements = said.filter(analysis=name)["message"].to_list()
        shown = [
            *([Bullets(statements)] if statements else []),
            *_tests(own["change_checks"]),
            *error_blocks(own["change_errors"], results.options.kind, results.fewest_shown),
            *forecast_blocks(own["change_forecasts"], run.record.raw_rows),
            *drift_blocks(own["change_drift"].collect(), own["change_checks"].filter(check="input_drift").collect()),
        ]
        blocks += [Heading(f"What is new in {name}"), *shown] if shown else []
    return Section("What changed", [*blocks, *_verdicts(tables["change_verdicts"])])


def _verdicts(followed: pl.LazyFrame) -> list[Block]:
    tally = followed.group_by(_FOLLOWED, maintain_order=True).agg(groups=pl.count("group")).collect()
    if tally.is_empty():
        return [Heading("Verdicts"), Text("Of the checks and rules that both runs have, none alarmed in either.")]
    place = pl.col("status").replace_strict({status: at for at, status in enumerate(_STATUS_TONES)})
    shown = tally.sort(place, maintain_order=True).head(50)
    rows = [
        (
            Badge(row["status"], _STATUS_TONES[row["status"]]),
            row["analysis"] or "validation",
            (check_title(row["check"]) if row["analysis"] else row["check"])
            + f" ({row['subject']})" * bool(row["subject"]),
            _some_groups(followed.filter(pl.col(name).eq_missing(row[name]) for name in _FOLLOWED), row["groups"]),
        )
        for row in shown.iter_rows(named=True)
    ]
    width = 4 if tally["groups"].sum() else 3
    header = ["Alarm", "Of", "Check", "Groups"][:width]
    note = "A verdict near its limit can come and go by chance, so a new one is not itself a change alarm."
    note += f" The first {len(rows)} of {tally.height:,} are shown." if tally.height > len(rows) else ""
    return [Heading("Verdicts"), Grid(header, [row[:width] for row in rows], note=note)]


def _some_groups(rows: pl.LazyFrame, count: int) -> str:
    return listing_first(rows.select("group").drop_nulls().head(3).collect().to_series().to_list(), count)


def _tests(checks: pl.LazyFrame) -> list[Block]:
    """The tests of all rows together in full, and those of single groups only where they alarm."""
    checks = checks.filter(pl.col("check") != "input_drift")
    whole, apart = checks.filter(pl.col("group").is_null()).collect(), checks.filter(pl.col("group").is_not_null())
    headings = {
        "check": "Test",
        "subject": "Of",
        "verdict": "Verdict",
        "message": "Finding",
        "p_adjusted": "Adjusted p",
    }
    if not checks.select(pl.count("subject")).collect().item():
        del headings["subject"]
    table, formats = TABLES["change_checks"], {"check": check_title}
    blocks: list[Block] = [grid(whole, headings, table, formats=formats)] if whole.height else []
    if (first := apart.head(1).collect()).height:
        blocks = [Text("All groups together:"), *blocks] if blocks else []
        tested, ranked = (
            apart.filter(pl.col("verdict") != "skipped").select(pl.n_unique("group")).collect().item(),
            _ranked(apart),
        )
        count = ranked["group"].n_unique()
        alone = f"Of {counted(tested, 'group')} tested alone, {how_many(count)} changed by more than noise."
        blocks.append(Text(alone if tested else f"No group could be tested alone. {first['message'][0]}"))
        if count:
            worst = rows_at(apart, ranked["position"].head(MOST_GROUPS))
            blocks.append(grid(worst, {"group": "Group", **headings}, formats=formats, total=ranked.height))
    return blocks
