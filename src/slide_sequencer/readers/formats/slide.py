"""Whole-slide formats that only OpenSlide reads: MIRAX, Leica, Ventana, DICOM and others."""

import math
from pathlib import Path

import numpy as np
import openslide

from slide_sequencer.model import Array, InputError, Region
from slide_sequencer.readers.formats import CONVERT
from slide_sequencer.readers.formats.metadata import micrometres
from slide_sequencer.readers.pyramid import area
from slide_sequencer.readers.scene import RGB, Level, Reader, Scene

#: By default, each open slide would keep 32 MB of tiles of its own.
_TILES = openslide.OpenSlideCache(64 * 2**20)


class FileReader(Reader):
    """The scanned part of the slide is one scene; its label and macro image are never read."""

    def __init__(self, path: Path) -> None:
        if not openslide.OpenSlide.detect_format(path):
            raise InputError(f"it is no slide of a kind that is supported; {CONVERT}")
        self._slide = slide = openslide.OpenSlide(path)
        slide.set_cache(_TILES)
        properties = slide.properties
        self.slide = properties.get("dicom.SeriesInstanceUID", "")
        everything = {"x": 0, "y": 0, "width": slide.dimensions[0], "height": slide.dimensions[1]}
        self._left, self._top, columns, rows = (
            int(properties.get(f"openslide.bounds-{key}", value))
            for key, value in everything.items()
        )
        width, height = (
            micrometres(properties.get(f"openslide.mpp-{axis}"), "um") for axis in "xy"
        )
        levels = tuple(
            Level((math.ceil(rows / step - 0.5) or 1, math.ceil(columns / step - 0.5) or 1))
            for step in slide.level_downsamples
        )
        self.scenes = [
            Scene(
                levels, np.dtype(np.uint8), RGB, alpha=True, pixel_size=width, pixel_height=height
            )
        ]

    def color_profile(self, scene: int) -> bytes | None:
        profile = self._slide.color_profile
        return profile.tobytes() if profile else None

    def read(self, scene: int, frame: int, time: int, level: int, region: Region) -> Array:
        # The corner is given at full resolution, and the size at the level's.
        top, left = (round(axis.start * self._slide.level_downsamples[level]) for axis in region)
        corner = self._left + left, self._top + top
        return np.asarray(self._slide.read_region(corner, level, area(region)[::-1]))
