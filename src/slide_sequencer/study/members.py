"""The series of a study, and where the work on each is kept."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from natsort import natsorted, ns

from slide_sequencer import api, saving
from slide_sequencer.model import InputError, Result
from slide_sequencer.readers import list_images
from slide_sequencer.readers.files import is_export, is_folder, is_hidden
from slide_sequencer.readers.subfolders import subfolders
from slide_sequencer.study.summary import is_summary

#: Copies of earlier work, and the table that comes with an export, stand for no series.
_NO_SERIES = re.compile(r"\.earlier-\d+$|\.order$")


@dataclass(frozen=True)
class Member:
    """One series of a study.

    Attributes
    ----------
    home
        The folder of the study's tables.
    images
        The folder of its sections; None where only its saved work is known.
    """

    name: str
    home: Path
    images: Path | None = None

    @property
    def table(self) -> Path:
        """Where its order table goes."""
        return self.home / f"{self.name}.csv"

    @property
    def project(self) -> Path:
        """Where its project file goes."""
        return self.home / f"{self.name}{saving.PROJECT_SUFFIX}"

    @property
    def saved(self) -> Path | None:
        """The newer of its project file and its table, if it has any."""
        files = filter(Path.is_file, (self.project, self.table))
        return max(files, key=lambda file: file.stat().st_mtime_ns, default=None)

    def open(self, *, reading: dict[str, Any] | None = None, **running: Any) -> Result:
        """Open its saved work, or else its images with the options in `reading`.

        Raises
        ------
        InputError
            If that fails, or the saved work is on another folder of the same name.
        """
        if (saved := self.saved) is None:
            return api.open(self.images, together=True, **(reading or {}), **running)
        result = api.open(saved, **running)
        if self.images:
            own = self.images.resolve()
            folders = {section.path.parent for section in result.series.sections if section.path}
            if not any(folder.resolve().is_relative_to(own) for folder in folders):
                raise InputError(f"{saved} is the work on other images. Choose another folder.")
        return result

    def is_ordered(self, result: Result) -> bool:
        """Whether a result of this series has been put in order, by a solver or by hand."""
        return bool(result.run) or result.indices != sorted(result.indices) or self.table.is_file()

    def save(self, result: Result) -> None:
        """Write its project file and, once it is ordered, its table. No other work is lost."""
        paths = [self.table] * self.is_ordered(result) + [self.project]
        # Only a table that is older than the project file is known not to have been edited.
        in_step = self.saved == self.project
        for path in paths:
            if in_step:
                (saving.write_table if path == self.table else saving.write_project)(result, path)
            else:
                api.save(result, path)


def in_folders(parents: Sequence[Path], home: Path) -> list[Member]:
    """Return a member for each subfolder of one folder, or for each of several folders.

    Raises
    ------
    InputError
        If there is none, or two share a name.
    """
    folders = subfolders(parents[0]) if len(parents) == 1 else list(filter(is_folder, parents))
    # The tables and exports may be kept among the series, in folders that have no sections.
    folders = [
        folder
        for folder in folders
        if _has_own(folder)
        or not (list_images(folder) or home.resolve().is_relative_to(folder.resolve()))
    ]
    if not folders:
        raise InputError(f"{parents[0]} has no subfolder, so it holds no study.")
    names = [folder.name.casefold() for folder in folders]
    if twice := [folder for folder in folders if names.count(folder.name.casefold()) > 1]:
        raise InputError(f"{twice[0]} and {twice[1]} would share one table. Rename one of them.")
    return [Member(folder.name, home, folder) for folder in folders]


def in_tables(home: Path) -> list[Member]:
    """Return a member for each table or project file in a folder."""
    names = {
        file.name.removesuffix(suffix)
        for suffix in (".csv", saving.PROJECT_SUFFIX)
        for file in home.glob(f"*{suffix}")
        if file.is_file() and not (is_hidden(file) or is_summary(file))
    }
    wanted = (name for name in names if not _NO_SERIES.search(name))
    return [Member(name, home) for name in natsorted(wanted, alg=ns.IGNORECASE)]


def holds_tables(folder: Path) -> bool:
    """Whether a folder holds the saved work of a study, as opposed to one series' images."""
    if not (is_folder(folder) and in_tables(folder)):
        return False
    return any(map(is_summary, folder.glob("summary*.csv"))) or not _has_own(folder)


def _has_own(folder: Path) -> bool:
    """Whether a folder has images besides our exports."""
    return any(not (is_export(file) or is_export(file.parent)) for file in list_images(folder))
