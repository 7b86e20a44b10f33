"""Outlines between the sections, by interpolating distances to them.

References
----------
Raya and Udupa (1990), Shape-based interpolation of multidimensional objects, doi:10.1109/42.52980
"""

from statistics import NormalDist

import cv2
import numpy as np

from slide_sequencer.model import Array
from slide_sequencer.tissue.morphology import depth

#: Outlines are smoothed over this many pixels.
ROUNDING = 0.8
#: A Gaussian is sampled at these multiples of its width, which have equal weights.
_GAUSSIAN = np.array([NormalDist().inv_cdf((k + 0.5) / 15) for k in range(15)])


def signed_distance(cover: Array) -> Array:
    """Return the pixels from each pixel to the outline, which are positive inside it.

    Parameters
    ----------
    cover : (M, N) float32 array
        The share of each pixel that is inside. All beyond the array is outside.
    """
    cover = np.pad(cover, 1)
    inside, far = cover >= 0.5, np.float32(sum(cover.shape))
    distance = np.where(inside, depth(inside) - 0.5, 0.5 - np.minimum(depth(~inside), far))
    distance = np.where(np.abs(distance) < 1, cover - np.float32(0.5), distance)
    return cv2.GaussianBlur(distance, (0, 0), ROUNDING)[1:-1, 1:-1]


def close_ends(distances: Array) -> None:
    """Make (P, M, N) distances end halfway to each plane that has nothing inside, in place."""
    empty = distances.max(axis=(1, 2)) <= 0
    for at in np.flatnonzero(empty):
        beside = [k for k in (at - 1, at + 1) if 0 <= k < len(empty) and not empty[k]]
        if beside:
            distances[at] = -np.abs(distances[beside].max(axis=0)) - 1e-3


def without_spikes(distances: Array) -> Array:
    """Return (P, M, N) distances with each inner plane the median of it and its neighbours."""
    medians = distances.copy()
    for at in range(1, len(distances) - 1):
        before, own, after = distances[at - 1 : at + 2]
        medians[at] = own.clip(np.minimum(before, after), np.maximum(before, after))
    return medians


def blending(known: Array, wanted: Array, width: float = 0) -> Array:
    """Return the (W, K) weights that interpolate planes linearly, and then smooth them.

    Parameters
    ----------
    known, wanted : (K,) and (W,) arrays
        Ascending depths. Beyond the known ones, the nearest counts.
    width
        The standard deviation of the smoothing, in the same unit.
    """
    weights, rows = np.zeros((len(wanted), len(known) + 1), np.float32), np.arange(len(wanted))
    for offset in _GAUSSIAN * width if width else [0]:
        at = np.interp(wanted + offset, known, np.arange(len(known)))
        weights[rows, at.astype(int)] += 1 - at % 1
        weights[rows, at.astype(int) + 1] += at % 1
    return weights[:, :-1] / weights.sum(axis=1, keepdims=True)


def blend(weights: Array, planes: Array) -> Array:
    """Apply `blending` to (K, ...) planes, of which only those with a weight are touched."""
    used = np.flatnonzero(weights.any(axis=0))
    kind = np.result_type(planes.dtype, np.float32)
    return np.tensordot(weights[:, used], planes[used].astype(kind, copy=False), 1)
