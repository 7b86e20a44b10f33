"""Decide from the tissue's size which dpi tags are true.

A flatbed scanner states the true resolution in the same tag that an image editor fills with any
value it likes.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from slide_sequencer.model import Array, InputError, MaskSettings, Section, Work
from slide_sequencer.readers.display import preview
from slide_sequencer.readers.formats.metadata import MICROMETRES_PER_INCH, size_from_dpi
from slide_sequencer.readers.regions import crop_to, uncrop
from slide_sequencer.tissue.background import to_grey

#: No scanner works at a resolution up to this.
SCREEN_DPI = 96
#: Scales within this factor cannot be told apart by the size of the tissue.
DISCERNIBLE = 1.3
#: Of each resolution, at most this many sections are looked at, at this size.
SAMPLED, SIDE = 48, 256
#: The stain is averaged in this many rings, out to twice the tissue's mean radius.
RINGS = 10


def at_true_scales(sections: Sequence[Section], work: Work | None = None) -> list[Section]:
    """Give sections the pixel size of their dpi tag, where the size of the tissue bears it out.

    Pixels are read only if the tags differ. The most frequent resolution is the reference, or
    that of calibrated files. Sections whose tag is refuted take the scale that they do have.
    """
    groups: dict[float, list[Section]] = defaultdict(list)
    for slide in {(own := uncrop(section)[0]).id: own for section in sections}.values():
        if claimed := (MICROMETRES_PER_INCH / slide.dpi if slide.dpi else slide.pixel_size):
            groups[claimed].append(slide)
    if not groups:
        return list(sections)

    def dpi(size: float) -> float:
        return groups[size][0].dpi or math.inf

    usual = max(groups, key=lambda s: (dpi(s) == math.inf, dpi(s) > SCREEN_DPI, len(groups[s]), -s))
    others = [s for s in groups if dpi(s) < math.inf and _factor(s, usual) > DISCERNIBLE]
    if not others or dpi(usual) <= SCREEN_DPI:
        return list(sections)
    reference = _measure(groups[usual], work)
    seen = {size: usual * _size_ratio(reference, _measure(groups[size], work)) for size in others}
    true = [usual] + [
        size
        for size in others
        if _factor(seen[size], size) < min(_factor(seen[size], usual), DISCERNIBLE)
    ]
    sizes = {size: min(true, key=lambda each: _factor(each, seen[size])) for size in others}
    known = len(true) > 1 or dpi(usual) == math.inf or size_from_dpi(dpi(usual))
    found = {
        slide.id: size if known else None
        for claimed, size in (sizes | {usual: usual}).items()
        for slide in groups[claimed]
    }
    return [_with_size(section, found) for section in sections]


def _factor(a: float, b: float) -> float:
    return max(a / b, b / a)


def _with_size(section: Section, sizes: dict[str, float | None]) -> Section:
    slide = uncrop(section)[0]
    if sizes.get(slide.id, slide.pixel_size) == slide.pixel_size:
        return section
    sized = crop_to(replace(slide, pixel_size=sizes[slide.id]), section.part)
    return replace(sized, name=section.name, channels=section.channels)


def _measure(slides: list[Section], work: Work | None) -> Array:
    sampled = sorted(slides, key=lambda slide: slide.id)[:: math.ceil(len(slides) / SAMPLED)]
    rows = (work or Work()).map("Comparing resolutions", _size_and_look, sampled)
    return np.array([row for row in rows if row is not None]).reshape(-1, RINGS + 2)


def _size_and_look(slide: Section) -> Array | None:
    """Return the tissue's radius in pixels, and then what no scale, turn or face changes."""
    from slide_sequencer.tissue.mask import tissue_mask

    with suppress(InputError):
        grey = to_grey(preview(slide, SIDE), rgb=slide.rgb)
        mask = tissue_mask(grey, MaskSettings())
        if mask.sum() > RINGS**2:
            points = np.argwhere(mask)
            distances = np.hypot(*(points - points.mean(axis=0)).T)
            radius = distances.mean()
            rings = np.minimum(distances / radius * RINGS / 2, RINGS - 1).astype(int)
            stain = np.abs(grey[mask] - np.median(grey[~mask] if not mask.all() else grey))
            profile = np.bincount(rings, stain, RINGS) / (stain.sum() or 1)
            minor, major = np.sqrt(np.abs(np.linalg.eigvalsh(np.cov(points.T))))
            return np.array([radius * max(slide.shape) / max(grey.shape), minor / major, *profile])
    return None


def _size_ratio(reference: Array, other: Array) -> float:
    """Return how many times larger the tissue is in the reference, in pixels; 1 if none shows.

    Each section is set against the one most like it, since a specimen tapers towards its ends.
    """
    if not (len(reference) and len(other)):
        return 1.0
    unlike = np.abs(other[:, None, 1:] - reference[:, 1:]).sum(axis=2)
    ratios = reference[unlike.argmin(axis=1), 0] / other[:, 0]
    least = unlike.min(axis=1)
    return float(np.median(ratios[least <= np.median(least)]))
