"""Put other images of the same sections in their place: masks, another stain, larger scans."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from slide_sequencer.mapping.finding import folded, stem_of
from slide_sequencer.model import InputError, Result, Section, SectionId, Series, Work
from slide_sequencer.model.edits import with_order
from slide_sequencer.readers import crop, is_grouped, read_series, uncrop
from slide_sequencer.readers.split import slides_of
from slide_sequencer.readers.square import as_stored, with_square_pixels
from slide_sequencer.saving.fingerprints import same_proportions
from slide_sequencer.stack import Stack

Words = tuple[str, ...]


class Counterparts:
    """The images in a folder, each matched by name with an image of a result.

    Attributes
    ----------
    notes
        Name every file that is not used, and every section that has none.

    Raises
    ------
    InputError
        If no section of the stack has its image there, or names fit in two ways.
    """

    def __init__(self, result: Result, folder: Path, *, work: Work | None = None) -> None:
        own = slides_of(result.series)
        self._series = read_series(folder, group_channels=False, work=work)
        pairs = _paired(own, self._series.sections)
        if any(map(is_grouped, own)) or _count(pairs) < len(self._series):
            grouped = read_series(folder, work=work)
            if any(map(is_grouped, grouped.sections)):
                self._series, pairs = grouped, _paired(own, grouped.sections)
        ways = [way for way in pairs if len(way) == len(pairs[0])]
        if len(ways) > 1:
            a, b = (next(iter(way.values()))[0].name for way in ways[:2])
            raise InputError(
                f"The names in {folder.name} fit the sections in more than one way, as {a} and {b} "
                "do. Give a folder with one image for each section, named like it."
            )
        self._slides: dict[SectionId, Section] = {}
        unused = {other.id: (other, "matches no section") for other in self._series.sections}
        placed = {uncrop(section)[0].id for section in result.sections}
        for slide in own:
            others = ways[0].get(slide.id, []) if ways else []
            for other in others:
                if why := _obstacle(slide, others, slide.id in placed):
                    unused[other.id] = other, why
                else:
                    self._slides[slide.id] = unused.pop(other.id)[0]
        causes = [f"{other.name} {why}" for other, why in unused.values()]
        if not self._slides:
            raise InputError(
                f"No image in {folder} can be applied: {'; '.join(causes[:3])}. Each needs the "
                f"name of its section, such as {result.sections[0].name}, with any suffix."
            )
        lacking = [s.name for s in result.sections if uncrop(s)[0].id not in self._slides]
        slide = next(slide for slide in own if slide.id in self._slides)
        self.notes = [
            f"The images are those of {folder.name}, in the order and alignment of {result.name}: "
            f"{self._slides[slide.id].name} stands for {slide.name}.",
            *self._series.notices,
            *([f"Not exported: {'; '.join(causes)}."] if causes else []),
            *([f"Left blank, for want of an image: {', '.join(lacking)}."] if lacking else []),
        ]

    def applied(self, result: Result) -> Result:
        """Return a result that is up to date with the other images in place of its own.

        Its stack has the same planes and covers the same ground, at the images' resolution.
        """
        stack, arrangement = Stack(result), result.arrangement
        found = {
            section.id: _like(section, self._slides[slide])
            for section in result.sections
            if (slide := uncrop(section)[0].id) in self._slides
        }
        # How many pixels of each new image stand for one of the old stack.
        zooms = {
            identity: factor * result.shown_pose(identity).scale / stack.transform(identity).scale
            for identity, (_, factor) in found.items()
        }
        rounding = 1 / min(max(uncrop(s)[0].shape) for s in result.sections)
        finest = [own for own in zooms.values() if own * (1 + rounding) >= max(zooms.values())]
        zoom = round(float(np.median(finest)), 6)
        sections, stated = [], []
        for identity, (section, _) in found.items():
            scale = 1.0 if zooms[identity] in finest else zoom / zooms[identity]
            sections.append(replace(section, id=identity, pixel_size=None, scale=scale))
            stated += [section.pixel_size / scale] if section.pixel_size else []
        pixel_size = stack.pixel_size and stack.pixel_size / zoom
        if stated and not result.settings.pixel_size and (zoom != 1 or not pixel_size):
            pixel_size = float(np.median(stated))  # A small copy often keeps its source's tags.

        # Shifts count in the series' finest pixels, which may be those of a section set aside.
        placed_size = min((s.pixel_size for s in result.sections if s.pixel_size), default=None)
        shift = zoom * ((result.series.pixel_size or 1) / placed_size if placed_size else 1)
        aside = [replace(result.series.by_id[s], pixel_size=None) for s in arrangement.aside]
        settings, locked = result.settings, arrangement.reference
        height, width = stack.extent if zoom == 1 else np.rint(np.multiply(stack.shape[1:3], zoom))
        new = replace(
            result,
            series=Series(self._series.name, (*sections, *aside), result.series.spacing),
            arrangement=replace(
                with_order(arrangement, [s if s in found else None for s in arrangement.order]),
                masks={},
                placements={s: each.zoomed(shift) for s, each in arrangement.placements.items()},
                reference=locked and replace(locked, pose=locked.pose.zoomed(shift)),
            ),
            settings=replace(
                settings, pixel_size=pixel_size, channel=None, labels=None, name=None, looks={}
            ),
            poses={
                identity: pose.zoomed(shift)
                for identity, pose in result.poses.items()
                if identity in found
            },
            assessed_for=None,
            drawings=(),
            canvas=(float(height), float(width)),
        )
        return replace(new, fit=result.fit and replace(result.fit, inputs=new.inputs))


def _obstacle(slide: Section, others: list[Section], placed: bool) -> str:
    """Return why the images that are named after a slide cannot stand for it, if so."""
    if not placed:
        return f"belongs to {slide.name}, which is set aside"
    if len(others) > 1:
        return f"is one of {len(others)} images for {slide.name}"
    if others[0].problem:
        return f"cannot be read ({others[0].problem})"
    shapes = [as_stored(each).shape for each in (others[0], slide)]
    if not (same_proportions(*shapes) or same_proportions(others[0].shape, slide.shape)):
        new, old = (f"{columns} × {rows}" for rows, columns in shapes)
        return f"has {new} pixels, which is not in proportion to the {old} of {slide.name}"
    return ""


def _like(section: Section, other: Section) -> tuple[Section, float]:
    """Return what corresponds to a section in another image, and how many times larger it is."""
    slide, xywh, outline = uncrop(section)
    if not same_proportions(other.shape, slide.shape):  # Only one knows that pixels are oblong.
        other, (down, across) = as_stored(other), slide.stretch
        square = with_square_pixels(replace(other, pixel_size=across), down)
        other = replace(square, pixel_size=None)
    factors = np.divide(other.shape, slide.shape)[::-1]
    if slide is not section:
        box = np.rint(np.tile(factors, 2) * xywh).astype(int).tolist()
        other = crop(other, box, outline=np.reshape(outline, (-1, 2)) * factors)
    return other, float(np.average(factors, weights=slide.shape[::-1]))


def _paired(own: list[Section], others: Iterable[Section]) -> list[dict[SectionId, list[Section]]]:
    """Return the ways in which names fit, best first: for each of `own`, the others named so.

    The others may all add the same words before and after our names. Ours may lose the last words
    that they all share, such as a stain; never the first, which tend to name the specimen.
    """
    files = {section.path for section in own}
    others = [other for other in others if other.path not in files] or list(others)
    names = {section.id: _words(section) for section in own}
    shared = len(os.path.commonprefix([words[:0:-1] for words in names.values()]))  # noqa: RUF071
    best: list[dict[SectionId, list[Section]]] = []
    for dropped in range(shared + 1 if len(own) > 1 else 1):
        index = defaultdict(list)
        for section in own:
            index[names[section.id][: -dropped or None], _part(section)].append(section.id)
        ways: dict[tuple[Words, Words], dict[SectionId, list[Section]]] = defaultdict(dict)
        for other in others:
            for before, middle, after in _cuts(_words(other)):
                if len(fitting := index.get((middle, _part(other)), [])) == 1:
                    ways[before, after].setdefault(fitting[0], []).append(other)
        ranked = sorted(ways.values(), key=len, reverse=True)
        if ranked and len(ways.get(((), ()), {})) == len(ranked[0]):
            ranked = [ways[(), ()]]
        if _count(ranked) > _count(best):
            best = ranked
    return best


def _count(ways: list[dict[SectionId, list[Section]]]) -> int:
    return len(ways[0]) if ways else 0


def _cuts(words: Words) -> Iterator[tuple[Words, Words, Words]]:
    for start in range(len(words)):
        for stop in range(start + 1, len(words) + 1):
            yield words[:start], words[start:stop], words[stop:]


def _words(section: Section) -> Words:
    """Return the words of a file's name, after those of the folders that tell it from others."""
    name = section.name.rpartition(" [")[0] if section.name.endswith("]") else section.name
    folders, _, name = (name or section.name).rpartition("/")
    stem = stem_of(name) if section.path else section.name
    return tuple(re.findall(r"[^-_.\s/]+", folded(f"{folders}/{stem}")))


def _part(section: Section) -> tuple[int, int]:
    return (section.part.scene or 0, section.part.frame or 0) if section.path else (0, 0)
