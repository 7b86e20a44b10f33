"""Find the files that are sections."""

import functools
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from natsort import natsort_keygen, ns

from slide_sequencer.model import InputError
from slide_sequencer.readers.formats import COMPANION, SUFFIXES, is_zarr

#: Subfolders are searched to this depth, which a folder for each channel of each batch needs.
MAX_DEPTH = 3
#: An exported file has such a record beside it, under its name; an exported folder holds one.
EXPORT_RECORD = "*.record.txt"
FOLDER_RECORD = EXPORT_RECORD.replace("*", "export")

_SYSTEM_FOLDERS = {"__macosx", "@eadir", "$recycle.bin", "system volume information"}
#: Scanners save these pictures beside a slide, under its name.
_COMPANION = re.compile(r"(.+?)[-_. ]+(label|macro|overview|preview|thumb|thumbnail|map)\d?", re.I)
#: Images that are not opened are named if they have such a suffix, or begin like a common format.
_OTHER_SUFFIXES = re.compile(
    r"\.(psd|psb|xcf|tga|pcx|pbm|dib|exr|hdr|heif|jxl|jxr|dng|cr2|cr3|nef|arw|orf|raf|rw2|fits?"
    r"|nii|nrrd|mha|mhd|ics|ids|stk|dv|pic|lof|ndpis|sdpc|tmap|mds|emd|ser|st|rec|dicom)(\.gz)?$",
    re.I,
)
_SIGNATURES = (b"\x89PNG", b"\xff\xd8\xff", b"II*\0", b"MM\0*", b"II+\0", b"MM\0+", b"GIF8")
_natural = natsort_keygen(alg=ns.IGNORECASE)


def absolute(path: str | os.PathLike[str]) -> Path:
    """Return a full path without ``..`` that keeps the name of a link."""
    return Path(os.path.abspath(os.path.expanduser(path)))  # noqa: PTH100, PTH111


def is_readable(path: str | os.PathLike[str]) -> bool:
    """Return whether a path is, by its name, an image or a folder that holds some."""
    path = absolute(path)
    return bool(list_images(path)) if is_folder(path) else _is_image(path) or _is_companion(path)


def list_images(folder: Path) -> list[Path]:
    """Return the files of a folder that look like sections by name; none if it is gone."""
    try:
        files = _search(folder, MAX_DEPTH, []) if is_folder(folder) else find_files([folder])[0]
    except (OSError, InputError):
        return []
    companions = _companions(files)
    return [file for file in files if file not in companions]


def find_files(paths: Iterable[Path]) -> tuple[list[Path], list[str]]:
    """Return the images among files and in folders, in natural order, and notices.

    Raises
    ------
    InputError
        If a path does not exist, or there is no image.
    """
    paths = sorted(set(paths), key=_path_key)
    files: list[Path] = []
    passed: list[Path] = []
    # Selecting everything in a folder also selects the exports that lie among the images.
    homes = {path.parent for path in paths if _is_image(path)}
    for path in paths:
        try:
            if path.parent in homes and (_is_exported_folder(path) or _holds_pixels(path)):
                passed.append(path)
            elif is_folder(path):
                files += _search(path, MAX_DEPTH, passed)
            elif not os.path.lexists(path):
                raise InputError(f"{path} does not exist.")
            elif _is_image(path) or (len(paths) == 1 and path.suffix.lower() in SUFFIXES):
                files.append(path)
            elif _is_companion(path) and path.parent not in homes:
                files += _described_by(path)
            else:
                passed.append(path)
        except OSError as error:
            raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    notices = _left_out(passed, paths[0] if len(paths) == 1 else None)
    if not files:
        where = f"in {paths[0]}" if len(paths) == 1 else f"among the {len(paths)} paths given"
        formats = "Sections can be PNG, JPEG, TIFF, OME-Zarr, or microscope and whole-slide files."
        raise InputError(" ".join([f"There is no image {where}.", *notices, formats]))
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


