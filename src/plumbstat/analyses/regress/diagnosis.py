"""The second pass over the rows: predictions, and the sums behind every metric, robust error and check."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from plumbstat.analyses.models.factoring import centred_numeric, residuals_of, shifted, weights_of
from plumbstat.analyses.models.holdout import IS_TEST
from plumbstat.analyses.models.rows import Tile
from plumbstat.analyses.models.survey import TARGET, WEIGHT
from plumbstat.analyses.regress.fitting import Model, scale_of
from plumbstat.records.design import Design
from plumbstat.stats.arrays import Floats, ratio
from plumbstat.stats.curvature import SquareSums, square_sums
from plumbstat.stats.least_squares import Fit
from plumbstat.stats.persistence import Pairs, neighbours
from plumbstat.stats.prediction_errors import Errors
from plumbstat.stats.residuals import ResidualSums, residual_sums
from plumbstat.stats.sandwich import FULL_LEVERAGE, Meat, unequal_variances
from plumbstat.stats.tiles import Stacked, dot, squared_lengths

_OF_THE_FIT = ("fitted", "leverage", "cooks_distance", "standardized_residual")
ROW_OUTPUTS = ("predicted", "pred_low", "pred_high", *_OF_THE_FIT)


@dataclass(frozen=True)
class Influence(Stacked):
    """The row with the largest Cook's distance."""

    distance: Floats
    standardized: Floats

    def __add__(self, later: Self) -> Self:
        further = later.distance > self.distance
        return replace(
            self, **{name: np.where(further, getattr(later, name), own) for name, own in self.parts().items()}
        )


@dataclass(frozen=True)
class Diagnosis(Stacked):
    """Of the reported fit, with residuals in units of `residual_scale`."""

    sums: ResidualSums
    squares: SquareSums
    pairs: Pairs
    influence: Influence
    hc3: Meat
    chosen_meat: Meat
    errors: Errors


@dataclass(frozen=True)
class Performance(Stacked):
    """Of the training fit."""

    train: Errors
    test: Errors
    test_columns: Floats
    """The weighted sums of the test rows' columns."""


@dataclass(frozen=True)
class Examined(Stacked):
    diagnosis: Diagnosis
    performance: Performance


def residual_scale(fit: Fit) -> Floats:
    return np.sqrt(np.where(fit.rss > 0, ratio(fit.rss, fit.n, 1.0), 1.0))


@dataclass(frozen=True)
class Fitted:
    """A fit applied to a tile of its own rows. What is weighted or standardised is zero on padding."""

    fit: Fit
    columns: Floats
    values: Floats
    """Less the target's origin."""
    errors: Floats
    weights: Floats
    root_weights: Floats
    residuals: Floats
    """Weighted, in units of `residual_scale`."""
    centred: Floats
    """The fitted values about their mean."""

    @classmethod
    def on(cls, tile: Tile, design: Design, fit: Fit) -> Self:
        columns = shifted(tile, design, fit.linear)
        values, weights = fit.linear.predict(columns), weights_of(tile)
        errors = residuals_of(tile, fit.linear, values)
        root_weights = np.sqrt(weights) if WEIGHT in tile.arrays else weights
        residuals = errors * (root_weights / residual_scale(fit)[:, None])
        centred = values - fit.factor.shifted_means[:, -1:] * design.formula.intercept
        return cls(fit, columns, values, errors, weights, root_weights, residuals, centred)

    def q(self) -> Floats:
        q = self.fit.linear.whiten(self.columns)
        if not (self.root_weights == 1).all():
            q *= self.root_weights[:, None]
        return q

    def standardised(self) -> Floats:
        fit = self.fit
        varies = fit.ess > 1e-20 * fit.rss
        return (
            self.centred * np.sqrt(ratio(fit.factor.total_weight, fit.ess * varies, 0.0))[:, None] * (self.weights > 0)
        )

    def series(self) -> Floats:
        """The fitted values in the residuals' units."""
        return self.centred * (self.root_weights / residual_scale(self.fit)[:, None])

    def numeric(self, design: Design) -> Floats:
        return centred_numeric(self.columns, design, self.fit.factor.shifted_means)


