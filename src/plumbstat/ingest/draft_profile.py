"""Profile a file's columns, for `init`."""

import re
from dataclasses import dataclass
from typing import Any

import polars as pl

from plumbstat.ingest.kinds import kind_of
from plumbstat.records.dataset import ROW, Dataset, named, plain

MOST_LEVELS = 50
SAMPLE_ROWS = 100_000
NUMBERS = ("integer", "number")
ID_WORDS = {"id", "key", "uuid", "guid", "index", "idx", "rowname", "rownames", "unnamed"}
CODE_WORDS = {"no", "nr", "num", "number", "code", "ref", "zip", "zipcode", "postcode", "phone", "sku"}
TIME_WORDS = {"year", "week", "period", "day", "month", "quarter", "time", "t", "step"}


@dataclass(frozen=True)
class Profile:
    """One column. Counts and bounds are of all rows, so that what is drafted from them holds on all."""

    name: str
    kind: str
    rows: int
    missing: int
    distinct: int
    least: Any = None
    greatest: Any = None
    levels: tuple[Any, ...] = ()
    """The distinct values, commonest first, if they are few."""
    infinite: bool = False

    @property
    def words(self) -> list[str]:
        return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", self.name).lower())

    @property
    def is_number(self) -> bool:
        return self.kind in NUMBERS

    @property
    def is_date(self) -> bool:
        return self.kind in ("date", "date and time")

    @property
    def is_unique(self) -> bool:
        return self.distinct == self.rows - self.missing > 1

    @property
    def counts_time(self) -> bool:
        """Whether it is a whole number that counts steps, as a year does."""
        named_so = bool(self.words) and len(self.words) <= 2 and self.words[-1] in TIME_WORDS
        return self.kind == "integer" and named_so and self.greatest - self.least < 1.1 * self.distinct

    @property
    def is_id(self) -> bool:
        if self.kind not in ("integer", "text") or self.distinct <= 2:
            return False
        last = self.words[-1] if self.words else "no"
        if last in ID_WORDS or "unnamed" in self.words or (last in CODE_WORDS and self.distinct > MOST_LEVELS):
            return True
        if self.kind == "text":
            return self.is_unique
        # Numbers that merely count the rows. A short column may do so by chance.
        return self.is_unique and self.rows >= 30 and self.greatest - self.least < self.rows and not self.counts_time


def profiles(dataset: Dataset) -> list[Profile]:
    return [_profile(dataset, name) for name in dataset.schema]


def sample_of(dataset: Dataset) -> pl.DataFrame:
    """Take rows from all over the data, which may be sorted or interleaved."""
    if dataset.height <= SAMPLE_ROWS:
        return dataset.collect(dataset.schema)
    return dataset.scan().filter(pl.col(ROW).hash(0) % dataset.height < SAMPLE_ROWS).collect()


def mostly_digits(sample: pl.DataFrame) -> list[str]:
    """Name the columns of text that look like numbers or dates, and so may have something in the way."""
    texts = {name: plain(sample[name]) for name, dtype in sample.schema.items() if dtype == pl.String}
    shares = {name: text.head(1000).str.contains(r"^\W*\d").mean() for name, text in texts.items()}
    return [name for name, share in shares.items() if isinstance(share, float) and share > 0.5]


def _profile(dataset: Dataset, name: str) -> Profile:
    kind = kind_of(dataset.schema[name])
    if kind not in (*NUMBERS, "text", "true/false", "date", "date and time"):
        return Profile(name, kind, dataset.height, dataset.height if kind == "empty" else 0, 0)
    column = dataset.scan().select(named(name).alias("value")).collect().to_series()
    values = column.drop_nulls()
    distinct = values.n_unique()
    levels: tuple[Any, ...] = ()
    if distinct <= MOST_LEVELS:
        counts = (values.cast(pl.String) if kind == "text" else values).value_counts()
        levels = tuple(counts.sort("count", "value", descending=[True, False])["value"])
    bounds = (values.min(), values.max()) if kind in NUMBERS else (None, None)
    infinite = values.dtype.is_float() and bool(values.is_infinite().any())
    return Profile(name, kind, dataset.height, column.null_count(), distinct, *bounds, levels, infinite)
