"""Tissue masks of single sections."""

from collections.abc import Sequence
from typing import Literal

import cv2
import numpy as np

from slide_sequencer.model import Array, MaskEdit, MaskSettings
from slide_sequencer.tissue.background import find_padding, rim
from slide_sequencer.tissue.contrast import brightness_lean, edge_level, level_glass
from slide_sequencer.tissue.morphology import (
    blur,
    depth,
    drop_slide_edges,
    drop_small,
    fill_holes,
    grow,
    label,
    side_of,
)

Polarity = Literal["dark", "bright", "outlined", "everywhere"]

#: A piece below this share of the largest one's area is dust.
DUST = 0.02
#: A hole below this share of the tissue's area is small.
SMALL_HOLE = 0.01
#: Haze on the glass stays below this many times the contrast that clean glass does not reach.
HAZE = 3.0
#: It also stays below this many times the contrast at which tissue starts.
HAZE_OVER_EDGE = 1.6
#: Inside the tissue, this share of that contrast is enough to tell pale tissue from a gap.
PALE = 0.5
#: Where the glass's ripple reaches this share of the strongest contrast, there is no glass.
NO_GLASS = 0.75
#: Ripple below this share of the full range is that of an empty slide instead.
ROUGH = 0.1
#: Where its slow changes reach this share, the tissue lies in an embedding medium.
MEDIUM = 0.045
#: An outline is this many times steeper than the image's median slope.
OUTLINE_SLOPE = 2.2
#: Breaks in an outline are bridged up to this radius, as a share of the image's side.
OUTLINE_BREAK = 0.12
#: Close to the tissue, an edge with this share of the main network's area is part of an outline.
OUTLINE_PIECE = 0.04


def usual_polarity(greys: Sequence[Array]) -> Polarity:
    """Decide from a few sections of a series how its tissue differs from its surround."""
    dark = np.median([brightness_lean(level_glass(grey, dark=False)[0]) for grey in greys]) <= 0
    ripples, swells = [], []
    for grey in greys:
        contrast, floor = level_glass(grey, usually_dark=bool(dark))
        strongest = max(np.percentile(blur(contrast, 0.005 * side_of(grey)), 99), floor)
        slow = blur(rim(contrast)[None], 0.03 * side_of(grey))
        ripples.append(floor / strongest if floor > ROUGH else 0)
        swells.append(np.median(np.abs(slow)) / strongest)
    if np.median(ripples) > NO_GLASS:
        return "everywhere"
    if np.median(swells) > MEDIUM:
        return "outlined"
    return "dark" if dark else "bright"


def tissue_mask(
    grey: Array, settings: MaskSettings, *, usual: Polarity = "dark", edit: MaskEdit | None = None
) -> Array:
    """Tell tissue from glass.

    Parameters
    ----------
    grey : (M, N) float32 array
        As from `to_grey`.
    usual
        The series' polarity, as from `usual_polarity`. It counts only where `settings` leave the
        polarity open, and a section that is clearly the opposite overrules it.
    edit
        Brush strokes. What was erased plays no part in choosing the pieces.

    Returns
    -------
    (M, N) bool array
    """
    return tissue_and_faint(grey, settings, usual=usual, edit=edit)[0]


def tissue_and_faint(
    grey: Array, settings: MaskSettings, *, usual: Polarity = "dark", edit: MaskEdit | None = None
) -> Array:
    """Return the `tissue_mask`, and all that differs from the glass, however pale or small.

    One section cannot tell whether the latter is tissue, but its neighbours can.

    Returns
    -------
    (2, M, N) bool array
    """
    faint = np.zeros(grey.shape, bool)
    polarity = usual if settings.polarity == "auto" else settings.polarity
    sigma = settings.smoothing / 100 * side_of(grey)
    if polarity == "everywhere":
        mask = ~find_padding(grey)[0]
    elif polarity == "outlined":
        mask = _enclosed(blur(grey, sigma / 2), settings.threshold)
    else:
        dark = polarity == "dark"
        chosen = None if settings.polarity == "auto" else dark
        contrast, floor = level_glass(grey, dark=chosen, usually_dark=dark)
        smooth = blur(contrast, sigma)
        level = edge_level(smooth, floor) * settings.threshold
        # Without a cap, smoothing would spread a strong stain far out on the glass.
        mask = blur(np.minimum(blur(contrast, sigma / 4), 3 * level), sigma) > level
        mask = _without_haze(mask, smooth < min(HAZE * floor, HAZE_OVER_EDGE * level))
        faint = blur(np.minimum(contrast, 2 * floor), sigma) > floor * settings.threshold
        if settings.holes != "none":
            mask = _with_pale_holes(mask, smooth > PALE * floor * settings.threshold)
    strokes = edit.strokes(grey.shape) if edit else np.zeros(grey.shape, np.int8)
    mask &= strokes >= 0
    if settings.pieces != "all":
        mask = drop_small(drop_slide_edges(mask), DUST if settings.pieces == "main" else 1)
    if settings.holes != "none":
        mask = fill_holes(mask, SMALL_HOLE * mask.sum() if settings.holes == "small" else np.inf)
    return np.where(strokes == 0, [mask, mask | faint], strokes > 0)


def _without_haze(mask: Array, faint: Array) -> Array:
    """Drop faint areas that run into the rim of the image, except among the plain tissue."""
    plain = drop_small(mask & ~faint, DUST)
    if not (rim(mask & faint).any() and plain.any()):
        return mask
    hull = cv2.convexHull(cv2.findNonZero(plain.view(np.uint8)))
    among = cv2.fillConvexPoly(np.zeros(mask.shape, np.uint8), hull, 1).view(bool)
    patches, _ = label(mask & faint)
    return mask & (among | ~faint | ~np.isin(patches, rim(patches)))


def _with_pale_holes(mask: Array, pale: Array) -> Array:
    """Fill the holes that are mostly pale tissue, such as white matter, and not bare glass."""
    labels, areas = label(~mask, connectivity=4)
    filled = 2 * np.bincount(labels[pale & ~mask], minlength=len(areas)) > areas
    filled[rim(labels)] = False
    return mask | filled.take(labels)


def _enclosed(grey: Array, threshold: float) -> Array:
    """Return what the main network of edges encloses."""
    slope = np.hypot(cv2.Sobel(grey, -1, 1, 0), cv2.Sobel(grey, -1, 0, 1))
    steep = slope > threshold * OUTLINE_SLOPE * np.median(slope)
    edges, bridge = drop_small(steep, 0.3), OUTLINE_BREAK * side_of(grey)
    # A pale part may be bounded by a single line, which does not quite join the rest.
    lines, areas = label(steep)
    near = np.bincount(lines[grow(edges, bridge / 3)], minlength=len(areas)) > 0
    edges |= (near & (areas > OUTLINE_PIECE * areas.max())).take(lines)
    margin = int(bridge) + 2
    solid = fill_holes(grow(np.pad(edges, margin), bridge))
    # Shrinking further than it grew, and growing back, sheds the lines that lead away.
    return grow(depth(solid) > 1.7 * bridge, 0.7 * bridge - 3)[margin:-margin, margin:-margin]
