"""The last pass over the rows: probabilities, and the sums behind robust errors and the check of linearity."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import expit

from plumbstat.analyses.frames import frame_of
from plumbstat.analyses.models.factoring import centred_numeric, shifted, weights_of
from plumbstat.analyses.models.holdout import IS_TEST
from plumbstat.analyses.models.row_table import row_columns
from plumbstat.analyses.models.rows import Arrays, Tile
from plumbstat.analyses.models.survey import TARGET, WEIGHT
from plumbstat.job.classify import Classify
from plumbstat.records.design import Design
from plumbstat.stats.arrays import Floats, ratio
from plumbstat.stats.curvature import SquareSums, square_sums
from plumbstat.stats.least_squares import Fit
from plumbstat.stats.likelihood import probabilities
from plumbstat.stats.residuals import VectorSums, curve_sums
from plumbstat.stats.sandwich import Meat, unequal_variances
from plumbstat.stats.tiles import Stacked, combine, squared_lengths, transposed

ROW_OUTPUTS = ("predicted", "pred_low", "pred_high", "fitted")


@dataclass(frozen=True)
class Diagnosis(Stacked):
    """The sums of the weighted least-squares problem that the fit solves at its maximum."""

    sums: VectorSums
    squares: SquareSums
    hc3: Meat
    working_weight: Floats
    squared_weights: Floats


def working_means(fit: Fit) -> Floats:
    """The columns' means, with each row weighted by its information."""
    return ratio(fit.r[:, 0] * fit.r[:, 0, :1], fit.r[:, 0, :1] ** 2, 0.0)


@dataclass(frozen=True)
class Examiner:
    design: Design
    train: Fit
    final: Fit
    refitted: bool
    critical: float

    def __call__(self, tile: Tile) -> Diagnosis:
        final, is_test = self.final[tile.groups], tile.get(IS_TEST)
        columns = shifted(tile, self.design, final.linear)
        log_odds, q = final.linear.predict(columns), final.linear.whiten(columns)
        variance, weights = squared_lengths(q), weights_of(tile)
        fitted = expit(log_odds)
        if self.refitted:
            # The two fits share an origin, so the shifted columns serve both.
            linear = self.train.linear[tile.groups]
            tile.put(fitted=fitted)
            self._predict(tile, linear.predict(columns), squared_lengths(linear.whiten(columns)), columns)
        else:
            tile.put(fitted=fitted if is_test is None else np.where(is_test, np.nan, fitted))
            self._predict(tile, log_odds, variance, columns)
            weights = weights if is_test is None else weights * ~is_test

        spread = np.multiply(*probabilities(np.clip(log_odds, -200, 200)))
        misses, working = tile[TARGET] - fitted, weights * spread
        means = working_means(final)
        slopes = combine(final.linear.coefficients, transposed(final.r[:, 1:]))
        size = np.sqrt(
            ratio(final.r[:, 0, 0] ** 2 + (not self.design.formula.intercept), np.vecdot(slopes, slopes), 0.0)
        )
        standardised = (log_odds - np.vecdot(means, final.linear.coefficients)[:, None]) * size[:, None]
        root_working, pearson = np.sqrt(working), misses / np.sqrt(spread)
        # A weight is a count of like rows, each with its own error and its own share of the leverage.
        leverage = variance * spread * np.minimum(weights, 1)
        return Diagnosis(
            curve_sums(q, pearson * np.sqrt(weights), standardised * tile.present, root_working),
            square_sums(centred_numeric(columns, self.design, means), weights * misses, working),
            unequal_variances(q, pearson * root_working, leverage, "HC3"),
            working.sum(axis=1),
            np.vecdot(weights, weights),
        )

    def _predict(self, tile: Tile, log_odds: Floats, variance: Floats, columns: Floats) -> None:
        if IS_TEST in tile.arrays:
            log_odds = np.where(self.train.linear[tile.groups].estimable(columns), log_odds, np.nan)
        margin = self.critical * np.sqrt(variance)
        tile.put(predicted=expit(log_odds), pred_low=expit(log_odds - margin), pred_high=expit(log_odds + margin))


def prediction_table(options: Classify, frame: pl.DataFrame, arrays: Arrays) -> pl.DataFrame:
    columns = {name: arrays[name] for name in ROW_OUTPUTS} | {"actual": arrays[TARGET]}
    if WEIGHT in arrays:
        columns["row_weight"] = arrays[WEIGHT]
    return frame_of({**columns, **row_columns(frame, arrays, options)})
