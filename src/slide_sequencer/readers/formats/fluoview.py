"""Olympus FluoView OIB and OIF, through oiffile. Each plane is a TIFF file within or beside it."""

from pathlib import Path

import numpy as np
import oiffile

from slide_sequencer.model import Array, InputError, Region
from slide_sequencer.readers.formats.metadata import Axes, micrometres, stamp
from slide_sequencer.readers.scene import Level, Reader, Scene, name_channels

#: Detectors and wavelengths.
_CHANNELS = "CL"


class FileReader(Reader):
    """The file is open only while it is read."""

    def __init__(self, path: Path) -> None:
        self._path = path
        if path.suffix.lower() == ".oif":
            self.linked = [folder := path.with_name(f"{path.name}.files")]
            if not folder.is_dir():
                raise InputError(f"the folder {folder.name}, with its pixels, is not beside it")
        with oiffile.OifFile(path) as file:
            if not file.series:
                raise InputError("it holds no image")
            planes, settings = file.series[0], file.mainfile
            self._names = dict(zip(map(tuple, planes.indices), planes, strict=True))
            self._letters = planes.axes.upper()
            first = file.asarray(planes[0])
        sizes = dict(zip(self._letters, planes.shape, strict=True))
        self._axes = Axes(sizes, frames="Z", channels=_CHANNELS)
        if len(self._names) < np.prod(planes.shape):
            raise InputError("the file is incomplete")
        image = settings.get("Reference Image Parameter", {})
        width, height = (
            micrometres(image.get(f"{side}ConvertValue"), image.get(f"{side}Unit"))
            for side in ("Width", "Height")
        )
        depth = settings.get("Axis 3 Parameters Common", {})
        detectors = (
            settings.get(f"Channel {c + 1} Parameters", {}) for c in range(sizes.get("C", 1))
        )
        stated = [(detector.get("CH Name"), None) for detector in detectors if "L" not in sizes]
        self.scenes = [
            Scene(
                (Level(first.shape[:2], band=len(first)),),
                first.dtype,
                name_channels(self._axes.channels, stated),
                frames=self._axes.frames,
                times=self._axes.times,
                pixel_size=width,
                pixel_height=height,
                spacing=micrometres(abs(depth.get("Interval", 0)), depth.get("PixUnit")),
                revision=" ".join(stamp(f) for d in self.linked for f in sorted(d.glob("*.tif"))),
            )
        ]

    def read(self, scene: int, frame: int, time: int, level: int, region: Region) -> Array:
        indices = (self._axes.index(frame, time, c) for c in range(self._axes.channels))
        names = [self._names[tuple(index[axis] for axis in self._letters)] for index in indices]
        with oiffile.OifFile(self._path) as file:
            return np.dstack([file.asarray(name)[region] for name in names])
