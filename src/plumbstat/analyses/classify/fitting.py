"""Fit logistic models: the passes over the rows that Newton's method and Firth's ask for."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logit

from plumbstat.analyses.models.factoring import shifted, weights_of
from plumbstat.analyses.models.rows import Rows, Tile
from plumbstat.analyses.models.survey import TARGET
from plumbstat.records.design import Design
from plumbstat.stats import logistic
from plumbstat.stats.arrays import Bools, Floats
from plumbstat.stats.least_squares import Factor, Fit
from plumbstat.stats.likelihood import Adjustment, Likelihood, adjustment, likelihood
from plumbstat.stats.logistic import Maximum
from plumbstat.stats.qr import MOST_INFLATION
from plumbstat.stats.tiles import combine, transposed

_WARM_START_FROM = 100_000
_SAMPLE = 20_000
_SAMPLED_FROM_FIRST = 1_000_000


@dataclass(frozen=True)
class Logit:
    fit: Fit
    """Its `r` and `whitener` are those of the information, and its `linear` gives log odds."""
    deviance: Floats
    maximum: Maximum
    """The search for the unpenalised maximum, with its `direction` in terms of the columns."""
    converged: Bools

    @property
    def estimator(self) -> list[str]:
        return ["firth" if separated else "maximum_likelihood" for separated in self.maximum.separated.tolist()]


@dataclass(frozen=True)
class _Passes:
    """Takes and gives everything in the coordinates of `frame`, the least-squares fit of the same rows."""

    rows: Rows
    design: Design
    frame: Fit

    def likelihood(self, coefficients: Floats, step: Floats, wanted: Bools) -> Likelihood:
        design, linear = self.design, self.frame.linear
        # Products of raw columns square their condition number, which is harmless, and faster, while it is small.
        lengths = np.linalg.norm(self.frame.r, axis=1) * np.linalg.norm(linear.whitener, axis=2)
        raw = lengths[wanted].max() ** 2 < MOST_INFLATION
        if raw:
            coefficients, step = self.on_columns(coefficients), self.on_columns(step)

        def work(tile: Tile) -> Likelihood:
            own = linear[tile.groups]
            columns = shifted(tile, design, own)
            given = (2.0 * tile[TARGET] - 1, weights_of(tile), coefficients[tile.groups], step[tile.groups])
            return likelihood(columns if raw else own.whiten(columns), *given)

        found = self.rows.of_groups(wanted).sweep(work)
        return found.whitened(linear.whitener) if raw else found

    def adjustment(self, coefficients: Floats, inverse_root: Floats, wanted: Bools) -> Adjustment:
        design, linear = self.design, self.frame.linear

        def work(tile: Tile) -> Adjustment:
            own = linear[tile.groups]
            columns = own.whiten(shifted(tile, design, own))
            return adjustment(columns, weights_of(tile), coefficients[tile.groups], inverse_root[tile.groups])

        return self.rows.of_groups(wanted).sweep(work)

    def on_columns(self, whitened: Floats) -> Floats:
        return combine(whitened, transposed(self.frame.linear.whitener))

    def whitened(self, coefficients: Floats) -> Floats:
        return combine(coefficients, transposed(self.frame.r))


def class_totals(factor: Factor) -> tuple[Floats, Floats]:
    """Each group's positive and negative cases, from the factor of rows whose target is 1 or 0."""
    share = np.clip(factor.origin[:, -1] + factor.shifted_means[:, -1], 0, 1)
    share = np.where(factor.low[:, -1] == factor.high[:, -1], factor.low[:, -1], share)
    return share * factor.total_weight, (1 - share) * factor.total_weight


def maximise(rows: Rows, design: Design, frame: Fit, wanted: Bools, guess: Logit | None = None) -> Maximum:
    passes, fallback = _Passes(rows, design, frame), _null_start(frame)
    start = fallback
    if guess is not None:
        start = np.where(guess.maximum.converged[:, None], passes.whitened(guess.fit.linear.coefficients), fallback)
    elif (large := wanted & (rows.sizes >= _WARM_START_FROM)).any():
        # A sample's fit saves half of the passes over a large group.
        sample = replace(passes, rows=rows.where(_sample(rows.sizes, large)))
        first = logistic.newton(sample.likelihood, fallback, fallback, frame.kept, frame.factor.total_weight, large)
        start = np.where(first.converged[:, None], first.coefficients, fallback)
    return logistic.newton(passes.likelihood, start, fallback, frame.kept, frame.factor.total_weight, wanted)


def fit_logit(rows: Rows, design: Design, frame: Fit, wanted: Bools, guess: Logit | None = None) -> Logit:
    passes, maximum = _Passes(rows, design, frame), maximise(rows, design, frame, wanted, guess)
    coefficients, information = maximum.coefficients, maximum.information
    deviance, converged = maximum.deviance, maximum.converged
    if (separated := maximum.separated).any():
        found = logistic.firth(passes.likelihood, passes.adjustment, _null_start(frame), frame.kept, separated)
        coefficients = np.where(separated[:, None], found.coefficients, coefficients)
        information = np.where(separated[:, None, None], found.information, information)
        deviance, converged = np.where(separated, found.deviance, deviance), converged | found.converged
    upper, inverse = logistic.inverse_root(np.where(converged[:, None, None], information, np.eye(design.width)))
    origin = frame.linear.origin.copy()
    origin[:, -1] = 0
    linear = replace(
        frame.linear,
        origin=origin,
        coefficients=passes.on_columns(coefficients * converged[:, None]),
        whitener=frame.linear.whitener @ inverse,
    )
    maximum = replace(maximum, direction=passes.on_columns(maximum.direction))
    return Logit(replace(frame, linear=linear, r=upper @ frame.r), deviance, maximum, converged)


def _null_start(frame: Fit) -> Floats:
    positives, negatives = class_totals(frame.factor)
    start = np.zeros_like(frame.effects)
    start[:, 0] = logit((positives + 0.5) / (positives + negatives + 1)) * frame.r[:, 0, 0]
    return start


def _sample(sizes: np.ndarray, large: Bools) -> Bools:
    """Take rows from a group's beginning only, which for one that is on disk means a block or two."""
    chosen = np.zeros(sizes.sum(), bool)
    draw = np.random.default_rng(0)
    for start, size in zip((np.cumsum(sizes) - sizes)[large], sizes[large], strict=True):
        chosen[start + draw.integers(min(size, _SAMPLED_FROM_FIRST), size=_SAMPLE)] = True
    return chosen
