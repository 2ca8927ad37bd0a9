"""The checks that warn or fail. There may be millions, so they are ranked by numbers and only a few are read whole."""

import polars as pl

from plumbstat.job.base import Analysis
from plumbstat.records.results import Results
from plumbstat.report.keys import group_number
from plumbstat.report.sampling import rows_at

IS_ALARM = pl.col("verdict").is_in(["warn", "fail"])


def check_title(check: str) -> str:
    return check.replace("_", " ").capitalize()


def alarms(results: Results[Analysis]) -> pl.DataFrame:
    """Give each alarm's position, group number and check, whether it failed, its size, and its message's hash."""
    brief = (
        results.tables["checks"]
        .filter(IS_ALARM)
        .select(
            pl.col("check").cast(pl.Categorical),
            group=group_number(results.keys),
            failed=pl.col("verdict") == "fail",
            size=pl.col("effect").abs(),
            wording=pl.col("message").hash(),
        )
    )
    return brief.with_row_index("position").collect()


def in_full(results: Results[Analysis], positions: pl.Series) -> pl.DataFrame:
    """Read the rows of `checks` for some of `alarms`, in the order given."""
    return rows_at(results.tables["checks"].filter(IS_ALARM), positions)


def worst_groups(found: pl.DataFrame) -> pl.DataFrame:
    """Keep an alarm for each group, and rank them by failures, then alarms, then how their effects compare."""
    # A group is shown by its rarest alarm, which says more about it than one that most groups share.
    commonness = pl.len().over("check").cast(pl.Int64) + ~pl.col("failed") * pl.len().cast(pl.Int64)
    scored = found.with_columns(size=(pl.col("size").rank() / pl.len()).over("check"), commonness=commonness)
    groups = scored.group_by("group").agg(
        pl.col("position").get(pl.col("commonness").arg_min()), pl.sum("failed"), pl.max("size"), count=pl.len()
    )
    ranked = groups.sort("failed", "count", "size", "group", descending=[True, True, True, False], nulls_last=True)
    return found[ranked["position"]]
