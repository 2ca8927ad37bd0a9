"""How well each group of a run did, from its stored metrics."""

from typing import Any

import numpy as np
import polars as pl
from scipy.special import ndtr, ndtri

from plumbstat.analyses.rows import floats
from plumbstat.records.dataset import named
from plumbstat.records.results import Results
from plumbstat.stats.arrays import ratio

LEAST_CASES = 10
FALL_THAT_MATTERS = 0.05  # of an AUC
_CASES = ("n", "auc", "auc_std_error", "positives", "negatives")


def key_columns(results: Results[Any]) -> list[str]:
    return [f"key{position}" for position in range(len(results.keys))]


def keyed(results: Results[Any], table: str, *columns: str) -> pl.LazyFrame:
    """Scan some columns of a table, after its keys under the names of `key_columns`, which cannot clash with ours."""
    keys = (named(key).alias(name) for key, name in zip(results.keys, key_columns(results), strict=True))
    return results.tables[table].select(*keys, *columns)


def aucs_of(results: Results[Any], score: str | None = None) -> pl.DataFrame:
    """A row per group, of a classifier or of one score. `enough` says whether it had the cases for a test."""
    if score is not None:
        aucs = keyed(results, "metrics", "score", *_CASES).filter(score=score).drop("score").collect()
    else:
        rows = keyed(results, "metrics", "split", "aic", "deviance", *_CASES)
        aucs = rows.filter(split="test" if results.options.holdout else "train").drop("split").collect()
        if not results.options.holdout:
            aucs = _on_other_rows(aucs)
    enough = (pl.min_horizontal("positives", "negatives") >= LEAST_CASES) & pl.col("auc_std_error").is_not_null()
    return aucs.select(*key_columns(results), *_CASES, enough=enough.fill_null(False))


def _on_other_rows(fitted: pl.DataFrame) -> pl.DataFrame:
    """The AUC that a classifier can be expected to keep, since the rows that it was fitted on flatter it.

    The noise in each slope widens the classes' squared distance on those rows, and adds nothing to it on others.
    """
    auc, positives, negatives = (floats(fitted[name]) for name in ("auc", "positives", "negatives"))
    slopes = np.maximum(floats(fitted["aic"] - fitted["deviance"]) / 2 - 1, 0)
    distance = np.sqrt(2) * ndtri(auc.clip(0.5, 1 - 1e-9))
    real = np.maximum(distance**2 - slopes * ratio(positives + negatives, positives * negatives), 0)
    kept = ratio(real, distance**2, 0.0)
    # Taking the noise off makes the figure steeper in the distance, and so less certain.
    return fitted.with_columns(
        auc=np.minimum(ndtr(kept * distance / np.sqrt(2)), auc),
        auc_std_error=pl.col("auc_std_error") * pl.Series(2 - kept),
    )


def error_sizes_of(results: Results[Any]) -> pl.DataFrame:
    """A row per group of a regression: the log of its mean absolute error, and that figure's standard error.

    One wild row raises both, so it counts for little unless it spoils the whole fit.
    """
    n, mae, df = pl.col("n"), pl.col("mae"), pl.col("rss") / pl.col("rse") ** 2
    relative_variance = ((pl.col("rmse") / mae) ** 2).clip(np.pi / 2) - 1
    # The errors of an exact fit are rounding.
    enough = (df.round() >= LEAST_CASES) & (pl.col("rss") > 1e-18 * pl.col("tss")) & (pl.col("tss") > 0)
    return (
        keyed(results, "metrics", "split", "n", "rss", "tss", "rse", "rmse", "mae")
        .filter(split="all" if results.options.refits else "train")
        .select(
            *key_columns(results),
            n,
            size=(mae * (n / df).sqrt()).log(),
            size_error=(relative_variance / df).sqrt(),
            enough=enough.fill_null(False),
        )
        .collect()
    )
