"""Passes over a model's rows: block by block, and within a block tile by tile.

The same passes serve a frame of many groups (one block) and one group that is larger than memory (many blocks).
"""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from plumbstat.analyses.groups import GROUP
from plumbstat.analyses.workspace import Workspace, set_aside
from plumbstat.records.dataset import named
from plumbstat.stats.arrays import Bools, Floats, Ints
from plumbstat.stats.splits import count_by_group
from plumbstat.stats.threads import in_threads
from plumbstat.stats.tiles import Span, StackedT, collate, spans

Arrays = Mapping[Hashable, NDArray[Any]]
Output = TypeVar("Output")
RowTable = Callable[[pl.DataFrame, Arrays], pl.DataFrame]


@dataclass(frozen=True)
class Tile:
    """Some groups' rows as a padded (groups, rows) stack."""

    groups: Ints
    present: Bools
    positions: Ints | slice
    arrays: Arrays

    def __getitem__(self, name: Hashable) -> NDArray[Any]:
        values = self.arrays[name]
        return values[None, self.positions] if isinstance(self.positions, slice) else values.take(self.positions)

    def get(self, name: Hashable) -> NDArray[Any] | None:
        return self[name] if name in self.arrays else None

    def put(self, **outputs: Floats) -> None:
        """Record a value for each row, in the outputs that the pass declared."""
        for name, values in outputs.items():
            if isinstance(self.positions, slice):
                self.arrays[name][self.positions] = values[0]
            else:
                self.arrays[name][self._real_positions] = values[self.present]

    def where(self, chosen: Bools) -> Self:
        """Keep some rows, moved to the front. A group may be left with none."""
        chosen = chosen & self.present
        sizes = chosen.sum(axis=1)
        order = np.argsort(~chosen, axis=1, kind="stable")[:, : max(sizes.max(), 1)]
        at = self.positions
        positions = order + at.start if isinstance(at, slice) else np.take_along_axis(at, order, axis=1)
        return replace(self, present=np.arange(order.shape[1]) < sizes[:, None], positions=positions)

    @cached_property
    def _real_positions(self) -> Ints:
        return np.asarray(self.positions)[self.present]


@dataclass(frozen=True)
class Block:
    """Consecutive usable rows, and which of them a pass takes."""

    source: pl.DataFrame | pl.LazyFrame
    encode: Callable[[pl.DataFrame], Arrays]
    sizes: Ints
    """The usable rows of each group."""
    held: Arrays | None = None
    """The encoded rows, when they are in memory."""
    extra: Arrays = field(default_factory=dict)
    chosen: Bools | None = None

    @cached_property
    def chosen_sizes(self) -> Ints:
        return self.sizes if self.chosen is None else count_by_group(self.chosen, self.sizes)

    def load(self) -> tuple[pl.DataFrame, Arrays]:
        frame = self.source if isinstance(self.source, pl.DataFrame) else self.source.collect(engine="in-memory")
        return frame, {**(self.held or self.encode(frame)), **self.extra}

    def run(self, work: Callable[[Tile], Output], width: int, arrays: Arrays) -> Iterator[tuple[Ints, Output]]:
        chosen = None if self.chosen is None else np.flatnonzero(self.chosen)

        def on(span: Span) -> tuple[Ints, Output]:
            positions: Ints | slice
            if len(span.groups) == 1:
                positions = slice(span.starts[0], span.starts[0] + span.sizes[0])
                present = np.ones((1, span.sizes[0]), bool)
            else:
                positions, present = span.positions()
            if chosen is not None:
                positions = np.atleast_2d(chosen[positions])
            return span.groups, work(Tile(span.groups, present, positions, arrays))

        return in_threads(on, spans(self.chosen_sizes, width))


