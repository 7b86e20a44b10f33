"""Reading large planes for the canvas in the background, with a stand-in meanwhile."""

import math
import weakref
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from typing import NamedTuple

import numpy as np
from napari.layers import Image
from qtpy.QtCore import QObject, QTimer

from slide_sequencer.model import Array
from slide_sequencer.plugin.planes import planes_of, read_tile
from slide_sequencer.stack import Stack
from slide_sequencer.widgets.napari_private import around_slicing

#: A section with at most this many pixels is read sooner than a stand-in could be shown.
SMALL = 1_500_000
#: Seconds that the window waits for a tile before it shows a stand-in.
PATIENCE = 0.04
#: Milliseconds between looks at whether the late tiles have come.
POLL = 20
#: The tiles that are kept; napari asks for the same ones again for each channel.
KEPT = 8


class _Tile(NamedTuple):
    stack: Stack
    position: int
    level: int
    rows: range
    columns: range


class ScreenReader(QObject):
    """Serves napari's own slicing of the plugin's layers. Scripts always get the true pixels."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._pool = ThreadPoolExecutor(2, "slide-sequencer screen")
        self._tiles: dict[_Tile, Future[Array]] = {}
        self._served: weakref.WeakSet[Image] = weakref.WeakSet()
        self._late: weakref.WeakSet[Image] = weakref.WeakSet()
        self._patient = False
        self._timer = QTimer(self)
        self._timer.setInterval(POLL)
        self._timer.timeout.connect(self._show_late)

    @property
    def waiting(self) -> bool:
        """Whether a stand-in is on the screen."""
        return self._timer.isActive()

    def serve(self, layer: Image) -> None:
        """Take over the reading that napari does to draw a layer."""
        if layer not in self._served:
            self._served.add(layer)
            around_slicing(layer, partial(_reading, weakref.ref(self), layer))

    @contextmanager
    def sharp(self) -> Iterator[None]:
        """Replace the stand-ins on the screen now, and show no new ones meanwhile."""
        self._patient = True
        try:
            for layer in list(self._late):
                layer.refresh(extent=False)
            yield
        finally:
            self._patient = False

    def _read(self, layer: Image, tile: _Tile) -> Array | None:
        """Return a tile or its stand-in, or None for one that is best read on the spot."""
        stack, section = tile.stack, tile.stack.order[tile.position]
        if section is None or math.prod(stack.result.series.by_id[section].shape) <= SMALL:
            return None
        level = stack.level_count - 1
        coarse = _Tile(stack, tile.position, level, *map(range, stack.level_shape(level)[1:3]))
        new = tile not in self._tiles
        overview, wanted = self._request(coarse), self._request(tile)
        if wait([wanted], None if self._patient else PATIENCE if new else 0).done:
            return wanted.result()
        self._late.add(layer)
        self._timer.start()
        if not overview.done():
            return np.zeros((len(tile.rows), len(tile.columns), stack.shape[3]), stack.dtype)
        rows, columns = (np.array(axis, int) >> (level - tile.level) for axis in tile[3:])
        return overview.result().take(rows, 0).take(columns, 1)

    def _request(self, tile: _Tile) -> Future[Array]:
        """Start reading a tile, and forget those of planes that the user has left."""
        future = self._tiles.pop(tile, None) or self._pool.submit(read_tile, *tile)
        self._tiles[tile] = future
        for age, other in enumerate(list(reversed(self._tiles))):
            if age >= KEPT or (other.stack is tile.stack and other.position != tile.position):
                self._tiles.pop(other).cancel()
        return future

    def _show_late(self) -> None:
        if all(future.done() for future in self._tiles.values()):
            self._timer.stop()
            late = list(self._late)
            self._late.clear()
            for layer in late:
                layer.refresh(extent=False)


def _reading(reader: weakref.ref[ScreenReader], layer: Image) -> AbstractContextManager[None]:
    planes, screen = planes_of(layer.data), reader()
    if planes is None or screen is None:
        return nullcontext()
    return planes.reading_with(lambda *tile: screen._read(layer, _Tile(*tile)))
