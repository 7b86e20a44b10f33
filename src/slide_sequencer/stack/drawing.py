"""Draw one section on a stack's canvas, with one resampling at most."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np

from slide_sequencer.model import Array, Region, Transform, Warp
from slide_sequencer.readers.pyramid import area
from slide_sequencer.readers.resample import OPENCV_CHANNELS, OPENCV_TYPES, cast

#: Resampling goes in blocks of this side, since OpenCV's coordinates have 16 bits.
BLOCK_SIDE = 1024
#: A region is drawn in parts where it would read more bytes than this at once.
MOST_BYTES = 192 * 2**20
#: So is a thin, slanting one, which reads this many times the pixels that it shows.
MOST_WASTE = 3
#: Dividing a read of fewer bytes saves nothing.
LEAST_BYTES = 2**20
#: A warp is evaluated at this many points across, and at least at every so many pixels, and is
#: interpolated in between.
WARP_POINTS, WIDEST_STEP = 192, 16

Sampler = Callable[..., Array]
"""Resamples a part of the section into a block, given OpenCV's interpolation and border."""


@dataclass(frozen=True)
class Drawing:
    """A section at one of its levels, laid on one level of a stack.

    Attributes
    ----------
    read
        Returns ``(rows, columns, channels)`` of the section.
    padding
        Returns the value of each channel beyond the section.
    labels
        For each channel, whether to take the nearest pixel, in place of interpolating linearly.
    """

    read: Callable[[Region], Array]
    transform: Transform
    dtype: np.dtype
    padding: Callable[[], Array]
    labels: tuple[bool, ...]

    @property
    def channels(self) -> int:
        """The number of the section's channels."""
        return len(self.labels)

    @property
    def pixel_bytes(self) -> int:
        """The bytes of one pixel in all channels."""
        return self.channels * self.dtype.itemsize

    def draw(self, region: Region) -> Array:
        """Return ``(rows, columns, channels)`` of the stack; do not write to it."""
        if self.transform.keeps_pixels:
            return self._copy(region)
        plane = filled(area(region), self.padding())
        for part, source in self._parts(region):
            pixels = self.read(source)
            for block in _blocks(part):
                if under := self.transform.source(block):
                    shown, sample = pixels[_within(under, source)], self._sampler(block, under)
                    drawn = plane[_within(block, region)]
                    if not all(self.labels):
                        _interpolate(shown, sample, drawn)
                    if any(self.labels):
                        _take_nearest(shown, sample, drawn, self.labels)
        return plane

    def _sampler(self, block: Region, under: Region) -> Sampler:
        if self.transform.warp:
            inverse, origin = self.transform.inverse, _start(under)
            shown = places(lambda at: inverse(at) - origin, block, _span(self.transform))
            return lambda image, how, **border: cv2.remap(image, shown, None, how, **border)
        matrix = self.transform.matrix[:2]
        matrix[:, 2] = self.transform.forward(_start(under)) - _start(block)
        matrix, size = matrix[np.ix_((1, 0), (1, 0, 2))], area(block)[::-1]  # columns first
        return lambda image, how, **border: cv2.warpAffine(image, matrix, size, None, how, **border)

    def _copy(self, region: Region) -> Array:
        source = self.transform.source(region)
        if source is None:
            return filled(area(region), self.padding())
        pixels, matrix = self.read(source), self.transform.matrix
        if matrix[0, 0] == 0:
            pixels = pixels.swapaxes(0, 1)
        down, across = matrix[:2, :2].sum(axis=1).astype(int)
        pixels = pixels[::down, ::across]
        if pixels.shape[:2] == area(region):
            return pixels
        ends = self.transform.forward([_start(source), [axis.stop - 1 for axis in source]])
        top, left = ends.min(axis=0).astype(int) - _start(region)
        plane = filled(area(region), self.padding())
        plane[top : top + pixels.shape[0], left : left + pixels.shape[1]] = pixels
        return plane

    def _parts(self, region: Region) -> Iterator[tuple[Region, Region]]:
        """Yield the parts of a region that show the section, each with the pixels to read."""
        source = self.transform.source(region)
        if source is None:
            return
        shown = math.prod(area(region)) / self.transform.scale**2 * self.pixel_bytes
        allowed = min(max(MOST_WASTE * shown, LEAST_BYTES), MOST_BYTES)
        if math.prod(area(source)) * self.pixel_bytes <= allowed:
            yield region, source
        else:
            for half in _halves(region):
                yield from self._parts(half)


