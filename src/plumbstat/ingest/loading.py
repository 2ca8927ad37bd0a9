"""Load a source's rows into memory: filter them, and give each column its type."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache, partial
from typing import TypeVar

import polars as pl

from plumbstat.errors import InputError, listing
from plumbstat.ingest.filtering import expression
from plumbstat.ingest.request import Request
from plumbstat.ingest.table import Table, Wanted, quoted
from plumbstat.ingest.values import numbers
from plumbstat.ingest.values.columns import convert
from plumbstat.ingest.values.context import Context, Unclear
from plumbstat.ingest.values.spellings import tidied, without
from plumbstat.job.base import Need
from plumbstat.job.data import DataSource
from plumbstat.records.dataset import ROW, Dataset, plain, spelling_of
from plumbstat.stats.threads import CORES

Output = TypeVar("Output")

# Below this many cells, a query or a thread costs more than it saves.
_MANY_CELLS = 1_000_000


@dataclass(frozen=True)
class Loaded:
    dataset: Dataset
    rows_read: int
    notes: list[str]
    sound: frozenset[str] = frozenset()
    """Columns already seen to hold some value and no infinite one, which spares the guards a pass."""


@dataclass
class ColumnNotes:
    """Gathers what was said of each column, so that one sentence serves all of which it is true."""

    said: dict[str, dict[str, None]] = field(default_factory=dict)

    def add(self, name: str, words: str) -> None:
        self.said.setdefault(words, {})[name] = None

    def sentences(self) -> list[str]:
        return sorted(
            f"{'Each of ' * (len(names) > 1)}{listing(map(repr, sorted(names)))} {words}."
            for words, names in self.said.items()
        )


def refusal(place: str, name: str, unclear: Unclear) -> InputError:
    return InputError(f"{place}, column {name!r}: {quoted(str(unclear.value).strip())} {unclear.finding}")


def load(table: Table, source: DataSource, request: Request) -> Loaded:
    rows = table.load(request.loaded)
    notes = ColumnNotes()

    @cache
    def mark() -> str | None:
        texts = (column for column in rows.frame if column.dtype == pl.String)
        return rows.mark() or numbers.sole(numbers.mark_of_columns(map(plain, texts)))

    def typed(name: str, needs: Sequence[Need], kept: pl.Series | None) -> pl.Series:
        whole = plain(rows.frame[name])
        column = whole if kept is None else whole.filter(kept)
        context = Context(needs, source, table.typed, mark, partial(notes.add, name))
        try:
            return convert(column, context).alias(name)
        except Unclear as unclear:
            failing = unclear.among(whole)
            error = refusal(rows.place((failing if kept is None else failing & kept).arg_true()[0]), name, unclear)
        if kept is not None:
            # The rows that the filter removed may show, say, that the day comes first.
            try:
                return convert(whole, context).filter(kept).alias(name)
            except Unclear:
                pass
        raise error

    def frame_of(wanted: Wanted, kept: pl.Series | None) -> tuple[pl.DataFrame, frozenset[str]]:
        work = [partial(typed, name, needs, kept) for name, needs in wanted.items()]
        return _without_nan(_run(work, rows.frame.height * len(work) > _MANY_CELLS))

    if request.condition is None:
        kept = None
        frame, sound = frame_of(request.loaded, None)
        frame = frame.with_row_index(ROW)
    else:
        tested, _ = frame_of(request.tested, None)
        kept = tested.with_columns(expression(request.condition, tested.schema).alias(ROW))[ROW].fill_null(False)
        frame, sound = frame_of(request.used, kept)
        frame = pl.DataFrame([kept.arg_true().alias(ROW), *frame])
    for name in request.spelled(rows.frame.schema, frame.schema):
        text = plain(rows.frame[name]).cast(pl.String)
        text = tidied(text if kept is None else text.filter(kept))
        frame = frame.with_columns(without(text, frame[name].is_null()).alias(spelling_of(name)))
    return Loaded(Dataset.of(frame), rows.frame.height, [*rows.notes, *notes.sentences()], sound)


def _run(work: Sequence[Callable[[], Output]], large: bool) -> list[Output]:
    if not large or len(work) < 2:
        return [step() for step in work]
    with ThreadPoolExecutor(CORES) as pool:
        return list(pool.map(lambda step: step(), work))


def _without_nan(columns: list[pl.Series]) -> tuple[pl.DataFrame, frozenset[str]]:
    """Put null for NaN. A finite sum shows in one pass that a column has neither NaN nor an infinity."""
    floats = [at for at, column in enumerate(columns) if column.dtype.is_float()]
    sums = _run([columns[at].sum for at in floats], sum(columns[at].len() for at in floats) > _MANY_CELLS)
    doubtful = {at for at, total in zip(floats, sums, strict=True) if not math.isfinite(total)}
    for at in doubtful:
        columns[at] = plain(columns[at]).fill_nan(None).alias(columns[at].name)
    sound = (
        column.name for at, column in enumerate(columns) if at not in doubtful and column.null_count() < len(column)
    )
    return pl.DataFrame(columns), frozenset(sound)
