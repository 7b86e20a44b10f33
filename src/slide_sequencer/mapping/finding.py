"""Tell which section a file's name, a point on it or a position stands for. Nothing is guessed."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePath, PureWindowsPath
from unicodedata import normalize

import numpy as np

from slide_sequencer.mapping.coordinates import holds
from slide_sequencer.model import Array, Part, Result, Section
from slide_sequencer.readers import source_files, uncrop
from slide_sequencer.saving.paths import referred_to

NO_SECTION = "matches no section"
ON_NO_SECTION = "lies on no section of the slide, or on several"


class Unmatched(Exception):
    """Something belongs to no section of the stack. The message goes on from its name."""


class Finder:
    """Finds the sections of a result.

    Attributes
    ----------
    planes
        The plane of each section in the stack, counted from 0.
    """

    def __init__(self, result: Result) -> None:
        self._result = result
        self.planes = {s: plane for plane, s in enumerate(result.arrangement.order) if s}
        self._by_path: dict[Path, list[Section]] = defaultdict(list)
        self._by_name: dict[str, list[tuple[tuple[str, ...], Section]]] = defaultdict(list)
        for section in result.series.sections:
            folders = section.path.parent.parts if section.path else ()
            for name in {section.name, uncrop(section)[0].name}:
                self._by_name[folded(name)].append((folders, section))
            for file in source_files(section):
                self._by_path[file].append(section)
                for name in {file.name, file.stem, stem_of(file.name)}:
                    self._by_name[folded(name)].append((file.parent.parts, section))

    def on_image(self, name: str, part: Part, folder: Path) -> list[Section]:
        """Return the sections on one image: several only on a slide that is split.

        Parameters
        ----------
        name
            A path from `folder`, a file's name with or without its suffix and folders, or the name
            of a section.
        part
            Tells the scenes and frames of a file apart, and may single out a region.

        Raises
        ------
        Unmatched
            Unless these name one image.
        """
        sections = self._named(name, folder)
        if not sections:
            raise Unmatched(NO_SECTION if name else "names no file")
        example = part_text(sections[0])
        if part.unknown:
            advice = f"write it as {example}" if example else "leave it empty"
            raise Unmatched(f"has the part '{part}', which is not understood; {advice}")
        sections = [section for section in sections if _has_part(section, part)]
        if not sections:
            raise Unmatched(f"has no section with the part {part}")
        if len(files := {section.path for section in sections}) > 1:
            raise Unmatched(f"fits {len(files)} files; give its folder and suffix too")
        if len({uncrop(section)[0].id for section in sections}) > 1:
            raise Unmatched(f"holds several sections, and needs a part such as {example}")
        return sections

    def at(self, plane: float) -> Section:
        """Return the section in a plane, counted from 0, or raise `Unmatched`."""
        order = self._result.arrangement.order
        if plane not in range(len(order)):
            raise Unmatched(f"is not a position from 1 to {len(order)}")
        if (section := order[int(plane)]) is None:
            raise Unmatched("is a gap")
        return self._result.series.by_id[section]

    def placed(self, section: Section | None) -> Section:
        """Return a section that `under` has found if it is in the stack, or raise `Unmatched`."""
        if section is None:
            raise Unmatched(ON_NO_SECTION)
        if section.id not in self.planes:
            which = f" lies on {section.name}, which" if section.part.xywh else ""
            raise Unmatched(f"{which} is set aside".strip())
        return section

    def _named(self, name: str, folder: Path) -> list[Section]:
        if not name or "\0" in name:
            return []
        if exact := self._by_path.get(referred_to(name, Path(os.path.abspath(folder)))):  # noqa: PTH100
            return exact
        *folders, last = PureWindowsPath(name).parts or [""]
        # Another computer has other folders above, but the one that holds the file must be ours.
        for known, given in ((name, []), (last, folders)):
            shared = [
                (_common_end(own, given), section)
                for own, section in self._by_name.get(folded(known), ())
            ]
            most = max((count for count, _ in shared), default=0)
            if shared and (most or not given):
                found = {section.id: section for count, section in shared if count == most}
                spelt = [s for s in found.values() if s.path and s.path.name == last]
                return spelt or list(found.values())
        return []


def under(sections: Sequence[Section], points: Array) -> list[Section | None]:
    """Return which of the sections on one image holds each of ``(N, 2)`` points of the file."""
    if len(sections) == 1 and not sections[0].part.xywh:
        return [sections[0]] * len(points)
    held = np.array([holds(section, points) for section in sections]).T
    return [sections[each.argmax()] if each.sum() == 1 else None for each in held]


def part_text(section: Section) -> str:
    """Return the least that tells a section from the others of its file."""
    return str(replace(section.part, channels=(), outline=()))


def folded(name: str) -> str:
    """Return a name as it is compared: whatever its letter case, accents' coding and spaces."""
    return normalize("NFKC", name).casefold()


def stem_of(name: str) -> str:
    """Return a file's name without its suffix, which may be such as ``.ome.tif``."""
    stem = PurePath(name).stem
    return stem[:-4] if stem.lower().endswith(".ome") else stem


def _has_part(section: Section, part: Part) -> bool:
    own = section.part
    return (
        part.scene in (None, own.scene or 0)
        and part.frame in (None, own.frame or 0)
        and part.xywh in ((), own.xywh)
    )


def _common_end(a: Sequence[str], b: Sequence[str]) -> int:
    backwards = [[folded(name) for name in reversed(names)] for names in (a, b)]
    return len(os.path.commonprefix(backwards))  # noqa: RUF071
