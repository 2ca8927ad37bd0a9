"""The figures behind the tests of change: the previous model's errors, the earlier forecasts, and drift."""

import polars as pl

from plumbstat.errors import counted
from plumbstat.report import charts
from plumbstat.report.blocks import Block, Bullets, Fact, Facts, Figure, Folded
from plumbstat.report.grids import grid
from plumbstat.report.numbers import number, percent
from plumbstat.report.sampling import highest
from plumbstat.tables.changes import TABLES

MOST_LISTED = 20
MOST_DRIFTS_DRAWN = 4


def error_blocks(errors: pl.LazyFrame, kind: str, fewest: int) -> list[Block]:
    errors = errors.filter(pl.col("n") >= fewest)
    whole, apart = errors.filter(pl.col("group").is_null()), errors.filter(pl.col("group").is_not_null())
    blocks: list[Block] = []
    for row in whole.head(MOST_LISTED).collect().iter_rows(named=True):
        facts = [Fact("New rows with an outcome", number(row["n"]))]
        if kind == "regress":
            facts += [
                Fact("Previous model's RMSE", number(row["rmse"]), f"it expected {number(row['expected_rmse'])}"),
                Fact("Mean error", number(row["mean_actual"] - row["mean_predicted"]), "actual less predicted"),
                Fact("Within its intervals", percent(row["coverage"])),
            ]
        if kind == "classify":
            expected = f"the previous model expected {percent(row['mean_predicted'], 1)}"
            facts.append(Fact("Positive", percent(row["mean_actual"], 1), expected))
        if row["auc"] is not None:
            title = f"AUC of {row['score'] or 'the previous model'}"
            facts.append(Fact(title, number(row["auc"]), f"it was {number(row['previous_auc'])}"))
        blocks.append(Facts(facts))
    counts = apart.select(pl.all().count()).collect().row(0, named=True)
    if counts["group"]:
        headings = {"group": "Group", "score": "Score", "n": "New rows", "mean_actual": "Actual"}
        headings |= {"mean_predicted": "Predicted", "rmse": "RMSE", "expected_rmse": "Expected RMSE"}
        headings |= {"auc": "AUC", "previous_auc": "Previous AUC"}
        headings = {name: title for name, title in headings.items() if counts[name]}
        worse = pl.col("previous_auc") - pl.col("auc") if kind == "roc" else pl.col("rmse") / pl.col("expected_rmse")
        listed = grid(highest(apart, worse, MOST_LISTED), headings, TABLES["change_errors"], total=counts["group"])
        blocks.append(Folded("The new rows by group, the worst predicted first", [listed]))
    return blocks


def forecast_blocks(arrived: pl.LazyFrame, raw_rows: bool) -> list[Block]:
    error, held = (pl.col("actual") - pl.col("forecast")).abs(), pl.col("actual").is_between("low", "high")
    sums = arrived.select(
        pl.len(), pl.count("group"), pl.sum("actual", "forecast"), held=held.sum(), error=error.mean()
    )
    count, grouped, actual, forecast, inside, mean_error = sums.collect().row(0)
    if not count:
        return []
    facts = [
        Fact("Within their intervals", percent(inside / count), f"{inside:,} of {counted(count, 'value')}"),
        Fact("Mean absolute error", number(mean_error)),
        Fact("Total that arrived", number(actual), f"the forecast was {number(forecast)}"),
    ]
    if not raw_rows:
        return [Facts(facts[:2])]
    headings = {"time": "Time", "forecast": "Forecast", "low": "Low", "high": "High", "actual": "Actual"}
    table = TABLES["change_forecasts"]
    if not grouped:
        return [Facts(facts), grid(arrived.collect(), headings, table, most=MOST_LISTED)]
    worst = highest(arrived, error / (pl.col("high") - pl.col("low")), MOST_LISTED)
    listed = grid(worst, {"group": "Series", **headings}, table, total=count)
    return [Facts(facts), Folded("The forecasts that missed by most, for the width of their intervals", [listed])]


def drift_blocks(bins: pl.DataFrame, checks: pl.DataFrame) -> list[Block]:
    checks = checks.rename({"subject": "column"})
    if checks.is_empty():
        return []
    indexes = bins.select("column", "psi", "noise_psi").unique("column")
    ranked = checks.join(indexes, on="column", how="left", maintain_order="left").sort(
        pl.col("verdict") == "warn", "psi", descending=True, nulls_last=True, maintain_order=True
    )
    drifted, tested = ranked.filter(verdict="warn").head(MOST_DRIFTS_DRAWN), ranked["psi"].count()
    headings = {"column": "Input", "verdict": "Verdict", "psi": "PSI", "noise_psi": "From noise", "message": "Finding"}
    listed = grid(ranked, headings, TABLES["change_drift"], most=MOST_LISTED)
    count = (ranked["verdict"] == "warn").sum()
    inputs = counted(tested, "input")
    summary = f"Drift beyond noise in {count:,} of {inputs}" if count else f"No drift beyond noise in {inputs}"
    return [
        *([Bullets(drifted["message"].to_list())] if count else []),
        *(_shares(name, bins.filter(column=name)) for name in drifted["column"]),
        Folded(summary if tested else "Drift could not be judged", [listed]),
    ]


def _shares(name: str, bins: pl.DataFrame) -> Figure:
    bins = bins.filter(pl.col("share_before") + pl.col("share_new") > 0)
    return charts.figure(
        f"Drift in {name}",
        "Bars are the new rows, and dots the previous run's. Look for bars that end far from their dots.",
        charts.bars(bins["share_new"], bins["bin"], charts.SKY),
        charts.points(bins["share_before"], bins["bin"], charts.INK, size=44),
        x="Share of rows",
        y=None,
        height=20 * bins.height + 10,
        percent="x",
    )
