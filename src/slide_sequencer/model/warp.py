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
        return points + self._offsets_at(_as_complex(points)).view(float)

    def forward(self, points: Array) -> Array:
        """Return where ``(..., 2)`` points of the section lie once it is warped."""
        wanted = _as_complex(points).ravel()
        found, open_ = wanted.copy(), np.arange(len(wanted))
        for _ in range(MOST_STEPS):  # Offsets change more slowly than places, so this converges.
            some = found[open_]
            found[open_] = better = wanted[open_] - self._offsets_at(some)
            open_ = open_[np.abs(better - some) > TOLERANCE]
            if not len(open_):
                break
        return found.view(float).reshape(np.shape(points))

    def _offsets_at(self, places: Array) -> Array:
        """Return the offsets at some places. Both are complex, with rows as the real part."""
        (top, left, bottom, right), (rows, columns) = self.box, self.shape
        # These two pass over NaN.
        down = np.fmin(np.fmax((places.real - top) / (bottom - top), 0), 1) * (rows - 1)
        across = np.fmin(np.fmax((places.imag - left) / (right - left), 0), 1) * (columns - 1)
        row, column = (
            np.minimum(down, rows - 2).astype(int),
            np.minimum(across, columns - 2).astype(int),
        )
        nodes, at, share = np.frombuffer(self.data, "<c8"), row * columns + column, across - column
        upper, lower = (nodes[k] + share * (nodes[k + 1] - nodes[k]) for k in (at, at + columns))
        return upper + (down - row) * (lower - upper)


def _as_complex(points: Array) -> Array:
    return np.ascontiguousarray(points, float).view(complex)
