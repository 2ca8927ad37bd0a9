"""The charts of one decomposed series."""

from dataclasses import replace
from typing import Any

import polars as pl

from plumbstat.job.decompose import Decompose
from plumbstat.records.results import Results
from plumbstat.report import charts
from plumbstat.report.blocks import Figure
from plumbstat.report.grids import Row
from plumbstat.report.kinds.series import measure, over_time, periods, steps

PANEL_HEIGHT = 130
MOST_NAMED_PLACES = 31
MOST_YEARS = 40
MOST_MARKED = 100


def summary(results: Results[Decompose], title: str, wide: bool = False) -> Figure:
    """Draw the series with its trend and outliers."""
    rows, count = results.tables["components"], results["metrics"]["n"][0]
    layers, look_for = over_time(rows, "trend", count, charts.ORANGE), "The trend, free of season and noise."
    if results.raw_rows:
        layers = [*over_time(rows, "observed", count), *layers, *_marks(rows, "observed")]
        look_for = "The data in blue and its trend in orange. Any red dots are outliers."
    return charts.figure(title, look_for, *layers, x=None, y=measure(results.options), wide=wide, height=180)


def panels(results: Results[Decompose], row: Row) -> list[Figure]:
    rows, multiplies = results.tables["components"], row["model"] == "multiplicative"
    unit = "Factor" if multiplies else measure(results.options)
    looks = {"trend": ("Trend", "Where the series is heading once season and noise are taken out.")}
    if periods(row):
        looks["seasonal"] = ("Season", "The part that repeats. See whether its swings keep their size.")
    if results.raw_rows:
        looks["remainder"] = ("Remainder", "What is left. It should look like even noise, without runs or waves.")
    figures = [summary(results, "Observed", wide=True)] if results.raw_rows else []
    for column, (title, look_for) in looks.items():
        layers = over_time(rows, column, row["n"], charts.ORANGE if column == "trend" else charts.BLUE)
        if column != "trend":
            layers.append(charts.rule(y=int(multiplies)))
        if column == "remainder":
            layers += _marks(rows, column)
        if row["n"] > charts.MOST_MARKS and column != "trend":
            look_for += " The band is the range of each stretch, and the line its mean."
        label = measure(results.options) if column == "trend" else unit
        figures.append(charts.figure(title, look_for, *layers, x=None, y=label, wide=True, height=PANEL_HEIGHT))
    return [_aligned(figure, row) for figure in figures]


def _aligned(panel: Figure, row: Row) -> Figure:
    """Give every panel the same margin and span, so that a time lies at the same place in each."""
    span = charts.layer({"type": "point", "opacity": 0}, x=[row["first_time"], row["last_time"]])
    span["encoding"]["x"]["title"] = None
    spec: dict[str, Any] = dict(panel.spec)
    spec |= {"layer": [*spec["layer"], span], "config": spec["config"] | {"axisY": {"minExtent": 60}}}
    return replace(panel, spec=spec)


def _marks(rows: pl.LazyFrame, column: str) -> list[charts.Layer]:
    marked = rows.filter("outlier").top_k(MOST_MARKED, by=pl.col("outlier_score").abs()).sort("time").collect()
    return [charts.points(marked["time"], marked[column], charts.RED, size=40)] if marked.height else []


def place_names(indices: pl.DataFrame) -> list[str]:
    """Name the places of one cycle, as the calendar does where the cycle is one of its own."""
    cycle, period, times = indices["calendar_cycle"][0], indices["period"][0], indices["time"]
    if cycle is None or not times.dtype.is_temporal():
        return [f"step {place:,}" for place in indices["cycle_place"]]
    if cycle == "year" and period in (4, 52):
        return [f"{'Q' if period == 4 else 'week '}{place}" for place in indices["cycle_place"]]
    pattern = {
        "hour": "minute %M",
        "day": "%H:%M",
        "week": "%a" if period <= 7 or times.dtype == pl.Date else "%a %H:%M",
        "year": "%b" if period <= 12 else "%-d %b",
    }[cycle]
    return times.dt.strftime(pattern).to_list()


def patterns(results: Results[Decompose], row: Row) -> list[Figure]:
    figures, multiplies = [], row["model"] == "multiplicative"
    for period in periods(row):
        indices = results["seasonal_indices"].filter(pl.col("period") == period)
        indices = indices.gather_every(-(-2 * period // charts.MOST_MARKS))
        cycle, names = indices["calendar_cycle"][0], place_names(indices)
        places, label = indices["cycle_place"], f"Step of the {cycle or 'cycle'}"
        if cycle and period <= MOST_NAMED_PLACES and len(set(names)) == period and not names[0].startswith("step"):
            places, label = pl.Series(names), f"Time of the {cycle}"
        elif cycle and not names[0].startswith("step"):
            label += f", from {names[0]}"
        first, latest = (indices[name] - int(multiplies) for name in ("first_index", "latest_index"))
        changes = results.options.method == "stl" and results.options.seasonal_window != "periodic"
        lines = [charts.line(places, first, charts.GREY)] * changes + [charts.line(places, latest)]
        figures.append(
            charts.figure(
                f"Seasonal pattern over {steps(period, row)}",
                "How far each time lies above or below the trend."
                + " Blue is the latest cycle and grey the first; a gap between them is drift." * changes,
                *lines,
                charts.rule(y=0),
                x=label,
                y="Against the trend",
                percent="y" if multiplies else "",
            )
        )
    return figures


def periodogram(results: Results[Decompose], row: Row) -> list[Figure]:
    bands = results["periodogram"].drop_nulls("variance_share")
    if bands.height < 3:
        return []
    look_for = "A peak is a cycle of that length. A season also gives peaks at a half, a third and so on of its period."
    return [
        charts.figure(
            "Periodogram",
            look_for + " Dashed lines mark the periods used." * bool(periods(row)),
            *(charts.rule(x=period, colour=charts.ORANGE) for period in periods(row)),
            charts.line(bands["cycle_length"], bands["variance_share"]),
            x=f"Cycle length, in steps of {row['time_step']}",
            y="Share of the variance",
            x_scale={"type": "log", "nice": False},
            percent="y",
        )
    ]


def years(results: Results[Decompose], year: str) -> list[Figure]:
    shown = results.tables["years"].drop_nulls("trend_difference").tail(MOST_YEARS).collect()
    if shown.is_empty():
        return []
    as_share = not shown["trend_change"].has_nulls()
    change = shown["trend_change" if as_share else "trend_difference"]
    names = shown["calendar_year" if year == "year" else "first_time"].cast(pl.String)
    bars = charts.bars(names, change)
    bars["encoding"]["color"] = {"condition": {"test": "datum.y < 0", "value": charts.RED}, "value": charts.BLUE}
    return [
        charts.figure(
            f"Good and bad {year}s",
            f"The trend against the same steps a {year} before. Red bars are {year}s in which it fell.",
            bars,
            x="Year" if year == "year" else "First step of the cycle",
            y="Change of the trend",
            percent="y" if as_share else "",
        )
    ]
