"""Find where each series begins and ends, a block of rows at a time."""

import polars as pl

from plumbstat.analyses.groups import merged
from plumbstat.job.series import SeriesAnalysis
from plumbstat.records.dataset import Dataset, named


def key_aliases(options: SeriesAnalysis) -> list[str]:
    return [f"key{position}" for position in range(len(options.by))]


def valued_blocks(data: Dataset, options: SeriesAnalysis) -> list[pl.LazyFrame]:
    """Return the rows that have a `time` and a `value`, under those names, and their keys under `key_aliases`."""
    columns = dict(zip(key_aliases(options), map(named, options.by), strict=True))
    columns |= {"time": named(options.time), "value": named(options.value or options.time)}
    return [block.select(**columns).drop_nulls(["time", "value"]) for block in data.blocks]


def series_extents(data: Dataset, options: SeriesAnalysis) -> pl.DataFrame | None:
    """Return each series' keys, `first` and `last` time and `rows`, in no order. Without `by`, return None."""
    if not (keys := key_aliases(options)):
        return None
    figures = {"first": pl.min("time"), "last": pl.max("time"), "rows": pl.len().cast(pl.Int64)}
    found = (rows.group_by(keys).agg(**figures).collect(engine="in-memory") for rows in valued_blocks(data, options))
    return merged(found, keys, pl.min("first"), pl.max("last"), pl.sum("rows"))
