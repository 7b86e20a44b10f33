"""Where each section lies in a stack, for the layers that follow it."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import count

import numpy as np

from slide_sequencer.model import Array, Gap, Plane, Transform
from slide_sequencer.stack import Stack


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
        depths = np.nan_to_num(points[:, 0], nan=-1).clip(-1, self.shape[0])
        positions = np.rint(depths).astype(int).tolist()
        keys = [self.keys[z] if 0 <= z < len(self.keys) else None for z in positions]
        local = points.astype(float)
        for key, rows in _groups(keys).items():
            local[rows, 0] -= self.positions[key]
            local[rows, 1:] = self.transform(key).inverse(local[rows, 1:])
        return keys, local

    def from_sections(self, keys: Sequence[Plane | None], local: Array) -> Array:
        """Undo `to_sections` in this stack; points of planes that it lacks are NaN."""
        points = local.copy()
        for key, rows in _groups(keys).items():
            if key in self.positions:
                points[rows, 0] += self.positions[key]
                points[rows, 1:] = self.transform(key).forward(points[rows, 1:])
            else:
                points[rows] = np.nan
        return points


def _groups(keys: Sequence[Plane | None]) -> dict[Plane, list[int]]:
    groups = defaultdict(list)
    for row, key in enumerate(keys):
        if key is not None:
            groups[key].append(row)
    return groups
