"""Scores in words and tables, for `roc` and `classify`; `score_charts` draws them.

The functions take one group's metrics, or one row of them. The column `key` tells the rows apart: `score` or `split`.
"""

from collections.abc import Callable

import polars as pl

from plumbstat.report.blocks import Fact, Facts, Grid
from plumbstat.report.grids import Row, grid
from plumbstat.report.numbers import MISSING, number, percent
from plumbstat.tables.schema import Table

_HOW_SET = {
    "fixed": "The job sets the threshold.",
    "youden": "The threshold was chosen by Youden's index, which makes sensitivity plus specificity largest.",
    "costs": "The threshold was chosen so that the mistakes cost least, at the job's costs.",
    "sensitivity": "The threshold is the strictest that reaches the sensitivity that the job asks for.",
}


def count_text(cases: float | None) -> str:
    """Write a number of cases, which only weights make fractional."""
    return number(round(cases) if cases is not None and abs(cases - round(cases)) < 1e-6 else cases)


def auc_text(auc: float | None) -> str:
    return MISSING if auc is None else f"{auc:z.3f}"


def share_text(share: float | None) -> str:
    return percent(share, 1)


def threshold_text(threshold: float | None) -> str:
    """Keep more digits than other figures get, since people copy a threshold into their rules."""
    return MISSING if threshold is None else f"{threshold:,.10g}" if abs(threshold) >= 1000 else f"{threshold:.6g}"


def span(row: Row, name: str, write: Callable[[float], str] = auc_text) -> str:
    """Write the interval of a column."""
    low, high = row[f"{name}_low"], row[f"{name}_high"]
    return MISSING if low is None else f"{write(low)} to {write(high)}"


def auc_words(row: Row, outcome: str, level: float) -> str:
    """Say what an AUC means, to follow "<name> has". `outcome` is the name of the label's column."""
    interval = "" if row["auc_low"] is None else f" ({level * 100:g}% interval {span(row, 'auc')})"
    return (
        f"an AUC of {auc_text(row['auc'])}{interval}: it ranks a case where {outcome} is {row['positive_label']} "
        f"ahead of one where it is {row['negative_label']} in {_of_100(row['auc'])} of 100 pairs"
    )


def threshold_words(row: Row, outcome: str, score: str, low: bool = False) -> str:
    """Say what the threshold does. `score` is what is compared with it, such as "risk" or "the probability"."""
    if row["sensitivity"] is None or row["specificity"] is None:
        return f"There is only one class here, so the threshold of {score} cannot be judged."
    if row["precision"] is None:
        why = "Flagging nothing costs least" if row["threshold_rule"] == "costs" else "Nothing is flagged"
        return f"{why}: {score} never {'falls to' if low else 'reaches'} the threshold, so no case is caught."
    return (
        f"Flagging where {score} is {threshold_text(row['threshold'])} or {'less' if low else 'more'}: of 100 cases "
        f"where {outcome} is {row['positive_label']}, {_of_100(row['sensitivity'])} are caught; of 100 where it is "
        f"{row['negative_label']}, {_of_100(1 - row['specificity'])} are flagged wrongly; and of 100 flagged, "
        f"{_of_100(row['precision'])} are right."
    )


def key_facts(auc: Fact, row: Row, where: str = "") -> Facts:
    """Set what the threshold does beside the AUC."""
    return Facts(
        [
            auc,
            Fact("Positives caught", share_text(row["sensitivity"]), f"of {count_text(row['positives'])}{where}"),
            Fact("Negatives flagged", share_text(1 - row["specificity"]), f"of {count_text(row['negatives'])}"),
            Fact("Flags that are right", share_text(row["precision"]), f"of {count_text(row['tp'] + row['fp'])}"),
        ]
    )


def how_set(row: Row) -> str:
    return _HOW_SET[row["threshold_rule"]]


def confusion_matrix(row: Row, outcome: str) -> Grid:
    def line(label: str, flagged: float, cleared: float, names: tuple[str, str]) -> list[str]:
        counts = (f"{count_text(cases)} {name}" for cases, name in zip((flagged, cleared), names, strict=True))
        return [label, *counts, count_text(flagged + cleared)]

    return Grid(
        header=[f"Actual {outcome}", "Flagged", "Not flagged", "All"],
        rows=[
            line(row["positive_label"], row["tp"], row["fn"], ("caught", "missed")),
            line(row["negative_label"], row["fp"], row["tn"], ("wrongly", "rightly")),
        ],
        numeric=[False, True, True, True],
    )


def ranking_grid(metrics: pl.DataFrame, key: str, table: Table) -> Grid:
    """The figures that need no threshold."""
    headings = {key: key.capitalize(), "positives": "Positives", "negatives": "Negatives", "auc": "AUC"}
    headings |= {"auc_low": "From", "auc_high": "To", "gini": "Gini", "ks": "KS"}
    headings |= {"average_precision": "Average precision"}
    formats = dict.fromkeys(list(headings)[3:], auc_text) | dict.fromkeys(("positives", "negatives"), count_text)
    if metrics["brier"].count():
        headings |= {"brier": "Brier score", "log_loss": "Log loss"}
    return grid(metrics, headings, table, formats=formats)


def rates_grid(metrics: pl.DataFrame, key: str, table: Table) -> Grid:
    """The figures at the threshold, each with its interval."""
    rates = ("sensitivity", "specificity", "precision", "accuracy")

    def cell(row: Row, rate: str) -> str:
        return MISSING if row[rate] is None else f"{share_text(row[rate])} ({span(row, rate, share_text)})"

    return Grid(
        header=[key.capitalize(), "Threshold", *map(str.capitalize, rates)],
        rows=[
            [row[key], threshold_text(row["threshold"]), *(cell(row, rate) for rate in rates)]
            for row in metrics.iter_rows(named=True)
        ],
        numeric=[False, *[True] * 5],
        definitions={name.capitalize(): table.meanings[name] for name in ("threshold", *rates)},
    )


def _of_100(share: float) -> str:
    """Round to a whole number, but never to none or all when it is neither."""
    whole = round(100 * share)
    if whole not in (0, 100) or share in (0, 1):
        return str(whole)
    return f"{min(max(100 * share, 0.01), 99.99):.2f}".rstrip("0")
