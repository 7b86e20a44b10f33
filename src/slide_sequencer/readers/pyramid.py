"""Serve every power-of-two level of an image from the levels that its source holds."""

import math
import threading
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from slide_sequencer.model import Array, Region
from slide_sequencer.model.section import level_for, level_shape
from slide_sequencer.readers import alpha, cache
from slide_sequencer.readers.resample import pick, resize
from slide_sequencer.readers.scene import Scene

#: A large source is reduced in pieces of about this many values.
PIECE_VALUES = 2**24
#: Thin strips are decoded and kept in bands of at least this many rows.
BAND_ROWS = 128
#: The overview of a large flat file is its coarsest level with at least this longer side.
OVERVIEW_SIDE = 1024
#: A transparent image's background is judged at about this size.
BACKGROUND_SIDE = 128
#: Images that take more than this are decoded one at a time, however many threads ask.
HUGE_BYTES = 256 * cache.MEGABYTE

_one_huge_image_at_a_time = threading.Lock()


class Source(Protocol):
    """One plane of a scene."""

    def __call__(self, level: int, region: Region, /) -> Array:
        """Return ``(rows, columns, channels)`` from one of the scene's own levels."""
        ...


def area(region: Region) -> tuple[int, int]:
    """Return the rows and columns in a region."""
    rows, columns = (max(axis.stop - axis.start, 0) for axis in region)
    return rows, columns


def whole(shape: tuple[int, int]) -> Region:
    """Return the region that covers a shape."""
    return slice(0, shape[0]), slice(0, shape[1])


