"""What the reports of `decompose` and `forecast` share."""

from typing import Any

import polars as pl

from plumbstat.errors import counted
from plumbstat.job.series import SeriesAnalysis
from plumbstat.records.dataset import named
from plumbstat.records.results import Results
from plumbstat.report import charts
from plumbstat.report.alarms import alarms, in_full, worst_groups
from plumbstat.report.blocks import Text
from plumbstat.report.grids import Row
from plumbstat.report.numbers import how_many, listing_first, percent, value_text
from plumbstat.report.sampling import highest, ranking, rows_at

MOST_RANKED = 10
MOST_DRAWN = 4
MOST_NAMED = 3


def measure(options: SeriesAnalysis) -> str:
    """Name what the series holds."""
    if options.aggregate == "count":
        return "rows" if options.value is None else f"count of {options.value}"
    return f"{options.aggregate} of {options.value}" if options.aggregate else str(options.value)


def steps(count: int, row: Row) -> str:
    """Write a number of a series' steps, as in "12 months" or "96 steps of 15 minutes"."""
    size, _, unit = row["time_step"].partition(" ")
    return (
        counted(count, unit) if size == "1" else f"{counted(count, 'step')} of {size}" + f" {unit}" * (unit != "steps")
    )


def periods(row: Row) -> list[int]:
    return [row[name] for name in ("period", "second_period", "third_period") if row[name]]


def signed(share: float | None) -> str:
    return percent(share, 1, signed=True)


def ups_and_downs(changes: pl.Series) -> str:
    up, down = (how_many(len(changes.filter(moved))) for moved in (changes > 0, changes < 0))
    return f"up in {up} and down in {down}; the median change is {signed(changes.quantile(0.5, 'linear'))}"


def calendar_note(results: Results[SeriesAnalysis], row: Row) -> Text:
    text = f"{steps(row['n'], row)}, from {value_text(row['first_time'])} to {value_text(row['last_time'])}."
    if row["n_filled"]:
        how = "counted as zero" if results.options.gaps_are_zero else "were interpolated"
        text += f" Steps without a value ({row['n_filled']:,}) {how}."
    return Text(f"{text} {row['period_reason']} {row.get('model_reason', '')}".strip(), quiet=True)


def unfinished(results: Results[SeriesAnalysis]) -> list[str]:
    """Name the steps that were left out because the data covers only part of them."""
    reasons = results.load("exclusions", pl.col("reason").unique(maintain_order=True)).to_series()
    return [f"Left out: {reason}." for reason in reasons if "step, which" in reason]


def empty_steps(results: Results[SeriesAnalysis]) -> list[str]:
    """Name the steps at which no series has a row, which is how a closure and lost data both look."""
    if not results.load("metrics", pl.sum("n_filled")).item():
        return []
    forecast, row = results.options.kind == "forecast", results.first("metrics")
    rows = results.tables["history" if forecast else "components"]
    by_time = rows.group_by("time").agg(empty=pl.col("filled").all(), series=pl.len()).sort("time")
    times, empty, series = by_time.collect(engine="streaming")
    # Before most series begin, a gap in the first of them says nothing about the data.
    empty &= 2 * series > series.max()
    if not (count := int(empty.sum())):
        return []
    latest = [value_text(time) for time in times.filter(empty).reverse().head(MOST_NAMED)]
    fate = "count as zero" if results.options.gaps_are_zero else "are interpolated"
    text = f"No series has a row for {steps(count, row)}: {listing_first(latest, count)}. Such steps {fate}."
    if forecast and results.options.gaps_are_zero:
        cycle = int(results.load("metrics", pl.median("naive_period")).item())
        if empty.tail(cycle).sum() > empty.shift(cycle).tail(cycle).sum():
            text += " That lowers the last cycle, so the change against it is overstated."
    return [text]


def over_time(rows: pl.LazyFrame, column: str, count: int, colour: str = charts.BLUE) -> list[charts.Layer]:
    """Draw a column as a line or, where it has too many steps, as the range and the mean of each stretch."""
    if count <= charts.MOST_MARKS:
        shown = rows.select("time", column).collect()
        return [charts.line(shown["time"], shown[column], colour)]
    value, stretch = pl.col(column), pl.col("position") // -(-2 * count // charts.MOST_MARKS)
    figures = {"time": pl.col("time").min(), "low": value.min(), "mean": value.mean(), "high": value.max()}
    shown = (
        rows.select("time", column).with_row_index("position").group_by(stretch).agg(**figures).sort("time").collect()
    )
    return [
        charts.band(shown["time"], shown["low"], shown["high"], colour),
        charts.line(shown["time"], shown["mean"], colour),
    ]


def middle_range(values: pl.Series) -> pl.Series:
    """Pull the outer hundredths in, so that one wild series does not squeeze a histogram into a single bar."""
    values = values.drop_nulls()
    return values.clip(values.quantile(0.01), values.quantile(0.99)) if len(values) else values


def both_ends(metrics: pl.LazyFrame, column: str) -> pl.DataFrame:
    """Return the series with the highest and the lowest values of a column, the highest first."""
    known = metrics.drop_nulls(column)
    ranked = ranking(known, pl.col(column))
    return rows_at(known, pl.concat([ranked.head(MOST_RANKED), ranked.tail(MOST_RANKED)]).unique(maintain_order=True))


def first_to_draw(results: Results[SeriesAnalysis], change: str) -> list[tuple[Any, ...]]:
    """Return the keys of a few series worth a chart: those with the worst alarms, then with the largest change."""
    alarmed = in_full(results, worst_groups(alarms(results))["position"].head(MOST_DRAWN))
    moved = highest(results.tables["metrics"], pl.col(change).abs().fill_null(0), MOST_DRAWN)
    keys = [key for part in (alarmed, moved) for key in part.select(map(named, results.keys)).rows()]
    return list(dict.fromkeys(keys))[:MOST_DRAWN]
