"""Open the sections of saved work as they are now, and tell what is different."""

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from slide_sequencer.model import (
    Array,
    InputError,
    Inputs,
    Part,
    Result,
    Section,
    SectionId,
    Series,
    Work,
)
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
from slide_sequencer.readers.formats.metadata import size_from_dpi
from slide_sequencer.readers.limits import MAX_ORDERED
from slide_sequencer.readers.source import unreadable
from slide_sequencer.saving.renamed import Followed, Source

#: Sizes that differ by less than this share are equal but for rounding to whole pixels.
SAME_SIZE = 0.02


class Found(NamedTuple):
    """The series as it is now.

    Attributes
    ----------
    ids
        The section of each source, by its index. A source may have none.
    changed
        The sections that have other pixels, unless only their resolution is another.
    new
        The sections that the saved work does not have.
    zoom
        How many stack pixels now stand for one of the saved work.
    rescaled
        Whether some section may be at another resolution or scale than it was aligned at.
    """

    series: Series
    ids: dict[int, SectionId]
    changed: set[SectionId]
    new: list[SectionId]
    zoom: float
    rescaled: bool

    def fitted(self, saved: Result) -> Result:
        """Return a result with what was measured on the saved sections fitted to these."""
        other = self.changed | {section.id for section in self.series.sections if section.problem}
        stale = self.rescaled or not other.isdisjoint([*saved.poses, *saved.arrangement.placed])
        poses = {
            section: pose.zoomed(self.zoom)
            for section, pose in saved.poses.items()
            if section not in other
        }
        result = replace(
            saved,
            scores={join: score for join, score in saved.scores.items() if other.isdisjoint(join)},
            poses=poses,
            unsure_faces=saved.unsure_faces - other,
            stains={s: stain for s, stain in saved.stains.items() if s not in other},
            assessed_for=Inputs() if stale and saved.assessed_for else saved.assessed_for,
        )
        # Those of a series that was ordered in parts cannot be found again for all of it.
        return result.without_stale() if len(saved.arrangement.placed) > MAX_ORDERED else result


def find_sections(
    sources: Sequence[Source],
    followed: Followed,
    *,
    folders: Sequence[Path],
    opened: Series | None = None,
    work: Work | None = None,
) -> Found:
    """Open the saved sections and those that are new, with notices of what is different.

    Parameters
    ----------
    folders
        Those that were opened whole. Their new images are added; others are only named.
    opened
        A series that holds the sections that are arrays, and stands for the folders.
    """
    series, slides = _slides(sources, followed, work)
    slides |= _arrays(sources, opened)
    sections, changed, resized, zooms = {}, set(), [], {}
    for index, slide in sorted(slides.items()):
        source = sources[index]
        differs = source.file is not None and not slide.problem and followed.is_changed(source)
        same = source.content.is_resized_in(slide)
        factors = np.divide(slide.shape, source.content.shape or 1) if same else np.ones(2)
        if source.file and not (differs or same or slide.problem):
            source.content.lend_sketch(slide)
        section = _region(slide, source.part, factors)
        if source.part.xywh or (source.name and not source.typed and slide.path == source.file):
            section = replace(section, name=source.name or section.name)
        sections[index] = section
        if same:
            resized.append(section.id)
        elif differs:
            changed.add(section.id)
        if source.content.shape and section.id not in changed and not section.problem:
            zooms[section.id] = float(factors.mean()) / source.content.scale

    renamed = (f"{a.name} (now {b.name})" for a, b in followed.now.items() if a.name != b.name)
    if folders and any(old.parent != new.parent for old, new in followed.now.items()):
        homes = {file.parent for file in followed.now.values()}
        if not all(any(map(home.is_relative_to, folders)) for home in homes):
            folders = sorted(homes)
    series = add_sections(replace(series, sections=(), folders=tuple(folders)), sections.values())
    series, zoom = _in_proportion(series, zooms)
    new, strays = _new_images(series, opened, work)
    missing = (
        source.name or source.file or ""
        for index, source in enumerate(sources)
        if index not in sections or not all(map(os.path.exists, source_files(sections[index])))
    )
    topics: dict[str, Iterable[str | Path]] = {
        "Missing since the work was saved": missing,
        "Renamed since the work was saved": renamed,
        "Changed since the work was saved": sorted(series.by_id[s].name for s in changed),
        "At another resolution since the work was saved": (series.by_id[s].name for s in resized),
        "Not in the saved work, and set aside": (section.name for section in new),
        "Beside the sections, but not in the saved work": strays,
    }
    notices = [f"{topic}: {text}." for topic, names in topics.items() if (text := listing(names))]
    grown = replace(add_sections(series, new), notices=(*notices, *series.notices))
    rescaled = bool(resized) or zoom != 1 or grown.pixel_size != series.pixel_size
    of_0_1_0 = (s.id for index, s in sections.items() if not sources[index].content.shape)
    rescaled |= any(_was_misjudged(series.by_id[section]) for section in of_0_1_0)
    ids = {index: section.id for index, section in sections.items()}
    return Found(grown, ids, changed, [section.id for section in new], zoom, rescaled)


