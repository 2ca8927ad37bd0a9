"""The checks of one score. Each reads the score's columns of the metrics table, which have an entry per group."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from plumbstat.analyses.checks import Finding
from plumbstat.errors import counted
from plumbstat.stats.arrays import Floats, Ints, ratio

INVERTED_BELOW = 0.45
FEWEST_OF_A_CLASS = 20
MOST_UNSCORED = 0.1

_NO_AUC = "The rows that have this score are too few, or all of one class."


class Judged(NamedTuple):
    name: str
    low: bool
    """Whether low scores were taken to mean positive."""
    metrics: Mapping[str, Floats]
    known: Ints
    """The rows with a known outcome, whether or not they have this score."""


def inverted(score: Judged) -> Finding:
    auc, positives, negatives = (score.metrics[name] for name in ("auc", "positives", "negatives"))
    # The variance under chance, since DeLong's is zero for a handful of rows that happen to be in perfect disorder.
    error = np.sqrt(ratio(positives + negatives + 1, 12 * positives * negatives))
    other = "high" if score.low else "low"
    return Finding(
        "inverted",
        0.5 - auc,
        warn=auc < INVERTED_BELOW,
        fail=auc < INVERTED_BELOW,
        explain=lambda group: (
            f"{score.name} looks inverted: its AUC is {auc[group]:.3f}, so {other} scores go with the positive "
            f"outcome. It is reported as it is; turned round, its AUC would be {1 - auc[group]:.3f}. "
            f"If that is what the score means, set direction: {other}. Otherwise check positive."
        ),
        passed="Nothing shows that the score runs the wrong way round.",
        skipped=_NO_AUC,
        p_value=ndtr((auc - 0.5) / error),
        subject=score.name,
    )


def discrimination(score: Judged) -> Finding:
    auc, low, high = (score.metrics[name] for name in ("auc", "auc_low", "auc_high"))
    return Finding(
        "discrimination",
        np.where(np.isnan(low), np.nan, auc - 0.5),
        warn=low <= 0.5,
        explain=lambda group: (
            f"{score.name} is not shown to rank better than chance: its AUC is {auc[group]:.3f}, with an interval of "
            f"{low[group]:.3f} to {high[group]:.3f}, where guessing gives 0.5. Do not base decisions on it as it "
            f"stands.{' More cases would narrow the interval.' if high[group] > 0.55 else ''}"
        ),
        passed="The AUC's whole interval is above 0.5, so the score ranks better than chance.",
        skipped=_NO_AUC,
        subject=score.name,
        explained_by={"inverted": True},
    )


def few_events(score: Judged) -> Finding:
    positives, negatives = score.metrics["positives"], score.metrics["negatives"]
    rarer = np.minimum(positives, negatives)
    return Finding(
        "few_events",
        rarer,
        warn=rarer < FEWEST_OF_A_CLASS,
        explain=lambda group: (
            f"{score.name} is judged on {counted(positives[group], 'positive')} and "
            f"{counted(negatives[group], 'negative')}. With fewer than {FEWEST_OF_A_CLASS} of a class, the AUC's "
            "interval is too narrow and a chosen threshold is unstable. Add rows or use larger groups."
        ),
        passed=f"Each class has at least {FEWEST_OF_A_CLASS} cases.",
        subject=score.name,
    )


def missing_scores(score: Judged) -> Finding:
    share = 1 - ratio(score.metrics["n"], score.known)
    return Finding(
        "missing_scores",
        share,
        warn=share > MOST_UNSCORED,
        explain=lambda group: (
            f"{score.name} is missing for {share[group]:.0%} of the rows with a known outcome. Its figures hold for "
            "the others only, which may be easier or harder to rank. Find out why these rows have no score."
        ),
        passed=f"At least {1 - MOST_UNSCORED:.0%} of the rows with a known outcome have a score.",
        subject=score.name,
    )


def threshold(score: Judged) -> Finding:
    """For a threshold that the job fixes, which may be on another scale than the score."""
    metrics = score.metrics
    flagged, cleared = metrics["tp"] + metrics["fp"], metrics["tn"] + metrics["fn"]
    return Finding(
        "threshold",
        ratio(flagged, flagged + cleared),
        warn=(flagged == 0) | (cleared == 0),
        explain=lambda group: (
            f"The threshold {metrics['threshold'][group]:g} flags {'every' if flagged[group] else 'no'} row of "
            f"{score.name}, so the confusion matrix says nothing about the score. The AUC is not affected. "
            "Set a threshold on the score's own scale, or threshold: youden."
        ),
        passed="The threshold flags some rows and not others.",
        subject=score.name,
    )


CHECKS = (inverted, discrimination, few_events, missing_scores)
