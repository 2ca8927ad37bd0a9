"""Cut a dataset into partitions of whole groups, each small enough to hold."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from plumbstat.analyses.groups import Groups, distinct_keys, group_numbers, merged, sort_into_groups
from plumbstat.analyses.workspace import Workspace, set_aside
from plumbstat.job.base import Analysis
from plumbstat.records.dataset import ROW, Dataset, named
from plumbstat.stats.arrays import Ints

MOST_ROWS = 1_000_000
_MOST_VALUES = 10_000_000
_SAMPLES_PER_PIECE = 100
_PIECE = "__plumbstat_piece__"


@dataclass(frozen=True)
class Partition:
    keys: pl.DataFrame
    rows: Groups | pl.LazyFrame
    """A query for rows that are still on disk and in the input's order."""

    @property
    def is_one_large_group(self) -> bool:
        return isinstance(self.rows, Groups) and isinstance(self.rows.rows, tuple)

    def load(self, order: str | None) -> Groups:
        return self.rows if isinstance(self.rows, Groups) else sort_into_groups(self.rows.collect(), self.keys, order)


def partition(
    data: Dataset, options: Analysis, most_groups: int | None, workspace: Workspace
) -> tuple[pl.DataFrame, list[Partition]]:
    """Return every group's key, and the partitions in the order of those keys."""
    columns = list(dict.fromkeys(need.column for need in options.needs(data.schema.names())))
    most_rows = workspace.most_rows or min(MOST_ROWS, _MOST_VALUES // len(columns))
    if workspace.scratch is None or data.height <= most_rows:
        frame = data.collect(columns)
        keys = distinct_keys(frame.lazy(), options.by) if options.by else pl.DataFrame()
        return keys, list(_slices(sort_into_groups(frame, keys, options.order), keys, most_groups))
    blocks = [block.select(map(named, [*columns, ROW])) for block in data.blocks]
    if len(blocks) == 1:
        blocks = [blocks[0].slice(start, most_rows) for start in range(0, data.height, most_rows)]
    if not options.by and (ordered := _if_in_order(blocks, options.order, most_rows, workspace)):
        return pl.DataFrame(), [Partition(pl.DataFrame(), Groups(ordered, np.array([data.height]), workspace))]
    return _on_disk(blocks, options, most_rows, most_groups, workspace.scratch, workspace)


def _slices(groups: Groups, keys: pl.DataFrame, most_groups: int | None) -> Iterator[Partition]:
    step = most_groups or groups.count
    for first in range(0, groups.count, step):
        sizes = groups.sizes[first : first + step]
        yield Partition(
            keys[first : first + step], Groups(groups.frame.slice(groups.offsets[first], sizes.sum()), sizes)
        )


def _if_in_order(
    blocks: Sequence[pl.LazyFrame], order: str | None, most_rows: int, workspace: Workspace
) -> tuple[pl.LazyFrame, ...]:
    """Return the input's own blocks, cut to size, unless they must be sorted first."""
    outlines = list(workspace.map(partial(_outline, order), blocks))
    ends = [end for _, _, own in outlines for end in own]
    if not all(ordered for _, ordered, _ in outlines) or ends != sorted(ends):
        return ()
    return tuple(
        block if height <= most_rows else block.slice(start, most_rows)
        for block, (height, _, _) in zip(blocks, outlines, strict=True)
        for start in range(0, height, most_rows)
    )


def _outline(order: str | None, block: pl.LazyFrame) -> tuple[int, bool, list[int]]:
    times = _times(block.select(named(order or ROW), pl.col(ROW).alias(_PIECE)).collect(), order)
    return times.size, bool((times[1:] >= times[:-1]).all()), times[[0, -1]].tolist() if times.size else []


def _times(frame: pl.DataFrame, order: str | None) -> Ints:
    """The sort key as integers, with missing times last."""
    if order is None:
        return np.zeros(frame.height, np.int64)
    return frame[order].to_physical().cast(pl.Int64).fill_null(np.iinfo(np.int64).max).to_numpy()


def _on_disk(
    blocks: Sequence[pl.LazyFrame],
    options: Analysis,
    most_rows: int,
    most_groups: int | None,
    scratch: Path,
    workspace: Workspace,
) -> tuple[pl.DataFrame, list[Partition]]:
    """Rewrite each block sorted by piece. A piece is a run of small groups, or a stretch of one large group."""
    every = max(most_rows // _SAMPLES_PER_PIECE, 1)
    counted, sample = _census(workspace.map(partial(_count_and_sample, options, every), blocks), options.by)
    keys = distinct_keys(counted.lazy(), options.by) if options.by else pl.DataFrame()
    sizes = np.bincount(_numbers(counted, keys), counted[_PIECE].to_numpy()).astype(np.int64)
    runs = list(_runs(sizes, most_rows, most_groups or len(sizes)))

    first_piece, cuts, pieces = np.zeros(len(sizes), np.int64), {}, [0]
    sampled = _numbers(sample, keys)
    for first, stop in runs:
        first_piece[first:stop] = pieces[-1]
        if sizes[first] > most_rows:
            cuts[first] = _cuts(sample.filter(sampled == first), options.order, -(-sizes[first] // most_rows))
        pieces.append(pieces[-1] + 1 + (cuts[first].shape[1] if first in cuts else 0))
    scatter = partial(_scatter, keys, options.order, first_piece, cuts, pieces[-1], scratch)
    scattered = list(workspace.map(scatter, blocks))

    def piece(number: int) -> pl.LazyFrame:
        stretches = [(scan, int(edges[number]), int(edges[number + 1])) for scan, edges in scattered]
        return pl.concat(
            [scan.slice(start, stop - start) for scan, start, stop in stretches if stop > start] or [blocks[0].clear()]
        )

    partitions = []
    for (first, stop), start, end in zip(runs, pieces, pieces[1:], strict=False):
        rows: Groups | pl.LazyFrame = piece(start)
        if first in cuts:
            settled = workspace.map(partial(_settle, options.order, scratch), [piece(at) for at in range(start, end)])
            rows = Groups(tuple(settled), sizes[first:stop], workspace)
        partitions.append(Partition(keys[first:stop], rows))
    return keys, partitions


def _numbers(frame: pl.DataFrame, keys: pl.DataFrame) -> Ints:
    return group_numbers(frame, keys).to_numpy() if keys.width else np.zeros(frame.height, np.uint32)


def _count_and_sample(options: Analysis, every: int, block: pl.LazyFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    frame = block.select(map(named, dict.fromkeys([*options.by, options.order or ROW, ROW]))).collect()
    count = pl.len().cast(pl.Int64).alias(_PIECE)
    counts = frame.group_by(map(named, options.by)).agg(count) if options.by else frame.select(count)
    # At random, since evenly spaced rows could all belong to a few groups of a panel.
    return counts, frame.sample(-(-frame.height // every), seed=0)


def _census(found: Iterable[tuple[pl.DataFrame, pl.DataFrame]], by: list[str]) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Gather the blocks' counts and samples."""
    samples = []

    def counts() -> Iterator[pl.DataFrame]:
        for count, sample in found:
            samples.append(sample)
            yield count

    return merged(counts(), by, pl.sum(_PIECE)), pl.concat(samples)


def _runs(sizes: Ints, most_rows: int, most_groups: int) -> Iterator[tuple[int, int]]:
    ends, first = np.cumsum(sizes), 0
    while first < len(sizes):
        fitting = int(np.searchsorted(ends, ends[first] - sizes[first] + most_rows, side="right"))
        stop = min(max(fitting, first + 1), first + most_groups)
        yield first, stop
        first = stop


def _cuts(sample: pl.DataFrame, order: str | None, count: int) -> Ints:
    """The (time, row) pairs at which a large group's later pieces begin. The row can cut within one time."""
    pairs = np.array([_times(sample, order), sample[ROW].to_numpy()], np.int64)
    return pairs[:, np.lexsort(pairs[::-1])[np.unique(np.arange(1, count) * sample.height // count)]]


def _scatter(
    keys: pl.DataFrame,
    order: str | None,
    first_piece: Ints,
    cuts: dict[int, Ints],
    count: int,
    scratch: Path,
    block: pl.LazyFrame,
) -> tuple[pl.LazyFrame, Ints]:
    frame = block.collect()
    groups = _numbers(frame, keys)
    pieces, times, rows = first_piece[groups], _times(frame, order), frame[ROW].to_numpy()
    for group, (cut_times, cut_rows) in cuts.items():
        own = groups == group
        pieces[own] += np.searchsorted(
            _places(cut_times, cut_times, cut_rows), _places(cut_times, times[own], rows[own]), "right"
        )
    edges = np.concatenate([[0], np.cumsum(np.bincount(pieces, minlength=count))])
    return set_aside(frame[np.argsort(pieces, kind="stable")], scratch, row_group_size=8192).lazy(), edges


def _places(cut_times: Ints, times: Ints, rows: Ints) -> Ints:
    """One integer that orders (time, row) pairs among the cuts."""
    before, through = np.searchsorted(cut_times, times, "left"), np.searchsorted(cut_times, times, "right")
    return ((before + through) << 40) + rows * (through > before)


def _settle(order: str | None, scratch: Path, piece: pl.LazyFrame) -> pl.LazyFrame:
    return set_aside(sort_into_groups(piece.collect(), pl.DataFrame(), order).frame, scratch).lazy()
