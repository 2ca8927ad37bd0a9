"""The R of the QR factorisation, for a stack of matrices."""

from typing import cast

import numpy as np
from scipy.linalg.lapack import dgeqrf, dpotrf, dtrtri

from plumbstat.stats.arrays import Floats
from plumbstat.stats.tiles import TALL

# Products of columns are faster than reflections, and lose as many digits as the largest inflation factor has.
MOST_INFLATION = 1e4


def r_factor(matrices: Floats) -> Floats:
    """Factor each (rows, columns) matrix, which may be overwritten."""
    if matrices.shape[1] < TALL:
        return cast(Floats, np.linalg.qr(matrices, mode="r"))
    return np.array([_by_reflections(own) if (r := _by_products(own)) is None else r for own in matrices])


def _by_products(matrix: Floats) -> Floats | None:
    """Cholesky's factor of the columns' products, unless the columns overlap so much that it would lose digits."""
    with np.errstate(all="ignore"):
        products = np.dot(matrix.T, matrix)
        lengths = np.sqrt(products.diagonal())
        # A level that these rows lack leaves a column of zeros.
        cosines = products / np.outer(*[lengths + (lengths == 0)] * 2) + np.diag(lengths == 0)
        r, singular = dpotrf(cosines)
        inverse = dtrtri(r)[0]
        return None if singular or not np.vecdot(inverse, inverse).max() < MOST_INFLATION else r * lengths


def _by_reflections(matrix: Floats) -> Floats:
    width = matrix.shape[1]
    return np.triu(dgeqrf(matrix, lwork=32 * width, overwrite_a=True)[0][:width])
