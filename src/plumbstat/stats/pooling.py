"""What earlier groups' figures lead one to expect of a group that is new.

Each group's true figure is drawn from a normal distribution, and is measured with a known error. A few groups say
little about that distribution's spread: two that agree by luck would put it at zero. So it is not estimated but
averaged over, with a half-Cauchy prior.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, softmax

from plumbstat.stats.arrays import Floats

# The spreads that are tried, as multiples of the prior's median.
_SPREADS = np.geomspace(0.002, 200, 150)
# More groups than this add nothing but time.
_MOST_GROUPS = 20_000


@dataclass(frozen=True)
class Pool:
    """For each possible spread: its probability, and the mean and variance of a new group's true figure."""

    chances: Floats
    means: Floats
    variances: Floats

    @property
    def mean(self) -> float:
        return float(self.chances @ self.means)

    def chance_above(self, values: Floats, errors: Floats) -> Floats:
        """How often a group like the earlier ones, measured with this error, would come out higher."""
        total = np.zeros(len(values))
        for chance, mean, variance in zip(self.chances, self.means, self.variances, strict=True):
            total += chance * ndtr((mean - values) / np.sqrt(variance + errors**2))
        return total


def pooled(values: Floats, errors: Floats, usual_spread: float) -> Pool:
    """Pool at least one group. `usual_spread` is the prior's median."""
    some = np.random.default_rng(0).permutation(len(values))[:_MOST_GROUPS]
    values, errors = values[some], errors[some]

    def given(spread: float) -> tuple[float, float, float]:
        weights = 1 / (errors**2 + spread**2)
        total = weights.sum()
        mean = weights @ values / total
        log_likelihood = (np.log(weights).sum() - np.log(total) - weights @ (values - mean) ** 2) / 2
        return log_likelihood, mean, spread**2 + 1 / total

    log_likelihoods, means, variances = np.array([given(spread) for spread in usual_spread * _SPREADS]).T
    chances = softmax(log_likelihoods + np.log(_SPREADS / (1 + _SPREADS**2)))
    possible = chances > 1e-15
    return Pool(chances[possible], means[possible], variances[possible])
