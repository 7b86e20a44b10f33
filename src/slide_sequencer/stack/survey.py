"""Look at the whole series, to find each section's tissue and how to even its staining."""

import math
import zlib
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from slide_sequencer.model import Array, InputError, Result, Section, SectionId, Work
from slide_sequencer.readers import preview
from slide_sequencer.readers.cache import MEGABYTE, MemoryCache
from slide_sequencer.readers.display import preview_shape
from slide_sequencer.readers.masks import graded_mask, series_polarity
from slide_sequencer.stack.cleaning import Cleaning, Packed, Treatment
from slide_sequencer.stack.grids import onto_section, onto_stack
from slide_sequencer.stack.volume import Stack
from slide_sequencer.tissue import staining
from slide_sequencer.tissue.background import find_padding, to_grey
from slide_sequencer.tissue.ink import find_ink
from slide_sequencer.tissue.mask import Polarity
from slide_sequencer.tissue.neighbours import REACH, Seen, agreed_tissue, testimony

T = TypeVar("T")

#: Neighbours are compared on a grid with at most this side.
GRID_SIDE = 320
#: Sections are handed to the threads in runs of this many, as each takes only milliseconds.
BATCH = 16

#: What single sections show, and the tissue that their neighbours agree on; both packed.
_found = MemoryCache(64 * MEGABYTE)


class _Measure(NamedTuple):
    """A section's value without signal, its signal's strength and its blank, for each channel."""

    zero: Array
    strength: Array
    blank: Array
    light: bool
    on_glass: bool


def find_tissue(
    result: Result, *, lenient: bool = False, work: Work | None = None
) -> dict[SectionId, Packed]:
    """Return the tissue of each section of the stack: 1 on it, and 0 elsewhere.

    The masks are corrected by the neighbours, as `agreed_tissue` does, wherever the sections
    have poses. Brush strokes have the last word.

    Raises
    ------
    InputError
        If a section cannot be read, unless `lenient` leaves it out.
    """
    work = work or Work()
    stack = Stack(replace(result, settings=result.settings.aligned_as(True, False)))
    stack = stack.reduced(max(1, max(stack.shape[1:3]) / GRID_SIDE))
    polarity = _polarity(result)
    looked = each(work, "Finding tissue", partial(_look, stack, polarity, lenient), result.sections)
    seen = {s.id: flags for s, flags in zip(result.sections, looked, strict=True) if flags}
    posed = [section for section in seen if section in result.poses]
    around: dict[SectionId, tuple[list[SectionId], ...]] = {
        section: (posed[max(0, at - REACH) : at][::-1], posed[at + 1 : at + 1 + REACH])
        for at, section in enumerate(posed)
    }
    planes = MemoryCache(32 * MEGABYTE)

    def plane(section: SectionId) -> Array:
        return planes.get(section, lambda: onto_stack(stack, section, seen[section].array))

    def agree(section: SectionId) -> Packed:
        sides, edit = around.get(section, ()), result.arrangement.masks.get(section)

        def decide() -> Array:
            flags, said = seen[section].array, None
            if any(sides) and result.settings.mask.pieces == "main":
                said = testimony(*([plane(other) for other in side] for side in sides))
                said = onto_section(stack, section, said, flags.shape)
            tissue = agreed_tissue(flags, said, blind=polarity == "outlined")
            if edit:
                tissue = np.where((strokes := edit.strokes(flags.shape)) == 0, tissue, strokes > 0)
            return _packed(tissue)

        others = (
            tuple((seen[s], stack.transform(s)) for s in side) for side in ([section], *sides)
        )
        key = (*others, edit, polarity, result.settings.mask.pieces)
        return Packed(seen[section].shape, _found.get(key, decide).tobytes())

    return dict(zip(seen, each(work, "Comparing tissue", agree, list(seen)), strict=True))


def tissue_areas(result: Result, *, work: Work | None = None) -> dict[SectionId, float]:
    """Return the area of each section's tissue, as `find_tissue` has it, in stack pixels."""
    series, tissue = result.series, find_tissue(result, work=work)
    stack = Stack(replace(result, settings=replace(result.settings, aligned=False)))
    return {
        section: float(mask.array.mean() * stack.transform(section).scale ** 2)
        * math.prod(series.by_id[section].shape)
        for section, mask in tissue.items()
    }


