"""The four shape features of the SOM paper (section 2)."""

import cv2
import numpy as np
from skimage.measure import label, regionprops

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
    if not mask.any():
        return np.zeros(len(FEATURES))
    (tissue,) = regionprops(mask.astype(np.uint8))
    areas = sorted(piece.num_pixels for piece in regionprops(label(mask)))
    points = tissue.coords
    # `feret_diameter_max` takes several times as long as all the rest.
    hull = cv2.convexHull(points.astype(np.int32))[:, 0]
    return np.array(
        [
            sum(areas[-2:]) / (rows * columns),
            np.hypot(*(points - points.mean(axis=0)).T).mean() / rows,
            np.linalg.norm(hull[:, None] - hull, axis=2).max() / rows,
            tissue.eccentricity,
        ]
    )
