"""A multiscale OME-Zarr volume, version 0.5."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import zarr
from yaozarrs import v05

from slide_sequencer.exports.formats import Output, Writer
from slide_sequencer.exports.names import printable
from slide_sequencer.exports.profiles import lost_profile
from slide_sequencer.exports.streaming import TILE, level_shapes, planes, pyramid, raw_size
from slide_sequencer.model import Work
from slide_sequencer.readers import OUTPUT_MARK
from slide_sequencer.saving.paths import SOFTWARE
from slide_sequencer.stack import COARSEST_SIDE, Stack
from slide_sequencer.stack.display import channel_display

FACTOR = 2
#: File browsers leave these in any folder that they show.
BROWSER_FILES = {".DS_Store", "Thumbs.db", "desktop.ini"}


def write(stack: Stack, output: Output, work: Work) -> None:
    """Write ``(channel, z, y, x)``, or ``(z, y, x)`` if there is one channel."""
    count, _, _, channels = stack.shape
    shapes = level_shapes(stack, FACTOR, COARSEST_SIDE)
    kept = slice(0 if channels > 1 else 1, None)
    folder = output.path.parent
    ome = _metadata(stack, len(shapes), kept).model_dump(mode="json", exclude_none=True)
    group = zarr.create_group(
        output.path, zarr_format=3, attributes={"software": SOFTWARE, "ome": ome}
    )
    arrays = [
        group.create_array(
            str(level),
            shape=(channels, count, *shape)[kept],
            chunks=(1, 1, *(min(TILE, size) for size in shape))[kept],
            dtype=stack.dtype,
            dimension_names=tuple("czyx"[kept]),
        )
        for level, shape in enumerate(shapes)
    ]
    labels = stack.labels if len(shapes) > 1 else ()
    for position, plane in enumerate(planes(stack, folder, work)):
        for level, bands in enumerate(pyramid(plane, len(shapes), FACTOR, labels, folder)):
            top = 0
            for band in bands:
                where = slice(None), position, slice(top, top + len(band))
                arrays[level][where[kept]] = (
                    np.moveaxis(band, 2, 0) if channels > 1 else band[..., 0]
                )
                top += len(band)


def may_replace(path: Path) -> bool:
    """Return whether a folder is empty, or an earlier export to which nothing was added."""
    names = {entry.name for entry in path.glob("*")} - BROWSER_FILES
    if {name for name in names if not name.isdecimal()} != {"zarr.json"}:
        return path.is_dir() and not names
    return f'"software": "{OUTPUT_MARK}'.encode() in (path / "zarr.json").read_bytes()


def _metadata(stack: Stack, levels: int, kept: slice) -> v05.Image:
    sizes = {"z": stack.spacing, "y": stack.pixel_size, "x": stack.pixel_size}
    axes: list[Any] = [
        v05.ChannelAxis(name="c"),
        *(v05.SpaceAxis(name=n, unit="micrometer" if size else None) for n, size in sizes.items()),
    ]
    datasets = []
    for level in range(levels):
        finest = stack.pixel_size or 1.0
        pixel = finest * FACTOR**level
        offset = (pixel - finest) / 2  # Coordinates are those of pixel centres.
        transformations: list[Any] = [
            v05.ScaleTransformation(scale=[1.0, stack.spacing or 1.0, pixel, pixel][kept]),
            v05.TranslationTransformation(translation=[0.0, 0.0, offset, offset][kept]),
        ]
        datasets.append(v05.Dataset(path=str(level), coordinateTransformations=transformations))
    name = printable(stack.result.name)
    multiscale = v05.Multiscale(name=name, axes=axes[kept], datasets=datasets)
    return v05.Image(multiscales=[multiscale], omero=v05.Omero(channels=list(_channels(stack))))


def _channels(stack: Stack) -> Iterator[v05.OmeroChannel]:
    whole = np.iinfo(stack.dtype) if stack.dtype.kind in "iu" else None
    for channel, (color, (start, end)) in zip(stack.channels, channel_display(stack), strict=True):
        least, most = (whole.min, whole.max) if whole else (start, end)
        window = v05.OmeroWindow(min=least, max=most, start=start, end=end)
        yield v05.OmeroChannel(
            label=printable(channel.name), color=color[1:].upper(), active=True, window=window
        )


WRITER = Writer(write, lambda stack: raw_size(stack) * 4 // 3, lost_profile, may_replace)
