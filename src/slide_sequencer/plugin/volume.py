"""The reduced copy of a stack that the 3-D view and the cuts show."""

import math
from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from slide_sequencer.model import Array, Section, Work
from slide_sequencer.plugin.messages import skipping_failure
from slide_sequencer.stack import Stack
from slide_sequencer.stack.cleaning import Cleaning, Treatment
from slide_sequencer.stack.grids import onto_stack
from slide_sequencer.stack.reconstruction import Reconstruction, continued, without_streaks
from slide_sequencer.stack.solid import close_ends, signed_distance, without_spikes
from slide_sequencer.stack.survey import each, find_cleaning

#: The shortest limit on a side of a 3-D texture among the renderers that napari runs on.
MOST_PLANES = 2048
#: The longest side of a plane in 3-D, and in a cut.
LONGEST_SIDE, CUT_SIDE = 512, 1024
#: napari copies the volume on the GUI thread; this many values take it under a tenth of a second.
MOST_VALUES = 40_000_000
#: The sections of the quick volumes that are shown while all are read, and their longest side.
QUICK_SECTIONS, QUICK_SIDE = (10, 64), 128
#: In 3-D, outlines are smoothed along the stack over this share of a section, and this many voxels.
SMOOTHING = 0.9, 1.5
#: In 3-D, the tissue fades out over this many voxels, which gives its surface a direction.
EDGE = 3.0
#: The surface takes the colour of the tissue this share of the plane's side below it.
SKIN = 0.015
#: A shaded surface lies at this share of white, and no tissue is shown darker than the second.
SURFACE_LEVEL, DARKEST = 0.2, 0.33
LUMINANCE = np.array([0.2126, 0.7152, 0.0722], np.float32)

Runner = Callable[[object, Callable[[Work], Any], Callable[[Any], None]], None]
"""Runs work and hands on its outcome; later work under the same key replaces it."""


class Wanted(NamedTuple):
    """How a stack is to be shown.

    Attributes
    ----------
    cut
        Whether it is for cuts, which are interpolated only when they are looked at.
    aspect
        The stack's pixels from one plane to the next.
    whites
        For a shaded surface, which needs the tissue light on black: the value of white in each
        channel that is shaded, and 0 in the others.
    """

    tissue_only: bool = False
    even: bool = False
    cut: bool = False
    aspect: float = 1
    whites: tuple[float, ...] = ()


class Volume:
    """The volume of one series. It keeps its planes, so that a reorder reads nothing."""

    def __init__(self, run: Runner, on_read: Callable[[], None]) -> None:
        self._run, self._on_read = run, on_read
        self._array: Array | Reconstruction | None = None
        self._request: object = None
        self._unread: tuple[Stack, Wanted] | None = None
        self._planes: dict[Hashable, Array] = {}

    def get(self, stack: Stack) -> Array | Reconstruction:
        """Return the last volume that was read, or until then a single black voxel."""
        array = self._array
        return np.zeros((1, 1, 1, stack.shape[3]), stack.dtype) if array is None else array

    def update(self, stack: Stack, wanted: Wanted) -> None:
        """Read a stack with the runner: a few sections if none is shown yet, and then all."""
        first, *others = QUICK_SECTIONS
        quick = [first, *(count for count in others if 3 * count < len(stack.order))]
        self._start(stack, wanted, quick if self._array is None else [])

    @property
    def reading(self) -> bool:
        """Whether a sharper or newer volume is to come."""
        return self._unread is not None

    def finish(self) -> None:
        """Read that volume now."""
        if unread := self._unread:
            self._request = self._unread = None
            self._array = self._read(*unread, 0, Work())
            self._on_read()

    def forget(self) -> None:
        """Show nothing that is out of date when the volume is next needed."""
        self._array = self._request = self._unread = None

    def _start(self, stack: Stack, wanted: Wanted, quick: list[int]) -> None:
        self._request = request = object()
        self._unread = stack, wanted

        def show(array: Array | Reconstruction | None) -> None:
            if self._request is not request:  # The view has left, and may have been edited since.
                return
            self._array, self._unread = array, None
            self._on_read()
            if quick:
                self._start(stack, wanted, quick[1:])

        self._run(self, lambda work: self._read(stack, wanted, sum(quick[:1]), work), show)

    def _read(
        self, stack: Stack, wanted: Wanted, quick: int, work: Work
    ) -> Array | Reconstruction | None:
        """Return the volume from `quick` sections, or from all if that is 0."""
        placed = [at for at, section in enumerate(stack.order) if section is not None]
        count = min(len(placed), quick or MOST_PLANES)
        positions = [
            placed[at] for at in np.linspace(0, len(placed) - 1, count).round().astype(int)
        ]
        factor, planes = _size(stack, wanted, count, bool(quick))
        small = stack.reduced(factor)
        read = self._read_planes(small, positions, work, keep=not quick)
        if not read:
            return None
        cleaning = _cleaning(stack, wanted, list(read) if quick else None, work)
        by_id = stack.result.series.by_id

        def prepare(at: int) -> tuple[Array, Array | None]:
            section = by_id[str(stack.order[at])]
            return _prepared(small, section, read[at], cleaning.treatments.get(section.id), wanted)

        values, outlines = zip(*each(work, "Reconstructing", prepare, list(read)), strict=True)
        made = Reconstruction(
            np.array(values), np.array(list(read)), len(stack.order), planes, stack.labels
        )
        if all(outline is not None for outline in outlines):
            close_ends(distances := np.array(outlines))
            if not wanted.cut:  # One section's tear or flap makes no ridge.
                distances = without_spikes(distances)
            made = replace(made, distances=distances)
            if not wanted.whites:
                first = by_id[str(stack.order[next(iter(read))])]
                blank = np.array(cleaning.treatments[first.id].blank)
                made = replace(made, ground=stack.pixel_type.convert(first, blank))
            section, voxel = float(np.median(np.diff([-1, *read]))), factor / wanted.aspect
            smoothing = max(SMOOTHING[0] * section, SMOOTHING[1] * voxel)
            if wanted.cut:
                made = replace(made, smoothing=smoothing / 2)
            else:
                made = replace(made, edge=EDGE, smoothing=smoothing, softness=smoothing / 2)
        if wanted.cut:
            return made
        runs = [(slice(at, at + 4),) for at in range(0, planes, 4)]
        volume = np.concatenate(each(work, "Reconstructing", made.__getitem__, runs))
        if wanted.whites and planes > 2:
            volume[[0, -1]] = 0  # The ends are shaded only where the values fall.
        return volume

    def _read_planes(
        self, small: Stack, positions: list[int], work: Work, *, keep: bool
    ) -> dict[int, Array]:
        """Return the planes at those of the positions that can be read."""
        known, keys = self._planes, {at: _key(small, at) for at in positions}

        def read(at: int) -> Array | None:
            if keys[at] in known:
                return known[keys[at]]
            with skipping_failure(f"position {at + 1}"):
                return np.nan_to_num(small.read(at), posinf=0, neginf=0)
            return None

        found = zip(positions, each(work, "Reading the volume", read, positions), strict=True)
        planes = {at: plane for at, plane in found if plane is not None}
        if keep:
            self._planes = {keys[at]: plane for at, plane in planes.items()}
        return planes


