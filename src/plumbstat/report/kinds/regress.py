"""How `regress` is shown."""

import polars as pl

from plumbstat.errors import counted
from plumbstat.job.regress import Clustered, NeweyWest, Regress
from plumbstat.records.dataset import named
from plumbstat.records.results import Results
from plumbstat.report import charts, coefficient_spread, coefficients
from plumbstat.report.blocks import Block, Fact, Facts, Figure, Folded, Heading, Text
from plumbstat.report.coefficients import Measure
from plumbstat.report.grids import grid
from plumbstat.report.keys import group_number
from plumbstat.report.kinds import regress_plots as plots
from plumbstat.report.numbers import number, percent
from plumbstat.report.splits import (
    SPLIT_NAMES,
    fairest_rows,
    seen_or_not,
    split_in_words,
    typical_fit,
    unpredicted_in_words,
)
from plumbstat.tables.regress import TABLES

ESTIMATE = Measure("Estimate")


def findings(results: Results[Regress]) -> list[str]:
    target, fairest = coefficients.design_of(results).formula.target, fairest_rows(results, "r2")
    if results.count > 1:
        count, r2, split = typical_fit(fairest, "r2")
        return [
            f"In the median of {counted(count, 'group')}, the model {_explains(r2)} "
            f"{target.label} on rows {seen_or_not(split)}.",
            *coefficient_spread.spread_in_words(results, coefficients.interpreter(results), ESTIMATE),
        ]
    row = fairest.collect().row(0, named=True)
    miss = f"It misses {target.label} by {number(row['mae'])} on average."
    if row["mae_original"] is not None:
        miss = f"It misses {target.inner_label} by {number(row['mae_original'])} on average."
    rows = f"{counted(row['n'], 'row')} {seen_or_not(row['split'])}"
    found = [f"On {rows}, the model {_explains(row['r2'])} {target.label}. {miss}"]
    return found + coefficients.strongest(results, coefficients.interpreter(results)) + _pulling_row(results)


def detail(results: Results[Regress]) -> list[Block]:
    options, row = results.options, fairest_rows(results, "r2").collect().row(0, named=True)
    rows, words = SPLIT_NAMES[row["split"]].lower(), coefficients.interpreter(results)
    facts = [
        Fact("Variation explained (R²)", percent(row["r2"], 1), f"{rows} rows"),
        Fact("Typical error (RMSE)", number(row["rmse"]), f"{number(row['baseline_rmse'])} by predicting the mean"),
        Fact("Rows used", number(results["groups"]["rows_used"][0]), f"of {number(results['groups']['rows_read'][0])}"),
    ]
    if row["mae_original"] is not None:
        target = coefficients.design_of(results).formula.target.inner_label
        facts.insert(2, Fact(f"Average miss in {target}", number(row["mae_original"]), f"{rows} rows"))
    return [
        Text(f"Model: {options.formula_texts[0]}"),
        Facts(facts),
        *plots.fit_plot(results),
        *coefficients.forest_of_terms(results, words, "Standardised estimate"),
        *coefficients.estimates(results, words, ESTIMATE, _errors_in_words(options)),
        *_performance(results),
        *_comparisons(results),
        *plots.cost_plot(results),
    ]


def check_plots(results: Results[Regress]) -> list[Block]:
    figures: list[Figure] = [
        *plots.residual_plots(results),
        *plots.holdout_plots(results),
        *coefficients.overlap_plot(results),
        *coefficients.leakage_plot(results),
        *coefficients.exclusions_plot(results),
    ]
    tests = grid(results["tests"], {"test": "Test", "statistic": "Statistic", "p_value": "p"}, TABLES["tests"])
    return [*figures, *_influential(results), Folded("The classical tests, unadjusted", [tests])]


def overview(results: Results[Regress]) -> list[Block]:
    fairest = fairest_rows(results, "r2").select("r2").collect()
    look_for = "How many groups reach each R²; those below -1 are counted there. Low ones are poorly predicted."
    return [
        Text(f"Model: {results.options.formula_texts[0]}"),
        Text(f"{split_in_words(results.options)} {_errors_in_words(results.options)}", quiet=True),
        *coefficient_spread.across_groups(results, coefficients.interpreter(results), ESTIMATE),
        charts.figure("Fit", look_for, charts.histogram(fairest["r2"].clip(-1), 20), x="R²", y="Groups"),
        *_comparisons_across_groups(results),
    ]


def digest(results: Results[Regress]) -> tuple[pl.DataFrame, dict[str, str]]:
    rows = fairest_rows(results, "r2").select(*map(named, results.keys), "split", "r2", "rmse").collect()
    rows, headings = coefficient_spread.with_leading_estimate(results, rows, ESTIMATE)
    return rows, headings | {"split": "Judged on", "r2": "R²", "rmse": "RMSE"}


