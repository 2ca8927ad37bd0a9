"""Least squares: split, fit, examine, and tabulate."""

from functools import partial, reduce
from operator import add

import numpy as np
import polars as pl

from plumbstat.analyses.frames import folds_frame, labelled_frame, splits_frame
from plumbstat.analyses.groups import Groups
from plumbstat.analyses.models import checks as shared
from plumbstat.analyses.models.estimates import Estimates, coefficient_table, column_spreads, term_tests
from plumbstat.analyses.models.holdout import hold_out, new_steps
from plumbstat.analyses.models.plan import ModelPlan, plan_model
from plumbstat.analyses.models.stored import model_table
from plumbstat.analyses.models.survey import Encoder, emptied, survey
from plumbstat.analyses.models.variables import numbers
from plumbstat.analyses.outcome import Outcome
from plumbstat.analyses.regress import robust
from plumbstat.analyses.regress.checks import CHECKS, few_clusters
from plumbstat.analyses.regress.comparison import comparison_table, cross_validate
from plumbstat.analyses.regress.diagnosis import Examined, Examiner
from plumbstat.analyses.regress.evidence import Evidence
from plumbstat.analyses.regress.fitting import fit_models
from plumbstat.analyses.regress.metrics import error_figures, fit_figures, overall_test, tests_table
from plumbstat.analyses.regress.predictions import influential_rows, outputs_for, prediction_table
from plumbstat.job.regress import Clustered, NeweyWest, Regress
from plumbstat.records.dataset import Dataset
from plumbstat.stats.arrays import Floats, ratio
from plumbstat.stats.inference import f_p_value, t_quantile
from plumbstat.stats.splits import count_by_group


def plan(data: Dataset, options: Regress) -> ModelPlan:
    return plan_model(data, options, {})


def analyse(groups: Groups, options: Regress, plan: ModelPlan) -> Outcome:
    design = plan.design
    target = design.formula.target
    rows, exclusions = survey(groups, Encoder(plan, options.weights, lambda frame: numbers(frame, target).to_numpy()))
    if not rows.sizes.any():
        return Outcome({}, skipped=emptied(rows, exclusions), exclusions=exclusions)
    holdout = hold_out(rows, options)
    fits = fit_models(holdout, design, options)
    fit, skipped = fits.final.fit, fits.failures

    unequal = options.errors if options.errors in ("HC0", "HC1", "HC2") else "HC3"
    critical = t_quantile(options.level, fits.train.fit.df)
    examiner = Examiner(design, fits.train, fits.final, holdout.refitted, str(unequal), critical)
    examined, predictions = holdout.everything.tabulate(
        examiner, outputs_for(design), partial(prediction_table, design, options)
    )
    diagnosis = examined.diagnosis

    root = fit.linear.basis * np.sqrt(np.nan_to_num(fit.variance))[:, None, None]
    chosen = classical = Estimates(design, fit, fits.level_counts, root, fit.df, options.level)
    clusters = None
    if isinstance(options.errors, Clustered):
        chosen, clusters = robust.clustered(classical, holdout.final, options.errors.cluster)
    elif isinstance(options.errors, NeweyWest):
        chosen = robust.newey_west(classical, holdout.final, options.time, np.full(groups.count, options.errors.lags))
        if options.time:
            # The rows of one time are summed as those of a cluster are.
            clusters = count_by_group(new_steps(holdout.final, options.time), holdout.final.sizes)
    elif options.errors != "classical":
        factor = ratio(fit.n, fit.df, 0.0) if options.errors == "HC1" else None
        chosen = robust.with_meat(classical, diagnosis.chosen_meat, factor)
    hc3_errors = robust.hc3_errors(classical, diagnosis.hc3)

    evidence = Evidence(
        options, holdout, classical, chosen, hc3_errors, diagnosis, fits.train.fit, examined.performance
    )
    overall = overall_test(chosen)
    findings = [
        *(check(evidence) for check in CHECKS),
        shared.significance(chosen, overall.p_value, ratio(fit.ess, fit.ess + fit.rss)),
        shared.rows_left_out(groups.sizes, exclusions),
    ]
    if clusters is not None:
        column = options.errors.cluster if isinstance(options.errors, Clustered) else options.time
        findings.append(few_clusters(clusters, str(column)))
        lonely = f"All rows have one value of {column}, and the chosen errors need many. Choose other errors."
        skipped = dict.fromkeys(np.flatnonzero(clusters == 1).tolist(), lonely) | skipped

    spreads = column_spreads(fit)
    standardized = ratio(chosen.values * spreads[:, :-1], spreads[:, -1:])
    figures = _figures_by_split(evidence, examined)
    tables = {
        "coefficients": coefficient_table(chosen, robust_std_error=hc3_errors, standardized=standardized),
        "terms": _terms_table(chosen),
        "tests": tests_table(fit, diagnosis.sums, overall),
        "influential": influential_rows(predictions),
        "model": model_table(
            plan.stored_design, fit, sigma=np.sqrt(fit.variance), residual_df=fit.df, correction=fits.final.correction
        ),
    }
    by_fold = cross_validate(holdout.final, plan.designs, options, options.folds) if options.folds else None
    if by_fold:
        tables["cross_validation"] = folds_frame([error_figures(fold) for fold in by_fold[0]])
        figures["cv"] = error_figures(reduce(add, by_fold[0]))
    if len(plan.designs) > 1:
        tables["comparisons"] = comparison_table(holdout, plan.designs, options.formula_texts, by_fold)
    if fits.iterations is not None:
        tables["iterations"] = fits.iterations
    tables["metrics"] = splits_frame("split", figures)
    return Outcome({**tables, "predictions": predictions}, findings, skipped | emptied(rows, exclusions), exclusions)


def _figures_by_split(evidence: Evidence, examined: Examined) -> dict[str, dict[str, Floats]]:
    intercept = evidence.chosen.design.formula.intercept
    figures = {"train": error_figures(examined.performance.train) | fit_figures(evidence.training_fit, intercept)}
    if evidence.holdout.test is not None:
        figures["test"] = error_figures(examined.performance.test)
    if evidence.holdout.refitted:
        figures["all"] = error_figures(examined.diagnosis.errors) | fit_figures(evidence.fit, intercept)
    return figures


def _terms_table(estimates: Estimates) -> pl.DataFrame:
    chi2, df, vif = term_tests(estimates)
    statistic = ratio(chi2, df)
    p_value = f_p_value(statistic, df, estimates.df[:, None])
    return labelled_frame(
        "term", estimates.design.term_labels, {"df": df, "statistic": statistic, "p_value": p_value, "vif": vif}
    )
