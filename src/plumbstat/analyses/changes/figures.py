"""The figures by which a group of one run is compared with the groups of another."""

from typing import Any

import numpy as np
import polars as pl
from scipy.special import ndtr, ndtri

from plumbstat.analyses.changes.keys import key_columns, keyed
from plumbstat.analyses.changes.outcomes import ROUNDING, require_numbers
from plumbstat.analyses.rows import floats
from plumbstat.analyses.score.model import Model
from plumbstat.records.dataset import plain
from plumbstat.records.results import Results
from plumbstat.stats.arrays import ratio

LEAST_CASES = 10
FALL_THAT_MATTERS = 0.05  # of an AUC
_CASES = ("n", "auc", "auc_std_error", "positives", "negatives")


def aucs_of(results: Results[Any], score: str | None = None, *, held_out: bool = False) -> pl.DataFrame:
    """A row per group, of a classifier or of one score. `enough` says whether it had the cases for a test.

    A classifier's is that of its reported fit, which has the most rows, unless that of the test rows is asked for.
    """
    if score is not None:
        aucs = keyed(results, "metrics", "score", *_CASES).filter(score=score).drop("score").collect()
    else:
        rows = keyed(results, "metrics", "split", "aic", "deviance", *_CASES)
        aucs = rows.filter(split="test" if held_out else _reported(results)).drop("split").collect()
        aucs = aucs if held_out else _on_other_rows(aucs)
    enough = (pl.min_horizontal("positives", "negatives") >= LEAST_CASES) & pl.col("auc_std_error").is_not_null()
    return aucs.select(*key_columns(results), *_CASES, enough=enough.fill_null(False))


def _reported(results: Results[Any]) -> str:
    return "all" if results.options.refits else "train"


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


def rates_of(aucs: pl.DataFrame) -> pl.DataFrame:
    """Give the rows of `aucs_of` the log odds of a positive as their level, in the columns of `levels_of`."""
    positives, negatives = pl.col("positives") + 0.5, pl.col("negatives") + 0.5
    return aucs.with_columns(
        level=(positives / negatives).log(), level_error=(1 / positives + 1 / negatives).sqrt(), unit=1.0
    )


def error_sizes_of(results: Results[Any]) -> pl.DataFrame:
    """A row per group of a regression: the log of its mean absolute error, and that figure's standard error.

    One wild row raises both, so it counts for little unless it spoils the whole fit.
    """
    n, mae, df = pl.col("n"), pl.col("mae"), pl.col("rss") / pl.col("rse") ** 2
    relative_variance = ((pl.col("rmse") / mae) ** 2).clip(np.pi / 2) - 1
    enough = (df.round() >= LEAST_CASES) & (pl.col("rss") > ROUNDING**2 * pl.col("tss")) & (pl.col("tss") > 0)
    return (
        keyed(results, "metrics", "split", "n", "rss", "tss", "rse", "rmse", "mae")
        .filter(split=_reported(results))
        .select(
            *key_columns(results),
            n,
            size=(mae * (n / df).sqrt()).log(),
            size_error=(relative_variance / df).sqrt(),
            enough=enough.fill_null(False),
        )
        .collect()
    )


def levels_of(results: Results[Any], sample: pl.DataFrame) -> pl.DataFrame:
    """A row per group of a model: what it predicts for the sample's typical row, and that figure's standard error.

    `unit` is the error of a row of average weight. For a classifier it is 1, and the figures are log odds.
    """
    model, weights = Model(results), results.options.weights
    require_numbers(sample, [*model.number_columns, *filter(None, [weights])])
    typical = {name: plain(sample[name]).cast(pl.Float64).to_frame().median()["value"] for name in model.number_columns}
    typical |= {name: plain(sample[name]).drop_nulls().mode().sort().head(1) for name in model.level_columns}
    inputs = {name: value.extend_constant(None, 1).new_from_index(0, model.count) for name, value in typical.items()}
    rows = pl.DataFrame(inputs)
    applied = model.apply(rows, rows, group=np.arange(model.count))
    sigma = unit = np.ones(model.count)
    enough = ~np.isnan(applied.linear) & ~applied.flags["extrapolation"]
    if not model.logistic:
        sigma, unit = model.sigma, model.sigma / np.sqrt(np.nanmean(floats(sample[weights])) if weights else 1)
        enough &= (model.df >= LEAST_CASES) & (sigma > ROUNDING * applied.target_size)
    figures = {"level": applied.linear, "level_error": sigma * np.sqrt(applied.leverage), "unit": unit}
    groups = keyed(results, "model").collect()
    return groups.with_columns(**figures, enough=enough, target=pl.lit(model.design.formula.target.label))