def _size(stack: Stack, wanted: Wanted, sections: int, quick: bool) -> tuple[float, int]:
    """Return the factor to reduce by, and the number of planes, for voxels that are near cubes."""
    length, rows, columns, channels = stack.shape
    side = QUICK_SIDE if quick else CUT_SIDE if wanted.cut else LONGEST_SIDE
    share, depth = rows * columns * channels / MOST_VALUES, length * wanted.aspect
    factor = max(1, max(rows, columns) / side, math.sqrt(sections * share))
    if wanted.cut:
        planes = length * min(max(round(wanted.aspect / factor), 1), 16)
        return factor, min(planes, max(length, MOST_PLANES))
    if not wanted.tissue_only or any(stack.labels):  # The renderer blends planes just as well.
        factor = max(factor, math.sqrt(min(length, MOST_PLANES) * share))
        return factor, min(length, MOST_PLANES)
    share *= 2.5 if wanted.whites else 1  # These are floats.
    factor = max(factor, np.cbrt(depth * share / 1.5))
    return factor, round(min(max(depth / factor, 8), factor**2 / share, MOST_PLANES, 2 * side)) or 1


def _cleaning(stack: Stack, wanted: Wanted, only: list[int] | None, work: Work) -> Cleaning:
    """Return the cleaning of all sections, or of a few, which are then no neighbours."""
    result = stack.result
    if only:
        order = tuple(section if at in only else None for at, section in enumerate(stack.order))
        result = replace(result, arrangement=replace(result.arrangement, order=order), poses={})
    return find_cleaning(
        result, tissue_only=wanted.tissue_only, even=wanted.even, lenient=True, work=work
    )


def _prepared(
    small: Stack, section: Section, plane: Array, treatment: Treatment | None, wanted: Wanted
) -> tuple[Array, Array | None]:
    """Return a plane with its staining evened and its tissue continued, and the outline."""
    if treatment is None:
        return plane, None
    own = plane[..., small.pixel_type.places(section)].astype(section.dtype, order="C")
    plane = small.pixel_type.convert(section, treatment.toned(own))
    if treatment.tissue is None:
        return plane, None
    mask = treatment.tissue.array.astype(np.float32)
    distance = signed_distance(onto_stack(small, section.id, mask, smooth=True))
    plane = continued(plane, distance, 1 if wanted.cut else 1 + SKIN * max(distance.shape))
    if wanted.cut and not any(small.labels):
        plane = without_streaks(plane, wanted.aspect / small.downsample)
    if wanted.whites:
        whites = np.array(wanted.whites, np.float32)
        light = (plane @ LUMINANCE)[..., None] if small.rgb else plane
        lift = np.where(whites > 0, np.maximum(DARKEST * whites - light, 0), 0)
        # napari draws the surface of integers with glare, and of 16 bits at the wrong level.
        plane = np.add(plane, lift, dtype=np.float32)
    return plane, distance


def _key(stack: Stack, position: int) -> Hashable:
    section = stack.result.series.by_id[str(stack.order[position])]
    transform = stack.transform(section.id)
    return section.content, transform, stack.shape[1:], stack.pixel_type, stack.labels
