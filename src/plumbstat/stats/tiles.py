"""Lay ragged groups out as padded stacks, and merge the summaries of those stacks.

A tile is an array of (groups, rows) that stays in cache. Small groups of like size share one, padded to the
longest; a large group is cut into several, each a stack of one.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from operator import add
from typing import Any, Self, TypeVar

import numpy as np

from plumbstat.stats.arrays import Bools, Floats, Ints

# A group within the reach of the Shapiro-Wilk test is never cut.
LEAST_ROWS = 5000
_MOST_ROWS = 32_768
_VALUES = 480_000
# numpy's stacked routines keep the GIL when their output is small, so tall matrices are taken one at a time.
TALL = 2000


@dataclass(frozen=True)
class Span:
    """Where a tile's rows lie: `sizes[i]` rows of `groups[i]`, from `starts[i]` on."""

    groups: Ints
    starts: Ints
    sizes: Ints

    def positions(self) -> tuple[Ints, Bools]:
        """Return (groups, rows) positions and which are real. Padding repeats a group's last row."""
        steps, sizes = np.arange(max(int(self.sizes.max()), 1)), self.sizes[:, None]
        return self.starts[:, None] + np.minimum(steps, np.maximum(sizes - 1, 0)), steps < sizes


def spans(sizes: Ints, width: int) -> list[Span]:
    """Cover groups that lie one after another, for a matrix of `width` columns. Empty groups get no tile."""
    most = max(min(_VALUES // width, _MOST_ROWS), LEAST_ROWS, 8 * width)
    starts = np.cumsum(sizes) - sizes
    found = []
    for group in np.flatnonzero(sizes > most):
        edges = np.linspace(0, sizes[group], -(-sizes[group] // most) + 1).astype(np.int64)
        cuts = zip(edges[:-1, None], np.diff(edges)[:, None], strict=True)
        found += [Span(np.array([group]), starts[group] + start, size) for start, size in cuts]
    small = np.flatnonzero((sizes > 0) & (sizes <= most))
    small = small[np.argsort(-sizes[small], kind="stable")]
    while small.size:
        count = most // max(sizes[small[0]], width)
        groups, small = small[:count], small[count:]
        found.append(Span(groups, starts[groups], sizes[groups]))
    return found


@dataclass(frozen=True)
class Stacked:
    """A record whose fields are arrays, or such records, with an entry per group along their first axis."""

    def parts(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    def __getitem__(self, groups: Ints | Bools) -> Self:
        return type(self)(*(part[groups] for part in self.parts().values()))

    def __add__(self, later: Self) -> Self:
        """Merge with the summary of the same groups' later rows. Unless overridden, fields are sums."""
        return type(self)(*map(add, self.parts().values(), later.parts().values()))


StackedT = TypeVar("StackedT", bound=Stacked)


def merge_neighbours(summaries: Iterable[tuple[Ints, StackedT]]) -> Iterator[tuple[Ints, StackedT]]:
    """Merge the consecutive tiles of each group that was cut."""
    held: tuple[Ints, StackedT] | None = None
    for groups, summary in summaries:
        if held is not None and held[0][0] == groups[0]:
            summary = held[1] + summary
        elif held is not None:
            yield held
        held = (groups, summary)
    if held is not None:
        yield held


def collate(summaries: Iterable[tuple[Ints, StackedT]], count: int) -> StackedT:
    """Gather tiles' summaries into one for all groups, with zeros for the groups that had no rows."""
    groups, parts = zip(*merge_neighbours(summaries), strict=True)
    return parts[0] if count == 1 else _scatter(parts, np.concatenate(groups), count)


def _scatter(parts: tuple[Any, ...], groups: Ints, count: int) -> Any:
    if isinstance(parts[0], Stacked):
        names = parts[0].parts()
        return replace(parts[0], **{n: _scatter(tuple(getattr(p, n) for p in parts), groups, count) for n in names})
    whole = np.zeros((count, *parts[0].shape[1:]), parts[0].dtype)
    whole[groups] = np.concatenate(parts)
    return whole


def transposed(stack: Floats) -> Floats:
    return stack.swapaxes(-1, -2)


def products(columns: Floats, others: Floats) -> Floats:
    """Sums of products: (groups, columns, rows) and (groups, others, rows) to (groups, columns, others)."""
    if columns.ndim == 3 and columns.shape[2] >= TALL:
        return np.array([np.dot(own, other.T) for own, other in zip(columns, others, strict=True)])
    return columns @ transposed(others)


def gram(columns: Floats) -> Floats:
    return products(columns, columns)


def combine(coefficients: Floats, columns: Floats) -> Floats:
    """Weighted sums of columns: (groups, columns) and (groups, columns, rows) to (groups, rows)."""
    return (coefficients[:, None, :] @ columns)[:, 0]


def counts(marks: Bools) -> Ints:
    """How many rows of each group are marked. Without an axis, numpy counts ten times as fast."""
    return np.array([np.count_nonzero(marks)]) if len(marks) == 1 else np.count_nonzero(marks, axis=1)


def diagonal(stack: Floats) -> Floats:
    return np.diagonal(stack, axis1=-2, axis2=-1)


def squared_lengths(columns: Floats) -> Floats:
    """Each row's sum of squares: (groups, columns, rows) to (groups, rows)."""
    return np.einsum("gcr,gcr->gr", columns, columns)


def dot(columns: Floats, values: Floats) -> Floats:
    """Sums of products with one vector: (groups, columns, rows) and (groups, rows) to (groups, columns)."""
    return products(columns, values[:, None])[:, :, 0]
