"""Judge scores as probabilities: the Brier score, the log loss, the calibration table and its check."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import chdtrc, ndtr

from plumbstat.analyses.checks import Finding
from plumbstat.analyses.frames import cells_frame
from plumbstat.analyses.roc.figures import share_columns
from plumbstat.stats import sweeps
from plumbstat.stats.arrays import Floats, ratio
from plumbstat.stats.proportions import surprise
from plumbstat.stats.ranking import Ranking

BINS = 10
FEWEST_CASES = 20
# The gaps between observed and expected counts matter once they add up to this share of the rarer class.
GAP_THAT_MATTERS = 0.1


@dataclass(frozen=True)
class Calibration:
    """Counts shaped (groups, bins), from the lowest probabilities up. Ties leave some bins empty."""

    cases: Floats
    positives: Floats
    expected: Floats
    brier: Floats
    log_loss: Floats

    @property
    def loss_columns(self) -> dict[str, Floats]:
        return {"brier": self.brier, "log_loss": self.log_loss}


def calibrate(ranking: Ranking) -> Calibration:
    """Bin probabilities by tenths of the cases. Where low means positive, they are those of the negative outcome."""
    cuts = ranking.cuts_at(np.arange(1, BINS + 1) / BINS)
    cuts[:, -1] = np.inf
    positives, negatives = (np.diff(np.nan_to_num(counts), prepend=0) for counts in ranking.flagged(cuts))
    base = float(ranking.sign > 0)  # the probability of positive is base - key
    missed, positive_squares, positive_logs = sweeps.probability_sums(ranking.positive, cuts, base, -1.0)
    excess, negative_squares, negative_logs = sweeps.probability_sums(ranking.negative, cuts, 1 - base, 1.0)
    cases = ranking.positives + ranking.negatives
    return Calibration(
        cases=(positives + negatives)[:, ::-1],
        positives=positives[:, ::-1],
        expected=(positives - missed + excess)[:, ::-1],
        brier=ratio(positive_squares + negative_squares, cases),
        log_loss=ratio(positive_logs + negative_logs, cases),
    )


def calibration_frame(bins: Calibration, level: float) -> pl.DataFrame:
    columns = {"bin": (bins.cases > 0).cumsum(axis=1), "n": bins.cases, "positives": bins.positives}
    columns["predicted"] = ratio(bins.expected, bins.cases)
    return cells_frame(columns | share_columns("observed", bins.positives, bins.cases, level), bins.cases > 0)


def calibration_finding(bins: Calibration, remedy: str, subject: str | None = None, fitted: bool = False) -> Finding:
    """Test the total count of positives, and the bins' counts as Hosmer and Lemeshow do, but with exact tails.

    `fitted` says that the probabilities were fitted to these same rows, which costs two degrees of freedom.
    """
    cases, positives, expected = (counts.sum(axis=1) for counts in (bins.cases, bins.positives, bins.expected))
    chance = ratio(bins.expected, bins.cases, 0)
    deviates = surprise(bins.positives, bins.cases, chance)
    freedom = (bins.cases > 0).sum(axis=1) - 2 * fitted
    p_value = chdtrc(freedom.clip(1), np.square(deviates).sum(axis=1))
    if not fitted:
        in_total = 2 * ndtr(-surprise(positives, cases, ratio(expected, cases, 0)))
        p_value = (2 * np.minimum(p_value, in_total)).clip(0, 1)
    rarer = np.maximum(np.minimum(positives, cases - positives), np.minimum(expected, cases - expected))
    effect = ratio(np.abs(bins.positives - bins.expected).sum(axis=1), rarer)
    effect[(cases < FEWEST_CASES) | (freedom < 1)] = np.nan

    def explain(group: int) -> str:
        worst = group, deviates[group].argmax()
        overall = f"{_share(expected[group] / cases[group])} against {_share(positives[group] / cases[group])} observed"
        return (
            f"The probabilities{f' of {subject}' if subject else ''} are off: where they average "
            f"{_share(chance[worst])}, {_share(bins.positives[worst] / bins.cases[worst])} of cases are positive, and "
            f"overall they promise {overall}. The ranking is not affected, but expected counts and losses are. {remedy}"
        )

    return Finding(
        "calibration",
        effect,
        warn=effect > GAP_THAT_MATTERS,
        explain=explain,
        passed="No gap that matters was found between the probabilities and what happened.",
        skipped="There are too few cases, or distinct probabilities, for this check.",
        p_value=p_value,
        subject=subject,
    )


def _share(value: float) -> str:
    if 0 < value < 1e-4:
        return "under 0.01%"
    return f"{value:.{2 if 0 < value < 0.01 else 1}%}"
