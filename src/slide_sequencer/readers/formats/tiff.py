"""The TIFF family: plain, BigTIFF, ImageJ, OME, SVS, NDPI and QPTIFF."""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from slide_sequencer.model import Array, InputError, Region
from slide_sequencer.readers.formats import tiff_metadata
from slide_sequencer.readers.formats.metadata import upright
from slide_sequencer.readers.formats.tiff_layout import Image, find_images, open_tiff
from slide_sequencer.readers.pyramid import area, whole
from slide_sequencer.readers.resample import full_scale
from slide_sequencer.readers.scene import Level, Reader, Scene, name_channels

_COLOUR = (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR)
_OPACITY = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)


class FileReader(Reader):
    """Decodes only the tiles or strips under a region. The file is closed between reads."""

    def __init__(self, path: Path) -> None:
        self._lock = threading.RLock()
        self._file, ome = open_tiff(path)
        with self._file as file:
            if not file.pages:
                raise InputError("the file is damaged or incomplete (it has no image directory)")
            self.software = file.pages.first.software
            self._images, self.paged = find_images(file, ome)
            self.scenes = [self._describe(image) for image in self._images]

    def _describe(self, image: Image) -> Scene:
        page = image.levels[0][0].keyframe
        for level in image.levels:
            last = level[len(level) - 1]
            ends = np.add(last.dataoffsets, last.databytecounts)
            if not len(ends) or ends.max() > self._file.filehandle.size:
                raise InputError("the file is incomplete")
        if page.dtype is None:
            raise InputError(f"its {page.bitspersample}-bit samples are not supported")
        stated = tiff_metadata.read(self._file, image)
        palette = self._palette(image) is not None
        alpha = self._has_alpha(image)
        samples = 3 if palette or _is_cmyk(page) else page.samplesperpixel - alpha
        count = image.axes.channels
        if samples == 3 and (page.photometric in _COLOUR or palette or _is_cmyk(page)):
            channels = name_channels(count, stated.channels, colour=[True] * count)
        else:
            channels = name_channels(count * samples, stated.channels)
        return Scene(
            tuple(self._level(level[0].keyframe) for level in image.levels),
            np.dtype(np.uint8 if palette or page.dtype == bool else page.dtype),
            channels,
            alpha=alpha,
            frames=image.axes.frames,
            times=image.axes.times,
            focus=image.focus,
            pixel_size=stated.pixel_size,
            pixel_height=stated.pixel_height,
            spacing=stated.spacing,
            name=image.name,
        )

    def _level(self, page: Any) -> Level:
        rows, columns = page.imagelength, page.imagewidth
        if (orientation := _orientation(page)) != 1:
            shape = (columns, rows) if orientation > 4 else (rows, columns)
            return Level(shape, band=shape[0])
        return Level((rows, columns), 0 if page.is_tiled or _is_raw(page) else page.rowsperstrip)

    def _has_alpha(self, image: Image) -> bool:
        page = image.levels[0][0].keyframe
        base = 3 if page.photometric in _COLOUR else 1
        flagged = len(page.extrasamples) == 1 and page.extrasamples[0] in _OPACITY
        if not flagged or page.samplesperpixel != base + 1 or image.axes.channels > 1:
            return False
        if page.dtype == np.uint8 and page.planarconfig == 1:
            return True
        # Some writers flag any fourth channel as opacity. A real one is opaque in the middle.
        row = page.imagelength // 2
        middle = self._samples(image, 0, 0, (slice(row, row + 1), slice(0, page.imagewidth)))
        opaque, clear = middle[..., -1] == full_scale(page.dtype), middle[..., -1] == 0
        return bool(opaque.mean() > 0.1 and (opaque | clear).mean() > 0.9)

    def _palette(self, image: Image) -> Array | None:
        """Return the colours of an indexed picture; a microscope's display ramp is not one."""
        page = image.levels[0][0].keyframe
        if page.photometric != PHOTOMETRIC.PALETTE or page.colormap is None:
            return None
        colours = page.colormap.T.astype(int)
        ramp = (np.diff(colours, axis=0) >= 0).all() and len(np.unique(colours, axis=0)) > 128
        if ramp or page.bitspersample > 8 or image.axes.channels * page.samplesperpixel > 1:
            return None
        return (colours >> 8 if colours.max() > 255 else colours).astype(np.uint8)

    def read(self, scene: int, frame: int, time: int, level: int, region: Region) -> Array:
        image = self._images[scene]
        page = image.levels[level][0].keyframe
        orientation = _orientation(page)
        stored = region if orientation == 1 else whole((page.imagelength, page.imagewidth))
        planes = [
            self._samples(
                image, level, image.axes.number(frame, time, channel, image.position), stored
            )
            for channel in range(image.axes.channels)
        ]
        pixels = np.dstack(planes) if len(planes) > 1 else planes[0]
        if (palette := self._palette(image)) is not None:
            pixels = palette[pixels[..., 0].astype(np.uint8)]
        elif pixels.dtype == bool:
            pixels = (pixels ^ (page.photometric == PHOTOMETRIC.MINISWHITE)) * np.uint8(255)
        elif _is_cmyk(page):
            light = 1 - pixels / np.float32(white := full_scale(pixels.dtype))
            pixels = np.rint(light[..., :3] * light[..., 3:] * white).astype(pixels.dtype)
        elif page.photometric == PHOTOMETRIC.MINISWHITE:
            shown = pixels[..., : len(self.scenes[scene].channels)]
            white = {"u": 2**page.bitspersample - 1, "i": -1, "f": 1}[pixels.dtype.kind]
            np.subtract(white, shown, out=shown)
        return pixels if orientation == 1 else upright(pixels, orientation)[region]

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        with self._lock:
            handle = self._file.filehandle
            was_closed = handle.closed
            handle.open()
            try:
                yield handle
            finally:
                if was_closed:
                    handle.close()

    def _samples(self, image: Image, level: int, plane: int, region: Region) -> Array:
        """Return a region of one page as ``(rows, columns, samples)``."""
        pages = image.levels[level]
        key = pages[0].keyframe
        if not _is_raw(key):
            with self._opened():
                page = pages[plane]
            return self._decode(page, region)
        # ImageJ describes only the first page of a stack that passes 4 GB.
        undescribed = len(pages) < math.prod(image.sizes.values())
        with self._opened() as handle:
            start = pages[0 if undescribed else plane].dataoffsets[0]
            start += plane * key.nbytes if undescribed else 0
            dtype = key.dtype.newbyteorder(self._file.byteorder)
            separate, _, rows, columns, together = key.shaped
            pixels = np.empty((separate, *area(region), together), dtype)
            for sample, target in enumerate(pixels):
                lines = [target] if area(region)[1] == columns else target
                for row, line in enumerate(lines, sample * rows + region[0].start):
                    handle.seek(start + (row * columns + region[1].start) * target[0, 0].nbytes)
                    if handle.readinto(line) != line.nbytes:
                        raise InputError("the file is incomplete")
        return pixels.transpose(1, 2, 0, 3).reshape(*area(region), -1).astype(key.dtype, copy=False)

    def _decode(self, page: Any, region: Region) -> Array:
        key = page.keyframe
        separate, _, rows, columns, together = key.shaped
        height, width = (key.tilelength, key.tilewidth) if key.is_tiled else key.chunks[:2]
        down, across = math.ceil(rows / height), math.ceil(columns / width)
        indices = [
            (sample * down + row) * across + column
            for sample in range(separate)
            for row in range(region[0].start // height, math.ceil(region[0].stop / height))
            for column in range(region[1].start // width, math.ceil(region[1].stop / width))
        ]
        with self._opened() as handle:
            decode = key.decode
            offsets = [page.dataoffsets[index] for index in indices]
            counts = [page.databytecounts[index] for index in indices]
            segments = list(handle.read_segments(offsets, counts, indices))
        pixels = np.empty((*area(region), separate * together), key.dtype)
        for data, index in segments:
            segment, (sample, _, top, left, _), shape = decode(
                data, index, jpegtables=page.jpegtables, jpegheader=key.jpegheader
            )
            if segment is None:  # scanners leave out tiles of empty glass
                blank = full_scale(key.dtype) if key.photometric in _COLOUR else 0
                segment = np.full(shape, blank, key.dtype)
            top, left = top - region[0].start, left - region[1].start
            target = pixels[
                max(top, 0) : top + shape[1],
                max(left, 0) : left + shape[2],
                sample : sample + together,
            ]
            piece = segment[0, max(-top, 0) :, max(-left, 0) :]
            target[...] = piece[: target.shape[0], : target.shape[1]]
        return pixels


def _is_raw(page: Any) -> bool:
    """Return whether a page's bytes are its pixels, row after row."""
    return bool(page.is_final and not page.is_tiled and page.bitspersample in (8, 16, 32, 64))


def _is_cmyk(page: Any) -> bool:
    return bool(page.photometric == PHOTOMETRIC.SEPARATED and page.samplesperpixel == 4)


def _orientation(page: Any) -> int:
    """Return how a camera's picture is turned. Slide viewers ignore this in tiled files."""
    orientation = page.tags.valueof("Orientation", 1)
    return int(orientation) if orientation in range(1, 9) and not page.is_tiled else 1
