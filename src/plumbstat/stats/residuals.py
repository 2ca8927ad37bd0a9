"""Tests on the residuals of least squares, from sums that merge across blocks.

Each auxiliary regression adds a few vectors to the model. Their products with each other and with the fit's Q are
all that it needs, so nothing is fitted again.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from plumbstat.stats import tiles
from plumbstat.stats.arrays import Bools, Floats, ratio
from plumbstat.stats.inference import chi2_p_value, f_p_value
from plumbstat.stats.shapiro import shapiro_p_value, shapiro_statistic
from plumbstat.stats.tiles import Stacked, counts, gram, transposed

RESIDUAL, CURVE_2, CURVE_3, ONE, SQUARED, LAGGED, FITTED, FITTED_2 = range(8)
_NOTHING_LEFT = 1e-9


class Test(NamedTuple):
    statistic: Floats
    p_value: Floats


@dataclass(frozen=True)
class VectorSums(Stacked):
    products: Floats
    """(groups, vectors, vectors), among the vectors named above. The first three are enough to test for a curve."""
    projections: Floats
    """(groups, columns, vectors), of those vectors on Q."""

    @cached_property
    def beyond_model(self) -> Floats:
        """The products of what the model's columns leave of each vector."""
        return self.products - transposed(self.projections) @ self.projections


@dataclass(frozen=True)
class ResidualSums(VectorSums):
    shapiro: Floats
    first_vectors: Floats
    first_q: Floats
    last_residual: Floats
    last_q: Floats
    shared_leverage: Floats
    """The hat matrix's sum over neighbouring rows: by this much the fit sets their residuals against each other."""

    def __add__(self, later: Self) -> Self:
        """The first of the later rows follows the last of these, and had been given no predecessor."""
        lag = self.last_residual[:, None]
        products, projections = self.products + later.products, self.projections + later.projections
        products[:, LAGGED] += lag * later.first_vectors
        products[:, :, LAGGED] += lag * later.first_vectors
        products[:, LAGGED, LAGGED] += lag[:, 0] ** 2 * (later.n > 0)
        projections[:, :, LAGGED] += lag * later.first_q
        return replace(
            self,
            products=products,
            projections=projections,
            shapiro=np.where(self.n == 0, later.shapiro, np.where(later.n == 0, self.shapiro, np.nan)),
            first_vectors=np.where(self.n[:, None] == 0, later.first_vectors, self.first_vectors),
            first_q=np.where(self.n[:, None] == 0, later.first_q, self.first_q),
            last_residual=np.where(later.n == 0, self.last_residual, later.last_residual),
            last_q=np.where(later.n[:, None] == 0, self.last_q, later.last_q),
            shared_leverage=self.shared_leverage + later.shared_leverage + np.vecdot(self.last_q, later.first_q),
        )

    @property
    def n(self) -> Floats:
        return self.products[:, ONE, ONE]

    @property
    def rss(self) -> Floats:
        return self.products[:, RESIDUAL, RESIDUAL]

    @property
    def autocorrelation(self) -> Floats:
        return ratio(self.products[:, RESIDUAL, LAGGED], self.rss)

    @cached_property
    def shape(self) -> tuple[Floats, Floats]:
        """The residuals' skewness and excess kurtosis."""
        pairs = ((ONE, RESIDUAL), (RESIDUAL, RESIDUAL), (RESIDUAL, SQUARED), (SQUARED, SQUARED))
        mean, second, third, fourth = (ratio(self.products[:, a, b], self.n) for a, b in pairs)
        variance = np.maximum(second - mean**2, 0)
        skewness = ratio(third - 3 * mean * second + 2 * mean**3, variance**1.5)
        return skewness, ratio(fourth - 4 * mean * third + 6 * mean**2 * second - 3 * mean**4, variance**2) - 3

    @cached_property
    def shapiro_wilk(self) -> Test:
        return Test(self.shapiro, shapiro_p_value(self.shapiro, self.n))

    @cached_property
    def variation_of_squares(self) -> Floats:
        return self.products[:, SQUARED, SQUARED] - ratio(self.rss**2, self.n)


def curve_sums(q: Floats, residuals: Floats, fitted: Floats, root_weights: Floats) -> VectorSums:
    """`residuals` are weighted, and `q` is not."""
    square = fitted * fitted * root_weights
    vectors = np.stack([residuals, square, square * fitted], axis=1)
    return VectorSums(gram(vectors), tiles.products(q, vectors * root_weights[:, None]))


