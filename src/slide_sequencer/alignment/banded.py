"""Least squares along a series, in a time that is in proportion to its length."""

from slide_sequencer.model import Array


def solve_banded(bands: Array, forces: Array) -> Array:
    """Solve many symmetric, positive definite, banded systems at once, overwriting both arrays.

    SciPy solves one at a time, and takes longer to import than a short series takes to order.

    Parameters
    ----------
    bands : (N, B, ...) array
        ``bands[i, k]`` is the matrix's entry in row ``i`` and column ``i + k``, or 0 beyond it.
    forces : (N, ...) array
        The right-hand sides, which may be complex.
    """
    n, width = bands.shape[:2]
    reaches = [min(width, n - i) for i in range(n)]
    for i, (row, reach) in enumerate(zip(bands, reaches, strict=True)):
        factors = row[1:reach] / row[0]
        for k in range(1, reach):
            bands[i + k, : width - k] -= factors[k - 1] * row[k:]
        forces[i + 1 : i + reach] -= factors * forces[i]
    for i, reach in reversed(list(enumerate(reaches))):
        forces[i] -= (bands[i, 1:reach] * forces[i + 1 : i + reach]).sum(axis=0)
        forces[i] /= bands[i, 0]
    return forces
