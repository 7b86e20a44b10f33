"""How alike two canvases are, once one is laid on the other."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from slide_sequencer.measures.canvas import SIDE, band, blur, resize, stained
from slide_sequencer.measures.flow import (
    gradients,
    nearest_rigid,
    pool,
    register,
    rigid_maps,
    sample,
    smooth,
)
from slide_sequencer.model import Array, Pose

#: What `compare` returns for a pair: measures up to 1, and the refined rigid pose.
MATCH = np.dtype(
    [
        *((name, "f4") for name in ("fine", "inner", "medium", "spots", "layout")),
        ("pose", "f4", 3),
    ]
)
#: The sigmas of the finest band, in pixels. Each further band is twice as coarse.
FINE, COARSE = 0.6, 1.45
#: Correlations are taken in windows of this sigma, in nodes of the flow's grid.
WINDOW = 1.0


class Description(NamedTuple):
    """All that `compare` needs of a canvas.

    Attributes
    ----------
    pyramid
        Band-passed images at the full side, a half and a quarter.
    orientations : (SIDE // 4, SIDE // 4, 3) array
        A dense kind of HOG: the cosine and sine of twice the gradient's angle, and its strength.
    interior : (SIDE // 4, SIDE // 4) array
        1 well inside the tissue, and 0 at its outline and beyond.
    """

    pyramid: tuple[Array, ...]
    orientations: Array
    interior: Array


def describe(canvas: Array, weight: Array) -> Description:
    """Prepare a canvas for `compare`."""
    half, half_weight = resize(blur(canvas, 0.8), SIDE // 2), resize(weight, SIDE // 2)
    coarse = sum(
        share * resize(band(half, half_weight, scale * FINE, scale * COARSE), SIDE // 4)
        for scale, share in ((1.7, 1), (4, 0.7))
    )
    medium = band(half, half_weight, 0, COARSE)
    pyramid = band(canvas, weight, FINE, COARSE), medium, coarse
    across, down = cv2.Sobel(half, -1, 1, 0), cv2.Sobel(half, -1, 0, 1)
    energy = across * across + down * down + 1e-12
    strength = np.sqrt(np.sqrt(energy)) * half_weight
    doubled = [across * across - down * down, 2 * across * down, 0.7 * energy]
    cells = cv2.blur(cv2.merge([part * strength / energy for part in doubled]), (3, 3))
    return Description(
        tuple(level / (np.std(level) + np.float32(1e-9)) for level in pyramid),
        blur(resize(cells, SIDE // 4), 0.6),
        resize(np.clip(5 * blur(stained(half * half_weight), 2) - 4, 0, 1), SIDE // 4),
    )


def compare(fixed: Description, moving: Sequence[Description], poses: Sequence[Pose]) -> Array:
    """Compare several canvases, each in a rough pose, with one.

    Returns
    -------
    matches : (K,) array of `MATCH`
        ``fine`` and ``medium`` are the share of detail that two sections have in common after a
        smooth bend: squared local correlations, averaged over the tissue that both have, so that
        a tear or a missing lobe costs little. The bend can fit almost any outline or edge to any
        other, so two measures leave those out: ``inner`` is ``fine`` away from the outline, and
        ``spots`` is the agreement of medium detail in its weakest direction. ``layout`` is the
        correlation of orientations in the rigid pose, which still ranks sections that lie too
        far apart to share detail.
    """
    inverses = np.linalg.inv([pose.matrix for pose in poses]).astype("f4")
    maps = register(fixed.pyramid, [other.pyramid for other in moving], inverses)
    matches = np.empty(len(poses), MATCH)
    fine, medium = (sample([other.pyramid[level] for other in moving], maps) for level in (0, 1))
    matches["fine"] = _mean(*_shared_detail(fixed.pyramid[0], fine))
    inside = resize(np.sqrt(fixed.interior), SIDE)
    fine *= inside
    matches["inner"] = _mean(*_shared_detail(fixed.pyramid[0] * inside, fine))
    shared, weights = _shared_detail(fixed.pyramid[1], medium)
    matches["medium"] = _mean(shared, weights)
    matches["spots"] = _mean(_shared_spots(fixed.pyramid[1], medium), weights)
    mirrored = np.array([pose.mirrored for pose in poses])
    matches["pose"] = nearest_rigid(maps, shared * weights, mirrored)

    laid = sample([other.orientations for other in moving], rigid_maps(inverses))
    laid[mirrored, ..., 1] *= -1
    doubled = laid[..., :2].view("c8")
    doubled *= np.exp(-2j * np.radians([pose.angle for pose in poses]))[:, None, None, None]
    fields = np.concatenate([fixed.orientations[None], laid])
    fields[..., 2] -= fields[..., 2].mean(axis=(1, 2), keepdims=True)
    fields = fields.reshape(len(fields), -1)
    norms = np.sqrt(np.einsum("ij,ij->i", fields, fields) + 0.01)  # a blank has no layout
    matches["layout"] = fields[1:] @ fields[0] / (norms[1:] * norms[0])
    return matches


def fit(matches: Array) -> Array:
    """Return the sum by which the poses of one pair are ranked."""
    return matches["fine"] + matches["medium"] + matches["layout"]


def _shared_detail(image: Array, others: Array) -> tuple[Array, Array]:
    """Return the squared correlation around each node, and how much detail both have there."""
    own, theirs, both = pool(image * image), pool(others * others), pool(image * others)
    shared = smooth(both, WINDOW) ** 2 / (smooth(own, WINDOW) * smooth(theirs, WINDOW) + 1e-6)
    return shared, np.sqrt(own * theirs)


def _shared_spots(image: Array, others: Array) -> Array:
    """Return the lesser eigenvalue of the gradients' correlation around each node."""
    (down, across), (downs, acrosses) = gradients(image), gradients(others)
    own, theirs, vertical, horizontal, mixed = (
        smooth(pool(product), 0.7 * WINDOW)
        for product in (
            down * down + across * across,
            downs * downs + acrosses * acrosses,
            down * downs,
            across * acrosses,
            down * acrosses + across * downs,
        )
    )
    least = vertical + horizontal - np.hypot(vertical - horizontal, mixed)
    return np.maximum(least, 0) / (np.sqrt(own * theirs) + 1e-3)


def _mean(values: Array, weights: Array) -> Array:
    return (values * weights).sum(axis=(1, 2)) / (weights.sum(axis=(1, 2)) + 1e-9)
