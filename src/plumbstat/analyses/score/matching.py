"""Match new rows' labels to stored ones, whatever types the two files gave them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from plumbstat.analyses.groups import group_numbers
from plumbstat.analyses.levels import spelled
from plumbstat.analyses.models.variables import as_written
from plumbstat.records.dataset import plain
from plumbstat.stats.arrays import Ints

UNKNOWN = -1


def spellings(column: pl.Series) -> pl.Series:
    """`spelled` of each value, which for the usual types is what polars writes."""
    column = plain(column)
    if column.dtype.is_integer() or column.dtype in (pl.String, pl.Categorical, pl.Enum, pl.Boolean, pl.Date, pl.Null):
        return column.cast(pl.String)
    values = column.unique().drop_nulls()
    texts = pl.Series(map(spelled, as_written(values)), dtype=pl.String)
    return column.replace_strict(values, texts, default=None, return_dtype=pl.String)


def _untyped(labels: pl.Series) -> pl.Series:
    """Take off what only a type adds: 7.0 is 7, TRUE is 1, and midnight is its date. 007 and 1.10 stay as they are."""
    return (
        labels.str.replace(r"^(-?[0-9]+)\.0+$", "${1}")
        .str.replace("(?i)^true$", "1")
        .str.replace("(?i)^false$", "0")
        .str.replace("^([0-9]{4}-[0-9]{2}-[0-9]{2})[T ]00:00:00$", "${1}")
    )


def _as_numbers(labels: pl.Series) -> pl.Series:
    """What is left of labels once some program has read them as numbers."""
    return _untyped(labels).str.replace("^0+([0-9])", "${1}").str.replace(r"^(-?[0-9]+\.[0-9]*[1-9])0+$", "${1}")


def _positions(labels: pl.Series, names: pl.Series) -> pl.Series:
    """Null for a label that matches none of the names, or several."""
    # A search takes a fraction of the memory of a join, which counts where the names are those of many groups.
    order = names.arg_sort()
    ordered = names.gather(order)
    first, end = (ordered.search_sorted(labels, side) for side in ("left", "right"))
    return order.gather(first.set(end - first != 1, None))


@dataclass(frozen=True)
class Labels:
    """Stored levels, or the values of one key."""

    names: pl.Series
    any_case: bool = False

    def codes(self, column: pl.Series) -> Ints:
        """Give each value's position among the names; `UNKNOWN` if it is not there, and `len(names)` if missing."""
        column = plain(column)
        if column.dtype in (pl.Categorical, pl.Enum, pl.Null):
            column = column.cast(pl.String)
        values = column.unique().drop_nulls()
        codes = self._found(values).cast(pl.Int32).fill_null(UNKNOWN)
        return column.replace_strict(values, codes, default=len(self.names), return_dtype=pl.Int32).to_numpy()

    def codes_as_written(self, column: pl.Series, retyped: pl.Series | None) -> Ints:
        """Match text as it is written, and what is left over as the numbers, dates or flags that it may stand for."""
        codes = self.codes(column)
        if retyped is None or UNKNOWN not in codes:
            return codes
        again = self.codes(retyped)
        if retyped.dtype.is_float() and not self._are_numbers:
            again = np.where(again == len(self.names), again, UNKNOWN)
        return np.where(codes == UNKNOWN, again, codes)

    def _found(self, values: pl.Series) -> pl.Series:
        labels = spellings(values)
        if values.dtype.is_float():
            # As a number, 1.1 could have been the label 1.1 or the label 1.10.
            found = _positions(labels, self._numbers)
            if values.dtype == pl.Float32:
                # The model may have been fitted on the same numbers after they were widened to 64 bits.
                found = found.fill_null(self._found(values.cast(pl.Float64)))
            return found.set(self._rounded_ids(values), None)
        if not (found := _positions(labels, self.names)).has_nulls():
            return found
        if values.dtype.is_integer() or values.dtype == pl.Boolean:
            return found.fill_null(_positions(_untyped(labels), self._numbers))
        if self._are_numbers:
            labels = labels.zip_with(labels.str.contains("^0[0-9]"), _as_numbers(labels))
        return found.fill_null(_positions(self._folded(labels), self._folded_names))

    def _rounded_ids(self, values: pl.Series) -> pl.Series:
        """A long id loses its last digits as a float, and would then pass for its neighbour."""
        too_long = values.abs() >= (2**24 if values.dtype == pl.Float32 else 2**53)
        if not too_long.any():
            return too_long
        ids = self._numbers.cast(pl.Int128, strict=False)
        return too_long & (ids.cast(values.dtype).cast(pl.Int128, strict=False) != ids).any()

    def _folded(self, labels: pl.Series) -> pl.Series:
        return _untyped(labels).str.to_lowercase() if self.any_case else _untyped(labels)

    @cached_property
    def _folded_names(self) -> pl.Series:
        return self._folded(self.names)

    @cached_property
    def _numbers(self) -> pl.Series:
        return _as_numbers(self.names)

    @cached_property
    def _are_numbers(self) -> bool:
        """If not, the names were text, in which 1.1 and 1.10 are two versions or diagnoses."""
        return not self.names.cast(pl.Float64, strict=False).has_nulls() and self._numbers.equals(self.names)


class Keys:
    """The groups of a stored table, by the names of their columns in the data."""

    def __init__(self, keys: Mapping[str, pl.Series], any_case: bool = False) -> None:
        self._labels: dict[str, Labels] = {}
        stored: dict[str, pl.Series] = {}
        for name, column in keys.items():
            labels = spellings(column)
            names = labels.drop_nulls().sort().unique(maintain_order=True)
            self._labels[name] = Labels(names, any_case)
            stored[f"key{len(stored)}"] = (labels.rank("dense").cast(pl.Int32) - 1).fill_null(len(names))
        self._stored = pl.DataFrame(stored)

    def numbers(self, frame: pl.DataFrame, retyped: Mapping[str, pl.Series] | None = None) -> Ints:
        """Give each row's group, or `UNKNOWN`. A missing key is a value like any other."""
        if not self._labels:
            return np.zeros(frame.height, np.int32)
        codes = [own.codes_as_written(frame[name], (retyped or {}).get(name)) for name, own in self._labels.items()]
        return (
            group_numbers(pl.DataFrame(dict(zip(self._stored.columns, codes, strict=True))), self._stored)
            .cast(pl.Int32)
            .fill_null(UNKNOWN)
            .to_numpy()
        )
