"""`roc`: judge scores that already exist. `figures` and `calibration` hold what `classify` uses too."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from plumbstat.analyses.checks import Finding
from plumbstat.analyses.frames import metrics_frame, stacked
from plumbstat.analyses.groups import Groups
from plumbstat.analyses.labels import Classes, find_classes
from plumbstat.analyses.outcome import Outcome
from plumbstat.analyses.roc import checks, figures
from plumbstat.analyses.roc.calibration import calibrate, calibration_finding, calibration_frame
from plumbstat.analyses.roc.comparisons import comparisons_frame
from plumbstat.analyses.rows import floats, left_out, refuse_bad_weights
from plumbstat.errors import InputError
from plumbstat.job.roc import Roc
from plumbstat.records.dataset import Dataset, named, plain
from plumbstat.stats.arrays import Floats, Ints
from plumbstat.stats.ranking import Ranking, rank

_RECALIBRATE = "Recalibrate the score, or set probabilities: false if it is only meant to rank."


@dataclass(frozen=True)
class Plan:
    classes: Classes
    probabilities: frozenset[str]
    """The scores that are probabilities."""
    single_precision: frozenset[str]


def plan(data: Dataset, options: Roc) -> Plan:
    refuse_bad_weights(data, options.weights)
    return Plan(
        find_classes(data, options.label, options),
        frozenset(score for score in options.scores if _is_probability(data, score, options)),
        frozenset(score for score in options.scores if data.schema[score] == pl.Float32),
    )


def analyse(groups: Groups, options: Roc, plan: Plan) -> Outcome:
    codes = plan.classes.codes(groups.frame[options.label])
    scores = {name: floats(groups.frame[name]) for name in options.scores}
    weights = floats(groups.frame[options.weights]) if options.weights else None
    exclusions = _exclusions(groups, options, plan.classes, codes, weights)
    known = groups.sizes - sum(list(exclusions.values())[:-1])
    frames: dict[str, dict[str, pl.DataFrame]] = defaultdict(dict)
    findings: list[Finding] = []
    judged = np.zeros(groups.count, bool)
    positives, negatives = np.zeros((2, groups.count))
    for name, values in scores.items():
        ranking = rank(values, codes, groups.offsets, weights, options.low_is_positive(name))
        own_frames, own_findings = _judge(name, ranking, known, options, plan)
        for table, frame in own_frames.items():
            frames[table][name] = frame
        findings += own_findings
        judged |= ranking.has_both
        positives, negatives = positives + ranking.positives, negatives + ranking.negatives
    tables = {table: stacked(by_score, "score") for table, by_score in frames.items()}
    tables["comparisons"] = comparisons_frame(scores, codes, groups.offsets, weights, options)
    skipped = {
        group: _skip_reason(plan.classes, known[group], positives[group], negatives[group])
        for group in np.flatnonzero(~judged).tolist()
    }
    return Outcome(tables, findings, skipped, exclusions)


def _judge(
    name: str, ranking: Ranking, known: Ints, options: Roc, plan: Plan
) -> tuple[dict[str, pl.DataFrame], list[Finding]]:
    """The tables and findings of one score."""
    rule = figures.rule_name(options.threshold)
    thresholds = figures.choose_thresholds(ranking, options.threshold)
    # In single precision 0.7 is stored as 0.69999999, which must still reach a threshold of 0.7.
    rounded = rule == "fixed" and name in plan.single_precision
    cuts = floats(pl.Series(thresholds).cast(pl.Float32)) if rounded else thresholds
    metrics = figures.ranking_columns(ranking, options.level) | figures.confusion_columns(ranking, cuts, options.level)
    metrics["threshold"] = thresholds
    metrics["n"] = np.diff(ranking.positive.offsets + ranking.negative.offsets).astype(np.float64)
    frames = {"curve": figures.curve_frame(ranking), "gains": figures.gains_frame(ranking)}
    judged = checks.Judged(name, options.low_is_positive(name), metrics, known)
    findings = [check(judged) for check in checks.CHECKS]
    if rule == "fixed":
        findings.append(checks.threshold(judged))
    if name in plan.probabilities:
        bins = calibrate(ranking)
        metrics |= bins.loss_columns
        frames["calibration"] = calibration_frame(bins, options.level)
        findings.append(replace(calibration_finding(bins, _RECALIBRATE, name), explained_by={"inverted": True}))
    labels = {"positive_label": plan.classes.positive_name, "negative_label": plan.classes.negative_name}
    return frames | {"metrics": metrics_frame(metrics, threshold_rule=rule, **labels)}, findings


def _exclusions(groups: Groups, options: Roc, classes: Classes, codes: Ints, weights: Floats | None) -> dict[str, Ints]:
    """Count the rows that no score can use. The last reason is the lack of any score."""
    any_unknown = codes.min(initial=0) < 0
    reasons = {reason: codes == code if any_unknown else None for code, reason in classes.unknown_reasons.items()}
    if weights is not None:
        reasons[f"the weight {options.weights} is missing or zero"] = ~(weights > 0)
    columns = [plain(groups.frame[name]) for name in options.scores]
    unscored = None
    if all(column.has_nulls() for column in columns):
        unscored = np.logical_and.reduce([column.is_null().to_numpy() for column in columns])
    reasons["the score is missing" if len(columns) == 1 else "every score is missing"] = unscored
    return left_out(groups, reasons)


def _skip_reason(classes: Classes, known: float, positives: float, negatives: float) -> str:
    if known and bool(positives) == bool(negatives):
        return "No score is present for both a positive and a negative row. Check the scores for missing values."
    return classes.one_class_reason(positives, negatives)


def _is_probability(data: Dataset, score: str, options: Roc) -> bool:
    """By default, a probability lies within 0 to 1, is not just 0 or 1, and is high for the positive outcome."""
    if options.probabilities is False or (options.probabilities is None and options.low_is_positive(score)):
        return False
    values, value = data.scan().select(named(score).cast(pl.Float64).alias("value")), pl.col("value")
    # Most scores that are not probabilities show it at once.
    for rows in (values.head(1000), values):
        low, high = rows.select(low=value.min(), high=value.max()).collect().row(0)
        if low is not None and (low < 0 or high > 1):
            if options.probabilities:
                raise InputError(
                    f"probabilities is true, but the score {score!r} holds {low if low < 0 else high:g}, which is not "
                    "between 0 and 1. Rescale the score, or leave probabilities out."
                )
            return False
    if options.probabilities or low is None:
        return bool(options.probabilities)
    return 0 < low < 1 or 0 < high < 1 or values.select(value.is_between(0, 1, "none").any()).collect().item()
