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
#: The percentiles are taken from about this many pixels along the longer side.
RANGE_SIDE = 200
#: An 8-bit image whose white would be below this is brightened, by 16 times at most.
DIM = 128
WHITE = "#ffffff"
#: For channels whose file states no colour; the first two suit colour-blind viewers.
CHANNEL_COLORS = ("#00ff00", "#ff00ff", "#0080ff", "#ffff00", "#ff0000", "#00ffff", "#ff8000")
#: A sketch has this many rows and columns.
SKETCH_SIDE = 8

#: By content, the sketch of each image that has been reduced, so that none is read for it again.
sketches: dict[str, str] = {}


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
    image = cache.reduced.get(key, make)
    if section.content not in sketches:
        grey = resize(image, (SKETCH_SIDE, SKETCH_SIDE)).mean(axis=2, dtype=float).ravel()
        levels = np.nan_to_num(np.interp(grey, (grey.min(), grey.max()), (0, 15)))
        sketches[section.content] = "".join(f"{round(level):x}" for level in levels.tolist())
    return image


def sketch(section: Section) -> str:
    """Return a hexadecimal digit for the brightness of each part of a section; empty if unreadable.

    It is about the same for one picture at any resolution and in any format.
    """
    if section.content not in sketches:
        with suppress(InputError):
            preview(section)
    return sketches.get(section.content, "")


def preview_shape(section: Section) -> tuple[int, int]:
    """Return the rows and columns of a section's `preview`, without reading it."""
    return _fitted(section.shape, PREVIEW_SIDE)


def _reduce(section: Section, side: int) -> Array:
    image = section.read(section.level_for(side))
    return resize(image if image.dtype == np.uint8 else _clean(image), _fitted(section.shape, side))


def _fitted(shape: tuple[int, int], side: int) -> tuple[int, int]:
    rows, columns = (max(1, round(size * min(1, side / max(shape)))) for size in shape)
    return rows, columns


def _clean(image: Array) -> Array:
    """Replace NaN by the lowest value, and specks twice as bright as the tissue by a median."""
    cleaned = image.copy()
    for plane in np.moveaxis(cleaned, 2, 0):
        if plane.dtype.kind == "f" and not (finite := np.isfinite(plane)).all():
            plane[~finite] = plane[finite].min() if finite.any() else 0
        smooth = cv2.medianBlur(plane.astype(np.float32), 3)
        low, high = float(smooth.min()), float(np.percentile(smooth[::4, ::4], 99.9))
        hot = plane > 2 * (high if high > low else float(smooth.max())) - low
        plane[hot] = cast(smooth[hot], plane.dtype)
    return cleaned


def display_range(sections: Iterable[Section]) -> list[tuple[float, float]]:
    """Return, for each channel, the values to show as black and as full brightness.

    8-bit grey and colour are shown as they are, unless they are dim. All else is stretched
    between percentiles. The previews of a few of the sections are read for this.
    """
    readable = [section for section in sections if not section.problem]
    found = []
    for section in readable[:: math.ceil(len(readable) / RANGE_SECTIONS) or 1]:
        with suppress(InputError):
            found.append(_ranges(section))
    count = max((len(section.channels) for section in readable), default=1)
    by_channel = ([own[c] for own in found if c < len(own)] or [(0.0, 255.0)] for c in range(count))
    return [(min(low for low, _ in own), max(high for _, high in own)) for own in by_channel]


def _ranges(section: Section) -> list[tuple[float, float]]:
    image = preview(section)
    step = math.ceil(max(image.shape[:2]) / RANGE_SIDE)
    samples = image[::step, ::step].reshape(-1, 1 if section.rgb else image.shape[2])
    low, high = np.percentile(samples.astype(np.float64), RANGE_PERCENTILES, axis=0)
    high = np.where(high > low, high, samples.max(axis=0))
    if section.dtype == np.uint8 and samples.shape[1] == 1:
        low, high = low * 0, np.where(high < DIM, np.maximum(high, DIM / 8), 255)
    else:  # a blank channel is black if it is zero, and white otherwise
        low, high = np.where(high > low, (low, high), (low - np.abs(low), high + (high == 0)))
    return list(zip(low.tolist(), high.tolist(), strict=True)) * (3 if section.rgb else 1)


def channel_colors(section: Section) -> list[str]:
    """Return the ``#rrggbb`` in which to show each channel: as the file states, if it does."""
    spare = CHANNEL_COLORS if len(section.channels) > 1 else (WHITE,)
    return [c.color or spare[index % len(spare)] for index, c in enumerate(section.channels)]


def thumbnail(section: Section, side: int = 128) -> Array:
    """Return a picture of any section as ``(rows, columns, 3)`` uint8, at most `side` long.

    Raises
    ------
    InputError
        If the source cannot be read.
    """
    image = resize(preview(section, max(side, PREVIEW_SIDE)), _fitted(section.shape, side))
    return picture(image, section)


def picture(image: Array, section: Section) -> Array:
    """Return pixels that were read from a section as RGB uint8, in the look of its thumbnail."""
    if section.dtype == np.uint8 and section.rgb and np.mean(image >= DIM) > 0.01:
        return image.copy()  # the usual case, and the result of what follows
    low, high = np.array(_ranges(section), np.result_type(image.dtype, np.float32)).T
    shown = channel_colors(section) if len(section.channels) > 1 else [WHITE]
    colors = np.array([list(bytes.fromhex(color[1:])) for color in shown], np.float32)
    mixed = np.nan_to_num(np.clip((image - low) / (high - low), 0, 1), copy=False) @ colors
    # Channels of like colours would add up to more than white.
    mixed *= 255 / max(255.0, float(np.percentile(mixed, RANGE_PERCENTILES[1])))
    return np.rint(np.minimum(mixed, 255)).astype(np.uint8)
