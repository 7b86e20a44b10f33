"""Tell pen marks and opaque dirt on a slide from its tissue."""

import cv2
import numpy as np

from slide_sequencer.model import Array
from slide_sequencer.tissue.background import rim

#: A stroke is thinner than this share of the image's longer side, and solid tissue is thicker.
THICKEST_STROKE = 1 / 16
#: Ink lies at least this far in optical density from every strength of the tissue's colour.
FOREIGN_DENSITY = 0.4
#: More than this share of a mark's border is glass; a stained rim of the tissue has only half.
ON_GLASS = 0.6
#: A mark that is denser than this may run over the tissue for most of its length.
OPAQUE_DENSITY = 2.0
#: Thin tissue may have this optical density, however pale the solid tissue is.
DENSEST_TISSUE = 0.9
#: On dark glass, ink glows in a colour whose cosine with the tissue's is below this,
FOREIGN_GLOW = 0.9
#: and this share of a mark lies well beyond the tissue's convex hull, which a stained rim does not.
BEYOND = 0.6

_DENSITY = -np.log((np.arange(256, dtype="f4") + 4) / 259)


def find_ink(image: Array, darkness: Array) -> Array:
    """Find thin marks that lie on the glass, in a colour that the solid tissue lacks.

    Parameters
    ----------
    image : (M, N, C) uint8 array
        Grey or colour.
    darkness : (M, N) float32 array
        How much darker than the glass each pixel is, as a share of the full range.

    Returns
    -------
    (M, N) bool array
        With a margin. False throughout where no tissue is solid.
    """
    width = int(THICKEST_STROKE * max(darkness.shape)) | 1
    smooth = cv2.GaussianBlur(darkness, (0, 0), 1)
    opened = cv2.morphologyEx(smooth, cv2.MORPH_OPEN, np.ones((width, width), "u1"), borderValue=0)
    solid = opened > max(opened.max() / 3, 0.01)
    if not solid.any() or solid.mean() > 0.9 or darkness.max() < 0.3:
        return np.zeros(darkness.shape, bool)
    # A row for each channel: NumPy is several times slower along a short last axis.
    density = cv2.LUT(np.array(cv2.split(image)).reshape(-1, darkness.size), _DENSITY)
    density -= np.median(_DENSITY[rim(image)], axis=0)[:, None]
    tissue = density.take(np.flatnonzero(solid)[::3], axis=1)
    colour = np.median(tissue, axis=1)
    colour /= np.linalg.norm(colour) + 1e-6
    densest = max(1.6 * np.median(colour @ tissue), DENSEST_TISSUE * len(colour) ** 0.5)
    rest = density - colour[:, None] * np.clip(colour @ density, 0, densest)
    strangeness = np.sqrt((rest * rest).mean(axis=0)).reshape(darkness.shape) / FOREIGN_DENSITY
    foreign = strangeness > 1
    if not foreign.any():
        return foreign
    count, marks = cv2.connectedComponents(foreign.view("u1"))
    near, around = (cv2.dilate(marks.astype("u2"), None, iterations=k) for k in (2, 3))
    border = near == 0
    glass = np.abs(darkness) < np.median(darkness[solid]) / 3
    on_glass, length = (np.bincount(around[border & at], None, count) for at in (glass, True))
    # A strongly stained rim is only just foreign, and ink is so throughout.
    plainly, opaque = (
        np.bincount(marks[foreign], np.where(test[foreign.ravel()], 1, -1), count) > 0
        for test in (strangeness.ravel() > 1.5, density.max(axis=0) > OPAQUE_DENSITY)
    )
    ink = plainly & (on_glass > np.where(opaque, ON_GLASS / 3, ON_GLASS) * length)
    ink[0] = False
    return ink[near]


def find_glowing_ink(image: Array) -> Array:
    """Find strokes on dark glass that lie around or beside the tissue, in another colour.

    Parameters
    ----------
    image : (M, N, C) array
        With the tissue in its middle.

    Returns
    -------
    (M, N) bool array
        With a margin.
    """
    rows, columns = image.shape[:2]
    glow = (np.moveaxis(image, 2, 0) - np.median(rim(image), axis=0)[:, None, None]).clip(0)
    middle = np.s_[..., rows // 4 : rows - rows // 4, columns // 4 : columns - columns // 4]
    colour, strength = glow[middle].sum(axis=(1, 2)), np.sqrt((glow * glow).sum(axis=0))
    lit = strength > np.quantile(strength[middle], 0.95) / 2
    foreign = np.tensordot(colour, glow, 1) < FOREIGN_GLOW * np.linalg.norm(colour) * strength
    own = cv2.findNonZero(cv2.medianBlur((lit & ~foreign).view("u1"), 3))
    if own is None or not (foreign := (foreign & lit).view("u1")).any():
        return np.zeros(lit.shape, bool)
    width = int(THICKEST_STROKE * max(rows, columns)) | 1
    hull = cv2.fillConvexPoly(np.zeros_like(foreign), cv2.convexHull(own), 1)
    hull = cv2.dilate(hull, None, iterations=width // 2)
    thick = cv2.erode(foreign, None, iterations=width // 2)
    count, marks, stats, _ = cv2.connectedComponentsWithStats(foreign)
    inside, solid = (np.bincount(marks[part > 0], None, count) for part in (hull, thick))
    long = stats[:, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]].max(axis=1) > width
    ink = long & (solid == 0) & (inside < (1 - BEYOND) * stats[:, cv2.CC_STAT_AREA])
    ink[0] = False
    return cv2.dilate(ink[marks].view("u1"), None, iterations=2) > 0
