"""Map a file or folder of points or outlines, harming nothing that is there."""

import filecmp
import os
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from slide_sequencer.mapping.points import PointTable
from slide_sequencer.model import InputError, Result
from slide_sequencer.saving.atomic import together, write_text
from slide_sequencer.saving.keeping import keep
from slide_sequencer.saving.paths import TABLE_SUFFIXES, is_table, protect_sources
from slide_sequencer.saving.permissions import access_to, restrict
from slide_sequencer.saving.table.cells import read_cells
from slide_sequencer.stack import Stack


class Mapped(NamedTuple):
    """The `paths` that were written, and `notes` that name all that was not mapped."""

    paths: list[Path]
    notes: list[str]


def read_marks(path: Path, result: Result, *, inverse: bool = False) -> PointTable:
    """Read a table of points, and match it with the sections.

    Raises
    ------
    InputError
        If it cannot be read, or nothing in it belongs to a section of the stack.
    """
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    return PointTable(path, result, inverse=inverse)


def check_out(marks: PointTable, result: Result, out: Path) -> None:
    """Raise `InputError` if the mapped marks must not be written to `out`."""
    protect_sources(result.series, out)
    if not is_table(out) or out.is_dir():
        raise InputError(f"{out} must be a file whose name ends in {', '.join(TABLE_SUFFIXES)}.")
    if out.exists() and any(map(out.samefile, marks.files)):
        raise InputError(f"{out} is what is being mapped. Choose another name.")
    if out.is_file() and out.stat().st_size:
        try:
            read_cells(out, "x", "a table of points")
        except InputError:
            raise InputError(f"{out} is not a table of points. Choose another name.") from None


def write_marks(marks: PointTable, stack: Stack, out: Path) -> Mapped:
    """Write the mapped marks where `check_out` allows. Other files in their place are kept."""
    texts, notes = marks.texts(stack, out), marks.remarks.lines()
    homes = {file.parent for file in marks.files if not out.is_relative_to(file.parent)}
    access = access_to({*marks.files, *homes})
    with ExitStack() as undo:
        with together() as reserve:
            for path, text in texts.items():
                restrict(temporary := reserve(path), access)
                write_text(temporary, text)
                if path.is_file() and not filecmp.cmp(path, temporary, shallow=False):
                    others = set(os.listdir(path.parent))  # noqa: PTH208
                    copy = keep(path, path.parent)
                    if copy.name not in others:
                        undo.callback(copy.unlink)
                    notes.append(f"The earlier {path.name} is kept as {copy.name}.")
        undo.pop_all()
    return Mapped(list(texts), notes)
