"""Summarise a long column, piece by piece and in place, into what decides an expectation. Definitions are pandas'."""

import math
import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from plumbstat.ingest.validation.question import Question

# Sums run over slices of a fixed length, so that their rounding does not depend on the data's blocks.
SLICE = 1 << 18


def stand_in(question: Question, parts: Iterable[pl.Series], height: int) -> tuple[Question, pl.Series]:
    """Return a short column, and a question about it, that have the same answer as the long one."""
    figure = question.name.removeprefix("expect_column_").removesuffix("_to_be_between")
    if figure in ("min", "max"):
        return question, pl.Series([value for part in parts if (value := getattr(part, figure)()) is not None])
    if figure.startswith(("distinct", "most_common")):
        counts = _value_counts(parts)
        if figure.startswith("most_common"):
            counts = counts.filter(pl.col("count") == pl.col("count").max())
        return question, counts["value"]
    if figure == "quantile_values":
        return _quantiles(question, gathered(parts, height))
    measured = _figure(figure, parts, height)
    return replace(question, name="expect_column_max_to_be_between"), pl.Series([measured]).drop_nulls()


@np.errstate(invalid="ignore", over="ignore")
def _figure(figure: str, parts: Iterable[pl.Series], height: int) -> float | None:
    if figure == "proportion_of_non_null_values":
        filled, rows = np.sum([(0, 0), *((part.count(), len(part)) for part in parts)], axis=0)
        return float(filled / rows) if rows else None
    if "unique" in figure:
        hashes = gathered((part.drop_nulls().hash() for part in parts), height)
        hashes.sort()
        distinct = int(np.count_nonzero(hashes[1:] != hashes[:-1])) + bool(len(hashes))
        return distinct if "count" in figure else distinct / len(hashes) if len(hashes) else None
    values = gathered(parts, height)
    if figure == "sum":
        return float(values.sum(dtype=float))
    if not len(values):
        return None
    if figure == "median":
        return float(np.median(values, overwrite_input=True))
    return float(values.mean()) if figure == "mean" else _deviation(values)


def _quantiles(question: Question, values: np.ndarray) -> tuple[Question, pl.Series]:
    """Of a column that holds just the quantiles wanted, each is found again at its own rank."""
    ranges = question.arguments["quantile_ranges"]
    shares = sorted(ranges["quantiles"])
    found = np.quantile(values, shares, method="nearest", overwrite_input=True) if len(values) else values
    ranks = [shares.index(share) / max(len(shares) - 1, 1) for share in ranges["quantiles"]]
    arguments = question.arguments | {"quantile_ranges": ranges | {"quantiles": ranks}}
    return replace(question, arguments=arguments), pl.Series(found)


@np.errstate(invalid="ignore", over="ignore")
def window(question: Question, values: np.ndarray) -> dict[str, Any]:
    """Give the bounds between which a value is no outlier, from a column's finite values."""
    given = question.arguments
    if not len(values) or values.min() == values.max():
        return {"min_value": -sys.float_info.max, "max_value": sys.float_info.max}
    if "threshold" not in given and given.get("method", "iqr") == "iqr":
        low, high = np.quantile(values, [0.25, 0.75], overwrite_input=True).tolist()
        reach = given.get("multiplier", 1.5) * (high - low)
        return {"min_value": low - reach, "max_value": high + reach}
    mean, reach = float(values.mean()), given.get("threshold", given.get("multiplier", 1.5)) * _deviation(values)
    if not given.get("double_sided", True):
        return {"max_value": mean + reach, "strict_max": True}
    return {"min_value": mean - abs(reach), "max_value": mean + abs(reach), "strict_min": True, "strict_max": True}


def gathered(parts: Iterable[pl.Series], height: int) -> np.ndarray:
    """Copy the values that are not missing into one array. Joining the pieces would hold each twice."""
    values, filled = np.empty(0), 0
    for part in (part.drop_nulls().to_numpy() for part in parts):
        if not filled:
            values = np.empty(height, part.dtype)
        values[filled : filled + len(part)] = part
        filled += len(part)
    return values[:filled]


def repeated(hashes: np.ndarray) -> tuple[np.ndarray, int]:
    """Sort hashes in place. Return those that repeat, in order, and the number of rows that have one."""
    hashes.sort()
    again = hashes[1:] == hashes[:-1]
    copies = int(np.count_nonzero(again))
    again[1:] &= ~again[:-1]
    found = hashes[1:][again]
    return found, copies + len(found)


def _deviation(values: np.ndarray) -> float:
    if len(values) < 2:
        return math.nan
    mean = values.mean()
    return math.sqrt(sum(float(np.square(part - mean).sum()) for part in _slices(values)) / (len(values) - 1))


def _slices(values: np.ndarray) -> Iterator[np.ndarray]:
    return (values[start : start + SLICE] for start in range(0, len(values), SLICE))


def _value_counts(parts: Iterable[pl.Series]) -> pl.DataFrame:
    counts = [part.drop_nulls().alias("value").value_counts() for part in parts]
    return pl.concat(counts).group_by("value").agg(pl.col("count").cast(pl.Int64).sum())
