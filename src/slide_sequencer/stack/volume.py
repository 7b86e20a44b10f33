"""The lazy volume: sections in order, in pose and at one scale, on one canvas."""

import copy
import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain
from pathlib import Path

import numpy as np

from slide_sequencer.model import (
    Array,
    Channel,
    InputError,
    Region,
    Result,
    Section,
    SectionId,
    Transform,
)
from slide_sequencer.model.looks import with_looks
from slide_sequencer.model.transform import EPSILON
from slide_sequencer.readers.labels import label_channels, read_labels
from slide_sequencer.readers.pyramid import area
from slide_sequencer.stack.bands import from_copy, rereads
from slide_sequencer.stack.cleaning import Cleaning
from slide_sequencer.stack.conversion import PixelType
from slide_sequencer.stack.drawing import Drawing, filled
from slide_sequencer.stack.padding import is_brightfield, is_light, padding

#: The coarsest level is no longer than this, so that a viewer can hold all of it for 3-D.
COARSEST_SIDE = 256

Crop = tuple[int, int, int, int]
"""Left, top, width and height, in the pixels of a stack at full size."""


class Stack:
    """The planes of a result, read on demand. Making one reads no pixels.

    A section that is only mirrored or given quarter turns keeps its exact values. Any other is
    resampled linearly or, where it holds `labels`, by the nearest pixel. The canvas holds every
    section whole.

    Parameters
    ----------
    result
        The order, gaps, poses and calibration.
    downsample
        Reduce rows and columns by this factor.
    crop
        Left, top, width and height of the only part to hold, in pixels before reducing.
    stain
        Hold only the sections with this stain. The others become gaps, so that depths stay true.
    cleaning
        As from `find_cleaning`; by default, values are not changed.

    Raises
    ------
    InputError
        If the crop does not lie within the stack, or no section has the stain.

    Attributes
    ----------
    shape
        Planes, rows, columns and channels. Each gap is a blank plane.
    pixel_size, spacing
        Micrometres per pixel and between planes, or None if unknown.
    """

    def __init__(
        self,
        result: Result,
        *,
        downsample: float = 1,
        crop: Crop | None = None,
        stain: str | None = None,
        cleaning: Cleaning | None = None,
    ) -> None:
        self.result, self.crop, self.stain = result, crop, stain
        self.cleaning = cleaning or Cleaning()
        self.order = result.arrangement.order if stain is None else _with_stain(result, stain)
        self.spacing = result.spacing

        # Taken in input order, so that reordering changes neither the channels nor the witnesses.
        sections = [s for s in result.series.sections if s.id not in result.arrangement.aside]
        self.pixel_type = self._series_type = PixelType.of(sections)
        self._only: Section | None = None
        #: The sections that are read to tell what kind of images these are.
        held = set(self.order)
        shown = [section for section in sections if section.id in held]
        self._witnesses = [shown[n * len(shown) // 4] for n in (2, 1, 3) if shown]

        finest = min((s.pixel_size for s in sections if s.pixel_size), default=None)
        pixel_size = result.settings.pixel_size or finest
        self.pixel_size = pixel_size * downsample if pixel_size else None
        self._finest, self.downsample = finest, downsample
        # Shifts count in the series' finest pixels, which may be those of a section set aside.
        self._shift_scale = (result.series.pixel_size or finest) / finest if finest else 1.0
        #: The height and width before cropping, reducing and rounding up.
        self.extent = np.array(result.canvas) if result.canvas else self._canvas(sections)
        self.shape = (len(self.order), *self._sides(), len(self.channels))

    @property
    def sections(self) -> list[Section]:
        """The sections that it holds, in order."""
        return [self.result.series.by_id[section] for section in self.order if section is not None]

    @property
    def dtype(self) -> np.dtype:
        """A type that holds the values of every section."""
        return self.pixel_type.dtype

    @property
    def channels(self) -> tuple[Channel, ...]:
        """Those of all sections, matched by name, and as the user calls and colours them.

        A section is 0 in a channel that it lacks.
        """
        looks, series = self.result.settings.looks, self.result.series
        return with_looks(self.pixel_type.channels, looks, series.name)

    @property
    def rgb(self) -> bool:
        """Whether the channels are red, green and blue. Grey sections then fill all three."""
        return self.pixel_type.rgb

    @property
    def labels(self) -> tuple[bool, ...]:
        """Whether each channel is a label image. Unless the user has said, a few are read."""
        return self.labels_in(self._only) if self._only else self._series_labels

    @property
    def brightfield(self) -> bool:
        """Whether the glass is lighter than the tissue. A few sections are read."""
        return is_brightfield(self._witnesses) and (self.rgb or not any(self.labels))

    @property
    def level_count(self) -> int:
        """The number of levels in a pyramid that halves down to `COARSEST_SIDE`."""
        return 1 + ((max(self.shape[1:3]) - 1) // COARSEST_SIDE).bit_length()

    def level_shape(self, level: int) -> tuple[int, int, int, int]:
        """Return `shape` with rows and columns over ``2 ** level``, rounded up."""
        planes, rows, columns, channels = self.shape
        return planes, -(-rows >> level), -(-columns >> level), channels

    def reduced(self, factor: float) -> "Stack":
        """Return the same stack with its rows and columns reduced by a further factor."""
        reduced = copy.copy(self)
        reduced.downsample = self.downsample * factor
        reduced.pixel_size = self.pixel_size and self.pixel_size * factor
        reduced.shape = (self.shape[0], *reduced._sides(), self.shape[3])
        return reduced

    def cleaned(self, cleaning: Cleaning) -> "Stack":
        """Return the same stack with another cleaning."""
        cleaned = copy.copy(self)
        cleaned.cleaning = cleaning
        return cleaned

    def showing(self, result: Result) -> "Stack":
        """Return the same stack of another result; that is quick if only the order is new."""
        if self.stain or self._only or _layout(result) != _layout(self.result):
            new = Stack(result, downsample=self.downsample, crop=self.crop, stain=self.stain)
            return new.cleaned(self.cleaning)
        stack = copy.copy(self)
        stack.result, stack.order = result, result.arrangement.order
        stack.shape = (len(stack.order), *self.shape[1:])
        return stack

    def alone(self, section: SectionId) -> "Stack":
        """Return a stack of one section, in its own type and channels.

        It keeps its own size and pixel size too, unless the sections are aligned or cropped.
        """
        source, alone = self.result.series.by_id[section], copy.copy(self)
        alone.order, alone.pixel_type, alone._only = (section,), PixelType.of([source]), source
        if not self._in_one_frame:
            stated = source.pixel_size or self.result.settings.pixel_size
            alone.pixel_size = stated and self.pixel_size and self.pixel_size * self._scale(source)
            alone._finest = source.pixel_size
            alone.extent = alone._canvas([source])
        alone.shape = (1, *alone._sides(), len(source.channels))
        return alone

    def nearest(self, position: int) -> Section | None:
        """Return the last section up to `position`, or else the first after it."""
        around = chain(self.order[position::-1], self.order[position:])
        return next((self.result.series.by_id[s] for s in around if s is not None), None)

    def transform(self, section: SectionId) -> Transform:
        """Return the map from a section's pixels to those of the stack, both at level 0."""
        centred = self._centred(self.result.series.by_id[section])
        if self.crop:  # The same pixels as in the whole stack, counted from the crop's centre
            (left, top, width, height), (rows, columns) = self.crop, _whole(self.extent)
            centred = centred.then(shift=((rows - 1) / 2, (columns - 1) / 2)).snapped()
            centred = centred.then(shift=(-top - (height - 1) / 2, -left - (width - 1) / 2))
        centre = (self.shape[1] - 1) / 2, (self.shape[2] - 1) / 2
        return centred.then(zoom=1 / self.downsample, shift=centre).snapped()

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
        rows, columns = (
            slice(*axis.indices(size)[:2])
            for axis, size in zip(region, self.level_shape(level)[1:3], strict=True)
        )
        shape, section = area((rows, columns)), self.nearest(position)
        if section is None or 0 in shape:
            return np.zeros((*shape, self.shape[3]), self.dtype)
        if self.order[position] is None:
            return filled(shape, self.pixel_type.convert(section, self._beyond(section)))
        return self.pixel_type.convert(section, self._drawing(section, level).draw((rows, columns)))

    def bands(self, position: int, height: int, folder: Path) -> Iterator[Array | None]:
        """Yield a whole plane as `read` does, from the top down in bands of `height` rows.

        A large section that is turned is first copied to a temporary file in `folder`. Meanwhile
        None is yielded, so that the caller can stop.
        """
        _, rows, columns, _ = self.shape
        tops = range(0, rows, height)
        bands = [(slice(top, min(top + height, rows)), slice(0, columns)) for top in tops]
        identity = self.order[position]
        section = None if identity is None else self.result.series.by_id[identity]
        if section and not self.crop and rereads(drawing := self._drawing(section, 0), bands):
            for band in from_copy(drawing, bands, folder):
                yield None if band is None else self.pixel_type.convert(section, band)
        else:
            yield from (self.read(position, 0, band) for band in bands)

    def _drawing(self, section: Section, level: int) -> Drawing:
        transform = self.transform(section.id)
        own_level = max(0, math.floor(level - math.log2(transform.scale) + EPSILON))
        transform = transform.at_levels(own_level, level).snapped()
        labels = (False,) * len(section.channels)
        if own_level or not transform.keeps_pixels:
            labels = self.labels_in(section)
        read: Callable[[Region], Array] = partial(read_labels, section, labels, own_level)
        if treatment := self.cleaning.treatments.get(section.id):
            read = treatment.reader(section, own_level, read)
        return Drawing(read, transform, section.dtype, partial(self._beyond, section), labels)

    def _beyond(self, section: Section) -> Array:
        treatment = self.cleaning.treatments.get(section.id)
        return treatment.padding(self.padding(section)) if treatment else self.padding(section)

    def is_light(self, section: Section) -> bool:
        """Return whether a section's glass is lighter than its tissue. It is read."""
        return is_light(section, self._witnesses)

    def padding(self, section: Section) -> Array:
        """Return the value beyond a section's edge in each of its channels, before cleaning."""
        labels = all(self.labels_in(section))
        return padding(section, self._witnesses, labels=labels)

    def labels_in(self, section: Section) -> tuple[bool, ...]:
        """Return `labels` for a section's own channels."""
        places = self._series_type.places(section)
        return tuple(self._series_labels[place] for place in places)

    @cached_property
    def _series_labels(self) -> tuple[bool, ...]:
        """Whether each channel of `_series_type` is piecewise constant in all witnesses."""
        common, chosen = self._series_type, self.result.settings.labels
        found: dict[int, bool] = {}
        for section in self._witnesses if chosen is None else ():
            for place, flat in zip(common.places(section), label_channels(section), strict=True):
                if flat is not None:
                    found[place] = found.get(place, True) and flat
            if found and not any(found.values()):
                break
        usual = bool(chosen) or (bool(found) and all(found.values()))
        return tuple(
            usual if common.rgb else found.get(p, usual) for p in range(len(common.channels))
        )

    def _scale(self, section: Section) -> float:
        """Return stack pixels per section pixel; a difference of under half a pixel is none."""
        scale = section.pixel_size / self._finest if section.pixel_size and self._finest else 1.0
        if self._in_one_frame or not self._only:
            scale *= section.scale
        return 1.0 if abs(scale - 1) * max(section.shape) < 0.5 else scale

    def _centred(self, section: Section) -> Transform:
        """Return the map to the stack's pixels before reducing, counted from its centre."""
        pose, scale = self.result.shown_pose(section.id), self._shift_scale
        if scale != 1:
            pose = replace(pose, shift_y=pose.shift_y * scale, shift_x=pose.shift_x * scale)
        warp = self.result.shown_warps.get(section.id)
        return Transform.from_pose(section.shape, pose, self._scale(section), warp)

    @property
    def _in_one_frame(self) -> bool:
        return self.result.settings.aligned or bool(self.crop)

    def _sides(self) -> tuple[int, int]:
        if not self.crop:
            return _whole(self.extent / self.downsample)
        (left, top, width, height), (rows, columns) = self.crop, _whole(self.extent)
        if not (0 <= left < left + width <= columns and 0 <= top < top + height <= rows):
            raise InputError(
                f"The region {left},{top},{width},{height} (x, y, width, height) does not lie "
                f"within the stack, which is {columns} pixels wide and {rows} high."
            )
        return _whole(np.array([height, width]) / self.downsample)

    def _canvas(self, sections: list[Section]) -> Array:
        """Return the height and width that hold these sections, before reducing."""
        result = self.result
        poses = result.poses if result.settings.aligned else {}
        hand_poses = result.arrangement.hand_poses
        distinct = {
            (
                s.shape,
                s.pixel_size,
                s.scale,
                s.id if s.id in poses or s.id in hand_poses else None,
            ): s
            for s in sections
        }
        bounds = np.abs([(0.5,) * 4, *(self._centred(s).bounds() for s in distinct.values())])
        return 2 * bounds.reshape(-1, 2).max(axis=0)


def parse_crop(text: str) -> Crop:
    """Read ``X,Y,W,H``, or raise `InputError`."""
    try:
        x, y, width, height = map(int, text.split(","))
    except ValueError:
        raise InputError(f"The region '{text}' is not four whole numbers, X,Y,W,H.") from None
    return x, y, width, height


def _layout(result: Result) -> tuple[object, ...]:
    """Return all that a stack depends on, apart from its order."""
    own = result.arrangement
    by_hand = own.aside.keys(), own.hand_poses, own.orientation
    return result.series, result.settings, result.poses, result.shown_warps, result.canvas, by_hand


def _with_stain(result: Result, stain: str) -> tuple[SectionId | None, ...]:
    known = result.stain_names
    wanted = [name for name in known if name.casefold() == stain.strip().casefold()]
    if not wanted:
        listed = f"The stains are: {', '.join(known)}." if known else "No stains are known yet."
        raise InputError(f"No section has the stain '{stain}'. {listed}")
    order = result.arrangement.order
    return tuple(s if s is not None and result.stain(s) in wanted else None for s in order)


def _whole(sides: Array) -> tuple[int, int]:
    rows, columns = np.ceil(sides - EPSILON).astype(int).tolist()
    return rows, columns
