"""The labels on one plane, kept without loss through any number of poses.

Turning a picture of labels by anything but quarter turns loses pixels. So what the user paints
is kept as a coat on the grid where it was painted, and the plane is drawn afresh from its coats.
"""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from slide_sequencer.model import Array, Coat, Region, Transform
from slide_sequencer.model.drawing import shift_matrix
from slide_sequencer.model.transform import SIDE_POINTS, edge
from slide_sequencer.readers.pyramid import area
from slide_sequencer.stack.drawing import places


def draw(coats: Sequence[Coat], plane: Array, transform: Transform) -> Array:
    """Draw coats on an empty ``(rows, columns)`` plane, to which `transform` maps their own."""
    for coat in coats:
        low, high = _reach(coat, transform)
        top, left = (max(0, math.floor(end)) for end in low)
        bottom, right = (max(0, math.ceil(end) + 1) for end in high)
        if not (target := plane[top:bottom, left:right]).size:
            continue
        values, painted = coat.unpack()
        # Warping the pixels' numbers in place of their values serves every integer type alike.
        numbers = np.where(painted, np.arange(values.size, dtype=float).reshape(coat.shape), -1)
        block = slice(top, top + target.shape[0]), slice(left, left + target.shape[1])
        sources = _resampled(numbers, coat, transform, block)
        hit = sources >= 0
        target[hit] = values.ravel()[sources[hit].astype(np.intp)]
    return plane


def _resampled(numbers: Array, coat: Coat, transform: Transform, block: Region) -> Array:
    if coat.warp != transform.pixel_warp:
        side = max(transform.shape) * transform.scale / 2
        shown = places(lambda at: coat.from_plane(transform.inverse(at)), block, side)
        return cv2.remap(numbers, shown, None, cv2.INTER_NEAREST, borderValue=-1)
    matrix = shift_matrix(-block[0].start, -block[1].start) @ transform.matrix @ coat.matrix
    across_first, size = matrix[np.ix_((1, 0), (1, 0, 2))], area(block)[::-1]
    return cv2.warpAffine(numbers, across_first, size, flags=cv2.INTER_NEAREST, borderValue=-1)


def repainted(coats: Sequence[Coat], plane: Array, transform: Transform) -> tuple[Coat, ...]:
    """Return coats that `draw` as `plane`, and lack all that was erased or painted over on it."""
    shown = draw(coats, np.zeros_like(plane), transform)
    changed = plane != shown
    if not changed.any():
        return tuple(coats)
    if not plane.any():
        return ()
    gone = np.setdiff1d(shown[changed], plane)
    others = [coat for coat in coats if not _on_grid(coat, transform, plane.shape)]
    scraped = (_scraped(coat, transform, plane, changed, gone) for coat in others)
    below = [coat for coat in scraped if coat]
    painted = plane != draw(below, np.zeros_like(plane), transform)
    top = Coat.cropped(plane, painted, np.linalg.inv(transform.matrix), transform.pixel_warp)
    return tuple(filter(None, [*below, top]))


def _scraped(
    coat: Coat, transform: Transform, plane: Array, changed: Array, gone: Array
) -> Coat | None:
    """Take off a coat the pixels that were changed on another grid, and the labels that are gone.

    A pixel near a change stays only if the plane still has its label close by. Otherwise those
    that fall between the pixels of the plane would come back as specks.
    """
    values, painted = coat.unpack()
    shown = transform.forward(coat.on_plane(np.argwhere(painted)))
    own, (rows, columns) = values[painted], np.rint(shown).astype(int).T + 1
    within = (rows >= 0) & (rows < plane.shape[0] + 2) & (columns >= 0)
    within &= columns < plane.shape[1] + 2
    rows, columns = rows[within] + 1, columns[within] + 1
    plane, changed = np.pad(plane, 2), np.pad(changed, 2)
    near = cv2.dilate(changed.view(np.uint8), np.ones((3, 3), np.uint8))[rows, columns] > 0
    touched, rows, columns = np.flatnonzero(within)[near], rows[near], columns[near]
    steps = [(down, across) for down in (-1, 0, 1) for across in (-1, 0, 1)]
    close = np.any([plane[rows + y, columns + x] == own[touched] for y, x in steps], axis=0)
    stays = ~np.isin(own, gone) | (own == 0)
    stays[touched] &= close & ~changed[rows, columns]
    if stays.all():
        return coat
    left = np.zeros_like(painted)
    left[painted] = stays
    return Coat.cropped(values, left, coat.matrix, coat.warp)


def _on_grid(coat: Coat, transform: Transform, shape: tuple[int, ...]) -> bool:
    """Whether a plane shows every pixel of a coat as it is, so that it can take its place."""
    matrix = transform.matrix @ coat.matrix
    whole = np.allclose(matrix, shift_matrix(*np.rint(matrix[:2, 2])), rtol=0, atol=1e-6)
    if not whole or coat.warp != transform.pixel_warp:
        return False
    low, high = _reach(coat, transform)
    return bool((low > -1).all() and (high < shape).all())


def _reach(coat: Coat, transform: Transform) -> tuple[Array, Array]:
    """Return the least and greatest ``(row, column)`` of a coat's outer edges."""
    outline = transform.forward(coat.on_plane(edge(4 * SIDE_POINTS) * coat.shape - 0.5))
    return outline.min(axis=0), outline.max(axis=0)
