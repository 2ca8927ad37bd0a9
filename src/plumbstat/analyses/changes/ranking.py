"""Test whether scores rank the new rows worse than they ranked the previous run's. The two share no row."""

from collections.abc import Mapping

import numpy as np
import polars as pl
from scipy.special import ndtr

from plumbstat.analyses.changes.errors import judge_errors
from plumbstat.analyses.changes.figures import FALL_THAT_MATTERS, LEAST_CASES, aucs_of
from plumbstat.analyses.changes.keys import group_names, key_columns
from plumbstat.analyses.changes.outcomes import Outcomes
from plumbstat.analyses.changes.parts import Parts
from plumbstat.analyses.changes.scored_rows import scored_rows
from plumbstat.analyses.checks import Finding
from plumbstat.analyses.classify.judging import ranked
from plumbstat.analyses.groups import GROUP
from plumbstat.analyses.labels import Classes
from plumbstat.analyses.rows import floats
from plumbstat.job.classify import Classify
from plumbstat.job.roc import Roc
from plumbstat.records.results import Results
from plumbstat.stats.arrays import Floats, ratio
from plumbstat.stats.delong import auc_with_error
from plumbstat.stats.stability import Noise, auc_error


def judge_classifier(parts: Parts, previous: Results[Classify], new: Outcomes) -> pl.DataFrame:
    """Return the `auc` and `previous_auc` of each group of the outcomes."""
    aucs = aucs_of(previous, held_out=bool(previous.options.holdout))
    aucs = aucs.hstack([group_names(aucs, key_columns(previous))])
    before = new.names.to_frame().join(aucs, on="group", how="left", nulls_equal=True, maintain_order="left")
    return _judge(parts, before, new, new.predicted, None)


def judge_scores(
    parts: Parts, previous: Results[Roc], new: pl.DataFrame, classes: Classes, noises: Mapping[str, Noise]
) -> None:
    """Scores that came with the data have no model here, so only their ranking and the outcome can be followed."""
    options = previous.options
    for name in options.scores:
        own, before = scored_rows(previous, name, new, classes)
        if not own.group.size:
            continue
        if name == options.scores[0]:
            judge_errors(parts, own, options.level, noises, "the previous run")
        scores = floats(new[name])[own.known] * (-1 if options.low_is_positive(name) else 1)
        figures = _judge(parts, before.hstack([own.names]), own, scores, name)
        parts.add("change_errors", figures.with_columns(own.names, n=np.bincount(own.group), score=pl.lit(name)))


def _judge(parts: Parts, before: pl.DataFrame, new: Outcomes, scores: Floats, subject: str | None) -> pl.DataFrame:
    """`before` has each group's name and its row of `aucs_of`."""
    frame = pl.DataFrame(
        {GROUP: new.group.astype(np.uint32), "actual": new.actual, "score": scores, "row_weight": new.weights}
    )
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
