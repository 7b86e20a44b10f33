"""Smooth fields of displacements on a square grid.

Places and displacements are complex numbers, with rows as the real part. They count in cells of
the grid, from its middle.
"""

from itertools import product

import cv2
import numpy as np

from slide_sequencer.model import Array

#: Nodes along a side, each in the middle of its cell.
GRID = 48
#: A field is a sum of this many shapes along each axis.
MODES = 32
#: No warp changes a length by more than this share, so none folds.
STEEPEST = 0.6

_ALONG = np.arange(GRID, dtype="f4") - (GRID - 1) / 2
NODES = _ALONG[:, None] + 1j * _ALONG


def _beam_shapes() -> Array:
    """Return the ways in which a free beam bends, smoothest first, after a shift and a tilt."""
    curvature = np.diff(np.eye(GRID), 2, axis=0)
    shapes = np.linalg.eigh(curvature.T @ curvature)[1][:, :MODES]
    shapes[:, 0], shapes[:, 1] = GRID**-0.5, _ALONG / np.linalg.norm(_ALONG)
    return shapes.astype("f4")


SHAPES = _beam_shapes()
_HALF_WAVES = np.r_[0, 1, np.arange(2, MODES) - 0.5].astype("f4")
#: The half waves across the grid of each mode; up to 1, the modes are affine.
WAVES = np.hypot(_HALF_WAVES[:, None], _HALF_WAVES)


def to_modes(planes: Array) -> Array:
    """Return ``(..., MODES, MODES)`` amplitudes of ``(..., GRID, GRID)`` values."""
    return _both_ways(SHAPES.T, planes)


def from_modes(amplitudes: Array) -> Array:
    """Undo `to_modes`."""
    return _both_ways(SHAPES, amplitudes)


def _both_ways(matrix: Array, planes: Array) -> Array:
    """Apply a real matrix along the rows and the columns of each plane."""
    if planes.dtype.kind == "c":
        # BLAS shares out even small complex products, and its threads then stall a busy computer.
        return _both_ways(matrix, planes.real.copy()) + 1j * _both_ways(matrix, planes.imag.copy())
    return matrix @ planes @ matrix.T


def sample(values: Array, places: Array, *, fade: bool = False) -> Array:
    """Interpolate a float32 or complex64 grid; beyond it, repeat its edge or `fade` to 0."""
    places = places + (GRID - 1) / 2 * (1 + 1j)
    pairs = np.ascontiguousarray(values).view("f4").reshape(GRID, GRID, -1)
    border = cv2.BORDER_CONSTANT if fade else cv2.BORDER_REPLICATE
    columns, rows = places.imag.astype("f4"), places.real.astype("f4")
    found = cv2.remap(pairs, columns, rows, cv2.INTER_LINEAR, borderMode=border)
    return found.view(values.dtype).reshape(places.shape)


def moved(matrix: Array, places: Array) -> Array:
    """Apply a map of ``(row, column, 1)`` to places."""
    down, across, shift = (matrix[0] + 1j * matrix[1]).tolist()
    return down * np.real(places) + across * np.imag(places) + shift


def smooth(planes: Array, sigma: float) -> Array:
    """Blur ``(..., GRID, GRID)`` values; `sigma` is in cells."""
    kernel = np.exp(-(np.subtract.outer(_ALONG, _ALONG) ** 2) / (2 * sigma**2))
    kernel[kernel < 1e-6] = 0  # subnormal numbers are slow
    kernel /= kernel.sum(axis=1, keepdims=True)
    return _both_ways(kernel, planes)


def unfolded(field: Array) -> Array:
    """Return a field that is smoothed wherever it would stretch or squeeze by over `STEEPEST`."""
    for attempt in range(40):
        steep = _steepness(field)
        if steep.max() <= STEEPEST:
            return field
        near = np.zeros((GRID, GRID), "f4")
        near[:-1, :-1] = steep > STEEPEST
        near = np.minimum(4 * smooth(cv2.dilate(near, None), 1 + attempt / 8), 1)
        field = field + near * (smooth(field, 1 + attempt / 8) - field)
    return field * min(1, STEEPEST / float(_steepness(field).max()))


def _steepness(field: Array) -> Array:
    """Return the greatest change of a field for a step of one cell, within each square of nodes."""
    down, across = np.diff(field, axis=0), 1j * np.diff(field, axis=1)
    corners = product((down[:, :-1], down[:, 1:]), (across[:-1], across[1:]))
    return np.max([np.abs(a + b) + np.abs(a - b) for a, b in corners], axis=0) / 2
