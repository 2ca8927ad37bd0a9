"""How a model's residuals and fitted values carry over from one time step to the next."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from plumbstat.stats.arrays import Bools, Floats, Ints, ratio
from plumbstat.stats.inference import f_p_value
from plumbstat.stats.tiles import Stacked, collate, counts, gram, spans

_RESIDUAL, _FITTED = np.eye(4)[:2]
_TARGET = _RESIDUAL + _FITTED


@dataclass(frozen=True)
class Pairs(Stacked):
    """Sums over neighbouring steps."""

    count: Floats
    products: Floats
    """Among the residual, the centred fitted value, and the same two a step earlier."""
    rises: Floats
    falls: Floats
    ends: Floats
    """(groups, 4, 2): the residual, the fitted value, the target and a 1, on the first row and on the last."""

    def __add__(self, later: Self) -> Self:
        """The last of these rows and the first of the later ones make one more pair."""
        residuals, fitted, target, present = np.stack([self.ends[:, :, 1].T, later.ends[:, :, 0].T], axis=2)
        across = neighbours(residuals, fitted, target, present * present[:, :1] > 0)
        first = np.where(self.ends[:, 3:, 0] > 0, self.ends[:, :, 0], later.ends[:, :, 0])
        last = np.where(later.ends[:, 3:, 1] > 0, later.ends[:, :, 1], self.ends[:, :, 1])
        sums = {name: part + getattr(later, name) + getattr(across, name) for name, part in self.parts().items()}
        return replace(self, **sums | {"ends": np.stack([first, last], axis=2)})

    def _product(self, one: Floats, other: Floats) -> Floats:
        return self.products @ one @ other

    def _autocorrelation(self, series: Floats) -> Floats:
        earlier = np.roll(series, 2)
        spread = self._product(series, series) * self._product(earlier, earlier)
        return ratio(self._product(series, earlier), np.sqrt(np.maximum(spread, 0)))

    @property
    def residual_autocorrelation(self) -> Floats:
        return self._autocorrelation(_RESIDUAL)

    @property
    def drift(self) -> Floats:
        """The lesser of the target's and the fitted values' autocorrelations."""
        return np.minimum(self._autocorrelation(_TARGET), self._autocorrelation(_FITTED))

    @property
    def relation_in_changes(self) -> tuple[Floats, Floats]:
        """The slope of the target's changes on the fitted values' changes, and its standard error.

        It is near 1 when the relation is real, and near 0 when the two only drift alongside each other.
        """
        target, fitted = _TARGET - np.roll(_TARGET, 2), _FITTED - np.roll(_FITTED, 2)
        spread = self._product(fitted, fitted)
        slope = ratio(self._product(target, fitted), spread)
        unexplained = np.maximum(self._product(target, target) - slope**2 * spread, 0)
        return slope, np.sqrt(ratio(unexplained, spread * (self.count - 1)))

    @property
    def sorted_by_target(self) -> Bools:
        """Whether the target nearly always moves one way, as in a file sorted by it, perhaps within categories."""
        against, along = np.minimum(self.rises, self.falls), np.maximum(self.rises, self.falls)
        return (against <= 0.1 * self.count) & (against <= 0.5 * along)


def neighbours(residuals: Floats, fitted: Floats, target: Floats, present: Bools) -> Pairs:
    paired = present[:, 1:]
    series = np.stack([residuals[:, 1:], fitted[:, 1:], residuals[:, :-1], fitted[:, :-1]], axis=1)
    if not paired.all():
        series *= paired[:, None]
    rises, falls = (target[:, 1:] > target[:, :-1]) & paired, (target[:, 1:] < target[:, :-1]) & paired
    count, up, down = (counts(marks).astype(float) for marks in (paired, rises, falls))
    at = np.arange(len(count))[:, None], np.column_stack([0 * count, count]).astype(int)
    ends = np.stack([values[at] for values in (residuals, fitted, target, present)], axis=1)
    return Pairs(count, gram(series), up, down, ends)


@dataclass(frozen=True)
class Steps:
    """The same for groups whose rows share times."""

    pairs: Pairs
    togetherness: Floats
    """The correlation between two residuals of one step."""
    togetherness_p: Floats


def across_steps(residuals: Floats, fitted: Floats, rows: Floats, steps: Ints, rss: Floats) -> Steps:
    """Take each step's sums of residuals and of fitted values, and its rows; `steps` counts each group's steps."""
    group = np.repeat(np.arange(len(steps)), steps)
    residuals, fitted = residuals / np.sqrt(rows), fitted / np.sqrt(rows)
    between, n, squares = (np.bincount(group, values, len(steps)) for values in (residuals**2, rows, rows**2))
    # A model with a term for each step leaves the steps' sums nothing but rounding.
    residuals = residuals * (between > 1e-12 * rss)[group]
    tiles = []
    for span in spans(steps, 4):
        at, present = span.positions()
        tiles.append((span.groups, neighbours(residuals[at], fitted[at], residuals[at] + fitted[at], present)))
    statistic = ratio(ratio(between, steps - 1), ratio(rss - between, n - steps))
    typical = ratio(n - ratio(squares, n), steps - 1)
    togetherness = ratio(statistic - 1, statistic - 1 + typical)
    return Steps(
        collate(tiles, len(steps)), togetherness, f_p_value(statistic, steps.astype(float) - 1, n.astype(float) - steps)
    )
