"""Name the groups of a stored table, and find them again in another run's."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from plumbstat.analyses.groups import group_numbers
from plumbstat.analyses.score.matching import UNKNOWN, Keys, spellings
from plumbstat.records.dataset import named
from plumbstat.records.results import Results
from plumbstat.stats.arrays import Ints


def key_columns(results: Results[Any]) -> list[str]:
    return [f"key{position}" for position in range(len(results.keys))]


def keyed(results: Results[Any], table: str, *columns: str) -> pl.LazyFrame:
    """Scan some columns of a table, after its keys under the names of `key_columns`, which cannot clash with ours."""
    keys = (named(key).alias(name) for key, name in zip(results.keys, key_columns(results), strict=True))
    return results.tables[table].select(*keys, *columns)


def group_names(table: pl.DataFrame, keys: Sequence[str]) -> pl.Series:
    """Name each row's group in text, which is the same whether a key was typed as 7, 7.0 or "7"."""
    if not keys:
        return pl.Series("group", [None], pl.String).new_from_index(0, table.height)
    columns = {
        str(position): (spellings(column) if column.dtype.is_float() else column.cast(pl.String)).fill_null("(missing)")
        for position, column in enumerate(table[key] for key in keys)
    }
    return pl.DataFrame(columns).select(group=pl.concat_str(pl.all(), separator=" / ")).to_series()


def places(now: pl.DataFrame, earlier: pl.DataFrame, keys: list[str]) -> Ints:
    """Give each group's place among the earlier ones, or `UNKNOWN`."""
    if now.select(keys).schema != earlier.select(keys).schema:
        return Keys({key: earlier[key] for key in keys}).numbers(now)
    hashes, known = (pl.DataFrame([rows.select(keys).hash_rows()]) for rows in (now, earlier))
    return group_numbers(hashes, known).cast(pl.Int32).fill_null(UNKNOWN).to_numpy()
