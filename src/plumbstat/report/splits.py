"""Say how a model's rows were split, and which fit gave what."""

import polars as pl

from plumbstat.errors import counted
from plumbstat.job.models import ModelAnalysis
from plumbstat.records.results import Results
from plumbstat.report.keys import group_number

SPLIT_NAMES = {"train": "Training", "test": "Test", "all": "All (refit)", "cv": "Cross-validation"}


def split_in_words(options: ModelAnalysis) -> str:
    split = options.holdout
    if split is None:
        return "No rows were held out, so the training figures flatter the model."
    share = f"{split.test * 100:g}%"
    if split.column:
        held = f"The rows marked by {split.column}"
    elif split.key:
        held = f"The rows of about {share} of the values of {split.key}"
    else:
        held = f"The latest {share} of the rows by {options.time}" if options.time else f"A random {share} of the rows"
    source = "a second fit to all rows" if options.refits else "the training rows"
    return f"{held} were held out to test a fit to the others. The estimates and checks come from {source}."


def fairest_rows(results: Results[ModelAnalysis], having: str) -> pl.LazyFrame:
    """Each group's metrics on rows that the model has not seen, where there are any."""
    preference = pl.col("split").replace_strict({"test": 0, "cv": 1, "all": 2, "train": 3}, return_dtype=pl.UInt8)
    preference += 4 * pl.col(having).is_null().cast(pl.UInt8)
    rows = results.load("metrics", preference, group_number(results.keys).alias("group"))
    return results.tables["metrics"].filter(rows.select(pl.col("split") == pl.min("split").over("group")).to_series())


def typical_fit(fairest: pl.LazyFrame, metric: str) -> tuple[int, float | None, str]:
    """Return the number of groups, their median of a metric, and the split on which most were judged."""
    rows = fairest.select(metric, "split").collect()
    return rows.height, rows[metric].quantile(0.5, "linear"), rows["split"].mode().sort()[0]


def seen_or_not(split: str) -> str:
    return "that it had not seen" if split in ("test", "cv") else "that it was fitted to"


def unpredicted_in_words(results: Results[ModelAnalysis]) -> str:
    count = results.tables["predictions"].select(pl.col("predicted").null_count()).collect().item()
    return f" {counted(count, 'test row')} with a level unseen in training could not be predicted." if count else ""
