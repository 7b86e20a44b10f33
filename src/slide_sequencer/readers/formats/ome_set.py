"""OME-TIFF whose XML says where each plane lies: in several files, or as a flattened pyramid.

tifffile would open every file of a set for each of them. Here a file stands for the planes along
z of which it holds some page, and only the files with their other channels are opened with it.
"""

import functools
import itertools
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import tifffile

from slide_sequencer.model import InputError
from slide_sequencer.readers.formats.metadata import BIO_FORMATS, stamp
from slide_sequencer.readers.formats.ome_xml import (
    File,
    OmeImage,
    Tissue,
    find_tissue,
    parse,
    uuid_of,
)
from slide_sequencer.readers.formats.tiff_layout import Image

Plane = tuple[Path, int] | None
"""A file and its page, or None if the file is missing."""


@dataclass
class OmeSet:
    """One file's share of a data set. See `Reader` for `linked`, `left_out` and `slide`.

    Attributes
    ----------
    missing
        The files that would hold further channels or times of its planes.
    """

    images: list[Image] = field(default_factory=list)
    linked: tuple[Path, ...] = ()
    left_out: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    slide: str = ""


def read_set(path: Path, file: Any, root: ElementTree.Element, uuid: str) -> OmeSet | None:
    """Return what a file holds by its XML, or None if tifffile can read it on its own."""
    companion = []
    if (pointer := root.find("{*}BinaryOnly")) is not None:
        companion = [_in(path.parent, pointer.attrib["MetadataFile"])]
        if not companion[0].is_file():
            if len(file.pages) == 1:
                return None
            raise InputError(f"{companion[0].name}, which says what its pages are, is missing")
        root = _xml(companion[0], stamp(companion[0]))
    flattened = any(
        by.startswith(BIO_FORMATS) for by in (root.get("Creator", ""), file.pages.first.software)
    )
    if not (companion or is_spread(root) or (flattened and len(root.findall("{*}Image")) > 1)):
        return None
    images, files = _contents(root)
    by_uuid = [each for each in files if each.uuid == uuid]
    named = [each for each in files if each.name in (path.name, "")]
    mine = files if len(files) == 1 else by_uuid if len(by_uuid) == 1 else named
    if not mine:
        return None
    places = _Places(path, mine[0], check=len({each.uuid for each in files}) == len(files))
    tissue, guessed = find_tissue(images, flattened=flattened)
    found = OmeSet(linked=_linked(root, path.parent, *companion))
    found.left_out = guessed if len(files) == 1 else []
    stacks, held = [], []
    for index, each in enumerate(tissue):
        if not (frames := each.image.frames_in.get(mine[0])):
            continue
        every = each.image.frames
        stack = "" if frames == every else f"{path.parent} {files[0]} {index}"
        found.images.append(_image(each, frames, places, stack=stack))
        held.append((index, frames))
        homes = (home for z in frames for home in each.image.files_of(z))
        found.missing += [home.name for home in dict.fromkeys(homes) if not places.find(home)]
        if stack and next(_present(each.image, every, places)) == frames[0]:
            present = list(_present(each.image, every, places))
            stacks.append(_image(each, present, places, stack=stack, entire=True))
    found.images += stacks
    found.slide = f"{path.parent} {files[0]} {held}" if len(files) > 1 and held else ""
    return found


@functools.lru_cache(maxsize=2)
def is_spread(root: ElementTree.Element) -> bool:
    """Return whether OME-XML refers to more than one file."""
    return len({(u.text, u.get("FileName")) for u in root.iterfind(".//{*}TiffData/{*}UUID")}) > 1


def files_of_companion(path: Path) -> list[Path]:
    """Return the TIFF files that a companion file describes."""
    return [
        _in(path.parent, file.name) for file in _contents(_xml(path, stamp(path)))[1] if file.name
    ]


@functools.lru_cache(maxsize=2)
def _contents(root: ElementTree.Element) -> tuple[list[OmeImage], list[File]]:
    """Return the images that have planes, and their files."""
    every = (OmeImage(element) for element in root.iterfind("{*}Image"))
    images = [image for image in every if image.planes]
    return images, list(dict.fromkeys(f for image in images for f, _ in image.planes.values()))


@functools.lru_cache(maxsize=2)
def _linked(root: ElementTree.Element, folder: Path, *companion: Path) -> tuple[Path, ...]:
    """Return all files of a set, as one tuple for all of them."""
    files = _contents(root)[1]
    return (*companion, *(_in(folder, file.name) for file in files if len(files) > 1))


