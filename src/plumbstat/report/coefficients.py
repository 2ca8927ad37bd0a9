"""Show the coefficients of a linear or logistic model, for one group."""

from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from plumbstat.job.models import ModelAnalysis
from plumbstat.records.design import Design, design_from_text
from plumbstat.records.results import Results
from plumbstat.report import charts
from plumbstat.report.blocks import Block, Figure, Folded, Heading, Text
from plumbstat.report.grids import grid
from plumbstat.report.meanings import Interpreter, round_step
from plumbstat.tables import tables_of

MOST_COEFFICIENTS = 300
# The first rows of a table are enough to tell the size of a round step.
_ENOUGH = 20_000

Fitted = Results[ModelAnalysis]


@dataclass(frozen=True)
class Measure:
    """The columns that hold a coefficient as a kind shows it, and the value that means no effect."""

    title: str
    value: str = "estimate"
    low: str = "conf_low"
    high: str = "conf_high"
    nil: float = 0.0

    @property
    def scale(self) -> dict[str, Any]:
        return {"type": "log", "nice": False, "padding": 12} if self.nil else {}

    def drawn(self, rows: pl.DataFrame) -> list[pl.Series]:
        """The values and their intervals' ends. A ratio is null where it passed the largest float."""
        ends = [rows[name] for name in (self.value, self.low, self.high)]
        return [end.clip(1e-4, 1e4).fill_null(1e4) for end in ends] if self.nil else ends


def design_of(results: Fitted) -> Design:
    return design_from_text(results.tables["model"].select("design").head(1).collect().item())


def interpreter(results: Fitted, odds_of: str | None = None) -> Interpreter:
    design = design_of(results)
    low, high = results.tables["model"].select("fit_column_low", "fit_column_high").head(1).collect().row(0)
    # A standardised estimate is per standard deviation of the term and, in a linear model, in those of the target.
    unit = (
        1.0 if odds_of else results.tables["metrics"].head(_ENOUGH).select(pl.median("baseline_rmse")).collect().item()
    )
    spread = (pl.col("standardized") / pl.col("estimate") * unit).fill_nan(None).median()
    spreads = dict(results.tables["coefficients"].head(_ENOUGH).group_by("term").agg(spread).collect().rows())
    names = design.names
    steps = {names[at]: round_step(spreads.get(names[at]), low[at], high[at]) for at in design.numeric_columns}
    return Interpreter(design, steps, odds_of)


def strongest(results: Fitted, words: Interpreter, most: int = 2) -> list[str]:
    """Put the clearest associations into words."""
    clear = results["coefficients"].filter(pl.col("p_value") < 1 - results.options.level)
    ranked = clear.sort(pl.col("statistic").abs(), descending=True).head(20)
    return list(filter(None, map(words.sentence, ranked.iter_rows(named=True))))[:most]


def estimates(results: Fitted, words: Interpreter, measure: Measure, method: str) -> list[Block]:
    tables, table = tables_of(results.options.kind), results["coefficients"]
    rows = table.head(MOST_COEFFICIENTS).iter_rows(named=True)
    meanings = [row["note"] or _in_brief(row, words) for row in rows]
    shown = table.with_columns(note=pl.Series(meanings).extend_constant("", table.height - len(meanings)))
    headings = {"term": "Term", measure.value: measure.title, measure.low: "From", measure.high: "To", "p_value": "p"}
    technical = {"term": "Term", "estimate": "Estimate", "std_error": "Std. error", "statistic": "Statistic"}
    technical |= {"robust_std_error": "Robust std. error", "standardized": "Standardised"}
    terms = {"term": "Term", "df": "Coefficients", "statistic": "Statistic", "p_value": "p", "vif": "VIF"}
    terms |= {"lr_p_value": "Likelihood-ratio p"} if getattr(results.options, "test_terms", False) else {}
    main = grid(shown, headings | {"note": "In words"}, tables["coefficients"], most=MOST_COEFFICIENTS)
    in_words = {"In words": "What the estimate means in the data's own units, or why there is none."}
    return [
        Heading("Estimates"),
        Text(
            f"Each holds the other terms fixed, and is an association, not a cause. Intervals are "
            f"{results.options.level * 100:g}%. {method}",
            quiet=True,
        ),
        replace(main, definitions={**main.definitions, **in_words}),
        Folded(
            "Standard errors, and a test of each whole term",
            [
                grid(table, technical, tables["coefficients"], most=MOST_COEFFICIENTS),
                grid(results["terms"], terms, tables["terms"], most=MOST_COEFFICIENTS),
            ],
        ),
    ]


