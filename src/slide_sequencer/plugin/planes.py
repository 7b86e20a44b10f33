"""A stack as the lazy arrays that napari's layers hold."""

import math
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any

import numpy as np

from slide_sequencer.model import Array, InputError
from slide_sequencer.plugin.messages import warn
from slide_sequencer.project import Project
from slide_sequencer.stack import Stack
from slide_sequencer.stack.reconstruction import Reconstruction

TileReader = Callable[[Stack, int, int, range, range], Array | None]
"""Takes the arguments of `read_tile`, and returns None to leave the reading to it."""


class Planes:
    """What the layers of one series share. Replacing `stack` changes them all.

    Attributes
    ----------
    volume
        Returns, in 3-D and in a cut, a reduced copy to stand in for the coarsest level.
    """

    def __init__(self, project: Project) -> None:
        self.project = project
        self.stack = Stack(project.result)
        self.volume: Callable[[], Array | Reconstruction | None] = lambda: None
        self._unreadable: set[str | None] = set()
        self._reader: TileReader | None = None
        # napari asks each channel's layer for the tile in view and then for a thumbnail.
        self._recent = lru_cache(maxsize=2)(read_tile)

    @property
    def level_count(self) -> int:
        """At least two, so that the first level never gives way to `volume`."""
        return max(2, self.stack.level_count)

    def levels(self, channel: int | None, *, flat: bool = False) -> list["Level"]:
        """Return the data of one layer; `flat` leaves out the z axis of a single section."""
        return [Level(self, level, channel, flat) for level in range(self.level_count)]

    @contextmanager
    def reading_with(self, reader: TileReader) -> Iterator[None]:
        """Let another function serve the tiles that the window's thread asks for meanwhile."""
        self._reader = reader
        try:
            yield
        finally:
            self._reader = None

    def show(self, position: int, level: int, rows: range, columns: range) -> Array:
        """Read for the screen, where a source that has gone is named once and left blank."""
        tile = self.stack, position, level, rows, columns
        reader = self._reader if threading.current_thread() is threading.main_thread() else None
        try:
            served = reader(*tile) if reader else None
            return self._recent(*tile) if served is None else served
        except InputError as error:
            if self.stack.order[position] not in self._unreadable:
                self._unreadable.add(self.stack.order[position])
                warn(str(error))
            return np.zeros((len(rows), len(columns), self.stack.shape[3]), self.stack.dtype)


class Level:
    """One level of one layer: ``(planes, rows, columns)``, and colours if `channel` is None."""

    def __init__(self, planes: Planes, level: int, channel: int | None, flat: bool) -> None:
        self.planes, self.level, self.channel, self.flat = planes, level, channel, flat

    @property
    def shape(self) -> tuple[int, ...]:
        volume = self._volume
        shape = self.planes.stack.level_shape(self.level) if volume is None else volume.shape
        return shape[self.flat : 4 if self.channel is None else 3]

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.planes.stack.dtype

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def _volume(self) -> Array | Reconstruction | None:
        return self.planes.volume() if self.level == self.planes.level_count - 1 else None

    def __len__(self) -> int:
        return self.shape[0]

    def __deepcopy__(self, memo: object) -> "Level":
        return self  # A duplicated layer is one more view of the series.

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self[...], dtype)

    def __getitem__(self, key: Any) -> Array:
        keys = list(key) if isinstance(key, tuple) else [key]
        with suppress(StopIteration):
            at = next(index for index, item in enumerate(keys) if item is Ellipsis)
            keys[at : at + 1] = [slice(None)] * (self.ndim - len(keys) + 1)
        if not all(isinstance(item, slice | int | np.integer) for item in keys):
            return self[...][key]
        keys += [slice(None)] * (self.ndim - len(keys))
        keys = [*[0] * self.flat, *keys, *([] if self.channel is None else [self.channel])]
        if (volume := self._volume) is not None:
            return volume[tuple(keys)]

        stack = self.planes.stack
        sizes = stack.level_shape(self.level)
        positions, rows, columns = (range(sizes[axis])[keys[axis]] for axis in range(3))
        (rows, row_key), (columns, column_key) = _span(rows), _span(columns)
        within = row_key, column_key, *keys[3:]
        if isinstance(positions, int):
            return self.planes.show(positions, self.level, rows, columns)[within]
        like = np.broadcast_to(0, (len(rows), len(columns), sizes[3]))[within]
        block = np.empty((len(positions), *like.shape), self.dtype)
        for index, position in enumerate(positions):
            block[index] = read_tile(stack, position, self.level, rows, columns)[within]
        return block


def planes_of(data: Any) -> Planes | None:
    """Return the planes behind a layer's data, if the plugin made it."""
    finest = data[0] if hasattr(data, "shapes") or (isinstance(data, list) and data) else data
    return finest.planes if isinstance(finest, Level) else None


def read_tile(stack: Stack, position: int, level: int, rows: range, columns: range) -> Array:
    """Return some rows and columns of one plane."""
    region = slice(rows.start, rows.stop), slice(columns.start, columns.stop)
    return stack.read(position, level, region)


def _span(wanted: range | int) -> tuple[range, slice | int]:
    """Return the run of pixels to read, and the index that picks `wanted` from it."""
    if isinstance(wanted, int):
        return range(wanted, wanted + 1), 0
    low, high = sorted((wanted[0], wanted[-1])) if wanted else (0, -1)
    return range(low, high + 1), slice(None, None, wanted.step)
