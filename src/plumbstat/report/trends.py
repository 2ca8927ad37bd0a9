"""An analysis's metrics and coefficients across a job's runs."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

import polars as pl

from plumbstat.job.base import Analysis
from plumbstat.job.operations import Requirement
from plumbstat.records.results import Results
from plumbstat.records.run import StoredRun
from plumbstat.report import charts
from plumbstat.report.blocks import Block, Figure, Folded, Grid, Heading, Text
from plumbstat.report.numbers import number
from plumbstat.tables import tables_of

# The figures by which each kind is followed. A kind that is not listed shows the first of its metrics.
HEADLINE_METRICS = {
    "regress": {"r2": "R²", "rmse": "RMSE"},
    "classify": {"auc": "AUC", "brier": "Brier score"},
    "roc": {"auc": "AUC", "ks": "KS"},
    "decompose": {"trend_strength": "Trend strength", "seasonal_strength": "Seasonal strength"},
    "forecast": {"mase": "MASE", "coverage": "Coverage"},
}
MOST_LINES = 6
MOST_TERMS_DRAWN = 6
MOST_TERMS_LISTED = 100
MOST_RUNS_LISTED = 6


def headline_metrics(results: Results[Analysis]) -> dict[str, str]:
    """Give the title of each metric by which an analysis is followed."""
    table = tables_of(results.options.kind).get("metrics")
    figures = [column.name for column in table.columns if column.dtype == pl.Float64] if table else []
    return HEADLINE_METRICS.get(results.options.kind, {name: name for name in figures[:2]})


def followed_tables(run: StoredRun) -> StoredRun:
    """Keep only the tables that are followed across runs. This raises for one that cannot be opened."""
    analyses = {}
    for name, results in run.analyses.items():
        tables = {table: results.tables[table] for table in ("metrics", "coefficients") if table in results.tables}
        for table in tables.values():
            table.collect_schema()
        analyses[name] = replace(results, tables=tables)
    return replace(run, analyses=analyses)


def trend_blocks(name: str, runs: Sequence[StoredRun]) -> list[Block]:
    """Follow one analysis of the last run back through the runs in which it had the same kind."""
    newest = runs[-1].analyses[name]
    runs = [run for run in runs if name in run.analyses and run.analyses[name].options.kind == newest.options.kind]
    blocks: list[Block] = []
    if "metrics" in newest.tables:
        blocks += _metrics(name, runs)
    if "coefficients" in newest.tables:
        rows = _across(runs, name, "coefficients", "term", ["estimate", "conf_low", "conf_high"])
        label = "Log odds ratio" if newest.options.kind == "classify" else "Estimate"
        blocks += _coefficients(rows, label, grouped=bool(newest.keys))
    if blocks and any(run.analyses[name].options != newest.options for run in runs):
        blocks.insert(0, Text("The analysis's options changed during these runs, which may explain a step."))
    return blocks


def _across(runs: Sequence[StoredRun], name: str, table: str, line: str | None, figures: list[str]) -> pl.DataFrame:
    """Stack a row per run and line. Where there are groups, a figure is their median."""
    parts = [
        stored.group_by(line=pl.col(line) if line else pl.lit(""), maintain_order=True)
        .agg(pl.selectors.by_name(figures, require_all=False).cast(pl.Float64).median())
        .with_columns(run=pl.lit(position), as_of=pl.lit(run.record.as_of.replace(tzinfo=None)))
        # One run at a time, since each may hold millions of rows.
        .collect(engine="in-memory")
        for position, run in enumerate(runs)
        if (stored := run.analyses[name].tables.get(table)) is not None
    ]
    return pl.concat(parts, how="diagonal")


def _metrics(name: str, runs: Sequence[StoredRun]) -> list[Figure]:
    newest = runs[-1].analyses[name]
    meanings = tables_of(newest.options.kind)["metrics"].meanings
    required = [Requirement.model_validate(each) for each in runs[-1].record.job.get("require", ())]
    required = [each for each in required if each.analysis in (None, name)]
    titles = headline_metrics(newest)
    titles = titles | {each.metric: each.metric for each in required if each.metric and each.metric not in titles}
    rows = _across(runs, name, "metrics", next((key for key in ("split", "score") if key in meanings), None), [*titles])
    rows = rows.filter(pl.col("line").is_in(rows["line"].unique(maintain_order=True).tail(MOST_LINES).implode()))
    figures = []
    for metric, title in titles.items():
        if metric in rows and rows[metric].count():
            bounds = [bound for each in required if each.metric == metric for bound in each.bounds.values()]
            look_for = f"{meanings[metric]} Look for a step or a steady slide."
            look_for += " The dashed line is what the job requires." if bounds else ""
            heading = f"{title}, median of the groups" if newest.keys else title
            figures.append(_figure(heading, look_for, title, rows, metric, bounds=bounds))
    return figures


def _coefficients(rows: pl.DataFrame, label: str, grouped: bool) -> list[Block]:
    current = rows.filter(pl.col("run") == pl.col("run").max())
    clearness = (pl.col("estimate") / (pl.col("conf_high") - pl.col("conf_low"))).abs().fill_nan(None)
    drawn = current.drop_nulls("estimate").sort(
        pl.col("line") != "Intercept", clearness, descending=True, nulls_last=True
    )
    look_for = "The estimate and its interval. Look for a move that is large beside the band."
    if grouped:
        look_for = "The median of the groups' estimates. Look for a step or a steady slide."
    figures = [
        _figure(term, look_for, label, rows.filter(line=term), "estimate", band=not grouped)
        for term in drawn["line"].head(MOST_TERMS_DRAWN)
    ]
    recent = rows.select("run", "as_of").unique(maintain_order=True).tail(MOST_RUNS_LISTED)
    estimates = {(term, run): value for term, run, value in rows.select("line", "run", "estimate").iter_rows()}
    terms = current["line"].head(MOST_TERMS_LISTED)
    listed = Grid(
        ["Term", *(f"{when:%Y-%m-%d %H:%M}" for when in recent["as_of"])],
        [[term, *(number(estimates.get((term, run))) for run in recent["run"])] for term in terms],
        [False, *[True] * recent.height],
        note=f"The first {len(terms)} of {current.height:,} terms." if current.height > len(terms) else "",
    )
    return [Heading("Coefficients"), *figures, Folded("Each term's estimate in the last runs", [listed])]


def _figure(
    title: str,
    look_for: str,
    label: str,
    rows: pl.DataFrame,
    column: str,
    *,
    bounds: Sequence[float] = (),
    band: bool = False,
) -> Figure:
    times, values = rows["as_of"], rows[column]
    series = rows["line"] if rows["line"].n_unique() > 1 else None
    layers = [charts.line(times, values, series=series), charts.points(times, values, size=36, series=series)]
    if band:
        layers.insert(0, charts.band(times, rows["conf_low"], rows["conf_high"]))
    weeks_apart = times[-1] - times[0] > timedelta(days=4)
    for layer in layers:
        layer["encoding"]["x"]["axis"] = {"format": "%Y-%m-%d" if weeks_apart else "%d %b %H:%M", "tickCount": 4}
    layers += [charts.rule(y=bound) for bound in bounds]
    return charts.figure(title, look_for, *layers, x="As of", y=label, height=140, calm=True)
