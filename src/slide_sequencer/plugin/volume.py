"""The reduced copy of a stack that the 3-D view shows."""

import math
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from slide_sequencer.model import Array, InputError, Work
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
        self._planes: dict[Hashable, Array] = {}

    def get(self, stack: Stack) -> Array:
        """Return the last volume that was read, or at first a single plane."""
        if self._array is None:
            self._array = self._read(stack, 1, Work())
        return self._array

    def update(self, stack: Stack) -> None:
        """Read a stack with the runner: a few planes if it is the first time, and then all."""
        self._request(stack, FIRST_PLANES if len(self._planes) <= 1 else MOST_PLANES)

    def forget(self) -> None:
        """Show nothing that is out of date when the volume is next needed."""
        self._array = None

    def _request(self, stack: Stack, count: int) -> None:
        def show(array: Array) -> None:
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
        if count > 1 or not self._planes:
            self._planes = {key: volume[i] for i, key in enumerate(keys) if known[key].size}
        return volume


def _key(stack: Stack, position: int) -> Hashable:
    section = stack.order[position]
    if section is None:
        return position, stack.shape, stack.dtype
    content = stack.result.series.by_id[section].content
    return content, stack.transform(section), stack.shape[1:], stack.pixel_type, stack.labels


def _plane(stack: Stack, position: int) -> Array:
    with suppress(InputError):
        return stack.read(position)
    return np.empty(0)
