"""Follow the files of saved work by their content."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from slide_sequencer.model import Part
from slide_sequencer.readers import list_images
from slide_sequencer.readers.channels import files_by_channel, files_of
from slide_sequencer.saving.fingerprints import Content, fingerprint_like
from slide_sequencer.saving.paths import reference_to


class Source(NamedTuple):
    """How saved work refers to one section.

    Attributes
    ----------
    file
        None for an array.
    typed
        The user chose this file, whatever it holds.
    """

    name: str
    file: Path | None
    part: Part
    content: Content = Content()
    typed: bool = False

    @property
    def files(self) -> dict[Path, str]:
        """Its files, each with its fingerprint if that is known."""
        files = files_of(self.file, self.part) if self.file else []
        prints = self.content.fingerprint.split("+")
        if len(prints) != len(files):  # Format 1 knows only the first of a section's files.
            return dict.fromkeys(files, "")
        return dict(zip(files, prints, strict=True))


class Followed(NamedTuple):
    """Where the files of saved work are now.

    Attributes
    ----------
    now
        The present path of each saved one that was found, by content or else by name.
    recognised
        The saved paths that were found by content.
    overwritten
        Those that were not, and now hold the content of another.
    """

    now: dict[Path, Path]
    recognised: set[Path]
    overwritten: set[Path]

    def reference(self, source: Source) -> tuple[Path, Part] | None:
        """Return the file and part to open; None if another section's file has taken the name."""
        if source.file is None or source.typed:
            return (source.file, source.part) if source.file else None
        if not self.overwritten.isdisjoint(source.files):
            return None
        file, part = self.now.get(source.file, source.file), source.part
        if part.channels and any(self.now.get(saved, saved) != saved for saved in source.files):
            folder = file.parent.resolve()
            members = zip(part.channels, files_by_channel(source.file, part).values(), strict=False)
            channels = (
                (name, reference_to(self.now.get(saved, saved), folder) if saved else "")
                for (name, _), saved in members
            )
            part = replace(part, channels=tuple(channels))
        return file, part

    def is_changed(self, source: Source) -> bool:
        """Whether a section's file is known to hold something else than it did."""
        known = {file: saved for file, saved in source.files.items() if saved}
        if source.typed:
            return any(fingerprint_like(file, saved) != saved for file, saved in known.items())
        return not self.recognised >= known.keys()


def follow(sources: Sequence[Source], folders: Iterable[Path]) -> Followed:
    """Look for files under their names, then beside them and in `folders` under any name."""
    wanted = {f: saved for s in sources if not s.typed for f, saved in s.files.items()}
    named = [file for file in wanted if os.path.exists(file)]  # noqa: PTH110 (Path's may raise)
    held = {file: fingerprint_like(file, wanted[file]) for file in named if wanted[file]}
    now = {file: file for file, fingerprint in held.items() if fingerprint == wanted[file]}
    if lost := {file: saved for file, saved in wanted.items() if saved and file not in now}:
        kind = next(iter(lost.values()))
        places = {*folders, *(file.parent for file in lost)}
        others = {*named, *(image for folder in places for image in list_images(folder))}
        candidates = defaultdict(list)
        for file in sorted(others.difference(now), reverse=True):
            candidates[held.get(file) or fingerprint_like(file, kind)].append(file)
        now |= {file: candidates[saved].pop() for file, saved in lost.items() if candidates[saved]}
    taken = set(now.values())
    by_name = {file: file for file in named if file not in taken}
    return Followed(by_name | now, set(now), taken.intersection(wanted).difference(now))
