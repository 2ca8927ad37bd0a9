"""Read every column of an input as it was written, and a model's columns without refusing any single value."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache

import numpy as np
import polars as pl

from plumbstat.errors import InputError
from plumbstat.ingest.formats.columnar import reading
from plumbstat.ingest.formats.row_groups import batch_rows, batches
from plumbstat.ingest.formats.several import common_type
from plumbstat.ingest.kinds import kind_of
from plumbstat.ingest.loading import refusal
from plumbstat.ingest.request import resolve
from plumbstat.ingest.sources import open_data
from plumbstat.ingest.table import row_of
from plumbstat.ingest.values import numbers
from plumbstat.ingest.values.columns import TEXT, by_type, convert
from plumbstat.ingest.values.context import Context, Unclear
from plumbstat.ingest.values.spellings import as_flags, tidied, without
from plumbstat.job.base import Need, Role
from plumbstat.records.dataset import ROW, named, plain
from plumbstat.records.written import WrittenRows
from plumbstat.stats.arrays import Bools

BLOCK_VALUES = 4_000_000


class WrittenInput:
    """An opened input. Parquet and Arrow files are read a block at a time."""

    def __init__(self, data: object, not_numbers: Sequence[str] = ()) -> None:
        """`not_numbers` are further codes for a missing value, in the columns that are read as numbers."""
        opened = open_data(data)
        self.source, self.files, self.table = opened.source, opened.files, opened.table
        self._for_numbers = self.source.model_copy(update={"missing": [*self.source.missing, *not_numbers]})
        self.names = [name for name in self.table.names if name != ROW]
        if self.files and not self.table.typed and not self.source.missing:
            # A reader that must look out for missing-value codes leaves every cell as text.
            self.table = open_data(self.source.model_copy(update={"missing": [""]})).table
        self.mark: Callable[[], str | None] = lambda: None
        """The input's decimal mark, once its rows have been read."""

    def blocks(
        self, labels: Sequence[str], values: Sequence[str], *, as_text: bool, kept: Bools | None = None
    ) -> Iterator[WrittenRows]:
        """Yield at least one block. Unless `as_text`, a text file's columns are typed where that loses nothing."""
        needs = [Need(name, Role.KEY, "the model") for name in (*labels, *values, *self.names)]
        wanted = resolve(self.table, self.source, lambda _: needs).used
        size, start = max(BLOCK_VALUES // (len(self.names) + 10), 1000), 0
        if self.table.scans:
            pieces = ((frame, row_of(self.table.label)) for frame in self._slices(size))
        else:
            rows = self.table.load(wanted)
            self.mark = cache(lambda: self.source.decimal or rows.mark())
            pieces = ((frame, rows.place) for frame in [pl.DataFrame([rows.frame[name] for name in self.names])])
        for frame, place in pieces:
            positions = np.arange(start, start + frame.height)
            start += frame.height
            if kept is not None:
                if start > len(kept):
                    raise InputError(f"{self.table.label} changed while it was being read. Run this again.")
                frame, positions = frame.filter(kept[positions]), positions[kept[positions]]
            whole = self._typed(frame, labels, values, as_text, lambda row, at=positions, place=place: place(at[row]))  # type: ignore[misc]
            for at in range(0, max(frame.height, 1), size):
                part = slice(at, at + size)
                retyped = {name: column[part] for name, column in whole.retyped.items()}
                yield WrittenRows(whole.frame[part], whole.labels[part], retyped, whole.numbers[part])

    def _slices(self, size: int) -> Iterator[pl.DataFrame]:
        with reading(self.table.label):
            schemas = [scan.collect_schema() for scan in self.table.scans]
            for name in (name for schema in schemas for name in self.names if name not in schema):
                raise InputError(f"Not every file of {self.table.label} has the column {name!r}. Score them apart.")
            columns = [named(name).cast(common_type([schema[name] for schema in schemas])) for name in self.names]
            for part in self.table.parts or [self.table]:
                if rows := batch_rows(part, self.names):
                    yield from (batch.select(columns) for batch in batches(part, self.names, min(rows, size)))
                    continue
                (scan,) = part.scans
                for start in range(0, max(scan.select(pl.len()).collect().item(), 1), size):
                    yield scan.slice(start, size).select(columns).collect()

    def _typed(
        self,
        frame: pl.DataFrame,
        labels: Sequence[str],
        values: Sequence[str],
        as_text: bool,
        place: Callable[[int], str],
    ) -> WrittenRows:
        read = {}
        for name in values:
            try:
                read[name] = self._numbers(name, plain(frame[name]))
            except Unclear as unclear:
                raise refusal(place(unclear.among(plain(frame[name])).arg_true()[0]), name, unclear) from None
        tidy = {name: self._labels(name, plain(frame[name])) for name in labels}
        retyped = {}
        for name, column in tidy.items():
            if column.dtype == pl.String:
                typed = self._retyped(column)
                # Digits that were written as text stay text, in which 7 is not 007. Only an NA among them is news.
                retyped[name] = (without(column, typed.is_null()) if typed.dtype.is_integer() else typed).alias(name)
        shown = frame
        if not (as_text or self.table.typed):
            whole = {name: column for name, column in read.items() if column.count() == frame[name].count()}
            # A model's numbers are numbers, even where 2.5 and 2.50 would keep another column as text.
            columns = {name: self._retyped(plain(frame[name])) for name in frame.columns}
            shown = pl.DataFrame(
                {name: whole.get(name, each) if each.dtype == pl.String else each for name, each in columns.items()}
            )
        # The filler keeps the height of a frame that has no other column.
        filler = pl.Series(ROW, np.zeros(frame.height, bool))
        return WrittenRows(shown, pl.DataFrame({ROW: filler, **tidy}), retyped, pl.DataFrame({ROW: filler, **read}))

    def _context(self, role: Role) -> Context:
        source = self._for_numbers if role is Role.NUMBER else self.source
        return Context([Need("value", role, "the model")], source, False, self.mark, lambda _: None)

    def _labels(self, name: str, column: pl.Series) -> pl.Series:
        if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Object):
            raise self._wrong_type(name, column, "labels")
        if column.dtype in TEXT and not self.table.typed:
            column = column.cast(pl.String)
            distinct = column.unique().drop_nulls()
            if not (tidy := tidied(distinct)).equals(distinct):
                column = column.replace_strict(distinct, tidy)
        context = self._context(Role.KEY)
        column = by_type(column, column.dtype, self.source) if column.dtype in TEXT else convert(column, context)
        return column.fill_nan(None) if column.dtype.is_float() else column

    def _retyped(self, column: pl.Series) -> pl.Series:
        """Read text as numbers, dates or flags, unless that would merge two values or drop a leading zero."""
        if column.dtype != pl.String:
            return column
        if self.mark() != "," and column.head(100).str.contains(r"\.[0-9]{4}").any():
            # Plainly measurements, which need none of the care that codes do.
            floats = column.cast(pl.Float64, strict=False)
            if floats.count() == column.count() and not column.str.contains("^0[0-9]").any():
                return floats
        read = convert(column, self._context(Role.KEY))
        return column if read.dtype == pl.String else read

    def _numbers(self, name: str, column: pl.Series) -> pl.Series:
        context = self._context(Role.NUMBER)
        try:
            read = convert(column, context)
        except Unclear:
            # A stray word costs its row the prediction. What could be read in two ways is still refused.
            text = tidied(column.cast(pl.String))
            digits = numbers.bare(text)
            readable = numbers.as_numbers(
                digits, self.source.decimal or numbers.mark_shown(digits) or self.mark() or "."
            )
            answers = as_flags(text, answers=True)
            unreadable = (answers if answers.count() > readable.count() else readable).is_null()
            read = convert(without(column.cast(pl.String), unreadable), context)
        if read.count() and not (read.dtype.is_numeric() or read.dtype == pl.Boolean):
            raise self._wrong_type(name, read, "numbers")
        if not read.count():
            return pl.Series([None] * len(read), dtype=pl.Float64)
        return read.cast(pl.Float64).fill_nan(None)

    def _wrong_type(self, name: str, column: pl.Series, wanted: str) -> InputError:
        return InputError(
            f"{self.table.label}: the model needs {wanted} in the column {name!r}, and its type is "
            f"{kind_of(column.dtype)}. Convert it."
        )