def find_cleaning(
    result: Result,
    *,
    tissue_only: bool = False,
    even: bool = False,
    tissue_of: Result | None = None,
    lenient: bool = False,
    work: Work | None = None,
) -> Cleaning:
    """Find how to clean a stack. The reduced copy of each section is read.

    Parameters
    ----------
    result
        With poses, so that the neighbours have a say.
    tissue_only
        Give glass, dust, ink and padding one value: that of the series' glass in brightfield,
        and 0 in fluorescence.
    even
        Bring each section's staining to the trend of the sections with its stain, in each channel.
    tissue_of
        Where the result shows other images of some sections, the one with their own.
    lenient
        Leave a section that cannot be read untreated, in place of raising `InputError`.

    Returns
    -------
    Cleaning
        For `Stack`. Label images are left as they are.
    """
    stack = Stack(result)
    if not (tissue_only or even) or all(stack.labels):
        return Cleaning(tissue_only, even)
    work = work or Work()
    tissue = find_tissue(tissue_of or result, lenient=lenient, work=work)
    sections = [section for section in result.sections if section.id in tissue]
    on_glass = _polarity(result) in ("dark", "bright")
    measured = each(
        work, "Measuring staining", lambda s: _measure(stack, s, tissue[s.id], on_glass), sections
    )
    measures = dict(zip(sections, measured, strict=True))
    position = {section: at for at, section in enumerate(result.arrangement.order)}
    treatments = {}
    for alike in _groups(sections, lambda s: (s.channels, s.dtype, measures[s].light)):
        blank = np.median([measures[s].blank for s in alike], axis=0)
        blank = blank if alike[0].dtype.kind == "f" else np.rint(blank)
        glass = np.median([measures[s].zero for s in alike], axis=0)
        for same in _groups(alike, lambda s: (result.stain(s.id), measures[s].on_glass)):
            own, positions = [measures[s] for s in same], np.array([position[s.id] for s in same])
            tones = _tones(own, positions, glass) if even else [None] * len(same)
            for section, tone in zip(same, tones, strict=True):
                mask = tissue[section.id] if tissue_only else None
                treatments[section.id] = Treatment(
                    tuple(blank.tolist()), stack.labels_in(section), mask, tone
                )
    return Cleaning(tissue_only, even, treatments)


def each(work: Work, step: str, function: Callable[..., T], items: Sequence[object]) -> list[T]:
    """Apply a function to each item, on threads whatever the executor, in runs of `BATCH`."""
    size = min(BATCH, len(items) // 4 + 1)
    runs = [items[start : start + size] for start in range(0, len(items), size)]
    done = Work(progress=work.progress).map(step, lambda run: [*map(function, run)], runs)
    return [outcome for run in done for outcome in run]


def _polarity(result: Result) -> Polarity:
    chosen = result.settings.mask.polarity
    return series_polarity(result) if chosen == "auto" else chosen


def _look(stack: Stack, polarity: Polarity, lenient: bool, section: Section) -> Packed | None:
    """Return `Seen` on the grid of a section's preview, or None if it cannot be read."""
    result = stack.result

    def look() -> Array:
        if all(stack.labels_in(section)):
            labelled = (preview(section) != stack.padding(section)).any(axis=2)
            return _packed(labelled * np.uint8(Seen.TISSUE))
        tissue, faint = graded_mask(result, polarity, section)
        flags = tissue * np.uint8(Seen.TISSUE) | faint * np.uint8(Seen.FAINT)
        if polarity == "dark" and section.dtype == np.uint8 and stack.is_light(section):
            grey = to_grey(image := preview(section), rgb=section.rgb)
            flags |= find_ink(image, np.float32(find_padding(grey)[1]) - grey) * np.uint8(Seen.INK)
        return _packed(flags)

    settings, edit = result.settings, result.arrangement.masks.get(section.id)
    channel = result.series.channel_in(section, settings.channel)
    key = section.content, settings.mask, polarity, channel, edit, stack.labels_in(section)
    with suppress(InputError) if lenient else nullcontext():
        return Packed(preview_shape(section), _found.get(key, look).tobytes())
    return None


def _measure(stack: Stack, section: Section, tissue: Packed, on_glass: bool) -> _Measure:
    light = stack.is_light(section)

    def measure() -> Array:
        image, mask = preview(section), tissue.array > 0
        glass = staining.glass_around(image, mask) if on_glass else None
        if glass is None and on_glass and not mask.any():
            glass = np.array([stack.padding(section)] * 2, float)
        dark = np.zeros(image.shape[2]) if light else stack.padding(section)
        if glass is None or (light and glass[0].min() <= 0):
            # A medium may be as dark as the tissue, and would then not set it off.
            blank = image.max(axis=(0, 1)) if light else dark
            return np.array([*staining.median_and_contrast(image, mask), blank])
        strength = staining.strength(image, mask, glass, absorbs=light)
        return np.array([glass[0], strength, glass[0] if light else dark, glass[1]])

    zero, strength, blank, *spread = _found.get((section.content, tissue, light, on_glass), measure)
    return _Measure(zero, strength, blank, light, bool(spread))


def _tones(measures: list[_Measure], positions: Array, glass: Array) -> list[staining.Tone]:
    """Return the tones of sections of one stain, given the glass of all that are like them."""
    zeros = np.array([measure.zero for measure in measures])
    gains = staining.gains(positions, np.array([measure.strength for measure in measures]))
    if measures[0].on_glass:
        new = np.broadcast_to(glass, zeros.shape)
    else:
        new = np.transpose([staining.trend(positions, middles) for middles in zeros.T])
    absorbs = measures[0].on_glass and measures[0].light
    rows = zip(zeros.tolist(), new.tolist(), gains.tolist(), strict=True)
    return [staining.Tone(tuple(a), tuple(b), tuple(gain), absorbs) for a, b, gain in rows]


def _groups(sections: list[Section], key: Callable[[Section], Hashable]) -> list[list[Section]]:
    groups = defaultdict(list)
    for section in sections:
        groups[key(section)].append(section)
    return list(groups.values())


def _packed(flags: Array) -> Array:
    return np.frombuffer(zlib.compress(flags.astype(np.uint8).tobytes(), 1), np.uint8)
