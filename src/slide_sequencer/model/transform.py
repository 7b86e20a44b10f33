"""Where the pixels of a section lie in a stack."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from slide_sequencer.model.pose import Pose
from slide_sequencer.model.section import Array, Region, level_shape
from slide_sequencer.model.warp import Warp

#: The allowance for rounding errors, in pixels.
EPSILON = 1e-6
#: A side that a warp bends is followed at this many points.
SIDE_POINTS = 33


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
    warp
        Applies before `matrix`.
    extent
        The height and width in which the warp counts, where they are not `shape`: a reduced
        section ends within its last pixel.
    """

    shape: tuple[int, int]
    affine: tuple[tuple[float, ...], ...] = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0))
    warp: Warp | None = None
    extent: tuple[float, float] | None = None

    @classmethod
    def from_pose(
        cls, shape: tuple[int, int], pose: Pose, scale: float = 1, warp: Warp | None = None
    ) -> "Transform":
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
        return cls(shape, tuple(affine), warp)

    @property
    def matrix(self) -> Array:
        """The 3 × 3 map of ``(row, column, 1)``, which leaves out the warp."""
        return np.array([*self.affine, (0.0, 0.0, 1.0)])

    @property
    def pixel_warp(self) -> Warp | None:
        """The warp, counted in the section's pixels in place of shares."""
        return self.warp and self.warp.scaled(self._size, -0.5)

    @property
    def scale(self) -> float:
        """Stack pixels per pixel of the section."""
        (a, b, _), (c, d, _) = self.affine
        return abs(a * d - b * c) ** 0.5

    @property
    def keeps_pixels(self) -> bool:
        """Whether it only mirrors, makes quarter turns and shifts."""
        if self.warp:
            return False
        (a, b, _), (c, d, _) = self.affine
        linear = np.abs([a, b, c, d])
        return any(np.abs(linear - exact).max() < 1e-9 for exact in ((1, 0, 0, 1), (0, 1, 1, 0)))

    def forward(self, points: ArrayLike) -> Array:
        """Return where ``(..., 2)`` points of the section lie in the stack."""
        return _apply(self.matrix, self._bent(Warp.forward, points))

    def inverse(self, points: ArrayLike) -> Array:
        """Return where ``(..., 2)`` points of the stack lie in the section."""
        return self._bent(Warp.inverse, _apply(np.linalg.inv(self.matrix), points))

    def bounds(self) -> tuple[float, float, float, float]:
        """Return top, left, bottom and right of the section's outer edges in the stack."""
        rows, columns = self.shape
        if self.warp:
            rim = _apply(self.matrix, _warped_edge(self.warp) * self._size - 0.5)
            top, left, bottom, right = np.r_[rim.min(axis=0), rim.max(axis=0)].tolist()
            return top, left, bottom, right
        (top, bottom), (left, right) = (
            (centre - reach, centre + reach)
            for a, b, shift in self.affine
            for centre in [shift + (a * (rows - 1) + b * (columns - 1)) / 2]
            for reach in [(abs(a) * rows + abs(b) * columns) / 2]
        )
        return top, left, bottom, right

    def source(self, region: Region) -> Region | None:
        """Return the section's pixels that are needed to draw a region of the stack, if any."""
        first, last = np.transpose([(axis.start, axis.stop - 1) for axis in region])
        # A warp never folds, so the region's edge still encloses all of it.
        reach = self.inverse(first + edge(SIDE_POINTS if self.warp else 2) * (last - first))
        if self.warp:
            between = 2 + np.hypot(*(last - first)) / self.scale / SIDE_POINTS / 2
            reach = np.array([reach.min(axis=0) - between, reach.max(axis=0) + between])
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
        return replace(self, affine=tuple(affine))

    def at_levels(self, section: int, stack: int) -> "Transform":
        """Return the map from a level of the section to a level of the stack."""
        factor, zoom = 2**section, 0.5**stack
        affine = (
            (factor * a, factor * b, shift + (a + b) * (factor - 1) / 2)
            for a, b, shift in self.affine
        )
        extent = tuple((self._size / factor).tolist()) if self.warp else None
        reduced = Transform(level_shape(self.shape, section), tuple(affine), self.warp, extent)
        return reduced.then(zoom=zoom, shift=((zoom - 1) / 2,) * 2)

    def snapped(self) -> "Transform":
        """Return it with whole shifts if it `keeps_pixels`; halves go up and left."""
        if not self.keeps_pixels:
            return self
        whole = np.floor(np.add(self.affine, 0.5 - EPSILON)).tolist()
        return Transform(self.shape, tuple(map(tuple, whole)))

    @property
    def _size(self) -> Array:
        return np.array(self.extent or self.shape)

    def _bent(self, way: Callable[[Warp, Array], Array], points: ArrayLike) -> Array:
        if not self.warp:
            return np.asarray(points)
        return way(self.warp, np.add(points, 0.5) / self._size) * self._size - 0.5


def edge(count: int) -> Array:
    """Return `count` points along each side of the unit square."""
    along, ends = np.tile(np.linspace(0, 1, count), 2), np.repeat([0, 1], count)
    return np.r_[np.c_[along, ends], np.c_[ends, along]]


@lru_cache(4096)
def _warped_edge(warp: Warp) -> Array:
    return warp.forward(edge(2 * SIDE_POINTS))


def _apply(matrix: Array, points: ArrayLike) -> Array:
    return np.asarray(points) @ matrix[:2, :2].T + matrix[:2, 2]
