"""Outlines of the sections on a slide: polygons of ``(x, y)``, with pixel corners at integers."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Literal

import cv2
import numpy as np

from slide_sequencer.model import Array
from slide_sequencer.tissue.background import rim
from slide_sequencer.tissue.morphology import blur, grow, label, nearest, thickness
from slide_sequencer.tissue.slide import Slide

Direction = Literal["rows", "columns", "snake"]

# Lengths are shares of a section's size, the root of its area.
#: Faint specks count as tissue where they lie densely, judged over this length.
SPECKLE = 0.025
#: What is thinner than twice this is a line, which is followed only a short way.
LINE = 0.06
#: A loose scrap of tissue this close to a section belongs to it.
SCRAP = 0.2
#: The glass kept around a section.
MARGIN = 0.1


def box(left: float, top: float, right: float, bottom: float) -> Array:
    """Return the outline of an upright rectangle."""
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)], float)


def is_box(outline: Array) -> bool:
    """Whether an outline is an upright rectangle."""
    on_bounds = (outline == outline.min(axis=0)) | (outline == outline.max(axis=0))
    return len(outline) == 4 and bool(on_bounds.all())


def area(outline: Array) -> float:
    """Return the area inside an outline."""
    return float(cv2.contourArea(outline.astype(np.float32))) if len(outline) else 0.0


def outline_sections(slide: Slide) -> list[Array]:
    """Outline each section with all its tissue and none of its neighbours'.

    An outline is a rectangle, cut back to the midline where it would show a neighbour.
    """
    count = int(slide.cores.max())
    if not count:
        return []
    size = float(np.sqrt(np.count_nonzero(slide.cores) / count))
    tissue = _claim_tissue(slide, size)
    territory, _ = nearest(tissue)
    margin = int(MARGIN * size) + 2
    outlines = []
    for number in range(1, count + 1):
        x, y, width, height = cv2.boundingRect((tissue == number).view(np.uint8))
        left, top = max(0, x - margin), max(0, y - margin)
        window = np.s_[top : y + height + margin, left : x + width + margin]
        own = territory[window] == number
        if own[tissue[window] > 0].all():
            outlines.append(box(0, 0, *own.shape[::-1]) + np.array([left, top]))
        else:
            outlines.append(_trace(own) + np.array([left, top]))
    return outlines


def _claim_tissue(slide: Slide, size: float) -> Array:
    """Give each section's number to its pale tissue and its scraps."""
    dense = blur(slide.faint.astype(np.float32), SPECKLE * size) > 0.4
    patches, areas = label(grow(thickness(dense) > LINE * size, LINE * size) | (slide.cores > 0))
    held = np.zeros((len(areas), slide.cores.max() + 1), bool)
    held[patches, slide.cores] = True
    held[:, 0] = False
    tissue = held.argmax(axis=1)[patches]
    if (shared := (held.sum(axis=1) > 1)[patches]).any():
        owner, distance = nearest(slide.cores)
        seeds = np.where(distance < MARGIN * size, owner, slide.fringes)
        tissue[shared] = nearest(seeds * shared)[0][shared]
    owner, distance = nearest(tissue)
    scraps = np.zeros(len(areas), bool)
    scraps[patches[distance < SCRAP * size]] = True
    scraps[rim(patches)] = scraps[0] = False
    wisps = dense & (distance < LINE * size)
    return np.where(scraps[patches] | wisps | (tissue > 0), owner, 0)


def _trace(inside: Array) -> Array:
    """Return one polygon around an area; a line of no width leads to each further part."""
    corners = cv2.dilate(np.pad(inside, (0, 1)).view(np.uint8), np.ones((2, 2), np.uint8))
    contours, _ = cv2.findContours(corners, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    first, *others = (cv2.approxPolyDP(c, 1.0, closed=True).reshape(-1, 2) for c in contours)
    detours = [part for other in others for part in (other, other[:1], first[-1:])]
    return np.vstack([first, *detours]).astype(float)


def in_reading_order(outlines: Sequence[Array], direction: Direction = "rows") -> list[Array]:
    """Sort outlines from the top left: row by row, column by column, or to and fro along rows."""
    along, across = (1, 0) if direction == "columns" else (0, 1)

    def middle(outline: Array, axis: int) -> float:
        return float(outline[:, axis].min() + outline[:, axis].max()) / 2

    lines: list[list[Array]] = []
    for outline in sorted(outlines, key=lambda outline: middle(outline, across)):
        # Comparing with the last one alone lets a row run askew.
        last = lines[-1][-1] if lines else outline
        reach = max(np.ptp(o[:, across]) for o in (last, outline)) / 2
        if not lines or middle(outline, across) - middle(last, across) > reach:
            lines.append([])
        lines[-1].append(outline)
    return [
        outline
        for number, line in enumerate(lines)
        for outline in sorted(
            line, key=lambda o: middle(o, along), reverse=direction == "snake" and number % 2 == 1
        )
    ]


def merged(outlines: Sequence[Array]) -> Array:
    """Return the convex outline around several."""
    return cv2.convexHull(np.vstack(outlines).astype(np.float32)).reshape(-1, 2).astype(float)


def cut_along(outline: Array, start: Array, end: Array) -> list[Array]:
    """Return the parts of an outline on either side of a line, or itself if the line misses it."""
    polygon = outline.astype(np.float32)
    if all(cv2.pointPolygonTest(polygon, p, False) <= 0 for p in np.linspace(start, end).tolist()):
        return [outline]
    across, down = end - start
    sides = (outline - start) @ (down, -across)
    parts = []
    for side in (sides, -sides):
        part = []
        for previous, index in pairwise(range(-1, len(outline))):
            if side[previous] * side[index] < 0:
                share = side[previous] / (side[previous] - side[index])
                part.append(outline[previous] + share * (outline[index] - outline[previous]))
            if side[index] >= 0:
                part.append(outline[index])
        parts.append(np.array(part))
    return parts if sides.any() else [outline]
