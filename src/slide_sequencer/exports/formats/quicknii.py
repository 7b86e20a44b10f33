"""Numbered PNG images and their descriptor, for QuickNII and DeepSlice."""

import json
import re
from functools import partial
from pathlib import Path
from typing import Any

from PIL import Image

from slide_sequencer.exports.formats import Output, Writer
from slide_sequencer.exports.names import numbered, plain_stem, printable
from slide_sequencer.exports.profiles import plane_profile
from slide_sequencer.model import Section, Work
from slide_sequencer.readers import picture
from slide_sequencer.stack import Stack
from slide_sequencer.stack.display import in_stack_colors

#: QuickNII opens no more than 4000 × 4000 pixels.
LONGEST_SIDE = 4000
MICROMETRES_PER_INCH = 25400
DESCRIPTOR = "quicknii.json"


def check(stack: Stack) -> list[str]:
    """Tell how the images are converted."""
    notes = []
    if any(s.dtype != "uint8" or not s.rgb for s in stack.result.sections):
        notes.append("The images are converted to 8-bit colour, as the thumbnails are.")
    if (factor := _fitted(stack).downsample) != stack.downsample:
        notes.append(f"The images are reduced {factor:g} times, to a size that QuickNII opens.")
    return notes


def size(stack: Stack) -> int:
    """Return the bytes of the 8-bit images."""
    fitted = _fitted(stack)
    shapes = (fitted.alone(section.id).shape for section in stack.sections)
    return sum(rows * columns * 3 for _, rows, columns, _ in shapes)


def write(stack: Stack, output: Output, work: Work) -> None:
    """Write the images, numbered so that gaps and the sampling interval leave numbers out."""
    positions, sections = zip(*numbered(stack), strict=True)
    numbers = [(int(p) - 1) * stack.result.settings.interval + 1 for p in positions]
    digits = max(3, len(str(numbers[-1])))
    # These programs take the first "_s" in a name for the start of the number.
    stems = (re.sub("_(?=[sS])", "", stem) for stem in map(plain_stem, positions, sections))
    files = [
        output.path / f"{stem}_s{n:0{digits}}.png" for stem, n in zip(stems, numbers, strict=True)
    ]
    slices = Work(progress=work.progress).map(
        "Exporting", partial(_write_image, _fitted(stack)), sections, files, numbers
    )
    # QuickNII puts the name into XML without escaping it.
    series = re.sub("['\"&<>]", "_", printable(stack.result.name))
    (output.path / DESCRIPTOR).write_text(json.dumps({"name": series, "slices": slices}, indent=1))


def _fitted(stack: Stack) -> Stack:
    """Return the stack, reduced by the least whole factor that makes each section fit."""
    longest = max(max(stack.alone(s.id).shape[1:3]) for s in stack.sections)
    return stack.reduced(-(-longest // LONGEST_SIDE))


def _write_image(stack: Stack, section: Section, file: Path, number: int) -> dict[str, Any]:
    alone = stack.alone(section.id)
    image = Image.fromarray(picture(alone.read(0), in_stack_colors(stack, section)))
    dpi = min(MICROMETRES_PER_INCH / alone.pixel_size, 1e8) if alone.pixel_size else None
    profile = plane_profile(alone, 0) if section.rgb else None
    image.save(file, compress_level=1, dpi=dpi and (dpi, dpi), icc_profile=profile)
    return {"filename": file.name, "nr": number, "width": image.width, "height": image.height}


WRITER = Writer(write, size, check)
