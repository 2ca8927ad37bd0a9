"""Take columns as arrays, find values that cannot be used, and count the rows that an analysis leaves out."""

from collections.abc import Iterable, Mapping

import numpy as np
import polars as pl

from plumbstat.analyses.groups import Groups
from plumbstat.errors import InputError
from plumbstat.records.dataset import ROW, Dataset, named
from plumbstat.stats.arrays import Bools, Floats, Ints

LARGEST_VALUE = 1e70
NUMBER = r"^[-+$€£]?[0-9.,]*[0-9] ?[%€]?$"


def floats(column: pl.Series) -> Floats:
    """Give numbers of any type as doubles, with NaN where they are missing. The array may be read-only."""
    return column.cast(pl.Float64).to_numpy()


def left_out(groups: Groups, reasons: Mapping[str, Bools | None]) -> dict[str, Ints]:
    """Count each group's rows under the first reason that applies to them. None stands for no row."""
    counts: dict[str, Ints] = {}
    gone = None
    for reason, rows in reasons.items():
        counts[reason] = np.zeros(groups.count, np.int64)
        if rows is not None:
            counts[reason] = np.diff(
                np.flatnonzero(rows if gone is None else rows & ~gone).searchsorted(groups.offsets)
            )
            gone = rows if gone is None else gone | rows
    return counts


def refuse_bad_weights(data: Dataset, weights: str | None) -> None:
    if weights is None:
        return
    weight = named(weights).cast(pl.Float64)
    bad = data.scan().filter((weight < 0) | weight.is_infinite()).select(weight, ROW).head(1).collect()
    if bad.height:
        value, row = bad.row(0)
        raise InputError(
            f"weights: the column {weights!r} holds {value:g} in data row {row + 1:,}. "
            "A weight is zero or more, never negative or infinite; correct or filter out such rows."
        )


def refuse_huge_values(data: Dataset, names: Iterable[str]) -> None:
    """Some programs write the largest double for a missing value, and its powers overflow."""
    doubles = {name: named(name) for name in names if data.schema[name] == pl.Float64}
    largest = (value.filter(value.is_finite()).abs().max().alias(name) for name, value in doubles.items())
    for column in data.scan().select(largest).collect():
        if (column.item() or 0) > LARGEST_VALUE:
            raise InputError(
                f"The column {column.name!r} holds a value of size {column.item():g}, and the limit is "
                f"{LARGEST_VALUE:g}. If it stands for a missing value, list it under the data's `missing`."
            )


def stray_text(data: Dataset, name: str, shape: str = NUMBER) -> str | None:
    """Return a value that shows why a column, which looks like numbers or another `shape`, is text."""
    if data.schema[name] not in (pl.String, pl.Categorical, pl.Enum):
        return None
    values = data.scan().select(value=named(name).cast(pl.String)).drop_nulls()
    fits = pl.col("value").str.contains(shape)
    # Most text shows at once that it is text.
    for rows in (values.head(1000), values):
        if (share := rows.select(fits.mean()).collect().item() or 0) <= 0.5:
            return None
    if share == 1:
        # Digits alone are ids. Anything else has marks or units that could not be settled.
        return values.filter(pl.col("value").str.contains("[^-+0-9]")).select(pl.first("value")).collect().item()
    # The rarest is the likeliest culprit, since common ones may only mean missing. Many kinds make a column of codes.
    strays = values.filter(~fits).group_by("value").len().sort("len", "value").collect()
    return strays["value"][0] if share >= 0.9 or strays.height <= 3 else None