def residual_sums(q: Floats, residuals: Floats, fitted: Floats, root_weights: Floats, present: Bools) -> ResidualSums:
    """`q` and `residuals` are weighted and `fitted` is standardised; all are zero on padding."""
    vectors = np.empty((len(q), 8, q.shape[2]))
    vectors[:, ONE], vectors[:, RESIDUAL], vectors[:, FITTED] = present, residuals, fitted
    np.square(residuals, out=vectors[:, SQUARED])
    vectors[:, LAGGED, 0] = 0
    np.multiply(residuals[:, :-1], present[:, 1:], out=vectors[:, LAGGED, 1:])
    np.square(fitted, out=vectors[:, FITTED_2])
    np.multiply(vectors[:, FITTED_2], root_weights, out=vectors[:, CURVE_2])
    np.multiply(vectors[:, CURVE_2], fitted, out=vectors[:, CURVE_3])
    groups, last = np.arange(len(q)), counts(present) - 1
    return ResidualSums(
        products=gram(vectors),
        projections=tiles.products(q, vectors),
        shapiro=shapiro_statistic(residuals, present),
        first_vectors=vectors[:, :, 0].copy(),
        first_q=q[:, :, 0].copy(),
        last_residual=residuals[groups, last],
        last_q=q[groups, :, last],
        shared_leverage=np.vecdot(q[:, :, 1:], q[:, :, :-1]).sum(axis=1),
    )


class Added(NamedTuple):
    explained: Floats
    df: Floats
    slopes: Floats


def add_two(products: Floats, scale: Floats, target: int, first: int, second: int) -> Added:
    """Regress one vector on two others from their products, passing over one that is nil beside its `scale`."""
    own = products[:, first, first]
    own = own * (own > _NOTHING_LEFT * scale[:, first, first])
    lean = ratio(products[:, first, second], own, 0.0)
    rest = products[:, second, second] - lean * products[:, first, second]
    rest = rest * (rest > _NOTHING_LEFT * scale[:, second, second])
    reach = products[:, second, target] - lean * products[:, first, target]
    slope, further = ratio(products[:, first, target], own, 0.0), ratio(reach, rest, 0.0)
    explained = slope * products[:, first, target] + further * reach
    return Added(explained, (own > 0) + (rest > 0).astype(float), np.column_stack([slope - lean * further, further]))


def powers_of_fitted(sums: VectorSums) -> Added:
    return add_two(sums.beyond_model, sums.products, RESIDUAL, CURVE_2, CURVE_3)


def f_test_of_addition(explained: Floats, added: Floats | float, rss: Floats, df: Floats) -> Test:
    statistic = ratio(ratio(explained, added), ratio(np.maximum(rss - explained, 1e-15 * rss), df - added))
    return Test(statistic, f_p_value(statistic, added, df - added))


def reset(sums: ResidualSums, df: Floats) -> Test:
    """Null: the fitted values' square and cube add nothing. `lmtest::resettest`."""
    added = powers_of_fitted(sums)
    return f_test_of_addition(added.explained, added.df, sums.rss, df)


def breusch_pagan(sums: ResidualSums, rank: Floats) -> tuple[Test, Floats]:
    """Null: the model's columns do not explain the squared residuals. `lmtest::bptest`, and its degrees of freedom.

    The constant is added where the weighted columns do not span it.
    """
    beyond = sums.beyond_model
    constant = beyond[:, ONE, ONE] * (beyond[:, ONE, ONE] > _NOTHING_LEFT * sums.n)
    unexplained = beyond[:, SQUARED, SQUARED] - ratio(beyond[:, ONE, SQUARED] ** 2, constant, 0.0)
    df = rank - 1 + (constant > 0)
    return _score_test(sums, sums.variation_of_squares - unexplained, df), df


def variance_by_fitted(sums: ResidualSums) -> tuple[Test, Added]:
    """Null: the fitted values and their square do not explain the squared residuals. White's short test."""
    totals = sums.products[:, ONE]
    centred = sums.products - ratio(totals[:, :, None] * totals[:, None, :], sums.n[:, None, None], 0.0)
    added = add_two(centred, sums.products, SQUARED, FITTED, FITTED_2)
    return _score_test(sums, added.explained, added.df), added


def _score_test(sums: ResidualSums, explained: Floats, df: Floats) -> Test:
    variation = sums.variation_of_squares
    varies = (df > 0) & (variation > _NOTHING_LEFT * sums.products[:, SQUARED, SQUARED])
    statistic = sums.n * ratio(np.maximum(explained, 0), variation * varies)
    return Test(statistic, chi2_p_value(statistic, df))


def breusch_godfrey(sums: ResidualSums) -> Test:
    """Null: a residual says nothing of the next. `lmtest::bgtest`."""
    beyond = sums.beyond_model
    statistic = sums.n * ratio(beyond[:, RESIDUAL, LAGGED] ** 2, beyond[:, LAGGED, LAGGED] * sums.rss)
    return Test(statistic, chi2_p_value(statistic, 1))


def durbin_watson(sums: ResidualSums) -> Test:
    changes = sums.rss + sums.products[:, LAGGED, LAGGED] - 2 * sums.products[:, RESIDUAL, LAGGED]
    return Test(ratio(changes - sums.first_vectors[:, RESIDUAL] ** 2, sums.rss), np.full(len(changes), np.nan))


def jarque_bera(sums: ResidualSums) -> Test:
    """Null: the skewness and kurtosis are a normal distribution's. `tseries::jarque.bera.test`."""
    skewness, kurtosis = sums.shape
    statistic = sums.n / 6 * (skewness**2 + kurtosis**2 / 4)
    return Test(statistic, chi2_p_value(statistic, 2))
