"""Fit the training rows and the reported rows, by the chosen solver."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from plumbstat.analyses.groups import GROUP
from plumbstat.analyses.models.factoring import factor_holdout, residuals_of, shifted, weights_of
from plumbstat.analyses.models.holdout import Holdout
from plumbstat.analyses.models.rows import Rows, Tile
from plumbstat.errors import counted
from plumbstat.job.formula import Variable
from plumbstat.job.regress import Regress
from plumbstat.records.design import Design
from plumbstat.stats.arrays import Floats, Ints, ratio
from plumbstat.stats.least_squares import Fit
from plumbstat.stats.prediction_errors import SCALES, Errors, Scale, prediction_errors
from plumbstat.stats.solvers import Descent, descend
from plumbstat.stats.tiles import Stacked


@dataclass(frozen=True)
class Model(Stacked):
    """A fit, with what it takes to predict in the target's original units."""

    fit: Fit
    correction: Floats

    @property
    def mean_target(self) -> Floats:
        return self.fit.linear.origin[:, -1] + self.fit.factor.shifted_means[:, -1]

    def errors(self, actual: Floats, residuals: Floats, weights: Floats, scale: Scale | None) -> Errors:
        original = None
        if scale:
            truth, predicted = scale.back(actual), actual - residuals
            original = (truth - scale.mean(predicted, self.correction[:, None]), truth - scale.back(predicted))
            original = (np.clip(original[0], -1e150, 1e150), original[1])
        return prediction_errors(actual, residuals, weights, self.mean_target, original)


@dataclass(frozen=True)
class Fits:
    train: Model
    final: Model
    level_counts: Ints
    failures: dict[int, str]
    iterations: pl.DataFrame | None


def scale_of(target: Variable) -> Scale | None:
    return SCALES.get(target.function or "")


def fit_models(holdout: Holdout, design: Design, options: Regress) -> Fits:
    train_rows, final_rows = factor_holdout(holdout, design)
    fits = [rows.fit(design) for rows in ([train_rows, final_rows] if holdout.refitted else [train_rows])]
    failures: dict[int, str] = {}
    iterations = None
    if options.solver != "qr":
        newton = options.solver == "newton"
        descents = [descend(fit, newton, options.learning_rate, options.max_iterations) for fit in fits]
        fits = [descent.fit for descent in descents]
        for descent in descents:
            failures |= {
                group: _failure(descent, group, options) for group in np.flatnonzero(~descent.converged).tolist()
            }
        iterations = pl.DataFrame(dict(zip((GROUP, "iteration", "cost"), descents[-1].history, strict=True)))
    failures |= {group: _too_few(fits[-1], group, design) for group in np.flatnonzero(fits[-1].df < 1).tolist()}
    models = [corrected(fit, rows, design) for fit, rows in zip(fits, (holdout.train, holdout.final), strict=False)]
    return Fits(models[0], models[-1], final_rows.level_counts, failures, iterations)


@dataclass(frozen=True)
class _Total(Stacked):
    value: Floats


def corrected(fit: Fit, rows: Rows, design: Design) -> Model:
    scale = scale_of(design.formula.target)
    if scale is None:
        return Model(fit, np.full(len(fit.n), np.nan))

    def work(tile: Tile) -> _Total:
        linear = fit.linear[tile.groups]
        residuals = residuals_of(tile, linear, linear.predict(shifted(tile, design, linear)))
        return _Total(np.vecdot(weights_of(tile), scale.correction(residuals)))

    return Model(fit, ratio(rows.sweep(work).value, fit.factor.total_weight, 0.0))


def _too_few(fit: Fit, group: int, design: Design) -> str:
    wanted = design.width - (not design.formula.intercept)
    return (
        f"There are too few rows: {fit.n[group]:,.0f} to fit, for {counted(wanted, 'coefficient')}. "
        "A fit needs more rows than coefficients. Add rows, or use fewer terms."
    )


def _failure(descent: Descent, group: int, options: Regress) -> str:
    name = "Newton's method" if options.solver == "newton" else "Gradient descent"
    limit = descent.largest_rate[group]
    if descent.diverged[group] or (options.learning_rate or 0) >= limit:
        return f"{name} diverged: learning_rate must be below {limit:.3g} for this data. Lower it, or leave it out."
    remedy = "Leave learning_rate out" if options.learning_rate else "The predictors nearly determine each other"
    return (
        f"{name} did not converge in {counted(options.max_iterations, 'iteration')}. {remedy}; "
        "or raise max_iterations, or set solver: qr."
    )