def _was_misjudged(section: Section) -> bool:
    """Whether version 0.1.0, which saved no sizes, took a section to be at another scale.

    It took all pixels to be square, and went by a dpi tag without a look at the tissue.
    """
    tagged = size_from_dpi(section.dpi) if section.dpi else section.pixel_size
    same = math.isclose(tagged or 0, section.pixel_size or 0, rel_tol=SAME_SIZE)
    return section.stretch != (1, 1) or not same


def _in_proportion(series: Series, zooms: Mapping[SectionId, float]) -> tuple[Series, float]:
    """Give each section the size among the others that it had, and return by what all grew.

    `zooms` are the pixels of a section that now stand for one saved stack pixel.
    """
    grown = {s: round(zoom * series.scale(series.by_id[s]), 6) for s, zoom in zooms.items()}
    usual = sorted(grown.values() or [1.0])[max(len(grown) - 1, 0) // 2]
    scales = {s: usual / own for s, own in grown.items() if abs(own / usual - 1) > SAME_SIZE}
    sections = (replace(s, scale=scales[s.id]) if s.id in scales else s for s in series.sections)
    return replace(series, sections=tuple(sections)), usual


def _slides(
    sources: Sequence[Source], followed: Followed, work: Work | None
) -> tuple[Series, dict[int, Section]]:
    """Open the whole image of each source that is a file, and a series of those that exist."""
    references = {
        index: (reference[0], replace(reference[1], xywh=(), outline=()))
        for index, source in enumerate(sources)
        if (reference := followed.reference(source))
    }
    there = [each for each in dict.fromkeys(references.values()) if os.path.exists(each[0])]  # noqa: PTH110
    series = reopen(there, work=work) if there else Series("", ())
    slides = dict(zip(there, series.sections, strict=True))
    return series, {
        index: slides.get(reference) or unreadable(*reference, "the file is missing")
        for index, reference in references.items()
    }


def _arrays(sources: Sequence[Source], series: Series | None) -> Mapping[int, Section]:
    """Return the array of `series` for each source that is one: by content, or else by place."""
    slides = [uncrop(s)[0] for s in (series.sections if series else ()) if s.path is None]
    by_part, by_content = {slide.part: slide for slide in slides}, {s.content: s for s in slides}
    arrays = {index: source for index, source in enumerate(sources) if source.file is None}
    recognised = by_content.keys() & {source.content.fingerprint for source in arrays.values()}
    found: dict[object, tuple[int, Section]] = {}
    for index, (_, _, part, content, _) in arrays.items():
        slide = by_part.get(Part(frame=part.frame))
        if slide is None or slide.content != content.fingerprint:
            free = slide if slide and slide.content not in recognised else None
            slide = by_content.get(content.fingerprint, free)
        if slide:
            found.setdefault((slide.id, part.xywh, part.outline), (index, slide))
    return dict(found.values())


def _region(slide: Section, part: Part, factors: Array) -> Section:
    """Return the region that a part names, on a slide that has been resized by `factors`."""
    if not part.xywh:
        return slide
    xywh, outline = (
        tuple(np.rint(np.reshape(pairs, (-1, 2)) * factors[::-1]).astype(int).ravel().tolist())
        for pairs in (part.xywh, part.outline)
    )
    part, problem = replace(slide.part, xywh=xywh, outline=outline), slide.problem
    try:
        if not problem:
            return crop_to(slide, part)
    except InputError as error:
        problem = str(error)
    return unreadable(slide.path or Path(slide.name), part, problem)


def _new_images(
    found: Series, opened: Series | None, work: Work | None
) -> tuple[list[Section], list[Path]]:
    """Return the new sections of the folders or of `opened`, and other files beside the saved."""

    def sources(section: Section) -> set[Path | SectionId]:
        return {*source_files(section)} or {uncrop(section)[0].id}

    def unknown(folders: Iterable[Path]) -> list[Path]:
        return [image for folder in folders for image in list_images(folder) if image not in known]

    known = {source for section in found.sections for source in sources(section)}
    if opened is None and unknown(found.folders):
        with suppress(InputError):
            grouped = any(map(is_grouped, found.sections))
            opened = read_series(found.folders, group_channels=grouped, work=work)
    others = opened.sections if opened else ()
    new = [section for section in others if known.isdisjoint(sources(section))]
    known.update(*map(sources, new))
    # A further channel of a saved section, and then the neighbours of files that were picked.
    strays = [file for section in others for file in source_files(section) if file not in known]
    homes = {section.path.parent for section in found.sections if section.path}
    picked = sorted(home for home in homes if not any(map(home.is_relative_to, found.folders)))
    return new, list(dict.fromkeys([*strays, *unknown(picked)]))