def is_hidden(path: Path) -> bool:
    """Return whether a path is the system's, and not the user's."""
    return path.name.startswith((".", "~$")) or path.name.lower() in _SYSTEM_FOLDERS


def _is_image(path: Path) -> bool:
    return not is_hidden(path) and (path.suffix.lower() in SUFFIXES or is_zarr(path))


def _is_exported_folder(path: Path) -> bool:
    records = path / FOLDER_RECORD, path.parent / EXPORT_RECORD.replace("*", path.name)
    return is_folder(path) and any(map(os.path.isfile, records))  # Path raises if access is denied


def _is_companion(path: Path) -> bool:
    return path.name.lower().endswith(COMPANION)


def _described_by(companion: Path) -> list[Path]:
    from slide_sequencer.readers.formats.ome_set import files_of_companion

    try:
        return sorted(filter(Path.is_file, files_of_companion(companion)), key=_path_key)
    except (SyntaxError, KeyError, ValueError, StopIteration) as error:
        raise InputError(f"{companion.name}: the file is damaged ({error}).") from error


def _holds_pixels(path: Path) -> bool:
    """Whether this is the folder in which an OIF file keeps a TIFF file for each plane."""
    return path.name.lower().endswith(".oif.files")


def is_export(path: Path) -> bool:
    """Return whether a file or folder is one of our exports, going by its record."""
    record = path.with_name(EXPORT_RECORD.replace("*", path.name))
    return _is_exported_folder(path) or os.path.isfile(record)  # noqa: PTH113


def _search(folder: Path, depth: int, passed: list[Path]) -> list[Path]:
    """Return a folder's images or, if it has none, those of its subfolders.

    This program's exports count only where there is nothing else. Whatever is not opened is added
    to `passed`.
    """
    entries = sorted((path for path in folder.iterdir() if not is_hidden(path)), key=_path_key)
    names = {path.name for path in entries}
    folders = dict.fromkeys(filter(is_folder, entries))
    exports = {path for path in entries if EXPORT_RECORD.replace("*", path.name) in names}
    exports.update(filter(_is_exported_folder, folders))
    opened: set[Path] = set()
    for candidates in ([p for p in entries if p not in exports], sorted(exports, key=_path_key)):
        images = [path for path in candidates if path not in folders and _is_image(path)]
        opened.update(images)
        if not images and depth:
            inner = [path for path in candidates if path in folders and os.access(path, os.R_OK)]
            images = [image for sub in inner for image in _search(sub, depth - 1, passed)]
            opened.update(inner)
        if images:
            break
    passed += [path for path in entries if path not in opened]
    return images


def _left_out(passed: list[Path], root: Path | None) -> list[str]:
    """Name the images among what was not opened, and the folders that hold some."""
    topics: dict[str, list[str]] = {}
    for path in passed:
        if is_hidden(path) or _holds_pixels(path):
            continue
        if not is_folder(path):
            topic = _looks_like_image(path) and "Left out, as their suffix is not one that is read"
        elif os.access(path, os.R_OK):
            topic = _has_images(path) and "The images in these subfolders were not opened"
        else:
            topic = "These subfolders may not be read"
        if topic:
            topic = "Left out as earlier exports" if is_export(path) else topic
            inside = root and root != path and path.relative_to(root).as_posix()
            topics.setdefault(topic, []).append(inside or path.name)
    return [f"{topic}: {listing(names)}." for topic, names in topics.items()]


def _looks_like_image(path: Path) -> bool:
    if _is_image(path) or _OTHER_SUFFIXES.search(path.name):
        return True
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(4).startswith(_SIGNATURES)
    return False


def _has_images(folder: Path) -> bool:
    """Whether there is an image at any depth, going by names alone."""
    for _, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if not is_hidden(Path(name))]
        names = (name.lower() for name in (*files, *folders) if not name.startswith("."))
        if any(name.endswith(SUFFIXES) or _OTHER_SUFFIXES.search(name) for name in names):
            return True
    return False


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