def _in(folder: Path, name: str) -> Path:
    return folder / name.replace("\\", "/")


@functools.lru_cache(maxsize=2)
def _xml(path: Path, state: str) -> ElementTree.Element:
    if path.suffix.lower() in (".ome", ".xml"):
        return ElementTree.parse(path).getroot()
    return parse(str(tifffile.tiffcomment(path)))[0]


@functools.lru_cache(maxsize=2**14)
def _uuid(path: Path, state: str) -> str | None:
    """Return what a file calls itself: nothing if it does not say, and None if it is unreadable."""
    with suppress(Exception), tifffile.TiffFile(path, is_ome=False, is_mmstack=False) as file:
        return uuid_of(file.pages.first.description)
    return None


class _Places:
    """Finds and opens the files of a set by their identity, since they may have been renamed."""

    def __init__(self, path: Path, own: File, *, check: bool) -> None:
        self._path, self._check = path, check
        self._found: dict[File, Path | None] = {own: path}
        self._opened: dict[Path, Any] = {}

    def find(self, file: File) -> Path | None:
        if file not in self._found:
            named = _in(self._path.parent, file.name)
            stated = _uuid(named, stamp(named)) if named.is_file() else None
            right = stated is not None and (stated in ("", file.uuid) or not self._check)
            self._found[file] = named if right else self._by_uuid.get(file.uuid or "none")
        return self._found[file]

    @functools.cached_property
    def _by_uuid(self) -> dict[str | None, Path]:
        folder = self._path.parent.iterdir() if self._check else ()
        alike = (path for path in folder if path.suffix == self._path.suffix and path.is_file())
        return {_uuid(path, stamp(path)): path for path in alike}

    def page(self, path: Path, number: int, level: int) -> Any:
        """Return a page, or one of its own reduced levels, and leave its file closed."""
        if path not in self._opened:
            self._opened[path] = tifffile.TiffFile(path, is_ome=False, is_mmstack=False)
        with (file := self._opened[path]):
            file.filehandle.open()
            page = file.pages[number]
            page = page.pages[level - 1] if level else page
            _ = page.decode, page.colormap  # tifffile reads these on demand, from an open file
            return page


def _present(image: OmeImage, frames: list[int], places: _Places) -> Iterator[int]:
    """Yield the frames of which some file is there."""
    return (z for z in frames if any(map(places.find, image.files_of(z))))


def _image(tissue: Tissue, frames: list[int], places: _Places, **details: Any) -> Image:
    full = tissue.image
    keys = list(itertools.product(range(full.sizes["T"]), frames, range(full.sizes["C"])))

    def planes(image: OmeImage) -> list[Plane]:
        entries = (image.planes.get(key) for key in keys)
        return [(p, e[1]) if e and (p := places.find(e[0])) else None for e in entries]

    levels = [_Pages(planes(full), places)]
    levels += [_Pages(own, places) for level in tissue.levels if all(own := planes(level))]
    if len(levels) == 1:
        below = range(1, 1 + len(levels[0][0].keyframe.subifds or ()))
        levels += [_Pages(levels[0].planes, places, level) for level in below]
    files = dict.fromkeys(plane[0] for level in levels for plane in level.planes if plane)
    return Image(
        levels,
        full.sizes | {"Z": len(frames)},
        full.name,
        ome=full.pixels,
        revision=" ".join(map(stamp, files)) if len(files) > 1 else "",
        **details,
    )


class _Pages(Sequence[Any]):
    """The pages of one level, each parsed when it is first needed."""

    def __init__(self, planes: list[Plane], places: _Places, level: int = 0) -> None:
        self.planes, self._places, self._level = planes, places, level
        self._parsed: dict[int, Any] = {}

    def __len__(self) -> int:
        return len(self.planes)

    def __getitem__(self, index: Any) -> Any:
        if index not in self._parsed:
            path, number = self.planes[index] or next(filter(None, self.planes))
            page = self._places.page(path, number, self._level)
            self._parsed[index] = page if self.planes[index] else _Blank(page)
        return self._parsed[index]


class _Blank:
    """Stands in for a missing page, as one whose tiles were all left out."""

    def __init__(self, page: Any) -> None:
        self.keyframe, self.parent, self.jpegtables = page, page.parent, None
        self.dataoffsets = self.databytecounts = (0,) * len(page.dataoffsets)
