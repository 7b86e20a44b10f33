"""Operations on masks whose cost does not grow with their radius.

They run on every series, to see whether its slides should be split. scikit-image's equivalents
take two to ten times as long, and a third of a second to import.
"""

import cv2
import numpy as np

from slide_sequencer.model import Array
from slide_sequencer.tissue.background import rim

#: A piece on the image's rim that is less than this share as thick as the tissue is a slide edge.
SLIDE_EDGE = 0.35


def side_of(plane: Array) -> float:
    """Return the side of the square with a plane's area, which lengths are shares of."""
    return float(np.sqrt(plane.shape[0] * plane.shape[1]))


def blur(plane: Array, sigma: float) -> Array:
    """Smooth a plane with a Gaussian, if `sigma` is above 0."""
    return cv2.GaussianBlur(plane, (0, 0), sigma) if sigma else plane


def depth(mask: Array) -> Array:
    """Return each pixel's distance to the nearest pixel outside a mask."""
    return cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, 5)


def grow(mask: Array, radius: float) -> Array:
    """Dilate a mask by a disk."""
    return depth(~mask) <= radius


def thickness(mask: Array) -> Array:
    """Return `depth`, with the rim of the image counted as outside."""
    return depth(np.pad(mask, 1))[1:-1, 1:-1]


def label(mask: Array, *, connectivity: int = 8) -> tuple[Array, Array]:
    """Return the pieces of a mask, numbered from 1, and their areas; the background's is 0."""
    count, labels = cv2.connectedComponents(mask.view(np.uint8), connectivity=connectivity)
    # Several times faster than OpenCV's own statistics, or than counting the background too.
    return labels, np.bincount(labels[mask], minlength=count)


def drop_small(mask: Array, share: float) -> Array:
    """Drop the pieces below a share of the largest one's area."""
    labels, areas = label(mask)
    return (areas >= max(1, share * areas.max())).take(labels)


def drop_slide_edges(mask: Array) -> Array:
    """Drop the thin pieces that run into the rim of the image."""
    if not rim(mask).any():
        return mask
    labels, areas = label(mask)
    inside = thickness(mask)
    kept = areas > 0
    kept[rim(labels)] = False
    kept[labels[inside > SLIDE_EDGE * inside.max()]] = True
    return kept[labels]


def fill_holes(mask: Array, largest: float = np.inf) -> Array:
    """Fill the enclosed holes of a mask, up to an area of `largest` pixels."""
    labels, areas = label(~mask, connectivity=4)
    filled = areas <= largest
    filled[rim(labels)] = False
    return mask | filled.take(labels)


def nearest(labels: Array) -> tuple[Array, Array]:
    """Return, for each pixel, the nearest label other than 0 and the distance to it."""
    distance, source = cv2.distanceTransformWithLabels(
        (labels == 0).view(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    return np.concatenate(([0], labels[labels != 0]))[source], distance
