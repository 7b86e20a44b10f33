"""The lazy volume: sections in order, in pose and at one scale, on one canvas."""

import copy
import math
from collections.abc import Iterable
from itertools import product

import cv2
import numpy as np

from slide_sequencer.model import Array, Channel, Region, Result, Section, SectionId
from slide_sequencer.readers import preview
from slide_sequencer.tissue.background import background_color

#: The coarsest level is no longer than this, so that a viewer can hold all of it for 3-D.
COARSEST_SIDE = 256
#: Resampling goes block by block, which bounds how much of a turned section is read at once.
BLOCK_SIDE = 2048
#: The types that OpenCV resamples; others pass through float64.
WARP_TYPES = (np.uint8, np.uint16, np.int16, np.float32, np.float64)
#: The allowance for rounding errors, in pixels.
EPSILON = 1e-6


class Stack:
    """The planes of a result, read on demand. Making one reads no pixels.

    A section that is only mirrored or given quarter turns keeps its exact values. Any other is
    resampled linearly. The canvas holds every section whole and is padded with its background.

    Parameters
    ----------
    result
        The order, gaps, poses and calibration.
    downsample
        Reduce rows and columns by this factor.

    Attributes
    ----------
    shape
        Planes, rows, columns and channels. Each gap is a blank plane.
    dtype
        A type that holds the values of every section.
    channels
        Those of all sections. A section is 0 in a channel that it lacks.
    rgb
        Whether the channels are red, green and blue. Grey sections then fill all three.
    pixel_size, spacing
        Micrometres per pixel and between planes, or None if unknown.
    """

    def __init__(self, result: Result, *, downsample: float = 1) -> None:
        self.result = result
        self.order = result.arrangement.order
        self.spacing = result.spacing

        sections = result.sections
        finest = min((s.pixel_size for s in sections if s.pixel_size), default=None)
        pixel_size = result.settings.pixel_size or finest
        self.pixel_size = pixel_size * downsample if pixel_size else None
        self._finest, self.downsample = finest, downsample
        # Shifts count in the series' finest pixels, which may be those of a section set aside.
        self._shift_scale = (result.series.pixel_size or finest) / finest if finest else 1.0

        # Taken in input order, so that reordering does not change the channels.
        aside = result.arrangement.aside
        kinds = [s for s in result.series.sections if s.id not in aside]
        self.dtype = _common_type({s.dtype for s in sections})
        self.channels = _common_channels(kinds)
        self.rgb = any(s.rgb for s in sections) and all(
            s.rgb or len(s.channels) == 1 for s in sections
        )
        self.shape = (len(self.order), *self._canvas(sections), len(self.channels))

    @property
    def level_count(self) -> int:
        """The number of levels in a pyramid that halves down to `COARSEST_SIDE`."""
        return 1 + ((max(self.shape[1:3]) - 1) // COARSEST_SIDE).bit_length()

    def level_shape(self, level: int) -> tuple[int, int, int, int]:
        """Return `shape` with rows and columns over ``2 ** level``, rounded up."""
        planes, rows, columns, channels = self.shape
        return planes, -(-rows >> level), -(-columns >> level), channels

    def alone(self, section: SectionId) -> "Stack":
        """Return a stack of one section, in its own type and channels.

        It keeps its own size and pixel size too, unless the sections are aligned.
        """
        source, alone = self.result.series.by_id[section], copy.copy(self)
        alone.order = (section,)
        alone.dtype = _common_type([source.dtype])
        alone.channels, alone.rgb = source.channels, source.rgb
        canvas = self.shape[1:3]
        if not self.result.settings.aligned:
            stated = source.pixel_size or self.result.settings.pixel_size
            alone.pixel_size = stated and self.pixel_size and self.pixel_size * self._scale(source)
            alone._finest = source.pixel_size
            canvas = alone._canvas([source])
        alone.shape = (1, *canvas, len(source.channels))
        return alone

    def matrix(self, section: SectionId) -> Array:
        """Return the 3 × 3 map of ``(row, column, 1)`` from a section to the stack, at level 0."""
        source = self.result.series.by_id[section]
        scale = self._scale(source)
        matrix = self.result.shown_pose(section).matrix
        matrix[:2] *= np.array([scale, scale, self._shift_scale]) / self.downsample
        matrix[:2, 2] += _centre(self.shape[1:3]) - matrix[:2, :2] @ _centre(source.shape)
        return _snapped(matrix) if _keeps_pixels(matrix) else matrix

    def read(
        self, position: int, level: int = 0, region: Region = (slice(None), slice(None))
    ) -> Array:
        """Return ``(rows, columns, channels)`` of one plane; do not write to it.

        Parameters
        ----------
        position
            The plane, counted from 0.
        level
            Any level from 0 up.
        region
            Rows and columns at that level, without steps.

        Raises
        ------
        InputError
            If the source cannot be read.
        """
        (top, bottom), (left, right) = (
            axis.indices(size)[:2]
            for axis, size in zip(region, self.level_shape(level)[1:3], strict=True)
        )
        shape = max(bottom - top, 0), max(right - left, 0)
        identity = self.order[position]
        if identity is None or 0 in shape:
            return self._blank(self._nearest(position), shape)

        section = self.result.series.by_id[identity]
        reduction = 2**level * self.downsample / self._scale(section)
        own_level = max(0, math.floor(math.log2(reduction) + EPSILON))
        matrix = np.linalg.inv(_from_level(level)) @ self.matrix(identity) @ _from_level(own_level)
        matrix[:2, 2] -= top, left
        if _keeps_pixels(matrix):
            return self._copy(section, own_level, _snapped(matrix), shape)
        plane = self._blank(section, shape)
        for row, column in product(*(range(0, size, BLOCK_SIDE) for size in shape)):
            moved = matrix.copy()
            moved[:2, 2] -= row, column
            block = plane[row : row + BLOCK_SIDE, column : column + BLOCK_SIDE]
            self._resample(section, own_level, moved, block)
        return plane

    def background(self, section: SectionId) -> Array:
        """Return the value in each of the stack's channels with which a section is padded."""
        source = self.result.series.by_id[section]
        memo, key = self.result.series.memo, ("background", source.content)
        if key not in memo:
            memo[key] = background_color(preview(source), rgb=source.rgb)
        return self._promote(source, memo[key])

    def _scale(self, section: Section) -> float:
        """Return stack pixels per section pixel; a difference of under half a pixel is none."""
        scale = section.pixel_size / self._finest if section.pixel_size and self._finest else 1.0
        return 1.0 if (scale - 1) * max(section.shape) < 0.5 else scale

    def _canvas(self, sections: list[Section]) -> tuple[int, int]:
        result = self.result
        poses = result.poses if result.settings.aligned else {}
        hand_poses = result.arrangement.hand_poses
        distinct = {
            (s.shape, s.pixel_size, s.id if s.id in poses or s.id in hand_poses else None): s
            for s in sections
        }
        rows = columns = 1.0
        for section in distinct.values():
            pose, scale = result.shown_pose(section.id), self._scale(section)
            angle = math.radians(pose.angle)
            cos, sin = abs(math.cos(angle)) * scale, abs(math.sin(angle)) * scale
            height, width = section.shape
            rows = max(rows, cos * height + sin * width + 2 * abs(pose.shift_y) * self._shift_scale)
            columns = max(
                columns, sin * height + cos * width + 2 * abs(pose.shift_x) * self._shift_scale
            )
        return (
            math.ceil(rows / self.downsample - EPSILON),
            math.ceil(columns / self.downsample - EPSILON),
        )

    def _nearest(self, position: int) -> Section | None:
        """Return the last section up to `position`, or else the first after it."""
        around = (*self.order[position::-1], *self.order[position:])
        return next((self.result.series.by_id[s] for s in around if s is not None), None)

    def _blank(self, section: Section | None, shape: tuple[int, int]) -> Array:
        plane = np.zeros((*shape, len(self.channels)), self.dtype)
        if section is not None and plane.size:
            # One row first: NumPy is slow to broadcast a short last axis over a whole plane.
            plane[0] = self.background(section.id)
            plane[1:] = plane[0]
        return plane

    def _promote(self, section: Section, values: Array) -> Array:
        """Bring values whose last axis is the section's channels to the stack's, and its type."""
        values = values.astype(self.dtype, copy=False)
        if self.rgb:
            return values if section.rgb else np.repeat(values, 3, axis=-1)
        places = _places(section, self.channels)
        if places == list(range(len(self.channels))):
            return values
        promoted = np.zeros((*values.shape[:-1], len(self.channels)), self.dtype)
        promoted[..., places] = values
        return promoted

    def _copy(self, section: Section, level: int, matrix: Array, shape: tuple[int, int]) -> Array:
        region = _source_region(matrix, shape, section.level_shape(level), margin=0)
        if region is None:
            return self._blank(section, shape)
        pixels = self._promote(section, section.read(level, region))
        if matrix[0, 0] == 0:
            pixels = pixels.swapaxes(0, 1)
        down, across = matrix[:2, :2].sum(axis=1).astype(int)
        pixels = pixels[::down, ::across]
        if pixels.shape[:2] == shape:
            return pixels
        ends = np.array([[axis.start, axis.stop - 1] for axis in region] + [[1, 1]])
        top, left = (matrix @ ends)[:2].min(axis=1).astype(int)
        plane = self._blank(section, shape)
        plane[top : top + pixels.shape[0], left : left + pixels.shape[1]] = pixels
        return plane

    def _resample(self, section: Section, level: int, matrix: Array, block: Array) -> None:
        """Draw a section over `block`, which holds its background."""
        region = _source_region(matrix, block.shape, section.level_shape(level), margin=1)
        if region is None:
            return
        pixels = self._promote(section, section.read(level, region))
        if self.dtype not in WARP_TYPES:
            pixels = pixels.astype(np.float64)
        matrix[:2, 2] = (matrix @ (region[0].start, region[1].start, 1))[:2]
        for first in range(0, pixels.shape[2], 4):  # OpenCV takes four channels at a time.
            target = block[..., first : first + 4]
            warped = cv2.warpAffine(
                np.ascontiguousarray(pixels[..., first : first + 4]),
                matrix[np.ix_((1, 0), (1, 0, 2))],
                block.shape[1::-1],
                borderValue=target[0, 0].tolist(),
            ).reshape(target.shape)
            target[...] = warped if self.dtype in WARP_TYPES else np.rint(warped)


def _common_type(types: Iterable[np.dtype]) -> np.dtype:
    dtype = np.result_type(np.bool_, *types).newbyteorder("=")
    return np.dtype({"bool": "uint8", "float16": "float32"}.get(dtype.name, dtype.name))


def _common_channels(sections: list[Section]) -> tuple[Channel, ...]:
    """Return the widest section's channels, and those that other sections have besides."""
    if not sections:
        return (Channel(""),)
    channels = max(sections, key=lambda section: len(section.channels)).channels
    for section in sections:
        if section.channels != channels and _by_name(section, channels):
            names = {channel.name for channel in channels}
            channels += tuple(c for c in section.channels if c.name not in names)
    return channels


def _by_name(section: Section, channels: tuple[Channel, ...]) -> bool:
    """Whether the section's channel names, rather than their order, say which is which."""
    names = {channel.name for channel in section.channels}
    return len(names) == len(section.channels) and any(c.name in names for c in channels)


def _places(section: Section, channels: tuple[Channel, ...]) -> list[int]:
    """Return where each of the section's channels lies among `channels`."""
    names = [channel.name for channel in channels]
    if _by_name(section, channels) and all(c.name in names for c in section.channels):
        return [names.index(channel.name) for channel in section.channels]
    return list(range(len(section.channels)))


def _centre(shape: tuple[int, ...]) -> Array:
    return (np.array(shape) - 1) / 2


def _from_level(level: int) -> Array:
    """Return the map from a level's pixels to those of level 0."""
    factor = 2**level
    return np.array([[factor, 0, (factor - 1) / 2], [0, factor, (factor - 1) / 2], [0, 0, 1]])


def _keeps_pixels(matrix: Array) -> bool:
    """Whether a map only mirrors, makes quarter turns and shifts."""
    linear = np.abs(matrix[:2, :2])
    return min(np.abs(linear - np.eye(2)).max(), np.abs(linear - np.eye(2)[::-1]).max()) < 1e-9


def _snapped(matrix: Array) -> Array:
    """Round a map that keeps pixels to whole pixels; halves go up and left."""
    return np.floor(matrix + 0.5 - EPSILON)


def _source_region(
    matrix: Array, shape: tuple[int, ...], source_shape: tuple[int, int], *, margin: int
) -> Region | None:
    """Return the part of the source that `matrix` lays on `shape`, or None if there is none."""
    corners = [(row, column, 1) for row in (0, shape[0] - 1) for column in (0, shape[1] - 1)]
    reach = (np.linalg.inv(matrix) @ np.transpose(corners))[:2]
    top, left = np.maximum(np.floor(reach.min(axis=1) + EPSILON) - margin, 0).astype(int).tolist()
    ends = np.minimum(np.ceil(reach.max(axis=1) - EPSILON) + 1 + margin, source_shape)
    bottom, right = ends.astype(int).tolist()
    return (slice(top, bottom), slice(left, right)) if top < bottom and left < right else None
