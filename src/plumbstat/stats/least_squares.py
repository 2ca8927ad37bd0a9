"""Least squares by QR, on stacks of groups and blocks of rows. Matches R's `lm`.

A matrix is shaped (groups, columns, rows). Its first column is the constant and its last is the target.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from plumbstat.stats.arrays import Bools, Floats, ratio
from plumbstat.stats.qr import r_factor
from plumbstat.stats.tiles import Stacked, combine, counts, diagonal, transposed

# A column is aliased when earlier ones leave less than this share of its spread. R's 1e-7 would drop a term of
# NIST's Filip, and R measures from zero, which drops a time in epoch milliseconds.
_ALIASED = 1e-9
_ROUNDING = 4 * np.finfo(float).eps


@dataclass(frozen=True)
class Factor(Stacked):
    """All that least squares needs to know of some rows: the R of their weighted, shifted matrix."""

    r: Floats
    origin: Floats
    """Subtracted from each column first, so that a large mean costs no digits. It is one of the rows."""
    n: Floats
    log_weights: Floats
    low: Floats
    high: Floats

    def __add__(self, later: Self) -> Self:
        empty, later_empty = self.n[:, None] == 0, later.n[:, None] == 0
        origin = np.where(empty, later.origin, self.origin)
        moved = later.r.copy()
        moved[:, 0] += moved[:, 0, :1] * (later.origin - origin)
        return replace(
            self,
            r=r_factor(np.concatenate([self.r, moved], axis=1)),
            origin=origin,
            n=self.n + later.n,
            log_weights=self.log_weights + later.log_weights,
            low=np.where(empty | (~later_empty & (later.low < self.low)), later.low, self.low),
            high=np.where(empty | (~later_empty & (later.high > self.high)), later.high, self.high),
        )

    @cached_property
    def total_weight(self) -> Floats:
        return self.r[:, 0, 0] ** 2

    @cached_property
    def shifted_means(self) -> Floats:
        return ratio(self.r[:, 0] * self.r[:, 0, :1], self.total_weight[:, None], 0.0)

    @cached_property
    def variation(self) -> Floats:
        """Each column's weighted sum of squares about its mean."""
        return np.einsum("gij,gij->gj", self.r[:, 1:], self.r[:, 1:])

    @cached_property
    def correlations(self) -> Floats:
        """Pearson's r between the target and each column before it."""
        products = np.einsum("gij,gi->gj", self.r[:, 1:, :-1], self.r[:, 1:, -1])
        variation = self.variation
        return ratio(products, np.sqrt(variation[:, :-1] * variation[:, -1:]), 0.0)


def factor(matrix: Floats, present: Bools, weights: Floats | None, intercept: bool) -> Factor:
    """Factor a tile, overwriting `matrix`."""
    groups, width, rows = matrix.shape
    low, high = matrix.min(axis=2), matrix.max(axis=2)
    origin = matrix[:, :, 0] * intercept
    origin[:, 0] = 0
    matrix -= origin[:, :, None]
    if weights is not None or not present.all():
        matrix *= (present if weights is None else np.sqrt(weights) * present)[:, None, :]
    r = np.zeros((groups, width, width))
    r[:, : min(rows, width)] = r_factor(transposed(matrix))
    log_weights = np.zeros(groups) if weights is None else np.vecdot(np.log(weights), present)
    return Factor(r, origin, counts(present).astype(float), log_weights, low, high)


@dataclass(frozen=True)
class Linear(Stacked):
    """A fitted linear predictor. It applies to columns less `origin`, and gives the target less its origin."""

    origin: Floats
    coefficients: Floats
    whitener: Floats
    """Its product with its own transpose is the coefficients' covariance, before any scaling by the errors."""
    undetermined: Floats
    """Columns that are directions in which the fitted rows did not vary."""
    tolerance: Floats

    def predict(self, columns: Floats) -> Floats:
        return combine(self.coefficients, columns)

    def whiten(self, columns: Floats) -> Floats:
        """On the fitted rows, times the roots of their weights, this is the Q of the factorisation."""
        return transposed(self.whitener) @ columns

    def estimable(self, columns: Floats) -> Bools:
        """Say which rows the fit can predict: not those with a level or combination that it never saw."""
        directions = np.flatnonzero(self.undetermined.any(axis=(0, 1)))
        departures = np.abs(transposed(self.undetermined[:, :, directions]) @ columns)
        return np.all(departures <= self.tolerance[:, directions, None], axis=1)

    def _unshifted(self, stack: Floats) -> Floats:
        """Carry (groups, columns, m) from the shifted columns' coefficients to the raw columns'."""
        raw = stack.copy()
        raw[:, 0] -= combine(self.origin[:, :-1], stack)
        return raw

    @cached_property
    def basis(self) -> Floats:
        """The `whitener` of the raw columns' coefficients."""
        return self._unshifted(self.whitener)

    @property
    def estimates(self) -> Floats:
        raw = self._unshifted(self.coefficients[:, :, None])[:, :, 0]
        raw[:, 0] += self.origin[:, -1]
        return raw


