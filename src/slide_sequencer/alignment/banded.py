"""Least squares along a series, in a time that is in proportion to its length."""

import numpy as np

from slide_sequencer.model import Array


def solve_banded(bands: Array, forces: Array) -> Array:
    """Solve many symmetric, positive definite, banded systems at once.

    SciPy solves one at a time, and takes longer to import than a short series takes to order.

    Parameters
    ----------
    bands : (N, B, ...) array
        ``bands[i, k]`` is the matrix's entry in row ``i`` and column ``i + k``, or 0 beyond it.
    forces : (N, ...) array
        The right-hand sides, which may be complex.
    """
    n, width = bands.shape[:2]
    bands, values = (
        np.concatenate([x, np.zeros((width, *x.shape[1:]), x.dtype)]) for x in (bands, forces)
    )
    for i in range(n):
        row = bands[i]
        factors = row[1:] / row[0]
        for k in range(1, width):
            bands[i + k, : width - k] -= factors[k - 1] * row[k:]
        values[i + 1 : i + width] -= factors * values[i]
    for i in reversed(range(n)):
        values[i] = (values[i] - (bands[i, 1:] * values[i + 1 : i + width]).sum(axis=0)) / bands[
            i, 0
        ]
    return values[:n]
