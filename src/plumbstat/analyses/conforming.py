"""Give a table its public shape."""

import math
from functools import cache

import polars as pl

from plumbstat.analyses.groups import GROUP
from plumbstat.job.base import Analysis
from plumbstat.tables import key_names, tables_of

_NO_ROWS = pl.DataFrame(schema={GROUP: pl.UInt32})


def conform(table: pl.DataFrame | None, name: str, options: Analysis, keys: pl.DataFrame) -> pl.DataFrame:
    """Lead with the keys, and give the table exactly its schema's columns and types, with null for NaN."""
    table = _NO_ROWS if table is None else table
    given, aliases = table.to_dict(), key_names(options.kind, options.by)
    columns = [key[given[GROUP]].alias(alias) for key, alias in zip(keys, aliases, strict=True)]
    for column, (missing, dtype) in _layout(options.kind, name).items():
        values = given.get(column)
        if values is None:
            values = missing.new_from_index(0, table.height)
        elif values.dtype.is_float() and math.isnan(values.sum()):
            values = pl.Series(column, values.to_numpy(), nan_to_null=True)
        columns.append(values if dtype is None or type(values.dtype) is dtype else values.cast(dtype))
    return pl.DataFrame(columns)


@cache
def _layout(kind: str, name: str) -> dict[str, tuple[pl.Series, pl.DataType | type[pl.DataType] | None]]:
    """One null of each column, and its type."""
    columns = tables_of(kind)[name].columns
    return {column.name: (pl.Series(column.name, [None], column.dtype), column.dtype) for column in columns}