def _in_brief(row: dict[str, Any], words: Interpreter) -> str:
    if row["conf_low"] is None:
        return ""
    return words.brief(row["term"], row["estimate"], clear=not row["conf_low"] <= 0 <= row["conf_high"])


def forest_of_terms(results: Fitted, words: Interpreter, unit: str) -> list[Figure]:
    """Compare terms on the standardised scale, where their units do not matter."""
    ends = {name: pl.col(name) * pl.col("standardized") / pl.col("estimate") for name in ("conf_low", "conf_high")}
    rows = results["coefficients"].with_columns(**ends).filter(pl.col("conf_low").is_finite())
    count = rows.height
    rows = rows.filter(pl.Series(map(words.stands_alone, rows["term"]), dtype=pl.Boolean))
    if rows.is_empty():
        return []
    largest = rows.top_k(15, by=pl.col("standardized").abs()).sort("standardized", descending=True)
    dots = charts.intervals(largest["term"], largest["standardized"], largest["conf_low"], largest["conf_high"])
    title = "Which terms matter most" if rows.height == largest.height else f"The 15 largest of {rows.height} terms"
    look_for = "Terms far from the dashed line matter most. A line that crosses it is not clearly different from zero."
    look_for += " Terms with no meaning alone, as in a curve or an interaction, are left out." * (rows.height < count)
    height = max(18 * largest.height, 60)
    return [charts.figure(title, look_for, charts.rule(x=0), *dots, x=unit, y=None, height=height)]


def overlap_plot(results: Fitted) -> list[Figure]:
    terms = results["terms"].drop_nulls("vif").with_columns(pl.col("vif") ** (1 / pl.col("df")))
    if terms.height < 2:
        return []
    largest = terms.top_k(10, by="vif").sort("vif", descending=True)
    look_for = (
        "Healthy: bars short of the dashed line. Terms built on one column, such as x and its square, may pass it."
    )
    layers = charts.bars(largest["vif"], largest["term"]), charts.rule(x=10)
    height = 20 * largest.height + 20
    return [
        charts.figure("Collinearity", look_for, *layers, x="Variance inflation per coefficient", y=None, height=height)
    ]


def leakage_plot(results: Fitted) -> list[Figure]:
    shares = results["coefficients"].select("term", share=pl.col("correlation") ** 2).drop_nulls()
    if shares.is_empty():
        return []
    largest = shares.top_k(10, by="share").sort("share", descending=True)
    return [
        charts.figure(
            "Leakage",
            "Healthy: no term comes near explaining the whole target by itself.",
            charts.bars(largest["share"], largest["term"]),
            x="Share of the target explained alone",
            y=None,
            height=20 * largest.height + 20,
            x_scale={"domain": [0, 1]},
            percent="x",
        )
    ]


def exclusions_plot(results: Fitted) -> list[Figure]:
    if results["exclusions"].is_empty():
        return []
    reasons = results["exclusions"].top_k(10, by="rows")
    used = charts.bars(results["groups"]["rows_used"], ["used"])
    left_out = charts.bars(reasons["rows"], reasons["reason"], charts.ORANGE)
    look_for = "Healthy: the rows used dwarf each reason for leaving rows out."
    return [charts.figure("Rows left out", look_for, used, left_out, x="Rows", y=None, height=20 * reasons.height + 40)]
