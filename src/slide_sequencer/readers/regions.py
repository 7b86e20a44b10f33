"""Sections that are a region of a slide."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import ArrayLike

from slide_sequencer.model import Array, InputError, Part, Region, Section
from slide_sequencer.readers import cache
from slide_sequencer.readers.display import preview
from slide_sequencer.readers.pyramid import area
from slide_sequencer.tissue.background import background_color

#: OpenCV draws polygons in fixed point, with this many bits of a pixel.
_SUBPIXEL_BITS = 4


@dataclass(frozen=True)
class _RegionPixels:
    slide: Section
    top: int
    left: int
    outline: tuple[tuple[int, int], ...]

    def read(self, level: int, region: Region) -> Array:
        # At a reduced level, the region starts at the slide's pixel that is nearest its corner.
        starts = [
            min(round(corner / 2**level) + axis.start, limit - size)
            for corner, axis, size, limit in zip(
                (self.top, self.left),
                region,
                area(region),
                self.slide.level_shape(level),
                strict=True,
            )
        ]
        (top, left), (rows, columns) = starts, area(region)
        image = self.slide.read(level, (slice(top, top + rows), slice(left, left + columns)))
        if not self.outline or not image.size:
            return image
        corners = (np.array(self.outline) / 2**level - (left, top) - 0.5) * 2**_SUBPIXEL_BITS
        inside = np.zeros((rows, columns, 1), np.uint8)
        cv2.fillPoly(inside, [np.rint(corners).astype(np.int32)], 1, shift=_SUBPIXEL_BITS)
        glass = cache.reduced.get(
            (self.slide.content, "glass"),
            lambda: background_color(preview(self.slide), rgb=self.slide.rgb),
        )
        return np.where(inside, image, glass)


def crop(
    section: Section,
    xywh: Sequence[int],
    *,
    name: str | None = None,
    outline: ArrayLike = (),
) -> Section:
    """Return a region of a section as a section of its own, without reading it.

    Parameters
    ----------
    xywh
        Left, top, width and height in pixels at full resolution. What lies beyond the section
        is cut off.
    name
        By default, the slide's name with the region's corner.
    outline : (N, 2) array, optional
        A polygon of ``(x, y)`` in the same pixels as `xywh`. Outside it, the region shows the
        slide's background instead of a neighbour's tissue.

    Raises
    ------
    InputError
        If the region lies outside the section.
    """
    x, y, width, height = (int(value) for value in xywh)
    left, top = max(x, 0), max(y, 0)
    width = min(x + width, section.shape[1]) - left
    height = min(y + height, section.shape[0]) - top
    if min(width, height) < 1:
        raise InputError(f"the region {','.join(map(str, xywh))} lies outside {section.name}")
    slide, (x, y, *_), inherited = uncrop(section)
    left, top = left + x, top + y
    corners = np.maximum(np.rint(np.asarray(outline)).astype(int).reshape(-1, 2), 0) + np.array(
        [x, y]
    )
    corners = corners if len(corners) else np.array(inherited, int)
    # A part counts in the file's own pixels, which may have been stretched.
    stretch = np.array(slide.stretch[::-1])
    start, end = np.rint(np.array([(left, top), (left + width, top + height)]) / stretch)
    start = np.minimum(start, end - 1).clip(0)
    stored = np.rint(corners.reshape(-1, 2) / stretch)
    place = Part(
        xywh=_whole_numbers([start, np.maximum(end - start, 1)]), outline=_whole_numbers(stored)
    )
    return _region(slide, place, name)


def crop_to(slide: Section, part: Part) -> Section:
    """Return the region of a slide that a part names, or the slide if it names none.

    Raises
    ------
    InputError
        If the region lies outside the slide.
    """
    if not part.xywh:
        return slide
    if max(part.outline, default=0) > 2 * max(slide.shape):
        raise InputError("its outline is not understood")
    xywh, corners = _stretched(slide, part)
    return crop(slide, xywh, outline=corners)


def _stretched(slide: Section, part: Part) -> tuple[tuple[int, ...], Array]:
    """Return a part's box and outline in the pixels of the slide."""
    stretch = slide.stretch[::-1]
    start, end = np.rint(np.array([part.xywh[:2], np.add(part.xywh[:2], part.xywh[2:])]) * stretch)
    corners = np.rint(np.reshape(part.outline, (-1, 2)) * stretch).astype(int)
    return _whole_numbers([start, end - start]), corners


def _region(slide: Section, place: Part, name: str | None) -> Section:
    (left, top, width, height), corners = _stretched(slide, place)
    part = replace(slide.part, xywh=place.xywh, outline=place.outline)
    return replace(
        slide,
        id=part.identity(slide.path) if slide.path else place.identity(slide.id),
        name=name or f"{slide.name} [x {place.xywh[0]}, y {place.xywh[1]}]",
        shape=(height, width),
        content=f"{slide.content} {place}",
        pixels=_RegionPixels(slide, top, left, tuple(map(tuple, corners.tolist()))),
        part=part,
    )


def uncrop(section: Section) -> tuple[Section, tuple[int, ...], tuple[tuple[int, int], ...]]:
    """Return the slide, `xywh` and `outline` of a region; any other section is its own slide."""
    size = section.shape[::-1]
    if isinstance(pixels := section.pixels, _RegionPixels):
        return pixels.slide, (pixels.left, pixels.top, *size), pixels.outline
    return section, (0, 0, *size), ()


def _whole_numbers(values: ArrayLike) -> tuple[int, ...]:
    return tuple(map(int, np.ravel(values)))
