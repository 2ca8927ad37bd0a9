"""How a forecast is shown."""

import polars as pl

from plumbstat.errors import counted
from plumbstat.job.forecast import Forecast
from plumbstat.records.dataset import named
from plumbstat.records.results import Results
from plumbstat.report import charts
from plumbstat.report.blocks import Block, Fact, Facts, Figure, Folded, Heading, Text
from plumbstat.report.grids import Format, Row, grid
from plumbstat.report.kinds.series import (
    MOST_RANKED,
    both_ends,
    calendar_note,
    empty_steps,
    first_to_draw,
    measure,
    middle_range,
    over_time,
    periods,
    signed,
    steps,
    unfinished,
    ups_and_downs,
)
from plumbstat.report.numbers import group_name, how_many, interval, number, percent, value_text
from plumbstat.report.sampling import highest
from plumbstat.tables.forecast import TABLES

_METHODS = {
    "combined": "Any season is carried forward, and the rest is an average of exponential smoothing methods.",
    "intermittent": "Many steps are zero, so the forecast is the mean demand per step, smoothed slowly.",
    "repeating": "The series repeats itself exactly between changes, so its last cycle or value is repeated.",
    "seasonal naive": "There is less than two cycles of history, so the last cycle is repeated.",
    "naive": "There are very few values, so the last is repeated.",
    "constant": "The series has not varied, so its value is repeated.",
    "discontinued": "The series has been zero for unusually long, so it is forecast to stay there.",
}
# Errors within this share of the naive forecast's count as equal to them.
LEVEL_WITH_NAIVE = 0.01
_TESTED = pl.col("naive_mase") > 0
_SCORES = {"mase": "MASE", "naive_mase": "Naive MASE", "bias": "Bias", "coverage": "Coverage"}
_HEADINGS = {"forecast_change": "Change", "forecast_mean": "Mean forecast", **_SCORES, "method": "Method"}
_FORMATS: dict[str, Format] = {
    "forecast_change": signed,
    "coverage": percent,
    "time": value_text,
    "last_time": value_text,
}


def findings(results: Results[Forecast]) -> list[str]:
    row, name, level = results.first("metrics"), measure(results.options), f"{100 * results.options.level:g}%"
    metrics = results.load("metrics", "mase", "naive_mase", "coverage", "forecast_change")
    tested = metrics.filter(_TESTED)
    if results.count > 1:
        found = [f"There are forecasts of {name} for {metrics.height:,} series, {_horizon(results, row)} ahead."]
        if len(changes := metrics["forecast_change"].drop_nulls()):
            found.append(f"Against the last cycle, the forecast is {ups_and_downs(changes)}.")
        if tested.height:
            found += _against_naive(metrics, level)
        return found + _unseen_season(results) + empty_steps(results) + unfinished(results)
    first = results["forecasts"].row(0, named=True)
    found = [
        f"The forecast of {name} for {value_text(first['time'])} is {number(first['forecast'])} "
        f"({level} interval {interval(first['low'], first['high'])}).",
        f"Over the next {_horizon(results, row)} it averages {number(row['forecast_mean'])}"
        + ("." if row["forecast_change"] is None else f", {signed(row['forecast_change'])} on {_baseline(row)}."),
    ]
    if row["method"] != "combined":
        found.append(_METHODS[row["method"]])
    if row["n_outliers"]:
        found.append(f"It passes over {counted(row['n_outliers'], 'one-off spike')} in the history.")
    if tested.height:
        gain = 1 - row["mase"] / row["naive_mase"]
        found.append(
            f"In backtests its errors were {abs(gain):.0%} {'smaller' if gain >= 0 else 'larger'} than those of the "
            f"{'seasonal ' * (row['naive_period'] > 1)}naive forecast, and its intervals held "
            f"{row['coverage']:.0%} of the actual values."
        )
    return found + unfinished(results)


