"""A report on chosen groups of a stored run, each drawn in full."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from plumbstat.errors import InputError, listing, suggestion
from plumbstat.job.base import Analysis
from plumbstat.records.dataset import named
from plumbstat.records.results import Results
from plumbstat.records.run import StoredRun
from plumbstat.report.analysis import analysis_blocks
from plumbstat.report.blocks import Section
from plumbstat.report.keys import as_text
from plumbstat.report.numbers import group_name, value_text
from plumbstat.report.run import render_run, run_verdict, sections_around
from plumbstat.report.verdict import verdict_on

Key = tuple[Any, ...]


def render_groups(run: StoredRun, wanted: Sequence[str]) -> str:
    grouped = {name: results for name, results in run.analyses.items() if results.keys}
    if not grouped:
        raise InputError("--group: no analysis of this run has groups. Leave the option out.")
    if len(wanted) > 1 and _matches(grouped, ",".join(wanted)):
        wanted = [",".join(wanted)]
    chosen: dict[str, Results[Analysis]] = {}
    names: dict[str, list[str]] = {}
    for text in dict.fromkeys(wanted):
        if not (found := _matches(grouped, text)):
            known = (group_name(key) for results in grouped.values() for key in _keys(results))
            raise InputError(f"--group: the run has no group {text!r}. {suggestion(text, known)}")
        for name, key in found:
            title, own = f"{name}: {group_name(key)}", grouped[name].only(key)
            chosen[f"{title} {key!r}" if title in chosen else title] = own
            names.setdefault(name, []).append(_name_in_changes(own))
    record = run.record.model_copy(update={"name": f"{run.record.name}: {listing(wanted, most=3)}"})
    tables = {name: _concerning(table, names) for name, table in run.tables.items()}
    narrowed = replace(run, record=record, tables=tables, analyses={name: grouped[name] for name in names})
    verdict = run_verdict(narrowed, verdict_on(chosen))
    if verdict.tone == "pass" and record.tone != "pass":
        headline = "The checks found nothing in what is drawn here, but the run as a whole has warnings."
        advice = f"Read the run's own report too. It says: {record.headline}"
        verdict = replace(verdict, tone="warn", headline=headline, actions=[advice])
    sections = [Section(title, analysis_blocks(results)) for title, results in chosen.items()]
    return render_run(narrowed, verdict, sections_around(narrowed, sections))


def _keys(results: Results[Analysis]) -> Iterator[Key]:
    return results.load("groups", *map(named, results.keys)).iter_rows()


def _matches(analyses: dict[str, Results[Analysis]], text: str) -> list[tuple[str, Key]]:
    """Find the groups that are written so, as `Oslo / flat`, `Oslo,flat` or `city=Oslo,type=flat`."""
    found = []
    for name, results in analyses.items():
        for key in _keys(results):
            values = [value_text(value) for value in key]
            pairs = map("=".join, zip(results.options.by, values, strict=True))
            if text in (group_name(key), ",".join(values), ",".join(pairs)):
                found.append((name, key))
    return found


def _name_in_changes(group: Results[Analysis]) -> str:
    """The tables of changes hold a group's keys as polars writes them, and 7.0 as 7."""
    keys = group.load("groups", *map(named, group.keys))
    texts = (as_text(key).str.strip_suffix(".0" * key.dtype.is_float()).item() for key in keys)
    return group_name(tuple(texts))


def _concerning(table: pl.LazyFrame, names: dict[str, list[str]]) -> pl.LazyFrame:
    """Keep the rows about some groups of each analysis, and those about all of its rows or the whole run."""
    if not {"analysis", "group"} <= set(table.collect_schema()):
        return table
    analysis, group = pl.col("analysis"), pl.col("group")
    own = ((analysis == name) & (group.is_null() | group.is_in(groups)) for name, groups in names.items())
    return table.filter(pl.any_horizontal(analysis.is_null(), *own))
