"""The outcomes of a `roc`. It has no model, so each group's share of positives stands in as the prediction."""

import numpy as np
import polars as pl

from plumbstat.analyses.changes.figures import aucs_of
from plumbstat.analyses.changes.keys import group_names, key_columns
from plumbstat.analyses.changes.outcomes import Outcomes, require_numbers
from plumbstat.analyses.labels import Classes
from plumbstat.analyses.rows import floats
from plumbstat.analyses.score.matching import Keys
from plumbstat.job.roc import Roc
from plumbstat.records.results import Results


def scored_rows(
    results: Results[Roc], score: str, rows: pl.DataFrame, classes: Classes
) -> tuple[Outcomes, pl.DataFrame]:
    """Find the rows that have an outcome, the score and a known group. Also returns those groups' `aucs_of`."""
    options, codes, keys = results.options, classes.codes(rows[classes.column]), key_columns(results)
    require_numbers(rows, [score, *filter(None, [options.weights])])
    weights = floats(rows[options.weights]) if options.weights else np.ones(rows.height)
    # A group that had too few cases is left to `new_groups`.
    earlier = aucs_of(results, score).filter((pl.col("enough") | (not keys)) & pl.col("auc").is_not_null())
    group = Keys({by: earlier[key] for by, key in zip(options.by, keys, strict=True)}).numbers(rows)
    known = (group >= 0) & (codes >= 0) & np.isfinite(floats(rows[score])) & (weights > 0) & (earlier.height > 0)
    present, group = np.unique(group[known], return_inverse=True)
    earlier = earlier[present]
    cases = floats(earlier["positives"] + earlier["negatives"])
    share = floats(earlier["positives"]) / cases
    outcomes = Outcomes(
        known=known,
        unpredicted=0,
        group=group,
        actual=codes[known].astype(float),
        predicted=share[group],
        weights=weights[known],
        leverage=np.zeros(len(group)),
        sigma=np.ones(len(group)),
        names=group_names(earlier, keys),
        df=np.full(len(present), np.inf),
        shared_variance=np.bincount(group, weights[known]) ** 2 * share * (1 - share) / cases,
        logistic=True,
        target=options.label,
    )
    return outcomes, earlier
