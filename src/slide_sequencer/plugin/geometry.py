"""Where each section lies in a stack, for the layers that follow it."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import count, repeat

import numpy as np
import pandas as pd

from slide_sequencer.model import Array, Gap, Plane, Transform
from slide_sequencer.stack import Stack

#: In place of a position: before the first plane or after the last, and on one that is not there.
OUTSIDE, ABSENT = -1, -2


class Geometry:
    """The planes of a stack by identity, with the map from each one's own pixels."""

    def __init__(self, stack: Stack) -> None:
        self.stack = stack
        self.shape = stack.shape[:3]

    def posed_like(self, other: "Geometry") -> bool:
        """Whether every section lies on the canvas as it does in `other`, whatever the order."""
        return self._posing() == other._posing()

    def _posing(self) -> tuple[object, ...]:
        result, arrangement = self.stack.result, self.stack.result.arrangement
        poses = result.poses if result.settings.aligned else {}
        canvas = self.shape[1:], id(result.series), frozenset(arrangement.aside)
        by_hand = arrangement.hand_poses, arrangement.orientation, result.settings.labels
        return canvas, poses, result.shown_warps, by_hand

    @cached_property
    def keys(self) -> list[Plane]:
        """The identity of the plane at each position."""
        lost, arrangement = count(), self.stack.result.arrangement
        return [
            section or (Gap(owner) if owner else Gap(number=next(lost)))
            for section, owner in zip(arrangement.order, arrangement.places, strict=True)
        ]

    @cached_property
    def positions(self) -> dict[Plane, int]:
        """The position of each plane."""
        return {key: position for position, key in enumerate(self.keys)}

    def transform(self, key: Plane) -> Transform:
        """Return the map from a plane's own pixels; a gap's count from the centre."""
        if isinstance(key, str):
            return self.stack.transform(key)
        return Transform((1, 1)).then(shift=(self.shape[1] // 2, self.shape[2] // 2))

    def to_sections(self, points: Array) -> tuple[list[Plane | None], Array]:
        """Return the plane of each ``(z, row, column)``, and its coordinates on that plane."""
        positions, local = self._positions_of(points), points.astype(float)
        for position, rows in _groups(positions):
            local[rows, 0] -= position
            local[rows, 1:] = self.transform(self.keys[position]).inverse(local[rows, 1:])
        return np.fromiter([*self.keys, None], object)[positions].tolist(), local

    def from_sections(self, keys: Sequence[Plane | None], local: Array) -> Array:
        """Undo `to_sections` in this stack; points of planes that it lacks are NaN."""
        positions, points = self.find(keys), local.copy()
        points[positions == ABSENT] = np.nan
        for position, rows in _groups(positions):
            points[rows, 0] += position
            points[rows, 1:] = self.transform(self.keys[position]).forward(points[rows, 1:])
        return points

    def find(self, keys: Sequence[Plane | None]) -> Array:
        """Return the position of each plane, or `ABSENT`; that of None is `OUTSIDE`."""
        known = self.positions | {None: OUTSIDE}
        return np.fromiter(map(known.get, keys, repeat(ABSENT)), int, len(keys))

    def reordered(self, points: Array, new: "Geometry") -> Array | None:
        """Return where points lie in another stack, if that differs in nothing but its order."""
        if self.positions.keys() != new.positions.keys() or not self.posed_like(new):
            return None
        steps, moved = np.r_[new.find(self.keys) - np.arange(len(self.keys)), 0], points.copy()
        moved[:, 0] += steps[self._positions_of(points)]
        return moved

    def _positions_of(self, points: Array) -> Array:
        positions = np.rint(np.nan_to_num(points[:, 0], nan=OUTSIDE).clip(OUTSIDE, self.shape[0]))
        return np.where(positions < self.shape[0], positions, OUTSIDE).astype(int)


def _groups(positions: Array) -> Iterator[tuple[int, Array]]:
    """Yield each position in the stack that occurs, with the rows that have it."""
    groups = pd.Series(positions).groupby(positions).indices
    return ((int(position), rows) for position, rows in groups.items() if position >= 0)
