"""Sections whose channels are in separate files."""

import hashlib
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from slide_sequencer.model import Array, Channel, InputError, Part, Region, Section
from slide_sequencer.readers.channel_looks import are_separate_sections
from slide_sequencer.readers.channel_names import channel_color, find_groups
from slide_sequencer.readers.files import absolute, listing
from slide_sequencer.readers.pyramid import area


@dataclass(frozen=True)
class _ChannelPixels:
    members: tuple[Section | None, ...]
    dtype: np.dtype[Any]

    def read(self, level: int, region: Region) -> Array:
        image = np.zeros((*area(region), len(self.members)), self.dtype)
        for index, member in enumerate(self.members):
            if member:
                # A channel that was saved in false colour has its value in the strongest primary.
                image[..., index] = np.maximum.reduce(member.read(level, region).transpose(2, 0, 1))
        return image


def group(sections: Sequence[Section]) -> tuple[list[Section], list[str]]:
    """Combine sections that are the channels of one; also return what the user should know."""
    found = find_groups(sections)
    if are_separate_sections(found):
        return list(sections), []
    groups, overlays, unequal, _ = found
    combined = {}
    for members in groups:
        section = combine(members)
        combined.update({member.id: section for member in members.values() if member})
    left_out = {overlay.id for overlay in overlays}
    merged = (combined.get(s.id, s) for s in sections if s.id not in left_out)
    grouped = list({section.id: section for section in merged}.values())
    said = notices(grouped)
    if overlays:
        said.append(f"Left out as overlays of the channels: {listing(s.name for s in overlays)}.")
    if unequal:
        said.append(
            "Named as channels, but kept as separate sections since their sizes differ: "
            f"{listing(s.name for s in unequal)}."
        )
    return grouped, said


def combine(members: Mapping[str, Section | None]) -> Section:
    """Return one section from a section for each channel's name; a missing channel is zero."""
    present = {label: member for label, member in members.items() if member}
    if not present:
        raise InputError("it lists no channel file")
    label, first = next(iter(present.items()))
    assert first.path is not None
    if any(member.shape != first.shape for member in present.values()):
        raise InputError("its channel files differ in size")
    folder = first.path.parent
    files = tuple((name, _relative(member, folder)) for name, member in members.items())
    part = replace(first.part, channels=files)
    contents = repr([member and member.content for member in members.values()])
    dtype = np.result_type(*(member.dtype for member in present.values()))
    return replace(
        first,
        id=part.identity(first.path),
        name=_without(first.name, label),
        dtype=dtype,
        channels=tuple(Channel(name, channel_color(name)) for name in members),
        rgb=False,
        content=hashlib.blake2b(contents.encode(), digest_size=16).hexdigest(),
        pixels=_ChannelPixels(tuple(members.values()), dtype),
        part=part,
    )


def _without(name: str, label: str) -> str:
    """Return a file's name without its channel, if anything remains."""
    word = re.escape(label)
    short = re.sub(rf"[-_ .]+{word}|^{word}[-_ ]+|{word}", "", name, count=1, flags=re.IGNORECASE)
    return name if short.startswith(".") else short


def _relative(member: Section | None, folder: Path) -> str:
    if member is None or member.path is None:
        return ""
    return Path(os.path.relpath(member.path, folder)).as_posix()


def files_by_channel(path: Path, part: Part) -> dict[str, Path | None]:
    """Return the file of each channel that a part lists, or None if it is missing."""
    return {name: absolute(path.parent / file) if file else None for name, file in part.channels}


def files_of(path: Path, part: Part) -> list[Path]:
    """Return every file that a path and part refer to."""
    return list(dict.fromkeys([path, *filter(None, files_by_channel(path, part).values())]))


def source_files(section: Section) -> list[Path]:
    """Return a section's files: one, one for each grouped channel, or none for an array."""
    return files_of(section.path, section.part) if section.path else []


def source_images(section: Section) -> list[tuple[Path, int | None, int | None]]:
    """Return the file, scene and frame of each image in a section, however they are grouped."""
    return [(file, section.part.scene, section.part.frame) for file in source_files(section)]


def channel_files(section: Section) -> dict[str, Path | None]:
    """Return the file of each grouped channel, or None if it is missing; else nothing."""
    return files_by_channel(section.path, section.part) if section.path else {}


def is_grouped(section: Section) -> bool:
    """Return whether a section's channels were put together from separate files."""
    return bool(section.part.channels)


def notices(sections: Sequence[Section]) -> list[str]:
    """Tell how files were grouped, and which channels are missing."""
    grouped = [section for section in sections if is_grouped(section) and not section.problem]
    if not grouped:
        return []
    names = dict.fromkeys(channel.name for section in grouped for channel in section.channels)
    said = [
        f"Files were grouped into sections with the channels {', '.join(names)}: "
        f"{grouped[0].name} is {listing(_relative_files(grouped[0]))}."
    ]
    missing: dict[str, list[str]] = {}
    for section in grouped:
        for label, file in channel_files(section).items():
            if file is None:
                missing.setdefault(label, []).append(section.name)
    return said + [
        f"The channel {label} is missing, and left blank, in: {listing(names)}."
        for label, names in missing.items()
    ]


def _relative_files(section: Section) -> list[str]:
    files = source_files(section)
    root = os.path.commonpath([file.parent for file in files])
    return [file.relative_to(root).as_posix() for file in files]
