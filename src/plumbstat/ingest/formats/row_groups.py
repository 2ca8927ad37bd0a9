"""Stream a Parquet file whose row groups are large. For any slice of one, polars fetches the whole row group."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from uuid import uuid4

import polars as pl

from plumbstat.ingest.formats.columnar import reading
from plumbstat.ingest.table import Table
from plumbstat.records.dataset import named

LARGE_GROUP_BYTES = 128 * 2**20
# No row group of a smaller file is costly to fetch, so pyarrow need not be loaded to look.
SMALL_FILE_BYTES = 16 * 2**20
BATCH_BYTES = 32 * 2**20
_BUFFER_BYTES = 2**18


def recut(table: Table, names: Sequence[str], scratch: Path) -> Table:
    """Copy the named columns of each such file to working files, and scan those in its place."""
    scans = []
    for part in table.parts or [table]:
        if rows := batch_rows(part, names):
            copies = [_written(batch, scratch) for batch in batches(part, names, rows)]
            scans.append(pl.scan_parquet(copies, glob=False, hive_partitioning=False))
        else:
            scans += part.scans
    return replace(table, scans=scans)


def batch_rows(table: Table, names: Sequence[str]) -> int | None:
    """Say how many rows of a file to stream at a time. None means that its scan can be sliced as it is."""
    if table.parquet is None or table.parquet.stat().st_size <= SMALL_FILE_BYTES:
        return None
    import pyarrow as pa
    import pyarrow.parquet as pq

    with reading(table.label, pa.ArrowException):
        metadata = pq.read_metadata(table.parquet)
    wanted = set(names)
    columns = [at for at in range(metadata.num_columns) if metadata.schema.column(at).path in wanted]
    # A value that a dictionary packs into a few bits takes eight bytes once it is read.
    sizes = [
        (sum(max(group.column(at).total_uncompressed_size, 8 * group.num_rows) for at in columns), group.num_rows)
        for group in map(metadata.row_group, range(metadata.num_row_groups))
    ]
    size, rows = max(sizes, default=(0, 0))
    return rows * BATCH_BYTES // size + 1 if size > LARGE_GROUP_BYTES else None


def batches(table: Table, names: Sequence[str], rows: int) -> Iterator[pl.DataFrame]:
    """Yield the named columns, with the types that the file's scan gives them."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    (scan,) = table.scans
    with (
        reading(table.label, pa.ArrowException),
        pq.ParquetFile(table.parquet, buffer_size=_BUFFER_BYTES, pre_buffer=False) as file,
    ):
        schema, stored = scan.collect_schema(), set(file.schema_arrow.names)
        # The others come from the names of the file's folders.
        constants = scan.select(named(name) for name in names if name not in stored).head(1).collect()
        columns = [
            (named(name) if name in stored else pl.lit(constants[name].item())).cast(schema[name]).alias(name)
            for name in names
        ]
        for batch in file.iter_batches(rows, columns=[name for name in names if name in stored], use_threads=False):
            yield pl.DataFrame(batch).select(columns)


def _written(frame: pl.DataFrame, folder: Path) -> Path:
    path = folder / f"{uuid4().hex}.parquet"
    frame.write_parquet(path, compression="lz4", statistics=False)
    return path
