"""The sections that take the place of others when slides are split or channels regrouped."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from slide_sequencer.model import Array, Coat, Drawing, Plane, Section, SectionId, Series
from slide_sequencer.model.drawing import shift_matrix
from slide_sequencer.readers.channels import source_images
from slide_sequencer.readers.regions import uncrop


class Heir(NamedTuple):
    """A new section, with its top left pixel and its shape in the pixels of an old one."""

    section: SectionId
    corner: tuple[int, int]
    shape: tuple[int, int]


class Heirs:
    """Finds where the pixels of the sections that a new series lacks are, and what is on them."""

    def __init__(self, old: Series, new: Series) -> None:
        self._old, self._new = old, new
        self._found: dict[SectionId, list[Heir]] = {}

    def of(self, plane: Plane | None) -> list[Heir]:
        """Return the heirs of a plane: none, unless it is a section that is gone."""
        if not isinstance(plane, str) or plane in self._new.by_id or plane not in self._old.by_id:
            return []
        if plane not in self._found:
            images, (top, left) = _source(self._old.by_id[plane])
            shared = {s.id: s for image in images for s in self._by_image[image]}
            self._found[plane] = [
                Heir(section.id, (own_top - top, own_left - left), section.shape)
                for section in shared.values()
                for own_top, own_left in [_source(section)[1]]
            ]
        return self._found[plane]

    def vertices(
        self, planes: Sequence[Plane | None], vertices: Array, lengths: Sequence[int] | Array
    ) -> tuple[list[Plane | None], Array]:
        """Move ``(N, 3)`` vertices, each on its plane, to the heirs. A shape goes as a whole."""
        planes, vertices = list(planes), vertices.copy()
        for start, stop in pairwise(accumulate(lengths, initial=0)):
            centre = vertices[start:stop, 1:].mean(axis=0)
            for vertex in range(start, stop):
                if found := self.of(planes[vertex]):
                    planes[vertex], corner, _ = found[int(_nearest(found, *centre))]
                    vertices[vertex, 1:] -= corner
        return planes, vertices

    def coats(self, plane: Plane, coats: Sequence[Coat]) -> Iterator[tuple[Plane, Coat]]:
        """Yield each heir with its part of each coat on a plane, in the heir's own pixels."""
        heirs = self.of(plane)
        for coat in coats:
            values, painted = coat.unpack()
            owners = np.full(coat.shape, -1)
            owners[painted] = _nearest(heirs, *coat.on_plane(np.argwhere(painted)).T)
            for index, (section, (top, left), _) in enumerate(heirs):
                if part := Coat.cropped(values, owners == index, coat.matrix, coat.warp):
                    yield section, part.moved(shift_matrix(-top, -left))

    def drawing(self, drawing: Drawing) -> Drawing:
        """Return a drawing with all that is on sections that are gone moved to their heirs."""
        if not any(map(self.of, drawing.planes)):
            return drawing
        if drawing.kind == "labels":
            coats: dict[Plane, tuple[Coat, ...]] = defaultdict(tuple)
            for plane, own in zip(drawing.planes, drawing.coats, strict=True):
                parts = self.coats(plane, own) if self.of(plane) else ((plane, c) for c in own)
                for heir, part in parts:
                    coats[heir] += (part,)
            return replace(drawing, planes=tuple(coats), coats=tuple(coats.values()))
        planes, vertices = self.vertices(
            [drawing.planes[place] if place >= 0 else None for place in drawing.on],
            np.reshape(drawing.vertices, (-1, 3)),
            drawing.lengths or [1] * len(drawing.on),
        )
        places = {plane: place for place, plane in enumerate(filter(None, dict.fromkeys(planes)))}
        return replace(
            drawing,
            planes=tuple(places),
            vertices=tuple(vertices.ravel().tolist()),
            on=tuple(places[plane] if plane else -1 for plane in planes),
        )

    @cached_property
    def _by_image(self) -> dict[object, list[Section]]:
        sections = defaultdict(list)
        for section in self._new.sections:
            for image in _source(section)[0]:
                sections[image].append(section)
        return sections


def _nearest(heirs: list[Heir], rows: ArrayLike, columns: ArrayLike) -> Array:
    """Return for each point the index of the heir that holds it, or else lies nearest."""
    distances = [
        np.maximum(
            abs(np.subtract(rows, top + (height - 1) / 2)) / height,
            abs(np.subtract(columns, left + (width - 1) / 2)) / width,
        )
        for _, (top, left), (height, width) in heirs
    ]
    return np.argmin(distances, axis=0)


def _source(section: Section) -> tuple[list[object], tuple[int, int]]:
    """Name the images that a section is cut from, and return its top left pixel in them."""
    slide, (left, top, *_), _ = uncrop(section)
    return [*source_images(slide), slide.id], (top, left)
