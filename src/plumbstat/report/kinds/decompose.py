"""How a decomposition is shown."""

import polars as pl

from plumbstat.errors import counted, listing
from plumbstat.job.decompose import Decompose
from plumbstat.records.dataset import named
from plumbstat.records.results import Results
from plumbstat.report import charts
from plumbstat.report.blocks import Block, Fact, Facts, Heading, Text
from plumbstat.report.grids import Row, grid
from plumbstat.report.kinds import decompose_charts as draw
from plumbstat.report.kinds.series import (
    both_ends,
    calendar_note,
    empty_steps,
    first_to_draw,
    measure,
    middle_range,
    periods,
    signed,
    steps,
    unfinished,
    ups_and_downs,
)
from plumbstat.report.numbers import group_name, how_many, number, percent, value_text
from plumbstat.report.sampling import thinned
from plumbstat.tables.decompose import TABLES

MOST_OUTLIERS = 20
_HEADINGS = {
    "trend_change": "Change on the year",
    "latest_trend": "Latest trend",
    "trend_strength": "Trend strength",
    "seasonal_strength": "Seasonal strength",
    "n_outliers": "Outliers",
    "period": "Period",
    "model": "Model",
}


def findings(results: Results[Decompose]) -> list[str]:
    row, name = results.first("metrics"), measure(results.options)
    if results.count > 1:
        metrics = results.load("metrics", "period", "trend_change", "n_outliers")
        changes = metrics["trend_change"].drop_nulls()
        found = [f"Of {metrics.height:,} series of {name}, {how_many(metrics['period'].count())} have a season."]
        if len(changes):
            found.append(f"Against the {_year(row)} before, the trend is {ups_and_downs(changes)}.")
        if flagged := (metrics["n_outliers"] > 0).sum():
            found.append(f"There are outliers in {flagged:,} of the series.")
        return found + empty_steps(results) + unfinished(results)
    trend = f"The trend of {name} stands at {number(row['latest_trend'])}"
    if row["trend_change"] is not None:
        trend += f", {signed(row['trend_change'])} on the {_year(row)} before"
    found = [f"{trend}.", _season_in_words(results, row)]
    if row["n_outliers"]:
        which = ", the largest" * (row["n_outliers"] > 1)
        largest = f"{which} at {value_text(_outliers(results)['time'][0])}" if results.raw_rows else ""
        found.append(f"The series has {counted(row['n_outliers'], 'outlier')}{largest}.")
    return found + unfinished(results)


def _year(row: Row) -> str:
    return "cycle" if isinstance(row["last_time"], int) else "year"


def _season_in_words(results: Results[Decompose], row: Row) -> str:
    if not periods(row):
        return row["period_reason"]
    indices = results["seasonal_indices"].filter(pl.col("period") == row["period"])
    places = sorted(zip(indices["latest_index"], draw.place_names(indices), strict=True))
    (low, trough), (high, peak) = places[0], places[-1]
    high_text, low_text = (f"+{number(high)}", number(low))
    if row["model"] == "multiplicative":
        high_text, low_text = percent(high - 1, signed=True), percent(low - 1, signed=True)
    strength = (
        "strong" if row["seasonal_strength"] >= 0.6 else "moderate" if row["seasonal_strength"] >= 0.3 else "weak"
    )
    return (
        f"A {strength} season repeats every {listing(steps(period, row) for period in periods(row))}. "
        f"Its peak is {peak} ({high_text} against the trend) and its low is {trough} ({low_text})."
    )


def detail(results: Results[Decompose]) -> list[Block]:
    row = results["metrics"].row(0, named=True)
    method = "STL" if row["method"] == "stl" else "moving averages"
    facts = [
        Fact("Period", listing(f"{period:,}" for period in periods(row)) or "none", f"{row['model']}, by {method}"),
        Fact("Trend strength", f"{row['trend_strength']:.2f}", "0 is none, 1 is all trend"),
        Fact("Seasonal strength", f"{row['seasonal_strength']:.2f}", "0 is none, 1 is all season"),
        Fact("Outliers", f"{row['n_outliers']:,}", f"among {counted(row['n'], 'step')}"),
    ]
    return [
        Facts(facts),
        calendar_note(results, row),
        *draw.panels(results, row),
        *draw.patterns(results, row),
        *draw.periodogram(results, row),
        *draw.years(results, _year(row)),
        *_outlier_list(results, []),
    ]


