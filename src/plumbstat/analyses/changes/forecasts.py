"""Score the previous run's forecasts against the values that have since arrived."""

from collections.abc import Callable

import numpy as np
import polars as pl
from scipy.special import ndtri

from plumbstat.analyses.changes.figures import key_columns, keyed
from plumbstat.analyses.changes.parts import ALL_ROWS, Parts, group_names
from plumbstat.analyses.changes.recipe import ticks
from plumbstat.analyses.checks import Finding
from plumbstat.errors import counted
from plumbstat.job.forecast import Forecast
from plumbstat.records.results import Results
from plumbstat.stats.arrays import Floats
from plumbstat.stats.inference import t_p_value

# An interval is estimated from a short history, and real series have long tails.
_DF = 6.0
_SAME_SERIES = ("time", "value", "aggregate", "by")


def judge_forecasts(parts: Parts, previous: Results[Forecast], current: Results[Forecast]) -> None:
    steps = [
        set(each.tables["metrics"].select("time_step").unique().collect().to_series()) for each in (previous, current)
    ]
    alike = all(getattr(previous.options, name) == getattr(current.options, name) for name in _SAME_SERIES)
    if not alike or steps[0] != steps[1]:
        parts.say("limit", "The series are defined differently now, so the earlier forecasts cannot be scored.")
        return
    arrived = _arrived(previous, current)
    if arrived.is_empty():
        parts.say("rows", "No value has arrived yet for a step that the previous run forecast.")
        return
    parts.say("rows", f"{counted(arrived.height, 'value')} arrived for steps that the previous run forecast.", True)
    parts.add("change_forecasts", arrived)

    critical = ndtri((1 + previous.options.level) / 2)
    forecast, miss = pl.col("forecast"), pl.col("actual") - pl.col("forecast")
    reach = pl.when(miss > 0).then(pl.col("high") - forecast).otherwise(forecast - pl.col("low"))
    z = pl.when(reach > 0).then(critical * miss / reach).when(miss == 0).then(0.0)
    series = arrived.group_by("group", maintain_order=True).agg(
        gap=miss.mean().round_sig_figs(3), z=z.mean(), n=pl.len()
    )
    gaps, n, misses = (series[name].to_numpy() for name in ("gap", "n", "z"))

    def explain(at: int) -> str:
        return (
            f"Over {counted(n[at], 'new step')}, the values ran {abs(gaps[at]):,.12g} "
            f"{'above' if gaps[at] > 0 else 'below'} the previous run's forecast on average, further outside its "
            "interval than noise explains. Check that the newest data is complete; if it is, the series has changed."
        )

    parts.test([_missed(misses, critical, explain)], series["group"])
    if series.height > 1 and series["z"].count():
        middle = np.nanmedian(misses, keepdims=True)
        message = (
            f"Most series came in {'above' if middle[0] > 0 else 'below'} the previous run's intervals together, "
            "which is more than noise. Check that the newest data is complete and in the same units."
        )
        parts.test([_missed(middle, critical, lambda _: message)], ALL_ROWS)


def _missed(misses: Floats, critical: float, explain: Callable[[int], str]) -> Finding:
    """The misses of one origin move together, and so do those of related series, so a mean counts as one miss."""
    return Finding(
        "missed_forecast",
        misses,
        np.abs(misses) > critical,
        explain,
        "The values that arrived are within what the previous forecast allowed for, given noise.",
        "The forecast had no interval to judge it by.",
        p_value=t_p_value(misses, np.full(len(misses), _DF)),
    )


def _arrived(previous: Results[Forecast], current: Results[Forecast]) -> pl.DataFrame:
    def at_times(results: Results[Forecast], rows: pl.LazyFrame, times: pl.Series) -> pl.DataFrame:
        table = rows.filter(pl.col("time").is_in(times.implode())).collect()
        keys = key_columns(results)
        return table.drop(keys).hstack([group_names(table, keys), ticks(table["time"]).alias("tick")])

    forecasts = keyed(previous, "forecasts", "time", "steps_ahead", "forecast", "low", "high").drop_nulls("forecast")
    history = keyed(current, "history", "time", "observed").drop_nulls("observed")
    # Of the two large tables, only the times that they share are loaded. Their types may differ.
    ahead, seen = (rows.select("time").unique().collect().to_series() for rows in (forecasts, history))
    made = at_times(previous, forecasts, ahead.filter(ticks(ahead).is_in(ticks(seen).implode())))
    actuals = at_times(current, history, seen.filter(ticks(seen).is_in(ticks(ahead).implode())))
    actuals = actuals.select("group", "tick", actual="observed")
    joined = made.join(actuals, on=["group", "tick"], nulls_equal=True, maintain_order="left")
    return joined.with_columns(pl.col("time").cast(pl.String).str.replace(r"\.0+(\+|-|$)", "$1"))
