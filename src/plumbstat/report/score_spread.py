"""Show how the AUC of a score or a model varies across groups, and over time where a key tells the time."""

import re
from collections.abc import Sequence

import polars as pl

from plumbstat.records.dataset import named
from plumbstat.report import charts
from plumbstat.report.blocks import Figure
from plumbstat.report.keys import group_names, in_order, tells_time
from plumbstat.report.numbers import value_text
from plumbstat.report.sampling import thinned
from plumbstat.report.scores import auc_text, span

MOST_GROUPS_NAMED = 24
LEAST_TIMES = 3


def auc_across_groups(metrics: pl.LazyFrame, keys: Sequence[str], name: str) -> list[Figure]:
    """Draw the AUCs of one score or split, from its row in each group."""
    metrics = metrics.drop_nulls("auc")
    few = _first_groups(metrics, keys)
    if few.is_empty():
        return []
    if (times := _time_keys(few, keys)) and (figures := _over_time(few, keys, times, name)):
        return figures
    chance = charts.rule(x=0.5)
    if few.height <= MOST_GROUPS_NAMED:
        marks = charts.intervals(group_names(few, keys), few["auc"], few["auc_low"], few["auc_high"])
        look_for = "Further right is better. An interval that crosses the dashed line may be no better than guessing."
        height = 22 * few.height + 20
        return [charts.figure(f"AUC of {name} by group", look_for, chance, *marks, x="AUC", y=None, height=height)]
    rows = metrics.select("auc", rarer=pl.min_horizontal("positives", "negatives")).collect()
    shown = thinned(rows.lazy(), "auc")
    return [
        charts.figure(
            f"AUC of {name} across groups",
            "Further right is better. Groups near or left of the dashed line are ranked no better than by guessing.",
            charts.histogram(rows["auc"]),
            chance,
            x="AUC",
            y="Groups",
        ),
        charts.figure(
            "AUC and the size of the group",
            "Small groups scatter by chance. A low AUC in a large group is the one to look into.",
            charts.rule(y=0.5),
            charts.points(shown["rarer"], shown["auc"]),
            x="Cases of the rarer class",
            y="AUC",
            x_scale={"type": "log"},
        ),
    ]


def latest_in_words(metrics: pl.LazyFrame, groups: pl.LazyFrame, keys: Sequence[str], name: str) -> list[str]:
    """Set the latest period beside the earlier ones, where the groups are nothing but dated periods."""
    rows = _first_groups(metrics.drop_nulls("auc"), keys)
    if len(keys) > 1 or not _time_keys(rows, keys):
        return []
    rows = rows.filter(named(keys[0]).is_not_null())
    latest, when = rows.row(-1, named=True), value_text(rows[keys[0]][-1])
    # A month's name or number does not say which year it is in.
    if not re.match(r"\d{4}", when):
        return []
    if rows[keys[0]][-1] != (last := groups.select(named(keys[0]).drop_nulls().last()).collect().item()):
        return [f"The latest period, {value_text(last)}, has no AUC of {name}."]
    return [
        f"In the latest period, {when}, the AUC of {name} is {auc_text(latest['auc'])} ({span(latest, 'auc')}), "
        f"against a median of {auc_text(rows['auc'][:-1].quantile(0.5, 'linear'))} in the {rows.height - 1:,} before."
    ]


def _first_groups(metrics: pl.LazyFrame, keys: Sequence[str]) -> pl.DataFrame:
    """Read one row more than a chart can show."""
    rows = metrics.select(*map(named, keys), "auc", "auc_low", "auc_high").head(2 * charts.MOST_MARKS + 1)
    return in_order(rows.collect(), keys)


def _time_keys(rows: pl.DataFrame, keys: Sequence[str]) -> list[str]:
    times = [key for key in keys if tells_time(rows[key])]
    enough = times and rows.select(map(named, times)).drop_nulls().n_unique() >= LEAST_TIMES
    return times if enough and rows.height <= 2 * charts.MOST_MARKS else []


def _over_time(rows: pl.DataFrame, keys: Sequence[str], times: list[str], name: str) -> list[Figure]:
    others = [key for key in keys if key not in times]
    rows = in_order(rows.filter(named(key).is_not_null() for key in times), [*times, *others])
    series = group_names(rows, others) if others else None
    if series and len(set(series)) > len(charts.PALETTE):
        return []
    plain = len(times) == 1 and (rows[times[0]].dtype.is_temporal() or rows[times[0]].dtype.is_integer())
    when = rows[times[0]] if plain else pl.Series(group_names(rows, times))
    layers = [charts.line(when, rows["auc"], series=series), charts.points(when, rows["auc"], size=30, series=series)]
    look_for = "Look for a step or a steady slide. The dashed line is guessing."
    if not others:
        layers.insert(0, charts.band(when, rows["auc_low"], rows["auc_high"]))
        look_for += " The band is each period's interval; moves within it may be chance."
    title, label = f"AUC of {name} over time", " / ".join(times)
    return [charts.figure(title, look_for, *layers, charts.rule(y=0.5), x=label, y="AUC", wide=True)]
