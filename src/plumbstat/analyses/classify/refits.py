"""What takes further fits: cross-validation, and the likelihood-ratio test of each term."""

from functools import cache

import numpy as np
import polars as pl
from scipy.special import expit

from plumbstat.analyses.classify.fitting import Logit, fit_logit, maximise
from plumbstat.analyses.classify.judging import ranked, ranking_figures
from plumbstat.analyses.groups import GROUP
from plumbstat.analyses.models.factoring import Factored, factor_rows, shifted, weights_of
from plumbstat.analyses.models.holdout import Folds
from plumbstat.analyses.models.rows import Rows, Tile
from plumbstat.analyses.models.survey import TARGET
from plumbstat.analyses.roc.calibration import calibrate
from plumbstat.records.design import Design
from plumbstat.stats.arrays import Bools, Floats, ratio
from plumbstat.stats.inference import chi2_p_value
from plumbstat.stats.least_squares import solve


def cross_validate(rows: Rows, design: Design, cut: Folds, wanted: Bools, level: float) -> list[dict[str, Floats]]:
    by_fold = []
    for learned, tested in cut.rounds:
        training, testing = rows.where(np.isin(cut.parts, learned)), rows.where(cut.parts == tested)
        model = fit_logit(training, design, factor_rows(training, design).fit(design), wanted & (training.sizes > 0))
        scored = _scored(testing, design, model)
        ranking = ranked([scored], rows.count, scored.height, weighted=True)
        by_fold.append(ranking_figures(ranking, calibrate(ranking), level))
    return by_fold


def pooled(by_fold: list[dict[str, Floats]]) -> dict[str, Floats]:
    """Folds' probabilities come from different fits and cannot be ranked together, so their AUCs are averaged."""
    cases = np.array([fold["positives"] + fold["negatives"] for fold in by_fold])
    figures = {name: np.sum([fold[name] for fold in by_fold], axis=0) for name in ("n", "positives", "negatives")}
    for name in ("auc", "gini", "brier", "log_loss"):
        values = np.array([fold[name] for fold in by_fold])
        figures[name] = ratio(np.nansum(values * cases, axis=0), (cases * ~np.isnan(values)).sum(axis=0))
    return figures


def term_likelihood_ratios(rows: Rows, design: Design, factored: Factored, model: Logit) -> dict[str, Floats]:
    """Type II tests, as `car::Anova` gives for a glm."""

    @cache
    def without(columns: frozenset[int]) -> tuple[Floats, Floats]:
        if not columns:
            return model.maximum.deviance, model.fit.rank
        wanted = design.wanted(factored.level_counts)
        wanted[:, list(columns)] = False
        frame = solve(factored.factor, wanted, design.formula.intercept)
        found = maximise(rows, design, frame, model.converged, model)
        return np.where(found.converged | found.separated, found.deviance, np.nan), frame.rank

    statistics, df = np.zeros((2, rows.count, len(design.term_columns)))
    for at, (term, columns) in enumerate(design.term_columns.items()):
        above = frozenset(design.containing(term))
        (larger, larger_rank), (smaller, smaller_rank) = without(above), without(above | set(columns))
        df[:, at] = larger_rank - smaller_rank
        statistics[:, at] = np.where(df[:, at] > 0, np.maximum(smaller - larger, 0), np.nan)
    return {"lr_statistic": statistics, "lr_p_value": chi2_p_value(statistics, df)}


def _scored(rows: Rows, design: Design, model: Logit) -> pl.DataFrame:
    linears, converged = model.fit.linear, model.converged

    def work(tile: Tile) -> pl.DataFrame:
        linear = linears[tile.groups]
        columns = shifted(tile, design, linear)
        known = tile.present & linear.estimable(columns) & converged[tile.groups, None]
        values = {"score": expit(linear.predict(columns)), "actual": tile[TARGET], "row_weight": weights_of(tile)}
        return pl.DataFrame({GROUP: tile.groups.repeat(known.sum(axis=1)), **{n: v[known] for n, v in values.items()}})

    return pl.concat(frame for _, frame in rows.map(work)).sort(GROUP, maintain_order=True)
