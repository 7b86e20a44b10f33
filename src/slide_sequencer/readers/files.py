"""Find the files that are sections."""

import functools
import os
import re
from collections.abc import Iterable
from pathlib import Path

from natsort import natsort_keygen, ns

from slide_sequencer.model import InputError
from slide_sequencer.readers.formats import SUFFIXES, is_zarr

#: Subfolders are searched to this depth, which a folder for each channel of each batch needs.
MAX_DEPTH = 3
#: An exported file has such a record beside it, under its name; an exported folder holds one.
EXPORT_RECORD = "*.record.txt"
FOLDER_RECORD = EXPORT_RECORD.replace("*", "export")

_SYSTEM_FOLDERS = {"__macosx", "@eadir", "$recycle.bin", "system volume information"}
#: Scanners save these pictures beside a slide, under its name.
_COMPANION = re.compile(r"(.+?)[-_. ]+(label|macro|overview|preview|thumb|thumbnail|map)\d?", re.I)
_natural = natsort_keygen(alg=ns.IGNORECASE)


def absolute(path: str | os.PathLike[str]) -> Path:
    """Return a full path without ``..`` that keeps the name of a link."""
    return Path(os.path.abspath(os.path.expanduser(path)))  # noqa: PTH100, PTH111


def is_readable(path: str | os.PathLike[str]) -> bool:
    """Return whether a path is, by its name, an image or a folder that holds some."""
    path = absolute(path)
    return bool(list_images(path)) if is_folder(path) else _is_image(path)


def list_images(folder: Path) -> list[Path]:
    """Return the files of a folder that look like sections by name; none if it is gone."""
    try:
        return find_files([folder])[0]
    except InputError:
        return []


def find_files(paths: Iterable[Path]) -> tuple[list[Path], list[str]]:
    """Return the images among files and in folders, in natural order, and notices.

    Raises
    ------
    InputError
        If a path does not exist, or there is no image.
    """
    paths = sorted(set(paths), key=_path_key)
    files: list[Path] = []
    notices: list[str] = []
    # Selecting everything in a folder also selects the exports that lie among the images.
    homes = {path.parent for path in paths if _is_image(path)}
    if exports := [path for path in paths if path.parent in homes and _is_exported_folder(path)]:
        notices.append(f"Left out as earlier exports: {listing(exports)}.")
        paths = [path for path in paths if path not in exports]
    for path in paths:
        try:
            if is_folder(path):
                files += _search(path, MAX_DEPTH, notices)
            elif not os.path.lexists(path):
                raise InputError(f"{path} does not exist.")
            elif _is_image(path) or (len(paths) == 1 and path.suffix.lower() in SUFFIXES):
                files.append(path)
        except OSError as error:
            raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    if not files:
        where = f"in {paths[0]}" if len(paths) == 1 else f"among the {len(paths)} paths given"
        raise InputError(
            f"There is no image {where}. Sections can be PNG, JPEG, BMP, TIFF, OME-Zarr, "
            "CZI, ND2, LIF or whole-slide files."
        )
    files = list(dict.fromkeys(files))
    companions = _companions(files)
    if companions:
        notices.append(f"Left out as a slide's label or preview: {listing(sorted(companions))}.")
    return [file for file in files if file not in companions], notices


def listing(items: Iterable[Path | str], most: int = 5) -> str:
    """Name a few files or sections in a sentence."""
    names = [item.name if isinstance(item, Path) else item for item in items]
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def _path_key(path: Path) -> tuple[object, ...]:
    return _folder_key(path.parent), _natural(path.stem), path.name


@functools.lru_cache(maxsize=64)
def _folder_key(folder: Path) -> list[object]:
    return [(_natural(part), part) for part in folder.parts]


def is_folder(path: Path) -> bool:
    """Return whether a path is a folder of files, as opposed to a Zarr image."""
    return path.is_dir() and not is_zarr(path)


def _is_hidden(path: Path) -> bool:
    return path.name.startswith((".", "~$")) or path.name.lower() in _SYSTEM_FOLDERS


def _is_image(path: Path) -> bool:
    return not _is_hidden(path) and (path.suffix.lower() in SUFFIXES or is_zarr(path))


def _is_exported_folder(path: Path) -> bool:
    records = path / FOLDER_RECORD, path.parent / EXPORT_RECORD.replace("*", path.name)
    return is_folder(path) and any(map(os.path.isfile, records))  # Path raises if access is denied


def _search(folder: Path, depth: int, notices: list[str]) -> list[Path]:
    """Return a folder's images or, if it has none, those of its subfolders.

    This program's exports count only where there is nothing else.
    """
    entries = sorted((path for path in folder.iterdir() if not _is_hidden(path)), key=_path_key)
    names = {path.name for path in entries}
    folders = dict.fromkeys(filter(is_folder, entries))
    exports = {path for path in entries if EXPORT_RECORD.replace("*", path.name) in names}
    exports.update(filter(_is_exported_folder, folders))
    for candidates in ([p for p in entries if p not in exports], sorted(exports, key=_path_key)):
        images = [path for path in candidates if path not in folders and _is_image(path)]
        subfolders = [path for path in candidates if path in folders and os.access(path, os.R_OK)]
        if images and (skipped := [f for f in subfolders if any(map(_is_image, f.iterdir()))]):
            notices.append(f"The images in these subfolders were not opened: {listing(skipped)}.")
        if not images and depth:
            images = [image for sub in subfolders for image in _search(sub, depth - 1, notices)]
        if images:
            return images
    return []


def _companions(files: list[Path]) -> set[Path]:
    """Return the pictures that belong to another file of the list."""
    stems = {
        (file.parent, file.name.removesuffix(file.suffix).removesuffix(".ome")) for file in files
    }
    # A Hamamatsu VMS slide keeps its tiles as JPEG files that begin with its name.
    tiled = [file for file in files if file.suffix.lower() == ".vms"]
    return {
        file
        for file in files
        if ((match := _COMPANION.fullmatch(file.stem)) and (file.parent, match[1]) in stems)
        or any(
            file.suffix.lower() == ".jpg" and str(file).startswith(str(slide.with_suffix("")))
            for slide in tiled
        )
    }
