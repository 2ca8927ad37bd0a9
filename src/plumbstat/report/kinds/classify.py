"""How `classify` is shown."""

import polars as pl
from scipy.special import logit

from plumbstat.errors import counted
from plumbstat.job.classify import Classify
from plumbstat.records.dataset import named
from plumbstat.records.results import Results
from plumbstat.report import charts, coefficient_spread, coefficients, scores
from plumbstat.report.blocks import Block, Fact, Figure, Folded, Heading, Text
from plumbstat.report.coefficients import Measure
from plumbstat.report.grids import Row, grid
from plumbstat.report.keys import group_number
from plumbstat.report.meanings import Interpreter
from plumbstat.report.score_charts import score_figures
from plumbstat.report.score_spread import auc_across_groups
from plumbstat.report.scores import auc_text
from plumbstat.report.splits import (
    SPLIT_NAMES,
    fairest_rows,
    seen_or_not,
    split_in_words,
    typical_fit,
    unpredicted_in_words,
)
from plumbstat.tables.classify import TABLES

ODDS = Measure("Odds ratio", "odds_ratio", "odds_ratio_low", "odds_ratio_high", nil=1.0)
_FIRTH = "The classes are separated, so these are Firth's estimates."


def findings(results: Results[Classify]) -> list[str]:
    options, fairest = results.options, _fairest(results)
    if results.count > 1:
        count, auc, split = typical_fit(fairest, "auc")
        return [
            f"In the median of {counted(count, 'group')}, the model has an AUC of "
            f"{auc_text(auc)} on rows {seen_or_not(split)}.",
            *coefficient_spread.spread_in_words(results, _interpreter(results), ODDS),
        ]
    row = fairest.collect().row(0, named=True)
    rows = f"{counted(row['n'], 'row')} {seen_or_not(row['split'])}"
    return [
        f"On {rows}, the model has {scores.auc_words(row, options.label, options.level)}.",
        scores.threshold_words(_at_threshold(results), options.label, "the probability"),
        *coefficients.strongest(results, _interpreter(results), most=1),
    ]


def detail(results: Results[Classify]) -> list[Block]:
    options, row, cut = results.options, _fairest(results).collect().row(0, named=True), _at_threshold(results)
    in_words = pl.col("split").replace(SPLIT_NAMES)
    metrics = results["metrics"].with_columns(in_words)
    drawn = results["metrics"].filter(pl.col("split").is_in(["train", "test"])).sort("split").with_columns(in_words)
    curves = {name: results.tables[name].with_columns(in_words) for name in ("curve", "gains", "calibration")}
    rows, words = f"{SPLIT_NAMES[cut['split']].lower()} rows", _interpreter(results)
    firth = _FIRTH if results["coefficients"]["estimator"][0] == "firth" else ""
    fit = {"split": "Split", "n": "Rows", "deviance": "Deviance", "null_deviance": "Null deviance", "aic": "AIC"}
    test = {"test": "Test", "statistic": "Statistic", "df": "Degrees of freedom", "p_value": "p"}
    folded = [grid(metrics, fit, TABLES["metrics"]), grid(results["tests"], test, TABLES["tests"])]
    if results["cross_validation"].height:
        per_fold = {"cv_fold": "Fold", "n": "Rows", "auc": "AUC", "brier": "Brier score", "log_loss": "Log loss"}
        folded.append(grid(results["cross_validation"], per_fold, TABLES["cross_validation"]))
    auc = Fact("AUC", auc_text(row["auc"]), f"{scores.span(row, 'auc')}, {SPLIT_NAMES[row['split']].lower()} rows")
    chosen = "" if cut["threshold_rule"] == "fixed" else " Only the training rows had a say."
    return [
        Text(f"Model: {options.formula}"),
        scores.key_facts(auc, cut, f" in the {rows}"),
        *_odds_plot(results),
        *coefficients.forest_of_terms(results, words, "Log odds per standard deviation"),
        *coefficients.estimates(results, words, ODDS, firth),
        Heading("How well it ranks"),
        Text(split_in_words(options) + unpredicted_in_words(results), quiet=True),
        scores.ranking_grid(metrics, "split", TABLES["metrics"]),
        *score_figures(drawn, curves, "split"),
        Folded("Deviance, and the test of the whole model", folded),
        Heading(f"At the threshold, on the {rows}"),
        Text(scores.threshold_words(cut, options.label, "the probability")),
        scores.confusion_matrix(cut, options.label),
        Text(scores.how_set(cut) + chosen, quiet=True),
        scores.rates_grid(drawn, "split", TABLES["metrics"]),
    ]


