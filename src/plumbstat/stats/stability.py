"""Test new rows against earlier ones, allowing for how much the earlier ones varied from one stretch to the next.

Rows of one week share its weather, so 200 of them say less than 200 independent rows would. The earlier data is cut
into stretches of time, and what those differ by beyond chance counts as noise in the new rows too.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import xlogy

from plumbstat.stats.arrays import Floats, Ints, ratio
from plumbstat.stats.inference import chi2_p_value

LEAST_SHARE = 1e-4
_MOST_STRETCHES = 100
_STRETCH_ROWS = 30
# One freak stretch must not blunt the test for as long as it stays in the window.
_FREAK = 25


@dataclass(frozen=True)
class Noise:
    """The default is that of independent, normal rows."""

    excess: float = 0.0
    """The variance of a stretch's total, over what independent rows would give it, less one."""
    stretch_rows: float = 1.0
    stretches: float = 1.0
    mean: float = 0.0
    variance: float = 1.0
    kurtosis: float = 3.0

    def design_effect(self, rows: ArrayLike) -> Floats:
        """Rows that span several stretches are taken to move together still, since a season outlasts a stretch."""
        return np.minimum(1 + self.excess * np.maximum(np.divide(rows, self.stretch_rows), 1), np.maximum(rows, 1))

    def df(self, rows: Floats) -> Floats:
        """Degrees of freedom for a mean: few where tails are long, or the excess rests on few stretches."""
        effect = self.design_effect(rows)
        by_stretches = ratio(max(self.stretches - 1, 1), (1 - 1 / effect) ** 2, np.inf)
        return np.minimum(by_stretches, 4 + ratio(6 * rows, self.kurtosis - 3, np.inf))


def stretches(order: Ints) -> Ints:
    """Number stretches of like size along `order`, never parting equal values."""
    count = int(np.clip(len(order) // _STRETCH_ROWS, 1, _MOST_STRETCHES))
    edges = np.unique(np.sort(order)[np.arange(1, count) * len(order) // count])
    return edges.searchsorted(order, "right")


def _excess(ratios: Floats) -> float:
    return max(float(np.minimum(ratios, _FREAK * max(np.median(ratios), 1)).mean()) - 1, 0.0)


def noise_of(deviations: Floats, variances: Floats, cells: Ints | None, mean: float = 0.0) -> Noise:
    """Describe rows that should be independent, about zero and with these variances. `cells` are their stretches."""
    scaled = ratio(deviations**2, variances, 0.0)
    if not scaled.any():
        return Noise(mean=mean)
    variance = float(scaled.mean())
    shape = {"mean": mean, "variance": variance, "kurtosis": float(np.mean(np.square(scaled / variance)))}
    if cells is None:
        return Noise(**shape)
    cells = np.unique(cells, return_inverse=True)[1]
    totals = ratio(np.bincount(cells, deviations) ** 2, np.bincount(cells, variances) * variance, 0.0)
    return Noise(_excess(totals), len(cells) / len(totals), len(totals), **shape)


def bin_noise(bins: Ints, cells: Ints) -> tuple[Noise, float]:
    """Return the noise in a column's shares of bins, and how far the stretch settles a row's bin, from 0 to 1."""
    width = int(bins.max()) + 1
    counts = np.bincount(cells * width + bins, minlength=(cells.max() + 1) * width).reshape(-1, width)
    counts = counts[counts.any(axis=1)][:, counts.any(axis=0)]
    count, df = len(counts), counts.shape[1] - 1
    if count < 2 or not df:
        return Noise(), 0.0
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / len(bins)
    pearson = (np.square(counts - expected) / expected).sum(axis=1)
    excess = _excess(pearson / df * count / (count - 1))
    clear = excess > 2 * np.sqrt(2 / (df * (count - 1)))
    settled = (pearson.sum() - df * (count - 1)) / (len(bins) * min(df, count - 1))
    return Noise(excess * clear, len(bins) / count, count), float(settled)


def stability_test(earlier: Floats, later: Floats, noise: Noise) -> tuple[float, float, float]:
    """From counts by bin: the population stability index, the index that noise alone would give, and a p-value.

    Null: both come from one distribution. The test is the G test, since one row in a rare bin would decide Pearson's.
    """
    counts = np.array([earlier, later], float)[:, (earlier + later) > 0]
    sizes, df = counts.sum(axis=1), counts.shape[1] - 1
    if not df:
        return 0.0, 0.0, 1.0
    shares = np.maximum(counts / sizes[:, None], LEAST_SHARE)
    index = (shares[1] - shares[0]) @ np.log(shares[1] / shares[0])
    expected = np.outer(sizes, counts.sum(axis=0)) / sizes.sum()
    williams = 1 + (df + 2) / (6 * sizes.min())
    statistic = 2 * xlogy(counts, counts / expected).sum() / williams
    # The excess may all lie in one direction, such as the mean, which gives it the long tail of one degree of freedom.
    extra = df * (noise.design_effect(sizes[1]) - 1)
    mean, variance = df + extra, 2 * (df + 2 * extra + extra**2)
    p_value = chi2_p_value(2 * statistic * mean / variance, 2 * mean**2 / variance)
    return float(index), float(mean * (1 / sizes).sum()), float(p_value)


def auc_error(auc: Floats | float, positives: Floats, negatives: Floats) -> Floats:
    """The standard error that an AUC of this true value has, by Hanley and McNeil's formula with Newcombe's sizes."""
    half = (positives + negatives) / 2 - 1
    spread = auc * (1 - auc) * (1 + half * ((1 - auc) / (2 - auc) + auc / (1 + auc)))
    return np.sqrt(ratio(spread, positives * negatives))
