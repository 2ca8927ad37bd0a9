"""Choose the analyses that fit a file, for `init`."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from plumbstat.ingest.draft_profile import MOST_LEVELS, Profile
from plumbstat.ingest.draft_totals import is_amount, is_key, totals
from plumbstat.ingest.formats.cells import as_text
from plumbstat.records.dataset import named

MOST_MISSING = 0.3
MOST_PREDICTORS = 50
ROWS_PER_TERM = 5
SHORTEST_SERIES = 8
MOST_KEYS = 4
# A predictor that accounts for this share of the target's variance is the target under another name.
LEAK = 0.995
# A predictor adds nothing if those before it account for this share of its variance.
REDUNDANT = 0.9999
YES = ("1", "true", "yes", "y", "t")


@dataclass(frozen=True)
class Choice:
    analyses: dict[str, dict[str, Any]]
    """Options by the analysis's name."""
    columns: Sequence[Profile]
    """The columns that they use."""
    left_out: dict[str, str] = field(default_factory=dict)
    """The reason for each column that a model does without."""
    unique: Sequence[str] = ()
    """Columns that together name a row."""

    @property
    def omissions(self) -> list[str]:
        return [f"Left out: {name!r} {reason}." for name, reason in self.left_out.items()]


def choices(
    columns: Sequence[Profile], sample: pl.DataFrame, target: Profile | None, rows: pl.LazyFrame
) -> Iterator[Choice]:
    """Offer what might fit, the best first. The last, a description, fits anything."""
    if series := _series(columns, target, rows):
        yield series
    if transactions := _transactions(columns, target, rows):
        yield transactions
    if target and (target.is_number or target.distinct == 2):
        yield _model(columns, target, sample)
    by = {"by": [target.name]} if target and target.levels and not target.is_number else {}
    yield Choice(
        {"overview": {"kind": "describe", **by}},
        [column for column in columns if not _unfit(column)],
        unique=_id(columns),
    )


def _id(columns: Sequence[Profile]) -> list[str]:
    ids = [column for column in columns if column.is_id and column.is_unique and not column.missing]
    return [column.name for column in sorted(ids, key=lambda column: "id" not in column.words)[:1]]


