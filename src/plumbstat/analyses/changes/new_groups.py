"""Test a group that is new, such as this month under `by: month`, against the earlier groups pooled."""

from typing import Any

import numpy as np
import polars as pl
from scipy.special import expit

from plumbstat.analyses.changes.errors import BIAS_THAT_MATTERS, GROWTH_THAT_MATTERS, ODDS_THAT_MATTER
from plumbstat.analyses.changes.figures import (
    FALL_THAT_MATTERS,
    LEAST_CASES,
    aucs_of,
    error_sizes_of,
    levels_of,
    rates_of,
)
from plumbstat.analyses.changes.keys import group_names, key_columns, keyed, places
from plumbstat.analyses.changes.parts import Parts
from plumbstat.analyses.checks import Finding
from plumbstat.analyses.rows import floats
from plumbstat.analyses.score.matching import UNKNOWN
from plumbstat.errors import counted
from plumbstat.records.results import Results
from plumbstat.stats.arrays import Floats
from plumbstat.stats.pooling import pooled
from plumbstat.stats.stability import auc_error

# A few groups may agree by luck. The more widely a figure can vary, the more of them it takes to rule that out.
LEAST_FOR_AUC, LEAST_FOR_SIZE, LEAST_FOR_LEVEL = 2, 3, 4
# How much groups are supposed to differ until they show it, in the units of `figures`.
USUAL_AUC_SPREAD, USUAL_SIZE_SPREAD, USUAL_LEVEL_SPREAD = 0.015, 0.1, 0.15
_UNUSUAL = "That is more than noise, and more than groups usually differ."
_SAME_FIGURE = ("by", "formula", "label", "positive", "negative", "direction", "weights")


def judge_new_groups(parts: Parts, previous: Results[Any], current: Results[Any], sample: pl.DataFrame) -> None:
    """`sample` holds rows of the current run."""
    if any(getattr(previous.options, name, None) != getattr(current.options, name, None) for name in _SAME_FIGURE):
        parts.say("limit", "The analysis is defined differently now, so no new group is set against the earlier ones.")
        return
    if current.options.kind == "roc":
        for score in (score for score in current.options.scores if score in previous.options.scores):
            _judge_aucs(parts, previous, current, score)
        return
    if current.options.kind == "classify":
        _judge_aucs(parts, previous, current, None)
    keys = key_columns(current)
    is_new = places(keyed(current, "model").collect(), keyed(previous, "model").collect(), keys) == UNKNOWN
    if not is_new.any():
        return
    # Both kinds of figures have a row for each row of the model.
    names = group_names(new := levels_of(current, sample).filter(is_new), keys)
    logistic = current.options.kind == "classify"
    parts.test([_shifted_outcome(new, levels_of(previous, sample).filter("enough"), logistic)], names)
    if not logistic:
        new = error_sizes_of(current).filter(is_new)
        parts.test([_larger_errors(new, error_sizes_of(previous).filter("enough"))], names)


def _judge_aucs(parts: Parts, previous: Results[Any], current: Results[Any], score: str | None) -> None:
    keys, earlier, now = key_columns(current), aucs_of(previous, score), aucs_of(current, score)
    # A month that had only begun has no AUC of its own to be held to, so it counts as new while it grows.
    had = np.append(np.where(earlier["enough"], np.inf, earlier["n"]), 0)[places(now, earlier, keys)]
    if (new := now.filter(floats(now["n"]) > had)).height:
        finding, usual = _weaker_ranking(new, earlier.filter("enough"), score)
        parts.test([finding], names := group_names(new, keys))
        if score is not None and score == current.options.scores[0]:
            # Few positives are too few for an AUC, and may be the very change to find.
            rates = rates_of(new).with_columns(enough=True), rates_of(earlier.filter("enough"))
            parts.test([_shifted_outcome(*rates, logistic=True, modelled=False)], names)
        if score is not None:
            parts.add("change_errors", new.select(names, "n", "auc", score=pl.lit(score), previous_auc=usual))


