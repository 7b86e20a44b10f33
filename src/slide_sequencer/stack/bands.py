"""Draw a whole plane from the top down, in a time that is in proportion to its pixels.

Files are mostly stored in rows. A band of a turned section crosses many of them, and so would
decode much of the file again. Such a section is first copied, once and in its own order, to a
temporary file from which any region is cheap to read.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

import numpy as np

from slide_sequencer.model import Array, Region
from slide_sequencer.readers.pyramid import area
from slide_sequencer.stack.drawing import Drawing

#: A section is copied if its bands would read its rows more often than this.
MOST_READS = 2


def rereads(drawing: Drawing, bands: Sequence[Region]) -> bool:
    """Return whether drawing these bands in turn is slower than `from_copy`."""
    sources = filter(None, map(drawing.transform.source, bands))
    return sum(area(source)[0] for source in sources) > MOST_READS * drawing.transform.shape[0]


def from_copy(drawing: Drawing, bands: Sequence[Region], folder: Path) -> Iterator[Array | None]:
    """Yield None for each step of copying the section into `folder`, and then the bands."""
    rows, columns = drawing.transform.shape
    height = max(1, int(np.prod(area(bands[0]))) // columns)
    with TemporaryFile(dir=folder) as file:
        for top in range(0, rows, height):
            region = slice(top, min(top + height, rows)), slice(0, columns)
            file.write(np.ascontiguousarray(drawing.read(region), drawing.dtype).data)
            yield None
        yield from map(replace(drawing, read=partial(_read, file, drawing)).draw, bands)


def _read(file: IO[bytes], drawing: Drawing, region: Region) -> Array:
    pixels = np.empty((*area(region), drawing.channels), drawing.dtype)
    for row, line in enumerate(pixels, region[0].start):
        file.seek((row * drawing.transform.shape[1] + region[1].start) * drawing.pixel_bytes)
        file.readinto(line.data)  # type: ignore[attr-defined]
    return pixels
