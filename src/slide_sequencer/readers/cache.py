"""Bounded caches of pixels, in memory and on disk."""

import functools
import io
import threading
import zlib
from collections import OrderedDict
from collections.abc import Callable, Hashable
from contextlib import suppress
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from slide_sequencer.model import Array

MEGABYTE = 2**20
DISK_BYTES = 4096 * MEGABYTE
#: A source with more pixels than this is slow enough to read that its reduced copies go to disk.
LARGE_PIXELS = 4_200_000


class MemoryCache:
    """Read-only arrays, of which the least recently used are dropped beyond `budget` bytes."""

    #: Room is made for this many arrays like the newest: a section's channel files, or a join.
    TOGETHER = 4
    #: However, only the newest array is ever kept beyond this.
    CEILING = 1024 * MEGABYTE

    def __init__(self, budget: int) -> None:
        self._budget = budget
        self._arrays: OrderedDict[Hashable, Array] = OrderedDict()
        self._bytes = 0
        self._lock = threading.Lock()
        self._making: WeakValueDictionary[Hashable, Any] = WeakValueDictionary()

    def get(
        self, key: Hashable, make: Callable[[], Array], *, size: int = 0, keep: bool = True
    ) -> Array:
        """Return the array under `key`, made once however many threads ask for it.

        Parameters
        ----------
        size
            The bytes that it will take, where these are many, so that room is made beforehand.
        keep
            Whether a new array is stored.
        """
        with self._lock:
            making = self._making.setdefault(key, threading.Lock())
        with making:
            if (array := self.find(key)) is not None:
                return array
            with self._lock:
                self._make_room(size)
            array = make().view()
            array.flags.writeable = False
            if keep:
                with self._lock:
                    self._make_room(array.nbytes)
                    self._arrays[key] = array
                    self._bytes += array.nbytes
            return array

    def find(self, key: Hashable) -> Array | None:
        """Return the array under `key`, if there is one."""
        with self._lock:
            if key in self._arrays:
                self._arrays.move_to_end(key)
            return self._arrays.get(key)

    def clear(self) -> None:
        """Drop every array."""
        with self._lock:
            self._arrays.clear()
            self._bytes = 0

    def _make_room(self, size: int) -> None:
        budget = max(self._budget, min(self.TOGETHER * size, self.CEILING))
        while size and self._arrays and self._bytes + size > budget:
            self._bytes -= self._arrays.popitem(last=False)[1].nbytes


#: Previews and overviews.
reduced = MemoryCache(256 * MEGABYTE)
#: Decoded strips and whole images, from which further tiles and levels are taken.
decoded = MemoryCache(192 * MEGABYTE)


def on_disk(key: str, make: Callable[[], Array]) -> Array:
    """Return the array under `key` in the user's cache folder, or make and store it.

    A folder that is read-only, full or damaged costs only time.
    """
    import platformdirs

    cache = None
    # What a damaged index makes the library raise is not confined to any type.
    with suppress(Exception):
        folder = platformdirs.user_cache_path("slide-sequencer", appauthor=False) / "reduced"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        cache = _disk_cache(str(folder))
        with cache:
            stored = cache.get(key, b"")
            if isinstance(stored, bytes) and stored[:4] == _checksum(key, stored[4:]):
                return np.load(io.BytesIO(stored[4:]))
    array = make()
    if cache is not None:
        np.save(buffer := io.BytesIO(), array)
        with suppress(Exception), cache:
            cache.set(key, _checksum(key, buffer.getvalue()) + buffer.getvalue())
    return array


def _checksum(key: str, data: bytes) -> bytes:
    """Cover the key too, since a damaged index may point at another array's file."""
    return zlib.crc32(data, zlib.crc32(key.encode())).to_bytes(4)


@functools.lru_cache(maxsize=1)
def _disk_cache(folder: str) -> Any:
    import diskcache

    with diskcache.Cache(
        folder, timeout=2, size_limit=DISK_BYTES, sqlite_journal_mode="memory", sqlite_synchronous=0
    ) as cache:
        return cache