@dataclass(frozen=True)
class Examiner:
    design: Design
    train: Model
    final: Model
    refitted: bool
    errors: str
    """Which of HC0 to HC3 is wanted beside HC3."""
    critical: Floats
    """The t quantile of the training fit's prediction intervals."""

    def __call__(self, tile: Tile) -> Examined:
        is_test = tile.get(IS_TEST)
        final = self.final[tile.groups]
        own = tile if is_test is None or self.refitted else tile.where(~is_test)
        if own is not tile:
            tile.put(**dict.fromkeys(_OF_THE_FIT, np.full(tile.present.shape, np.nan)))
        fitted = Fitted.on(own, self.design, final.fit)
        diagnosis, leverage = self._diagnose(own, fitted, final)
        if is_test is None:
            self._predict(tile, final, fitted.values, ratio(leverage + 1, fitted.weights, 0.0))
            nothing = diagnosis.errors
            return Examined(diagnosis, Performance(nothing, nothing, np.zeros_like(final.fit.effects)))

        train = self.train[tile.groups]
        linear, weights, actual = train.fit.linear, weights_of(tile), tile[TARGET]
        # The two fits share an origin, so the shifted columns serve both.
        columns = fitted.columns if own is tile else shifted(tile, self.design, linear)
        values, known = linear.predict(columns), linear.estimable(columns)
        errors = residuals_of(tile, linear, values)
        spread = squared_lengths(linear.whiten(columns)) + ratio(1, weights, 0.0)
        self._predict(tile, train, np.where(known, values, np.nan), spread)
        scale, test_weights = scale_of(self.design.formula.target), weights * (is_test & known)
        performance = Performance(
            train.errors(actual, errors, weights * ~is_test, scale),
            train.errors(actual, errors, test_weights, scale),
            dot(columns, test_weights),
        )
        return Examined(diagnosis, performance)

    def _predict(self, tile: Tile, model: Model, values: Floats, spread: Floats) -> None:
        predicted = values + model.fit.linear.origin[:, -1:]
        margin = np.sqrt(spread) * (self.critical[tile.groups] * np.sqrt(model.fit.variance))[:, None]
        tile.put(predicted=predicted, pred_low=predicted - margin, pred_high=predicted + margin)
        if scale := scale_of(self.design.formula.target):
            tile.put(predicted_mean=scale.mean(predicted, model.correction[:, None]))

    def _diagnose(self, tile: Tile, fitted: Fitted, model: Model) -> tuple[Diagnosis, Floats]:
        fit, residuals, actual = fitted.fit, fitted.residuals, tile[TARGET]
        q = fitted.q()
        leverage = squared_lengths(q)
        room = np.where(leverage > FULL_LEVERAGE, np.nan, 1 - leverage)
        standardized = residuals * np.sqrt(ratio(np.where(fit.exact, np.nan, fit.df), fit.n)[:, None] / room)
        distance = standardized**2 * leverage / room * ratio(1, fit.rank)[:, None]
        tile.put(
            fitted=fitted.values + fit.linear.origin[:, -1:],
            leverage=np.minimum(leverage, 1),
            cooks_distance=distance,
            standardized_residual=standardized,
        )
        comparable = np.fmax(distance, 0)
        furthest = np.arange(len(q)), comparable.argmax(axis=1)
        hc3 = unequal_variances(q, residuals, leverage, "HC3")
        diagnosis = Diagnosis(
            sums=residual_sums(q, residuals, fitted.standardised(), fitted.root_weights, tile.present),
            squares=square_sums(fitted.numeric(self.design), residuals * fitted.root_weights, fitted.weights),
            pairs=neighbours(residuals, fitted.series(), actual, tile.present),
            influence=Influence(comparable[furthest], standardized[furthest]),
            hc3=hc3,
            chosen_meat=hc3 if self.errors == "HC3" else unequal_variances(q, residuals, leverage, self.errors),
            errors=model.errors(actual, fitted.errors, fitted.weights, scale_of(self.design.formula.target)),
        )
        return diagnosis, leverage
