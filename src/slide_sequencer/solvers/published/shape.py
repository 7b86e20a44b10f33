"""The four shape features of the SOM paper (section 2)."""

import cv2
import numpy as np

from slide_sequencer.model import Array

#: The features by the paper's symbols, in the order in which `shape_features` returns them.
FEATURES = {
    "A": "Area, as a share of the frame",
    "MCD": "Mean distance to the centre of gravity, as a share of the frame's height",
    "MPD": "Maximal perimeter distance (diameter), as a share of the frame's height",
    "E": "Eccentricity of the best-fit ellipse",
}


def shape_features(mask: Array, *, frame: tuple[float, float] | None = None) -> Array:
    """Measure a silhouette in ways that do not depend on its rotation, face or place.

    Parameters
    ----------
    mask : (M, N) bool array
        As in the paper, the area is that of its two largest pieces.
    frame
        The rows and columns, in the mask's pixels, that areas and lengths are divided by;
        by default the mask's own. Sections are comparable only if they share one frame.

    Returns
    -------
    (4,) float array
        A, MCD, MPD and E, as in `FEATURES`; zeros for an empty mask.
    """
    rows, columns = frame or mask.shape
    points = np.argwhere(mask)
    if not len(points):
        return np.zeros(len(FEATURES))
    centred = points - points.mean(axis=0)
    areas = cv2.connectedComponentsWithStats(mask.astype(np.uint8))[2][1:, cv2.CC_STAT_AREA]
    hull = cv2.convexHull(points.astype(np.int32))[:, 0]
    # A pixel is a unit square, whose own variance of 1/12 keeps both axes above zero.
    minor, major = np.linalg.eigvalsh(centred.T @ centred / len(points)) + 1 / 12
    return np.array(
        [
            np.sort(areas)[-2:].sum() / (rows * columns),
            np.hypot(*centred.T).mean() / rows,
            np.linalg.norm(hull[:, None] - hull, axis=2).max() / rows,
            np.sqrt(1 - minor / major),
        ]
    )
