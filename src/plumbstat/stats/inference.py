"""Tests and intervals for the coefficients of a stack of fits.

A covariance is held as a root: a (groups, columns, m) stack whose product with its own transpose is the
covariance. Forming that product would square the condition number.
"""

from collections.abc import Sequence

import numpy as np
from scipy import special

from plumbstat.stats.arrays import Bools, Floats, ratio
from plumbstat.stats.qr import r_factor
from plumbstat.stats.tiles import diagonal, transposed


def t_p_value(statistic: Floats, df: Floats) -> Floats:
    """Two-sided. Infinite degrees of freedom give the normal distribution."""
    return 2 * special.stdtr(np.where(df > 0, df, np.nan), -np.abs(statistic))


def t_quantile(level: float, df: Floats) -> Floats:
    distinct, which = np.unique(df, return_inverse=True)
    return special.stdtrit(np.where(distinct > 0, distinct, np.nan), (1 + level) / 2)[which]


def chi2_p_value(statistic: Floats, df: Floats | float) -> Floats:
    return special.chdtrc(np.where(np.greater(df, 0), df, np.nan), np.maximum(statistic, 0))


def f_p_value(statistic: Floats, df: Floats | float, residual_df: Floats) -> Floats:
    valid = np.greater(df, 0) & (residual_df > 0)
    return special.fdtrc(np.where(valid, df, np.nan), residual_df, np.maximum(statistic, 0))


def matrix_root(symmetric: Floats) -> Floats:
    values, vectors = np.linalg.eigh(symmetric)
    significant = values > 1e-14 * values[:, -1:]
    return vectors * np.sqrt(values * significant)[:, None, :]


def standard_errors(root: Floats) -> Floats:
    return np.sqrt(np.vecdot(root, root))


def wald(estimates: Floats, root: Floats, kept: Bools, tested: Sequence[int], given: Sequence[int] = ()) -> Floats:
    """The chi-squared statistic for `tested` being zero, beyond that for `given`: car's type II test.

    It is NaN where their covariance is singular, as with fewer clusters than coefficients.
    """
    columns = [*given, *tested]
    rows, used = root[:, columns], kept[:, columns]
    if len(columns) == 1:
        return ratio(estimates[:, columns[0]] ** 2, np.vecdot(rows[:, 0], rows[:, 0]))
    identity = np.eye(len(columns))
    lower = transposed(r_factor(transposed(np.concatenate([rows, identity * ~used[:, None]], axis=2))))
    regular = (np.abs(diagonal(lower)) > 1e-12 * standard_errors(lower)).all(axis=1)
    lower[~regular] = identity
    scores = np.linalg.solve(lower, (estimates[:, columns] * used)[:, :, None])[:, len(given) :, 0]
    return np.where(regular, np.vecdot(scores, scores), np.nan)


def inflation(r: Floats, whitener: Floats, kept: Bools, columns: Sequence[int]) -> Floats:
    """The generalised variance inflation factor of some columns, as `car::vif`.

    It is the determinant of their block of the covariance times that of their block of its inverse.
    """
    used = kept[:, columns]
    blocks = (transposed(r[:, 1:, columns]), whitener[:, columns])
    if len(columns) == 1:
        factor = np.prod([np.vecdot(block[:, 0], block[:, 0]) for block in blocks], axis=0)
    else:
        padding = np.eye(len(columns)) * ~used[:, None]
        roots = [r_factor(transposed(np.concatenate([block, padding], axis=2))) for block in blocks]
        lengths = np.abs(np.prod([diagonal(root) for root in roots], axis=0))
        factor = np.exp(np.minimum(2 * np.log(np.maximum(lengths, 1e-300)).sum(axis=1), 700))
    return np.where(used.any(axis=1), factor, np.nan)
