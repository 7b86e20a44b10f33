"""Export a result with its order table and record, harming nothing that is there."""

import math
import os
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

from slide_sequencer.exports.formats import FORMATS, choose_format
from slide_sequencer.exports.record import not_as_recorded, record_text
from slide_sequencer.model import InputError, Result, Work
from slide_sequencer.readers import EXPORT_RECORD, FOLDER_RECORD, is_readable
from slide_sequencer.saving.atomic import atomic, write_text
from slide_sequencer.saving.keeping import keep
from slide_sequencer.saving.paths import protect_sources
from slide_sequencer.saving.table import check_table_path, table_text
from slide_sequencer.stack import Stack


class Export:
    """An export that has been checked, but not yet written. Making one reads no pixels.

    Parameters
    ----------
    result
        What to export; it is aligned if its settings say so.
    out
        The file or folder to make.
    format
        A key of `FORMATS`; by default, the name of `out` tells it.
    downsample
        Reduce rows and columns by this factor.

    Attributes
    ----------
    table, record
        Where the order table and the record go: into a folder, and beside anything else.
    notes
        What the user should know; `write` may add to them.

    Raises
    ------
    InputError
        If the format cannot hold the data, or `out` must not be written.
    """

    def __init__(
        self,
        result: Result,
        out: str | os.PathLike[str],
        *,
        format: str | None = None,
        downsample: float = 1,
    ) -> None:
        self.out = out = Path(out).expanduser().absolute()
        self.format = choose_format(out, format)
        if not 1 <= downsample < math.inf:
            raise InputError(f"The size cannot be reduced by {downsample}: use 1 or more.")
        if not result.sections:
            raise InputError("There is no section in the stack to export.")
        self.stack = Stack(result, downsample=downsample)
        self._writer = FORMATS[self.format].writer
        self.notes = self._writer.check(self.stack)
        if FORMATS[self.format].is_volume:
            self.notes += _conversions(self.stack)
        self._is_folder = not FORMATS[self.format].suffixes
        if self._is_folder:
            self.table, self.record = out / "order.csv", out / FOLDER_RECORD
        else:
            self.table = out.with_name(f"{out.name}.order.csv")
            self.record = out.with_name(EXPORT_RECORD.replace("*", out.name))
        self._check_output()

    @cached_property
    def size(self) -> int:
        """An estimate of the bytes to be written, before compression."""
        return self._writer.size(self.stack)

    @property
    def paths(self) -> list[Path]:
        """The output, its order table and its record."""
        return [self.out] if self.format == "table" else [self.out, self.table, self.record]

    @property
    def replaces(self) -> list[Path]:
        """Those of `paths` that are taken. An empty folder is not."""
        return [p for p in self.paths if p.exists() and not (p.is_dir() and not _entries(p))]

    def write(self, *, overwrite: bool = False, work: Work | None = None) -> list[Path]:
        """Write everything under temporary names, rename it, and return `paths`.

        Raises
        ------
        InputError
            If the output exists and `overwrite` is false, a source cannot be read, or the
            disk is full. Nothing has then changed.
        """
        work = work or Work()
        self._check_free(overwrite)
        result = self.stack.result
        if result.settings.aligned and not result.poses.keys() >= {*result.arrangement.placed}:
            from slide_sequencer.ordering import assess

            result = assess(result, work=work)
            self.stack = Stack(result, downsample=self.stack.downsample)
            self._writer.check(self.stack)
        with ExitStack() as renames:
            # Renamed in reverse: the output comes first, and a record only follows a finished one.
            temporaries = [
                renames.enter_context(atomic(path))
                for path in reversed([self.out] if self._is_folder else self.paths)
            ]
            self._writer.write(self.stack, temporaries[-1], self.out.name, work)
            work.report("Finishing", 1, 1)  # The last chance to cancel.
            self._check_free(overwrite)
            if self._is_folder:
                self._finish_folder(temporaries[0])
            elif self.format != "table":
                self._finish_file(*temporaries)
        return self.paths

    def _check_output(self) -> None:
        result, out = self.stack.result, self.out
        if self.format == "table":
            check_table_path(result, out)
        protect_sources(result.series, out)
        if out.is_dir() and Path.cwd().is_relative_to(out.resolve()):
            raise InputError(
                f"The folder {out} is in use, and an export replaces it. Name a new one inside it."
            )
        if self._is_folder:
            free = out.is_dir() and (not _entries(out) or self.record.is_file())
        else:
            free = self._writer.may_replace(out) and not self._is_unlisted_scan()
        if out.exists() and not free:
            raise InputError(
                f"{out} is not an earlier export, or holds other data. Choose another name."
            )
        if folders := [path for path in self.paths[1:] if path.is_dir()]:
            raise InputError(f"The folder {folders[0]} is in the way. Choose another name.")

    def _is_unlisted_scan(self) -> bool:
        """Whether the output is an image among the sources, as one deleted from the table is."""
        if not (self.out.is_file() and is_readable(self.out)) or self.record.exists():
            return False
        folders = {s.path.parent for s in self.stack.result.series.sections if s.path}
        return self.out.parent.resolve() in {folder.resolve() for folder in folders}

    def _check_free(self, overwrite: bool) -> None:
        self._check_output()
        if not overwrite and (taken := self.replaces):
            raise InputError(f"{taken[0]} exists. Choose another name, or use --overwrite.")

    def _finish_file(self, record: Path, table: Path, output: Path) -> None:
        write_text(table, table_text(self.stack.result, self.table.resolve().parent))
        files = {self.out.name: output, self.table.name: table}
        write_text(record, record_text(self.stack, self.format, self.notes, files))
        if self.table.is_file() and not_as_recorded([self.table], self.record):
            self._keep(self.table, self.table.parent)

    def _finish_folder(self, folder: Path) -> None:
        write_text(folder / self.table.name, table_text(self.stack.result, self.out.resolve()))
        files = {file.name: file for file in _entries(folder)}
        text = record_text(self.stack, self.format, self.notes, files)
        write_text(folder / self.record.name, text)
        earlier = sorted(set(self.out.glob("*")) - {self.record})
        for file in not_as_recorded(earlier, self.record):
            self._keep(file, folder)

    def _keep(self, file: Path, folder: Path) -> None:
        """Copy what the user added to an earlier export, or edited in it, out of harm's way."""
        if (name := keep(file, folder).name) != file.name:
            self.notes.append(f"{file.name} had been edited, and is kept as {name}.")


