"""One tiled OME-TIFF, with a pyramid and as BigTIFF when it is large."""

import os
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tifffile

from slide_sequencer.exports.formats import Output, Writer
from slide_sequencer.exports.names import printable
from slide_sequencer.exports.profiles import plane_profile
from slide_sequencer.exports.streaming import (
    TILE,
    Bands,
    by_channel,
    level_shapes,
    planes,
    pyramid,
    raw_size,
)
from slide_sequencer.model import Array, InputError, Work
from slide_sequencer.readers import OUTPUT_MARK
from slide_sequencer.saving.paths import SOFTWARE
from slide_sequencer.stack import Stack

#: Levels shrink by this factor, as those of slide scanners do, which adds 7% to the file.
FACTOR = 4
#: An image longer than this gets a further level.
COARSEST_SIDE = 1024
#: Classic TIFF ends at 4 GB; this leaves room for levels, padded tiles and incompressible pixels.
BIGTIFF_BYTES = 2**31
#: A little above what slide scanners use, since their loss comes on top.
JPEG_QUALITY = 90


def check(stack: Stack) -> list[str]:
    """Refuse 64-bit integers, for which OME has no type."""
    if stack.dtype.kind in "iu" and stack.dtype.itemsize > 4:
        raise InputError(f"OME-TIFF cannot hold {stack.dtype} values. Use ome-zarr or nifti.")
    return []


def write(stack: Stack, output: Output, work: Work) -> None:
    """Write the stack."""
    write_ome_tiff(stack, output, stack.result.name, SOFTWARE, work)


def write_ome_tiff(stack: Stack, output: Output, title: str, software: str, work: Work) -> None:
    """Write each plane followed by its reduced levels, so that it is read only once."""
    shapes = level_shapes(stack, FACTOR, COARSEST_SIDE)
    description: bytes | None = _ome_xml(stack, title).encode()
    folder, bigtiff = output.path.parent, raw_size(stack) > BIGTIFF_BYTES
    with tifffile.TiffWriter(output.path, bigtiff=bigtiff, ome=False) as tiff:
        for position, plane in enumerate(planes(stack, folder, work)):
            pages = [plane] if stack.rgb else by_channel(plane, stack, folder)
            for channel, page in enumerate(pages):
                labels = [len(shapes) > 1 and stack.labels[channel]]
                for level, bands in enumerate(pyramid(page, len(shapes), FACTOR, labels, folder)):
                    tile = [min(TILE, -(-size // 16) * 16) for size in shapes[level]]
                    tiff.write(
                        _tiles(bands),
                        shape=shapes[level] + ((3,) if stack.rgb else ()),
                        dtype=stack.dtype,
                        photometric="rgb" if stack.rgb else "minisblack",
                        tile=tile,
                        subifds=None if level else len(shapes) - 1,
                        subfiletype=1 if level else 0,
                        description=description,
                        iccprofile=None if level else plane_profile(stack, position),
                        software=software,
                        metadata=None,
                        maxworkers=os.cpu_count(),
                        buffersize=2**25,
                        **_compression(stack, output.compression),
                        **_resolution(stack, FACTOR**level),
                    )
                    description = None
                    next(bands, None)  # tifffile stops at the last tile, before the bands end.


def may_replace(path: Path) -> bool:
    """Return whether a TIFF file is an exported stack."""
    with tifffile.TiffFile(path) as tiff:
        return tiff.pages.first.software.startswith(OUTPUT_MARK)


def _compression(stack: Stack, compression: str) -> dict[str, Any]:
    if compression == "jpeg":
        return {"compression": "jpeg", "compressionargs": {"level": JPEG_QUALITY}}
    predictor = stack.dtype.kind != "f"
    return {"compression": "zlib", "compressionargs": {"level": 1}, "predictor": predictor}


def _tiles(bands: Bands) -> Iterator[Array]:
    for band in bands:
        for top in range(0, band.shape[0], TILE):
            for left in range(0, band.shape[1], TILE):
                yield band[top : top + TILE, left : left + TILE]


def _resolution(stack: Stack, factor: int) -> dict[str, Any]:
    if not stack.pixel_size:
        return {}
    per_centimetre = min(1e4 / (stack.pixel_size * factor), 2**31)
    return {"resolution": (per_centimetre, per_centimetre), "resolutionunit": "CENTIMETER"}


def _ome_xml(stack: Stack, title: str) -> str:
    count, rows, columns, channels = stack.shape
    sizes = {"X": stack.pixel_size, "Y": stack.pixel_size, "Z": stack.spacing}
    metadata: dict[str, Any] = {"Name": printable(title)}
    for axis, size in sizes.items():
        if size:
            metadata |= {f"PhysicalSize{axis}": size, f"PhysicalSize{axis}Unit": "µm"}
    # tifffile's own choice of UUID would hold the computer's network address.
    ome = tifffile.OmeXml(UUID=str(uuid.uuid4()), Creator=SOFTWARE)
    if stack.rgb:
        stored = (count, 1, 1, rows, columns, 3)
        ome.addimage(stack.dtype, (count, rows, columns, 3), stored, axes="ZYXS", **metadata)
    else:
        metadata["Channel"] = [
            {"Name": printable(channel.name)} | _color(channel.color) for channel in stack.channels
        ]
        stored = (count * channels, 1, 1, rows, columns, 1)
        ome.addimage(stack.dtype, (count, channels, rows, columns), stored, axes="ZCYX", **metadata)
    return ome.tostring(declaration=True)


def _color(color: str | None) -> dict[str, int]:
    if color is None:
        return {}
    return {"Color": int.from_bytes(bytes.fromhex(f"{color[1:]}ff"), signed=True)}


WRITER = Writer(write, raw_size, check, may_replace)
