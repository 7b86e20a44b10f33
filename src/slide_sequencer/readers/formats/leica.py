"""Leica LIF, through liffile."""

import threading
import weakref
from pathlib import Path
from typing import Any

import liffile
import numpy as np
from PIL import ImageColor

from slide_sequencer.model import Array, InputError, Region
from slide_sequencer.readers.formats.metadata import Axes, is_associated, micrometres
from slide_sequencer.readers.scene import Level, Reader, Scene, hex_color, name_channels

#: Detectors, and emission and excitation wavelengths.
_CHANNELS = "CλΛ"
_POSITION = "M"


class FileReader(Reader):
    """Each image, and each of its stage positions, is a scene."""

    def __init__(self, path: Path) -> None:
        self._lock = threading.Lock()
        file = liffile.LifFile(path)
        weakref.finalize(self, file.close)
        named = [image for image in file.images if not is_associated(image.name)]
        images = [image for image in named if not image.is_flim and {"Y", "X"} <= {*image.sizes}]
        self.left_out: list[str] = [image.name for image in named if image not in images]
        merged = [image.path for image in images if "merg" in image.name.lower()]
        self._sources: list[tuple[Any, Axes, int]] = []
        self.scenes: list[Scene] = []
        for image in images:
            block = image.memory_block
            if block.offset + block.size > path.stat().st_size:
                raise InputError("the file is incomplete")
            sizes = {axis: size for axis, size in image.sizes.items() if axis not in "YXS"}
            axes = Axes(sizes, frames="Z", channels=_CHANNELS, scenes=_POSITION)
            # The tiles of a scan are not sections where the file also holds them stitched.
            tiles = axes.scenes > 1 and any(
                m.startswith((f"{image.path}_", f"{image.path} ")) for m in merged
            )
            self.left_out += [image.name] * tiles
            for position in range(0 if tiles else axes.scenes):
                name = f"{image.name} {position + 1}" if axes.scenes > 1 else image.name
                self._sources.append((image, axes, position))
                self.scenes.append(_describe(image, axes, name))

    def read(self, scene: int, frame: int, time: int, level: int, region: Region) -> Array:
        image, axes, position = self._sources[scene]
        planes = []
        with self._lock:
            for channel in range(axes.channels):
                index = axes.index(frame, time, channel, position)
                if _has_flat_frames(image):
                    plane = image.frame(**index)
                else:
                    everything = image.asarray(out="memmap")
                    plane = np.array(everything[*(index.get(a, slice(None)) for a in image.dims)])
                across_first = image.dims.index("X") < image.dims.index("Y")
                planes.append((plane.swapaxes(0, 1) if across_first else plane)[region])
        return np.dstack(planes)


def _has_flat_frames(image: Any) -> bool:
    """Whether the stored frames lie in x and y, and not in x and z."""
    return {*[axis for axis in image.dims if axis != "S"][-2:]} == {"X", "Y"}


def _describe(image: Any, axes: Axes, name: str) -> Scene:
    steps = {a: abs(c[1] - c[0]) for a, c in image.coords.items() if len(c) > 1}
    width, height, spacing = (micrometres(steps.get(axis), "m") for axis in "XYZ")
    detectors = image.xml_element.findall("Data/Image/ImageDescription/Channels/*")
    tables = [detector.get("LUTName", "").lower() for detector in detectors]
    stated = []
    for channel in range(axes.channels):
        index = axes.index(0, 0, channel)
        bands = [
            image.coords[a][i]
            for a, i in index.items()
            if a != "C" and a in _CHANNELS and a in image.coords
        ]
        color = None if bands else _color(tables[index.get("C", 0)])
        stated.append((" ".join(f"{band * 1e9:.0f} nm" for band in bands), color))
    shape = image.sizes["Y"], image.sizes["X"]
    samples = image.sizes.get("S", 1)
    return Scene(
        (Level(shape, band=shape[0]),),
        image.dtype,
        name_channels(axes.channels, stated, colour=[samples == 3] * axes.channels),
        frames=axes.frames,
        times=axes.times,
        pixel_size=width,
        pixel_height=height,
        spacing=spacing,
        name=name,
    )


def _color(table: str) -> str | None:
    """Return the brightest colour of a look-up table that is named after one."""
    if table not in ImageColor.colormap:
        return None
    return hex_color(255 * bool(component) for component in ImageColor.getrgb(table))