def _against_naive(metrics: pl.DataFrame, level: str) -> list[str]:
    gain = pl.col("naive_mase") - pl.col("mase")
    margin = LEVEL_WITH_NAIVE * pl.col("naive_mase") + 1e-9
    wins, losses, tested, coverage = metrics.select(
        wins=(gain > margin).sum(), losses=(gain < -margin).sum(), tested=gain.count(), coverage=pl.mean("coverage")
    ).row(0)
    ties = f", matched it in {tested - wins - losses:,}" * (tested > wins + losses)
    found = [
        f"In backtests they beat the seasonal naive forecast in {how_many(wins)} of {tested:,} series{ties} and lost "
        f"to it in {how_many(losses)}. Their {level} intervals held {coverage:.0%} of the actual values."
    ]
    advice = "The forecasts lost in most series, so repeating the last cycle may serve better on this data."
    return found + [advice] * (2 * losses > tested)


def _horizon(results: Results[Forecast], row: Row) -> str:
    count = results.tables["forecasts"].select(pl.col("steps_ahead").max()).collect().item()
    return (
        steps(count, row) if results.load("metrics", pl.n_unique("time_step")).item() == 1 else counted(count, "step")
    )


def _baseline(row: Row) -> str:
    return (
        f"the same times in the last {steps(row['naive_period'], row)}" if row["naive_period"] > 1 else "the last value"
    )


def _unseen_season(results: Results[Forecast]) -> list[str]:
    too_short = pl.col("period_reason").str.starts_with("The series is too short")
    short, count = results.load("metrics", too_short.sum(), pl.len()).row(0)
    if 2 * short < count:
        return []
    return [f"{short:,} series are too short to learn a season from, which takes two cycles. Allow for any they have."]


def detail(results: Results[Forecast]) -> list[Block]:
    row, forecasts = results["metrics"].row(0, named=True), results["forecasts"]
    facts = [
        Fact("Mean forecast", number(row["forecast_mean"]), f"over {_horizon(results, row)}"),
        Fact("Change", signed(row["forecast_change"]), f"on {_baseline(row)}"),
        Fact("MASE", number(row["mase"]), f"lower is better; naive has {number(row['naive_mase'])}"),
        Fact("Coverage", percent(row["coverage"]), f"in backtests, of {100 * results.options.level:g}% intended"),
    ]
    headings = {"time": "Time", "forecast": "Forecast", "low": "Low", "high": "High"}
    return [
        Facts(facts),
        _fan(results, "Forecast", wide=True),
        Text(_METHODS[row["method"]], quiet=True),
        calendar_note(results, row),
        Folded(
            "The forecast step by step", [grid(forecasts, headings, TABLES["forecasts"], formats=_FORMATS, most=100)]
        ),
        *_backtests(results),
    ]


