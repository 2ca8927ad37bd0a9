"""One pass over a run's rows, for their fingerprints and a sample of them. Neither grows with the data."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from plumbstat.analyses.changes.recipe import Recipe, ticks
from plumbstat.records.dataset import ROW, Dataset, named, plain
from plumbstat.stats.arrays import Bools
from plumbstat.stats.splits import Hashes, scramble

MOST_FINGERPRINTS = 1_000_000
MOST_SAMPLED = 200_000
_SAMPLED_VALUES = 5_000_000
_PIECE_ROWS = 125_000


@dataclass(frozen=True)
class Snapshot:
    recipe: Recipe
    one_in: int
    last_time: int | None
    prints: pl.DataFrame
    """`ROW` and the columns of `baseline_rows`."""
    sample: pl.DataFrame


def one_in_for(height: int, recipe: Recipe) -> int:
    """A power of two, so that a thinner sample is part of a fuller one. In large data, a time serves instead."""
    if height <= MOST_FINGERPRINTS:
        return 1
    return 0 if recipe.time else 1 << ((height - 1) // MOST_FINGERPRINTS).bit_length()


def sampled(prints: pl.DataFrame, recipe: Recipe, one_in: int) -> pl.DataFrame:
    """Choose by the hash itself, so that every run chooses the same rows."""
    if one_in == 1:
        return prints
    key = prints["identity" if recipe.id else "content"].to_numpy()
    return prints.filter(scramble(key, 0) < np.uint64(2**64 // one_in))


def sample_size(columns: Sequence[str]) -> int:
    return min(MOST_SAMPLED, _SAMPLED_VALUES // len(columns))


def drawn(frame: pl.DataFrame, share: float) -> Bools:
    """Mark a share of the rows at random, the same ones however the data is cut into blocks."""
    rows: Hashes = frame[ROW].to_numpy().astype(np.uint64)
    return scramble(rows, 1) < np.uint64(int(share * 2.0**64)) if share < 1 else np.ones(frame.height, bool)


def loaded(data: Dataset, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
    for block in data.blocks:
        yield block.select(named(name) for name in dict.fromkeys([*columns, ROW])).collect(engine="in-memory")


def take_snapshot(data: Dataset, recipe: Recipe, one_in: int, more: Sequence[str] = ()) -> Snapshot:
    """`more` names further columns for the sample."""
    columns = [*recipe.columns, *more]
    share = sample_size(columns) / data.height
    prints: list[pl.DataFrame] = []
    samples, times = [], []
    for frame in loaded(data, columns):
        if one_in:
            # Not in threads: polars' allocator keeps what a finished thread has freed, which came to 180 MB.
            prints += [_prints(rows, recipe, one_in) for rows in frame.iter_slices(_PIECE_ROWS)]
        samples.append(compact(frame.filter(drawn(frame, share))) if share < 1 else frame)
        times.append(ticks(frame[recipe.time]).max() if recipe.time else None)
    last_time = max((time for time in times if isinstance(time, int)), default=None)
    return Snapshot(recipe, one_in, last_time, pl.concat(prints) if prints else pl.DataFrame(), pl.concat(samples))


def compact(frame: pl.DataFrame) -> pl.DataFrame:
    """Copy text, since a few rows of it would otherwise keep their whole block in memory."""
    return pl.DataFrame([column + "" if column.dtype == pl.String else column for column in frame])


def _prints(frame: pl.DataFrame, recipe: Recipe, one_in: int) -> pl.DataFrame:
    content, identity = recipe.hashes(frame)
    complete = np.ones(frame.height, bool)
    for name in (*recipe.target, *recipe.inputs) if recipe.target else ():
        if frame[name].has_nulls():
            complete &= plain(frame[name]).is_not_null().to_numpy()
    columns = {ROW: frame[ROW], "content": content, "identity": identity, "complete": complete}
    # Equal rows are chosen together, so one that is very common could otherwise fill the memory.
    return sampled(pl.DataFrame(columns), recipe, one_in).head(4 * frame.height // one_in + 100)
