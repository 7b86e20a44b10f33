"""Nikon ND2, through nd2."""

from pathlib import Path
from typing import Any

import nd2
import numpy as np

from slide_sequencer.model import Array, Region
from slide_sequencer.readers.formats.metadata import Axes
from slide_sequencer.readers.scene import Level, Reader, Scene, hex_color, name_channels

_WITHIN_A_FRAME = "CYXS"
_POSITION = "P"


class FileReader(Reader):
    """Each stage position is a scene. The file is mapped into memory only while it is read."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with nd2.ND2File(path) as file:
            self._loops = {a: n for a, n in file.sizes.items() if a not in _WITHIN_A_FRAME}
            self._axes = Axes(self._loops, frames="Z", channels="", scenes=_POSITION)
            rows, columns = file.sizes.get("Y", 1), file.sizes.get("X", 1)
            count = file.sizes.get("C", 1)
            self._shape = count, rows, columns, file.sizes.get("S", 1)
            stated: Any = file.metadata.channels or []
            # Where an axis is not calibrated, the library reports 1 micrometre.
            calibrated = stated[0].volume.axesCalibrated if stated else (False,) * 3
            width, height, spacing = (
                size if known else None
                for size, known in zip(file.voxel_size(), calibrated, strict=True)
            )
            names = [(c.channel.name, hex_color(c.channel.color[:3])) for c in stated]
            scene = Scene(
                (
                    Level(
                        (rows, columns),
                        band=rows if file.attributes.compressionType or file.is_legacy else 0,
                    ),
                ),
                file.dtype,
                name_channels(count, names, colour=[file.is_rgb] * count),
                frames=self._axes.frames,
                times=self._axes.times,
                pixel_size=width,
                pixel_height=height,
                spacing=spacing,
            )
        self.scenes = [scene] * self._axes.scenes

    def read(self, scene: int, frame: int, time: int, level: int, region: Region) -> Array:
        with nd2.ND2File(self._path) as file:
            stored = file.read_frame(self._axes.number(frame, time, scene=scene))
            # Colour is stored as blue, green, red, and the library leaves it so.
            pixels = np.dstack(list(stored.reshape(self._shape)[:, *region, ::-1]))
            del stored  # a view of the mapped file would keep it from closing
        return pixels
