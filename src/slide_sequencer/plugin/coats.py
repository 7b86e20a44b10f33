"""The labels on one plane, kept without loss through any number of poses.

Turning a picture of labels by anything but quarter turns loses pixels. So what the user paints
is kept as a coat on the grid where it was painted, and the plane is drawn afresh from its coats.
"""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from slide_sequencer.model import Array, Coat, SectionId
from slide_sequencer.plugin.heirs import Heir, Heirs


def draw(coats: Sequence[Coat], plane: Array, matrix: Array) -> Array:
    """Draw coats on an empty ``(rows, columns)`` plane, to which `matrix` maps their own."""
    for coat in coats:
        to_plane = matrix @ coat.matrix
        low, high = _reach(coat, to_plane)
        top, left = (max(0, math.floor(edge)) for edge in low)
        bottom, right = (max(0, math.ceil(edge) + 1) for edge in high)
        if not (target := plane[top:bottom, left:right]).size:
            continue
        values, painted = coat.unpack()
        # Warping the pixels' numbers in place of their values serves every integer type alike.
        numbers = np.where(painted, np.arange(values.size, dtype=float).reshape(coat.shape), -1)
        across_first = (_shift(-top, -left) @ to_plane)[np.ix_((1, 0), (1, 0, 2))]
        sources = cv2.warpAffine(
            numbers, across_first, target.shape[::-1], flags=cv2.INTER_NEAREST, borderValue=-1
        )
        hit = sources >= 0
        target[hit] = values.ravel()[sources[hit].astype(np.intp)]
    return plane


def repainted(coats: Sequence[Coat], plane: Array, matrix: Array) -> tuple[Coat, ...]:
    """Return coats that `draw` as `plane`, and lack all that was erased or painted over on it."""
    shown = draw(coats, np.zeros_like(plane), matrix)
    changed = plane != shown
    if not changed.any():
        return tuple(coats)
    if not plane.any():
        return ()
    gone = np.setdiff1d(shown[changed], plane)
    others = [coat for coat in coats if not _on_grid(coat, matrix @ coat.matrix, plane.shape)]
    scraped = (_scraped(coat, matrix @ coat.matrix, plane, changed, gone) for coat in others)
    below = [coat for coat in scraped if coat]
    painted = plane != draw(below, np.zeros_like(plane), matrix)
    return tuple(filter(None, [*below, _cropped(plane, painted, np.linalg.inv(matrix))]))


def shared_out(coat: Coat, heirs: list[Heir]) -> dict[SectionId, Coat]:
    """Return each heir's part of a coat, in the heir's own pixels."""
    values, painted = coat.unpack()
    owners = np.full(coat.shape, -1)
    owners[painted] = Heirs.nearest(heirs, *_mapped(painted, coat.matrix))
    parts = {
        section: _cropped(values, owners == index, _shift(-top, -left) @ coat.matrix)
        for index, (section, (top, left), _) in enumerate(heirs)
    }
    return {section: part for section, part in parts.items() if part}


def _scraped(coat: Coat, matrix: Array, plane: Array, changed: Array, gone: Array) -> Coat | None:
    """Take off a coat the pixels that were changed on another grid, and the labels that are gone.

    A pixel near a change stays only if the plane still has its label close by. Otherwise those
    that fall between the pixels of the plane would come back as specks.
    """
    values, painted = coat.unpack()
    own, (rows, columns) = values[painted], np.rint(_mapped(painted, matrix)).astype(int) + 1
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
    return _cropped(values, left, coat.matrix)


def _cropped(values: Array, painted: Array, matrix: Array) -> Coat | None:
    left, top, width, height = cv2.boundingRect(painted.view(np.uint8))
    box = np.s_[top : top + height, left : left + width]
    return Coat.of(values[box], painted[box], matrix @ _shift(top, left)) if width else None


def _on_grid(coat: Coat, matrix: Array, shape: tuple[int, ...]) -> bool:
    """Whether a plane shows every pixel of a coat as it is, so that it can take its place."""
    if not np.allclose(matrix, _shift(*np.rint(matrix[:2, 2])), rtol=0, atol=1e-6):
        return False
    low, high = _reach(coat, matrix)
    return bool((low > -1).all() and (high < shape).all())


def _reach(coat: Coat, matrix: Array) -> tuple[Array, Array]:
    """Return the least and greatest ``(row, column)`` of a coat's outer edges."""
    rows, columns = np.subtract(coat.shape, 0.5)
    corners = matrix[:2] @ [[-0.5, -0.5, rows, rows], [-0.5, columns, -0.5, columns], [1] * 4]
    return corners.min(axis=1), corners.max(axis=1)


def _mapped(mask: Array, matrix: Array) -> Array:
    """Return the rows and the columns to which the pixels of a mask are mapped."""
    return matrix[:2, :2] @ np.nonzero(mask) + matrix[:2, 2:]


def _shift(rows: float, columns: float) -> Array:
    return np.array([[1, 0, rows], [0, 1, columns], [0, 0, 1.0]])
