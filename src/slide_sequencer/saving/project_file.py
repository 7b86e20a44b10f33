"""Save all work on a series in one small file that refers to the images, and open it again."""

import os
from dataclasses import replace
from pathlib import Path

from slide_sequencer.model import (
    Arrangement,
    Drawing,
    InputError,
    Inputs,
    Part,
    Result,
    Run,
    Series,
    Work,
    join_of,
)
from slide_sequencer.model.edits import with_order
from slide_sequencer.readers import uncrop
from slide_sequencer.saving.atomic import write_text
from slide_sequencer.saving.by_hand import ByHand
from slide_sequencer.saving.drawings import SavedDrawing
from slide_sequencer.saving.fingerprints import Content, contents_of
from slide_sequencer.saving.fit import SavedFit
from slide_sequencer.saving.paths import (
    SOFTWARE,
    protect_sources,
    reference_to,
    referred_to,
    root_of,
)
from slide_sequencer.saving.project_schema import (
    FORMAT,
    Saved,
    SavedMask,
    SavedSection,
    dump,
    load,
)
from slide_sequencer.saving.relocating import Found, find_sections
from slide_sequencer.saving.renamed import Source, follow


class ImagesNotFound(InputError):
    """None of the images of saved work is where it was."""


def write_project(result: Result, path: str | os.PathLike[str], *, quick: bool = False) -> None:
    """Write a project file atomically, replacing any file of that name that is not a source.

    Parameters
    ----------
    quick
        As in `contents_of`.

    Raises
    ------
    InputError
        If it cannot be written.
    """
    contents = contents_of(result, quick=quick)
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
            *contents[section.id],
            result.poses.get(section.id),
            arrangement.hand_poses.get(section.id),
            SavedMask.of(mask) if (mask := arrangement.masks.get(section.id)) else None,
            arrangement.stains.get(section.id),
            result.stains.get(section.id),
        )
        for section in series.sections
    ]
    numbers = {section: str(number) for section, number in index.items()}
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
        channel=result.channel_name or None,
        run=_renamed(result.run, numbers),
        by_hand=ByHand.of(arrangement).renamed(numbers) or None,
        drawings=[SavedDrawing.of(drawing, index) for drawing in result.drawings],
        fit=SavedFit.of(result.fit, index) if result.fit else None,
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
    found = _find(saved, path, series, Path(folder).resolve() if folder else None, work)
    ids, settings = found.ids, saved.settings
    entries = {section: saved.sections[index] for index, section in ids.items()}
    if saved.channel is not None:
        settings = replace(settings, channel=found.series.find_channel(saved.channel))
    scores = {join_of(ids[a], ids[b]): s for a, b, s in saved.scores if a in ids and b in ids}
    arrangement = _arrangement(saved, found)
    result = Result(
        found.series,
        arrangement,
        replace(settings, pixel_size=settings.pixel_size and settings.pixel_size / found.zoom),
        scores=scores,
        poses={section: entry.pose for section, entry in entries.items() if entry.pose},
        unsure_faces=frozenset(ids[index] for index in saved.unsure_faces if index in ids),
        stains={section: e.found_stain for section, e in entries.items() if e.found_stain},
        run=_renamed(saved.run, {str(index): section for index, section in ids.items()}),
        # Format 1 kept the scores and poses of an earlier order if it was saved just after an edit.
        assessed_for=Inputs() if scores and scores.keys() != set(arrangement.joins) else None,
        drawings=_drawings(saved, found),
    )
    result = found.fitted(result)
    return saved.fit.into(result, ids) if saved.fit and found.zoom == 1 else result


def _find(
    saved: Saved, path: Path, series: Series | None, folder: Path | None, work: Work | None
) -> Found:
    """Open the sections from the root under which most of their files are recognised."""
    home = path.resolve().parent
    roots = [folder or (root_of(series) if series else None), referred_to(saved.root, home)]
    roots += [referred_to(saved.absolute_root, home), home]
    attempts = []
    for root in dict.fromkeys(filter(None, roots)):
        sources = [
            Source(
                entry.name,
                None if entry.file is None else referred_to(entry.file, root),
                Part.parse(entry.part),
                Content(entry.fingerprint, entry.shape, entry.scale, entry.sketch),
            )
            for entry in saved.sections
        ]
        folders = [referred_to(name, root) for name in saved.folders]
        followed = follow(sources, folders)
        attempts.append((followed, sources, folders))
        files = (pair for source in sources for pair in source.files.items())
        if all(file in (followed.recognised if known else followed.now) for file, known in files):
            break
    followed, sources, folders = max(attempts, key=lambda a: (len(a[0].recognised), len(a[0].now)))
    found = find_sections(sources, followed, folders=folders, opened=series, work=work)
    sections = (found.series.by_id[found.ids[i]] for i in saved.order if i in found.ids)
    if any(not section.problem for section in sections):
        return found._replace(series=replace(found.series, name=saved.name, spacing=saved.spacing))
    if all(entry.file is None for entry in saved.sections):
        raise ImagesNotFound(
            f"{path.name} holds the work on '{saved.name}', which has no files. "
            "Open that layer or array first."
        )
    raise ImagesNotFound(
        f"The images of {path.name} are no longer in {saved.absolute_root}. "
        "Put the project file into their folder."
    )


def _arrangement(saved: Saved, found: Found) -> Arrangement:
    ids, sections = found.ids, found.series.sections
    entries = {section: saved.sections[index] for index, section in ids.items()}
    aside = {ids[index]: reason for index, reason in saved.aside if index in ids}
    aside |= dict.fromkeys(found.new, "New since the work was saved")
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
        stains={section: e.stain for section, e in entries.items() if e.stain},
    )
    if saved.by_hand:
        same = {str(index): s for index, s in ids.items() if s not in found.changed}
        arrangement = saved.by_hand.renamed(same, found.zoom).into(arrangement)
    owners = {at: index for index, at in saved.gaps}
    places = (owners.get(at) if index is None else index for at, index in enumerate(saved.order))
    return with_order(arrangement, (None if index is None else ids.get(index) for index in places))


def _drawings(saved: Saved, found: Found) -> tuple[Drawing, ...]:
    """Return the drawings, stretched where a section is now at another resolution."""
    zooms = {}
    for index, identity in found.ids.items():
        slide, shape = uncrop(found.series.by_id[identity])[0], saved.sections[index].shape
        if shape and not slide.problem and identity not in found.changed:
            zooms[index] = slide.shape[0] / shape[0], slide.shape[1] / shape[1]
    return tuple(each.drawing(found.ids, zooms, found.zoom) for each in saved.drawings)


def _renamed(run: Run | None, names: dict[str, str]) -> Run | None:
    """Return a run without what is not saved, whose moves call the sections by other names."""
    if run is None:
        return None
    moves = (replace(m, section=names[m.section]) for m in run.moves if m.section in names)
    return replace(run, moves=tuple(moves), details=None, order=())
