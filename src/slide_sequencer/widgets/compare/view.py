"""The two sections of a join in the same pose: side by side, overlaid or flickering."""

from math import hypot

from qtpy.QtCore import QPointF, QRectF, QSizeF, Qt, QTimer
from qtpy.QtGui import (
    QColor,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPolygonF,
    QTransform,
    QWheelEvent,
)
from qtpy.QtWidgets import QSizePolicy, QWidget

from slide_sequencer.model import Result, Section
from slide_sequencer.widgets import thumbnails
from slide_sequencer.widgets.actions.dock import ReviewDock, tooltip
from slide_sequencer.widgets.actions.gestures import chosen
from slide_sequencer.widgets.marks import SELECTED

MODES = ("Side by side", "Overlay", "Flicker")
#: The colours of the two sections in the overlay, which add up to white where they agree.
TINTS = ("#ff00ff", "#00ff00")
#: Milliseconds for which each section is shown in the flicker.
FLICKER_TIME = 400
ZOOM_STEP, MOST_ZOOM = 1.3, 16
#: The share of the tissue's size that is left free around it.
MARGIN = 0.04


class CompareView(QWidget):
    """Shows the join in view. The wheel zooms, a drag pans, and a click selects a section.

    Attributes
    ----------
    pair
        The indices of the two sections in the order; empty if there is no join.
    face
        Which of the two the flicker shows now.
    """

    def __init__(self, dock: ReviewDock) -> None:
        super().__init__()
        self._dock = dock
        self.mode = MODES[0]
        self.pair: tuple[int, ...] = ()
        self.face = 0
        self.magnification = 1.0
        self._pan = QPointF()
        self._pressed = self._dragged = QPointF()
        self._flicker = QTimer(self)
        self._flicker.setInterval(FLICKER_TIME)
        self._flicker.timeout.connect(self._flick)
        self.setMinimumSize(160, 120)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setToolTip(
            tooltip(
                "Scroll to zoom, drag to pan, double-click to fit.\nClick a section to select it."
            )
        )

    def set_mode(self, mode: str) -> None:
        """Choose one of `MODES`."""
        self.mode = mode
        if mode == "Flicker":
            self._flicker.start()
        else:
            self._flicker.stop()
        self.update()

    def fit(self) -> None:
        """Show both sections whole."""
        self.magnification, self._pan = 1.0, QPointF()
        self.update()

    def zoom(self, steps: float, point: QPointF | None = None) -> None:
        """Zoom about a point of the widget, or about the middle."""
        before = self.magnification
        self.magnification = min(max(before * ZOOM_STEP**steps, 1), MOST_ZOOM)
        anchor = QPointF() if point is None else point - self._pane_at(point)[1].center()
        self._pan = anchor + (self._pan - anchor) * (self.magnification / before)
        if self.magnification == 1:
            self.fit()
        self.update()

    def panes(self) -> list[QRectF]:
        """Return where the two are drawn: in a row or a column, whichever shows them larger."""
        whole = QRectF(self.rect())
        if self.mode != "Side by side":
            return [whole, whole]
        frame = self._frame()
        width, height = whole.width(), whole.height()
        beside = frame.size().scaled(width / 2, height, Qt.AspectRatioMode.KeepAspectRatio)
        above = frame.size().scaled(width, height / 2, Qt.AspectRatioMode.KeepAspectRatio)
        if beside.width() >= above.width():
            return [QRectF(x, 0, width / 2 - 1, height) for x in (0, width / 2 + 1)]
        return [QRectF(0, y, width, height / 2 - 1) for y in (0, height / 2 + 1)]

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.zoom(event.angleDelta().y() / 120, event.position())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed = self._dragged = event.position()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.magnification > 1:
            self._pan += event.position() - self._dragged
            self._dragged = event.position()
            self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        clicked = (event.position() - self._pressed).manhattanLength() < 4
        if clicked and self.pair and self.mode == "Side by side" and self._dock.project is not None:
            self._dock.project.selection = [self.pair[self._pane_at(event.position())[0]]]

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.fit()

    def paintEvent(self, event: QPaintEvent) -> None:
        project = self._dock.project
        if project is None or not self.pair:
            return
        sections, panes, frame = self._sections(), self.panes(), self._frame()
        overlay, pictures = self.mode == "Overlay", self._dock.thumbnails
        faces = [self.face] if self.mode == "Flicker" else [0, 1]
        with QPainter(self) as painter:
            if overlay:
                painter.fillRect(panes[0], QColor("black"))
                painter.setCompositionMode(QPainter.CompositionMode.CompositionMode_Plus)
            for face, (section, pane) in enumerate(zip(sections, panes, strict=True)):
                transform = _placement(project.result, section) * self._view(frame, pane)
                pixels = max(
                    hypot(transform.m11(), transform.m12()), hypot(transform.m21(), transform.m22())
                )
                pixels *= self.devicePixelRatioF()
                if overlay:
                    picture = pictures.tinted(project.result, section, pixels, TINTS[face])
                else:
                    picture = pictures.get(section, pixels)
                if picture and face in faces:
                    thumbnails.paint_picture(painter, picture, transform, pane)
            painter.setCompositionMode(QPainter.CompositionMode.CompositionMode_SourceOver)
            for face in faces:
                selected = self.pair[face] in chosen(project)
                self._paint_name(painter, face, sections[face], panes[face], selected=selected)

    def _sections(self) -> list[Section]:
        if self._dock.project is None:
            return []
        result = self._dock.project.result
        return [result.series.by_id[result.arrangement.order[i] or ""] for i in self.pair]

    def _frame(self) -> QRectF:
        """Return the part of the stack that holds the tissue of both sections."""
        frame = QRectF()
        for section in self._sections():
            transform = _placement(self._dock.project.result, section)
            picture = self._dock.thumbnails.tinted(self._dock.project.result, section)
            outline = picture.outline if picture else QPolygonF(thumbnails.WHOLE)
            frame |= transform.map(outline).boundingRect()
        margin = MARGIN * max(frame.width(), frame.height(), 1)
        return frame.adjusted(-margin, -margin, margin, margin)

    def _view(self, frame: QRectF, pane: QRectF) -> QTransform:
        zoomed = QRectF(QPointF(), pane.size() * self.magnification)
        zoomed.moveCenter(pane.center() + self._pan)
        return thumbnails.fitted(frame, zoomed)

    def _pane_at(self, point: QPointF) -> tuple[int, QRectF]:
        panes = self.panes()
        face = int(not panes[0].contains(point))
        return face, panes[face]

    def _paint_name(
        self, painter: QPainter, face: int, section: Section, pane: QRectF, *, selected: bool
    ) -> None:
        metrics = painter.fontMetrics()
        position = f" {self.pair[face] + 1}  "
        room = int(pane.width()) - metrics.horizontalAdvance(position) - 8
        text = position + metrics.elidedText(section.name, Qt.TextElideMode.ElideLeft, room) + " "
        box = QRectF(pane.topLeft(), QSizeF(metrics.size(Qt.TextFlag.TextSingleLine, text)))
        if self.mode != "Side by side" and face:
            box.moveBottom(pane.bottom())
        if self.mode == "Overlay":
            painter.fillRect(box, QColor("black"))
            painter.setPen(QColor(TINTS[face]).lighter(130))
        else:
            painter.fillRect(box, QColor(SELECTED) if selected else QColor(40, 44, 52, 220))
            painter.setPen(QColor("white"))
        painter.drawText(box, Qt.TextFlag.TextSingleLine, text)

    def _flick(self) -> None:
        self.face = 1 - self.face
        self.update()


def _placement(result: Result, section: Section) -> QTransform:
    return thumbnails.placement(result.series, section, result.aligned_pose(section.id))
