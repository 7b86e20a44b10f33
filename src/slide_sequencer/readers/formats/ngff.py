"""OME-Zarr, through zarr."""

import itertools
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from slide_sequencer.model import Array, InputError, Region
from slide_sequencer.readers.formats.metadata import Axes, is_associated, micrometres
from slide_sequencer.readers.scene import Level, Reader, Scene, name_channels

#: A change is looked for in at most this many files of the coarsest level.
CHECKED_CHUNKS = 20_000


class FileReader(Reader):
    """Reads one image, or the numbered images that bioformats2raw writes."""

    def __init__(self, path: Path) -> None:
        root = zarr.open_group(path, mode="r")
        self.software = str(root.attrs.get("software", ""))
        groups: list[Any] = [root]
        if "multiscales" not in _metadata(root):
            numbers = itertools.takewhile(root.__contains__, map(str, itertools.count()))
            groups = [root[number] for number in numbers]
        images = [_Image(group, path) for group in groups if "multiscales" in _metadata(group)]
        if not images:
            raise InputError("it is a Zarr folder without an OME-Zarr image")
        self._images = [image for image in images if not is_associated(image.scene.name)] or images
        self.scenes = [image.scene for image in self._images]

    def read(self, scene: int, frame: int, time: int, level: int, region: Region) -> Array:
        return self._images[scene].read(frame, time, level, region)


def _metadata(group: Any) -> dict[str, Any]:
    return dict(group.attrs.get("ome", group.attrs))


class _Image:
    def __init__(self, group: Any, path: Path) -> None:
        metadata = _metadata(group)
        multiscale = metadata["multiscales"][0]
        axes = [a if isinstance(a, dict) else {"name": a} for a in multiscale.get("axes", "tczyx")]
        self._names = _roles(axes)
        arrays = [group[dataset["path"]] for dataset in multiscale["datasets"]]
        # Levels that are also reduced along z mix sections.
        self._arrays = [array for array in arrays if array.shape[:-2] == arrays[0].shape[:-2]]
        sizes = dict(zip(self._names, arrays[0].shape[:-2], strict=True))
        self._axes = Axes(sizes, frames="Z", channels="C")

        scale = np.ones(len(axes))
        for owner in (multiscale, multiscale["datasets"][0]):
            for step in owner.get("coordinateTransformations", []):
                scale *= step.get("scale", 1)
        lengths = [micrometres(size, a.get("unit")) for size, a in zip(scale, axes, strict=True)]
        stated = [
            (channel.get("label"), channel.get("color") and "#" + channel["color"].lstrip("#")[:6])
            for channel in metadata.get("omero", {}).get("channels", [])
        ]
        # Chunks that are written again leave the folder's own time of change as it was.
        chunks = (path / self._arrays[-1].path).rglob("*")
        self.scene = Scene(
            tuple(_level(array) for array in self._arrays),
            arrays[0].dtype.newbyteorder("="),
            name_channels(self._axes.channels, stated),
            frames=self._axes.frames,
            times=self._axes.times,
            pixel_size=lengths[-1],
            pixel_height=lengths[-2],
            spacing=dict(zip(self._names, lengths, strict=False)).get("Z"),
            name=str(multiscale.get("name") or ""),
            revision=str(
                sum(chunk.stat().st_mtime_ns for chunk in itertools.islice(chunks, CHECKED_CHUNKS))
            ),
        )

    def read(self, frame: int, time: int, level: int, region: Region) -> Array:
        index = self._axes.index(frame, time, 0)
        where = [slice(None) if name == "C" else index[name] for name in self._names]
        pixels = self._arrays[level][*where, *region]
        return np.moveaxis(pixels, 0, -1) if "C" in self._names else pixels[..., None]


def _roles(axes: list[dict[str, str]]) -> list[str]:
    """Return a letter for each axis before rows and columns."""
    letters = {"channel": "C", "space": "Z", "time": "T"}
    return [letters.get(axis.get("type", ""), axis["name"].upper()) for axis in axes[:-2]]


def _level(array: Any) -> Level:
    (rows, columns), (height, width) = array.shape[-2:], array.chunks[-2:]
    return Level((rows, columns), band=height if width >= columns else 0)
