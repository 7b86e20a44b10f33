"""Where an export goes, and how it takes the place of an earlier one."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from slide_sequencer.exports.formats import FORMATS
from slide_sequencer.exports.record import is_record, not_as_recorded
from slide_sequencer.model import InputError, Result
from slide_sequencer.readers import EXPORT_RECORD, FOLDER_RECORD, source_files
from slide_sequencer.saving.atomic import together, write_text
from slide_sequencer.saving.keeping import keep, keeping
from slide_sequencer.saving.paths import protect_sources
from slide_sequencer.saving.permissions import Access, access_to, inherit, restrict
from slide_sequencer.saving.table import check_table_path, table_text

RecordText = Callable[[dict[str, Path]], str]
"""Returns the text of the record, given the export's files by their final names."""


class Destination:
    """The output of an export, its order table and its record.

    Attributes
    ----------
    kept
        After `replacing`, the earlier files that may hold edits, each with its copy's name.
    """

    def __init__(self, out: Path, format: str) -> None:
        self.out, self._format = out, FORMATS[format]
        if self._format.holds_record:
            self.table, self.record = out / "order.csv", out / FOLDER_RECORD
        else:
            self.table = out.with_name(f"{out.name}.order.csv")
            self.record = out.with_name(EXPORT_RECORD.replace("*", out.name))
        self.paths = [out] if format == "table" else [out, self.table, self.record]
        self.kept: dict[str, str] = {}

    @property
    def taken(self) -> list[Path]:
        """Those of `paths` that exist. An empty folder does not count."""
        return [p for p in self.paths if p.exists() and not (p.is_dir() and not _entries(p))]

    def check(self, result: Result, *, overwrite: bool = True) -> None:
        """Raise `InputError` if anything but an earlier export, to `overwrite`, is in the way."""
        out = self.out
        protect_sources(result.series, out)
        if out.is_dir() and Path.cwd().is_relative_to(out.resolve()):
            raise InputError(
                f"The folder {out} is in use, and an export replaces it. Name a new one inside it."
            )
        if len(self.paths) == 1:
            check_table_path(result, out)
        elif out.exists() and not self._is_replaceable():
            raise InputError(
                f"{out} is not an earlier export, or holds other data. Choose another name."
            )
        for path in self.paths[1:]:
            # An earlier export's own table is kept, whatever has been made of it.
            if path.is_dir() or (path.exists() and not is_record(self.record)):
                if path == self.record:
                    raise InputError(f"{path} is not the record of an export. Choose another name.")
                check_table_path(result, path)
        if not overwrite and (taken := self.taken):
            raise InputError(f"{taken[0]} exists. Choose another name, or use --overwrite.")

    @contextmanager
    def replacing(self, result: Result, record: RecordText) -> Iterator[Path]:
        """Yield an empty file or folder, which then takes its place with its table and record."""
        access = self._access_to_sources(result)
        with keeping() as keep_other, together() as reserve:
            output = reserve(self.out, self._format.is_folder)
            restrict(output, access)
            yield output
            for file in output.glob("*"):
                restrict(file, access)
            if self._format.holds_record:
                self._finish(result, record, output, *(output / p.name for p in self.paths[1:]))
                return
            old, new = self.out, output  # A table alone has no record that would tell of edits.
            if companions := [reserve(path) for path in self.paths[1:]]:
                for companion in companions:
                    restrict(companion, access_to([output]))
                self._finish(result, record, output, *companions)
                old, new = self.table, companions[0]
                if not (old.is_file() and not_as_recorded([old], self.record)):
                    return
            if copy := keep_other(old, new):
                self.kept[old.name] = copy.name

    def _is_replaceable(self) -> bool:
        out, format = self.out, self._format
        if format.is_folder != out.is_dir():
            return False
        if not format.suffixes:
            return not _entries(out) or is_record(self._earlier_record)
        with suppress(Exception):  # Whatever a format's library raises at another program's file
            is_empty = out.is_file() and out.stat().st_size == 0
            return is_empty or format.writer.may_replace(out)
        return False

    @property
    def _earlier_record(self) -> Path:
        inside = self.out / FOLDER_RECORD
        return inside if inside.is_file() else self.record

    def _access_to_sources(self, result: Result) -> Access:
        files = {file for section in result.sections for file in source_files(section)}
        folders = {file.parent for file in files}
        around = self.out.resolve().parents  # These guard the export as they do its sources.
        return access_to(files | {folder for folder in folders if folder.resolve() not in around})

    def _finish(
        self, result: Result, text: RecordText, output: Path, table: Path, record: Path
    ) -> None:
        is_plain_folder = not self._format.suffixes
        write_text(table, table_text(result, self.table.parent.resolve()))
        made = {f.name: f for f in _entries(output)} if is_plain_folder else {self.out.name: output}
        write_text(record, text(made | {self.table.name: table}))
        if is_plain_folder:
            self._carry_over(output)

    def _carry_over(self, folder: Path) -> None:
        """Bring the permissions and the user's own files from the earlier folder to the new."""
        earlier, record = set(self.out.glob("*")), self._earlier_record
        own = not_as_recorded(sorted(earlier - {record}), record)
        # A section gets another name in another place, so the strictest holds for all.
        access = access_to(earlier - {*own})
        for file in folder.iterdir():
            if (self.out / file.name).exists():
                inherit(file, self.out / file.name)
            restrict(file, access)
        for file in own:
            if (copy := keep(file, folder)).name != file.name:
                self.kept[file.name] = copy.name


def _entries(folder: Path) -> list[Path]:
    """Return what a folder holds, without the hidden files that a file browser leaves."""
    return sorted(folder.glob("[!.]*"))
