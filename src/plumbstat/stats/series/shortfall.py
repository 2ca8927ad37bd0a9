"""Test whether the last of a series of totals falls short, as that of an unfinished step does."""

import numpy as np
from scipy.special import stdtr

from plumbstat.stats.arrays import Floats, ratio

FEWEST_ERRORS = 5


def shortfall_test(totals: Floats, period: int, level_steps: int) -> tuple[float, float]:
    """Return the share by which the last total is below its prediction, and a p-value from the past errors by t.

    A total is predicted from the mean of the `level_steps` before it, and again with the season of a cycle earlier.
    Totals are zero or more, or NaN; both results are NaN where too few are known.
    """
    plain = ratio(totals, np.mean([_earlier(totals, lag) for lag in range(1, level_steps + 1)], axis=0))
    seasonal = ratio(plain, _earlier(plain, period)) if period > 1 else plain
    # Even where the plain rule errs less, a dip that came a cycle earlier too is no shortfall.
    rules = [(_errors(plain), np.fmax(plain[-1], seasonal[-1])), (_errors(seasonal), seasonal[-1])]
    usable = [(errors, last) for errors, last in rules if len(errors) >= FEWEST_ERRORS and last >= 0]
    if not usable:
        return np.nan, np.nan
    errors, last = min(usable, key=lambda rule: np.square(rule[0]).mean())
    return 1 - last, stdtr(len(errors), (np.sqrt(last) - 1) / max(np.sqrt(np.square(errors).mean()), 1e-9))


def _errors(shares: Floats) -> Floats:
    """Roots even out the spread of rises and falls, and unlike logs they allow a total of zero."""
    return np.sqrt(shares[:-1][~np.isnan(shares[:-1])]) - 1


def _earlier(values: Floats, lag: int) -> Floats:
    return np.append(np.full(lag, np.nan), values)[: len(values)]
