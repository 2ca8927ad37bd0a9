"""Which columns make a row what it is, and the hashes by which a later run knows it again."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from plumbstat.job.base import Analysis
from plumbstat.job.models import ModelAnalysis
from plumbstat.job.roc import Roc
from plumbstat.job.series import SeriesAnalysis
from plumbstat.records.dataset import plain
from plumbstat.records.results import Results
from plumbstat.stats.fingerprints import mixed, text_hashes
from plumbstat.stats.splits import Hashes

_MANY = 4000
_MISSING = -(2**62) - 12345
_MISSING_NUMBER = -1.2345e38


@dataclass(frozen=True)
class Recipe:
    by: list[str]
    id: str | None
    time: str | None
    target: list[str]
    inputs: list[str]

    @property
    def names(self) -> list[str]:
        """The columns that say which row it is, and not what was measured."""
        return [*self.by, *filter(None, [self.id, self.time])]

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys([*self.names, *self.inputs, *self.target]))

    def hashes(self, frame: pl.DataFrame) -> tuple[Hashes, Hashes]:
        """Return each row's content, and its identity: its id and time, or if it has neither, its inputs."""
        named = mixed(np.ones(frame.height, np.uint64), (_exact(frame[name]) for name in self.names))
        inputs = mixed(named, (_measured(frame[name]) for name in sorted(self.inputs)))
        content = mixed(inputs, (_measured(frame[name]) for name in self.target))
        return content, named if self.id or self.time else inputs


def recipe_for(results: Results[Analysis], available: list[str]) -> Recipe | None:
    """None for a series, whose values are meant to move with time."""
    options = results.options
    if isinstance(options, SeriesAnalysis):
        return None
    if isinstance(options, ModelAnalysis):
        formula = options.formulas(available)[0]
        inputs = dict.fromkeys(name for variable in formula.variables for name in variable.columns)
        return Recipe(options.by, options.id, options.time, formula.target.columns, list(inputs))
    if isinstance(options, Roc):
        return Recipe(options.by, None, None, [options.label], options.scores)
    used = dict.fromkeys(need.column for need in options.needs(available) if need.option != "by")
    return Recipe(options.by, None, None, [], list(used))


def ticks(column: pl.Series) -> pl.Series:
    """Give times as integers, on one scale for dates and datetimes."""
    column = plain(column)
    if column.dtype == pl.Date:
        return column.to_physical().cast(pl.Int64) * 86_400_000_000
    return column.dt.epoch("us") if column.dtype == pl.Datetime else column.to_physical().cast(pl.Int64, strict=False)


def _measured(column: pl.Series) -> NDArray[np.unsignedinteger]:
    """To seven digits, so that a file saved by another program holds the same rows. Adding zero makes -0 into 0."""
    if not (column.dtype.is_numeric() or column.dtype == pl.Boolean):
        return _exact(column)
    values = plain(column).cast(pl.Float32).fill_null(_MISSING_NUMBER).to_numpy()
    return (values + np.float32(0)).view(np.uint32)


def _exact(column: pl.Series) -> Hashes:
    """7, 7.0 and "7" are one value, since a later id such as A7 turns a whole column into text."""
    column = plain(column)
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Object, pl.Null):
        return np.zeros(len(column), np.uint64)
    if column.dtype.is_temporal():
        column = ticks(column)
    if column.dtype.is_integer() or column.dtype == pl.Boolean:
        return column.cast(pl.Int64, wrap_numerical=True).fill_null(_MISSING).to_numpy().view(np.uint64)
    column = column if column.dtype.is_float() else column.cast(pl.String)
    if column.dtype == pl.String and len(column) > _MANY:
        levels = column.head(_MANY).unique().drop_nulls()
        if len(levels) < _MANY / 4:
            # Few labels are hashed once each. Whatever the first rows did not show goes the long way.
            codes = column.cast(pl.Enum(levels), strict=False).to_physical()
            hashes = np.append(_spelled(levels), np.uint64(0))[codes.fill_null(0).to_numpy()]
            if codes.has_nulls():
                hashes[codes.is_null().to_numpy()] = _spelled(column.filter(codes.is_null()))
            return hashes
    return _spelled(column)


def _spelled(column: pl.Series) -> Hashes:
    whole = column.cast(pl.Int64, strict=False)
    as_whole = whole.cast(column.dtype).eq_missing(column).to_numpy()
    if column.dtype.is_float():
        others = column.cast(pl.Float64).to_numpy().view(np.uint64)
    else:
        text = column.fill_null("").rechunk().to_arrow(compat_level=pl.CompatLevel.oldest())
        offsets = np.frombuffer(text.buffers()[1], np.int64)[text.offset : text.offset + len(text) + 1]
        others = text_hashes(np.frombuffer(text.buffers()[2] or b"", np.uint8), offsets)
    return np.where(as_whole, _exact(whole), others) if as_whole.any() else others