def _explains(r2: float | None) -> str:
    return f"explains {percent(r2)} of the variation in" if (r2 or 0) > 0 else "does not explain"


def _errors_in_words(options: Regress) -> str:
    if isinstance(options.errors, Clustered):
        return f"Standard errors are clustered by {options.errors.cluster}."
    if isinstance(options.errors, NeweyWest):
        return f"Standard errors are Newey and West's, over {counted(options.errors.lags, 'lag')}."
    return f"Standard errors are {'classical' if options.errors == 'classical' else f'robust ({options.errors})'}."


def _performance(results: Results[Regress]) -> list[Block]:
    metrics, formats = results["metrics"], {"split": SPLIT_NAMES.__getitem__}
    headings = {
        "split": "Rows",
        "n": "Count",
        "r2": "R²",
        "rmse": "RMSE",
        "baseline_rmse": "RMSE of the mean",
        "mae": "MAE",
    }
    if metrics["mae_original"].count():
        headings |= {"rmse_original": "RMSE, original units", "mae_original": "MAE, original units"}
    more = {"split": "Rows", "adj_r2": "Adjusted R²", "rse": "RSE", "rss": "RSS", "ess": "ESS", "tss": "TSS"}
    more |= {"f_statistic": "F", "f_p_value": "p", "aic": "AIC", "bic": "BIC"}
    folded = [grid(metrics, more, TABLES["metrics"], formats=formats)]
    if results["cross_validation"].height:
        per_fold = {"cv_fold": "Fold", "n": "Rows", "rmse": "RMSE", "baseline_rmse": "RMSE of the mean", "mae": "MAE"}
        folded.append(grid(results["cross_validation"], per_fold, TABLES["cross_validation"]))
    return [
        Heading("How well it predicts"),
        Text(split_in_words(results.options) + unpredicted_in_words(results), quiet=True),
        grid(metrics, headings, TABLES["metrics"], formats=formats),
        Folded("Sums of squares, F and information criteria", folded),
    ]


def _comparisons(results: Results[Regress]) -> list[Block]:
    table = results["comparisons"]
    if table.is_empty():
        return []
    headings = {"formula": "Formula", "parameters": "Coefficients", "test_rmse": "Test RMSE", "cv_rmse": "CV RMSE"}
    headings |= {
        "adj_r2": "Adjusted R²",
        "aic": "AIC",
        "nested_with": "Tested against",
        "f_statistic": "F",
        "p_value": "p",
    }
    return [
        Heading("The formulas compared"),
        Text("All are fitted and tested on the same rows. Lower errors and a lower AIC are better.", quiet=True),
        grid(
            table, {name: heading for name, heading in headings.items() if table[name].count()}, TABLES["comparisons"]
        ),
    ]


def _comparisons_across_groups(results: Results[Regress]) -> list[Block]:
    group = group_number(results.keys).alias("group")
    table = results.load("comparisons", group, pl.col("formula").cast(pl.Categorical), "test_rmse", "adj_r2", "aic")
    if table.is_empty():
        return []
    ranked = table.with_columns(pl.col("aic") == pl.min("aic").over("group")).group_by("formula", maintain_order=True)
    summary = ranked.agg(pl.col("test_rmse", "adj_r2").median(), pl.col("aic").sum())
    headings = {"formula": "Formula", "test_rmse": "Median test RMSE", "adj_r2": "Median adjusted R²"}
    return [Heading("The formulas compared"), grid(summary, headings | {"aic": "Groups where its AIC is lowest"})]


def _influential(results: Results[Regress]) -> list[Block]:
    if results["influential"].is_empty() or not results.raw_rows:
        return []
    headings = {"row_id": results.options.id} if results.options.id else {}
    headings |= {"row": "Row (from 0)", "cooks_distance": "Cook's distance", "leverage": "Leverage"}
    table = grid(results["influential"], headings | {"standardized_residual": "Residual"}, TABLES["influential"])
    return [Heading("Influential rows"), table]


def _pulling_row(results: Results[Regress]) -> list[str]:
    alarm = results["checks"].filter(pl.col("check") == "influence", pl.col("verdict").is_in(["warn", "fail"]))
    if alarm.is_empty() or not results.raw_rows:
        return []
    row = results["influential"].row(0, named=True)
    name = f"row {row['row']:,}, counting from 0" if row["row_id"] is None else f"{results.options.id} {row['row_id']}"
    return [f"The row that pulls the fit most is {name}."]
