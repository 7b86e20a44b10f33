"""OME-Zarr, through zarr for the pixels and yaozarrs for the metadata."""

import itertools
import re
import threading
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import zarr
from pydantic import ValidationError
from yaozarrs import v04

from slide_sequencer.model import Array, Channel, InputError, Region
from slide_sequencer.readers.formats.metadata import Axes, is_associated, micrometres
from slide_sequencer.readers.resample import full_scale
from slide_sequencer.readers.scene import RGB, Level, Reader, Scene, name_channels

#: A change is looked for in at most this many files of the coarsest level.
CHECKED_CHUNKS = 20_000

_KINDS = {"t": "time", "c": "channel"}
_LETTERS = {"channel": "C", "space": "Z", "time": "T"}
#: Warning filters are shared by all threads.
_quiet = threading.Lock()


class FileReader(Reader):
    """Reads one image, or the numbered images that bioformats2raw writes."""

    def __init__(self, path: Path) -> None:
        root = zarr.open_group(path, mode="r")
        self.software = str(root.attrs.get("software", ""))
        groups: list[Any] = [root]
        if "multiscales" not in _metadata(root):
            numbers = itertools.takewhile(root.__contains__, map(str, itertools.count()))
            groups = [root[number] for number in numbers]
        converted = "bioformats2raw.layout" in _metadata(root)
        images = [_Image(g, path, converted) for g in groups if "multiscales" in _metadata(g)]
        if not images:
            raise InputError("it is a Zarr folder without an OME-Zarr image")
        self._images = [image for image in images if not is_associated(image.scene.name)] or images
        self.scenes = [image.scene for image in self._images]

    def read(self, scene: int, frame: int, time: int, level: int, region: Region) -> Array:
        return self._images[scene].read(frame, time, level, region)


def _metadata(group: Any) -> dict[str, Any]:
    return dict(group.attrs.get("ome", group.attrs))


def _multiscale(stated: dict[str, Any]) -> v04.Multiscale:
    """Parse an image's axes and levels, which versions 0.4 and 0.5 state alike."""
    # Versions before 0.4 may state neither the kinds of the axes nor any scale.
    axes = [a if isinstance(a, dict) else {"name": a} for a in stated.get("axes", "tczyx")]
    unscaled = {"coordinateTransformations": [{"type": "scale", "scale": [1] * len(axes)}]}
    axes = [{"type": _KINDS.get(axis["name"], "space")} | axis for axis in axes]
    datasets = [unscaled | dataset for dataset in stated["datasets"]]
    try:
        with _quiet, warnings.catch_warnings(action="ignore"):  # about names such as "um"
            return v04.Multiscale.model_validate(
                stated | {"version": "0.4", "axes": axes, "datasets": datasets}
            )
    except ValidationError as error:
        cause = error.errors()[0]["msg"].removeprefix("Value error, ").rstrip(".")
        raise InputError(f"its OME-Zarr metadata is not supported ({cause})") from error


class _Image:
    def __init__(self, group: Any, path: Path, converted: bool) -> None:
        metadata = _metadata(group)
        multiscale = _multiscale(metadata["multiscales"][0])
        axes = multiscale.axes
        self._names = [_LETTERS.get(axis.type or "", axis.name) for axis in axes[:-2]]
        arrays = [group[dataset.path] for dataset in multiscale.datasets]
        # Levels that are also reduced along z mix sections.
        self._arrays = [array for array in arrays if array.shape[:-2] == arrays[0].shape[:-2]]
        sizes = dict(zip(self._names, arrays[0].shape[:-2], strict=True))
        self._axes = Axes(sizes, frames="Z", channels="C")

        scale = np.ones(len(axes))
        for owner in (multiscale, multiscale.datasets[0]):
            for step in owner.coordinateTransformations or ():
                scale *= getattr(step, "scale", 1)
        lengths = [micrometres(size, axis.unit) for size, axis in zip(scale, axes, strict=True)]
        # yaozarrs refuses these without a display range, which many writers leave out.
        stated = [
            (channel.get("label"), channel.get("color") and "#" + channel["color"].lstrip("#")[:6])
            for channel in metadata.get("omero", {}).get("channels", [])
        ]
        channels = name_channels(self._axes.channels, stated)
        # Chunks that are written again leave the folder's own time of change as it was.
        chunks = (path / self._arrays[-1].path).rglob("*")
        self.scene = Scene(
            tuple(_level(array) for array in self._arrays),
            arrays[0].dtype.newbyteorder("="),
            RGB if converted and self._is_colour(channels) else channels,
            frames=self._axes.frames,
            times=self._axes.times,
            pixel_size=lengths[-1],
            pixel_height=lengths[-2],
            spacing=dict(zip(self._names, lengths, strict=False)).get("Z"),
            name=multiscale.name or "",
            revision=str(
                sum(chunk.stat().st_mtime_ns for chunk in itertools.islice(chunks, CHECKED_CHUNKS))
            ),
        )

    def _is_colour(self, channels: tuple[Channel, ...]) -> bool:
        """Whether bioformats2raw has made three channels of one colour picture."""
        names = {re.sub(r"Channel \d", "", channel.name) for channel in channels}
        primaries = [channel.color for channel in channels] == [primary.color for primary in RGB]
        if not primaries or len(names - {""}) > 1:
            return False
        # Three dyes without names may have the same colours, but not a light background.
        rows, columns = self._arrays[-1].shape[-2:]
        middle = slice(rows // 2, rows // 2 + 1), slice(0, columns)
        line = self.read(self._axes.frames // 2, 0, len(self._arrays) - 1, middle)
        flat = self._axes.frames * self._axes.times == 1 and line.dtype == np.uint8
        return flat or bool(np.median(line) > full_scale(line.dtype) / 3)

    def read(self, frame: int, time: int, level: int, region: Region) -> Array:
        index = self._axes.index(frame, time, 0)
        where = [slice(None) if name == "C" else index[name] for name in self._names]
        pixels = self._arrays[level][*where, *region]
        return np.moveaxis(pixels, 0, -1) if "C" in self._names else pixels[..., None]


def _level(array: Any) -> Level:
    (rows, columns), (height, width) = array.shape[-2:], array.chunks[-2:]
    return Level((rows, columns), band=height if width >= columns else 0)
