"""Charts in one style, as Vega-Lite specifications that vl-convert draws to static SVG.

A layer takes columns of values, never a user's column names, which Vega would read as paths or expressions.
Numbers, dates and text each get the fitting axis; text keeps the order in which it is given.
"""

from collections.abc import Iterable, Mapping
from datetime import UTC, date, datetime, time
from typing import Any, Literal

import polars as pl
import vl_convert

from plumbstat.report.blocks import Figure
from plumbstat.report.numbers import could_be_years

Layer = dict[str, Any]
Values = pl.Series | Iterable[Any]

# Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9"
GREY, INK = "#8a949e", "#1d2730"
PALETTE = [BLUE, ORANGE, GREEN, RED, PURPLE, SKY, INK, GREY]
MOST_MARKS = 1000
# An axis spans at least this share of its values' size where they do not vary, or Vega rounds its one tick.
LEAST_SPAN = 0.05
_WIDE, _NARROW = 900, 440

_STYLE = {
    "font": "Helvetica, Arial, Liberation Sans, sans-serif",
    "view": {"stroke": None},
    "range": {"category": PALETTE},
    "axis": {
        "labelFontSize": 12,
        "titleFontSize": 12,
        "titleFontWeight": "normal",
        "labelColor": "#4a5661",
        "titleColor": INK,
        "gridColor": "#e8ecef",
        "domainColor": GREY,
        "tickColor": GREY,
        "labelLimit": 180,
        "titleLimit": 320,
        "labelOverlap": True,
        "labelSeparation": 6,
    },
    "axisQuantitative": {"tickCount": 6},
    "axisXDiscrete": {"labelAngle": 0},
    "axisYDiscrete": {"labelOverlap": False},
    "legend": {"orient": "top", "title": None, "labelFontSize": 12, "columns": 3},
}


def points(x: Values, y: Values, colour: str = BLUE, size: int = 22, series: Values | None = None) -> Layer:
    mark = {"type": "circle", "color": colour, "size": size, "opacity": 1, "fillOpacity": 0.5 if size < 30 else 1}
    return layer(mark, x=x, y=y, color=series)


def line(x: Values, y: Values, colour: str = BLUE, dashed: bool = False, series: Values | None = None) -> Layer:
    """Join points in the order given; a null breaks the line."""
    mark = {"type": "line", "color": colour, "strokeWidth": 1.6, "strokeDash": [5, 4] if dashed else [], "order": False}
    return layer(mark, x=x, y=y, color=series)


def band(x: Values, low: Values, high: Values, colour: str = BLUE) -> Layer:
    return layer({"type": "area", "color": colour, "opacity": 1, "fillOpacity": 0.16}, x=x, y=low, y2=high)


def bars(x: Values, y: Values, colour: str = BLUE) -> Layer:
    """Bars from zero, along whichever of x and y holds numbers."""
    return layer({"type": "bar", "color": colour}, x=x, y=y)


def bins(low: Values, high: Values, height: Values, colour: str = BLUE) -> Layer:
    """A histogram's bars, from their edges."""
    heights = pl.Series(height)
    mark = {"type": "rect", "color": colour, "fillOpacity": 0.75, "stroke": "white", "strokeWidth": 0.5}
    return layer(mark, x=low, x2=high, y=heights, y2=heights * 0)


def histogram(values: pl.Series, count: int = 30, colour: str = BLUE) -> Layer:
    values = values.filter(values.is_finite()).cast(pl.Float64)
    if values.is_empty():
        return bins([0.0], [1.0], [0], colour)
    start, end = values.sort()[[0, -1]]
    if start == end:
        half = abs(start) * LEAST_SPAN / 2 or 0.5
        return bins([start - half], [start + half], [len(values)], colour)
    width = (end - start) / count
    tally = ((values - start) / width).floor().clip(0, count - 1).alias("bin").value_counts().sort("bin")
    return bins(start + tally["bin"] * width, start + (tally["bin"] + 1) * width, tally["count"], colour)


def rule(x: Any = None, y: Any = None, colour: str = GREY) -> Layer:
    """A dashed line across the chart at one x or one y."""
    mark = {"type": "rule", "color": colour, "strokeDash": [5, 4]}
    return layer(mark, x=None if x is None else [x], y=None if y is None else [y])


def labels(x: Values, y: Values, text: Values, **mark: Any) -> Layer:
    return layer({"type": "text", "color": INK, "fontSize": 11, "limit": 140, **mark}, x=x, y=y, text=text)


def intervals(names: Values, estimate: Values, low: Values, high: Values, *, colour: str = BLUE) -> list[Layer]:
    """A forest plot: a dot and a line for each name."""
    names = pl.Series(names)
    whiskers = layer({"type": "rule", "color": colour, "strokeWidth": 1.6}, x=low, x2=high, y=names)
    return [whiskers, points(estimate, names, colour, size=44)]


