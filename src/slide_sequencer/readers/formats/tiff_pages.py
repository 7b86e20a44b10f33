"""Read regions of TIFF pages. tifffile's own way, through Zarr, is slow to import and to call."""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from tifffile import PHOTOMETRIC

from slide_sequencer.model import Array, InputError, Region
from slide_sequencer.readers.formats.tiff_layout import Image
from slide_sequencer.readers.pyramid import area
from slide_sequencer.readers.resample import full_scale

COLOUR = (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR)


class Pages:
    """Decodes only the tiles or strips under a region. The file is closed between reads."""

    def __init__(self) -> None:
        self._lock = threading.RLock()

    @contextmanager
    def _opened(self, page: Any) -> Iterator[Any]:
        with self._lock:
            handle = page.parent.filehandle
            was_closed = handle.closed
            handle.open()
            try:
                yield handle
            finally:
                if was_closed:
                    handle.close()

    def read(self, image: Image, level: int, plane: int, region: Region) -> Array:
        """Return a region of one page as ``(rows, columns, samples)``."""
        pages = image.levels[level]
        first = pages[0].keyframe
        # ImageJ describes only the first page of a stack that passes 4 GB.
        undescribed = is_raw(first) and len(pages) < math.prod(image.sizes.values()) * (
            image.rows or 1
        )
        with self._opened(first):
            page = pages[0 if undescribed else plane]
        key, start = page.keyframe, page.dataoffsets[0]
        if not (start and is_raw(key)):
            return self._decode(page, region)
        with self._opened(page) as handle:
            start += plane * key.nbytes if undescribed else 0
            dtype = key.dtype.newbyteorder(page.parent.byteorder)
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
        height, width = (
            (key.tilelength, key.tilewidth) if key.is_tiled else (key.rowsperstrip, columns)
        )
        down, across = math.ceil(rows / height), math.ceil(columns / width)
        indices = [
            (sample * down + row) * across + column
            for sample in range(separate)
            for row in range(region[0].start // height, math.ceil(region[0].stop / height))
            for column in range(region[1].start // width, math.ceil(region[1].stop / width))
        ]
        with self._opened(page) as handle:
            decode = key.decode
            segments = []
            for index in indices:
                handle.seek(page.dataoffsets[index])
                size = page.dataoffsets[index] and page.databytecounts[index]
                segments.append((handle.read(size) if size else None, index))
        pixels = np.empty((*area(region), separate * together), key.dtype)
        for data, index in segments:
            segment, (sample, _, top, left, _), shape = decode(
                data, index, jpegtables=page.jpegtables, jpegheader=key.jpegheader
            )
            if segment is None:  # scanners leave out tiles of empty glass
                blank = full_scale(key.dtype) if key.photometric in COLOUR else 0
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


def is_raw(page: Any) -> bool:
    """Return whether a page's bytes are its pixels, row after row."""
    return bool(page.is_final and not page.is_tiled and page.bitspersample in (8, 16, 32, 64))
