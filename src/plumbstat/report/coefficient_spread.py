"""Show how the coefficients of a linear or logistic model vary across groups."""

import polars as pl

from plumbstat.errors import counted
from plumbstat.records.dataset import named
from plumbstat.report import charts
from plumbstat.report.alarms import IS_ALARM
from plumbstat.report.blocks import Block, Figure, Heading, Text
from plumbstat.report.coefficients import Fitted, Measure, design_of
from plumbstat.report.grids import grid
from plumbstat.report.keys import group_names, in_order, tells_time
from plumbstat.report.meanings import Interpreter
from plumbstat.report.numbers import how_many, interval, number, percent

MOST_IN_FOREST = 60
MOST_TERMS_DRAWN = 6
MOST_TERMS_LISTED = 50


def leading_terms(results: Fitted) -> list[str]:
    """The first terms as written, which is where analysts put the one that they care about."""
    names = design_of(results).names
    return names[1 : MOST_TERMS_DRAWN + 1] or names


def comparable(results: Fitted, term: str) -> pl.LazyFrame:
    """A term's estimates in the groups where it means the same thing."""
    return (
        results.tables["coefficients"].filter(pl.col("term") == term, pl.col("note").is_null()).drop_nulls("conf_low")
    )


def spread_in_words(results: Fitted, words: Interpreter, measure: Measure) -> list[str]:
    term = next(filter(words.stands_alone, terms := leading_terms(results)), terms[0])
    rows = comparable(results, term).select(*{"estimate", "p_adjusted", measure.value}).collect().sort("estimate")
    if rows.is_empty():
        return []
    clear = rows.filter(pl.col("p_adjusted") < 1 - results.options.level)["estimate"]
    values, estimates = rows[measure.value], rows["estimate"]
    spread = words.across_groups(term, rows.select(pl.median("estimate")).item(), estimates[0], estimates[-1]) or (
        f"For {term}, the median {measure.title.lower()} is {number(values.quantile(0.5, 'linear'))}, in a range of "
        f"{interval(*values[[0, -1]])}."
    )
    positive, negative = (how_many(len(clear.filter(side))) for side in (clear > 0, clear < 0))
    return [
        f"{spread} The {'association' if words.stands_alone(term) else 'term'} is clearly positive in {positive} of "
        f"{counted(rows.height, 'group')} and clearly negative in {negative}."
    ]


def across_groups(results: Fitted, words: Interpreter, measure: Measure) -> list[Block]:
    terms = design_of(results).names
    clear, value = pl.col("p_adjusted") < 1 - results.options.level, pl.col(measure.value)
    summary = (
        results.tables["coefficients"]
        .filter(pl.col("note").is_null(), value.is_not_null())
        .select(pl.col("term").cast(pl.Enum(terms)), value, sign=(clear * pl.col("estimate").sign()).cast(pl.Int8))
        .collect()
        .group_by("term")
        .agg(
            groups=pl.len(),
            median=value.median(),
            low=value.quantile(0.1, "linear"),
            high=value.quantile(0.9, "linear"),
            above=(pl.col("sign") > 0).sum(),
            below=(pl.col("sign") < 0).sum(),
        )
        .sort("term")
    )
    medians = summary.head(MOST_TERMS_LISTED).select("term", value=pl.col("median").log() if measure.nil else "median")
    meanings = pl.Series([words.brief(*row) for row in medians.rows()], dtype=pl.String)
    headings = {"term": "Term", "groups": "Groups", "median": f"Median {measure.title.lower()}"}
    headings |= {"low": "10th percentile", "high": "90th percentile"}
    headings |= {"above": f"Clearly above {measure.nil:g}", "below": f"Clearly below {measure.nil:g}"}
    headings |= {"meaning": "The median in words"}
    return [
        Heading("Estimates across groups"),
        Text("Estimates are associations, not causes. What counts as clear allows for the number of groups.", True),
        grid(summary.head(MOST_TERMS_LISTED).with_columns(meaning=meanings), headings, total=summary.height),
        *(figure for term in leading_terms(results) for figure in _term_across_groups(results, term, measure)),
    ]


def with_leading_estimate(results: Fitted, rows: pl.DataFrame, measure: Measure) -> tuple[pl.DataFrame, dict[str, str]]:
    """Add the first term's estimate and interval to a frame with a row per group."""
    term, keys = leading_terms(results)[0], [named(key) for key in results.keys]
    found = comparable(results, term).select(*keys, measure.value, measure.low, measure.high).collect()
    joined = rows.join(found, on=keys, how="left", nulls_equal=True, maintain_order="left")
    return joined, {measure.value: f"{measure.title} of {term}", measure.low: "From", measure.high: "To"}


def _term_across_groups(results: Fitted, term: str, measure: Measure) -> list[Figure]:
    values = comparable(results, term).select("estimate").collect().to_series()
    if values.is_empty():
        return []
    if len(values) > MOST_IN_FOREST:
        # A few wild groups would squeeze all the others into one bar.
        inner = values.filter(values.is_between(values.quantile(0.005, "lower"), values.quantile(0.995, "higher")))
        share = percent(len(inner) / len(values))
        look_for = f"How many groups have each estimate, for the middle {share}. A wide spread means that they differ."
        label = "Log odds ratio" if measure.nil else measure.title
        return [charts.figure(term, look_for, charts.histogram(inner), x=label, y="Groups")]
    rows = comparable(results, term).collect().sort("estimate", descending=True)
    if any(tells_time(rows[key]) for key in results.keys):
        rows = in_order(rows, results.keys)
    names = pl.Series(group_names(rows, results.keys))
    alarmed = results.among(rows).tables["checks"].filter(IS_ALARM).collect()
    marked = names.is_in(group_names(alarmed, results.keys))
    ends = measure.drawn(rows)
    names = names.zip_with(~marked, names + " (!)")
    layers = charts.intervals(names, *ends)
    look_for = "Each group's estimate and interval. One that crosses the dashed line may be chance."
    if marked.any():
        look_for += " Groups marked (!) raised an alarm."
        layers += charts.intervals(names.filter(marked), *(end.filter(marked) for end in ends), colour=charts.RED)
    height = 16 * rows.height + 16
    nil = charts.rule(x=measure.nil)
    return [charts.figure(term, look_for, nil, *layers, x=measure.title, y=None, height=height, x_scale=measure.scale)]