def check_plots(results: Results[Classify]) -> list[Block]:
    plots = (_linearity_plot, coefficients.overlap_plot, coefficients.leakage_plot, coefficients.exclusions_plot)
    return [figure for plot in plots for figure in plot(results)]


def overview(results: Results[Classify]) -> list[Block]:
    separated = results.tables["coefficients"].filter(estimator="firth")
    count = separated.select(group_number(results.keys).n_unique()).collect().item()
    firth = f" Firth's estimates are given for {counted(count, 'group')}." if count else ""
    return [
        Text(f"Model: {results.options.formula}"),
        Text(split_in_words(results.options) + firth, quiet=True),
        *auc_across_groups(_fairest(results), results.keys, "the model"),
        *coefficient_spread.across_groups(results, _interpreter(results), ODDS),
    ]


def digest(results: Results[Classify]) -> tuple[pl.DataFrame, dict[str, str]]:
    headings = {"split": "Judged on", "auc": "AUC", "sensitivity": "Sensitivity", "specificity": "Specificity"}
    rows = _fairest(results).select(*map(named, results.keys), *headings).collect()
    rows, leading = coefficient_spread.with_leading_estimate(results, rows, ODDS)
    return rows, leading | headings


def _fairest(results: Results[Classify]) -> pl.LazyFrame:
    return fairest_rows(results, having="auc")


def _at_threshold(results: Results[Classify]) -> Row:
    judged = results["metrics"].drop_nulls(["auc", "threshold"]).sort(pl.col("split") != "test", maintain_order=True)
    return (judged if judged.height else _fairest(results).collect()).row(0, named=True)


def _interpreter(results: Results[Classify]) -> Interpreter:
    return coefficients.interpreter(
        results, f"{results.options.label} being {results.first('metrics')['positive_label']}"
    )


def _odds_plot(results: Results[Classify]) -> list[Figure]:
    rows = results["coefficients"].drop_nulls(["standardized", "conf_low"]).top_k(15, by=pl.col("statistic").abs())
    if rows.is_empty():
        return []
    rows = rows.sort("estimate", descending=True)
    dots = charts.intervals(rows["term"], *ODDS.drawn(rows))
    look_for = "Right of the dashed line the odds are higher. A term in small units lies close to it, however strong."
    label, height = "Odds ratio, per unit of the term", max(18 * rows.height, 60)
    return [
        charts.figure(
            "Odds ratios", look_for, charts.rule(x=1), *dots, x=label, y=None, height=height, x_scale=ODDS.scale
        )
    ]


def _linearity_plot(results: Results[Classify]) -> list[Figure]:
    split = "all" if results.options.refits else "train"
    bins = results["calibration"].filter(pl.col("split") == split, pl.col("observed").is_between(0, 1, "none"))
    bins = bins.filter(pl.col("predicted").is_between(0, 1, "none"))
    if bins.height < 3:
        return []
    x, y, low, high = (
        logit(bins[name].to_numpy()) for name in ("predicted", "observed", "observed_low", "observed_high")
    )
    whiskers = charts.layer({"type": "rule", "color": charts.BLUE}, x=x, y=low, y2=high)
    layers = charts.line(x[[0, -1]], x[[0, -1]], charts.GREY, dashed=True), whiskers, charts.points(x, y, size=44)
    look_for = "Healthy: the intervals, one for each tenth of the cases, cross the dashed line, with no bend."
    return [charts.figure("Linearity", look_for, *layers, x="Fitted log odds", y="Observed log odds")]
