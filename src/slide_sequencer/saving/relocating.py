"""Find the sections of saved work again, wherever they are now and whatever they are called."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from slide_sequencer.model import InputError, Part, Section, SectionId, Series, Work
from slide_sequencer.readers import (
    add_sections,
    crop_to,
    is_grouped,
    list_images,
    listing,
    read_series,
    reopen,
    source_files,
    uncrop,
)
from slide_sequencer.saving.paths import referred_to
from slide_sequencer.saving.project_schema import Saved, SavedSection

#: A file is recognised by its size and by this many bytes from its middle.
SAMPLE_BYTES = 2**14


class ImagesNotFound(InputError):
    """None of the images of saved work is where it was."""


class Found(NamedTuple):
    """The series as it is now, and which of its sections each saved index is.

    Attributes
    ----------
    changed
        The sections that have their saved name but other pixels.
    """

    series: Series
    ids: dict[int, SectionId]
    changed: set[SectionId]


def fingerprint(section: Section, series: Series) -> str:
    """Return what recognises a section's file or array, wherever it lies."""
    if section.path is None:
        return uncrop(section)[0].content
    key = "fingerprint", section.path, section.content
    if key not in series.memo:
        series.memo[key] = _file_fingerprint(section.path)
    return str(series.memo[key])


def root_of(series: Series) -> Path | None:
    """Return the folder that holds all of a series' files, if there is one."""
    folders = {s.path.parent for s in series.sections if s.path} | set(series.folders)
    with suppress(ValueError):
        return Path(os.path.commonpath(list(folders)))
    return None


def find_sections(
    saved: Saved, path: Path, series: Series | None, folder: Path | None, work: Work | None
) -> Found:
    """Open the saved sections and those that are new, with notices of what is different.

    Raises
    ------
    ImagesNotFound
        If none of them is found.
    """
    home = path.resolve().parent
    roots = [folder or (root_of(series) if series else None), referred_to(saved.root, home)]
    roots += [referred_to(saved.absolute_root, home), home]
    root, files, recognised = _best_root(saved, dict.fromkeys(filter(None, roots)))
    taken, references = set(files.values()), {}
    for index, entry in enumerate(saved.sections):
        if entry.file is not None:
            file = files.get(entry.file) or referred_to(entry.file, root)
            # A lost file's name may now belong to another file, which must not pass for it.
            if entry.file in files or file not in taken:
                references[index] = file, entry.part
    opened = reopen(references.values(), work=work) if references else Series("", ())
    sections = dict(zip(references, opened.sections, strict=True)) | _arrays(saved, series)
    if all(index not in sections or sections[index].problem for index in saved.order):
        raise _not_found(saved, path)

    moved = [name for name, file in files.items() if file != referred_to(name, root)]
    renamed = {name for name in moved if files[name].name != referred_to(name, root).name}
    changed = set()
    for index, section in sections.items():
        entry = saved.sections[index]
        if entry.file not in renamed:
            sections[index] = replace(section, name=entry.name)
        if entry.file in files and entry.file not in recognised:
            changed.add(section.id)
    folders = tuple(referred_to(name, root) for name in saved.folders)
    if any(files[name].parent != referred_to(name, root).parent for name in moved):
        folders = tuple(sorted({file.parent for file in files.values()}))
    memo = series.memo if series else {}
    found = Series(saved.name, (), saved.spacing, memo=memo, folders=folders)
    found = add_sections(found, (sections[index] for index in sorted(sections)))
    new = _new_sections(found, series, work)
    missing = (
        entry.name
        for index, entry in enumerate(saved.sections)
        if index not in sections or (sections[index].problem and entry.fingerprint)
    )
    topics: dict[str, Iterable[str]] = {
        "Missing or unreadable since the work was saved": missing,
        "Renamed since the work was saved": (f"{n} (now {files[n].name})" for n in sorted(renamed)),
        "Changed since the work was saved": sorted(found.by_id[s].name for s in changed),
        "New since the work was saved, and set aside": (section.name for section in new),
    }
    notices = [f"{topic}: {text}." for topic, names in topics.items() if (text := listing(names))]
    found = replace(add_sections(found, new), notices=tuple(notices))
    return Found(found, {index: section.id for index, section in sections.items()}, changed)


