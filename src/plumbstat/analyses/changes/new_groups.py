"""Test a group that is new, such as this month under `by: month`, against the earlier groups pooled."""

from typing import Any

import numpy as np
import polars as pl

from plumbstat.analyses.changes.errors import GROWTH_THAT_MATTERS
from plumbstat.analyses.changes.figures import FALL_THAT_MATTERS, LEAST_CASES, aucs_of, error_sizes_of, key_columns
from plumbstat.analyses.changes.parts import Parts, group_names
from plumbstat.analyses.checks import Finding
from plumbstat.analyses.rows import floats
from plumbstat.analyses.score.matching import UNKNOWN, Keys
from plumbstat.errors import counted
from plumbstat.records.results import Results
from plumbstat.stats.arrays import Floats, Ints
from plumbstat.stats.pooling import pooled
from plumbstat.stats.stability import auc_error

# One group cannot show how much groups differ.
LEAST_GROUPS = 2
# How much groups are supposed to differ until they show it: in their AUC, and in the log of their errors' size.
USUAL_AUC_SPREAD, USUAL_SIZE_SPREAD = 0.02, 0.1
_SAME_FIGURE = ("by", "formula", "label", "positive", "negative", "direction", "weights")


def judge_new_groups(parts: Parts, previous: Results[Any], current: Results[Any]) -> None:
    if any(getattr(previous.options, name, None) != getattr(current.options, name, None) for name in _SAME_FIGURE):
        parts.say("limit", "The analysis is defined differently now, so no new group is set against the earlier ones.")
        return
    if current.options.kind == "regress":
        _judge_sizes(parts, previous, current)
    elif current.options.kind == "classify":
        _judge_aucs(parts, previous, current, None)
    else:
        for score in (score for score in current.options.scores if score in previous.options.scores):
            _judge_aucs(parts, previous, current, score)


def _judge_sizes(parts: Parts, previous: Results[Any], current: Results[Any]) -> None:
    keys, earlier, now = key_columns(current), error_sizes_of(previous), error_sizes_of(current)
    if (new := now.filter(_places(now, earlier, keys) == UNKNOWN)).height:
        parts.test([_larger_errors(new, earlier.filter("enough"))], group_names(new, keys))


def _judge_aucs(parts: Parts, previous: Results[Any], current: Results[Any], score: str | None) -> None:
    keys, earlier, now = key_columns(current), aucs_of(previous, score), aucs_of(current, score)
    # A month that had only begun has no AUC of its own to be held to, so it counts as new while it grows.
    had = np.append(np.where(earlier["enough"], np.inf, earlier["n"]), 0)[_places(now, earlier, keys)]
    if (new := now.filter(floats(now["n"]) > had)).height:
        finding, usual = _weaker_ranking(new, earlier.filter("enough"), score)
        parts.test([finding], names := group_names(new, keys))
        if score is not None:
            parts.add("change_errors", new.select(names, "n", "auc", score=pl.lit(score), previous_auc=usual))


def _places(now: pl.DataFrame, earlier: pl.DataFrame, keys: list[str]) -> Ints:
    return Keys({key: earlier[key] for key in keys}).numbers(now)


def _weaker_ranking(new: pl.DataFrame, earlier: pl.DataFrame, score: str | None) -> tuple[Finding, float]:
    auc, usual, p_value = np.where(new["enough"], floats(new["auc"]), np.nan), np.nan, None
    if earlier.height >= LEAST_GROUPS:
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
            "That is more than noise, and more than groups usually differ. It tells the outcomes apart less well."
        ),
        f"In this new group, the AUC of {subject} is not clearly lower than in {_basis(earlier)}.",
        f"This takes {LEAST_CASES} cases of each outcome, in the new group and in {LEAST_GROUPS} earlier ones.",
        p_value=p_value,
        subject=score,
    )
    return finding, usual


def _larger_errors(new: pl.DataFrame, earlier: pl.DataFrame) -> Finding:
    size, usual, p_value = np.where(new["enough"], floats(new["size"]), np.nan), np.nan, None
    if earlier.height >= LEAST_GROUPS:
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
            "That is more than noise, and more than groups usually differ. Check its data and their units."
        ),
        f"In this new group, the errors of its own model are not clearly larger than in {_basis(earlier)}.",
        f"This takes {LEAST_CASES} more rows than coefficients, in the new group and in {LEAST_GROUPS} earlier ones.",
        p_value=p_value,
    )


def _basis(earlier: pl.DataFrame) -> str:
    return f"the {counted(earlier.height, 'earlier group')} pooled"
