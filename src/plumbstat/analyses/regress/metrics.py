"""The figures of a linear model as a whole: its metrics by split, and the classical tests."""

import numpy as np
import polars as pl

from plumbstat.analyses.frames import labelled_frame
from plumbstat.analyses.models.estimates import Estimates
from plumbstat.stats import residuals
from plumbstat.stats.arrays import Floats, ratio
from plumbstat.stats.inference import f_p_value
from plumbstat.stats.least_squares import Fit
from plumbstat.stats.prediction_errors import Errors
from plumbstat.stats.residuals import ResidualSums, Test


def fit_figures(fit: Fit, intercept: bool) -> dict[str, Floats]:
    """What R's `summary`, `AIC` and `BIC` give."""
    tss, terms = fit.ess + fit.rss, fit.rank - intercept
    statistic = ratio(ratio(fit.ess, terms), fit.variance)
    mean_square = ratio(fit.rss, fit.n)
    misfit = fit.n * (np.log(2 * np.pi * np.where(mean_square > 0, mean_square, np.nan)) + 1) - fit.factor.log_weights
    return {
        "n": fit.n,
        "rss": fit.rss,
        "tss": tss,
        "ess": fit.ess,
        "r2": ratio(fit.ess, tss),
        "adj_r2": 1 - ratio(fit.variance * (fit.n - intercept), tss),
        "rse": np.sqrt(fit.variance),
        "f_statistic": statistic,
        "f_p_value": f_p_value(statistic, terms, fit.df),
        "aic": misfit + 2 * (fit.rank + 1),
        "bic": misfit + np.log(np.maximum(fit.n, 1)) * (fit.rank + 1),
    }


def error_figures(errors: Errors) -> dict[str, Floats]:
    return {
        "n": errors.n,
        "rss": errors.squares,
        "tss": errors.variation,
        "r2": 1 - ratio(errors.squares, errors.variation),
        "rmse": errors.rmse,
        "mae": errors.mae,
        "baseline_rmse": np.sqrt(ratio(errors.baseline, errors.weight)),
        "rmse_original": np.sqrt(ratio(errors.original_squares, errors.weight)),
        "mae_original": ratio(errors.original_absolutes, errors.weight),
    }


def overall_test(estimates: Estimates) -> Test:
    """Null: every coefficient but the intercept is zero."""
    chi2, df = estimates.joint(list(range(1, estimates.design.width)), [])
    return Test(ratio(chi2, df), f_p_value(ratio(chi2, df), df, estimates.df))


def tests_table(fit: Fit, sums: ResidualSums, overall: Test) -> pl.DataFrame:
    tests = {
        "breusch_pagan": residuals.breusch_pagan(sums, fit.rank)[0],
        "breusch_godfrey": residuals.breusch_godfrey(sums),
        "reset": residuals.reset(sums, fit.df),
        "durbin_watson": residuals.durbin_watson(sums),
        "jarque_bera": residuals.jarque_bera(sums),
        "shapiro_wilk": sums.shapiro_wilk,
    }
    figures = np.concatenate([np.where(fit.exact, np.nan, list(tests.values())), [overall]])
    return labelled_frame("test", [*tests, "overall_f"], {"statistic": figures[:, 0].T, "p_value": figures[:, 1].T})
