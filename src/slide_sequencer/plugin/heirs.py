"""The sections that take the place of others when slides are split or channels regrouped."""

from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from slide_sequencer.model import Array, Plane, Section, SectionId
from slide_sequencer.plugin.geometry import Geometry
from slide_sequencer.readers import source_files, uncrop


class Heir(NamedTuple):
    """A new section, with its top left pixel and its shape in the pixels of an old one."""

    section: SectionId
    corner: tuple[int, int]
    shape: tuple[int, int]


class Heirs:
    """Finds, for the sections of one stack's series that another lacks, where their pixels are."""

    def __init__(self, old: Geometry, new: Geometry) -> None:
        self._old, self._new = old.stack.result.series, new.stack.result.series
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

    @staticmethod
    def nearest(heirs: list[Heir], rows: ArrayLike, columns: ArrayLike) -> Array:
        """Return for each point the index of the heir that holds it, or else lies nearest."""
        distances = [
            np.maximum(
                abs(np.subtract(rows, top + (height - 1) / 2)) / height,
                abs(np.subtract(columns, left + (width - 1) / 2)) / width,
            )
            for _, (top, left), (height, width) in heirs
        ]
        return np.argmin(distances, axis=0)

    @cached_property
    def _by_image(self) -> dict[object, list[Section]]:
        sections = defaultdict(list)
        for section in self._new.sections:
            for image in _source(section)[0]:
                sections[image].append(section)
        return sections


def _source(section: Section) -> tuple[list[object], tuple[int, int]]:
    """Name the images that a section is cut from, and return its top left pixel in them."""
    slide, (left, top, *_), _ = uncrop(section)
    files = [(file, slide.part.scene, slide.part.frame) for file in source_files(slide)]
    return [*files, slide.id], (top, left)
