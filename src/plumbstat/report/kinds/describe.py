"""How `describe` is shown."""

from dataclasses import replace
from typing import Any

import polars as pl

from plumbstat.errors import counted, listing
from plumbstat.job.describe import Describe
from plumbstat.records.dataset import named
from plumbstat.records.results import Results
from plumbstat.report import charts
from plumbstat.report.blocks import Block, Figure, Folded, Grid, Heading, Text
from plumbstat.report.grids import grid
from plumbstat.report.heatmap import heatmap
from plumbstat.report.keys import group_names, in_order
from plumbstat.report.numbers import could_be_years, number, percent
from plumbstat.tables.describe import TABLES

MOST_ROWS = 1000
MOST_CHARTS = 16
MOST_BARS = 10
MOST_IN_MATRIX = 12
MOST_PAIRS = 15
MOST_GROUPS_NAMED = 24
MOST_IN_DIGEST = 5

_NUMERIC = pl.col("holds").is_in(["numbers", "true/false"])
_COUNTS = {"column": "Column", "n": "Values", "missing": "Missing"}
_SPREAD = {"mean": "Mean", "std_dev": "Std. dev.", "minimum": "Lowest", "p25": "25%", "median": "Median", "p75": "75%"}
_MEANS = {"column": "Column", "mean": "Mean", "mean_low": "From", "mean_high": "To", "geometric_mean": "Geometric"}


def findings(results: Results[Describe]) -> list[str]:
    missing = results.tables["columns"].group_by("column", maintain_order=True).agg(pl.sum("missing")).collect()
    within = f" in {counted(results.count, 'group')}" if results.count > 1 else ""
    gaps, rows = missing.filter(pl.col("missing") > 0)["column"], results.load("groups", pl.sum("rows_read")).item()
    found = [
        f"{counted(rows, 'row')}{within}, and {counted(missing.height, 'column')}. "
        + (f"Values are missing in {listing(gaps, most=4)}." if len(gaps) else "No value is missing.")
    ]
    if results.count > 1:
        for pair in _pairs_across_groups(results).head(1).iter_rows(named=True):
            found.append(
                f"The strongest correlation within groups is between {pair['column']} and {pair['other']}: its median "
                f"is {pair['correlation']:z.2f}, and it is beyond chance in {counted(pair['clear'], 'group')}."
            )
        return found
    columns = _columns(results).collect()
    found += [
        f"{row['column']} has a median of {_value(row['median'])}, and half of its values lie between "
        f"{_value(row['p25'])} and {_value(row['p75'])}."
        for row in columns.filter(pl.col("holds") == "numbers", pl.col("median").is_not_null()).iter_rows(named=True)
        if results.options.columns and columns.height <= 3
    ]
    pairs = _strongest_first(results["correlations"].drop_nulls("p_adjusted"))
    for pair in pairs.filter(_beyond_chance(results)).head(1).iter_rows(named=True):
        return [
            *found,
            f"The strongest clear correlation is {pair['correlation']:.2f}: where {pair['column']} is higher, "
            f"{pair['other']} tends to be {'higher' if pair['correlation'] > 0 else 'lower'}. It need not be causal.",
        ]
    return [*found, "No correlation is stronger than chance would explain."] if pairs.height else found


def detail(results: Results[Describe]) -> list[Block]:
    columns, table = _columns(results).collect(), TABLES["columns"]
    blocks: list[Block] = []
    if (numbers := columns.filter(_NUMERIC)).height:
        spread = _COUNTS | _SPREAD | {"maximum": "Highest"}
        if not results.raw_rows:
            ends = {"minimum": ("p05", "5%"), "maximum": ("p95", "95%")}
            spread = dict(ends.get(name, (name, heading)) for name, heading in spread.items())
        means = _MEANS | {"harmonic_mean": "Harmonic"}
        means |= {"weighted_mean": f"Weighted by {results.options.weights}"} if results.options.weights else {}
        whole = dict.fromkeys(list(spread)[1:], _value)
        blocks += [
            Heading("Numbers"),
            _plain_years(grid(numbers, spread, table, formats=whole, most=MOST_ROWS), numbers, start=len(_COUNTS)),
            Heading("Means"),
            _plain_years(grid(numbers, means | {"skewness": "Skewness"}, table, most=MOST_ROWS), numbers, start=1),
        ]
    if (others := columns.filter(~_NUMERIC)).height:
        headings = _COUNTS | {"holds": "Holds", "distinct": "Distinct"}
        if others["earliest"].count() and results.raw_rows:
            headings |= {"earliest": "Earliest", "latest": "Latest"}
        blocks += [Heading("Text and times"), grid(others, headings, table, most=MOST_ROWS)]
    return blocks + _distributions(results) + _correlations(results)


