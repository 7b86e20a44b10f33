"""What recognises a section's file, wherever it lies and whatever it is called."""

import hashlib
import os
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from slide_sequencer.model import Section, Series
from slide_sequencer.readers import source_files, uncrop

#: A file is read whole up to this many blocks. Of a larger one they are spread from end to end,
#: so that they meet any tissue that spans a sixtieth of an image's rows.
BLOCKS, BLOCK_BYTES = 64, 2**16
#: Project files of format 1 hold ``SIZE-DIGEST`` of this many bytes from a file's middle.
FORMAT_1_BYTES = 2**14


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
    """

    fingerprint: str = ""
    shape: tuple[int, int] | None = None
    scale: float = 1.0


def content_of(section: Section, series: Series) -> Content:
    """Return what recognises a section again; nothing if it cannot be read."""
    if section.problem:
        return Content()
    slide = uncrop(section)[0]
    files = [_as_opened(file, slide.content) for file in source_files(slide)]
    return Content("+".join(files or [slide.content]), slide.shape, series.scale(section))


def fingerprint_like(file: Path, saved: str) -> str:
    """Return a file's fingerprint, of the kind that a saved one is; empty if it is unreadable."""
    return _of_format_1(file) if "-" in saved else _of_file(file)


@lru_cache(maxsize=2**16)
def _as_opened(file: Path, content: str) -> str:
    return _of_file(file)


def _of_file(file: Path) -> str:
    digest = hashlib.sha256()
    try:
        for member in islice(_members(file), BLOCKS) if file.is_dir() else [file]:
            with member.open("rb") as stream:
                size = stream.seek(0, os.SEEK_END)
                digest.update(size.to_bytes(8))
                step = max(BLOCK_BYTES, (size - BLOCK_BYTES) // (BLOCKS - 1))
                for start in range(0, size if member == file else 1, step):
                    stream.seek(start)
                    digest.update(stream.read(BLOCK_BYTES))
    except (OSError, ValueError):
        return ""
    return digest.hexdigest()[:16]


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
