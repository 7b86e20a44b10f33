"""Map a file or folder of points or outlines, harming nothing that is there."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from slide_sequencer.mapping.geojson import SUFFIXES, read_collection
from slide_sequencer.mapping.outlines import Outlines
from slide_sequencer.mapping.points import PointTable
from slide_sequencer.model import InputError, Result, Work
from slide_sequencer.readers import is_readable
from slide_sequencer.saving.atomic import together, write_text
from slide_sequencer.saving.keeping import keeping
from slide_sequencer.saving.paths import TABLE_SUFFIXES, is_table, protect_sources
from slide_sequencer.saving.permissions import access_to, restrict
from slide_sequencer.saving.table.cells import column_name, read_cells
from slide_sequencer.stack import Stack


class Mapped(NamedTuple):
    """The `paths` that were written, and `notes` that name all that was not mapped."""

    paths: list[Path]
    notes: list[str]


Marks = PointTable | Outlines


def are_marks(path: Path) -> bool:
    """Whether a path is a table with coordinates, a GeoJSON file, or a folder of only those."""
    if path.is_dir():
        return any(path.glob("*.geojson")) and not is_readable(path)
    with suppress(InputError):
        if is_table(path):
            return "y" in map(column_name, read_cells(path, "x", "").header)
    return path.suffix.lower() == ".geojson"


def read_marks(
    paths: Sequence[Path], result: Result, *, inverse: bool = False, work: Work | None = None
) -> Marks:
    """Read one table of points, or GeoJSON files and folders, and match them with the sections.

    Raises
    ------
    InputError
        If they cannot be read, or nothing in them belongs to a section of the stack.
    """
    for path in paths:
        if not path.exists():
            raise InputError(f"{path} does not exist.")
    if all(path.is_dir() or path.suffix.lower() in SUFFIXES for path in paths):
        return Outlines(paths, result, inverse=inverse, work=work or Work())
    if len(paths) > 1:
        raise InputError("Choose one table of points, or any number of GeoJSON files.")
    return PointTable(paths[0], result, inverse=inverse)


def check_out(marks: Marks, result: Result, out: Path) -> None:
    """Raise `InputError` if the mapped marks must not be written to `out`."""
    protect_sources(result.series, out)
    if isinstance(marks, PointTable):
        if not is_table(out) or out.is_dir():
            endings = ", ".join(TABLE_SUFFIXES)
            raise InputError(f"{out} must be a file whose name ends in one of {endings}.")
    elif out.suffix.lower() not in SUFFIXES and (out.is_file() or is_table(out)):
        raise InputError(f"Outlines go into a folder or a .geojson file, and {out} is neither.")
    _check_replaceable(marks, out)


def _check_replaceable(marks: Marks, path: Path) -> None:
    if path.exists() and any(map(path.samefile, marks.files)):
        raise InputError(f"{path} is what is being mapped. Choose another name.")
    if path.is_file() and path.stat().st_size:
        with suppress(InputError):
            if read_cells(path, "x", "") if is_table(path) else read_collection(path):
                return
        raise InputError(f"{path} holds neither points nor outlines. Choose another name.")


def write_marks(marks: Marks, stack: Stack, out: Path) -> Mapped:
    """Write the mapped marks where `check_out` allows. Other files in their place are kept."""
    texts, notes = marks.texts(stack, out), marks.remarks.lines()
    for path in texts:
        _check_replaceable(marks, path)
    homes = {file.parent for file in marks.files if not out.is_relative_to(file.parent)}
    access = access_to({*marks.files, *homes})
    with keeping() as keep_other, together() as reserve:
        for path, text in texts.items():
            restrict(temporary := reserve(path), access)
            write_text(temporary, text)
            if copy := keep_other(path, temporary):
                notes.append(f"The earlier {path.name} is kept as {copy.name}.")
    return Mapped(list(texts), notes)
