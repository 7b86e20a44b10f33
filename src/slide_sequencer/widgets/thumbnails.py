"""Pictures of sections for painting: loaded in the background, and drawn in a pose."""

import time
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np
from qtpy.QtCore import QObject, QPointF, QRectF, QSizeF, QTimer, Signal
from qtpy.QtGui import QColor, QImage, QPainter, QPolygonF, QTransform

from slide_sequencer.model import (
    Array,
    Channel,
    Look,
    MaskSettings,
    Pose,
    Result,
    Section,
    SectionId,
    Series,
    Transform,
    Warp,
    Work,
)
from slide_sequencer.model.looks import look_keys
from slide_sequencer.plugin.messages import skipping_failure
from slide_sequencer.readers import thumbnail
from slide_sequencer.readers.masks import series_polarity
from slide_sequencer.stack import Stack
from slide_sequencer.stack.display import stack_colors
from slide_sequencer.stack.drawing import warped
from slide_sequencer.tissue.background import rim, to_grey
from slide_sequencer.tissue.contrast import LEAST_CONTRAST, level_glass
from slide_sequencer.tissue.mask import tissue_mask
from slide_sequencer.widgets.worker import Task

#: The longer sides at which pictures are loaded.
SIDES = (128, 256, 512, 1024, 2048)
#: The bytes of pictures that one dock keeps: 1,500 of the smallest, several screens full.
MEMORY = 96 * 2**20
#: Seconds of loading after which what is ready is shown, and the views say again what they lack.
BATCH_TIME = 0.06
#: About this many sections are sampled for their usual size.
SIZE_SAMPLE = 40
#: A whole image, in the coordinates that `placement` maps from.
WHOLE = QRectF(-0.5, -0.5, 1, 1)


class Picture(NamedTuple):
    """A section as it is painted; `image` is null if the section cannot be read.

    Attributes
    ----------
    glass
        The colour that continues the image beyond its edge.
    outline
        Within `WHOLE`: the convex hull of the tissue if the picture is tinted, or else all of it.
    warp
        What is drawn into the image.
    """

    image: QImage
    glass: QColor
    outline: QPolygonF
    warp: Warp | None = None


class _Key(NamedTuple):
    side: int
    content: str
    style: tuple[str, ...]
    warped: SectionId | None


_Maker = Callable[[Section, int, Warp | None], Picture]


