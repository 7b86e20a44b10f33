"""A NIfTI volume."""

import gzip
from contextlib import nullcontext
from itertools import chain
from pathlib import Path

import nibabel
import numpy as np
from nibabel.openers import ImageOpener

from slide_sequencer.exports.formats import Output, Writer
from slide_sequencer.exports.profiles import lost_profile
from slide_sequencer.exports.streaming import by_channel, planes, raw_size
from slide_sequencer.model import Work
from slide_sequencer.readers import OUTPUT_MARK
from slide_sequencer.saving.paths import SOFTWARE
from slide_sequencer.stack import Stack

#: A longer axis needs NIfTI-2.
NIFTI_1_SIDE = 32767


def check(stack: Stack) -> list[str]:
    """Tell what other programs will make of unknown sizes and long axes."""
    notes = lost_profile(stack)
    if unknown := _unknown(stack):
        notes.append(
            f"NIfTI cannot leave the {unknown} unknown: other programs will take it as 1 mm."
        )
    if max(stack.shape) > NIFTI_1_SIDE:
        notes.append("This size needs NIfTI-2, which not all programs read. Consider ome-zarr.")
    return notes


def write(stack: Stack, output: Output, work: Work) -> None:
    """Write the header and then the planes; channels other than 8-bit RGB are a vector."""
    count, rows, columns, channels = stack.shape
    packed = stack.rgb and stack.dtype == np.uint8
    header = nibabel.Nifti2Header() if max(stack.shape) > NIFTI_1_SIDE else nibabel.Nifti1Header()
    header.set_data_dtype("RGB" if packed else stack.dtype)
    if packed or channels == 1:
        header.set_data_shape((columns, rows, count))
    else:
        header.set_data_shape((columns, rows, count, 1, channels))
        header.set_intent("vector")
    # Millimetres, which ANTs and FSL assume whatever the header says.
    pixel, spacing = (size / 1000 if size else 1.0 for size in (stack.pixel_size, stack.spacing))
    header.set_xyzt_units("mm" if stack.pixel_size or stack.spacing else "unknown")
    # NIfTI's x and y run against ITK's; this way ITK shows the planes as the viewer does.
    affine = np.diag([-pixel, -pixel, spacing, 1])
    header.set_qform(affine, code="scanner")
    header.set_sform(affine, code="scanner")
    header["descrip"] = SOFTWARE + (f"; {unknown} unknown" if (unknown := _unknown(stack)) else "")

    bands = chain.from_iterable(planes(stack, output.path.parent, work))
    compressed = output.name.lower().endswith(".gz")
    with (
        output.path.open("wb") as file,
        gzip.GzipFile("", "wb", 1, file, mtime=0) if compressed else nullcontext(file) as stream,
    ):
        header.write_to(stream)
        volumes = [bands] if packed else by_channel(bands, stack, output.path.parent)
        for channel, volume in enumerate(volumes):
            for band in volume:
                stream.write(np.ascontiguousarray(band).data)
                if not packed and channels > 1:
                    work.report("Writing channels", channel, channels)


def may_replace(path: Path) -> bool:
    """Return whether a volume is an earlier export."""
    with ImageOpener(str(path)) as file:
        return OUTPUT_MARK.encode() in file.read(nibabel.Nifti2Header.sizeof_hdr)


def _unknown(stack: Stack) -> str:
    sizes = {"pixel size": stack.pixel_size, "spacing": stack.spacing}
    return " and ".join(name for name, size in sizes.items() if not size)


WRITER = Writer(write, raw_size, check, may_replace)
