"""`describe`: summarise columns, and correlate those that hold numbers."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.special import stdtrit

from plumbstat.analyses.checks import Finding
from plumbstat.analyses.frames import cells_frame, metrics_frame, stacked
from plumbstat.analyses.groups import GROUP, Groups
from plumbstat.analyses.outcome import Outcome
from plumbstat.analyses.rows import floats, refuse_bad_weights, refuse_huge_values, stray_text
from plumbstat.errors import InputError, listing
from plumbstat.job.describe import Describe
from plumbstat.records.dataset import Dataset, plain
from plumbstat.stats import summaries
from plumbstat.stats.arrays import Floats, ratio
from plumbstat.stats.correlations import correlation_test, pairwise
from plumbstat.stats.threads import in_threads
from plumbstat.stats.totals import group_sums

QUANTILES = {"minimum": 0, "p05": 0.05, "p25": 0.25, "median": 0.5, "p75": 0.75, "p95": 0.95, "maximum": 1}
MOST_LISTED = 20
MOST_CORRELATIONS = 10_000_000
MOST_MISSING = 0.2
FEWEST_FOR_EXTREMES = 50
DATE = r"^[0-9]{1,2}[-/.][0-9]{1,2}[-/.](?:[0-9]{2}|[0-9]{4})(?: |$)"

Frames = dict[str, pl.DataFrame]


class Plan(NamedTuple):
    holds: dict[str, str]
    """What each column to describe holds."""
    strays: dict[str, str]
    """For each column that looks like numbers or dates and yet is text, a value that shows why."""


def plan(data: Dataset, options: Describe) -> Plan:
    refuse_bad_weights(data, options.weights)
    if names := options.described(data.schema.names()):
        refuse_huge_values(data, names)
        strays = {name: stray for name in names if (stray := stray_text(data, name) or stray_text(data, name, DATE))}
        return Plan({name: _holds(data.schema[name]) for name in names}, strays)
    raise InputError("There is nothing to describe: by and weights name every column. Name some under columns.")


def analyse(groups: Groups, options: Describe, plan: Plan) -> Outcome:
    holds = plan.holds
    numeric = [name for name, kind in holds.items() if kind in ("numbers", "true/false")]
    correlated = numeric if options.correlations else []
    if (count := groups.count * len(correlated) * (len(correlated) - 1) // 2) > MOST_CORRELATIONS:
        raise InputError(
            f"{len(correlated):,} columns of numbers make {count:,} correlations at once, and the limit is "
            f"{MOST_CORRELATIONS:,}. Name fewer columns, or set correlations: false."
        )
    weights = floats(groups.frame[options.weights]) if options.weights else None

    def describe(name: str) -> Frames:
        return _describe(plain(groups.frame[name]), holds[name], groups, weights, options.level)

    frames: dict[str, Frames] = defaultdict(dict)
    for name, own in zip(holds, in_threads(describe, list(holds)), strict=True):
        for table, frame in own.items():
            frames[table][name] = frame
    tables = {table: stacked(by_column, "column") for table, by_column in frames.items()}
    medians = {name: frames["columns"][name]["median"].to_numpy() for name in correlated}
    tables["correlations"] = _correlations(groups, medians, options.level)
    findings = _findings(tables["columns"], list(holds), groups)
    if plan.strays:
        strays = pl.col("column").replace_strict(plan.strays, default=None)
        tables["columns"] = tables["columns"].with_columns(stray_text=strays)
    return Outcome(tables, [*findings, _stray_text(list(plan.strays), groups.count)])


def _holds(dtype: pl.DataType) -> str:
    if dtype.is_numeric() or dtype == pl.Boolean:
        return "numbers" if dtype.is_numeric() else "true/false"
    if dtype in (pl.String, pl.Categorical, pl.Enum):
        return "text"
    return "times" if dtype in (pl.Date, pl.Datetime, pl.Time) else "other"


def _describe(column: pl.Series, holds: str, groups: Groups, weights: Floats | None, level: float) -> Frames:
    missing = np.zeros(groups.count)
    if column.has_nulls():
        missing = group_sums(column.is_null().to_numpy(), groups.offsets)
    present = groups.sizes - missing
    figures = {"n": present, "missing": missing}
    frames: Frames = {}
    if holds in ("text", "true/false"):
        figures["distinct"], frames["frequencies"] = _frequencies(column, groups, present)
    if holds in ("numbers", "true/false"):
        values = floats(column)
        ordered = summaries.sort_finite(values, groups.offsets)
        figures |= _number_figures(ordered, level)
        if weights is not None:
            figures["weighted_mean"] = summaries.weighted_mean(values, weights, groups.offsets)
        if holds == "numbers":
            edges, counts, far = summaries.histogram(ordered)
            bins = {"bin_low": edges[:, :-1], "bin_high": edges[:, 1:], "n": counts, "far_tail": far}
            frames["histograms"] = cells_frame(bins, counts > 0)
    summary = metrics_frame(figures | {"infinite": present - figures["n"]}, holds=holds)
    return frames | {"columns": summary.hstack(_time_figures(column, groups)) if holds == "times" else summary}


def _number_figures(ordered: summaries.Sorted, level: float) -> dict[str, Floats]:
    n = ordered.sizes.astype(np.float64)
    mean, deviation, skewness = summaries.moments(ordered)
    geometric, harmonic = summaries.positive_means(ordered)
    freedoms, which = np.unique((n - 1).clip(1), return_inverse=True)
    reach = stdtrit(freedoms, (1 + level) / 2)[which] * ratio(deviation, np.sqrt(n))
    return {
        **{"n": n, "distinct": summaries.distinct(ordered), "std_dev": deviation, "skewness": skewness},
        **{"mean": mean, "mean_low": mean - reach, "mean_high": mean + reach},
        **{"geometric_mean": geometric, "harmonic_mean": harmonic},
        **{name: summaries.quantile(ordered, share) for name, share in QUANTILES.items()},
    }


def _frequencies(column: pl.Series, groups: Groups, present: Floats) -> tuple[Floats, pl.DataFrame]:
    """Return each group's number of distinct values, and its commonest."""
    counts = pl.DataFrame({GROUP: groups.index, "value": column}).drop_nulls().group_by(GROUP, "value").len("n")
    distinct = np.bincount(counts[GROUP].to_numpy(), minlength=groups.count)
    # Among many values, those that occur once are names or ids, and say nothing.
    listed = (
        counts.filter((counts["n"].to_numpy() > 1) | (distinct <= MOST_LISTED)[counts[GROUP].to_numpy()])
        .select(GROUP, "n", common_value=pl.col("value").cast(pl.String))
        .sort(GROUP, "n", "common_value", descending=[False, True, False])
        .filter(pl.int_range(pl.len()).over(GROUP) < MOST_LISTED)
    )
    return distinct.astype(np.float64), listed.with_columns(share=listed["n"] / present[listed[GROUP].to_numpy()])


