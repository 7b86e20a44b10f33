"""The reduced copy of a stack that the 3-D view shows."""

import math
from collections.abc import Hashable
from contextlib import suppress
from functools import partial

import numpy as np

from slide_sequencer.model import Array, InputError, Work
from slide_sequencer.stack import Stack

#: The shortest limit on a side of a 3-D texture among the renderers that napari runs on.
MOST_PLANES = 2048
#: The longest side of a plane, which is that of the sections' cached previews.
LONGEST_SIDE = 512
#: napari copies the volume on the GUI thread; this many values take it under a tenth of a second.
MOST_VALUES = 40_000_000


class VolumeReader:
    """Reads volumes, and keeps the planes of the last one so that a reorder reads nothing."""

    def __init__(self) -> None:
        self._planes: dict[Hashable, Array] = {}

    @property
    def is_empty(self) -> bool:
        """Whether no plane has been read yet."""
        return not self._planes

    def read(self, stack: Stack, *, count: int = MOST_PLANES, work: Work | None = None) -> Array:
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
        read = (work or Work()).map("Reading the volume", partial(_plane, small), new.values())
        known.update(zip(new, read, strict=True))
        # A black plane would hide a brightfield volume, so an unreadable one takes the glass.
        corner = next((known[key][0, 0] for key in keys if known[key].size), 0)
        volume = np.empty((count, *small.shape[1:]), small.dtype)
        for plane, key in zip(volume, keys, strict=True):
            plane[...] = known[key] if known[key].size else corner
        self._planes = {key: volume[index] for index, key in enumerate(keys) if known[key].size}
        return volume


def _key(stack: Stack, position: int) -> Hashable:
    section = stack.order[position]
    if section is None:
        return position, stack.shape, stack.dtype
    content = stack.result.series.by_id[section].content
    return content, stack.matrix(section).tobytes(), stack.shape[1:], stack.dtype


def _plane(stack: Stack, position: int) -> Array:
    with suppress(InputError):
        return stack.read(position)
    return np.empty(0)
