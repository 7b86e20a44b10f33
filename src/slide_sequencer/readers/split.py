"""Slides that carry several sections."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from slide_sequencer.model import Array, InputError, Join, Section, SectionId, Series, Work, join_of
from slide_sequencer.readers.display import preview
from slide_sequencer.readers.regions import crop, uncrop
from slide_sequencer.tissue.background import to_grey
from slide_sequencer.tissue.outlines import Direction, box, in_reading_order, outline_sections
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


def _cut(slide: Section, outline: Array) -> Section:
    corners = np.rint(outline).astype(int)
    low, high = corners.min(axis=0), corners.max(axis=0)
    is_box = len(corners) == 4 and ((corners == low) | (corners == high)).all()
    return crop(slide, [*low.tolist(), *(high - low).tolist()], outline=() if is_box else corners)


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