def _unfit(column: Profile) -> str | None:
    """Say why a column can predict nothing, whatever the target."""
    reasons = {
        "is empty": column.missing == column.rows,
        f"has the type {column.kind}": not column.distinct,
        "never varies": column.distinct == 1,
        "looks like an id or free text" if column.kind == "text" else "looks like an id": column.is_id,
        "is a date": column.is_date,
        "is free text, or has too many levels": column.kind == "text"
        and column.distinct > min(MOST_LEVELS, max(2, column.rows // ROWS_PER_TERM)),
        f"is missing in {column.missing / column.rows:.0%} of rows": column.missing > MOST_MISSING * column.rows,
        "has infinite values": column.infinite,
        "has a name that a formula cannot hold": "`" in column.name,
    }
    return next((reason for reason, applies in reasons.items() if applies), None)


def _series(columns: Sequence[Profile], target: Profile | None, rows: pl.LazyFrame) -> Choice | None:
    """Find values in time: one row for each time in each group, and no other numbers that might explain them."""
    time = next((column for column in sorted(columns, key=lambda c: not c.is_date) if _is_time(column, target)), None)
    if time is None:
        return None
    others = [column for column in columns if column not in (time, target) and column.distinct > 1]
    keys: list[Profile] = []
    labels = [column for column in others if column.kind in ("text", "integer") and not column.is_unique]
    labels = [column for column in labels if column.distinct * SHORTEST_SERIES <= column.rows]
    found = time.distinct
    while found < time.rows and labels and len(keys) < MOST_KEYS:
        counts = [_combinations(rows, [time, *keys, label]) for label in labels]
        # Labels come before numbers, which may be measurements.
        best = max(range(len(labels)), key=lambda n: (counts[n] > found, labels[n].kind == "text", counts[n]))
        found = counts[best]
        keys.append(labels.pop(best))
    measures = [column for column in others if column.is_number and column not in keys]
    # A panel may hold empty rows for the times before each series began, which leaves its one number mostly missing.
    alone = len(measures) == 1 and not target
    numbers = [column for column in measures if not _unfit(replace(column, missing=0) if alone else column)]
    if found < time.rows or len(numbers) != (0 if target else 1):
        return None
    value = target or numbers[0]
    groups, steps = _extent(rows, time, keys)
    # Keys that only tell apart the rows of a day leave series that are mostly gaps.
    if not value.is_number or value.distinct <= 2 or time.rows < max(SHORTEST_SERIES * groups, steps / 2):
        return None
    by = [column.name for column in columns if column in keys]
    options = {"time": time.name, "value": value.name, **({"by": by} if by else {})}
    analyses = {"outlook": {"kind": "forecast", **options}, "seasons": {"kind": "decompose", **options}}
    return Choice(analyses, [value, time, *keys], unique=[*by, time.name])


def _extent(rows: pl.LazyFrame, time: Profile, keys: Sequence[Profile]) -> tuple[int, int]:
    """Count the series, and the times from each one's first to its last. Series may begin and end when they like."""
    if not keys:
        return 1, time.distinct
    placed = rows.select(key=pl.struct(named(key.name) for key in keys), step=named(time.name).rank("dense"))
    spans = placed.group_by("key").agg(steps=pl.max("step").cast(pl.Int64) - pl.min("step") + 1)
    return spans.select(pl.len(), pl.sum("steps")).collect().row(0)


def _transactions(columns: Sequence[Profile], target: Profile | None, rows: pl.LazyFrame) -> Choice | None:
    """Find amounts to add up: several rows in each step, and no other numbers that might explain them."""
    time = next((column for column in columns if column.is_date and _is_time(column, target)), None)
    others = [column for column in columns if column not in (time, target)]
    numbers = [column for column in others if column.is_number and not is_key(column) and not _unfit(column)]
    if time is None or len(numbers) != (0 if target else 1) or not is_amount(value := target or numbers[0]):
        return None
    if (found := totals(time, list(filter(is_key, others)), rows)) is None:
        return None
    options, keys = found
    return Choice(
        {"outlook": {"kind": "forecast", "time": time.name, "value": value.name, **options}}, [value, time, *keys]
    )


def _is_time(column: Profile, target: Profile | None) -> bool:
    usable = column != target and not column.missing and column.distinct >= SHORTEST_SERIES
    return usable and (column.is_date or column.counts_time)


def _combinations(rows: pl.LazyFrame, columns: Sequence[Profile]) -> int:
    return rows.select(pl.struct(named(column.name) for column in columns).n_unique()).collect().item()


def _model(columns: Sequence[Profile], target: Profile, sample: pl.DataFrame) -> Choice:
    sample = sample.filter(named(target.name).is_not_null())
    classes = target.distinct == 2
    outcome = sample[target.name].alias("y")
    outcome = (outcome == target.levels[0] if classes else outcome).cast(pl.Float64)
    predictors: list[Profile] = []
    left_out, terms = {}, 1
    complete = pl.repeat(True, sample.height, eager=True)
    for column in (column for column in columns if column != target):
        values = sample[column.name].alias("x")
        width = 1 if column.is_number else column.distinct - 1
        if reason := _unfit(column):
            left_out[column.name] = reason
        elif _gives_away(values, outcome, classes) and (len(columns) > 2 or not column.is_number):
            left_out[column.name] = "all but determines the target, so it may be computed from it"
        elif predictors and (len(predictors) == MOST_PREDICTORS or (terms + width) * ROWS_PER_TERM > target.rows):
            left_out[column.name] = "would be one predictor too many"
        elif (complete & values.is_not_null()).sum() < sample.height / 2:
            left_out[column.name] = "would leave fewer than half of the rows complete"
        else:
            predictors.append(column)
            terms += width
            complete &= values.is_not_null()
    for column in list(_redundant([column for column in predictors if column.is_number], sample.filter(complete))):
        predictors.remove(column)
        left_out[column.name] = "follows from the predictors before it, so their effects could not be told apart"
    if not predictors or "`" in target.name:
        return Choice({}, [], left_out)
    options: dict[str, Any] = {"kind": "classify" if classes else "regress"}
    options["formula"] = f"{_term(target)} ~ {' + '.join(map(_term, predictors))}"
    if classes:
        labels = list(map(as_text, target.levels))
        # Otherwise the rarer outcome is usually the one to detect.
        options["positive"] = next((label for label in labels if label.lower() in YES), labels[1])
    if time := next((column for column in columns if column.is_date and _is_time(column, target)), None):
        options["time"] = time.name
        del left_out[time.name]
    for name in (unique := [name for name in _id(columns) if name != target.name]):
        options["id"] = name
        del left_out[name]
    return Choice({"model": options}, [target, *predictors], left_out, unique)


def _redundant(numbers: Sequence[Profile], rows: pl.DataFrame) -> Iterator[Profile]:
    """Find the columns that are a weighted sum of earlier ones, as a decimal date is of the year and the month."""
    if len(numbers) < 2 or rows.height < ROWS_PER_TERM * len(numbers):
        return
    remaining = np.cov([rows[column.name].cast(pl.Float64).to_numpy() for column in numbers])
    variances = remaining.diagonal().copy()
    for at, column in enumerate(numbers):
        if remaining[at, at] > (1 - REDUNDANT) * variances[at]:
            remaining -= np.outer(remaining[at], remaining[at] / remaining[at, at])
        elif variances[at] > 0:
            yield column


def _gives_away(values: pl.Series, outcome: pl.Series, classes: bool) -> bool:
    pairs = pl.DataFrame({"x": values, "y": outcome}).drop_nulls()
    if pairs.height < 20 or pairs["y"].n_unique() < 2:
        return False
    x, y = pl.col("x"), pl.col("y")
    if not values.dtype.is_numeric():
        return pairs.select(y.mean().over(x).var() / y.var()).item() > LEAK
    if classes:
        ranges = pairs.group_by(y).agg(low=x.min(), high=x.max()).sort("low", "high")
        return ranges["high"][0] < ranges["low"][1]
    # Ranks catch the target in other units, or logged; a close linear fit with real noise stays below the mark.
    return (pairs.select(pl.corr(x, y, method="spearman").fill_nan(0)).item() or 0) ** 2 > 1 - (1 - LEAK) / 10


def _term(column: Profile) -> str:
    return column.name if re.fullmatch(r"[^\W\d][\w.]*", column.name) else f"`{column.name}`"
