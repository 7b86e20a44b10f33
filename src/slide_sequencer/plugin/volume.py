"""The reduced copy of a stack that the 3-D view shows."""

import math
from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

import numpy as np

from slide_sequencer.model import Array, Work
from slide_sequencer.plugin.messages import skipping_failure
from slide_sequencer.stack import Stack

#: The shortest limit on a side of a 3-D texture among the renderers that napari runs on.
MOST_PLANES = 2048
#: The longest side of a plane, which is that of the sections' cached previews.
LONGEST_SIDE = 512
#: napari copies the volume on the GUI thread; this many values take it under a tenth of a second.
MOST_VALUES = 40_000_000
#: The planes of the quick volume that is shown while all are read.
FIRST_PLANES = 12

Runner = Callable[[object, Callable[[Work], Any], Callable[[Any], None]], None]
"""Runs work and hands on its outcome; later work under the same key replaces it."""


class Volume:
    """The volume of one series. It keeps its planes, so that a reorder reads nothing."""

    def __init__(self, run: Runner, on_read: Callable[[], None]) -> None:
        self._run, self._on_read = run, on_read
        self._array: Array | None = None
        self._wanted: Stack | None = None
        self._glass: Array | None = None
        self._planes: dict[Hashable, Array] = {}

    def get(self, stack: Stack) -> Array:
        """Return the last volume that was read, or until then a single voxel of glass.

        napari calls this from its status thread too, so it must never replace the volume.
        """
        if (array := self._array) is not None:
            return array
        if (glass := self._glass) is None:
            corner = _plane(stack, 0, stack.level_count - 1)[:1, :1]
            self._glass = glass = np.zeros((1, 1, 1, stack.shape[3]), stack.dtype)
            glass[0] = corner if corner.size else 0
        return glass

    def update(self, stack: Stack) -> None:
        """Read a stack with the runner: a few planes if it is the first time, and then all."""
        self._request(stack, MOST_PLANES if self._planes else FIRST_PLANES)

    def forget(self) -> None:
        """Show nothing that is out of date when the volume is next needed."""
        self._array = self._wanted = None

    def _request(self, stack: Stack, count: int) -> None:
        self._wanted = stack

        def show(array: Array) -> None:
            if self._wanted is not stack:  # The view has left 3-D, and may have been edited since.
                return
            self._array = array
            self._on_read()
            if count < min(stack.shape[0], MOST_PLANES):
                self._request(stack, MOST_PLANES)

        self._run(self, lambda work: self._read(stack, count, work), show)

    def _read(self, stack: Stack, count: int, work: Work) -> Array:
        """Return at most `count` evenly spread planes as ``(planes, rows, columns, channels)``."""
        planes, rows, columns, channels = stack.shape
        values = min(planes, MOST_PLANES) * rows * columns * channels
        factor = max(1, max(rows, columns) / LONGEST_SIDE, math.sqrt(values / MOST_VALUES))
        small = Stack(stack.result, downsample=factor)
        count = min(count, planes)
        positions = [(2 * index + 1) * planes // (2 * count) for index in range(count)]
        keys = [_key(small, position) for position in positions]

        known = dict(self._planes)
        new = {key: at for key, at in zip(keys, positions, strict=True) if key not in known}
        read = work.map("Reading the volume", partial(_plane, small), new.values())
        known.update(zip(new, read, strict=True))
        # A black plane would hide a brightfield volume, so an unreadable one takes the glass.
        corner = next((known[key][0, 0] for key in keys if known[key].size), 0)
        volume = np.empty((count, *small.shape[1:]), small.dtype)
        for plane, key in zip(volume, keys, strict=True):
            plane[...] = known[key] if known[key].size else corner
        self._planes = {key: volume[i] for i, key in enumerate(keys) if known[key].size}
        return volume


def _key(stack: Stack, position: int) -> Hashable:
    section = stack.order[position]
    if section is None:
        return position, stack.shape, stack.dtype
    content = stack.result.series.by_id[section].content
    return content, stack.transform(section), stack.shape[1:], stack.pixel_type, stack.labels


def _plane(stack: Stack, position: int, level: int = 0) -> Array:
    with skipping_failure(f"position {position + 1}"):
        return stack.read(position, level)
    return np.empty((0, 0, 0))
