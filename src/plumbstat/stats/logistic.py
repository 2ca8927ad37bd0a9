"""Unpenalised logistic regression by Newton's method, and Firth's remedy for separation, on stacks of groups.

Matches R's `glm(family = binomial)`, and `brglm2` with `type = "AS_mean"`. The iterations work in the coordinates
of the rows' QR factor, where the columns are orthonormal, so no unit or collinearity can upset them.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from plumbstat.stats.arrays import Bools, Floats, ratio
from plumbstat.stats.likelihood import Adjustment, Likelihood
from plumbstat.stats.tiles import transposed

_MOST_ITERATIONS = 80
_MOST_FIRTH_ITERATIONS = 500


# From every group's coefficients and last step, and which groups are wanted, to sums over the rows.
Evaluate = Callable[[Floats, Floats, Bools], Likelihood]


@dataclass(frozen=True)
class Maximum:
    coefficients: Floats
    information: Floats
    deviance: Floats
    """Under separation, the limit that it approaches."""
    converged: Bools
    separated: Bools
    completely: Bools
    direction: Floats
    """Under separation, a direction in which the likelihood rises for ever."""


def newton(evaluate: Evaluate, start: Floats, fallback: Floats, kept: Bools, cases: Floats, wanted: Bools) -> Maximum:
    """Climb from `start`. A step that fits worse is halved, the first one towards `fallback`.

    Separation is proved, not guessed from large coefficients: either the log odds class every row rightly, or a step
    moves some rows towards their own class and none away. A likelihood that is flat to the last digit counts too.
    """
    count = len(start)
    current, step, direction = start.copy(), start - fallback, np.zeros_like(start)
    information, deviance = _padded(np.zeros((*start.shape, start.shape[1])), kept & False), 2 * np.log(2) * cases
    converged, separated, completely = np.zeros((3, count), bool)
    # The information is that of the point before the last step, so the step must be small beside the log odds.
    precision = np.clip(1e-22 * cases**3, 1e-15, 1e-4)
    active, gain = wanted.copy(), np.full(count, np.inf)
    for _ in range(_MOST_ITERATIONS):
        if not active.any():
            break
        at = np.flatnonzero(active)
        found = evaluate(current, step, active)[at]
        worse = ~(found.deviance <= deviance[at] * (1 + 1e-9) + 1e-9)
        step[at[worse]] /= 2
        current[at[worse]] -= step[at[worse]]
        at, found = at[~worse], found[~worse]
        deviance[at], information[at] = found.deviance, _padded(found.information, kept[at])

        least, backward, forward = found.margins.T
        completely[at] = least > 1e-9
        separated[at] = completely[at] | ((gain[at] < 1e-3) & (forward < -0.3) & (backward >= 1e-7 * forward))
        direction[at] = np.where(completely[at, None], current[at], step[at])
        step[at] = _solved(information[at], found.score)
        gain[at] = np.vecdot(step[at], found.score)
        converged[at] = ~separated[at] & (gain[at] <= precision[at]) & (np.vecdot(step[at], step[at]) < 0.01)
        separated[at] |= ~converged[at] & (gain[at] < 1e-15)
        current[at] += step[at]
        active &= ~(converged | separated)
    separated |= active & (gain < 1e-6)
    deviance = np.where(completely, 0.0, deviance - np.where(converged, gain, 0.0))
    return Maximum(current, information, deviance, converged, separated, completely, direction)


def firth(
    evaluate: Evaluate, adjust: Callable[[Floats, Floats, Bools], Adjustment], start: Floats, kept: Bools, wanted: Bools
) -> Maximum:
    """Maximise the likelihood times the root of the information's determinant, which is always finite."""
    count = len(start)
    current, step = start.copy(), np.zeros_like(start)
    information = _padded(np.zeros((*start.shape, start.shape[1])), kept & False)
    deviance, best, gain = np.zeros(count), np.full(count, np.inf), np.full(count, np.inf)
    active = wanted.copy()
    for _ in range(_MOST_FIRTH_ITERATIONS):
        if not active.any():
            break
        found = evaluate(current, step, active)
        padded = _padded(found.information, kept)
        penalised = found.deviance - np.linalg.slogdet(padded).logabsdet
        worse = active & ~(penalised <= best + 1e-9 * np.abs(best))
        step[worse] /= 2
        current[worse] -= step[worse]
        at = active & ~worse
        if not at.any():
            continue
        best[at], deviance[at], information[at] = penalised[at], found.deviance[at], padded[at]
        added = adjust(current, inverse_root(information)[1], at)[at]
        score = found.score[at] + added.score
        step[at] = _solved(information[at] + added.information, score)
        gain[at] = np.vecdot(step[at], score)
        current[at] += step[at]
        active &= gain > 1e-17
    nothing = np.zeros(count, bool)
    return Maximum(current, information, deviance, gain < 1e-8, nothing, nothing, np.zeros_like(start))


def inverse_root(information: Floats) -> tuple[Floats, Floats]:
    """Return the upper Cholesky factor and its inverse."""
    upper = transposed(np.asarray(np.linalg.cholesky(_steadied(information)), float))
    return upper, np.asarray(np.linalg.inv(upper), float)


def null_deviance(positives: Floats, negatives: Floats, intercept: bool = True) -> Floats:
    cases = positives + negatives
    shares = [np.maximum(ratio(count, cases, 1.0), 1e-300) if intercept else 0.5 for count in (positives, negatives)]
    return -2 * (positives * np.log(shares[0]) + negatives * np.log(shares[1]))


def _padded(information: Floats, kept: Bools) -> Floats:
    return information + np.eye(kept.shape[1]) * ~kept[:, None, :]


def _steadied(information: Floats) -> Floats:
    """Add a little more than rounding to the diagonal, so that a singular group cannot abort its stack."""
    return information + np.eye(information.shape[1]) * (1e-13 * information + 1e-100)


def _solved(information: Floats, score: Floats) -> Floats:
    return np.clip(np.linalg.solve(_steadied(information), score[:, :, None])[:, :, 0], -1e30, 1e30)
