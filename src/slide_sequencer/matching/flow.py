"""Bend posed canvases onto fixed ones, smoothly enough that anatomy cannot be repainted.

A map says where each node of a coarse grid on the fixed canvas lies in a moving canvas:
``(K, 2, GRID, GRID)`` rows and columns, in canvas pixels from the centre. Many pairs
go through each step together.

References
----------
.. [1] B. D. Lucas and T. Kanade, "An iterative image registration technique with an application
       to stereo vision", Proceedings of IJCAI, 1981.
"""

from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np

from slide_sequencer.matching.canvas import SIDE
from slide_sequencer.model import Array

#: Nodes along a side.
GRID = 16
#: Two sections are never the same image, which makes a plain step fall short by about this much.
GAIN = 1.3
#: Damping of local and affine steps, as shares of the mean gradient energy.
LOCAL_DAMPING, AFFINE_DAMPING = 0.1, 0.003
#: The sigma in nodes by which the bend is smoothed after each step.
STIFFNESS = 0.65

NODES = ((np.indices((GRID, GRID)) + 0.5) * SIDE / GRID - SIDE / 2).astype("f4")
_AFFINE = np.concatenate([np.ones((1, GRID, GRID), "f4"), NODES * 2 / SIDE]).reshape(3, -1)


def pool(images: Array) -> Array:
    """Average ``(..., side, side)`` images around each node."""
    rows = images.reshape(-1, images.shape[-1])
    size = GRID, len(rows) * GRID // images.shape[-1]
    pooled = cv2.resize(rows, size, interpolation=cv2.INTER_AREA)
    return pooled.reshape(*images.shape[:-2], GRID, GRID)


def pool_products(*factors: tuple[Array, Array]) -> Array:
    """Return ``(K, len(factors), GRID, GRID)``: `pool` of the product of each two stacks."""
    product = np.empty_like(factors[0][0])
    pooled = np.empty((len(product), len(factors), GRID, GRID), "f4")
    for k, (a, b) in enumerate(factors):
        pooled[:, k] = pool(np.multiply(a, b, out=product))
    return pooled


def gradients(images: Array, scale: float = 1) -> list[Array]:
    """Return the slopes down and across ``(..., side, side)`` images whose edges are blank."""
    rows = images.reshape(-1, images.shape[-1])
    slopes = (cv2.Sobel(rows, -1, x, 1 - x, ksize=1, scale=scale / 2) for x in (0, 1))
    return [slope.reshape(images.shape) for slope in slopes]


def smooth(images: Array, sigma: float) -> Array:
    """Blur small ``(..., side, side)`` images."""
    kernel = _gaussian(images.shape[-1], sigma)
    return kernel @ images @ kernel.T


def posed_maps(inverses: Array, bend: Array | float = 0) -> Array:
    """Return the maps for ``(K, 2, 3)`` inverse poses, after a bend of the fixed grid."""
    nodes = (NODES + bend).reshape(-1, 2, GRID * GRID)
    return (inverses[:, :2, :2] @ nodes + inverses[:, :2, 2:]).reshape(-1, 2, GRID, GRID)


def sample(images: Array, maps: Array) -> Array:
    """Resample square images of one size, each through its map."""
    side = len(images[0])
    spread = interpolation(side, GRID)
    nodes = maps * np.float32(side / SIDE) + np.float32((side - 1) / 2)
    sampled = np.empty((len(images), *images[0].shape), "f4")
    for image, rows, out in zip(images, nodes @ spread.T, sampled, strict=True):
        cv2.remap(image, *(spread @ rows)[::-1], cv2.INTER_LINEAR, dst=out)
    return sampled


