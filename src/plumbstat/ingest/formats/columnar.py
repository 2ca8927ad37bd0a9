"""Sources that declare their types: Parquet and Arrow files, and tables in memory."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from plumbstat.errors import InputError
from plumbstat.ingest.formats.cells import column_of
from plumbstat.ingest.table import Rows, Table, Wanted, first_line, row_of
from plumbstat.job.base import Role
from plumbstat.records.dataset import named

IN_MEMORY = "the table"


@contextmanager
def reading(label: str, other: type[Exception] = OSError) -> Iterator[None]:
    """Turn polars' complaint, or another library's, about a damaged file into ours."""
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError, other) as error:
        raise InputError(f"{label} cannot be read: {first_line(error)}. Check that it is complete.") from None


def open_parquet(path: Path, *, partitioned: bool) -> Table:
    """With `partitioned`, folders named as year=2024 give columns."""
    scan = pl.scan_parquet(path, glob=False, hive_partitioning=partitioned)
    return replace(_open_scan(str(path), scan, "Read as Parquet."), parquet=path)


def open_arrow(path: Path, *, stream: bool) -> Table:
    with reading(str(path)):
        scan = pl.read_ipc_stream(path).lazy() if stream else pl.scan_ipc(path, glob=False, hive_partitioning=False)
    return _open_scan(str(path), scan, "Read as Arrow.", sliceable=not stream)


def _open_scan(label: str, scan: pl.LazyFrame, *notes: str, sliceable: bool = True) -> Table:
    def load(wanted: Wanted) -> Rows:
        with reading(label):
            return Rows(scan.select(named(name) for name in wanted).collect(), row_of(label), notes)

    with reading(label):
        return Table(label, scan.collect_schema().names(), load, typed=True, scans=[scan] if sliceable else [])


def open_memory(data: Any) -> Table | None:
    """Open a polars, pandas or Arrow table. Return None for anything else."""
    if isinstance(data, pl.DataFrame):
        return _open_frame(data)
    if isinstance(data, pl.LazyFrame):
        return _open_scan(IN_MEMORY, data, sliceable=False)
    # Whoever has a pandas frame has imported pandas.
    if "pandas" in sys.modules and isinstance(data, sys.modules["pandas"].DataFrame):
        return _open_pandas(data)
    if hasattr(data, "column_names") and hasattr(data, "select"):
        return Table(IN_MEMORY, data.column_names, lambda wanted: _rows(data.select(list(wanted))), typed=True)
    if hasattr(data, "__arrow_c_stream__"):
        with reading(IN_MEMORY):
            return _open_frame(pl.DataFrame(data))
    return None


def _rows(columns: Any) -> Rows:
    with reading(IN_MEMORY):
        return Rows(pl.DataFrame(columns), row_of(IN_MEMORY))


def _open_frame(frame: pl.DataFrame) -> Table:
    def load(wanted: Wanted) -> Rows:
        return Rows(frame, row_of(IN_MEMORY)) if len(wanted) == frame.width else _rows([frame[name] for name in wanted])

    return Table(IN_MEMORY, frame.columns, load, typed=True)


def _open_pandas(frame: Any) -> Table:
    """An index that has a name counts as a column."""
    names = [str(name) for name in frame.columns]
    levels = {str(name): name for name in frame.index.names if name is not None and str(name) not in names}

    def load(wanted: Wanted) -> Rows:
        columns = []
        for name, needs in wanted.items():
            if name in levels:
                values = frame.index.get_level_values(levels[name]).to_series()
            else:
                values = frame.iloc[:, names.index(name)]
            column = _from_pandas(values)
            predictor = {need.role for need in needs} - {Role.ANY} == {Role.PREDICTOR}
            if predictor and values.dtype.name == "category" and column.dtype.is_numeric():
                column = column.cast(pl.String).cast(pl.Enum(column.drop_nulls().unique().sort().cast(pl.String)))
            columns.append(column.alias(name))
        return _rows(columns)

    return Table(IN_MEMORY, [*levels, *names], load, typed=True)


def _from_pandas(values: Any) -> pl.Series:
    import pyarrow as pa

    if values.dtype.name.startswith("period"):
        values = values.dt.to_timestamp()
    elif values.dtype.name == "category" and values.cat.categories.dtype.name.startswith("interval"):
        values = values.cat.rename_categories(str)
    try:
        return pl.Series(pa.array(values, from_pandas=True))
    except (pa.ArrowException, OverflowError, TypeError):
        return column_of("", values.astype(object).where(values.notna(), None).tolist(), None)
