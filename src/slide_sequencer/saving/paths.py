"""How saved work refers to image files, and which files must never be written to."""

import os
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path, PurePath, PureWindowsPath
from unicodedata import normalize

from slide_sequencer import __version__
from slide_sequencer.model import InputError, Series
from slide_sequencer.readers import OUTPUT_MARK, source_files

#: Written into all output, by which a folder's reader knows that stacks and sheets are no sections.
SOFTWARE = f"{OUTPUT_MARK} {__version__}"
PROJECT_SUFFIX = ".sequencer.json"
#: Spreadsheets save tab-separated text under the last two.
TABLE_SUFFIXES = (".csv", ".tsv", ".txt")
#: What Windows forbids in a name: these characters, a last dot or space, and the names of devices.
NOT_ON_WINDOWS = re.compile(
    r'[<>:"|?*\x00-\x1f]|[. ]$|^(con|prn|aux|nul|com[1-9]|lpt[1-9]) *(\.|$)', re.IGNORECASE
)


def is_table(path: str | os.PathLike[str]) -> bool:
    """Return whether a path is, by its name, an order table."""
    return os.fspath(path).lower().endswith(TABLE_SUFFIXES)


def is_project(path: str | os.PathLike[str]) -> bool:
    """Return whether a path is a project file by its name, which a copy may have changed."""
    return os.fspath(path).lower().endswith(".json")


def reference_to(file: Path, folder: Path) -> str:
    """Return a file's path from a resolved folder, or in full if it lies on another drive."""
    try:
        return PurePath(os.path.relpath(file.parent.resolve() / file.name, folder)).as_posix()
    except ValueError:
        return file.as_posix()


def referred_to(reference: str, folder: Path) -> Path:
    """Return the file that a reference names, with any system's separators and accents."""
    slashed = reference.replace("\\", "/")
    spellings = slashed, reference, normalize("NFC", slashed), normalize("NFD", slashed)
    paths = [os.path.normpath(folder / spelling) for spelling in dict.fromkeys(spellings)]
    return Path(next(filter(os.path.exists, paths), paths[0]))


def root_of(series: Series) -> Path | None:
    """Return the folder that holds all of a series' files, if there is one."""
    folders = {s.path.parent for s in series.sections if s.path} | set(series.folders)
    with suppress(ValueError):
        return Path(os.path.commonpath(list(folders)))
    return None


def check_name(out: Path) -> None:
    """Refuse an output under a name that the system would reject, alter or take for a device.

    Raises
    ------
    InputError
        Naming the part of the path that is at fault.
    """
    if sys.platform == "win32":
        path = PureWindowsPath(out)
        for name in path.parts[bool(path.anchor) :]:
            if name != ".." and NOT_ON_WINDOWS.search(name):
                raise InputError(f"Windows does not allow the name '{name}'. Choose another.")
    try:
        out.resolve()
        out.exists()
    except OSError as error:
        cause = "its path is too long" if len(str(out.absolute())) > 255 else error.strerror
        raise InputError(f"{out} cannot be written: {cause}.") from error


def protect_sources(series: Series, out: Path) -> None:
    """Refuse an output that is a source image, holds one or lies inside one.

    Raises
    ------
    InputError
        If writing `out` would change a source, or `check_name` refuses it.
    """
    check_name(out)
    target = out.resolve()
    itself, above = _identities([target]), _identities(target.parents)
    replaces_folder = itself and target.is_dir()
    for source in {file for section in series.sections for file in source_files(section)}:
        own = _identities([source])
        holders = (*source.parents, *source.resolve().parents) if own and replaces_folder else ()
        if source == target or own & (itself | above) or itself & _identities(holders):
            raise InputError(
                f"Writing {out} would change the source image {source.name}. Choose another name."
            )


def _identities(paths: Iterable[Path]) -> set[object]:
    """Return what tells existing files apart, whatever links or letter case lead to them."""
    found: set[object] = set()
    for path in paths:
        with suppress(OSError):
            status = path.stat()
            # Some network drives give every file the number 0.
            found.add((status.st_dev, status.st_ino) if status.st_ino else path.resolve())
    return found