def lucas_kanade(
    fixed: Array, moving: Array, inverses: Array, bends: Array, windows: Sequence[float]
) -> Array:
    """Improve the bends that lay moving images on fixed ones [1]_.

    Parameters
    ----------
    fixed, moving : (K, M, M) float32 arrays
        From `band_pass`.
    inverses : (K, 2, 3) float32 array
        The inverse of each moving canvas's pose.
    bends : (K, 2, 2, GRID, GRID) float32 array
        The affine and the local part of each bend, whose sum `posed_maps` takes.
    windows
        For each step, the sigma of its window in nodes; 0 fits one affine map to the whole.
    """
    whole, local = bends[:, 0], bends[:, 1]
    down, across = gradients(fixed, fixed.shape[1] / SIDE)
    tensor = pool_products((down, down), (down, across), (across, across))
    inverse = {
        window: _local_inverse(smooth(tensor, window)) if window else _affine_inverse(tensor)
        for window in set(windows)
    }
    for window in windows:
        error = sample(moving, posed_maps(inverses, whole + local))
        np.subtract(fixed, error, out=error)
        pull = GAIN * pool_products((error, down), (error, across))
        if window:
            step = np.einsum("ijkrc,kjrc->kirc", inverse[window], smooth(pull, window))
            local = smooth(local + step, STIFFNESS)
        else:
            terms = (pull.reshape(len(pull), 2, -1) @ _AFFINE.T).reshape(-1, 1, 6) @ inverse[0]
            whole = whole + (terms.reshape(-1, 2, 3) @ _AFFINE).reshape(pull.shape)
    return np.stack([whole, local], axis=1)


def nearest_poses(maps: Array, weights: Array, mirrored: Array) -> Array:
    """Return ``(K, 4)``: the angle, shifts and scale of the pose nearest to each map."""
    weights = weights.reshape(len(maps), -1) + 1e-12
    weights /= weights.sum(axis=1, keepdims=True)
    faces = np.where(mirrored, -1, 1)[:, None, None]
    source = (maps[:, 0] + 1j * faces * maps[:, 1]).reshape(len(maps), -1)
    target = (NODES[0] + 1j * NODES[1]).ravel()
    source_centre, target_centre = (weights * source).sum(axis=1), weights @ target
    source -= source_centre[:, None]
    turn = (weights * target * source.conj()).sum(axis=1)
    scale = np.abs(turn) / ((weights * np.abs(source) ** 2).sum(axis=1) + 1e-9)
    shift = target_centre - np.exp(1j * np.angle(turn)) * source_centre
    return np.column_stack([np.angle(turn, deg=True), shift.real, shift.imag, scale])


def _local_inverse(tensor: Array) -> Array:
    damping = LOCAL_DAMPING * (tensor[:, 0] + tensor[:, 2]).mean(axis=(1, 2), keepdims=True) + 1e-9
    down, mixed, across = tensor[:, 0] + damping, tensor[:, 1], tensor[:, 2] + damping
    return np.array([[across, -mixed], [-mixed, down]]) / (down * across - mixed * mixed)


def _affine_inverse(tensor: Array) -> Array:
    blocks = (tensor.reshape(-1, 3, 1, GRID * GRID) * _AFFINE) @ _AFFINE.T
    normal = blocks[:, [[0, 1], [1, 2]]].transpose(0, 1, 3, 2, 4).reshape(-1, 6, 6)
    damping = AFFINE_DAMPING * (normal[:, :1, :1] + normal[:, 3:4, 3:4]) + 1e-9
    return np.linalg.inv(normal + damping * np.eye(6, dtype="f4"))


@cache
def _gaussian(side: int, sigma: float) -> Array:
    kernel = np.exp(-(np.subtract.outer(np.arange(side), np.arange(side)) ** 2) / (2 * sigma**2))
    kernel[kernel < 1e-6] = 0  # subnormal numbers are slow
    return (kernel / kernel.sum(axis=1, keepdims=True)).astype("f4")


@cache
def interpolation(side: int, nodes: int) -> Array:
    """Return the (side, nodes) matrix that interpolates, and at the edges extends, linearly."""
    places = (np.arange(side) + 0.5) * nodes / side - 0.5
    before = np.clip(places.astype(int), 0, nodes - 2)
    matrix = np.zeros((side, nodes), "f4")
    matrix[np.arange(side), before] = 1 - (places - before)
    matrix[np.arange(side), before + 1] = places - before
    return matrix