def filled(shape: tuple[int, int], values: Array) -> Array:
    """Return ``(rows, columns, channels)`` with one value in each channel."""
    plane = np.zeros((*shape, len(values)), values.dtype)
    if plane.size and values.any():
        # One row first: NumPy is slow to broadcast a short last axis over a whole plane.
        plane[0] = values
        plane[1:] = plane[0]
    return plane


def places(to_source: Callable[[Array], Array], block: Region, side: float) -> Array:
    """Return the column and row that each pixel of a block shows, for `cv2.remap`.

    Parameters
    ----------
    to_source
        A smooth map of ``(..., 2)`` rows and columns.
    side
        The pixels of the block along the stretch that the map's warp spans.
    """
    step = int(np.clip(side / WARP_POINTS, 1, WIDEST_STEP))
    # The lattice does not depend on the block, so that blocks meet without a seam.
    cells = [np.arange(axis.start // step - 1, axis.stop // step + 2) for axis in block]
    lattice = np.stack(np.meshgrid(*cells, indexing="ij"), axis=-1) * step + (step - 1) / 2
    coarse = to_source(lattice)[..., ::-1].astype(np.float32)
    top, left = (axis.start % step + step for axis in block)
    rows, columns = area(block)
    return cv2.resize(coarse, None, fx=step, fy=step)[top : top + rows, left : left + columns]


def warped(image: Array, warp: Warp | None, *, back: bool = False, labels: bool = False) -> Array:
    """Return a small copy of a section warped within its own frame, or `back` again."""
    if warp is None:
        return image
    shape = rows, columns = image.shape[:2]
    transform, whole = Transform(shape, warp=warp), (slice(0, rows), slice(0, columns))
    shown = places(transform.forward if back else transform.inverse, whole, _span(transform))
    how = cv2.INTER_NEAREST if labels else cv2.INTER_LINEAR
    return cv2.remap(image, shown, None, how, borderMode=cv2.BORDER_REPLICATE)


def _span(transform: Transform) -> float:
    assert transform.warp is not None
    top, _, bottom, _ = transform.warp.box
    return (bottom - top) * transform.shape[0] * transform.scale


def _interpolate(pixels: Array, sample: Sampler, block: Array) -> None:
    inside = sample(np.ones(pixels.shape[:2], np.uint8), cv2.INTER_NEAREST)
    native = pixels.dtype in OPENCV_TYPES
    for first in range(0, pixels.shape[2], OPENCV_CHANNELS):
        group = np.s_[..., first : first + OPENCV_CHANNELS]
        values = np.ascontiguousarray(pixels[group], None if native else np.float64)
        # The section's edge is not mixed with the padding, which was never measured.
        drawn = sample(values, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        if not inside.all():
            drawn = cv2.copyTo(drawn, inside, block[group].astype(drawn.dtype, order="C"))
        drawn = drawn.reshape(block[group].shape)
        block[group] = drawn if native else cast(drawn, block.dtype)


def _take_nearest(pixels: Array, sample: Sampler, block: Array, chosen: tuple[bool, ...]) -> None:
    # Moving the pixels' numbers in place of their values is exact in every type.
    rows, columns, channels = pixels.shape
    numbers = np.arange(rows * columns, dtype=np.int32).reshape(rows, columns)
    numbers = sample(numbers, cv2.INTER_NEAREST, borderValue=-1)
    taken = pixels.reshape(-1, channels).take(numbers, axis=0)
    np.copyto(block, taken, where=(numbers[..., None] >= 0) & chosen)


def _blocks(region: Region) -> Iterator[Region]:
    for top, left in product(*(range(axis.start, axis.stop, BLOCK_SIDE) for axis in region)):
        yield (
            slice(top, min(top + BLOCK_SIDE, region[0].stop)),
            slice(left, min(left + BLOCK_SIDE, region[1].stop)),
        )


def _halves(region: Region) -> tuple[Region, Region]:
    """Divide a region across its longer side."""
    (rows, columns), (height, width) = region, area(region)
    if height > width:
        middle = rows.start + height // 2
        return (slice(rows.start, middle), columns), (slice(middle, rows.stop), columns)
    middle = columns.start + width // 2
    return (rows, slice(columns.start, middle)), (rows, slice(middle, columns.stop))


def _start(region: Region) -> tuple[int, int]:
    return region[0].start, region[1].start


def _within(inner: Region, outer: Region) -> Region:
    rows, columns = (
        slice(own.start - around.start, own.stop - around.start)
        for own, around in zip(inner, outer, strict=True)
    )
    return rows, columns
