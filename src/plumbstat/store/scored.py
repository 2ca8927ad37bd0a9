"""Write scored rows to a file, block by block. The file appears whole or not at all."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import IO

import polars as pl

from plumbstat.errors import InputError, listing
from plumbstat.store.files import replacing

SEPARATORS = {".csv": ",", ".tsv": "\t"}
_PARQUET, _ARROW, _JSON = (".parquet", ".pq"), (".arrow", ".feather"), (".jsonl", ".ndjson")
SUFFIXES = (*SEPARATORS, *_PARQUET, *_ARROW, *_JSON)

# A spreadsheet would run a cell that begins so, unless it is only a signed number or a quoted constant.
_FORMULA = r"^\s*[=+\-@]|^[\t\r]"
_HARMLESS = r'^\s*[-+]+\s*\p{Sc}?[0-9.,\x20]*([eE][-+]?[0-9]+)?\s*[%\p{Sc}]?$|^="[^"]*"$'


def check_suffix(path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"{path} does not say which format to write. The endings are {listing(SUFFIXES)}.")


def write_scored(path: Path, blocks: Iterable[pl.DataFrame], mark: Callable[[], str | None] = lambda: None) -> None:
    """`mark` gives the input's decimal mark, which a CSV file keeps so that its columns agree."""
    suffix = path.suffix.lower()
    with replacing(path) as file:
        if suffix in SEPARATORS:
            _write_delimited(file, blocks, SEPARATORS[suffix], mark)
        elif suffix in _JSON:
            for block in blocks:
                _refuse_types(block, lambda dtype: dtype in (pl.Binary, pl.Object))
                block.write_ndjson(file)
        else:
            _write_columnar(file, blocks, parquet=suffix in _PARQUET)


def _write_delimited(
    file: IO[bytes], blocks: Iterable[pl.DataFrame], separator: str, mark: Callable[[], str | None]
) -> None:
    for number, block in enumerate(blocks):
        _refuse_types(block, lambda dtype: dtype.is_nested() or dtype in (pl.Binary, pl.Object, pl.Duration))
        comma = mark() == ","
        between = ";" if comma and separator == "," else separator
        if not number:
            names = _as_text(pl.Series(block.columns))
            pl.DataFrame([names.to_list()], orient="row").write_csv(file, include_header=False, separator=between)
        cells = [
            _as_text(column) if column.dtype in (pl.String, pl.Categorical, pl.Enum) else column for column in block
        ]
        pl.DataFrame(cells).write_csv(file, include_header=False, separator=between, decimal_comma=comma)


def _as_text(column: pl.Series) -> pl.Series:
    text = column.cast(pl.String)
    risky = text.str.contains(_FORMULA)
    if not risky.any():
        return text
    return text.zip_with((~risky | text.str.contains(_HARMLESS)).fill_null(True), "'" + text)


def _write_columnar(file: IO[bytes], blocks: Iterable[pl.DataFrame], parquet: bool) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    with ExitStack() as stack:
        writer = None
        for block in blocks:
            # An Arrow file cannot change its dictionaries from one block to the next.
            table = (block if parquet else block.cast({pl.Categorical: pl.String})).to_arrow()
            if writer is None and parquet:
                # Looking for repeats among measurements takes longer than writing them.
                repeating = [name for name, dtype in block.schema.items() if not dtype.is_float()]
                writer = stack.enter_context(pq.ParquetWriter(file, table.schema, use_dictionary=repeating))
            writer = writer or stack.enter_context(pa.ipc.new_file(file, table.schema))
            writer.write_table(table)


def _refuse_types(block: pl.DataFrame, unfit: Callable[[pl.DataType], bool]) -> None:
    for name, dtype in block.schema.items():
        if unfit(dtype):
            raise InputError(f"The column {name!r} holds {dtype}, which a text file cannot. Write a Parquet file.")
