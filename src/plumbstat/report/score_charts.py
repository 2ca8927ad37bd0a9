"""Charts of scores, for `roc` and `classify`. The column `key` tells a group's rows apart: `score` or `split`."""

from collections.abc import Mapping, Sequence
from typing import Any, cast

import polars as pl

from plumbstat.report import charts
from plumbstat.report.blocks import Block, Figure
from plumbstat.report.numbers import percent

_SHARES: dict[str, Any] = {"height": 300, "x_scale": {"domain": [0, 1]}, "y_scale": {"domain": [0, 1]}, "percent": "xy"}


def score_figures(metrics: pl.DataFrame, tables: Mapping[str, pl.LazyFrame], key: str) -> list[Block]:
    """Draw the ROC curve, precision and recall, gains and, where there are probabilities, calibration.

    The tables are one group's. Only the scores or splits in `metrics` are drawn, in its order.
    """
    metrics = metrics.drop_nulls("auc").head(len(charts.PALETTE))
    if metrics.is_empty():
        return []
    curves, gains, bins = (_parts(tables[name], key, metrics[key]) for name in ("curve", "gains", "calibration"))
    curves = [_thinned(curve, charts.MOST_MARKS // max(2, len(curves))) for curve in curves]
    figures = [_roc(metrics, curves, key), _precision_recall(metrics, curves, key), _gains(gains, key)]
    if any(part.height for part in bins):
        figures.append(_calibration(bins, key))
    return [_coloured(figure, metrics[key].to_list()) for figure in figures]


def _coloured(figure: Figure, names: list[str]) -> Figure:
    """Give a name the same colour in every chart, whichever of the others the chart lacks."""
    for layer in cast(list[charts.Layer], figure.spec["layer"]):
        if colour := layer["encoding"].get("color"):
            shown = {mark["color"] for mark in layer["data"]["values"]}
            pairs = [pair for pair in zip(names, charts.PALETTE, strict=False) if pair[0] in shown]
            colour["scale"] = {"domain": [name for name, _ in pairs], "range": [shade for _, shade in pairs]}
    return figure


def _roc(metrics: pl.DataFrame, curves: Sequence[pl.DataFrame], key: str) -> Figure:
    curve = _from_origin(curves, key, specificity=1.0, sensitivity=0.0)
    return charts.figure(
        "ROC curve",
        "The nearer the top left corner, the better. The dashed diagonal is guessing, and the dot is the threshold.",
        _diagonal(),
        charts.line(1 - curve["specificity"], curve["sensitivity"], series=curve[key]),
        charts.points(1 - metrics["specificity"], metrics["sensitivity"], size=80, series=metrics[key]),
        x="Negatives flagged (1 − specificity)",
        y="Positives caught (sensitivity)",
        **_SHARES,
    )


def _precision_recall(metrics: pl.DataFrame, curves: Sequence[pl.DataFrame], key: str) -> Figure:
    # Each precision holds back to the recall before it, so the area under the steps is the average precision.
    curve = pl.concat(pl.concat([part[0].with_columns(sensitivity=0.0), part]) for part in curves)
    steps = charts.line(curve["sensitivity"], curve["precision"], series=curve[key])
    steps["mark"]["interpolate"] = "step-before"
    return charts.figure(
        "Precision and recall",
        "How many flags are right as more positives are caught. The dashed line is guessing; the dot is the threshold.",
        charts.rule(y=metrics["positives"][0] / (metrics["positives"][0] + metrics["negatives"][0])),
        steps,
        charts.points(metrics["sensitivity"], metrics["precision"], size=80, series=metrics[key]),
        x="Positives caught (recall)",
        y="Flags that are right (precision)",
        **_SHARES,
    )


def _gains(parts: Sequence[pl.DataFrame], key: str) -> Figure:
    gains = _from_origin(parts, key, depth=0.0, gain=0.0)
    tenth = parts[0].filter(pl.col("depth") == 0.1).row(0, named=True)
    return charts.figure(
        "Cumulative gains",
        f"The steeper the start, the better. For {tenth[key]}, the first tenth of cases holds "
        f"{percent(tenth['gain'])} of the positives, a lift of {tenth['lift']:.1f} over the dashed line of guessing.",
        _diagonal(),
        charts.line(gains["depth"], gains["gain"], series=gains[key]),
        x="Cases taken, most likely positive first",
        y="Positives among them",
        **_SHARES,
    )


def _calibration(parts: Sequence[pl.DataFrame], key: str) -> Figure:
    bins = pl.concat(parts)
    top = max(*bins["predicted"].drop_nulls(), *bins["observed_high"].drop_nulls())
    scale = {"domain": [0, min(1, top * 1.05)]}
    whiskers = {"x": bins["predicted"], "y": bins["observed_low"], "y2": bins["observed_high"], "color": bins[key]}
    return charts.figure(
        "Calibration",
        "A dot is a tenth of the cases, with its interval. Above the dashed line, the probabilities are too low.",
        _diagonal(scale["domain"][1]),
        charts.layer({"type": "rule", "strokeWidth": 1.2}, **whiskers),
        charts.points(bins["predicted"], bins["observed"], size=44, series=bins[key]),
        x="Mean probability",
        y="Share that was positive",
        height=_SHARES["height"],
        x_scale=scale,
        y_scale=scale,
        percent="xy",
    )


def _parts(table: pl.LazyFrame, key: str, names: pl.Series) -> list[pl.DataFrame]:
    rows = table.filter(pl.col(key).is_in(names.to_list())).collect()
    return [rows.filter(pl.col(key) == name) for name in names]


def _thinned(curve: pl.DataFrame, most: int) -> pl.DataFrame:
    """Keep the first and last point of each stretch along the curve, so that its corners and long steps stay."""
    if curve.height <= most:
        return curve
    stretch = ((pl.col("sensitivity") - pl.col("specificity")) * most / 4).floor()
    return curve.filter(stretch.is_first_distinct() | stretch.is_last_distinct())


def _from_origin(parts: Sequence[pl.DataFrame], key: str, **origin: float) -> pl.DataFrame:
    return pl.concat(pl.concat([part[0].with_columns(**origin), part]) for part in parts).select(key, *origin)


def _diagonal(top: float = 1.0) -> charts.Layer:
    return charts.line([0.0, top], [0.0, top], charts.GREY, dashed=True)
