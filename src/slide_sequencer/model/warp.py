"""The smooth deformation that elastic alignment adds to a pose."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from slide_sequencer.model.section import Array

#: `Warp.forward` stops within this share of the section's size, or after this many steps.
TOLERANCE, MOST_STEPS = 1e-7, 100
#: Offsets are multiples of this, so that they are saved exactly in few bytes.
STEP = 2.0**-17


@dataclass(frozen=True)
class Warp:
    """Moves the points of a section within its own image, before its pose applies.

    Points are ``(row, column)`` in shares of the section's height and width, from its top left
    corner, so a warp holds at any resolution and in any pose. It is linear between the nodes of a
    regular grid, and beyond the grid it continues as at the nearest edge.

    Attributes
    ----------
    box
        Top, left, bottom and right of the grid.
    shape
        The grid's rows and columns.
    data
        The bytes of `offsets`.
    """

    box: tuple[float, float, float, float]
    shape: tuple[int, int]
    data: bytes = field(repr=False)

    @classmethod
    def from_offsets(cls, box: tuple[float, float, float, float], offsets: Array) -> "Warp":
        """Return the warp with these `offsets`."""
        return cls(
            box, offsets.shape[:2], (np.rint(offsets / STEP) * STEP + 0.0).astype("<f4").tobytes()
        )

    @property
    def offsets(self) -> Array:
        """``(rows, columns, 2)``: from each node to the point of the section shown there."""
        return np.frombuffer(self.data, "<f4").reshape(*self.shape, 2)

    def scaled(self, zoom: ArrayLike, shift: ArrayLike) -> "Warp":
        """Return it for rows and columns that are multiplied by `zoom`, and then shifted."""
        top, left, bottom, right = (np.reshape(self.box, (2, 2)) * zoom + shift).ravel().tolist()
        return Warp.from_offsets((top, left, bottom, right), self.offsets * zoom)

    def inverse(self, points: Array) -> Array:
        """Return the points of the section that are shown at ``(..., 2)`` warped points."""
        return points + self._offsets_at(points)

    def forward(self, points: Array) -> Array:
        """Return where ``(..., 2)`` points of the section lie once it is warped."""
        found = np.array(points, float).reshape(-1, 2)
        wanted, open_ = found.copy(), np.arange(len(found))
        for _ in range(MOST_STEPS):  # Offsets change more slowly than places, so this converges.
            miss = wanted[open_] - self.inverse(found[open_])
            found[open_] += miss
            open_ = open_[np.abs(miss).max(axis=1) > TOLERANCE]
            if not len(open_):
                break
        return found.reshape(np.shape(points))

    def _offsets_at(self, points: Array) -> Array:
        (first, last), cells = np.reshape(self.box, (2, 2)), np.subtract(self.shape, 1)
        places = np.nan_to_num((points - first) / (last - first)).clip(0, 1) * cells
        before = np.minimum(places.astype(int), cells - 1)
        down, across = np.moveaxis(places - before, -1, 0)
        nodes = self.offsets.view("<c8").ravel()
        at = before[..., 0] * self.shape[1] + before[..., 1]
        upper, lower = (
            nodes[k] + across * (nodes[k + 1] - nodes[k]) for k in (at, at + cells[1] + 1)
        )
        offsets = upper + down * (lower - upper)
        return np.stack([offsets.real, offsets.imag], axis=-1)
