"""Poses of sections."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from slide_sequencer.model.section import Array


@dataclass(frozen=True)
class Pose:
    """Mirror left to right, then turn and scale about the image centre, then shift.

    Attributes
    ----------
    angle
        Degrees, anticlockwise as displayed.
    shift_y, shift_x
        From the centre of the stack to the centre of the section, in stack pixels.
    scale
        Other than 1 only for a section that was scanned at another magnification than the rest,
        with no calibration that says so, or that the user scaled.
    """

    angle: float = 0.0
    mirrored: bool = False
    shift_y: float = 0.0
    shift_x: float = 0.0
    scale: float = 1.0

    @property
    def matrix(self) -> Array:
        """The 3 × 3 map of ``(row, column, 1)``, both sides measured from their centre."""
        return np.array([*self.affine, (0.0, 0.0, 1.0)])

    @property
    def affine(self) -> tuple[tuple[float, float, float], tuple[float, float, float]]:
        """The first two rows of `matrix`, which are quicker to work with than an array."""
        turn = math.radians(self.angle)
        cos, sin = self.scale * math.cos(turn), self.scale * math.sin(turn)
        face = -1.0 if self.mirrored else 1.0
        return (cos, -sin * face, self.shift_y), (sin, cos * face, self.shift_x)

    @classmethod
    def from_matrix(cls, matrix: Array) -> "Pose":
        """Return the pose with this `matrix`."""
        return cls._from_affine(matrix[:2].tolist())

    @classmethod
    def _from_affine(cls, affine: Sequence[Sequence[float]]) -> "Pose":
        (a, b, shift_y), (c, d, shift_x) = affine
        scale = round(math.hypot(a, c), 6)  # so that rigid poses stay exactly rigid
        return cls(math.degrees(math.atan2(c, a)), a * d - b * c < 0, shift_y, shift_x, scale)

    def __matmul__(self, first: "Pose") -> "Pose":
        """Return the pose that applies `first` and then this one."""
        (a, b, y), (c, d, x) = first.affine
        rows = [(p * a + q * c, p * b + q * d, p * y + q * x + own) for p, q, own in self.affine]
        return Pose._from_affine(rows)

    def inverse(self) -> "Pose":
        """Return the pose that undoes this one."""
        return Pose.from_matrix(np.linalg.inv(self.matrix))

    def apply(self, point: tuple[float, float]) -> tuple[float, float]:
        """Return where a ``(row, column)`` goes."""
        row, column, _ = (self.matrix @ (*point, 1)).tolist()
        return row, column

    def about(self, point: tuple[float, float]) -> "Pose":
        """Return the pose that mirrors, turns and scales about a ``(row, column)`` instead."""
        centre = Pose(shift_y=point[0], shift_x=point[1])
        return centre @ self @ centre.inverse()

    def zoomed(self, zoom: float) -> "Pose":
        """Return it for a stack with `zoom` pixels in place of one."""
        return replace(self, shift_y=self.shift_y * zoom, shift_x=self.shift_x * zoom)