def _not_found(saved: Saved, path: Path) -> ImagesNotFound:
    if all(entry.file is None for entry in saved.sections):
        return ImagesNotFound(
            f"{path.name} holds the work on '{saved.name}', which has no files. "
            "Open that layer or array first."
        )
    return ImagesNotFound(
        f"The images of {path.name} are no longer in {saved.absolute_root}. "
        "Put the project file into their folder."
    )


def _file_fingerprint(file: Path) -> str:
    try:
        with file.open("rb") as stream:
            size = stream.seek(0, os.SEEK_END)
            stream.seek(max(0, size - SAMPLE_BYTES) // 2)
            return f"{size}-{hashlib.blake2b(stream.read(SAMPLE_BYTES), digest_size=8).hexdigest()}"
    except (OSError, ValueError):
        return ""


def _best_root(saved: Saved, roots: Iterable[Path]) -> tuple[Path, dict[str, Path], set[str]]:
    """Return the root under which most files are recognised, with `_match` of it."""
    wanted = {entry.file: entry for entry in saved.sections if entry.file is not None}
    tried = []
    for root in roots:
        files, recognised = _match(wanted, root, saved.folders)
        tried.append((root, files, recognised))
        if len(recognised) == len(wanted):
            break
    return max(tried, key=lambda attempt: (len(attempt[2]), len(attempt[1])))


def _match(
    wanted: dict[str, SavedSection], root: Path, folders: list[str]
) -> tuple[dict[str, Path], set[str]]:
    """Return the file for each saved name, and the names whose content was recognised."""
    named = {n: file for n in wanted if os.path.exists(file := referred_to(n, root))}  # noqa: PTH110
    files = {
        name: file
        for name, file in named.items()
        if wanted[name].fingerprint in ("", _file_fingerprint(file))
    }
    if len(files) < len(wanted):
        others = {*named.values(), *_images(referred_to(name, root) for name in folders)}
        candidates = defaultdict(list)
        for file in sorted(others.difference(files.values())):
            candidates[_file_fingerprint(file)].append(file)
        for name, entry in wanted.items():
            # Grouped channels are found by their names alone.
            known = entry.fingerprint and name not in files and not Part.parse(entry.part).channels
            if known and len(candidates[entry.fingerprint]) == 1:
                files[name] = candidates[entry.fingerprint].pop()
    recognised, taken = set(files), set(files.values())
    return {name: file for name, file in named.items() if file not in taken} | files, recognised


def _images(folders: Iterable[Path]) -> list[Path]:
    return [image for folder in folders for image in list_images(folder)]


def _arrays(saved: Saved, series: Series | None) -> dict[int, Section]:
    """Return the saved sections that are arrays of `series`: by content, or else by place."""
    slides = [uncrop(s)[0] for s in (series.sections if series else ()) if s.path is None]
    by_part, by_content = {slide.part: slide for slide in slides}, {s.content: s for s in slides}
    entries = {index: entry for index, entry in enumerate(saved.sections) if entry.file is None}
    recognised = by_content.keys() & {entry.fingerprint for entry in entries.values()}
    sections: dict[SectionId, tuple[int, Section]] = {}
    for index, entry in entries.items():
        part = Part.parse(entry.part)
        slide = by_part.get(Part(frame=part.frame))
        if slide is None or slide.content != entry.fingerprint:
            free = slide if slide and slide.content not in recognised else None
            slide = by_content.get(entry.fingerprint, free)
        if slide:
            slide = crop_to(slide, part)
            sections.setdefault(slide.id, (index, slide))
    return dict(sections.values())


def _new_sections(found: Series, series: Series | None, work: Work | None) -> list[Section]:
    """Return the sections of `series` and of the folders that the saved work does not have."""

    def sources(section: Section) -> set[Path | SectionId]:
        return {*source_files(section)} or {uncrop(section)[0].id}

    known = {source for section in found.sections for source in sources(section)}
    if series is None and not known.issuperset(_images(found.folders)):
        with suppress(InputError):
            grouped = any(map(is_grouped, found.sections))
            series = read_series(found.folders, group_channels=grouped, work=work)
    return [s for s in (series.sections if series else ()) if known.isdisjoint(sources(s))]
