"""Read a few rows of a table that is too large to load."""

from collections.abc import Iterable

import polars as pl

from plumbstat.report.charts import MOST_MARKS

_EXTREMES = 15
_POSITION = "__plumbstat_position__"


def rows_at(rows: pl.LazyFrame, positions: pl.Series) -> pl.DataFrame:
    """Read the rows at some positions, in the order given."""
    found = rows.with_row_index(_POSITION).filter(pl.col(_POSITION).is_in(positions.implode())).collect()
    return found[found[_POSITION].search_sorted(positions)].drop(_POSITION)


def highest(rows: pl.LazyFrame, figure: pl.Expr, count: int) -> pl.DataFrame:
    """Read the rows for which a figure is highest, the highest first."""
    return rows_at(rows, ranking(rows, figure).head(count))


def ranking(rows: pl.LazyFrame, figure: pl.Expr) -> pl.Series:
    """Give the rows' positions from the highest figure to the lowest. Ties keep their order, and nulls come last."""
    figures = rows.select(figure=figure.fill_nan(None)).collect()
    return figures.select(pl.arg_sort_by("figure", descending=True, nulls_last=True, maintain_order=True)).to_series()


def thinned(rows: pl.LazyFrame, *extremes: str, most: int = MOST_MARKS) -> pl.DataFrame:
    """Keep about `most` rows, evenly spread and in order, and those with the extreme values of some columns."""
    count = rows.select(pl.len()).collect().item()
    if count <= most:
        return rows.collect()
    kept, ends = [], []
    for batch in rows.with_row_index(_POSITION).collect_batches(chunk_size=500_000):
        # Multiples of the golden ratio spread evenly, yet do not fall in step with a cycle in the rows.
        kept.append(batch.filter((pl.col(_POSITION) * 0.6180339887498949) % 1 < most / count))
        ends += _ends(batch, extremes)
    kept += _ends(pl.concat(ends).unique(_POSITION), extremes) if ends else []
    return pl.concat(kept).unique(_POSITION).sort(_POSITION).drop(_POSITION)


def _ends(rows: pl.DataFrame, columns: Iterable[str]) -> list[pl.DataFrame]:
    found = []
    for name in columns:
        values = rows[name].drop_nulls()
        if len(values):
            low, high = values.bottom_k(_EXTREMES).max(), values.top_k(_EXTREMES).min()
            found += [
                rows.filter(rows[name] <= low).sort(name),
                rows.filter(rows[name] >= high).sort(name, descending=True),
            ]
    return [end.head(_EXTREMES) for end in found]
