"""Adjust p-values for the number of tests."""

import numpy as np

from plumbstat.stats.arrays import Floats, Ints


def false_discovery(p_values: Floats, families: Ints | None = None) -> Floats:
    """Benjamini and Hochberg's adjustment, as R's `p.adjust(p, "BH")`. NaN stays NaN and is not counted.

    `families` are small whole numbers, and each family of tests is adjusted on its own.
    """
    families = np.zeros(len(p_values), np.uint8) if families is None else families
    adjusted, sizes = p_values.copy(), np.bincount(families)
    if sizes.max(initial=0) > 1:
        for members in np.split(np.argsort(families, kind="stable"), np.cumsum(sizes[sizes > 0])[:-1]):
            tested = members[~np.isnan(p_values[members])]
            largest_first = tested[np.argsort(-p_values[tested])]
            scaled = p_values[largest_first] * tested.size / np.arange(tested.size, 0, -1)
            adjusted[largest_first] = np.minimum.accumulate(scaled)
    return adjusted