class Thumbnails(QObject):
    """Loads the pictures that painting asks for, so only those in view, and keeps recent ones.

    A view calls `get` while it paints, and paints again on `ready`.
    """

    ready = Signal()

    def __init__(self, parent: QObject, *, memory: int = MEMORY) -> None:
        super().__init__(parent)
        self.bytes_held = 0
        self._colors: dict[tuple[Channel, ...], tuple[str, ...]] = {}
        self._stack: Stack | None = None
        self._memory = memory
        self._pictures: OrderedDict[_Key, Picture] = OrderedDict()
        self._wanted: dict[_Key, tuple[Section, _Maker, Warp | None]] = {}
        self._task: Task | None = None
        self._after_painting = QTimer(self)
        self._after_painting.setSingleShot(True)
        self._after_painting.timeout.connect(self._start)

    def color_like(self, stack: Stack) -> None:
        """Give the channels of pictures the colours that they have in a stack."""
        self._stack, self._colors = stack, {}

    def get(self, section: Section, pixels: float, warp: Warp | None = None) -> Picture | None:
        """Return a picture at least `pixels` long; while it loads, an earlier one or None."""
        if self._stack and section.channels not in self._colors:
            self._colors[section.channels] = layer_colors(self._stack, section)
        colors = self._colors.get(section.channels, ())
        return self._get(section, pixels, colors, partial(_plain, colors), warp)

    def tinted(
        self,
        result: Result,
        section: Section,
        pixels: float = 0,
        color: str = "white",
        warp: Warp | None = None,
    ) -> Picture | None:
        """As `get`, but with the tissue in one colour on black, as bright in every section."""
        style = "tinted", color, result.settings.mask.polarity
        return self._get(section, pixels, style, partial(_tinted, result, color), warp)

    def _get(
        self,
        section: Section,
        pixels: float,
        style: tuple[str, ...],
        make: _Maker,
        warp: Warp | None,
    ) -> Picture | None:
        side = next((side for side in SIDES if side >= min(pixels, max(section.shape))), SIDES[-1])
        key = _Key(side, section.content, style, section.id if warp else None)
        if key in self._pictures and self._pictures[key].warp == warp:
            self._pictures.move_to_end(key)
            return self._pictures[key]
        self._wanted[key] = section, make, warp
        self._after_painting.start()
        others = (key._replace(side=s, warped=w) for w in (key.warped, None) for s in SIDES[::-1])
        return next(filter(None, map(self._pictures.get, others)), None)

    def _start(self) -> None:
        if self._task is None and self._wanted:
            # The strip's own pictures first: the side view asks for many more.
            wanted = dict(sorted(self._wanted.items(), key=lambda item: "tinted" in item[0].style))
            self._task = Task(self, lambda work: _load_some(wanted, work), self._keep)

    def _keep(self, pictures: dict[_Key, Picture]) -> None:
        self._task = None
        self._wanted.clear()
        for key in pictures.keys() & self._pictures.keys():
            self.bytes_held -= self._pictures.pop(key).image.sizeInBytes()
        self._pictures.update(pictures)
        self.bytes_held += sum(picture.image.sizeInBytes() for picture in pictures.values())
        while self.bytes_held > self._memory:
            self.bytes_held -= self._pictures.popitem(last=False)[1].image.sizeInBytes()
        self.ready.emit()


def placement(series: Series, section: Section, pose: Pose) -> QTransform:
    """Return the map from a section, -0.5 to 0.5 across, to stack pixels around the centre."""
    rows, columns = section.shape
    transform = Transform.from_pose(section.shape, pose, series.scale(section))
    (a, b, y), (c, d, x) = transform.affine
    to_pixels = QTransform(columns, 0, 0, rows, (columns - 1) / 2, (rows - 1) / 2)
    return to_pixels * QTransform(d, b, c, a, x, y)


def paint_picture(painter: QPainter, picture: Picture, transform: QTransform, box: QRectF) -> None:
    """Fill `box` with a picture, which `transform` maps from -0.5 to 0.5 across to the widget."""
    painter.save()
    painter.setClipRect(box)
    painter.fillRect(box, picture.glass)
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
    painter.setTransform(transform, True)
    painter.drawImage(WHOLE, picture.image)
    painter.restore()


def fitted(view: QRectF, box: QRectF) -> QTransform:
    """Return the map that shows all of `view` as large as it fits, in the middle of `box`."""
    scale = min(box.width() / view.width(), box.height() / view.height())
    transform = QTransform.fromTranslate(box.center().x(), box.center().y()).scale(scale, scale)
    return transform.translate(-view.center().x(), -view.center().y())


def upright_size(series: Series, section: Section, pose: Pose) -> QSizeF:
    """Return a section's size in stack pixels, after the quarter turns nearest to its pose."""
    size = QSizeF(*section.shape[::-1]) * (series.scale(section) * pose.scale)
    return size.transposed() if round(pose.angle / 90) % 2 else size


