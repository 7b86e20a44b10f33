"""Find the tissue of each section, and read it into a canvas."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from slide_sequencer.matching.canvas import REACH, SIDE, compress, locate, quantile, to_canvas
from slide_sequencer.matching.store import Table, digest
from slide_sequencer.model import Array, InputError, MaskEdit, Result, Section, SectionId, Work
from slide_sequencer.model.section import level_for
from slide_sequencer.readers import preview, resize
from slide_sequencer.tissue.background import find_padding, to_grey
from slide_sequencer.tissue.ink import find_glowing_ink, find_ink

#: No section is read larger than this for its canvas.
LARGEST_READ = 2048
#: The canvases hold this percentile of the sections whole; the largest lose their edge.
FITTED_PERCENTILE = 85
#: The span is rounded to this many steps an octave, so that an edit rarely changes every canvas.
SPAN_STEPS = 16
#: Ink runs over the tissue if it touches this share of it, and is itself twenty times as large.
MARKED = 0.01

#: A first reading of a section. Lengths are in its pixels at full resolution.
SURVEYS = Table(
    "survey",
    np.dtype(
        [
            ("digest", "V12"),  # of the pixels; zero if they could not be read
            ("window", "i8", (2, 2)),  # top left and bottom right of all that is not empty
            ("hidden", "u1", SIDE * SIDE // 8),  # padding, ink and strokes in the window, as bits
            ("centre", "f8", 2),
            ("radius", "f8"),
            ("glass", "f4"),  # its grey
            ("lightness", "f4"),  # the share of the contrast that is darker than the glass
            ("level", "f4"),  # how far the stronger stain lies from the glass
            ("marked", "?"),  # whether ink runs over the tissue
            ("colour", "f4", 3),  # a unit vector: light absorbed, or emitted on dark glass
        ]
    ),
)


class View(NamedTuple):
    """A section as the user wants it measured."""

    section: Section
    channel: int | None
    edit: MaskEdit | None


@dataclass(frozen=True, eq=False)
class Frame:
    """How one section is cut into its canvas.

    Attributes
    ----------
    survey
        A record of `SURVEYS`.
    centre, span
        The canvas's middle and side, in the section's pixels at full resolution.
    dark
        Whether the tissue is darker than the glass.
    scale
        By how much the section must be enlarged to match the others, beyond its calibration.
    """

    view: View
    survey: np.void
    centre: Array
    span: float
    dark: bool
    scale: float = 1.0

    @cached_property
    def key(self) -> bytes:
        """A digest of all that the canvas depends on."""
        return digest(
            self.survey.tobytes(), np.round([*self.centre, self.span], 1).tobytes(), self.dark
        )


def frame_series(result: Result, work: Work) -> tuple[dict[SectionId, Frame], dict[SectionId, str]]:
    """Frame every section, set aside or not, at one physical scale.

    Returns
    -------
    frames
    unreadable
        The cause for each section that has no frame.
    """
    series, masks, channel = result.series, result.arrangement.masks, result.settings.channel
    unreadable = {s.id: s.problem for s in series.sections if s.problem}
    views = [
        View(s, series.channel_in(s, channel), masks.get(s.id))
        for s in series.sections
        if not s.problem
    ]
    surveys = SURVEYS.get(
        [digest(section.content, channel, edit) for section, channel, edit in views],
        lambda missing: np.array(work.map("Reading", _try_survey, [views[i] for i in missing])),
    )
    found = []
    for view, record in zip(views, surveys, strict=True):
        try:  # A failure is never taken from the store: the drive may be back.
            found.append((view, record if record["level"] else survey(view)))
        except InputError as error:
            unreadable[view.section.id] = str(error)
    if not found:
        return {}, unreadable
    surveys = np.array([record for _, record in found])
    scales = np.array([series.scale(view.section) for view, _ in found])
    # Tissue that fills its image loses only the corners.
    spans = 2 * REACH * surveys["radius"], 1.15 * np.ptp(surveys["window"], axis=1).max(axis=1)
    span = max(np.percentile(spans * scales, FITTED_PERCENTILE, axis=1).min(), 4)
    span = 2 ** (round(np.log2(span) * SPAN_STEPS) / SPAN_STEPS)
    polarity = result.settings.mask.polarity
    # A section follows the series, unless both its contrast and its glass say otherwise.
    votes = surveys["lightness"] + surveys["glass"] - 1
    darks = np.where(np.abs(votes) > 0.5, votes > 0, np.median(surveys["lightness"]) > 0.5).tolist()
    if polarity in ("dark", "bright"):
        darks = [polarity == "dark"] * len(darks)
    frames = {
        view.section.id: Frame(view, record, record["centre"], span / scale, dark)
        for (view, record), scale, dark in zip(found, scales.tolist(), darks, strict=True)
    }
    return frames, unreadable


def survey(view: View) -> np.void:
    """Return a section's record of `SURVEYS`. Small tissue in a large field is read closer."""
    section = view.section
    window = np.array([(0, 0), section.shape])
    while True:
        image, window = _read(section, window, SIDE)
        grey = to_grey(image, rgb=section.rgb, channel=view.channel)
        pixel = (window[1] - window[0]) / grey.shape
        hidden, glass = find_padding(grey)
        ink = np.zeros_like(hidden)
        if view.edit:
            strokes = view.edit.strokes(view.edit.shape)
            places = (
                window[0, k] + (np.arange(n) + 0.5) * pixel[k] for k, n in enumerate(grey.shape)
            )
            cells = zip(places, strokes.shape, section.shape, strict=True)
            hidden |= strokes[np.ix_(*((at * n / size).astype(int) for at, n, size in cells))] < 0
        signal = (glass - grey) * ~hidden
        lightness = float(np.vdot(signal, signal.clip(0)) + 1e-9) / float(
            np.vdot(signal, signal) + 2e-9
        )
        signal *= 1 if lightness > 0.5 else -1
        if lightness > 0.75 and image.dtype == np.uint8 and (section.rgb or image.shape[2] == 1):
            ink = find_ink(image, signal)
        elif lightness < 0.5 and image.shape[2] > 1 and view.channel is None:
            ink = find_glowing_ink(image)
        hidden |= ink
        signal *= ~hidden
        strongest = max(quantile(signal[::2, ::2], 0.995), 0.1 * float(signal.max()), 1e-4)
        extent = locate(compress(signal * (2 / strongest)), ~hidden)
        detailed = extent.weight >= extent.weight.max() / 2
        left, top, *size = cv2.boundingRect(detailed.view("u1"))
        if max(size) > max(grey.shape) / 3 or pixel.max() <= 1:
            break
        box = np.array([(top, left), (top + size[1], left + size[0])]) + [[-1], [1]] * np.array(
            max(size) / 2 + 2
        )
        window = np.clip(window[0] + box * pixel, window[0], window[1]).astype(int)
    level = max(quantile(np.abs(signal[detailed]), 0.9), 1e-4)
    tissue = signal > level / 2
    touched = cv2.dilate(ink.view("u1"), None) & tissue
    marked = min(ink.sum() / 20, touched.sum()) > MARKED * tissue.sum()
    colour = np.ones(3)
    if section.rgb and view.channel is None:
        pixels, stain = image[::2, ::2].astype("f4"), np.where(hidden, np.nan, signal)[::2, ::2]
        parts = (np.abs(stain) < level / 8, detailed[::2, ::2] & (stain > level / 2))
        if all(part.any() for part in parts):
            on_glass, in_tissue = (pixels[part].mean(axis=0) for part in parts)
            # Roots keep the hue about as well in a pale stain as in a short exposure.
            colour = (np.sqrt(on_glass.clip(0)) - np.sqrt(in_tissue.clip(0))) * np.sign(
                lightness - 0.5
            )
    return np.array(
        (
            digest(image.tobytes()),
            window,
            np.packbits(
                cv2.resize(hidden.view("u1"), (SIDE, SIDE), interpolation=cv2.INTER_NEAREST)
            ),
            window[0] + (np.array(extent[:2]) + 0.5) * pixel,
            extent.radius * pixel.max(),
            glass,
            lightness,
            level,
            marked,
            colour / (np.linalg.norm(colour) + 1e-9),
        ),
        SURVEYS.dtype,
    )[()]  # type: ignore[return-value]