@dataclass(frozen=True)
class Rows:
    blocks: Sequence[Block]
    width: int
    """The columns of the widest matrix, which sets the size of a tile."""
    workspace: Workspace

    @cached_property
    def sizes(self) -> Ints:
        return np.sum([block.chosen_sizes for block in self.blocks], axis=0)

    @property
    def count(self) -> int:
        return len(self.sizes)

    def column(self, name: str) -> Iterator[pl.Series]:
        """Yield one of the user's columns, block by block, under a name that polars cannot take for a pattern."""
        for block in self.blocks:
            source = block.source
            values = source[name] if isinstance(source, pl.DataFrame) else source.select(named(name)).collect()[name]
            values = values.alias("values")
            yield values if block.chosen is None else values.filter(block.chosen)

    def where(self, chosen: Bools) -> Self:
        masks = self._spread(chosen)
        return replace(self, blocks=[replace(b, chosen=mask) for b, mask in zip(self.blocks, masks, strict=True)])

    def of_groups(self, chosen: Bools) -> Self:
        return self if chosen.all() else self.where(np.repeat(chosen, self.sizes))

    def with_array(self, name: str, values: NDArray[Any]) -> Self:
        pairs = zip(self.blocks, self._spread(values), strict=True)
        return replace(self, blocks=[replace(block, extra={**block.extra, name: part}) for block, part in pairs])

    def map(self, work: Callable[[Tile], Output]) -> Iterator[tuple[Ints, Output]]:
        """Yield each tile's groups and output. The tiles of a group that was cut come together and in order."""
        filled = [block for block in self.blocks if block.chosen_sizes.any()]
        if not filled:
            # An empty tile gives the outputs their shapes.
            groups, arrays = np.zeros(1, np.int64), self.blocks[0].load()[1]
            yield groups, work(Tile(groups, np.zeros((1, 1), bool), np.zeros((1, 1), np.int64), arrays))
        elif filled[0].held:
            yield from filled[0].run(work, self.width, filled[0].load()[1])
        else:
            for outputs in self.workspace.map(partial(_run_block, work, self.width), filled):
                yield from outputs

    def sweep(self, work: Callable[[Tile], StackedT]) -> StackedT:
        """Summarise each group."""
        return collate(self.map(work), self.count)

    def tabulate(
        self, work: Callable[[Tile], StackedT], outputs: Sequence[str], table: RowTable
    ) -> tuple[StackedT, pl.DataFrame | pl.LazyFrame]:
        """Summarise each group, and make a table of every row from the `outputs`, which `work` puts for every row."""
        on_block = partial(_tabulate_block, work, self.width, outputs, table)
        if self.blocks[0].held:
            summaries, frame = on_block(None, self.blocks[0])
            return collate(summaries, self.count), frame
        done = list(self.workspace.map(partial(on_block, self.workspace.scratch), self.blocks))
        summary = collate((each for summaries, _ in done for each in summaries), self.count)
        return summary, pl.concat([frame.lazy() for _, frame in done], parallel=False)

    def _spread(self, values: NDArray[Any]) -> Iterator[NDArray[Any]]:
        """Cut values for the chosen rows into values for each block's usable rows, with zeros between."""
        ends = np.cumsum([block.chosen_sizes.sum() for block in self.blocks])
        for block, part in zip(self.blocks, np.split(values, ends[:-1]), strict=True):
            if block.chosen is None:
                yield part
            else:
                spread = np.zeros(block.chosen.size, values.dtype)
                spread[block.chosen] = part
                yield spread


def _run_block(work: Callable[[Tile], Output], width: int, block: Block) -> list[tuple[Ints, Output]]:
    return list(block.run(work, width, block.load()[1]))


def _tabulate_block(
    work: Callable[[Tile], Output],
    width: int,
    outputs: Sequence[str],
    table: RowTable,
    scratch: Path | None,
    block: Block,
) -> tuple[list[tuple[Ints, Output]], pl.DataFrame | pl.LazyFrame]:
    frame, arrays = block.load()
    # One large allocation gets huge pages, which are several times cheaper to touch.
    arrays = {**arrays, **dict(zip(outputs, np.empty((len(outputs), frame.height)), strict=True))}
    summaries = list(block.run(work, width, arrays))
    groups = pl.Series(GROUP, np.repeat(np.arange(len(block.sizes), dtype=np.uint32), block.sizes))
    return summaries, set_aside(table(frame, arrays).hstack([groups]), scratch)
