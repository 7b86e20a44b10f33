"""Zeiss CZI, through pylibCZIrw. Labels and previews are attachments, which are never read."""

import threading
import weakref
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
from pylibCZIrw import czi

from slide_sequencer.model import Array, Region
from slide_sequencer.model.section import level_shape
from slide_sequencer.readers.formats.metadata import Axes, micrometres
from slide_sequencer.readers.scene import Level, Reader, Scene, name_channels

_TYPES = {
    "Gray8": np.uint8,
    "Gray16": np.uint16,
    "Gray32Float": np.float32,
    "Bgr24": np.uint8,
    "Bgr48": np.uint16,
    "Bgr96Float": np.float32,
}


class FileReader(Reader):
    """Reads regions of mosaics, which the library stitches."""

    def __init__(self, path: Path) -> None:
        self._lock = threading.Lock()
        self._file = file = czi.CziReader(str(path))
        weakref.finalize(self, file.close)
        sizes = {axis: stop - start for axis, (start, stop) in file.total_bounding_box.items()}
        del sizes["X"], sizes["Y"]
        self._axes = Axes(sizes, frames="Z", channels="C")
        self._colour = [kind.startswith("Bgr") for kind in file.pixel_types.values()]
        boxes: dict[Any, Any] = file.scenes_bounding_rectangle_no_pyramid
        self._boxes = sorted(boxes.items()) or [(None, file.total_bounding_rectangle_no_pyramid)]

        root = ElementTree.fromstring(file.raw_metadata)
        width, height, spacing = (
            micrometres(root.findtext(f"Metadata/Scaling/Items/Distance[@Id='{axis}']/Value"), "m")
            for axis in "XYZ"
        )
        dimensions = "Metadata/Information/Image/Dimensions"
        names = {s.get("Index"): s.get("Name") for s in root.iterfind(f"{dimensions}/S/Scenes/*")}
        stated = root.findall(f"{dimensions}/Channels/Channel")
        shown = root.findall("Metadata/DisplaySetting/Channels/Channel") or stated
        colors = dict(enumerate(c and f"#{c[-6:]}" for c in (e.findtext("Color") for e in shown)))
        channels = name_channels(
            len(self._colour),
            [(e.get("Name"), colors.get(index)) for index, e in enumerate(stated or shown)],
            colour=self._colour,
        )
        dtype = np.result_type(*(_TYPES[kind] for kind in file.pixel_types.values()))
        levels = range(self._coarsest_step().bit_length())
        self.scenes = [
            Scene(
                tuple(Level(level_shape((box.h, box.w), level)) for level in levels),
                dtype,
                channels,
                frames=self._axes.frames,
                times=self._axes.times,
                pixel_size=width,
                pixel_height=height,
                spacing=spacing,
                name=names.get(str(index)) or "",
            )
            for index, box in self._boxes
        ]

    def _coarsest_step(self) -> int:
        """Return the reduction of the file's pyramid; beyond it, the library would skip pixels."""
        steps = {1}

        def note(index: int, block: Any) -> bool:
            steps.add(round(block.logicalRect.w / block.physicalSize.w))
            return True

        self._file.enumerate_subblocks(note)
        return max(steps)

    def read(self, scene: int, frame: int, time: int, level: int, region: Region) -> Array:
        index, box = self._boxes[scene]
        (top, bottom), (left, right) = ((a.start << level, a.stop << level) for a in region)
        with self._lock:
            planes = [
                self._file.read(
                    (box.x + left, box.y + top, right - left, bottom - top),
                    plane=self._axes.index(frame, time, channel),
                    scene=index,
                    zoom=0.5**level,
                    background_pixel=(float(colour),) * 3,  # unscanned brightfield is white
                )[..., ::-1]
                for channel, colour in enumerate(self._colour)
            ]
        return np.dstack(planes)
