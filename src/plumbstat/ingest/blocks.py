"""Leave large Parquet and Arrow input on disk, as blocks that each scan a slice of the files."""

from collections.abc import Iterator, Sequence
from functools import partial

import polars as pl

from plumbstat.errors import counted
from plumbstat.ingest.filtering import expression
from plumbstat.ingest.formats.columnar import reading
from plumbstat.ingest.formats.several import check_types, common_type
from plumbstat.ingest.loading import ColumnNotes, Loaded, refusal
from plumbstat.ingest.request import Request
from plumbstat.ingest.table import Table, Wanted, row_of
from plumbstat.ingest.values.columns import by_type, convert, depends_on_values
from plumbstat.ingest.values.context import Context, Unclear
from plumbstat.ingest.values.steps import may_be_weeks
from plumbstat.job.base import Role
from plumbstat.job.data import DataSource
from plumbstat.job.filter import Condition
from plumbstat.records.dataset import ROW, Dataset, named, spelling_of

LARGE_BYTES = 256 * 2**20
BLOCK_BYTES = 64 * 2**20
# What polars spends on each value of text, besides the letters of long ones.
_TEXT_BYTES = 16


def load_in_blocks(table: Table, source: DataSource, request: Request, block_rows: int | None) -> Loaded | None:
    """Return None if the needed columns are small enough to load, unless `block_rows` is given."""
    with reading(table.label):
        scans = _alike(table, list(request.loaded))
        heights = [scan.select(pl.len()).collect().item() for scan in scans]
        height = rows_read = sum(heights)
        if not height:
            return None
        if block_rows is None:
            row_bytes = _row_bytes(scans[heights.index(max(heights))])
            if height * row_bytes <= LARGE_BYTES:
                return None
            block_rows = int(BLOCK_BYTES / row_bytes) + 1
        blocks, notes = list(_cut(scans, heights, block_rows)), ColumnNotes()
        if request.condition is not None:
            tested = _conversions(blocks, request.tested, table, source, notes)
            blocks, height = _filtered(blocks, request.condition, tested)
        used = _conversions(blocks, request.used, table, source, notes)
        schema = blocks[0].select(used.values()).collect_schema()
        spellings = [
            pl.when(used[name].is_not_null())
            .then(named(name).cast(pl.String).str.strip_chars())
            .alias(spelling_of(name))
            for name in request.spelled(blocks[0].collect_schema(), schema)
        ]
        blocks = [block.select(ROW, *used.values(), *spellings) for block in blocks]
    how = f"Read from {counted(len(scans), 'file')} in {counted(len(blocks), 'block')}, never all at once."
    return Loaded(Dataset(tuple(blocks), schema, height), rows_read, [how, *notes.sentences()])


def _cut(scans: list[pl.LazyFrame], heights: list[int], block_rows: int) -> Iterator[pl.LazyFrame]:
    """Cut large files into blocks, and gather small ones into blocks."""
    pieces: list[pl.LazyFrame] = []
    first = rows = 0
    for scan, height in zip(scans, heights, strict=True):
        for start in range(0, height, block_rows):
            size = min(block_rows, height - start)
            if rows + size > block_rows:
                yield pl.concat(pieces).with_row_index(ROW, first)
                pieces, first, rows = [], first + rows, 0
            pieces.append(scan.slice(start, size))
            rows += size
    yield pl.concat(pieces).with_row_index(ROW, first)


def _filtered(
    blocks: list[pl.LazyFrame], condition: Condition, tested: dict[str, pl.Expr]
) -> tuple[list[pl.LazyFrame], int]:
    """Return the blocks in which rows remain, and their number. The filter sees its own conversion of each column."""
    keep = expression(condition, blocks[0].select(tested.values()).collect_schema(), tested.__getitem__)
    filtered = [block.filter(keep) for block in blocks]
    sizes = [block.select(pl.len()).collect().item() for block in filtered]
    return [block for block, size in zip(filtered, sizes, strict=True) if size] or filtered[:1], sum(sizes)


def _alike(table: Table, names: list[str]) -> list[pl.LazyFrame]:
    """Select the columns from each file, with the same types in all."""
    labels = [part.label for part in table.parts or [table]]
    schemas = [scan.collect_schema() for scan in table.scans]
    columns = []
    for name in names:
        types = {label: schema[name] for label, schema in zip(labels, schemas, strict=True)}
        check_types(name, types)
        columns.append(named(name).cast(common_type(list(types.values()))))
    return [scan.select(columns) for scan in table.scans]


def _row_bytes(scan: pl.LazyFrame) -> float:
    sample = scan.head(1000).collect()
    views = _TEXT_BYTES * sum(dtype == pl.String for dtype in sample.dtypes)
    return sample.estimated_size() / sample.height + views


def _conversions(
    blocks: Sequence[pl.LazyFrame], wanted: Wanted, table: Table, source: DataSource, notes: ColumnNotes
) -> dict[str, pl.Expr]:
    """Decide each column's type once, for all blocks."""
    schema = blocks[0].collect_schema()
    conversions = {}
    for name, needs in wanted.items():
        context = Context(needs, source, True, lambda: None, partial(notes.add, name))
        if depends_on_values(schema[name], context) and not _counts_steps(blocks[0], name, context):
            column = _by_value(blocks, name, context, table.label)
        else:
            column = by_type(named(name), schema[name], source)
        is_float = blocks[0].select(column).collect_schema().dtypes()[0].is_float()
        conversions[name] = (column.fill_nan(None) if is_float else column).alias(name)
    return conversions


def _counts_steps(block: pl.LazyFrame, name: str, context: Context) -> bool:
    """If one block's integers are no dates, the column's are none, and they need not be listed."""
    dtype = block.collect_schema()[name]
    if not dtype.is_integer() or context.role is not Role.TIME or context.source.date_format == "excel":
        return False
    times = block.select(named(name).alias("value")).collect().to_series()
    # Weeks show themselves only where a year ends, which may be in any block.
    weekly = may_be_weeks(times.cast(pl.Int64, strict=False))
    return times.count() > 0 and not weekly and convert(times, context).dtype == dtype


def _by_value(blocks: Sequence[pl.LazyFrame], name: str, context: Context, label: str) -> pl.Expr:
    """Convert a column's distinct values, and look each row's up among them."""
    column, distinct = named(name), _distinct(blocks, name)
    values = distinct["value"]
    try:
        read = convert(values, context, distinct["rows"])
    except Unclear as unclear:
        raise refusal(row_of(label)(distinct[ROW].filter(unclear.among(values))[0]), name, unclear) from None
    if read.equals(values, check_dtypes=True):
        return column
    return column.cast(pl.String).replace_strict(values.cast(pl.String), read)


def _distinct(blocks: Sequence[pl.LazyFrame], name: str) -> pl.DataFrame:
    """List a column's values, each with its number of rows and its first row."""
    found: list[pl.DataFrame] = []
    for block in blocks:
        counts = block.group_by(named(name).alias("value")).agg(pl.len().alias("rows"), pl.col(ROW).min()).collect()
        found = [pl.concat([*found, counts]).group_by("value").agg(pl.col("rows").sum(), pl.col(ROW).min())]
    return found[0].sort(ROW)
