"""Test whether scores rank the new rows worse than they ranked the previous run's. The two share no row."""

import numpy as np
import polars as pl
from scipy.special import ndtr

from plumbstat.analyses.changes.figures import FALL_THAT_MATTERS, LEAST_CASES, aucs_of
from plumbstat.analyses.changes.keys import group_names, key_columns
from plumbstat.analyses.changes.outcomes import Outcomes, require_numbers
from plumbstat.analyses.changes.parts import Parts
from plumbstat.analyses.checks import Finding
from plumbstat.analyses.classify.judging import ranked
from plumbstat.analyses.groups import GROUP
from plumbstat.analyses.labels import Classes
from plumbstat.analyses.rows import floats
from plumbstat.analyses.score.matching import Keys
from plumbstat.job.classify import Classify
from plumbstat.job.roc import Roc
from plumbstat.records.results import Results
from plumbstat.stats.arrays import Floats, Ints, ratio
from plumbstat.stats.delong import auc_with_error
from plumbstat.stats.stability import auc_error


def judge_classifier(parts: Parts, previous: Results[Classify], new: Outcomes) -> pl.DataFrame:
    """Return the `auc` and `previous_auc` of each group of the outcomes."""
    aucs = aucs_of(previous, held_out=bool(previous.options.holdout))
    aucs = aucs.hstack([group_names(aucs, key_columns(previous))])
    before = new.names.to_frame().join(aucs, on="group", how="left", nulls_equal=True, maintain_order="left")
    return _judge(parts, before, (new.group, new.actual, new.predicted, new.weights), None)


def judge_scores(parts: Parts, previous: Results[Roc], new: pl.DataFrame, classes: Classes) -> None:
    """Scores that came with the data have no model here, so their ranking is all that can be followed."""
    options, codes, keys = previous.options, classes.codes(new[classes.column]), key_columns(previous)
    require_numbers(new, [*options.scores, *filter(None, [options.weights])])
    weights = floats(new[options.weights]) if options.weights else np.ones(new.height)
    for name in options.scores:
        # A group that had too few cases is left to `new_groups`.
        earlier = aucs_of(previous, name).filter(pl.col("enough") | (not keys))
        scores = floats(new[name]) * (-1 if options.low_is_positive(name) else 1)
        group = Keys({by: earlier[key] for by, key in zip(options.by, keys, strict=True)}).numbers(new)
        known = (group >= 0) & (codes >= 0) & np.isfinite(scores) & (weights > 0)
        present, group, n = np.unique(group[known], return_inverse=True, return_counts=True)
        if present.size:
            before = earlier[present].hstack([names := group_names(earlier[present], keys)])
            figures = _judge(parts, before, (group, codes[known].astype(float), scores[known], weights[known]), name)
            parts.add("change_errors", figures.with_columns(names, n=n, score=pl.lit(name)))


def _judge(
    parts: Parts, before: pl.DataFrame, rows: tuple[Ints, Floats, Floats, Floats], subject: str | None
) -> pl.DataFrame:
    """`before` has each group's name and its row of `aucs_of`; `rows` are groups, outcomes, scores and weights."""
    group, actual, scores, weights = rows
    frame = pl.DataFrame({GROUP: group.astype(np.uint32), "actual": actual, "score": scores, "row_weight": weights})
    ranking = ranked([frame.sort(GROUP)], before.height, frame.height, weighted=True)
    auc, own_error = auc_with_error(ranking)
    earlier, earlier_error, *had = (floats(before[name]) for name in ("auc", "auc_std_error", "positives", "negatives"))
    cases, earlier_cases = np.minimum(ranking.positives, ranking.negatives), np.minimum(*had)
    # DeLong's error is too small in a sample that happens to hold no hard case, so neither may be below
    # that of the AUC which both would share if nothing had changed.
    shared = ratio(auc * cases + earlier * earlier_cases, cases + earlier_cases)
    error = np.hypot(
        np.fmax(own_error, auc_error(shared, ranking.positives, ranking.negatives)),
        np.fmax(earlier_error, auc_error(shared, *had)),
    )
    fall = np.where((cases >= LEAST_CASES) & before["enough"].fill_null(False).to_numpy(), earlier - auc, np.nan)

    def explain(at: int) -> str:
        return (
            f"On the new rows, the AUC of {subject or 'the previous model'} is {auc[at]:.2f}, down from "
            f"{earlier[at]:.2f}, which is more than noise. It tells the outcomes apart less well than it did."
        )

    finding = Finding(
        "weaker_ranking",
        fall,
        fall >= FALL_THAT_MATTERS,
        explain,
        "The AUC on the new rows is not clearly lower than before.",
        f"It takes {LEAST_CASES} new cases of each outcome, and as many behind the earlier AUC, to judge this.",
        p_value=ndtr(-ratio(fall, error)),
        subject=subject,
    )
    parts.test([finding], before["group"])
    return pl.DataFrame({"auc": auc, "previous_auc": earlier})
