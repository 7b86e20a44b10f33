"""A multiscale OME-Zarr volume, version 0.5."""

from pathlib import Path
from typing import Any

import numpy as np
import zarr

from slide_sequencer.exports.formats import Writer
from slide_sequencer.exports.names import printable
from slide_sequencer.exports.streaming import (
    TILE,
    by_channel,
    level_shapes,
    planes,
    pyramid,
    raw_size,
)
from slide_sequencer.model import Work
from slide_sequencer.readers import OUTPUT_MARK
from slide_sequencer.saving.paths import SOFTWARE
from slide_sequencer.stack import COARSEST_SIDE, Stack
from slide_sequencer.stack.display import channel_display

FACTOR = 2
#: File browsers leave these in any folder that they show.
BROWSER_FILES = {".DS_Store", "Thumbs.db", "desktop.ini"}


def write(stack: Stack, path: Path, name: str, work: Work) -> None:
    """Write ``(channel, z, y, x)``, or ``(z, y, x)`` if there is one channel."""
    count, _, _, channels = stack.shape
    shapes = level_shapes(stack, FACTOR, COARSEST_SIDE)
    kept = slice(0 if channels > 1 else 1, None)
    group = zarr.create_group(
        path,
        zarr_format=3,
        attributes={"software": SOFTWARE, "ome": _metadata(stack, len(shapes), kept)},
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
    for position, plane in enumerate(planes(stack, work)):
        for channel, page in enumerate(by_channel(plane, stack, path.parent)):
            for level, bands in enumerate(pyramid(page, len(shapes), FACTOR, path.parent)):
                top = 0
                for band in bands:
                    where = channel, position, slice(top, top + len(band))
                    arrays[level][where[kept]] = band[..., 0]
                    top += len(band)


def may_replace(path: Path) -> bool:
    """Return whether a folder is empty, or an earlier export to which nothing was added."""
    names = {entry.name for entry in path.glob("*")} - BROWSER_FILES
    if {name for name in names if not name.isdecimal()} != {"zarr.json"}:
        return path.is_dir() and not names
    return f'"software": "{OUTPUT_MARK}'.encode() in (path / "zarr.json").read_bytes()


def _metadata(stack: Stack, levels: int, kept: slice) -> dict[str, Any]:
    sizes = {"z": stack.spacing, "y": stack.pixel_size, "x": stack.pixel_size}
    axes = [{"name": "c", "type": "channel"}] + [
        {"name": axis, "type": "space"} | ({"unit": "micrometer"} if size else {})
        for axis, size in sizes.items()
    ]
    datasets = []
    for level in range(levels):
        finest = stack.pixel_size or 1.0
        pixel = finest * FACTOR**level
        offset = (pixel - finest) / 2  # Coordinates are those of pixel centres.
        transformations = [
            {"type": "scale", "scale": [1.0, stack.spacing or 1.0, pixel, pixel][kept]},
            {"type": "translation", "translation": [0.0, 0.0, offset, offset][kept]},
        ]
        datasets.append({"path": str(level), "coordinateTransformations": transformations})
    limits = np.iinfo(stack.dtype) if stack.dtype.kind in "iu" else None
    channels = [
        {
            "label": printable(channel.name),
            "color": color[1:].upper(),
            "active": True,
            "window": {
                "min": limits.min if limits else low,
                "max": limits.max if limits else high,
                "start": low,
                "end": high,
            },
        }
        for channel, (color, (low, high)) in zip(
            stack.channels, channel_display(stack), strict=True
        )
    ]
    name = printable(stack.result.series.name)
    return {
        "version": "0.5",
        "multiscales": [{"name": name, "axes": axes[kept], "datasets": datasets}],
        "omero": {"channels": channels},
    }


WRITER = Writer(write, lambda stack: raw_size(stack) * 4 // 3, may_replace=may_replace)
