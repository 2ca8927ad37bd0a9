"""Turn arrays that have an entry per group into the frames that the driver takes."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from plumbstat.analyses.groups import GROUP
from plumbstat.stats.arrays import Bools, Floats, Ints

Columns = Mapping[str, np.ndarray | pl.Series]


def frame_of(columns: Columns) -> pl.DataFrame:
    """`pl.DataFrame(columns)` in half the time, which counts where a dozen small tables are most of the work."""
    return pl.DataFrame(
        [own.alias(name) if isinstance(own, pl.Series) else pl.Series(name, own) for name, own in columns.items()]
    )


def worded(words: Sequence[str | None], codes: Ints | Bools) -> pl.Series:
    """Give the word at each code."""
    return pl.Series(words, dtype=pl.String)[pl.Series(codes.astype(np.uint32, copy=False).ravel())]


def cells_frame(columns: Mapping[str, np.ndarray], kept: np.ndarray) -> pl.DataFrame:
    """Make a row of each kept cell of arrays shaped (groups, cells)."""
    group = np.nonzero(kept)[0].astype(np.uint32)
    return frame_of({GROUP: group} | {name: values[kept] for name, values in columns.items()})


def labelled_frame(key: str, labels: Sequence[str], columns: Columns) -> pl.DataFrame:
    """Make a row of each cell of arrays shaped (groups, labels), with its label in the column `key`."""
    flat = {name: own if isinstance(own, pl.Series) else own.ravel() for name, own in columns.items()}
    groups, which = np.divmod(np.arange(len(next(iter(flat.values()))), dtype=np.uint32), max(len(labels), 1))
    return frame_of({GROUP: groups, key: worded(labels, which), **flat})


def splits_frame(key: str, figures: Mapping[str, Mapping[str, Floats]]) -> pl.DataFrame:
    """Make a row per group and split or fold that has rows, from each one's figures."""
    names = dict.fromkeys(name for own in figures.values() for name in own)
    nothing = next(iter(figures.values()))["n"] * np.nan
    columns = {name: np.array([own.get(name, nothing) for own in figures.values()]).T for name in names}
    table, filled = labelled_frame(key, list(figures), columns), columns["n"].ravel() > 0
    return table if filled.all() else table.filter(filled)


def folds_frame(by_fold: Sequence[Mapping[str, Floats]]) -> pl.DataFrame:
    return splits_frame("cv_fold", {str(number): figures for number, figures in enumerate(by_fold, start=1)})


def metrics_frame(columns: Mapping[str, np.ndarray], **texts: str) -> pl.DataFrame:
    """Make a row of each group, with texts that are the same for all."""
    frame = frame_of(columns).with_row_index(GROUP)
    return frame.hstack([pl.Series(name, [text]).new_from_index(0, frame.height) for name, text in texts.items()])


def stacked(frames: Mapping[str, pl.DataFrame], key: str) -> pl.DataFrame:
    """Join the frames of several scores, splits or columns in group order, with their names in the column `key`."""
    parts = [frame.with_columns(pl.lit(name).alias(key)) for name, frame in frames.items()]
    table = pl.concat(parts, how="diagonal_relaxed")
    return table if len(parts) == 1 or table[GROUP].is_sorted() else table.sort(GROUP, maintain_order=True)
