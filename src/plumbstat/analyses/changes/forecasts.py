"""Score the previous run's forecasts against the values that have since arrived."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import polars as pl
from scipy.special import ndtri

from plumbstat.analyses.changes.keys import group_names, key_columns, keyed
from plumbstat.analyses.changes.losses import Sign, signs_of_loss
from plumbstat.analyses.changes.parts import ALL_ROWS, PIECE_ROWS, Parts
from plumbstat.analyses.changes.recipe import ticks
from plumbstat.analyses.checks import FALSE_ALARM_RATE, Finding
from plumbstat.errors import counted
from plumbstat.job.forecast import Forecast
from plumbstat.records.results import Results
from plumbstat.stats.arrays import Floats
from plumbstat.stats.inference import t_p_value
from plumbstat.stats.splits import Hashes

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
    critical, sums, totals = ndtri((1 + previous.options.level) / 2), [], []
    forecast, miss = pl.col("forecast"), pl.col("actual") - pl.col("forecast")
    reach = pl.when(miss > 0).then(pl.col("high") - forecast).otherwise(forecast - pl.col("low"))
    z = pl.when(reach > 0).then(critical * miss / reach).when(miss == 0).then(0.0)
    for arrived in _arrived(previous, current):
        parts.add("change_forecasts", arrived.drop("tick"))
        own = arrived.group_by("group", maintain_order=True)
        sums.append(own.agg(gap=miss.sum(), n=pl.len(), z=z.sum(), judged=z.count()))
        totals.append(arrived.group_by("tick").agg(pl.sum("forecast", "actual"), pl.max("steps_ahead")))
    if not sums:
        parts.say("rows", "No value has arrived yet for a step that the previous run forecast.")
        return
    series = pl.concat(sums).group_by("group", maintain_order=True).sum()
    gaps, n = (series["gap"] / series["n"]).round_sig_figs(3).to_numpy(), series["n"].to_numpy()
    misses = (series["z"] / series["judged"]).to_numpy()
    parts.say("rows", f"{counted(n.sum(), 'value')} arrived for steps that the previous run forecast.", True)

    def explain(at: int) -> str:
        return (
            f"Over {counted(n[at], 'new step')}, the values ran {abs(gaps[at]):,.12g} "
            f"{'above' if gaps[at] > 0 else 'below'} the previous run's forecast on average, further outside its "
            "interval than noise explains. Check that the newest data is complete; if it is, the series has changed."
        )

    by_time = pl.concat(totals).group_by("tick").agg(pl.sum("forecast", "actual"), pl.max("steps_ahead"))
    signs, each = signs_of_loss(previous, current, by_time.sort("tick")), _missed(misses, critical, explain)
    if not previous.keys:
        parts.test([_with_signs(each, signs)])
        return
    parts.test([each], series["group"])
    middle = np.nanmedian(misses, keepdims=True) if series["judged"].sum() else np.full(1, np.nan)
    message = (
        f"Most series came in {'above' if middle[0] > 0 else 'below'} the previous run's intervals together, "
        "which is more than noise. Check that the newest data is complete and in the same units."
    )
    if series.height > 1 or any(sign.matters for sign in signs):
        parts.test([_with_signs(_missed(middle, critical, lambda _: message), signs)], ALL_ROWS)


def _with_signs(whole: Finding, signs: list[Sign]) -> Finding:
    """Make one alarm of them all, in the words of the first that is clear, since the first are the most specific."""
    clear = [sign for sign in signs if sign.matters and sign.p_value * len(signs) <= FALSE_ALARM_RATE]
    if not clear:
        return whole
    p_value = np.full(1, min(sign.p_value for sign in clear) * len(signs))
    if whole.p_value is not None and whole.warn[0]:
        p_value = np.minimum(p_value, whole.p_value)
    effect, warn = np.nan_to_num(whole.effect), np.ones(1, bool)
    return replace(whole, effect=effect, warn=warn, p_value=p_value, explain=lambda _: clear[0].message)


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


def _arrived(previous: Results[Forecast], current: Results[Forecast]) -> Iterator[pl.DataFrame]:
    """Both tables may be too large to hold, so they pass in pieces, and meet by a hash of the series and the time."""
    forecasts = keyed(previous, "forecasts", "time", "steps_ahead", "forecast", "low", "high").drop_nulls("forecast")
    history = keyed(current, "history", "time", "observed").drop_nulls("observed")
    # The types of the times may differ.
    ahead, seen = (rows.select("time").unique().collect().to_series() for rows in (forecasts, history))
    shared = ticks(ahead).filter(ticks(ahead).is_in(ticks(seen).implode())).implode()

    def pieces(rows: pl.LazyFrame, times: pl.Series) -> Iterator[tuple[pl.DataFrame, Hashes]]:
        wanted = pl.col("time").is_in(times.filter(ticks(times).is_in(shared)).implode())
        for piece in rows.filter(wanted).collect_batches(chunk_size=PIECE_ROWS):
            names = group_names(piece, key_columns(current))
            yield piece.hstack([names]), pl.DataFrame([names, ticks(piece["time"])]).hash_rows().to_numpy()

    steps = np.concatenate([np.empty(0, np.uint64), *(hashes for _, hashes in pieces(forecasts, ahead))])
    steps.sort()
    actuals = np.full(len(steps), np.nan)
    for piece, hashes in pieces(history, seen):
        at = steps.searchsorted(hashes).clip(max=len(steps) - 1)
        forecast = steps[at] == hashes
        actuals[at[forecast]] = piece["observed"].to_numpy()[forecast]
    time = pl.col("time").cast(pl.String).str.replace(r"\.0+(\+|-|$)", "$1")
    for piece, hashes in pieces(forecasts, ahead):
        actual = actuals[steps.searchsorted(hashes)]
        if (arrived := piece.with_columns(actual=actual).filter(~np.isnan(actual))).height:
            yield arrived.drop(key_columns(current)).with_columns(time, tick=ticks(arrived["time"]))