def overview(results: Results[Decompose]) -> list[Block]:
    whole, year = results.tables["metrics"], _year(results.first("metrics"))
    metrics = results.load("metrics", "period", "trend_change", "n_outliers")
    facts = [
        Fact("Series", f"{metrics.height:,}", f"of {counted(results.count, 'group')}"),
        Fact("With a season", f"{metrics['period'].count():,}"),
        Fact("Median trend change", signed(metrics["trend_change"].quantile(0.5, "linear")), f"on the {year} before"),
        Fact("With outliers", f"{(metrics['n_outliers'] > 0).sum():,}", "about 1 in 100 would by chance"),
    ]
    strengths = thinned(whole.select("trend_strength", "seasonal_strength"))
    kinds = whole.group_by("time_step", "period", "model").agg(n=pl.len()).collect()
    kinds = kinds.sort("n", "time_step", "period", "model", descending=[True, False, False, False])
    blocks: list[Block] = [
        Facts(facts),
        charts.figure(
            "What drives each series",
            "A dot for each series. Those at the right follow a trend, those at the top a season.",
            charts.points(strengths["trend_strength"], strengths["seasonal_strength"]),
            x="Trend strength",
            y="Seasonal strength",
            x_scale={"domain": [0, 1]},
            y_scale={"domain": [0, 1]},
        ),
    ]
    if metrics["trend_change"].count():
        blocks += [
            charts.figure(
                f"Change of the trend on the {year}",
                "Series to the right of the line are growing, those to the left shrinking.",
                charts.histogram(middle_range(metrics["trend_change"])),
                charts.rule(x=0),
                x="Change",
                y="Series",
                percent="x",
            ),
            Heading("Fastest growing and shrinking"),
            grid(
                both_ends(whole, "trend_change"),
                _HEADINGS,
                TABLES["metrics"],
                keys=results.keys,
                formats={"trend_change": signed},
            ),
        ]
    return [
        *blocks,
        *_outlier_list(results, results.keys),
        Heading("First to look at"),
        *(draw.summary(results.only(key), group_name(key)) for key in first_to_draw(results, "trend_change")),
        Heading("Periods and models"),
        grid(kinds, {"time_step": "Step", "period": "Period", "model": "Model", "n": "Series"}, most=10),
    ]


def digest(results: Results[Decompose]) -> tuple[pl.DataFrame, dict[str, str]]:
    shown = results.load("metrics", *map(named, results.keys), *_HEADINGS)
    return shown.with_columns(pl.col("trend_change") * 100), _HEADINGS | {"trend_change": "Change on the year, %"}


def _outliers(results: Results[Decompose]) -> pl.DataFrame:
    size = pl.col("outlier_score").abs()
    largest = results.tables["components"].filter("outlier").top_k(MOST_OUTLIERS, by=size).collect()
    return largest.sort(size, "time", descending=True)


def _outlier_list(results: Results[Decompose], keys: list[str]) -> list[Block]:
    total = results.load("metrics", pl.sum("n_outliers")).item()
    if not (total and results.raw_rows):
        return []
    headings = {
        "time": "Time",
        "observed": "Observed",
        "trend": "Trend",
        "seasonal": "Seasonal",
        "outlier_score": "Score",
    }
    rest = f" These are the largest {MOST_OUTLIERS} of {total:,}." if total > MOST_OUTLIERS else ""
    return [
        Heading("Outliers"),
        Text(f"Values too far from the trend and season to be chance, the furthest first.{rest}", quiet=True),
        grid(_outliers(results), headings, TABLES["components"], keys=keys, formats={"time": value_text}),
    ]
