"""MRC from electron microscopes, through mrcfile. Rows are given as they are stored."""

from pathlib import Path

import mrcfile
import numpy as np

from slide_sequencer.model import Array, Region
from slide_sequencer.readers.formats.metadata import micrometres
from slide_sequencer.readers.scene import Level, Reader, Scene, name_channels

#: What programs state where they do not know the size, in ångströms.
_UNCALIBRATED = 1


class FileReader(Reader):
    """The file is mapped into memory only while it is read."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with mrcfile.mmap(path) as file, np.errstate(all="ignore"):
            *frames, rows, columns = file.data.shape
            dtype = file.data.dtype.newbyteorder("=")
            sizes = file.voxel_size.item()
        width, height, spacing = (micrometres(s != _UNCALIBRATED and s, "å") for s in sizes)
        self.scenes = [
            Scene(
                (Level((rows, columns)),),
                dtype,
                name_channels(1),
                frames=int(np.prod(frames)),
                pixel_size=width,
                pixel_height=height,
                spacing=spacing,
            )
        ]

    def read(self, scene: int, frame: int, time: int, level: int, region: Region) -> Array:
        with mrcfile.mmap(self._path) as file:
            return np.array(file.data.reshape(-1, *self.scenes[0].shape, 1)[frame, *region])