@dataclass(frozen=True)
class Fit(Stacked):
    linear: Linear
    factor: Factor
    kept: Bools
    r: Floats
    """The factor of the kept columns, with zeros in the rows and columns of the others."""
    effects: Floats
    """The target in the coordinates of Q."""
    rss: Floats

    @property
    def n(self) -> Floats:
        return self.factor.n

    @cached_property
    def rank(self) -> Floats:
        return self.kept.sum(axis=1).astype(float)

    @cached_property
    def df(self) -> Floats:
        return self.n - self.rank

    @cached_property
    def variance(self) -> Floats:
        return ratio(self.rss, self.df)

    @cached_property
    def ess(self) -> Floats:
        """About the mean with an intercept, and about zero without one, as in R."""
        return np.vecdot(self.effects[:, 1:], self.effects[:, 1:])

    @cached_property
    def exact(self) -> Bools:
        """Whether the residuals are only rounding, so that nothing can be learned from them."""
        size = self.ess + self.factor.total_weight * self.linear.origin[:, -1] ** 2 * 1e-7
        return self.rss <= 1e-23 * size


def solve(rows: Factor, wanted: Bools, intercept: bool) -> Fit:
    """Fit the `wanted` columns. One that earlier columns determine is left out, as by `lm`."""
    norms = np.sqrt(np.einsum("gij,gij->gj", rows.r, rows.r))
    rounding = _ROUNDING * np.abs(rows.origin) * np.sqrt(rows.total_weight)[:, None]
    least = (_ALIASED * norms + rounding)[:, :-1]
    kept = wanted & (np.abs(diagonal(rows.r)[:, :-1]) > least)
    # A positive diagonal makes the factor the same however the rows were cut.
    reduced = rows.r * np.where(diagonal(rows.r) < 0, -1.0, 1.0)[:, :, None]
    deficient = ~kept.all(axis=1)
    if deficient.any():
        reduced[deficient], kept[deficient] = _refactor(rows.r[deficient], wanted[deficient], least[deficient])
    width = kept.shape[1]
    identity, effects = np.eye(width), reduced[:, :-1, -1]
    r = np.triu(reduced[:, :-1, :-1]) * kept[:, None, :]
    sides = np.concatenate([identity * kept[:, None, :], effects[:, :, None]], axis=2)
    solved = np.linalg.solve(r + identity * ~kept[:, None, :], sides)
    whitener = solved[:, :, :-1]
    free = ~kept
    free[:, 0] &= intercept
    undetermined = np.zeros_like(whitener)
    if free.any():
        undetermined = (identity - whitener @ reduced[:, :-1, :-1]) * free[:, None, :]
    spread = ratio(1e-6 * norms + 1e3 * rounding, np.sqrt(rows.total_weight)[:, None], 0.0)[:, :-1]
    linear = Linear(rows.origin, solved[:, :, -1], whitener, undetermined, combine(spread, np.abs(undetermined)))
    return Fit(linear, rows, kept, r, effects, reduced[:, -1, -1] ** 2)


def _refactor(r: Floats, wanted: Bools, least: Floats) -> tuple[Floats, Bools]:
    """Factor again by modified Gram-Schmidt, passing over the columns that add nothing.

    LAPACK's reflection for such a column points nowhere in particular, and takes part of the later ones with it.
    """
    rest, reduced, kept = r.copy(), np.zeros_like(r), wanted.copy()
    for column in range(kept.shape[1]):
        length = np.linalg.norm(rest[:, :, column], axis=1)
        kept[:, column] &= length > least[:, column]
        if kept[:, column].any():
            direction = ratio(rest[:, :, column], (length * kept[:, column])[:, None], 0.0)
            reduced[:, column] = combine(direction, rest)
            rest -= direction[:, :, None] * reduced[:, None, column]
    reduced[:, -1, -1] = np.linalg.norm(rest[:, :, -1], axis=1)
    return reduced, kept
