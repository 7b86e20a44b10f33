"""Save all work on a series in one small file that refers to the images, and open it again."""

import os
from dataclasses import replace
from pathlib import Path

from slide_sequencer.model import Arrangement, InputError, Result, Run, Series, Work, join_of
from slide_sequencer.model.edits import with_order
from slide_sequencer.saving.atomic import write_text
from slide_sequencer.saving.paths import SOFTWARE, protect_sources, reference_to
from slide_sequencer.saving.project_schema import (
    FORMAT,
    Saved,
    SavedMask,
    SavedSection,
    dump,
    load,
)
from slide_sequencer.saving.relocating import Found, find_sections, fingerprint, root_of


def write_project(result: Result, path: str | os.PathLike[str]) -> None:
    """Write a project file atomically, replacing any file of that name that is not a source.

    Raises
    ------
    InputError
        If it cannot be written.
    """
    path, result = Path(path), result.without_stale()
    series, arrangement = result.series, result.arrangement
    protect_sources(series, path)
    home = path.resolve().parent
    root = (root_of(series) or home).resolve()
    index = {section.id: index for index, section in enumerate(series.sections)}

    def pair(join: frozenset[str]) -> tuple[int, int]:
        a, b = sorted(index[section] for section in join)
        return a, b

    sections = [
        SavedSection(
            section.name,
            reference_to(section.path, root) if section.path else None,
            str(section.part),
            "" if section.problem else fingerprint(section, series),
            result.poses.get(section.id),
            arrangement.hand_poses.get(section.id),
            SavedMask.of(mask) if (mask := arrangement.masks.get(section.id)) else None,
        )
        for section in series.sections
    ]
    saved = Saved(
        format=FORMAT,
        software=SOFTWARE,
        name=series.name,
        root=reference_to(root, home),
        absolute_root=root.as_posix(),
        folders=[reference_to(folder.resolve(), root) for folder in series.folders],
        spacing=series.spacing,
        sections=sections,
        order=[None if section is None else index[section] for section in arrangement.order],
        gaps=[(index[section], at) for section, at in arrangement.gaps.items()],
        aside=[(index[section], reason) for section, reason in arrangement.aside.items()],
        kept=sorted(index[section] for section in arrangement.kept & index.keys()),
        confirmed=sorted(map(pair, arrangement.confirmed)),
        first=index.get(arrangement.first or ""),
        last=index.get(arrangement.last or ""),
        orientation=arrangement.orientation,
        scores=[(*pair(j), score) for j, score in result.scores.items() if j <= index.keys()],
        unsure_faces=sorted(index[section] for section in result.unsure_faces & index.keys()),
        settings=result.settings,
        run=_renamed(result.run, {section: str(number) for section, number in index.items()}),
    )
    write_text(path, dump(saved))


def read_project(
    path: str | os.PathLike[str],
    *,
    series: Series | None = None,
    folder: str | os.PathLike[str] | None = None,
    work: Work | None = None,
) -> Result:
    """Open saved work. Files are recognised by their content first, and then by their name.

    A missing section is set aside and leaves a gap, and a new one is set aside. The series'
    `notices` list them.

    Parameters
    ----------
    series
        The same images, already open. Work on arrays needs this, as they have no files.
    folder
        Where the images are now, if they were moved away from the project file.

    Raises
    ------
    ImagesNotFound
        If none of the images can be found.
    InputError
        If the file is damaged.
    """
    path = Path(path)
    saved = load(path)
    if all(index is None for index in saved.order):
        raise InputError(f"{path.name} puts no section in the stack.")
    found = find_sections(saved, path, series, Path(folder).resolve() if folder else None, work)
    # What was measured on a section holds only while its pixels are the same.
    same = {
        index: section
        for index, section in found.ids.items()
        if section not in found.changed and not found.series.by_id[section].problem
    }
    return Result(
        found.series,
        _arrangement(saved, found),
        saved.settings,
        scores={
            join_of(same[a], same[b]): score
            for a, b, score in saved.scores
            if a != b and a in same and b in same
        },
        poses={s: pose for index, s in same.items() if (pose := saved.sections[index].pose)},
        unsure_faces=frozenset(same[index] for index in saved.unsure_faces if index in same),
        run=_renamed(saved.run, {str(index): section for index, section in found.ids.items()}),
    )


def _arrangement(saved: Saved, found: Found) -> Arrangement:
    ids, sections = found.ids, found.series.sections
    entries = {section: saved.sections[index] for index, section in ids.items()}
    aside = {ids[index]: reason for index, reason in saved.aside if index in ids}
    aside |= {s.id: "New since the work was saved" for s in sections if s.id not in entries}
    aside |= {s.id: s.problem for s in sections if s.problem}
    arrangement = Arrangement(
        order=(),
        aside=aside,
        kept=frozenset(ids[index] for index in saved.kept if index in ids),
        confirmed=frozenset(
            join_of(ids[a], ids[b]) for a, b in saved.confirmed if a in ids and b in ids
        ),
        first=None if saved.first is None else ids.get(saved.first),
        last=None if saved.last is None else ids.get(saved.last),
        hand_poses={section: e.hand_pose for section, e in entries.items() if e.hand_pose},
        orientation=saved.orientation,
        masks={section: e.mask.edit for section, e in entries.items() if e.mask},
    )
    owners = {at: index for index, at in saved.gaps}
    places = (owners.get(at) if index is None else index for at, index in enumerate(saved.order))
    return with_order(arrangement, (None if index is None else ids.get(index) for index in places))


def _renamed(run: Run | None, names: dict[str, str]) -> Run | None:
    """Return a run without what is not saved, whose moves call the sections by other names."""
    if run is None:
        return None
    moves = (replace(m, section=names[m.section]) for m in run.moves if m.section in names)
    return replace(run, moves=tuple(moves), details=None, order=())