def export(
    result: Result,
    out: str | os.PathLike[str],
    *,
    format: str | None = None,
    downsample: float = 1,
    overwrite: bool = False,
    work: Work | None = None,
) -> list[Path]:
    """Check and write an `Export`; return the output, its order table and its record."""
    checked = Export(result, out, format=format, downsample=downsample)
    return checked.write(overwrite=overwrite, work=work)


def _entries(folder: Path) -> list[Path]:
    """Return what a folder holds, without the hidden files that a file browser leaves."""
    return sorted(folder.glob("[!.]*"))


def _conversions(stack: Stack) -> list[str]:
    """Say how sections that differ are brought into one volume."""
    sections, notes = stack.result.sections, []
    if types := sorted({s.dtype.name for s in sections} - {stack.dtype.name}):
        notes.append(f"{', '.join(types)} values are stored unchanged as {stack.dtype}.")
    if any(len(s.channels) != len(stack.channels) for s in sections):
        notes.append(
            "Grey sections are stored as colour."
            if stack.rgb
            else "Sections are blank in the channels that they lack."
        )
    if len(sizes := sorted({s.pixel_size for s in sections if s.pixel_size})) > 1:
        notes.append(f"Pixels of up to {sizes[-1]:g} µm are resampled to {sizes[0]:g} µm.")
    return notes