def _fan(results: Results[Forecast], title: str, wide: bool = False) -> Figure:
    row, future = results["metrics"].row(0, named=True), results["forecasts"]
    count = min(row["n"], max(4 * future.height, 3 * min(periods(row), default=0), 60 if wide else 36))
    shown = future.gather_every(-(-future.height // charts.MOST_MARKS))
    layers = [charts.band(shown["time"], shown["low"], shown["high"]), charts.line(shown["time"], shown["forecast"])]
    if future.height == 1:
        whisker = charts.layer(
            {"type": "rule", "color": charts.BLUE}, x=shown["time"], y=shown["low"], y2=shown["high"]
        )
        layers = [whisker, charts.points(shown["time"], shown["forecast"], size=40)]
    look_for = (
        f"The forecast is blue, and each value should fall in its band {100 * results.options.level:g}% of the time."
    )
    if results.raw_rows:
        past = results.tables["history"].tail(count)
        spikes = past.filter("outlier").tail(100).collect()
        layers = [*over_time(past, "observed", count, charts.INK), *layers]
        if spikes.height:
            layers.append(charts.points(spikes["time"], spikes["observed"], charts.RED, size=40))
            look_for += " Red dots are spikes that it passes over."
        look_for += " See whether it continues the recent past, in black." * wide
    return charts.figure(
        title, look_for, *layers, x=None, y=measure(results.options), wide=wide, height=260 if wide else 180
    )


def _backtests(results: Results[Forecast]) -> list[Block]:
    if results["backtests"].is_empty():
        return []
    headings = {"last_time": "Data up to", "n": "Steps", "method": "Method", **_SCORES, "naive_bias": "Naive bias"}
    blocks: list[Block] = [
        Heading("Backtests"),
        Text("Each is the whole forecast made again from earlier data alone, and compared with what followed.", True),
        grid(results["backtests"], headings, TABLES["backtests"], formats=_FORMATS, most=10),
    ]
    latest = results["backtest_forecasts"].filter(pl.col("backtest") == 1)
    if not results.raw_rows or latest.height < 2:
        return blocks
    latest = latest.gather_every(-(-3 * latest.height // charts.MOST_MARKS))
    chart = charts.figure(
        "The latest backtest",
        "The actual values, in black, should stay in the band and nearer the blue forecast than the dashed naive one.",
        charts.band(latest["time"], latest["low"], latest["high"]),
        charts.line(latest["time"], latest["naive_forecast"], charts.GREY, dashed=True),
        charts.line(latest["time"], latest["forecast"]),
        charts.line(latest["time"], latest["actual"], charts.INK),
        x=None,
        y=measure(results.options),
        wide=True,
        height=180,
    )
    return [*blocks, chart]


def overview(results: Results[Forecast]) -> list[Block]:
    whole, keys = results.tables["metrics"], results.keys
    metrics = results.load("metrics", "method", "mase", "naive_mase", "coverage", "forecast_change")
    mase, naive, coverage, change = metrics.select(
        pl.col("mase", "naive_mase").median(), pl.col("coverage").mean(), pl.col("forecast_change").median()
    ).row(0)
    facts = [
        Fact("Series", f"{metrics.height:,}", f"of {counted(results.count, 'group')}"),
        Fact("Median change", signed(change), "on the last cycle"),
        Fact("Median MASE", number(mase), f"lower is better; naive has {number(naive)}"),
        Fact("Coverage", percent(coverage), f"in backtests, of {100 * results.options.level:g}% intended"),
    ]
    loss = pl.col("mase") / pl.col("naive_mase")
    tested = metrics.filter(_TESTED)
    methods = (
        metrics.group_by("method")
        .agg(pl.col("mase", "naive_mase").median(), n=pl.len())
        .sort("n", "method", descending=True)
    )
    figures: list[Block] = []
    ranked: list[Block] = []
    if metrics["forecast_change"].count():
        title, look_for = "Forecast change", "Series to the right of the line are forecast above their last cycle."
        bars = charts.histogram(middle_range(metrics["forecast_change"]))
        figures.append(charts.figure(title, look_for, bars, charts.rule(x=0), x="Change", y="Series", percent="x"))
        movers = grid(both_ends(whole, "forecast_change"), _HEADINGS, TABLES["metrics"], keys=keys, formats=_FORMATS)
        ranked += [Heading("Largest rises and falls"), movers]
    if tested.height:
        title, look_for = "Backtest error", "Series to the left of the line beat the seasonal naive forecast."
        bars = charts.histogram(middle_range(tested.select(loss).to_series()))
        figures.append(charts.figure(title, look_for, bars, charts.rule(x=1), x="MASE over naive MASE", y="Series"))
        hardest = grid(
            highest(whole.filter(_TESTED), loss, MOST_RANKED), _HEADINGS, TABLES["metrics"], keys=keys, formats=_FORMATS
        )
        ranked += [Heading("Weakest against the seasonal naive forecast"), hardest]
    return [
        Facts(facts),
        *figures,
        *ranked,
        Heading("First to look at"),
        *(_fan(results.only(key), group_name(key)) for key in first_to_draw(results, "forecast_change")),
        Heading("Methods"),
        grid(methods, {"method": "Method", "n": "Series", "mase": "Median MASE", "naive_mase": "Median naive MASE"}),
        Text(" ".join(f"{method.capitalize()}: {_METHODS[method]}" for method in methods["method"]), quiet=True),
    ]


def digest(results: Results[Forecast]) -> tuple[pl.DataFrame, dict[str, str]]:
    shown = results.load("metrics", *map(named, results.keys), *_HEADINGS)
    headings = _HEADINGS | {"forecast_change": "Change, %", "coverage": "Coverage, %"}
    return shown.with_columns(pl.col("forecast_change", "coverage") * 100), headings
