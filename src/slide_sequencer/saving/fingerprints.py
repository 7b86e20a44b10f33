"""What recognises a section's file, wherever it lies and whatever it is called."""

import hashlib
import math
import os
import re
import statistics
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from slide_sequencer.matching.store import Table, digest
from slide_sequencer.model import Result, Section, SectionId, Work
from slide_sequencer.readers import source_files, uncrop
from slide_sequencer.readers.display import SKETCH_SIDE, sketch, sketches

#: A file is read whole up to this many blocks. Of a larger one they are spread from end to end,
#: so that they meet any tissue that spans a sixtieth of an image's rows.
BLOCKS, BLOCK_BYTES = 64, 2**16
#: Project files of format 1 hold ``SIZE-DIGEST`` of this many bytes from a file's middle.
FORMAT_1_BYTES = 2**14
#: The sketches of one picture at two resolutions correlate more than this. With a fifth more
#: glass around its tissue, they hardly ever do.
SAME_PICTURE = 0.95

_SKETCHES = Table("sketch", np.dtype(f"S{SKETCH_SIDE**2}"))


class Content(NamedTuple):
    """What saved work knows of the image that a section is, or is a region of.

    Attributes
    ----------
    fingerprint
        That of each of its files, joined by ``+``; empty if unknown.
    shape
        Rows and columns of the whole image.
    scale
        Stack pixels for each of its pixels.
    sketch
        The whole image's `sketch`; empty if unknown.
    """

    fingerprint: str = ""
    shape: tuple[int, int] | None = None
    scale: float = 1.0
    sketch: str = ""

    def is_resized_in(self, slide: Section) -> bool:
        """Whether an image is this one in another size. Without a sketch, its proportions tell."""
        if slide.problem or slide.shape == self.shape:
            return False
        if not (self.shape and same_proportions(slide.shape, self.shape)):
            return False
        saved = _levels(self.sketch)
        now = saved and _levels(sketch(slide))
        return not now or statistics.correlation(saved, now) > SAME_PICTURE

    def lend_sketch(self, slide: Section) -> None:
        """Spare an image that is known to be this one from being read for its sketch."""
        if _levels(self.sketch):
            sketches.setdefault(slide.content, self.sketch)


def same_proportions(a: tuple[int, int], b: tuple[int, int]) -> bool:
    """Whether one shape is the other resized, to within a pixel of the smaller."""
    (rows, columns), (more_rows, more_columns) = sorted([a, b], key=math.prod)
    return abs(rows * more_columns - columns * more_rows) <= max(more_rows, more_columns)


def _levels(text: str) -> list[int]:
    """Return the values of a sketch; none if it is blank or damaged."""
    usable = re.fullmatch(f"[0-9a-f]{{{SKETCH_SIDE**2}}}", text) and len(set(text)) > 1
    return [int(digit, 16) for digit in text] if usable else []


def contents_of(result: Result, *, quick: bool = False) -> dict[SectionId, Content]:
    """Return what recognises each section again; nothing for one that cannot be read.

    Only a series that has been measured gets sketches, since its images have then been reduced.

    Parameters
    ----------
    quick
        Do without any sketch for which an image would have to be read.
    """
    series = result.series
    slides = {s.id: uncrop(s)[0] for s in series.sections if not s.problem}
    known = sketches if result.assessed_for else {}
    if result.assessed_for and not quick:
        whole = list({slide.content: slide for slide in slides.values()}.values())
        stored = _SKETCHES.get(
            [digest(slide.content) for slide in whole],
            lambda missing: np.array(Work().map("", sketch, [whole[at] for at in missing])),
        )
        known = {slide.content: own.decode() for slide, own in zip(whole, stored, strict=True)}
    contents = dict.fromkeys(series.by_id, Content())
    for section, slide in slides.items():
        files = [_as_opened(file, slide.content) for file in source_files(slide)]
        fingerprint, scale = "+".join(files or [slide.content]), series.scale(series.by_id[section])
        contents[section] = Content(fingerprint, slide.shape, scale, known.get(slide.content, ""))
    return contents


def fingerprint_like(file: Path, saved: str) -> str:
    """Return a file's fingerprint, of the kind that a saved one is; empty if it is unreadable."""
    return _of_format_1(file) if "-" in saved else _of_file(file)


@lru_cache(maxsize=2**16)
def _as_opened(file: Path, content: str) -> str:
    return _of_file(file)


def _of_file(file: Path) -> str:
    hashed = hashlib.sha256()
    try:
        for member in islice(_members(file), BLOCKS) if file.is_dir() else [file]:
            with member.open("rb") as stream:
                size = stream.seek(0, os.SEEK_END)
                hashed.update(size.to_bytes(8))
                step = max(BLOCK_BYTES, (size - BLOCK_BYTES) // (BLOCKS - 1))
                for start in range(0, size if member == file else 1, step):
                    stream.seek(start)
                    hashed.update(stream.read(BLOCK_BYTES))
    except (OSError, ValueError):
        return ""
    return hashed.hexdigest()[:16]


def _members(folder: Path) -> Iterator[Path]:
    """Yield the files of an image that is a folder, as a Zarr is: its coarsest level first."""
    for parent, folders, files in os.walk(folder):
        folders.sort(reverse=True)
        yield from (Path(parent, name) for name in sorted(files) if not name.startswith("."))


def _of_format_1(file: Path) -> str:
    try:
        with file.open("rb") as stream:
            size = stream.seek(0, os.SEEK_END)
            stream.seek(max(0, size - FORMAT_1_BYTES) // 2)
            middle = stream.read(FORMAT_1_BYTES)
    except (OSError, ValueError):
        return ""
    return f"{size}-{hashlib.blake2b(middle, digest_size=8).hexdigest()}"
