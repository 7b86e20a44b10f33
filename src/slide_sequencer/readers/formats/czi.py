"""Zeiss CZI, through pylibCZIrw. Labels and previews are attachments, which are never read."""

import threading
import weakref
from collections import defaultdict
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
from pylibCZIrw import czi

from slide_sequencer.model import Array, InputError, Region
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
        # The library assumes that each axis counts from 0, which a subset of a file does not.
        indices: dict[str, set[int]] = defaultdict(set)
        steps = {1}

        def note(number: int, block: Any) -> bool:
            for axis, index in block.coordinate.to_dict().items():
                indices[axis].add(index)
            steps.add(round(block.logicalRect.w / block.physicalSize.w))
            return True

        file.enumerate_subblocks(note)
        self._indices = {axis: sorted(indices[axis]) for axis in sorted(indices) if axis != "S"}
        sizes = {axis: len(own) for axis, own in self._indices.items()}
        self._axes = Axes(sizes, frames="Z", channels="C")
        numbers = self._indices.get("C", [0])
        self._types = [file.get_channel_pixel_type(number) for number in numbers]
        if not _TYPES.keys() >= set(self._types):
            raise InputError("the type of its pixels is not supported")
        self._colour = [kind.startswith("Bgr") for kind in self._types]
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
        described = [(e.get("Name"), colors.get(i)) for i, e in enumerate(stated or shown)]
        if len(described) > len(numbers):  # it also describes channels that the file lacks
            first = 0 if len(described) > numbers[-1] else numbers[0]
            described = [each for number, each in enumerate(described, first) if number in numbers]
        channels = name_channels(len(numbers), described, colour=self._colour)
        dtype = np.result_type(*(_TYPES[kind] for kind in self._types))
        levels = range(_level_count(steps))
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

    def read(self, scene: int, frame: int, time: int, level: int, region: Region) -> Array:
        index, box = self._boxes[scene]
        (top, bottom), (left, right) = ((a.start << level, a.stop << level) for a in region)
        with self._lock:
            planes = [
                self._file.read(
                    (box.x + left, box.y + top, right - left, bottom - top),
                    plane=self._plane(frame, time, channel),
                    pixel_type=self._types[channel],
                    scene=index,
                    zoom=0.5**level,
                    background_pixel=(float(colour),) * 3,  # unscanned brightfield is white
                )[..., ::-1]
                for channel, colour in enumerate(self._colour)
            ]
        return np.dstack(planes)

    def _plane(self, frame: int, time: int, channel: int) -> dict[str, int]:
        places = self._axes.index(frame, time, channel)
        return {axis: self._indices[axis][place] for axis, place in places.items()}


def _level_count(steps: set[int]) -> int:
    """Go as far as the file's pyramid; beyond it, the library would skip pixels."""
    return max(steps).bit_length()