def layer(mark: Mapping[str, Any], **channels: Values | None) -> Layer:
    """Any Vega-Lite mark, with a column of values for each encoding channel."""
    columns = {name: pl.Series(values, strict=False) for name, values in channels.items() if values is not None}
    rows = zip(*(map(_plain, column) for column in columns.values()), strict=True)
    return {
        "mark": {**mark, "aria": False},
        "data": {"values": [dict(zip(columns, row, strict=True)) for row in rows]},
        "encoding": {name: _encoding(name, column) for name, column in columns.items()},
    }


def figure(
    title: str,
    look_for: str,
    *layers: Layer,
    x: str | None,
    y: str | None,
    wide: bool = False,
    height: int = 220,
    x_scale: Mapping[str, Any] | None = None,
    y_scale: Mapping[str, Any] | None = None,
    percent: Literal["", "x", "y", "xy"] = "",
    calm: bool = False,
) -> Figure:
    """Stack layers under labelled axes.

    `percent` names the axes that show shares. `calm` keeps the y axis wide enough that a trifling move looks like one.
    """
    for channel, label, scale in (("x", x, x_scale), ("y", y, y_scale)):
        drawn = [each for each in layers if channel in each["encoding"]]
        values, dates = _values_on(channel, drawn, "quantitative"), _date_ticks(_values_on(channel, drawn, "temporal"))
        from_zero = any(each["mark"]["type"] == "bar" for each in drawn)
        fitted = {"zero": True} if from_zero else _widened(values, calm and channel == "y")
        axis = {"format": "~%"} if channel in percent else _whole_ticks([*values, *[0] * from_zero])
        for encoding in (each["encoding"][channel] for each in drawn):
            encoding["title"] = label
            if encoding["type"] == "quantitative":
                encoding["scale"].update(fitted)
                encoding["axis"] = axis | encoding.get("axis", {})
            elif encoding["type"] == "temporal":
                encoding["axis"] = dates | encoding.get("axis", {})
            encoding.setdefault("scale", {}).update(scale or {})
    size = {"width": _WIDE if wide else _NARROW, "height": height, "autosize": {"type": "fit-x", "contains": "padding"}}
    return Figure(title, look_for, {"layer": list(layers), "config": _STYLE, "background": "white", **size}, wide)


def svg(chart: Figure, narrow: bool = False) -> str:
    """A wide chart is also drawn narrow for phones, where shrinking it would make its text unreadable."""
    return vl_convert.vegalite_to_svg(
        {**chart.spec, "width": _NARROW} if narrow else dict(chart.spec), allowed_base_urls=[]
    )


def _values_on(channel: str, layers: Iterable[Layer], kind: str) -> list[float]:
    return [
        row[name]
        for each in layers
        if each["encoding"][channel]["type"] == kind
        for row in each["data"]["values"]
        for name in (channel, f"{channel}2")
        if row.get(name) is not None
    ]


def _widened(values: list[float], calm: bool) -> dict[str, Any]:
    low, high = min(values, default=0), max(values, default=0)
    least = LEAST_SPAN * max(abs(low), abs(high)) or 1
    if not values or high - low >= least * (1 if calm else 1e-9):
        return {}
    return {"domain": [(low + high - least) / 2, (low + high + least) / 2], "nice": True}


def _whole_ticks(values: list[float]) -> dict[str, Any]:
    """Counts get no tick at 1.5, and years no comma."""
    if not values or not all(isinstance(value, int) for value in values):
        return {"format": "d"} if values and max(values) - min(values) >= 10 and could_be_years(*values) else {}
    low, high = min(values), max(values)
    # Vega's own tickMinStep lets halves through.
    few = {"tickCount": high - low} if 0 < high - low < 6 else {}
    return few | ({"format": "d"} if could_be_years(low, high) else {})


def _date_ticks(milliseconds: list[float]) -> dict[str, Any]:
    """Vega names the year only on a tick in January, so most axes of days or months would lack it."""
    days = (max(milliseconds, default=0) - min(milliseconds, default=0)) / 86_400_000
    if days > 4 * 365:
        return {"format": "%Y", "tickCount": 6}
    return {"format": "%b %Y" if days > 180 else "%-d %b %Y", "tickCount": 4} if days > 4 else {}


def _encoding(channel: str, column: pl.Series) -> dict[str, Any]:
    if channel in ("x2", "y2"):
        return {"field": channel}
    if channel == "text" or not (column.dtype.is_numeric() or column.dtype.is_temporal() or column.dtype == pl.Null):
        return {"field": channel, "type": "nominal"} | ({} if channel == "text" else {"sort": None})
    if column.dtype.is_temporal():
        return {"field": channel, "type": "temporal", "scale": {"type": "utc"}}
    return {"field": channel, "type": "quantitative", "scale": {"zero": False}, "stack": None}


def _plain(value: Any) -> Any:
    """Give times as the clock showed them, on a UTC scale, so that a chart is the same in every zone."""
    if isinstance(value, date):
        moment = value if isinstance(value, datetime) else datetime.combine(value, time())
        return moment.replace(tzinfo=UTC).timestamp() * 1000
    return None if isinstance(value, float) and value - value != 0 else value
