"""Judge formulas on rows that they were not fitted to: cross-validation, and the comparison of several."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np
import polars as pl

from plumbstat.analyses.frames import labelled_frame
from plumbstat.analyses.models.factoring import factor_holdout, factor_rows, residuals_of, shifted, weights_of
from plumbstat.analyses.models.holdout import Holdout, folds
from plumbstat.analyses.models.rows import Rows, Tile
from plumbstat.analyses.models.survey import TARGET
from plumbstat.analyses.regress.fitting import Model, corrected, scale_of
from plumbstat.analyses.regress.metrics import fit_figures
from plumbstat.job.formula import Formula
from plumbstat.job.regress import Regress
from plumbstat.records.design import Design
from plumbstat.stats.arrays import Floats
from plumbstat.stats.least_squares import Fit
from plumbstat.stats.prediction_errors import Errors
from plumbstat.stats.residuals import f_test_of_addition
from plumbstat.stats.tiles import collate


@dataclass(frozen=True)
class Contender:
    design: Design
    model: Model


def held_out_errors(rows: Rows, contenders: Sequence[Contender]) -> list[Errors]:
    """Each contender's errors on the rows that all of them can predict."""

    def work(tile: Tile) -> list[Errors]:
        weights, residuals = weights_of(tile), []
        models = [contender.model[tile.groups] for contender in contenders]
        for contender, model in zip(contenders, models, strict=True):
            linear = model.fit.linear
            columns = shifted(tile, contender.design, linear)
            weights = weights * linear.estimable(columns)
            residuals.append(residuals_of(tile, linear, linear.predict(columns)))
        scale = scale_of(contenders[0].design.formula.target)
        return [model.errors(tile[TARGET], own, weights, scale) for model, own in zip(models, residuals, strict=True)]

    tiles = list(rows.map(work))
    return [collate(((groups, found[at]) for groups, found in tiles), rows.count) for at in range(len(contenders))]


def cross_validate(rows: Rows, designs: Sequence[Design], options: Regress, count: int) -> list[list[Errors]]:
    """Return each design's errors in each fold. A fold's fit merges the other parts' factors."""
    cut = folds(rows, options, count)
    parts = [rows.where(cut.parts == part) for part in range(cut.rounds[-1][1] + 1)]
    factors = [[factor_rows(part, design) for part in parts] for design in designs]
    by_fold = []
    for learned, tested in cut.rounds:
        training = rows.where(np.isin(cut.parts, learned))
        fits = [
            reduce(add, [own[part] for part in learned]).fit(design)
            for design, own in zip(designs, factors, strict=True)
        ]
        contenders = [Contender(d, corrected(fit, training, d)) for d, fit in zip(designs, fits, strict=True)]
        by_fold.append(held_out_errors(parts[tested], contenders))
    return [list(errors) for errors in zip(*by_fold, strict=True)]


def comparison_table(
    holdout: Holdout, designs: Sequence[Design], texts: list[str], by_fold: list[list[Errors]] | None
) -> pl.DataFrame:
    factored = [factor_holdout(holdout, design) for design in designs]
    fits = [final.fit(design) for design, (_, final) in zip(designs, factored, strict=True)]
    figures = [fit_figures(fit, design.formula.intercept) for design, fit in zip(designs, fits, strict=True)]
    columns: dict[str, list[Floats]] = {name: [own[name] for own in figures] for name in ("n", "adj_r2", "aic", "bic")}
    columns["parameters"] = [fit.rank for fit in fits]
    if holdout.test is not None:
        trained = [train.fit(design) for design, (train, _) in zip(designs, factored, strict=True)]
        contenders = [Contender(d, Model(fit, np.ones(len(fit.n)))) for d, fit in zip(designs, trained, strict=True)]
        columns["test_rmse"] = [errors.rmse for errors in held_out_errors(holdout.test, contenders)]
    if by_fold:
        columns["cv_rmse"] = [reduce(add, errors).rmse for errors in by_fold]
    partners = [_nested_partner([design.formula for design in designs[: at + 1]]) for at in range(len(designs))]
    tests = [
        _nested_test(fit, fit if partner is None else fits[partner])
        for fit, partner in zip(fits, partners, strict=True)
    ]
    columns["f_statistic"], columns["p_value"] = map(list, zip(*tests, strict=True))
    nested = [None if partner is None else texts[partner] for partner in partners] * holdout.final.count
    stacked = {name: np.column_stack(values) for name, values in columns.items()}
    return labelled_frame("formula", texts, {**stacked, "nested_with": pl.Series(nested, dtype=pl.String)})


def _nested_partner(formulas: list[Formula]) -> int | None:
    """Find the nearest formula before the last that holds its terms or is held by them."""
    *earlier, last = ({frozenset(term) for term in [*each.terms, *[()] * each.intercept]} for each in formulas)
    return next((at for at in reversed(range(len(earlier))) if earlier[at] < last or last < earlier[at]), None)


def _nested_test(one: Fit, other: Fit) -> tuple[Floats, Floats]:
    """R's `anova` of two fits."""
    gained, added = np.abs(one.rss - other.rss), np.abs(one.rank - other.rank)
    return f_test_of_addition(gained, added, np.maximum(one.rss, other.rss), np.maximum(one.df, other.df))
