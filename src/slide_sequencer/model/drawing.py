"""Points, shapes and labels that the user has drawn, in their sections' own pixels."""

import math
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from slide_sequencer.model.section import Array, SectionId
from slide_sequencer.model.warp import Warp


class Gap(NamedTuple):
    """A blank plane: the one that `owner` left when it was set aside, or else the n-th other."""

    owner: SectionId | None = None
    number: int = 0


Plane = SectionId | Gap
"""What something is drawn on. The pixels of a gap count from the centre of the stack."""


@dataclass(frozen=True)
class Coat:
    """The labels that were painted on a plane while it lay in one pose, on that pose's grid.

    Attributes
    ----------
    to_plane
        The first two rows of the 3 × 3 map from the coat's ``(row, column, 1)`` to the plane's.
    packed
        The compressed values, and after them a bit for each pixel: whether it was painted.
    warp
        The `Transform.pixel_warp` that the plane had; `to_plane` leads to the warped plane.
    """

    shape: tuple[int, int]
    dtype: str
    to_plane: tuple[tuple[float, ...], ...]
    packed: bytes = field(repr=False)
    warp: Warp | None = None

    @classmethod
    def of(cls, values: Array, painted: Array, matrix: Array, warp: Warp | None = None) -> "Coat":
        """Pack ``(rows, columns)`` integers, with a mask of those that count."""
        values = values * painted
        if values.min() >= 0:
            values = values.astype(np.min_scalar_type(int(values.max())))
        packed = zlib.compress(values.tobytes() + np.packbits(painted).tobytes(), 1)
        return cls(values.shape, values.dtype.str, _rows(matrix), packed, warp)

    @classmethod
    def cropped(
        cls, values: Array, painted: Array, matrix: Array, warp: Warp | None
    ) -> "Coat | None":
        """Do as `of` with the box around what is painted; None if nothing is."""
        rows, columns = np.flatnonzero(painted.any(axis=1)), np.flatnonzero(painted.any(axis=0))
        if not len(rows):
            return None
        box = np.s_[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        return cls.of(values[box], painted[box], matrix @ shift_matrix(rows[0], columns[0]), warp)

    @property
    def matrix(self) -> Array:
        """The whole of `to_plane`."""
        return np.array([*self.to_plane, (0.0, 0.0, 1.0)])

    def unpack(self) -> tuple[Array, Array]:
        """Return the values and the mask; raise `ValueError` or `zlib.error` if it is damaged."""
        count, dtype = math.prod(self.shape), np.dtype(self.dtype)
        size = count * dtype.itemsize
        stream = zlib.decompressobj()
        data = stream.decompress(self.packed, size + -(-count // 8) + 1)
        if not stream.eof or len(data) != size + -(-count // 8):
            raise ValueError("the labels do not fill their shape")
        painted = np.unpackbits(np.frombuffer(data, np.uint8, offset=size), count=count).view(bool)
        return np.frombuffer(data, dtype, count).reshape(self.shape), painted.reshape(self.shape)

    def moved(self, matrix: Array) -> "Coat":
        """Return the coat on a plane whose pixels are `matrix` times these: a zoom and a shift."""
        warp = self.warp and self.warp.scaled(matrix.diagonal()[:2], matrix[:2, 2])
        return Coat(self.shape, self.dtype, _rows(matrix @ self.matrix), self.packed, warp)

    def on_plane(self, points: Array) -> Array:
        """Return where ``(..., 2)`` points of the coat lie on its plane."""
        points = points @ self.matrix[:2, :2].T + self.matrix[:2, 2]
        return self.warp.inverse(points) if self.warp else points

    def from_plane(self, points: Array) -> Array:
        """Undo `on_plane`."""
        points = self.warp.forward(points) if self.warp else points
        return (points - self.matrix[:2, 2]) @ np.linalg.inv(self.matrix[:2, :2]).T


@dataclass(frozen=True)
class Drawing:
    """One Points, Shapes or Labels layer, apart from any order or pose.

    Attributes
    ----------
    planes
        Those that have something drawn on them.
    vertices
        Depth, row and column of each vertex, one after another. Depth counts from its plane, and
        is 0 for whatever was drawn on it.
    on
        For each vertex, the index of its plane. At -1 it lies beyond the ends of the stack, and
        has the stack's coordinates.
    lengths
        How many vertices each shape has.
    coats
        For each plane, its labels from the bottom up.
    scale
        The layer's unit of length along each axis, in voxels of the stack. Sizes count in it.
    properties
        All else, such as colours and features, as JSON values that only the viewer reads.
    """

    kind: Literal["points", "shapes", "labels"]
    name: str
    planes: tuple[Plane, ...] = ()
    vertices: tuple[float, ...] = field(default=(), repr=False)
    on: tuple[int, ...] = field(default=(), repr=False)
    lengths: tuple[int, ...] = field(default=(), repr=False)
    coats: tuple[tuple[Coat, ...], ...] = field(default=(), repr=False)
    scale: tuple[float, ...] = (1.0, 1.0, 1.0)
    properties: Mapping[str, Any] = field(default_factory=dict, repr=False)


def shift_matrix(rows: float, columns: float) -> Array:
    """Return the 3 × 3 map of ``(row, column, 1)`` that shifts by these."""
    return np.array([[1, 0, rows], [0, 1, columns], [0, 0, 1.0]])


def _rows(matrix: Array) -> tuple[tuple[float, ...], ...]:
    return tuple(map(tuple, matrix[:2].tolist()))