def _weaker_ranking(new: pl.DataFrame, earlier: pl.DataFrame, score: str | None) -> tuple[Finding, float]:
    auc, usual, p_value = np.where(new["enough"], floats(new["auc"]), np.nan), np.nan, None
    if earlier.height >= LEAST_FOR_AUC:
        average = np.average(floats(earlier["auc"]), weights=floats(earlier["positives"]))

        def errors(groups: pl.DataFrame) -> Floats:
            # A small group that happens to be ranked perfectly has an error of zero, and must not outweigh the rest.
            expected = auc_error(average, floats(groups["positives"]), floats(groups["negatives"]))
            return np.fmax(floats(groups["auc_std_error"]), expected)

        pool = pooled(-floats(earlier["auc"]), errors(earlier), USUAL_AUC_SPREAD)
        usual, p_value = -pool.mean, pool.chance_above(-auc, errors(new))
    subject = score or "its own model"
    finding = Finding(
        "weaker_ranking",
        usual - auc,
        usual - auc >= FALL_THAT_MATTERS,
        lambda at: (
            f"In this new group, the AUC of {subject} is {auc[at]:.2f}, down from {usual:.2f} in {_basis(earlier)}. "
            f"{_UNUSUAL} It tells the outcomes apart less well."
        ),
        f"In this new group, the AUC of {subject} is not clearly lower than in {_basis(earlier)}.",
        f"This takes {LEAST_CASES} cases of each outcome, in the new group and in {LEAST_FOR_AUC} earlier ones.",
        p_value=p_value,
        subject=score,
    )
    return finding, usual


def _larger_errors(new: pl.DataFrame, earlier: pl.DataFrame) -> Finding:
    size, usual, p_value = np.where(new["enough"], floats(new["size"]), np.nan), np.nan, None
    if earlier.height >= LEAST_FOR_SIZE:
        pool = pooled(floats(earlier["size"]), floats(earlier["size_error"]), USUAL_SIZE_SPREAD)
        usual, p_value = pool.mean, pool.chance_above(size, floats(new["size_error"]))
    growth = np.exp(size - usual)
    # Shops' sizes have a long tail, so a group is not strange while an earlier one had clearly larger errors.
    largest = np.max(floats(earlier["size"] - 2 * earlier["size_error"]), initial=-np.inf)
    return Finding(
        "larger_errors",
        growth,
        (growth >= GROWTH_THAT_MATTERS) & (size > largest),
        lambda at: (
            f"In this new group, the errors of its own model are {growth[at]:.1f} times those in {_basis(earlier)}. "
            f"{_UNUSUAL} Check its data and their units."
        ),
        f"In this new group, the errors of its own model are not clearly larger than in {_basis(earlier)}.",
        f"This takes {LEAST_CASES} more rows than coefficients, in the new group and in {LEAST_FOR_SIZE} earlier ones.",
        p_value=p_value,
    )


def _shifted_outcome(new: pl.DataFrame, earlier: pl.DataFrame, logistic: bool, modelled: bool = True) -> Finding:
    level, usual, unit, p_value = np.where(new["enough"], floats(new["level"]), np.nan), np.nan, np.nan, None
    levels, errors = floats(earlier["level"]), floats(earlier["level_error"])
    if earlier.height >= LEAST_FOR_LEVEL:
        unit = float(np.median(floats(earlier["unit"])))
        pool = pooled(levels, errors, USUAL_LEVEL_SPREAD * unit)
        usual, above = pool.mean, pool.chance_above(level, floats(new["level_error"]))
        p_value = 2 * np.minimum(above, 1 - above).clip(0)
    effect = (level - usual) / unit
    # Shops' levels have a longer tail still, so a group must be twice as far out as any earlier one clearly was.
    farthest = np.max(np.abs(levels - usual) - 2 * errors, initial=0) / unit

    def explain(at: int) -> str:
        target = "the chance of a positive" if logistic else new["target"][at]
        own, others = (f"{expit(each):.1%}" if logistic else f"{each:,.6g}" for each in (level[at], usual))
        found = f"For a typical row, this new group's model puts {target} at {own}"
        found = found if modelled else f"In this new group, {own} of the cases are positive"
        return f"{found}, against {others} in {_basis(earlier)}. {_UNUSUAL} Check its data and their units."

    figure = "prediction for a typical row" if modelled else "share of positives"
    rows = "enough rows like the typical one, in the new group and in" if modelled else "enough cases in"

    return Finding(
        "shifted_outcome",
        effect,
        np.abs(effect) >= np.fmax(np.log(ODDS_THAT_MATTER) if logistic else BIAS_THAT_MATTERS, 2 * farthest),
        explain,
        f"This new group's {figure} is not clearly different from that in {_basis(earlier)}.",
        f"This takes {rows} {LEAST_FOR_LEVEL} earlier groups.",
        p_value=p_value,
    )


def _basis(earlier: pl.DataFrame) -> str:
    return f"the {counted(earlier.height, 'earlier group')} pooled"
