"""An ImageJ hyperstack."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import tifffile

from slide_sequencer.exports.formats import Output, Writer
from slide_sequencer.exports.formats.ome_tiff import may_replace
from slide_sequencer.exports.names import printable
from slide_sequencer.exports.profiles import common_profile, lost_profile
from slide_sequencer.exports.streaming import by_channel, planes, raw_size
from slide_sequencer.model import InputError, Work
from slide_sequencer.saving.paths import SOFTWARE
from slide_sequencer.stack import Stack
from slide_sequencer.stack.display import channel_display

TYPES = (np.uint8, np.uint16, np.int16, np.float32)
#: ImageJ shows no more channels than this together.
COMPOSITE_CHANNELS = 7
#: The directory of one page is no larger.
DIRECTORY_BYTES = 512


def check(stack: Stack) -> list[str]:
    """Refuse the types and plane sizes that ImageJ cannot open."""
    _, rows, columns, _ = stack.shape
    if stack.dtype not in TYPES:
        other = "ome-zarr" if stack.dtype.itemsize > 4 else "ome-tiff"
        raise InputError(f"ImageJ cannot hold {stack.dtype} values. Use {other}.")
    if rows * columns * (3 if _packed(stack) else stack.dtype.itemsize) >= 2**31:
        raise InputError(
            f"ImageJ cannot open planes of {columns} × {rows} pixels. "
            "Use ome-tiff, or a reduced size."
        )
    notes = [] if _profile(stack) else lost_profile(stack)
    if _truncated(stack):
        notes += ["The file is over 4 GB: programs other than ImageJ may see only its first plane."]
    return notes


def write(stack: Stack, output: Output, work: Work) -> None:
    """Write the planes uncompressed and end to end, as ImageJ does."""
    count, rows, columns, channels = stack.shape
    packed, folder = _packed(stack), output.path.parent
    # ImageJ garbles the slice labels of a little-endian file, unless they are in Latin-1.
    dtype = stack.dtype.newbyteorder(">")

    def data() -> Iterator[bytes]:
        for plane in planes(stack, folder, work):
            for page in [plane] if packed else by_channel(plane, stack, folder):
                # As bytes, since NumPy's own writing hides the cause of a failure.
                yield from (band.astype(dtype, copy=False).tobytes() for band in page)

    by_id = stack.result.series.by_id
    labels = [printable(by_id[section].name) if section else "gap" for section in stack.order]
    if channels > 1 and not packed:
        labels = [f"{printable(c.name)}: {label}" for label in labels for c in stack.channels]
    per_micrometre = 1 / (stack.pixel_size or 1)
    tifffile.imwrite(
        output.path,
        data(),
        shape=(count, rows, columns, 3) if packed else (count, channels, rows, columns),
        dtype=stack.dtype,
        byteorder=">",
        imagej=True,
        truncate=_truncated(stack),
        photometric="rgb" if packed else "minisblack",
        resolution=(per_micrometre, per_micrometre),
        iccprofile=_profile(stack),
        software=SOFTWARE,
        metadata={"axes": "ZYXS" if packed else "ZCYX", "Labels": labels}
        | _calibration(stack)
        | ({} if packed else _display(stack)),
    )


def _packed(stack: Stack) -> bool:
    """Whether the stack is ImageJ's RGB, which has 8 bits; other colour is three channels."""
    return stack.rgb and stack.dtype == np.uint8


def _profile(stack: Stack) -> bytes | None:
    return common_profile(stack) if _packed(stack) or stack.shape[3] == 1 else None


def _truncated(stack: Stack) -> bool:
    return raw_size(stack) + stack.shape[0] * stack.shape[3] * DIRECTORY_BYTES > 2**32 - 2**25


def _calibration(stack: Stack) -> dict[str, Any]:
    unit, z_unit = ("um" if size else "pixel" for size in (stack.pixel_size, stack.spacing))
    if unit == z_unit == "pixel":
        return {}
    return (
        # In this order, since Bio-Formats takes the last key that ends in "unit" for x and y.
        ({"zunit": z_unit} if z_unit != unit else {})
        | {"unit": unit}
        | ({"spacing": stack.spacing} if stack.spacing else {})
    )


def _display(stack: Stack) -> dict[str, Any]:
    if stack.shape[3] == 1 and stack.dtype == np.uint8:
        return {}
    shown = channel_display(stack)
    # ImageJ holds signed values as unsigned ones, and takes limits in those.
    offset = 2**15 if stack.dtype == np.int16 else 0
    ranges = tuple(limit + offset for _, limits in shown for limit in limits)
    if len(shown) == 1:
        return dict(zip(("min", "max"), ranges, strict=True))
    ramp = np.linspace(0, 1, 256)
    colors = (list(bytes.fromhex(color[1:])) for color, _ in shown)
    return {
        "mode": "composite" if stack.shape[3] <= COMPOSITE_CHANNELS else "color",
        "LUTs": [np.rint(np.outer(color, ramp)).astype(np.uint8) for color in colors],
        "Ranges": ranges,
    }


WRITER = Writer(write, raw_size, check, may_replace)
