"""Reduced copies of sections, and how to make them visible."""

import functools
import math
from collections.abc import Iterable
from contextlib import suppress

import cv2
import numpy as np

from slide_sequencer.model import Array, InputError, Section
from slide_sequencer.readers import cache
from slide_sequencer.readers.resample import cast, resize

PREVIEW_SIDE = 512
#: A display range is judged on at most this many sections, spread over the series.
RANGE_SECTIONS = 8
#: The percentiles that become black and white.
RANGE_PERCENTILES = (0.1, 99.8)
#: For channels whose file states no colour; the first two suit colour-blind viewers.
CHANNEL_COLORS = ("#00ff00", "#ff00ff", "#0080ff", "#ffff00", "#ff0000", "#00ffff", "#ff8000")


def preview(section: Section, side: int = PREVIEW_SIDE) -> Array:
    """Return the reduced copy of a section that thumbnails, masks and measures use.

    It is cached in memory, and on disk if the source is large.

    Parameters
    ----------
    side
        The pixels along the longer side. A smaller section is not enlarged.

    Returns
    -------
    (rows, columns, channels) array
        Read-only and in the source's type, without NaN or hot pixels.

    Raises
    ------
    InputError
        If the source cannot be read.
    """
    side = min(side, max(section.shape))
    key = f"{section.content} preview {side}"
    make = functools.partial(_reduce, section, side)
    if section.path and math.prod(section.shape) > cache.LARGE_PIXELS:
        make = functools.partial(cache.on_disk, key, make)
    return cache.reduced.get(key, make)


def _reduce(section: Section, side: int) -> Array:
    image = resize(section.read(section.level_for(side)), _fitted(section.shape, side))
    return image if image.dtype == np.uint8 else _clean(image)


def _fitted(shape: tuple[int, int], side: int) -> tuple[int, int]:
    rows, columns = (max(1, round(size * min(1, side / max(shape)))) for size in shape)
    return rows, columns


def _clean(image: Array) -> Array:
    """Replace NaN by the lowest value, and specks far brighter than anything else."""
    cleaned = image.copy()
    for plane in np.moveaxis(cleaned, 2, 0):
        if plane.dtype.kind == "f" and not (finite := np.isfinite(plane)).all():
            plane[~finite] = plane[finite].min() if finite.any() else 0
        smooth = cv2.medianBlur(plane.astype(np.float32), 3)
        hot = plane > 2 * float(smooth.max()) - float(smooth.min())
        plane[hot] = cast(smooth[hot], plane.dtype)
    return cleaned


def display_range(sections: Iterable[Section]) -> list[tuple[float, float]]:
    """Return, for each channel, the values to show as black and as full brightness.

    8-bit colour is shown as it is. Anything else is stretched between percentiles of a few of
    the sections, so that dim images are visible.
    """
    readable = [section for section in sections if not section.problem]
    if all(section.rgb and section.dtype == np.uint8 for section in readable):
        return [(0.0, 255.0)] * 3
    found: list[list[tuple[float, float]]] = [
        [] for _ in range(max(len(s.channels) for s in readable))
    ]
    for section in readable[:: math.ceil(len(readable) / RANGE_SECTIONS)]:
        with suppress(InputError):
            for ranges, own in zip(found, _ranges(section), strict=False):
                ranges.append(own)
    merged = [(min(r)[0], max(high for _, high in r)) if r else (0.0, 1.0) for r in found]
    return [(low, high) if high > low else _flat_range(low) for low, high in merged]


def _ranges(section: Section) -> list[tuple[float, float]]:
    image = preview(section)
    if section.dtype == np.uint8 and section.rgb:
        return [(0.0, 255.0)] * 3
    samples = image[::2, ::2].reshape(-1, 1 if section.rgb else image.shape[2])
    low, high = np.percentile(samples.astype(np.float64), RANGE_PERCENTILES, axis=0)
    high = np.where(high > low, high, samples.max(axis=0))
    return list(zip(low.tolist(), high.tolist(), strict=True)) * (3 if section.rgb else 1)


def _flat_range(value: float) -> tuple[float, float]:
    """Return a range for a blank channel: one that looks as the value would in 8 bits."""
    return (0.0, 255.0) if 0 < value <= 255 else (value, value + max(1.0, abs(value)))


def channel_colors(section: Section) -> list[str]:
    """Return the ``#rrggbb`` in which to show each channel; a single channel is white."""
    if len(section.channels) == 1:
        return ["#ffffff"]
    return [
        channel.color or CHANNEL_COLORS[index % len(CHANNEL_COLORS)]
        for index, channel in enumerate(section.channels)
    ]


def thumbnail(section: Section, side: int = 128) -> Array:
    """Return a picture of any section as ``(rows, columns, 3)`` uint8, at most `side` long.

    Raises
    ------
    InputError
        If the source cannot be read.
    """
    image = resize(preview(section, max(side, PREVIEW_SIDE)), _fitted(section.shape, side))
    if section.rgb and image.dtype == np.uint8:
        return image.copy()
    low, high = np.array(display_range([section])).T
    colors = [list(bytes.fromhex(color[1:])) for color in channel_colors(section)]
    mixed = np.clip((image - low) / (high - low), 0, 1) @ np.array(colors, float)
    # Many channels would add up to white.
    brightest = max(255.0, float(np.percentile(mixed, RANGE_PERCENTILES[1])))
    return np.rint(np.minimum(mixed * (255 / brightest), 255)).astype(np.uint8)
