"""Array types, and arithmetic that every kernel needs."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]


def ratio(numerator: ArrayLike, denominator: ArrayLike, otherwise: float = np.nan) -> Floats:
    """Divide where the denominator is positive."""
    positive = np.greater(denominator, 0)
    if np.count_nonzero(positive) == positive.size:
        return np.asarray(np.divide(numerator, denominator))
    return np.where(positive, np.divide(numerator, np.where(positive, denominator, 1.0)), otherwise)
