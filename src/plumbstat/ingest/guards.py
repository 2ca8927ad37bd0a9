"""What must hold before any analysis: there are rows, and the columns used are usable, filled and finite."""

import math
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Literal

import polars as pl

from plumbstat.errors import counted
from plumbstat.ingest.formats.columnar import reading
from plumbstat.ingest.kinds import kind_of
from plumbstat.job.base import Need, Role
from plumbstat.records.dataset import ROW, Dataset, named, plain

GuardName = Literal["rows", "type", "filled", "finite"]
EXAMPLES = 5

_LABELS = {"integer", "number", "true/false", "text", "date", "date and time", "time of day", "duration"}
_USABLE = {
    Role.NUMBER: ({"integer", "number", "true/false"}, "numbers"),
    Role.PREDICTOR: ({"integer", "number", "true/false", "text"}, "numbers or labels"),
    Role.LEVELS: (_LABELS, "labels"),
    Role.KEY: (_LABELS, "labels"),
    Role.TIME: ({"integer", "date", "date and time"}, "dates, times or whole numbers"),
    Role.FLAG: ({"true/false"}, "true and false"),
}


@dataclass(frozen=True)
class Breach:
    guard: GuardName
    column: str | None
    message: str
    """Names no row and no value, so that a report without raw rows can show it."""
    count: int
    """How many rows fail."""
    examples: tuple[tuple[int, str | None], ...] = ()
    """A few failing rows, each as its position in the input and its value."""

    def __str__(self) -> str:
        if not self.examples:
            return self.message
        row, value = self.examples[0]
        return f"{self.message} The first is {value!r}, in row {row:,} (counting from 0)."


def guard(dataset: Dataset, needs: Sequence[Need], *, sound: Collection[str] = ()) -> list[Breach]:
    """Return every breach, at most one for a column. `sound` columns are known to be filled and finite."""
    if not dataset.height:
        advice = "Check that the input is complete, and that the filter, if there is one, keeps some."
        return [Breach("rows", None, f"The data has no rows. {advice}", 0)]
    used = [need for need in needs if need.role is not Role.ANY]
    nulls, infinite = _count_faults(dataset, {need.column for need in used if need.column not in sound})
    breaches: dict[str, Breach] = {}
    for need in used:
        if need.column not in breaches and (
            breach := _breach(dataset, need, nulls[need.column], infinite[need.column])
        ):
            breaches[need.column] = breach
    return list(breaches.values())


def _breach(dataset: Dataset, need: Need, nulls: int, infinite: int) -> Breach | None:
    name = need.column
    place = f"{need.option}: the column {name!r}"
    if nulls == dataset.height:
        if need.option == "by":
            return None
        return Breach("filled", name, f"{place} is missing in every row. Fill it in, or leave it out.", nulls)
    kinds, wanted = _USABLE[need.role]
    if (kind := kind_of(dataset.schema[name])) not in kinds:
        as_levels = need.role is Role.PREDICTOR and kind in _LABELS
        fix = "Leave it out, or write it as C(...) for levels." if as_levels else "Convert it, or name another column."
        message = f"{place} must hold {wanted}, and its type is {kind}. {fix}"
        return Breach(
            "type", name, message, dataset.height - nulls, _examples(dataset, name, named(name).is_not_null())
        )
    if infinite:
        message = (
            f"{place} has {counted(infinite, 'infinite value')}, as a division by zero leaves. "
            "Mend the data, or leave such rows out with the data's `filter`."
        )
        return Breach("finite", name, message, infinite, _examples(dataset, name, named(name).is_infinite()))
    return None


def _count_faults(dataset: Dataset, names: Collection[str]) -> tuple[Counter[str], Counter[str]]:
    """Count each column's missing and infinite values, with one block in memory at a time."""
    nulls: Counter[str] = Counter()
    infinite: Counter[str] = Counter()
    for block in dataset.blocks if names else ():
        for name, missing, unbounded in _faults_in(block.select(named(name) for name in names)):
            nulls[name] += missing
            infinite[name] += unbounded
    return nulls, infinite


def _faults_in(block: pl.LazyFrame) -> Iterator[tuple[str, int, int]]:
    # This may be the first pass to touch a damaged part of a large file.
    with reading("The data"):
        frame = block.collect(engine="in-memory")
    for name, column in zip(frame.columns, map(plain, frame), strict=True):
        finite = not column.dtype.is_float() or math.isfinite(column.sum())
        yield name, column.null_count(), 0 if finite else int(column.is_infinite().sum())


def _examples(dataset: Dataset, name: str, failing: pl.Expr) -> tuple[tuple[int, str | None], ...]:
    def rows() -> Iterator[tuple[int, str | None]]:
        for block in dataset.blocks:
            found = block.filter(failing).select(ROW, named(name)).head(EXAMPLES).collect()
            yield from ((row, str(value)[:80]) for row, value in found.iter_rows())

    return tuple(islice(rows(), EXAMPLES))
