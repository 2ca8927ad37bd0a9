"""Walk a dataset in pieces of bounded size, and pick the rows to which an expectation applies."""

from collections.abc import Iterable, Iterator

import polars as pl

from plumbstat.errors import InputError
from plumbstat.ingest.filtering import expression, filter_needs
from plumbstat.ingest.kinds import kind_of
from plumbstat.ingest.validation.tally import CouldNotRun
from plumbstat.ingest.values.dates import as_dates
from plumbstat.ingest.values.spellings import as_flags, without
from plumbstat.job.base import Need, Role
from plumbstat.job.expect import Expectation
from plumbstat.job.filter import Condition
from plumbstat.records.dataset import ROW, Dataset, named, plain, spelling_of

# Large enough to hide the library's cost per call, and small enough for its lists of failing rows.
PIECE_ROWS = 1_000_000
_WANTED = {Role.NUMBER: "numbers", Role.TIME: "dates", Role.FLAG: "true and false"}
# Any other spelling might be read one way in one piece, and another way in the next.
_ISO_DATE = r"^\d{4}-\d\d-\d\d"


def is_small(dataset: Dataset) -> bool:
    return dataset.height <= PIECE_ROWS


def pieces(dataset: Dataset, names: Iterable[str]) -> Iterator[pl.DataFrame]:
    """Dates come with their spellings, where the reader kept those."""
    names = list(names)
    spellings = [spelling_of(name) for name in names if name in dataset.spelled]
    columns = [named(name) for name in dict.fromkeys([*names, *spellings, ROW])]
    for block in dataset.blocks:
        yield from block.select(columns).collect(engine="in-memory").iter_slices(PIECE_ROWS)


def pieces_for(rule: Expectation, dataset: Dataset) -> Iterator[pl.DataFrame]:
    return (applying(rule, piece) for piece in pieces(dataset, rule.columns))


def applying(rule: Expectation, piece: pl.DataFrame) -> pl.DataFrame:
    """A pattern or a format judges dates as the file wrote them, though its condition sees them as dates."""
    frame = piece.select(named(name) for name in [*rule.columns, ROW])
    if rule.on_text and (spelling := spelling_of(rule.subjects[0])) in piece.columns:
        frame = frame.with_columns(piece[spelling].alias(rule.subjects[0]))
    return frame.filter(matching(condition, piece)) if (condition := rule.condition) else frame


def matching(condition: Condition, frame: pl.DataFrame) -> pl.Series:
    compared = {need.column: _as_compared(frame, need) for need in filter_needs(condition) if need.role in _WANTED}
    frame = frame.with_columns(column.alias(name) for name, column in compared.items())
    try:
        return frame.select(expression(condition, frame.schema).alias("value")).to_series()
    except InputError as error:
        raise CouldNotRun(f"In its condition, {str(error).removeprefix('filter: ')}") from None


def _as_compared(frame: pl.DataFrame, need: Need) -> pl.Series:
    """A column that only expectations use may have stayed text, in which 9 is more than 10, and yes is not true."""
    column = plain(frame[need.column])
    if kind_of(column.dtype) not in (("text", "integer") if need.role is Role.FLAG else ("text",)):
        return column
    text = column.cast(pl.String)
    if need.role is Role.FLAG:
        read = as_flags(text, answers=True)
    elif need.role is Role.NUMBER:
        read = text.cast(pl.Float64, strict=False).fill_nan(None)
    else:
        read = as_dates(without(text, ~text.str.contains(_ISO_DATE)), None, periods=False).values
    if read.count() < column.count():
        raise CouldNotRun(
            f"Its condition needs {_WANTED[need.role]} in {need.column!r}, which holds other values. "
            "See the data's missing, decimal and date_format."
        )
    return read
