"""One analysis's part of the report: what every kind shows, around the blocks of its own."""

from importlib import import_module
from types import ModuleType

import polars as pl

from plumbstat.errors import counted, listing
from plumbstat.job.base import Analysis
from plumbstat.records.dataset import named
from plumbstat.records.results import Results
from plumbstat.report.alarms import alarms, check_title, in_full, worst_groups
from plumbstat.report.blocks import Block, Folded, Heading, Text
from plumbstat.report.grids import grid
from plumbstat.report.keys import group_names
from plumbstat.report.lookup import ROOM, lookup
from plumbstat.report.numbers import group_name, listing_first
from plumbstat.tables.common import COMMON_TABLES

MOST_DRAWN_IN_FULL = 3
MOST_EXCEPTIONS = 20
MOST_NAMED = 5

_WORST_FIRST = pl.col("verdict").replace_strict({"fail": 0, "warn": 1, "pass": 2, "skipped": 3})


def view_of(results: Results[Analysis]) -> ModuleType:
    return import_module(f"plumbstat.report.kinds.{results.options.kind}")


def analysis_blocks(results: Results[Analysis], room: int = ROOM) -> list[Block]:
    """`room` is the bytes of the page that the list of groups may take."""
    if results.count == 1:
        return _one_group(results)
    view = view_of(results)
    blocks: list[Block] = [*view.overview(results), *_checks_across_groups(results)]
    found = alarms(results)
    worst = worst_groups(found)
    blocks += [*_exceptions(results, found, worst), *_skipped_groups(results), *_exclusions(results)]
    blocks += [Heading("Each group"), lookup(results, view.digest, worst, room)]
    analysed = results.tables["groups"].filter(status="ok").select(map(named, results.keys))
    if len(keys := analysed.head(MOST_DRAWN_IN_FULL + 1).collect().rows()) <= MOST_DRAWN_IN_FULL:
        blocks += [Folded(f"{group_name(key)} in full", _one_group(results.only(key))) for key in keys]
    return blocks


def _one_group(results: Results[Analysis]) -> list[Block]:
    if reason := results["groups"]["reason"][0]:
        return [Text(f"This group was skipped. {reason}")]
    view = view_of(results)
    blocks: list[Block] = list(view.detail(results))
    if results["checks"].height:
        checks = results["checks"].sort(_WORST_FIRST, maintain_order=True)
        headings = {"check": "Check", "subject": "Of", "verdict": "Verdict", "message": "Finding"}
        if checks["subject"].n_unique() == 1:
            del headings["subject"]
        headings |= {"effect": "Effect", "p_adjusted": "Adjusted p"}
        blocks += [Heading("Checks"), grid(checks, headings, COMMON_TABLES["checks"], formats={"check": check_title})]
        if checks.filter(pl.col("p_adjusted") < 0.05, verdict="pass").height:
            blocks.append(Text("A check passes, however small its p, when what it finds does not matter.", True))
    if hasattr(view, "check_plots"):
        blocks += view.check_plots(results)
    return blocks + _exclusions(results)


def _checks_across_groups(results: Results[Analysis]) -> list[Block]:
    headings = {"pass": "Pass", "warn": "Warn", "fail": "Fail", "skipped": "Skipped"}
    counts = ((pl.col("verdict") == verdict).sum().alias(verdict) for verdict in headings)
    tally = results.tables["checks"].group_by("check", "subject", maintain_order=True).agg(counts).collect()
    if tally.is_empty():
        return []
    headings = ({"subject": "Of"} if tally["subject"].n_unique() > 1 else {}) | headings
    note = Text("How many groups got each verdict. The evidence asked of an alarm allows for their number.", quiet=True)
    table = grid(tally, {"check": "Check"} | headings, formats={"check": check_title})
    if tally["warn"].sum() or tally["fail"].sum():
        return [Heading("Checks across groups"), note, table]
    quiet = Text("None of this analysis's own checks raised an alarm.")
    return [Heading("Checks across groups"), quiet, Folded("Each check", [note, table])]


def _exceptions(results: Results[Analysis], found: pl.DataFrame, worst: pl.DataFrame) -> list[Block]:
    if worst.is_empty():
        return []
    # A finding that many groups share word for word is given once.
    chosen = worst.with_columns(sharing=pl.len().over("wording")).filter(pl.col("wording").is_first_distinct())
    chosen = chosen.head(MOST_EXCEPTIONS)
    alike = worst.filter(pl.col("wording").is_in(chosen["wording"].implode()))
    alike = alike.filter(pl.col("wording").cum_count().over("wording").is_between(2, MOST_NAMED))
    alike = alike.with_columns(
        name=pl.Series(group_names(in_full(results, alike["position"]), results.keys), dtype=pl.String)
    )
    shown, findings = in_full(results, chosen["position"]), []
    for alarm, message in zip(chosen.iter_rows(named=True), shown["message"], strict=True):
        parts = [message]
        if names := alike.filter(wording=alarm["wording"])["name"].to_list():
            parts.append(f"The same goes for {listing_first(names, alarm['sharing'] - 1)}.")
        others = found.filter(pl.col("check") != alarm["check"], group=alarm["group"])["check"]
        if len(others):
            titles = listing(check_title(name).lower() for name in others.unique(maintain_order=True))
            parts.insert(1, f"Also: {titles}.")
        findings.append(" ".join(parts))
    shown = shown.with_columns(message=pl.Series(findings))
    headings = {"check": "Check", "verdict": "Verdict", "message": "Finding"}
    lead = f"{counted(worst.height, 'group')} raised an alarm." + " The worst come first." * (shown.height > 1)
    rest = " checks.parquet has them all." * (worst.height > shown.height + alike.height)
    return [
        Heading("Groups to look at"),
        Text(lead + rest),
        grid(shown, headings, keys=results.keys, formats={"check": check_title}),
    ]


def _skipped_groups(results: Results[Analysis]) -> list[Block]:
    skipped = results.tables["groups"].filter(status="skipped").collect()
    if skipped.is_empty():
        return []
    by_reason = skipped.group_by("reason", maintain_order=True).agg(pl.sum("rows_read"), groups=pl.len())
    by_reason = by_reason.sort("rows_read", descending=True, maintain_order=True)
    examples = {}
    for reason, _, count in by_reason.head(MOST_EXCEPTIONS).iter_rows():
        largest = skipped.filter(reason=reason).sort("rows_read", descending=True, maintain_order=True)
        examples[reason] = listing_first(group_names(largest.head(MOST_NAMED), results.keys), count)
    shown = by_reason.with_columns(names=pl.col("reason").replace(examples))
    headings = {"names": " / ".join(results.options.by), "rows_read": "Rows", "reason": "Reason"}
    return [Heading("Skipped groups"), grid(shown, headings, most=MOST_EXCEPTIONS)]


def _exclusions(results: Results[Analysis]) -> list[Block]:
    by_reason = results.tables["exclusions"].group_by("reason", maintain_order=True).agg(pl.sum("rows")).collect()
    if by_reason.is_empty():
        return []
    read, used = results.load("groups", pl.sum("rows_read", "rows_used")).row(0)
    return [
        Heading("Rows left out"),
        Text(f"Of {counted(read, 'row')} read, {used:,} were used."),
        grid(by_reason, {"reason": "Reason", "rows": "Rows"}),
    ]
