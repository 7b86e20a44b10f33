"""Read each section into a canvas."""

import hashlib
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np

from slide_sequencer.measures.canvas import (
    SIDE,
    SPAN,
    Extent,
    blur,
    compress,
    locate,
    quantile,
    to_canvas,
    unstained,
)
from slide_sequencer.model import Array, InputError, MaskEdit, Result, Section, SectionId, Work
from slide_sequencer.readers import preview
from slide_sequencer.tissue.background import (
    dark_tissue,
    find_padding,
    glass_lightness,
    standardise,
    to_grey,
)

T = TypeVar("T")

#: Tissue is located on images of this side.
SURVEY_SIDE = 192
#: No section is read larger than this for its canvas, however little of its image it fills.
LARGEST_READ = 2048
#: The canvases fit this percentile of the sections' sizes; the largest lose their edge.
FITTED_PERCENTILE = 85
#: The span is rounded to this many steps an octave, so that an edit rarely changes every canvas.
SPAN_STEPS = 16


class View(NamedTuple):
    """A section as the user wants it measured."""

    section: Section
    channel: int | None
    edit: MaskEdit | None

    @property
    def key(self) -> Hashable:
        """What the measures depend on."""
        return self.section.content, self.channel, self.edit


class Survey(NamedTuple):
    """A first look at a section.

    Attributes
    ----------
    extent
        In the section's pixels at full resolution.
    lightness
        Where the glass lies between the darkest (0) and the lightest (1) of the image.
    contrast
        How far the strongest stain lies from the glass, from 0 to 1.
    tint
        The shares of the first three channels in the stain.
    problem
        Why the section could not be read.
    """

    extent: Extent
    lightness: float = 0.5
    contrast: float = 0
    tint: tuple[float, ...] = (1 / 3, 1 / 3, 1 / 3)
    problem: str = ""


@dataclass(frozen=True)
class Frame:
    """How one section is cut into its canvas.

    Attributes
    ----------
    centre, span
        In the section's pixels at full resolution.
    dark
        Whether the tissue is darker than the glass.
    unstained
        Whether the canvas shows only what all stains have in common.
    """

    view: View
    survey: Survey
    centre: tuple[float, float]
    span: float
    dark: bool
    unstained: bool = False

    @property
    def key(self) -> Hashable:
        """What the canvas depends on."""
        return self.view.key, self.centre, self.span, self.dark, self.unstained


class Canvas(NamedTuple):
    """A section's signal and the weight of each pixel, kept small; and a digest of the signal."""

    packed: tuple[Array, Array]
    digest: bytes

    @property
    def image(self) -> Array:
        """Tissue bright and glass 0."""
        return self.packed[0] * np.float32(1 / 2**14)

    @property
    def weight(self) -> Array:
        """From 0 to 1."""
        return self.packed[1] * np.float32(1 / 255)


def remember(
    memo: dict[Hashable, Any],
    keys: Sequence[Hashable],
    compute: Callable[[list[int]], Sequence[T]],
) -> list[T]:
    """Look up `keys`, first calling `compute` with the indices of those not in `memo`."""
    missing = list({key: i for i, key in enumerate(keys) if key not in memo}.values())
    if missing:
        memo.update(zip((keys[i] for i in missing), compute(missing), strict=True))
    return [memo[key] for key in keys]


def _grey(view: View, side: int) -> tuple[Array, Array, float]:
    """Return a section in grey at up to `side`, where it is valid, and its glass level."""
    grey = to_grey(preview(view.section, side=side), rgb=view.section.rgb, channel=view.channel)
    hidden, glass = find_padding(grey)
    if view.edit:
        hidden |= view.edit.strokes(grey.shape) < 0
    return np.where(hidden, np.float32(glass), grey), ~hidden, glass


def _survey(view: View) -> Survey:
    try:
        grey, _, glass = _grey(view, SURVEY_SIDE)
    except InputError as error:
        return Survey(Extent(0, 0, 0), problem=str(error))
    lightness = glass_lightness(grey, glass)
    row, column, radius = locate(compress(standardise(grey, glass, dark=lightness > 0.5)))
    down, across = np.divide(view.section.shape, grey.shape).tolist()
    extent = Extent((row + 0.5) * down, (column + 0.5) * across, radius * max(down, across))
    stain = np.abs(blur(grey, 1) - glass)
    return Survey(extent, lightness, quantile(stain, 0.995), _tint(view, stain))


def _tint(view: View, stain: Array) -> tuple[float, ...]:
    if not view.section.rgb or view.channel is not None:
        return Survey._field_defaults["tint"]
    pixels = preview(view.section, side=SURVEY_SIDE)[::2, ::2].astype(np.float32)
    stain = stain[::2, ::2]
    tissue, glass = pixels[stain >= quantile(stain, 0.95)], pixels[stain <= quantile(stain, 0.2)]
    colour = np.abs(tissue.mean(axis=0) - glass.mean(axis=0)) + 1e-6
    return tuple((colour / colour.sum()).tolist())


def survey(result: Result, work: Work) -> dict[SectionId, Frame]:
    """Frame every readable section, set aside or not, at one physical scale."""
    series, masks = result.series, result.arrangement.masks
    views = [
        View(s, result.settings.channel, masks.get(s.id)) for s in series.sections if not s.problem
    ]
    surveys: list[Survey] = remember(
        series.memo,
        [("survey", view.key) for view in views],
        lambda missing: work.map("Reading", _survey, [views[i] for i in missing]),
    )
    if not views:
        return {}
    scales = [series.scale(view.section) for view in views]
    radii = [found.extent.radius * scale for found, scale in zip(surveys, scales, strict=True)]
    span = SPAN * max(float(np.percentile(radii, FITTED_PERCENTILE)), 1)
    span = 2 ** (round(np.log2(span) * SPAN_STEPS) / SPAN_STEPS)
    polarity = result.settings.mask.polarity
    darks = dark_tissue([found.lightness for found in surveys])
    return {
        view.section.id: Frame(
            view,
            found,
            found.extent[:2],
            span / scale,
            dark if polarity == "auto" else polarity == "dark",
        )
        for view, found, scale, dark in zip(views, surveys, scales, darks, strict=True)
    }


def read_canvas(frame: Frame, side: int = SIDE) -> Canvas:
    """Read a section's canvas with `side` pixels a side."""
    shape, (row, column) = frame.view.section.shape, frame.centre
    needed = min(LARGEST_READ, max(1, round(1.25 * side * max(shape) / frame.span)))
    grey, valid, glass = _grey(frame.view, needed)
    down, across = np.divide(grey.shape, shape).tolist()
    signal = compress(standardise(grey, glass, dark=frame.dark))
    centre = row * down - 0.5, column * across - 0.5
    image, weight = to_canvas(signal, valid, centre, frame.span * (down + across) / 2, side)
    image = unstained(image) if frame.unstained else image
    packed = (image * 2**14).astype(np.int16), np.rint(weight * 255).astype(np.uint8)
    return Canvas(packed, hashlib.sha1(packed[0].tobytes(), usedforsecurity=False).digest())