def overview(results: Results[Describe]) -> list[Block]:
    columns, mean = _columns(results), pl.col("mean")
    means: dict[str, Any] = {"lowest": mean.min(), "middle": mean.median(), "highest": mean.max()}
    counts = columns.group_by("column", maintain_order=True).agg(pl.sum("n", "missing")).collect()
    each = columns.select(pl.col("column").cast(pl.Categorical), mean).collect()
    spread = each.group_by("column", maintain_order=True)
    summary = counts.hstack(spread.agg(**means).drop("column"))
    headings = _COUNTS | {"lowest": "Lowest group mean", "middle": "Median group mean", "highest": "Highest group mean"}
    blocks: list[Block] = [grid(summary, headings, TABLES["columns"], most=MOST_ROWS)]
    drawn = summary.drop_nulls("middle")["column"].head(MOST_CHARTS // 2)
    blocks += [_means_by_group(columns.filter(column=name).drop_nulls("mean"), results.keys, name) for name in drawn]
    if (pairs := _pairs_across_groups(results)).height:
        headings = {"column": "Column", "other": "With", "correlation": "Median correlation"}
        headings |= {"lowest": "Lowest", "highest": "Highest", "clear": "Groups beyond chance"}
        formats = dict.fromkeys(("correlation", "lowest", "highest"), _two_places)
        blocks += [Heading("Correlations within groups"), grid(pairs, headings, formats=formats, most=MOST_PAIRS)]
    return blocks


def digest(results: Results[Describe]) -> tuple[pl.DataFrame, dict[str, str]]:
    columns = _columns(results).collect()
    frame = results["groups"].select(*map(named, results.keys), "rows_used")
    headings = {"rows_used": "Rows"}
    for position, name in enumerate(columns.filter(_NUMERIC)["column"].unique(maintain_order=True)[:MOST_IN_DIGEST]):
        helper = f"__plumbstat_mean_{position}__"
        frame, headings[helper] = frame.hstack([columns.filter(column=name)["mean"].alias(helper)]), f"Mean {name}"
    return frame, headings


def _columns(results: Results[Describe]) -> pl.LazyFrame:
    """The table `columns`, without the figures of too few values to be shown."""
    return results.tables["columns"].with_columns(pl.when(pl.col("n") >= results.fewest_shown).then(pl.col(pl.Float64)))


def _plain_years(table: Grid, columns: pl.DataFrame, start: int) -> Grid:
    """Take the commas out of the rows on columns of years, from the cell `start` on."""
    rows = [
        [*row[:start], *(str(cell).replace(",", "") for cell in row[start:])] if could_be_years(*ends) else row
        for row, ends in zip(table.rows, columns.select("minimum", "maximum").rows(), strict=False)
    ]
    return replace(table, rows=rows)


def _distributions(results: Results[Describe]) -> list[Block]:
    enough = pl.col("n") >= results.fewest_shown
    bins, levels = results["histograms"], results["frequencies"].filter(enough)
    named_in_either = pl.col("column").is_in([*bins["column"].unique(), *levels["column"].unique()])
    drawable = results["columns"].filter(named_in_either, enough)
    figures = [
        _histogram(row, bins.filter(column=row["column"]))
        if row["holds"] == "numbers"
        else _bars(row, levels.filter(column=row["column"]).head(MOST_BARS))
        for row in drawable.head(MOST_CHARTS).iter_rows(named=True)
    ]
    note = f"The first {MOST_CHARTS} of {drawable.height:,} columns are drawn. Name others under columns to see them."
    rest = [Text(note, quiet=True)] if drawable.height > MOST_CHARTS else []
    return [Heading("Distributions"), *figures, *rest] if figures else []


def _histogram(column: dict[str, Any], bins: pl.DataFrame) -> Figure:
    near, far = bins.filter(~pl.col("far_tail")), int(bins.filter("far_tail")["n"].sum())
    return charts.figure(
        column["column"],
        "Look for a long tail, a second peak or a pile at one value. The dashed line is the median."
        + (f" Not drawn: {counted(far, 'value')} far from the rest." if far else ""),
        charts.bins(near["bin_low"], near["bin_high"], near["n"]),
        charts.rule(x=column["median"], colour=charts.INK),
        x=column["column"],
        y="Rows",
        height=150,
    )


def _bars(column: dict[str, Any], levels: pl.DataFrame) -> Figure:
    rest = f" These are the commonest {levels.height} of {column['distinct']:,}." * (column["distinct"] > levels.height)
    return charts.figure(
        column["column"],
        f"Look for rare values and for two spellings of one. The commonest has {percent(levels['share'][0])}.{rest}",
        charts.bars(levels["share"], levels["common_value"]),
        x="Share of the values",
        y=None,
        height=max(60, 20 * levels.height),
        percent="x",
    )


def _correlations(results: Results[Describe]) -> list[Block]:
    pairs = _strongest_first(results["correlations"].drop_nulls("correlation"))
    if pairs.is_empty():
        return []
    headings = {"column": "Column", "other": "With", "n": "Rows", "correlation": "Correlation"}
    headings |= {"conf_low": "From", "conf_high": "To", "p_value": "p", "p_adjusted": "Adjusted p"}
    formats = dict.fromkeys(("correlation", "conf_low", "conf_high"), _two_places)
    table = grid(pairs, headings, TABLES["correlations"], formats=formats, most=MOST_PAIRS)
    if pairs.height < 3:
        return [Heading("Correlations"), table]
    return [Heading("Correlations"), _matrix(results, pairs), Folded("The strongest pairs, with intervals", [table])]


def _matrix(results: Results[Describe], strongest_first: pl.DataFrame) -> Figure:
    involved = strongest_first.select(pl.concat_list("column", "other").explode().unique(maintain_order=True))
    shown = involved.to_series().head(MOST_IN_MATRIX).to_list()
    cells = results["correlations"].filter(pl.col("column").is_in(shown), pl.col("other").is_in(shown))
    some = f" These are the {len(shown)} columns with the strongest ones." if involved.height > len(shown) else ""
    return heatmap(
        "Pairs of columns",
        f"Blue pairs rise together; in orange ones, one falls as the other rises. Pale is no straight-line link.{some}",
        (cells["column"], cells["other"], cells["correlation"]),
        list(map(_two_places, cells["correlation"])),
        reach=1,
    )


def _means_by_group(groups: pl.LazyFrame, keys: list[str], name: str) -> Figure:
    title, means = f"Mean {name} by group", groups.select("mean").collect().to_series()
    if len(means) > MOST_GROUPS_NAMED:
        look_for = "Look for groups far from the rest, or for two heaps."
        return charts.figure(title, look_for, charts.histogram(means), x=f"Mean {name}", y="Groups", height=150)
    rows = in_order(groups.collect(), keys)
    names = group_names(rows, keys)
    marks = charts.intervals(names, rows["mean"], rows["mean_low"], rows["mean_high"])
    look_for = "Groups whose intervals do not overlap differ by more than chance."
    return charts.figure(title, look_for, *marks, x=f"Mean {name}", y=None, height=22 * len(names) + 20)


def _pairs_across_groups(results: Results[Describe]) -> pl.DataFrame:
    r = pl.col("correlation")
    known = results.tables["correlations"].drop_nulls("correlation")
    pairs = known.select(pl.col("column", "other").cast(pl.Categorical), r, clear=_beyond_chance(results)).collect()
    by_pair = pairs.group_by("column", "other", maintain_order=True)
    return _strongest_first(by_pair.agg(r.median(), pl.sum("clear"), lowest=r.min(), highest=r.max()))


def _beyond_chance(results: Results[Describe]) -> pl.Expr:
    return pl.col("p_adjusted") < 1 - results.options.level


def _strongest_first(pairs: pl.DataFrame) -> pl.DataFrame:
    return pairs.sort(pl.col("correlation").abs(), descending=True, maintain_order=True)


def _value(value: float | None) -> str:
    """Write a whole number as the data has it, without decimals."""
    return number(int(value) if value is not None and abs(value) < 1e12 and value == int(value) else value)


def _two_places(value: float | None) -> str:
    return number(None) if value is None else f"{value:z.2f}"
