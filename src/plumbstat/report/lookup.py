"""The table in which any group can be looked up, kept within its share of the page's size."""

import shlex
from collections.abc import Callable
from dataclasses import replace
from itertools import accumulate

import polars as pl
from markupsafe import escape

from plumbstat.errors import counted
from plumbstat.job.base import Analysis
from plumbstat.records.dataset import named
from plumbstat.records.results import Results
from plumbstat.report.alarms import IS_ALARM, in_full
from plumbstat.report.blocks import Block, Folded, Grid, Text
from plumbstat.report.grids import grid
from plumbstat.report.keys import group_names, in_order
from plumbstat.tables import tables_of

Digest = Callable[[Results[Analysis]], tuple[pl.DataFrame, dict[str, str]]]

MOST_UNFOLDED = 30
MOST_LISTED = 20_000
# The bytes that all of a page's lookups may take together, which leaves the rest of 5 MB to the charts.
ROOM = 3_500_000


def lookup(results: Results[Analysis], digest: Digest, worst: pl.DataFrame, room: int) -> Block:
    """List every group, skipped ones too. Where not all fit, the `worst` and the skipped take the places."""
    keys, table = results.tables["groups"].select(map(named, results.keys)), None
    if results.count <= MOST_LISTED:
        table = _table(results, digest, in_order(keys.collect(), results.keys))
    if table is None or _fitting(table, room) < results.count:
        chosen = _most_wanted(results, worst)
        table = _table(results.among(chosen), digest, chosen)
        table = replace(table, rows=table.rows[: _fitting(table, room)])
    example = shlex.quote(group_names(keys.head(1).collect(), results.keys)[0])
    command = f"plumbstat report RUN_DIR --group {example}"
    if len(table.rows) == results.count:
        advice = f"Search with the browser's Find. To draw one in full: {command}"
        summary = f"Look up any of the {counted(results.count, 'group')}"
        return Folded(summary, [Text(advice, quiet=True), table], open=results.count <= MOST_UNFOLDED)
    advice = (
        f"To keep this page small, {counted(results.count - len(table.rows), 'group is', 'groups are')} not listed. "
        "Those with the worst alarms come first. The Parquet tables have every group, and this "
        f"draws any one in full, listed or not: {command}"
    )
    return Folded(f"Look up {len(table.rows):,} of the {results.count:,} groups", [Text(advice), table])


def _most_wanted(results: Results[Analysis], worst: pl.DataFrame) -> pl.DataFrame:
    groups = results.tables["groups"]
    parts = [
        in_full(results, worst["position"].head(MOST_LISTED)).lazy(),
        groups.filter(status="skipped").head(MOST_LISTED // 2),
        groups.filter(status="ok").head(MOST_LISTED),
    ]
    keys = pl.concat(part.select(map(named, results.keys)).collect() for part in parts)
    return keys.unique(maintain_order=True).head(MOST_LISTED)


def _table(results: Results[Analysis], digest: Digest, listed: pl.DataFrame) -> Grid:
    figures, headings = digest(results)
    keys = [named(key) for key in results.keys]
    titles = pl.col("check").unique(maintain_order=True).str.replace_all("_", " ").str.join(", ")
    alarmed = results.tables["checks"].filter(IS_ALARM).select(*keys, "check").collect().group_by(keys).agg(titles)
    skipped = results.tables["groups"].filter(status="skipped").select(*keys, check=pl.lit("skipped")).collect()
    for part in (figures, pl.concat([alarmed, skipped])):
        listed = listed.join(part, on=keys, how="left", nulls_equal=True, maintain_order="left")
    listed = listed.with_columns(pl.col("check").fill_null("none"))
    metrics = tables_of(results.options.kind).get("metrics")
    return grid(listed, {**headings, "check": "Alarms"}, metrics, keys=results.keys, most=MOST_LISTED)


def _fitting(table: Grid, room: int) -> int:
    """Count the first rows whose HTML fits."""
    sizes = (len(escape("".join(map(str, row))).encode()) + len("<td>") * (len(row) + 1) for row in table.rows)
    return sum(total <= room for total in accumulate(sizes))
