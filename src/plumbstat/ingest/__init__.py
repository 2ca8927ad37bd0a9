"""Read and validate data.

`sources` opens what the user gave, by way of `formats`; `request` picks the columns that the job needs; `loading`, or
`blocks` for large input, filters the rows and types the columns, by way of `values`; `guards` says if they are usable.
"""

import hashlib
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from plumbstat.errors import InputError, counted
from plumbstat.ingest.blocks import load_in_blocks
from plumbstat.ingest.formats.row_groups import recut
from plumbstat.ingest.guards import guard
from plumbstat.ingest.kinds import kind_of
from plumbstat.ingest.loading import load
from plumbstat.ingest.request import Needs, resolve
from plumbstat.ingest.sources import describe_file, open_data
from plumbstat.job.base import Analysis, Need
from plumbstat.records.dataset import Dataset
from plumbstat.records.reading import Input, Provenance, Reading

__all__ = ["Needs", "check_columns", "read", "read_for"]


def check_columns(data: Any, needs: Needs) -> list[Need]:
    """Refuse a column that the input lacks, without reading its rows. Returns what is needed."""
    opened = open_data(data)
    return resolve(opened.table, opened.source, needs).needs


def read(
    data: Any, needs: Needs, *, for_run: bool = True, block_rows: int | None = None, scratch: Path | None = None
) -> Reading:
    """Read the columns that `needs` picks from all the input's names.

    For a run, the inputs are hashed, and large Parquet or Arrow input stays on disk, in blocks. `block_rows` asks
    for blocks of that many rows from such input, whatever its size. Large row groups are first cut up in `scratch`,
    which must last as long as the rows are used.
    """
    opened = open_data(data)
    table, source = opened.table, opened.source
    request = resolve(table, source, needs)
    with ThreadPoolExecutor(1) as pool:
        describing = pool.map(partial(describe_file, hashed=for_run), opened.files)
        loaded = None
        if table.scans and (for_run or block_rows):
            sliceable = recut(table, list(request.loaded), scratch) if scratch else table
            loaded = load_in_blocks(sliceable, source, request, block_rows)
        loaded = loaded or load(table, source, request)
        inputs = list(describing)
    dataset, notes = loaded.dataset, loaded.notes
    if not inputs:
        inputs = [Input(path=table.label, sha256=_digest(dataset) if for_run and source.query else None)]
    if source.filter:
        notes.append(f"The filter kept {dataset.height:,} of {counted(loaded.rows_read, 'row')}.")
    provenance = Provenance(
        inputs=inputs,
        rows_read=loaded.rows_read,
        rows_filtered=loaded.rows_read - dataset.height,
        columns={name: kind_of(dtype) for name, dtype in dataset.schema.items()},
        notes=notes,
    )
    return Reading(dataset, provenance)


def read_for(data: Any, options: Analysis) -> Dataset:
    """Load the columns that an analysis needs, and raise the first breach of a guard."""
    opened = open_data(data)
    request = resolve(opened.table, opened.source, options.needs)
    loaded = load(opened.table, opened.source, request)
    if breaches := guard(loaded.dataset, request.needs, sound=loaded.sound):
        raise InputError(str(breaches[0]))
    return loaded.dataset


def _digest(dataset: Dataset) -> str:
    """Hash rows as CSV text, which, unlike polars' own hash, is the same in every release."""
    digest = hashlib.sha256()
    for at, rows in enumerate(dataset.scan().collect().iter_slices(100_000)):
        digest.update(rows.write_csv(include_header=at == 0).encode())
    return digest.hexdigest()