@dataclass(frozen=True)
class Pyramid:
    """Levels whose pixel ``i`` is the mean of full-size pixels ``i * 2**level`` onwards.

    Attributes
    ----------
    key
        Names the pixels in the caches.
    lasting
        Whether the key holds beyond this process, so that the disk cache may be used.
    labels
        Whether to take the middle one of those pixels, in place of their mean.
    """

    scene: Scene
    source: Source
    key: str
    lasting: bool = False
    labels: bool = False

    def read(self, level: int, region: Region) -> Array:
        """Return ``(rows, columns, channels)``, with transparent pixels as background."""
        if 0 in area(region):
            return np.zeros((*area(region), len(self.scene.channels)), self.scene.dtype)
        image = self._read(level, region)
        return alpha.flatten(image, self._background) if self.scene.alpha else image

    def _background(self) -> Array:
        level = level_for(self.scene.shape, BACKGROUND_SIDE)
        return cache.reduced.get(
            (self.key, "background"),
            lambda: alpha.background(self._read(level, self._whole(level))),
        )

    def _whole(self, level: int) -> Region:
        return whole(level_shape(self.scene.shape, level))

    def _read(self, level: int, region: Region) -> Array:
        overview = level_for(self.scene.shape, OVERVIEW_SIDE)
        if not (self.lasting and level >= overview > 0 and self._is_slow(level)):
            return self._reduce(level, region)

        def make() -> Array:
            return self._reduce(overview, self._whole(overview))

        key = f"{self.key} overview {overview}"
        image = cache.reduced.get(key, lambda: cache.on_disk(key, make))
        factor = 2 ** (level - overview)
        covered = _scale(region, (factor, factor), image.shape)
        return _fit(image[covered], (factor, factor), area(region), self.labels)

    def _is_slow(self, level: int) -> bool:
        stored = self.scene.levels[self._choose(level)[0]]
        # A JPEG is parsed in full even where it is decoded at a reduced size.
        flat = self.scene.levels[0].band >= self.scene.shape[0]
        return math.prod(self.scene.shape if flat else stored.shape) > cache.LARGE_PIXELS

    def _choose(self, level: int) -> tuple[int, tuple[float, float]]:
        """Return the coarsest stored level that serves, and its pixels for one of `level`."""
        for index in reversed(range(len(self.scene.levels))):
            steps = _steps(self.scene.shape, self.scene.levels[index].shape)
            if max(steps) <= 2**level:
                break
        return index, (2**level / steps[0], 2**level / steps[1])

    def _reduce(self, level: int, region: Region) -> Array:
        index, factors = self._choose(level)
        stored = self.scene.levels[index]
        needed = _scale(region, factors, stored.shape)
        # A large level that is read in full is not wanted again, unless to find its background.
        small = math.prod(stored.shape) <= cache.LARGE_PIXELS
        keep = small or needed != whole(stored.shape) or self.scene.alpha
        held: dict[int, Array] = {}
        if factors == (1, 1) and area(needed) == area(region) and not self.scene.alpha:
            return self._fetch(index, needed, held, keep)
        pieces = []
        for rows in self._pieces(region, factors, stored.band):
            piece = (rows, region[1])
            block = self._fetch(index, _scale(piece, factors, stored.shape), held, keep)
            block = alpha.premultiply(block) if self.scene.alpha else block
            pieces.append(_fit(block, factors, area(piece), self.labels))
        return np.concatenate(pieces) if len(pieces) > 1 else pieces[0]

    def _pieces(self, region: Region, factors: tuple[float, float], band: int) -> Iterator[slice]:
        row = area(region)[1] * math.prod(factors) * len(self.scene.channels)
        # Tiles are mostly up to 512 pixels high, and should not be decoded for two pieces.
        least = 1 if band else math.ceil(512 / factors[0])
        step = max(least, 1 << int(PIECE_VALUES / row).bit_length() >> 1)
        for top in range(region[0].start, region[0].stop, step):
            yield slice(top, min(top + step, region[0].stop))

    def _fetch(self, index: int, region: Region, held: dict[int, Array], keep: bool) -> Array:
        """Read from a stored level; `held` carries the last band on to the next piece."""
        stored = self.scene.levels[index]
        if not stored.band:
            return self.source(index, region)
        height = stored.band * math.ceil(BAND_ROWS / stored.band)
        rows, columns = region
        parts = []
        for top in range(rows.start // height * height, rows.stop, height):
            if top not in held:
                held.clear()
                band = slice(top, min(top + height, stored.shape[0])), slice(0, stored.shape[1])
                held[top] = self._decode(index, band, keep)
            parts.append(held[top][max(rows.start - top, 0) : rows.stop - top, columns])
        if len(parts) > 1:
            return np.concatenate(parts)
        # A view would keep the whole band alive for as long as the caller keeps its tile.
        return parts[0] if parts[0].shape == held[top].shape else parts[0].copy()

    def _decode(self, index: int, band: Region, keep: bool) -> Array:
        size = math.prod(area(band)) * len(self.scene.channels) * self.scene.dtype.itemsize

        def decode() -> Array:
            with _one_huge_image_at_a_time if size > HUGE_BYTES else nullcontext():
                return self.source(index, band)

        return cache.decoded.get((self.key, index, band[0].start), decode, size=size, keep=keep)


def _steps(full: tuple[int, int], stored: tuple[int, int]) -> tuple[float, float]:
    """Return the full-size pixels in one pixel of a stored level, along each axis."""
    ratio = max(full) / max(stored)
    # Writers round a level's size up or down, which does not change the size of its pixels.
    for step in (2 ** round(math.log2(ratio)), round(ratio)):
        if all(abs(size / step - reduced) <= 1 for size, reduced in zip(full, stored, strict=True)):
            return step, step
    return full[0] / stored[0], full[1] / stored[1]


def _scale(region: Region, factors: tuple[float, float], shape: tuple[int, ...]) -> Region:
    """Return the finer pixels under a region: at least one, and none beyond `shape`."""
    rows, columns = (
        slice(min(round(axis.start * factor), size - 1), min(round(axis.stop * factor), size))
        for axis, factor, size in zip(region, factors, shape, strict=False)
    )
    return rows, columns


def _fit(block: Array, factors: tuple[float, float], shape: tuple[int, int], labels: bool) -> Array:
    """Reduce a block to `shape`, first repeating its edge where the last pixels overhang it."""
    for axis, (factor, size) in enumerate(zip(factors, shape, strict=True)):
        missing = int(size * factor) - block.shape[axis]
        if missing > 0:
            edge = block.take([-1], axis=axis).repeat(missing, axis=axis)
            block = np.concatenate([block, edge], axis=axis)
    return (pick if labels else resize)(block, shape)