def _time_figures(column: pl.Series, groups: Groups) -> pl.DataFrame:
    value = pl.col("value")
    by_group = pl.DataFrame({GROUP: groups.index, "value": column}).group_by(GROUP, maintain_order=True)
    figures = by_group.agg(distinct=value.drop_nulls().n_unique(), earliest=value.min(), latest=value.max())
    return figures.select("distinct", pl.col("earliest", "latest").cast(pl.String).str.replace(r"\.0+($|[+-])", "$1"))


def _correlations(groups: Groups, medians: Mapping[str, Floats], level: float) -> pl.DataFrame:
    if len(medians) < 2:
        return pl.DataFrame(schema={GROUP: pl.UInt32, "p_value": pl.Float64})
    columns = [floats(groups.frame[name]) for name in medians]
    n, r = pairwise(columns, np.column_stack(list(medians.values())), groups.offsets)
    low, high, p_value = correlation_test(n, r, level)
    figures = {"n": n, "correlation": r, "conf_low": low, "conf_high": high, "p_value": p_value}
    names = pl.Series(list(medians))
    first, second = (names.gather(np.tile(side, groups.count)) for side in np.triu_indices(len(names), 1))
    return cells_frame(figures, np.ones(n.shape, bool)).with_columns(column=first, other=second)


def _findings(columns: pl.DataFrame, names: list[str], groups: Groups) -> list[Finding]:
    """A check covers all columns and names those at fault, so that wide data does not bury the verdict."""

    def figure(name: str) -> Floats:
        values = floats(columns[name]) if name in columns else np.full(columns.height, np.nan)
        return values.reshape(groups.count, len(names))

    def finding(check: str, effects: Floats, limit: float, write: Callable[[str], str], passed: str) -> Finding:
        def explain(group: int) -> str:
            row = effects[group]
            worst_first = np.argsort(-row, kind="stable")[: np.count_nonzero(row > limit)]
            spelling = ",.0f" if check == "infinite_values" else ".0%"
            return write(listing((f"{names[at]} ({row[at]:{spelling}})" for at in worst_first), most=5))

        worst = np.fmax.reduce(effects, axis=1)
        return Finding(check, worst, worst > limit, explain, passed, "No column has enough numbers for this check.")

    n, mean = figure("n"), figure("mean")
    furthest = np.maximum(figure("maximum") - mean, mean - figure("minimum"))
    # The one true among falses is rare, not extreme.
    judged = (n >= FEWEST_FOR_EXTREMES) & (figure("distinct") > 2)
    return [
        finding(
            "missing_values",
            figure("missing") / groups.sizes[:, None],
            MOST_MISSING,
            "Many values are missing in {}. The figures hold for the rows that have one, which may not be typical. "
            "Find out why they are missing.".format,
            f"No column is missing in more than {MOST_MISSING:.0%} of the rows.",
        ),
        finding(
            "infinite_values",
            figure("infinite"),
            0,
            "There are infinite values, as a division by zero leaves, in {}. No figure uses them. "
            "Mend them where the data is made.".format,
            "No value is infinite.",
        ),
        finding(
            "extreme_value",
            np.where(judged, ratio(furthest**2, figure("std_dev") ** 2 * (n - 1)), np.nan),
            0.5,
            "A single value makes up most of the variance of {}, so the mean, the standard deviation and the "
            "correlations rest on it. Check that it is no error or code for missing, and prefer the median.".format,
            "No single value makes up most of a column's variance.",
        ),
    ]


def _stray_text(names: list[str], count: int) -> Finding:
    effect = np.full(count, float(len(names)))
    message = (
        f"The values of {listing(names)} look like numbers or dates but were taken as text, so they have no means, "
        "range or correlations. Some are something else, or can be read in two ways; stray_text in the columns table "
        "gives an example. Mend the data, or set its missing, decimal or date_format."
    )
    return Finding("stray_text", effect, effect > 0, lambda _: message, "No text looks like numbers or dates.")
