"""Labels that follow their sections without loss.

Turning a picture of labels by anything but quarter turns loses pixels. So what the user paints
is kept on the grid where it was painted, and each plane is drawn afresh from that.
"""

import math
import zlib
from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np
from napari.layers import Labels

from slide_sequencer.model import Array
from slide_sequencer.plugin.geometry import Geometry, PlaneKey


class _Coat(NamedTuple):
    """What was painted while a section lay in one pose, and the map to the section's pixels."""

    values: Array
    painted: Array
    to_section: Array


@dataclass
class _Painting:
    """The coats on one section, and the checksum of the plane that was last drawn from them."""

    coats: list[_Coat] = field(default_factory=list)
    drawn: int | None = None

    def absorb(self, plane: Array, matrix: Array) -> None:
        """Keep what was painted on `plane` since it was drawn."""
        if _checksum(plane) == self.drawn:
            return
        expected = np.zeros_like(plane)
        self.draw(expected, matrix)
        painted = plane != expected
        left, top, width, height = cv2.boundingRect(painted.view(np.uint8))
        if width:
            box = np.s_[top : top + height, left : left + width]
            to_section = np.linalg.inv(matrix) @ _shift(top, left)
            self.coats.append(_Coat(plane[box].copy(), painted[box].copy(), to_section))

    def draw(self, plane: Array, matrix: Array) -> None:
        """Draw the coats on an empty plane."""
        for coat in self.coats:
            _draw(coat, plane, matrix @ coat.to_section)
        self.drawn = _checksum(plane)


class LabelsFollower:
    """Moves the planes of a Labels layer, and keeps those of absent sections."""

    def __init__(self, layer: Labels) -> None:
        self.layer = layer
        self.waiting = 0
        self._data = layer.data
        self._paintings: dict[PlaneKey, _Painting] = {}

    def carry(self, old: Geometry, new: Geometry, to_stack: Array) -> None:
        """Follow a change. The layer's data must be an array on the old stack's grid."""
        data = self.layer.data
        if data.shape != old.shape:  # Drawn on a layer that misreported its sections' sizes.
            return
        if data is not self._data:  # Replaced from outside, so only what is absent still counts.
            self._paintings = {k: p for k, p in self._paintings.items() if k not in old.positions}
        all_alike, same_canvas = old.posed_like(new), old.shape[1:] == new.shape[1:]
        moved: dict[int, Array] = {}
        cleared, redrawn = [], [key for key in new.keys if key not in old.positions]
        for position, key in enumerate(old.keys):
            plane, target = data[position], new.positions.get(key, -1)
            if all_alike and target == position and old.shape == new.shape:
                continue
            if key not in self._paintings and not plane.any():
                continue
            cleared.append(position)
            if target >= 0 and same_canvas and old.transform(key) == new.transform(key):
                moved[target] = plane.copy()
            else:
                self._paintings.setdefault(key, _Painting()).absorb(
                    plane, old.transform(key).matrix
                )
                redrawn.append(key)

        self.waiting = sum(key not in new.positions for key in self._paintings)
        redrawn = [key for key in redrawn if key in self._paintings and key in new.positions]
        if old.shape != new.shape:
            data = np.zeros(new.shape, data.dtype)
        elif cleared or redrawn:
            data[cleared] = 0
        else:
            return
        for target, plane in moved.items():
            data[target] = plane
        for key in redrawn:
            self._paintings[key].draw(data[new.positions[key]], new.transform(key).matrix)
        self._show(data)

    def _show(self, data: Array) -> None:
        layer, mode, editable = self.layer, self.layer.mode, self.layer.editable
        layer.editable = False  # Clears the brush's undo history, which goes by position.
        layer.data = data
        layer.editable, layer.mode = editable, mode
        self._data = layer.data


def _draw(coat: _Coat, plane: Array, matrix: Array) -> None:
    rows, columns = coat.values.shape
    corners = (matrix @ [[-1, -1, rows, rows], [-1, columns, -1, columns], [1, 1, 1, 1]])[:2]
    top, left = (max(0, math.floor(low)) for low in corners.min(axis=1))
    bottom, right = (max(0, math.ceil(high)) for high in corners.max(axis=1))
    target = plane[top:bottom, left:right]
    if not target.size:
        return
    # Warping the pixels' numbers in place of their values serves every integer type alike.
    numbers = np.where(coat.painted, np.arange(rows * columns, dtype=float).reshape(rows, -1), -1)
    across_first = (_shift(-top, -left) @ matrix)[np.ix_((1, 0), (1, 0, 2))]
    sources = cv2.warpAffine(
        numbers, across_first, target.shape[::-1], flags=cv2.INTER_NEAREST, borderValue=-1
    )
    hit = sources >= 0
    target[hit] = coat.values.ravel()[sources[hit].astype(np.intp)]


def _shift(rows: int, columns: int) -> Array:
    return np.array([[1, 0, rows], [0, 1, columns], [0, 0, 1.0]])


def _checksum(plane: Array) -> int:
    return zlib.crc32(np.ascontiguousarray(plane).data)
