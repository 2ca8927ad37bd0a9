"""The tables of a run as a whole that say what changed, and those that it keeps for the next run to compare with."""

import polars as pl

from plumbstat.tables.common import COMMON_TABLES
from plumbstat.tables.schema import Column, Table, flag, integer, text

_NAMES = pl.List(pl.String)
_ANALYSIS = text("analysis", "The analysis's name; null for the job as a whole.")
_GROUP = text("group", "The group's keys, joined by a slash; null for all rows together.")
_COLUMN = text("column", "The input column.")
_BIN = text("bin", "The bin's values, in words.")

TABLES = {
    "changes": Table(
        "A row per statement about what differs from the previous run.",
        (
            _ANALYSIS,
            text("topic", "previous_run, job, data, rows, or limit for what could not be compared."),
            flag("changed", "Whether the statement is of a difference."),
            text("message", "The statement."),
            text("previous_run", "The id of the run that this one was compared with."),
        ),
    ),
    "change_checks": Table("A row per test of a change.", (_ANALYSIS, _GROUP, *COMMON_TABLES["checks"].columns)),
    "change_verdicts": Table(
        "A row per check, or rule of validation, that alarmed in this run or the previous one.",
        (
            _ANALYSIS,
            _GROUP,
            text("check", "The check's name, or the rule."),
            text("subject", "What was checked, where an analysis has several scores or columns."),
            text("status", "new, ongoing, resolved, or unchecked where an earlier alarm's check did not run."),
            text("before", "The previous verdict."),
            text("now", "This run's verdict."),
        ),
    ),
    "change_drift": Table(
        "A row per input column and bin. The bins are those of the previous run.",
        (
            _ANALYSIS,
            _COLUMN,
            _BIN,
            Column("share_before", "The bin's share of the previous run's rows."),
            Column("share_new", "Its share of the new rows."),
            Column("psi", "The column's population stability index: 0 is no change, and 0.2 is a clear one."),
            Column("noise_psi", "The index that noise alone would give, on average, with this many rows."),
        ),
    ),
    "change_errors": Table(
        "A row per group that has new rows, and one for all together: the previous model on rows that it never saw.",
        (
            _ANALYSIS,
            _GROUP,
            text("score", "For roc, the column of scores."),
            integer("n", "The new rows that have both an outcome and a prediction."),
            Column("mean_actual", "Their mean target, as the formula transforms it, or their share of positives."),
            Column("mean_predicted", "The previous model's mean prediction for them."),
            Column("rmse", "The root mean squared error of those predictions."),
            Column("expected_rmse", "The RMSE that the previous model expected of itself on these rows."),
            Column("coverage", "The share of the rows that fell within their prediction intervals."),
            Column("auc", "The AUC on the new rows."),
            Column("previous_auc", "The previous run's AUC, or for a new group the earlier groups' pooled."),
        ),
    ),
    "change_forecasts": Table(
        "A row per step that the previous run forecast and whose actual value has since arrived.",
        (
            _ANALYSIS,
            _GROUP,
            text("time", "The step's time."),
            integer("steps_ahead", "How far ahead the step was when it was forecast."),
            Column("forecast", "The previous run's forecast."),
            Column("low", "The lower end of its interval."),
            Column("high", "The upper end of its interval."),
            Column("actual", "The value that arrived."),
        ),
    ),
    "baseline": Table(
        "A row per analysis of rows: how its rows are known again.",
        (
            _ANALYSIS,
            Column("by", "The columns that name a row's group.", _NAMES),
            text("id", "The column that names a row."),
            text("time", "The column of times."),
            Column("target", "The columns of the outcome.", _NAMES),
            Column("inputs", "The other columns that the analysis uses.", _NAMES),
            integer("one_in", "One row in this many has a fingerprint; 0 where the time serves instead."),
            integer("last_time", "The latest time: in microseconds since 1970, unless it is a whole number itself."),
        ),
    ),
    "baseline_rows": Table(
        "A row per fingerprinted row, in the input's order.",
        (
            Column("analysis", _ANALYSIS.meaning, pl.Categorical),
            Column("content", "A hash of the row's values.", pl.UInt64),
            Column("identity", "A hash of what stays the same when the row is revised.", pl.UInt64),
            flag("complete", "Whether the row had every value, so that a model could use it."),
        ),
    ),
    "baseline_bins": Table(
        "A row per input column and bin, frozen for the next run.",
        (
            _ANALYSIS,
            _COLUMN,
            _BIN,
            Column("edge", "For numbers, the greatest value that the bin holds."),
            Column("levels", "For labels, those that the bin holds.", _NAMES),
            integer("rows", "The rows in the bin, of at most 200,000 drawn at random."),
            flag("follows_time", "Whether the time, or the place in the file, all but settles the column's value."),
        ),
    ),
    "baseline_noise": Table(
        "A row per measure that the next run tests: how it varied within this run's rows.",
        (
            _ANALYSIS,
            text("measure", "What varied: a kind of prediction error, or drift: and a column's name."),
            Column("excess", "How much more stretches of time differed than independent rows would; 0 is no more."),
            Column("stretch_rows", "The rows in a stretch."),
            Column("stretches", "The number of stretches."),
            Column("mean", "The measure's mean."),
            Column("variance", "Its variance."),
            Column("kurtosis", "The length of its tails; 3 is normal."),
        ),
    ),
}
