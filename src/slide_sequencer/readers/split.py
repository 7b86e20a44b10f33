"""Slides that carry several sections."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from slide_sequencer.model import (
    Array,
    InputError,
    Join,
    Result,
    Section,
    SectionId,
    Series,
    Work,
    join_of,
)
from slide_sequencer.model.edits import with_order
from slide_sequencer.readers.display import preview
from slide_sequencer.readers.heirs import Heirs
from slide_sequencer.readers.regions import crop, uncrop
from slide_sequencer.tissue.background import to_grey
from slide_sequencer.tissue.outlines import (
    Direction,
    box,
    in_reading_order,
    is_box,
    outline_sections,
)
from slide_sequencer.tissue.slide import Support, find_sections

Regions = Mapping[SectionId, Sequence[Array]]
"""The outlines on each slide: polygons of ``(x, y)`` in its pixels at full resolution."""

#: `seems_split` looks at this many slides.
SAMPLED = 3


def slides_of(series: Series) -> list[Section]:
    """Return the whole images of a series, whether or not it has been split."""
    return list({(slide := uncrop(section)[0]).id: slide for section in series.sections}.values())


def regions_of(series: Series) -> dict[SectionId, list[Array]]:
    """Return the regions that a series has been split into."""
    regions: dict[SectionId, list[Array]] = {}
    for section in series.sections:
        slide, (x, y, width, height), outline = uncrop(section)
        if slide is not section:
            shape = np.array(outline, float) if outline else box(x, y, x + width, y + height)
            regions.setdefault(slide.id, []).append(shape)
    return regions


def find_regions(series: Series, *, work: Work | None = None) -> dict[SectionId, list[Array]]:
    """Outline the sections on each slide that should be split, row by row.

    The series is judged as a whole. If most of its images hold several sections, every one is cut
    into what lies apart on it. Otherwise pieces that lie apart are taken for parts of one section,
    and only a slide with near copies is split.
    """
    slides = [slide for slide in slides_of(series) if not slide.problem]
    found = (work or Work()).map("Finding sections on the slides", _outline, slides)
    least = _support_needed([support for support, _ in found])
    return {
        slide.id: outlines
        for slide, (support, outlines) in zip(slides, found, strict=True)
        if outlines and support >= least
    }


def seems_split(series: Series, *, work: Work | None = None) -> bool:
    """Judge from a few images whether a series that is not yet split should be."""
    slides = sorted((s for s in series.sections if not s.problem), key=lambda s: s.content)
    if not slides or regions_of(series):
        return False
    sampled = slides[len(slides) // (2 * SAMPLED) :: max(1, len(slides) // SAMPLED)][:SAMPLED]
    supports = (work or Work()).map("Looking at the slides", _support, sampled)
    return max(supports) >= _support_needed(supports)


def split_series(
    series: Series,
    regions: Regions | None = None,
    *,
    consecutive: Direction | None = None,
    work: Work | None = None,
) -> tuple[Series, frozenset[Join]]:
    """Make each region of each slide a section of its own.

    Parameters
    ----------
    regions
        By default, those of `find_regions`. They replace any earlier split, and a slide without
        regions stays whole.
    consecutive
        How the sections on a slide follow each other, if they were mounted in cutting order.

    Returns
    -------
    series : Series
    confirmed : frozenset of Join
        The joins within each slide; empty unless `consecutive` is given.
    """
    regions = find_regions(series, work=work) if regions is None else regions
    sections: list[Section] = []
    joins: set[Join] = set()
    for slide in slides_of(series):
        outlines = in_reading_order(regions.get(slide.id, ()), consecutive or "rows")
        cut = {(section := _cut(slide, outline)).id: section for outline in outlines}
        sections += cut.values() or [slide]
        if consecutive:
            joins.update(join_of(a, b) for a, b in pairwise(cut))
    return replace(series, sections=tuple(sections)), frozenset(joins)


def split_result(
    result: Result, regions: Regions, *, consecutive: Direction | None = None
) -> Result:
    """Split the slides as `split_series` does, and keep the work done on unchanged sections.

    The sections of a slide that is cut anew, or is `consecutive`, take the place of its first.
    They get its stain and what was drawn on it.
    """
    series, joins = split_series(result.series, regions, consecutive=consecutive)
    before, after = _by_slide(result.series), _by_slide(series)
    old = result.arrangement
    order, aside, stains = list(old.places), dict(old.aside), dict(old.stains)
    for slide, sections in after.items():
        former = before[slide]
        if set(former) == set(sections) and not (consecutive and len(sections) > 1):
            continue
        places = [index for index, section in enumerate(order) if section in former]
        reasons = {section: aside.pop(section) for section in former if section in aside}
        order = [section for section in order if section not in former]
        if len(reasons) == len(former):
            reasons = dict.fromkeys(sections, reasons[former[0]]) | reasons
        aside |= {section: reasons[section] for section in sections if section in reasons}
        new = [section for section in sections if section not in former]
        if len(named := {old.stains.get(section, "") for section in former}) == 1:
            stains |= dict.fromkeys(new, named.pop())
        if places:
            order[places[0] : places[0]] = [s for s in sections if s in new or s in old.places]
    arrangement = replace(
        old,
        aside=aside,
        kept=old.kept.intersection(series.by_id),
        confirmed=old.confirmed | joins,
        hand_poses={s: pose for s, pose in old.hand_poses.items() if s in series.by_id},
        masks={s: edit for s, edit in old.masks.items() if s in series.by_id},
        stains={s: stain for s, stain in stains.items() if stain and s in series.by_id},
        placements={s: each for s, each in old.placements.items() if s in series.by_id},
        landmarks=tuple(each for each in old.landmarks if series.by_id.keys() >= {*each.sections}),
        reference=old.reference if any(map(old.is_locked, series.by_id)) else None,
    )
    arrangement = with_order(arrangement, order)
    if series.by_id == result.series.by_id:
        return replace(result, arrangement=arrangement)
    drawings = map(Heirs(result.series, series).drawing, result.drawings)
    return Result(series, arrangement, result.settings, drawings=tuple(drawings))


def _by_slide(series: Series) -> dict[SectionId, list[SectionId]]:
    sections: dict[SectionId, list[SectionId]] = {}
    for section in series.sections:
        sections.setdefault(uncrop(section)[0].id, []).append(section.id)
    return sections


def _cut(slide: Section, outline: Array) -> Section:
    corners = np.clip(np.rint(outline).astype(int), 0, slide.shape[::-1])
    low, high = corners.min(axis=0), corners.max(axis=0)
    xywh = [*low.tolist(), *(high - low).tolist()]
    return crop(slide, xywh, outline=() if is_box(corners) else corners)


def _support_needed(supports: Sequence[Support]) -> Support:
    several = sum(support >= Support.ALIKE for support in supports)
    return Support.NONE if several and 2 * several >= len(supports) else Support.RIBBON


def _grey(slide: Section) -> Array:
    try:
        return to_grey(preview(slide), rgb=slide.rgb)
    except InputError:
        # It stays whole, like a blank slide, and ordering sets it aside with the cause.
        return np.zeros((8, 8), np.float32)


def _support(slide: Section) -> Support:
    return find_sections(_grey(slide)).support


def _outline(slide: Section) -> tuple[Support, list[Array]]:
    grey = _grey(slide)
    found = find_sections(grey)
    scale = np.divide(slide.shape, grey.shape)[::-1]
    return found.support, in_reading_order([outline * scale for outline in outline_sections(found)])
