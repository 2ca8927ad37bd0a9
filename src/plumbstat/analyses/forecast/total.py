"""Measure the backtests' bias in total, which can be plain though no one series shows it."""

from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.special import stdtr

from plumbstat.analyses.groups import GROUP, Groups, sort_into_groups
from plumbstat.analyses.series.extents import key_aliases
from plumbstat.job.forecast import Forecast
from plumbstat.records.dataset import Dataset, named
from plumbstat.stats.arrays import Floats

# The sample is forecast before the partitions are, and so twice. These keep that cheap.
MOST_SERIES, MOST_ROWS = 300, 2_000_000
LEAST_SUMS = 3


class Total(NamedTuple):
    bias: float = np.nan
    """The sum of the errors, as a share of the sum of the absolute values."""
    p_value: float = np.nan
    series: int = 0


def sample(data: Dataset, options: Forecast, extents: pl.DataFrame, at_once: int) -> Groups | None:
    """Draw whole series, the same ones however the rows are ordered or cut into blocks."""
    aliases = key_aliases(options)
    sizes = extents.sort(aliases, nulls_last=True)
    drawn = np.random.default_rng(0).permutation(sizes.height)[: min(MOST_SERIES, at_once)]
    drawn = drawn[sizes["rows"].to_numpy()[drawn].cumsum() <= MOST_ROWS]
    if len(drawn) < LEAST_SUMS:
        return None
    chosen = sizes[np.sort(drawn)].select(aliases).rename(dict(zip(aliases, options.by, strict=True)))
    keys = [named(name) for name in options.by]
    blocks = (block.join(chosen.lazy(), keys, "semi", nulls_equal=True, maintain_order="left") for block in data.blocks)
    return sort_into_groups(pl.concat(rows.collect(engine="in-memory") for rows in blocks), chosen, options.order)


def total_bias(backtest_forecasts: pl.DataFrame) -> Total:
    """Test the summed errors against 0, by series and by time, and take the weaker evidence.

    A series' own errors go together, and so do those of one time, as when a promotion runs in every store.
    """
    known = backtest_forecasts.filter(pl.col("actual").is_not_nan())
    error, size = (pl.col("forecast") - pl.col("actual")).sum(), known["actual"].abs().to_numpy().sum()
    by_series, by_time = (
        known.group_by(key, maintain_order=True).agg(error=error)["error"].to_numpy() for key in (GROUP, "time")
    )
    if min(len(by_series), len(by_time)) < LEAST_SUMS or not size:
        return Total()
    return Total(by_series.sum() / size, max(_p_value(by_series, size), _p_value(by_time, size)), len(by_series))


def _p_value(errors: Floats, size: float) -> float:
    score = abs(errors.mean()) * np.sqrt(len(errors)) / max(errors.std(ddof=1), 1e-12 * size)
    return 2 * stdtr(len(errors) - 1, -score)