def usual_size(result: Result, pose_of: Callable[[SectionId], Pose]) -> QSizeF:
    """Return an `upright_size` that holds most sections, and that no reordering changes."""
    series = result.series
    placed = [s for s in series.sections if s.id not in result.arrangement.aside]
    sample = placed[:: 1 + len(placed) // SIZE_SAMPLE]
    sizes = [upright_size(series, section, pose_of(section.id)) for section in sample]
    sides = [(size.width(), size.height()) for size in sizes] or [(1, 1)]
    return QSizeF(*np.percentile(sides, 75, axis=0))


def around_centre(size: QSizeF) -> QRectF:
    """Return the rectangle of a size around the centre of the stack."""
    return QRectF(QPointF(-size.width() / 2, -size.height() / 2), size)


def _load_some(
    wanted: dict[_Key, tuple[Section, _Maker, Warp | None]], work: Work
) -> dict[_Key, Picture]:
    pictures, deadline = {}, time.monotonic() + BATCH_TIME
    for done, (key, (section, make, warp)) in enumerate(wanted.items()):
        work.report("Thumbnails", done, len(wanted))
        pictures[key] = Picture(QImage(), QColor("grey"), QPolygonF(WHOLE), warp)
        with skipping_failure(section.name):
            pictures[key] = make(section, key.side, warp)
        if time.monotonic() > deadline:
            break
    return pictures


def layer_colors(stack: Stack, section: Section) -> tuple[str, ...]:
    """Return the colour of each of a section's channels, or none to leave them as they are."""
    places = stack.pixel_type.places(section)
    looks, keys = stack.result.settings.looks, look_keys(stack.pixel_type.channels)
    grey = len(keys) == 1 and not looks.get(keys[0], Look()).color
    if stack.rgb or grey or len(places) != len(section.channels):
        return ()
    colors = stack_colors(stack)
    return tuple(colors[place] for place in places)


def colored(section: Section, colors: tuple[str, ...], side: int) -> Array:
    """Return a section's `thumbnail` in the colours of `layer_colors`."""
    if len(colors) > 1:
        channels = (
            replace(c, color=color) for c, color in zip(section.channels, colors, strict=True)
        )
        section = replace(section, channels=tuple(channels))
    rgb = thumbnail(section, side)
    if len(colors) == 1:
        rgb = np.rint(rgb * QColor(colors[0]).getRgbF()[:3]).astype(np.uint8)
    return rgb


def _plain(colors: tuple[str, ...], section: Section, side: int, warp: Warp | None) -> Picture:
    rgb = colored(section, colors, side)
    glass = np.median(rim(rgb), axis=0).astype(int).tolist()
    return Picture(_image(warped(rgb, warp)), QColor(*glass), QPolygonF(WHOLE), warp)


def _tinted(result: Result, color: str, section: Section, side: int, warp: Warp | None) -> Picture:
    grey, small = (to_grey(thumbnail(section, size), rgb=True) for size in (side, SIDES[0]))
    settings, usual = MaskSettings(result.settings.mask.polarity), series_polarity(result)
    polarity = usual if settings.polarity == "auto" else settings.polarity
    if polarity == "everywhere":  # There is no glass to take away.
        contrast, floor = grey - np.percentile(grey[::2, ::2], 0.5), LEAST_CONTRAST
    else:
        # Only where glass can be seen may one section differ from its series.
        dark, free = polarity != "bright", settings.polarity == "auto" and usual != "outlined"
        contrast, floor = level_glass(grey, dark=None if free else dark, usually_dark=dark)
    signal = np.clip(contrast / max(np.percentile(contrast[::2, ::2], 99.5), floor), 0, 1)
    tinted = signal[..., None] * np.array(QColor(color).getRgb()[:3], np.float32)
    outline = _outline(tissue_mask(small, settings, usual=usual))
    return Picture(_image(warped(tinted.astype(np.uint8), warp)), QColor("black"), outline, warp)


def _image(rgb: Array) -> QImage:
    rows, columns, _ = rgb.shape
    pixels = rgb.tobytes()  # Qt borrows them until the conversion
    image = QImage(pixels, columns, rows, 3 * columns, QImage.Format.Format_RGB888)
    return image.convertToFormat(QImage.Format.Format_RGB32)


def _outline(mask: Array) -> QPolygonF:
    if not mask.any():
        return QPolygonF(WHOLE)
    hull = cv2.convexHull(cv2.findNonZero(mask.astype(np.uint8))).reshape(-1, 2)
    corners = (hull + 0.5) / mask.shape[::-1] - 0.5
    return QPolygonF([QPointF(x, y) for x, y in corners.tolist()])
