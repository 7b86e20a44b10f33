"""Where the pixels of a section lie in a stack."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from slide_sequencer.model.pose import Pose
from slide_sequencer.model.section import Array, Region, level_shape

#: The allowance for rounding errors, in pixels.
EPSILON = 1e-6


@dataclass(frozen=True)
class Transform:
    """The map from the pixels of one section to those of a stack.

    Points are ``(row, column)``, with whole numbers at the centres of pixels. Equal transforms
    put every pixel in the same place, so one can be the key of a cache.

    Attributes
    ----------
    shape
        The rows and columns of the section.
    affine
        The first two rows of `matrix`.
    """

    shape: tuple[int, int]
    affine: tuple[tuple[float, ...], ...] = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0))

    @classmethod
    def from_pose(cls, shape: tuple[int, int], pose: Pose, scale: float = 1) -> "Transform":
        """Return the map to stack pixels that are counted from the centre of the stack.

        Parameters
        ----------
        scale
            Stack pixels per pixel of the section by their calibration. The pose's own scale
            applies as well.
        """
        row, column = (shape[0] - 1) / 2, (shape[1] - 1) / 2
        affine = (
            (scale * a, scale * b, shift - scale * (a * row + b * column))
            for a, b, shift in pose.matrix[:2].tolist()
        )
        return cls(shape, tuple(affine))

    @property
    def matrix(self) -> Array:
        """The 3 × 3 map of ``(row, column, 1)``, for libraries that draw with a matrix."""
        return np.array([*self.affine, (0.0, 0.0, 1.0)])

    @property
    def scale(self) -> float:
        """Stack pixels per pixel of the section."""
        (a, b, _), (c, d, _) = self.affine
        return abs(a * d - b * c) ** 0.5

    @property
    def keeps_pixels(self) -> bool:
        """Whether it only mirrors, makes quarter turns and shifts."""
        (a, b, _), (c, d, _) = self.affine
        linear = np.abs([a, b, c, d])
        return any(np.abs(linear - exact).max() < 1e-9 for exact in ((1, 0, 0, 1), (0, 1, 1, 0)))

    def forward(self, points: ArrayLike) -> Array:
        """Return where ``(..., 2)`` points of the section lie in the stack."""
        return _apply(self.matrix, points)

    def inverse(self, points: ArrayLike) -> Array:
        """Return where ``(..., 2)`` points of the stack lie in the section."""
        return _apply(np.linalg.inv(self.matrix), points)

    def bounds(self) -> tuple[float, float, float, float]:
        """Return top, left, bottom and right of the section's outer edges in the stack."""
        rows, columns = self.shape
        (top, bottom), (left, right) = (
            (centre - reach, centre + reach)
            for a, b, shift in self.affine
            for centre in [shift + (a * (rows - 1) + b * (columns - 1)) / 2]
            for reach in [(abs(a) * rows + abs(b) * columns) / 2]
        )
        return top, left, bottom, right

    def source(self, region: Region) -> Region | None:
        """Return the section's pixels that are needed to draw a region of the stack, if any."""
        rows, columns = ((axis.start, axis.stop - 1) for axis in region)
        reach = self.inverse([(row, column) for row in rows for column in columns])
        top, left = np.floor(reach.min(axis=0) + EPSILON).clip(0).astype(int).tolist()
        ends = np.minimum(np.ceil(reach.max(axis=0) - EPSILON) + 1, self.shape)
        bottom, right = ends.astype(int).tolist()
        return (slice(top, bottom), slice(left, right)) if top < bottom and left < right else None

    def then(self, *, zoom: float = 1, shift: tuple[float, float] = (0, 0)) -> "Transform":
        """Return the map to stack coordinates that are multiplied by `zoom`, and then shifted."""
        affine = (
            (zoom * a, zoom * b, zoom * own + more)
            for (a, b, own), more in zip(self.affine, shift, strict=True)
        )
        return Transform(self.shape, tuple(affine))

    def at_levels(self, section: int, stack: int) -> "Transform":
        """Return the map from a level of the section to a level of the stack."""
        factor, zoom = 2**section, 0.5**stack
        affine = (
            (factor * a, factor * b, shift + (a + b) * (factor - 1) / 2)
            for a, b, shift in self.affine
        )
        reduced = Transform(level_shape(self.shape, section), tuple(affine))
        return reduced.then(zoom=zoom, shift=((zoom - 1) / 2,) * 2)

    def snapped(self) -> "Transform":
        """Return it with whole shifts if it `keeps_pixels`; halves go up and left."""
        if not self.keeps_pixels:
            return self
        whole = np.floor(np.add(self.affine, 0.5 - EPSILON)).tolist()
        return Transform(self.shape, tuple(map(tuple, whole)))


def _apply(matrix: Array, points: ArrayLike) -> Array:
    return np.asarray(points) @ matrix[:2, :2].T + matrix[:2, 2]
