"""How `roc` is shown."""

from typing import Any

import polars as pl

from plumbstat.errors import counted
from plumbstat.job.roc import Roc
from plumbstat.records.dataset import named
from plumbstat.records.results import Results
from plumbstat.report import charts, scores
from plumbstat.report.blocks import Block, Fact, Folded, Heading, Text
from plumbstat.report.grids import Format, Row, grid
from plumbstat.report.numbers import p_value
from plumbstat.report.score_charts import score_figures
from plumbstat.report.score_spread import auc_across_groups, latest_in_words
from plumbstat.report.scores import auc_text, count_text, share_text, threshold_text
from plumbstat.tables.roc import TABLES

MOST_NAMED = 3


def findings(results: Results[Roc]) -> list[str]:
    options = results.options
    if results.count > 1:
        summary = _across_groups(results).head(MOST_NAMED)
        best = summary["score"][0]
        metrics = results.tables["metrics"].filter(score=best)
        return latest_in_words(metrics, results.tables["groups"], results.keys, best) + [
            f"Over {counted(row['groups'], 'group')}, the median AUC of {row['score']} is {auc_text(row['auc'])}, "
            f"from {auc_text(row['lowest'])} in the weakest to {auc_text(row['highest'])} in the strongest."
            for row in summary.iter_rows(named=True)
        ]
    ranked = _best_first(results)
    best = ranked.row(0, named=True)
    lead = best["score"] if ranked.height == 1 else f"Of {ranked.height} scores, {best['score']} ranks best. It"
    found = [f"{lead} has {scores.auc_words(best, options.label, options.level)}.", _threshold_words(best, options)]
    return found if ranked.height == 1 else [*found, _comparison_words(results, *ranked["score"][:2])]


def detail(results: Results[Roc]) -> list[Block]:
    options, ranked = results.options, _best_first(results)
    best = ranked.row(0, named=True)
    optimism = "" if best["threshold_rule"] == "fixed" else " It was chosen on these rows, and may do less well on new."
    blocks: list[Block] = [
        scores.key_facts(Fact(f"AUC of {best['score']}", auc_text(best["auc"]), scores.span(best, "auc")), best),
        Heading("Ranking"),
        scores.ranking_grid(results["metrics"], "score", TABLES["metrics"]),
        *score_figures(ranked, results.tables, "score"),
    ]
    if ranked.height > len(charts.PALETTE):
        blocks.append(Text(f"The charts show the {len(charts.PALETTE)} scores with the highest AUC.", quiet=True))
    blocks += [*_comparisons(results), Heading("At the threshold"), *_at_threshold(best, options)]
    blocks += [Text(scores.how_set(best) + optimism, quiet=True), scores.rates_grid(ranked, "score", TABLES["metrics"])]
    if others := [block for row in ranked[1:].iter_rows(named=True) for block in _at_threshold(row, options)]:
        blocks.append(Folded("The other scores at their thresholds", others))
    headings = {"score": "Score", "depth": "Cases taken", "threshold": "Down to", "gain": "Gain", "lift": "Lift"}
    formats = {"depth": share_text, "threshold": threshold_text, "gain": share_text}
    gains = grid(results["gains"], headings, TABLES["gains"], formats=formats, most=100)
    return [*blocks, Folded("Gains and lift", [gains])]


def overview(results: Results[Roc]) -> list[Block]:
    summary = _across_groups(results)
    headings = {"score": "Score", "groups": "Groups", "auc": "Median AUC", "lowest": "Lowest", "highest": "Highest"}
    headings |= {"sensitivity": "Median sensitivity", "specificity": "Median specificity"}
    formats: dict[str, Format] = dict.fromkeys(("auc", "lowest", "highest"), auc_text)
    formats |= dict.fromkeys(("sensitivity", "specificity"), share_text)
    best = summary["score"][0]
    rows = results.tables["metrics"].filter(score=best).drop_nulls("auc")
    return [
        grid(summary, headings, TABLES["metrics"], formats=formats),
        Text(scores.how_set(rows.head(1).collect().row(0, named=True)), quiet=True),
        *auc_across_groups(rows, results.keys, best),
        *_comparisons_across_groups(results),
    ]


