"""Logistic regression, on the formula, split and group code of `regress` and the ranking code of `roc`."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl
from scipy.special import ndtri

from plumbstat.analyses.classify.checks import CHECKS, Evidence
from plumbstat.analyses.classify.diagnosis import ROW_OUTPUTS, Examiner, prediction_table
from plumbstat.analyses.classify.fitting import Logit, class_totals, fit_logit
from plumbstat.analyses.classify.judging import judge
from plumbstat.analyses.classify.refits import cross_validate, pooled, term_likelihood_ratios
from plumbstat.analyses.frames import folds_frame, labelled_frame, splits_frame
from plumbstat.analyses.groups import GROUP, Groups
from plumbstat.analyses.labels import UNNAMED, Classes, find_classes
from plumbstat.analyses.models import checks as shared
from plumbstat.analyses.models.estimates import Estimates, coefficient_table, column_spreads, term_tests
from plumbstat.analyses.models.factoring import factor_holdout
from plumbstat.analyses.models.holdout import folds, hold_out
from plumbstat.analyses.models.plan import ModelPlan, plan_model
from plumbstat.analyses.models.rows import Rows
from plumbstat.analyses.models.stored import model_table
from plumbstat.analyses.models.survey import Encoder, emptied, survey
from plumbstat.analyses.outcome import Outcome
from plumbstat.analyses.roc.figures import rule_name
from plumbstat.job.classify import Classify
from plumbstat.records.dataset import Dataset, named
from plumbstat.stats.arrays import Floats, ratio
from plumbstat.stats.inference import chi2_p_value
from plumbstat.stats.logistic import null_deviance
from plumbstat.stats.sandwich import robust_errors
from plumbstat.stats.splits import count_by_group

_NOT_CONVERGED = "The fit did not converge. Look for extreme values among the predictors, or use fewer terms."
_ONE_SIDED = (
    "Every row of one class is held out for testing, so none is left to learn from. Change split, or set it to none."
)


@dataclass(frozen=True)
class Plan(ModelPlan):
    classes: Classes


def plan(data: Dataset, options: Classify) -> Plan:
    classes = find_classes(data, options.label, options)
    model = plan_model(data, options, _unnamed(classes, options, data.schema))
    return Plan(**vars(model), classes=classes)


def analyse(groups: Groups, options: Classify, plan: Plan) -> Outcome:
    design, classes = plan.design, plan.classes
    rows, exclusions = survey(
        groups, Encoder(plan, options.weights, lambda frame: classes.codes(frame[classes.column]))
    )
    if not rows.sizes.any():
        return Outcome({}, skipped=emptied(rows, exclusions), exclusions=exclusions)
    positive = _positive(rows, classes) if options.holdout or options.folds else None
    holdout = hold_out(rows, options, positive)
    train_rows, final_rows = factor_holdout(holdout, design)
    positives, negatives = class_totals(train_rows.factor)
    both = (positives > 0) & (negatives > 0)
    if holdout.test is not None and not both.all():
        positives = count_by_group(_positive(rows, classes), rows.sizes).astype(float)
        negatives = rows.sizes - positives
    skipped = {
        at: _ONE_SIDED if positives[at] and negatives[at] else classes.one_class_reason(positives[at], negatives[at])
        for at in np.flatnonzero(~both).tolist()
    } | emptied(rows, exclusions)
    if not both.any():
        return Outcome({}, skipped=skipped, exclusions=exclusions)
    train = final = fit_logit(holdout.train, design, train_rows.fit(design), both)
    if holdout.refitted:
        final = fit_logit(holdout.final, design, final_rows.fit(design), both, guess=train)
    skipped |= dict.fromkeys(np.flatnonzero(both & ~(train.converged & final.converged)).tolist(), _NOT_CONVERGED)

    examiner = Examiner(design, train.fit, final.fit, holdout.refitted, ndtri((1 + options.level) / 2))
    diagnosis, predictions = holdout.everything.tabulate(examiner, ROW_OUTPUTS, partial(prediction_table, options))
    judged = judge(predictions, holdout, options)
    figures, thresholds = judged.figures, judged.figures["train"]["threshold"]
    fitted = {"train": train} | ({"all": final} if holdout.refitted else {})
    for split, model in fitted.items():
        figures[split] |= _fit_figures(model, figures[split], design.formula.intercept)

    basis = final.fit.linear.basis
    estimates = Estimates(
        design, final.fit, final_rows.level_counts, basis, np.full(groups.count, np.inf), options.level
    )
    evidence = Evidence(options, estimates, final, diagnosis, judged)
    null = evidence.reported["null_deviance"]
    gain, df = np.maximum(null - final.maximum.deviance, 0), final.fit.kept[:, 1:].sum(axis=1) * 1.0
    overall = {"statistic": gain, "df": df, "p_value": chi2_p_value(gain, df)}
    findings = [
        *(check(evidence) for check in CHECKS),
        shared.significance(estimates, overall["p_value"], ratio(gain, null)),
        shared.rows_left_out(groups.sizes, exclusions),
    ]

    chi2, term_df, vif = term_tests(estimates)
    terms = {"df": term_df, "statistic": chi2, "p_value": chi2_p_value(chi2, term_df), "vif": vif}
    if options.test_terms:
        terms |= term_likelihood_ratios(holdout.final, design, final_rows, final)
    tables = {
        **judged.tables,
        "coefficients": _coefficients(estimates, robust_errors(basis, diagnosis.hc3), final),
        "terms": labelled_frame("term", design.term_labels, terms),
        "tests": labelled_frame("test", ["likelihood_ratio"], overall),
        "model": model_table(plan.stored_design, final.fit, threshold=thresholds),
    }
    if options.folds:
        cut = folds(holdout.final, options, options.folds, None if positive is None else positive[holdout.in_final])
        by_fold = cross_validate(holdout.final, design, cut, both, options.level)
        tables["cross_validation"] = folds_frame(by_fold)
        figures["cv"] = pooled(by_fold)
    tables["metrics"] = splits_frame("split", figures).with_columns(
        threshold_rule=pl.lit(rule_name(options.threshold)),
        positive_label=pl.lit(classes.positive_name),
        negative_label=pl.lit(classes.negative_name),
        estimator=pl.when(pl.col("split") == "all")
        .then(_of_group(final.estimator))
        .otherwise(_of_group(train.estimator)),
    )
    flagged = pl.col("predicted").fill_nan(None) >= _of_group(thresholds).fill_nan(None)
    return Outcome({**tables, "predictions": predictions.with_columns(flagged=flagged)}, findings, skipped, exclusions)


def _unnamed(classes: Classes, options: Classify, schema: pl.Schema) -> dict[str, pl.Expr]:
    if not (options.positive and options.negative):
        return {}
    known = pl.Series([*classes.positives, *classes.negatives], dtype=schema[classes.column])
    return {classes.unknown_reasons[UNNAMED]: ~named(classes.column).is_in(known.implode())}


def _positive(rows: Rows, classes: Classes) -> np.ndarray:
    return np.concatenate([classes.codes(labels) == 1 for labels in rows.column(classes.column)])


def _of_group(values: Floats | list[str]) -> pl.Expr:
    return pl.lit(values[0]) if len(values) == 1 else pl.lit(pl.Series(values)).gather(pl.col(GROUP))


def _fit_figures(model: Logit, ranked: dict[str, Floats], intercept: bool) -> dict[str, Floats]:
    null = null_deviance(ranked["positives"], ranked["negatives"], intercept)
    return {"deviance": model.deviance, "null_deviance": null, "aic": model.deviance + 2 * model.fit.rank}


def _coefficients(estimates: Estimates, robust: Floats, model: Logit) -> pl.DataFrame:
    standardized = estimates.values * column_spreads(model.fit)[:, :-1]
    table = coefficient_table(
        estimates, robust_std_error=np.where(model.fit.kept, robust, np.nan), standardized=standardized
    )
    logs = {"odds_ratio": "estimate", "odds_ratio_low": "conf_low", "odds_ratio_high": "conf_high"}
    # The odds ratio of a predictor in tiny units can pass the largest float.
    odds = {name: pl.when(pl.col(log) < 709).then(pl.col(log).exp()) for name, log in logs.items()}
    return table.with_columns(estimator=_of_group(model.estimator), **odds)
