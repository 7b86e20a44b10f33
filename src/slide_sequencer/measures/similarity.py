"""How alike two canvases are, once one is laid on the other."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from slide_sequencer.measures.canvas import SIDE, band, blur, resize
from slide_sequencer.measures.flow import nearest_rigid, pool, register, rigid_maps, sample, smooth
from slide_sequencer.model import Array, Pose

#: What `compare` returns for a pair: three measures up to 1, and the refined rigid pose.
MATCH = np.dtype([("fine", "f4"), ("medium", "f4"), ("layout", "f4"), ("pose", "f4", 3)])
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
    """

    pyramid: tuple[Array, ...]
    orientations: Array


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
    )


def compare(fixed: Description, moving: Sequence[Description], poses: Sequence[Pose]) -> Array:
    """Compare several canvases, each in a rough pose, with one.

    Returns
    -------
    matches : (K,) array of `MATCH`
        ``fine`` and ``medium`` are the shared share of detail after a smooth bend. They are
        squared local correlations, averaged over the tissue that both sections have, so a tear
        or a missing lobe costs little. ``layout`` is the correlation of orientations in the
        rigid pose, which still ranks sections that lie too far apart to share detail.
    """
    inverses = np.linalg.inv([pose.matrix for pose in poses]).astype("f4")
    maps = register(fixed.pyramid, [other.pyramid for other in moving], inverses)
    matches = np.empty(len(poses), MATCH)
    for level, name in enumerate(("fine", "medium")):
        bent = sample([other.pyramid[level] for other in moving], maps)
        shared, weights = _shared_detail(fixed.pyramid[level], bent)
        matches[name] = (shared * weights).sum(axis=(1, 2)) / (weights.sum(axis=(1, 2)) + 1e-9)
    mirrored = np.array([pose.mirrored for pose in poses])
    matches["pose"] = nearest_rigid(maps, shared * weights, mirrored)

    laid = sample([other.orientations for other in moving], rigid_maps(inverses))
    laid[mirrored, ..., 1] *= -1
    doubled = laid[..., :2].view("c8")
    doubled *= np.exp(-2j * np.radians([pose.angle for pose in poses]))[:, None, None, None]
    fields = np.concatenate([fixed.orientations[None], laid])
    fields[..., 2] -= fields[..., 2].mean(axis=(1, 2), keepdims=True)
    fields = fields.reshape(len(fields), -1)
    norms = np.sqrt(np.einsum("ij,ij->i", fields, fields)) + 1e-9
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