def digest(results: Results[Roc]) -> tuple[pl.DataFrame, dict[str, str]]:
    keys, metrics = [named(key) for key in results.keys], results["metrics"]
    best = metrics.filter(pl.int_range(pl.len()).over(keys) == pl.col("auc").arg_max().over(keys))
    headings = {"score": "Best score"} if len(results.options.scores) > 1 else {}
    headings |= {"n": "Rows", "auc": "AUC", "auc_low": "From", "auc_high": "To"}
    headings |= {"threshold": "Threshold", "sensitivity": "Sensitivity", "specificity": "Specificity"}
    return best.select(*keys, *headings), headings


def _best_first(results: Results[Roc]) -> pl.DataFrame:
    return results["metrics"].drop_nulls("auc").sort("auc", descending=True, maintain_order=True)


def _threshold_words(row: Row, options: Roc) -> str:
    return scores.threshold_words(row, options.label, row["score"], options.low_is_positive(row["score"]))


def _at_threshold(row: Row, options: Roc) -> list[Block]:
    return [Text(_threshold_words(row, options)), scores.confusion_matrix(row, options.label)]


def _comparison_words(results: Results[Roc], best: str, second: str) -> str:
    pair = pl.col("score").is_in([best, second]) & pl.col("other").is_in([best, second])
    row = results["comparisons"].filter(pair).row(0, named=True)
    if row["p_adjusted"] is None:
        return f"The rows that have both {best} and {second} do not allow a test of which ranks better."
    # On the rows that both have, the order may be the reverse of that on each one's own rows.
    ahead, behind = (row["score"], row["other"]) if row["difference"] >= 0 else (row["other"], row["score"])
    p = f"= {p_value(row['p_adjusted'])}".replace("= <", "<")
    gap = f"{abs(row['difference']):.3f} of AUC (p {p})"
    if row["p_adjusted"] < 1 - results.options.level:
        return f"On the same rows, {ahead} is ahead of {behind} by more than chance explains: {gap}."
    return f"On the same rows, {best} and {second} cannot be told apart: chance may explain their gap of {gap}."


def _comparisons(results: Results[Roc]) -> list[Block]:
    if results["comparisons"].is_empty():
        return []
    headings = {"score": "Score", "other": "Against", "n": "Cases", "difference": "Difference in AUC"}
    headings |= {"difference_low": "From", "difference_high": "To", "p_value": "p", "p_adjusted": "Adjusted p"}
    formats = dict.fromkeys(("difference", "difference_low", "difference_high"), auc_text) | {"n": count_text}
    return [
        Heading("Comparisons"),
        Text("Each pair is compared on the rows that have both. An interval that holds zero is a draw.", quiet=True),
        grid(results["comparisons"], headings, TABLES["comparisons"], formats=formats),
    ]


def _across_groups(results: Results[Roc]) -> pl.DataFrame:
    auc = pl.col("auc")
    extras: dict[str, Any] = {"groups": pl.len(), "lowest": auc.min(), "highest": auc.max()}
    judged = results.load("metrics", "score", "auc", "sensitivity", "specificity").drop_nulls("auc")
    summary = judged.group_by("score", maintain_order=True).agg(pl.all().median(), **extras)
    return summary.sort("auc", descending=True, maintain_order=True)


def _comparisons_across_groups(results: Results[Roc]) -> list[Block]:
    table = results.load("comparisons", "score", "other", "difference", "p_adjusted")
    if table.is_empty():
        return []
    difference, clear = pl.col("difference"), pl.col("p_adjusted") < 1 - results.options.level
    tally = table.group_by("score", "other", maintain_order=True)
    wins = {"ahead": (clear & (difference > 0)).sum(), "behind": (clear & (difference < 0)).sum()}
    headings = {"score": "Score", "other": "Against", "difference": "Median difference in AUC"}
    headings |= {"ahead": "Groups ahead", "behind": "Groups behind", "level": "Too close to call"}
    return [
        Heading("Comparisons"),
        Text("A score is ahead where chance does not explain its lead, allowing for the number of tests.", quiet=True),
        grid(tally.agg(difference.median(), **wins, level=(~clear).sum()), headings, formats={"difference": auc_text}),
    ]