def read_canvas(frame: Frame) -> tuple[Array, Array]:
    """Return a section's `read_signal` as `to_canvas` does."""
    size = np.ptp(frame.survey["window"], axis=0).max()
    signal, valid, window = read_signal(frame, min(LARGEST_READ, 1.25 * SIDE * size / frame.span))
    zoom = signal.shape / (window[1] - window[0])
    row, column = ((frame.centre - window[0]) * zoom - 0.5).tolist()
    return to_canvas(signal, valid, (row, column), frame.span * float(zoom.mean()))


def read_signal(frame: Frame, side: float) -> tuple[Array, Array, Array]:
    """Read the part of a section that is not empty, at up to `side` pixels.

    Returns
    -------
    signal : (M, N) float32 array
        0 on glass and 1 in the stronger stain.
    valid : (M, N) float32 array
        0 on padding, ink and what the user painted out, and 1 elsewhere.
    window : (2, 2) int array
        The top left and bottom right, in the section's pixels at full resolution.
    """
    (section, channel, _), found = frame.view, frame.survey
    image, window = _read(section, found["window"], max(1, round(side)))
    grey = to_grey(image, rgb=section.rgb, channel=channel)
    shown = 1 - np.unpackbits(found["hidden"]).reshape(SIDE, SIDE)
    valid = cv2.resize(shown, grey.shape[::-1], interpolation=cv2.INTER_NEAREST).astype("f4")
    signal = (grey - found["glass"]) * valid * ((-1 if frame.dark else 1) / found["level"])
    if not valid.all():  # What is hidden takes the stain around it, and so leaves no edge.
        blurred = [cv2.blur(image, (max(grey.shape) // 16 + 1,) * 2) for image in (signal, valid)]
        signal += (1 - valid) * blurred[0] / (blurred[1] + 0.05)
    return compress(signal), valid, window


def _try_survey(view: View) -> np.void:
    with suppress(InputError):
        return survey(view)
    return np.zeros(1, SURVEYS.dtype)[0]


def _read(section: Section, window: Array, side: int) -> tuple[Array, Array]:
    """Return a window at up to `side` pixels, and its bounds as rounded to the pixels read."""
    size = tuple((window[1] - window[0]).tolist())
    if size == section.shape:
        return preview(section, side=side), window
    level = level_for(size, side)
    first, last = window[0] >> level, -(-window[1] >> level)
    image = section.read(level, (slice(first[0], last[0]), slice(first[1], last[1])))
    shape = np.maximum(np.rint((last - first) * min(1, side / max(last - first))), 1).astype(int)
    window = np.minimum(np.array([first, last]) << level, section.shape)
    return resize(np.nan_to_num(image), (shape[0], shape[1])), window
