"""Decide from the tissue's size which dpi tags are true.

A flatbed scanner states the true resolution in the same tag that an image editor fills with any
value it likes.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from slide_sequencer.model import Array, InputError, Section, Work
from slide_sequencer.readers.display import preview
from slide_sequencer.readers.formats.metadata import MICROMETRES_PER_INCH, size_from_dpi
from slide_sequencer.readers.regions import crop_to, uncrop
from slide_sequencer.tissue.background import to_grey
from slide_sequencer.tissue.contrast import level_glass
from slide_sequencer.tissue.morphology import blur

#: No scanner works at a resolution up to this.
SCREEN_DPI = 96
#: Scales within this factor cannot be told apart by the size of the tissue.
DISCERNIBLE = 1.3
#: An image with as many pixels as the rest must fit this many times better at another scale.
SAME_FRAME = 2
#: Of each resolution, at most this many sections are looked at, at this size.
SAMPLED, SIDE = 32, 128
#: They are compared on this grid about their centre, out to this many times their mean radius.
RINGS, ANGLES, REACH = 24, 64, 2.2
#: Where the rim varies by this share of the full range, it is no glass.
NO_GLASS = 0.1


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
    stains = {size: _stains(groups[size], work) for size in (usual, *others)}

    def best(claimed: float, candidates: list[float]) -> float:
        framed = _side(groups[usual]) / _side(groups[claimed])

        def misfit(size: float) -> float:
            scale = size / usual
            doubt = SAME_FRAME if _factor(framed, scale) > _factor(framed, 1) else 1
            return doubt * (1 - _likeness(stains[usual], stains[claimed], scale))

        return min(candidates, key=misfit)

    true = [usual] + [size for size in others if best(size, [usual, *others]) == size]
    sizes = {size: size if size in true else best(size, true) for size in others}
    known = len(true) > 1 or dpi(usual) == math.inf or size_from_dpi(dpi(usual))
    found = {
        slide.id: size if known else None
        for claimed, size in (sizes | {usual: usual}).items()
        for slide in groups[claimed]
    }
    return [_with_size(section, found) for section in sections]


def _factor(a: float, b: float) -> float:
    return max(a / b, b / a)


def _side(slides: list[Section]) -> float:
    return float(np.median([max(slide.shape) for slide in slides]))


def _with_size(section: Section, sizes: dict[str, float | None]) -> Section:
    slide = uncrop(section)[0]
    if sizes.get(slide.id, slide.pixel_size) == slide.pixel_size:
        return section
    sized = crop_to(replace(slide, pixel_size=sizes[slide.id]), section.part)
    return replace(sized, name=section.name, channels=section.channels)


class _Stain(NamedTuple):
    """A reduced section: 0 on glass, with its centre and mean radius in its own pixels."""

    image: Array
    centre: tuple[float, float]
    radius: float
    zoom: float


def _stains(slides: list[Section], work: Work | None) -> list[_Stain]:
    sampled = sorted(slides, key=lambda slide: slide.id)[:: math.ceil(len(slides) / SAMPLED)]
    return list(filter(None, (work or Work()).map("Comparing resolutions", _stain, sampled)))


def _stain(slide: Section) -> _Stain | None:
    try:
        grey = to_grey(preview(slide, SIDE), rgb=slide.rgb)
    except InputError:
        return None
    contrast, floor = level_glass(grey)
    # The root evens out strong and weak stain. Without glass, all of the image is tissue.
    image = np.sqrt(np.maximum(contrast - floor, 0)) if floor < NO_GLASS else grey
    moments = cv2.moments(image)
    if not (mass := moments["m00"]):
        return None
    radius = math.sqrt(max((moments["mu20"] + moments["mu02"]) / mass, 1))
    centre = moments["m10"] / mass, moments["m01"] / mass
    return _Stain(image, centre, radius, max(grey.shape) / max(slide.shape))


def _likeness(reference: list[_Stain], others: list[_Stain], scale: float) -> float:
    """Return how well sections fit the reference if their pixels are `scale` times as large.

    Each is set against the one most like it, at any angle and face, as a specimen tapers.
    """
    fits = []
    for stain in others if reference else ():
        reach = REACH * stain.radius / stain.zoom * scale
        own = _rings(stain, reach / scale)
        views = np.array([_rings(each, reach) for each in reference])
        turned = (np.fft.irfft((views * face).sum(axis=2), axis=1) for face in (own, own.conj()))
        fits.append(max(correlation.max() for correlation in turned))
    return float(np.mean(fits or 0))


def _rings(stain: _Stain, reach: float) -> Array:
    """Return the spectrum along each ring about the centre, out to `reach` full-size pixels."""
    radius = reach * stain.zoom
    smooth = blur(stain.image, radius / RINGS / 2)
    flags = cv2.INTER_LINEAR | cv2.WARP_FILL_OUTLIERS
    polar = cv2.warpPolar(smooth, (RINGS, ANGLES), stain.centre, radius, flags)
    polar *= np.sqrt(np.arange(RINGS, dtype=np.float32))
    polar -= polar.mean()
    return np.fft.rfft(polar / (np.linalg.norm(polar) or 1), axis=0)
