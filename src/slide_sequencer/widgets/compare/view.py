"""The two sections of a join in the same pose: side by side, overlaid or flickering."""

from qtpy.QtCore import QPointF, QRectF, Qt, QTimer
from qtpy.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen

from slide_sequencer.model import Result
from slide_sequencer.widgets import thumbnails
from slide_sequencer.widgets.actions.dock import ReviewDock, tooltip
from slide_sequencer.widgets.actions.gestures import chosen
from slide_sequencer.widgets.marks import DOUBTFUL
from slide_sequencer.widgets.panes import TINTS, Panes

MODES = ("Side by side", "Overlay", "Flicker")
#: Milliseconds for which each section is shown in the flicker.
FLICKER_TIME = 400


class PreviewPanes(Panes):
    """Shows the project's result, or a `preview` of what a repair would make of it."""

    WARPED = True
    preview: Result | None = None

    @property
    def result(self) -> Result:
        return self.preview or super().result


class CompareView(PreviewPanes):
    """Shows the join in view. The wheel zooms, a drag pans, and a click selects a section.

    Attributes
    ----------
    pair
        The indices of the two sections in the order; empty if there is no join.
    face
        Which of the two the flicker shows now.
    """

    def __init__(self, dock: ReviewDock) -> None:
        super().__init__(dock)
        self.mode = MODES[0]
        self.pair: tuple[int, ...] = ()
        self.face = 0
        self._pressed = self._dragged = QPointF()
        self._flicker = QTimer(self)
        self._flicker.setInterval(FLICKER_TIME)
        self._flicker.timeout.connect(self._flick)
        self.setToolTip(
            tooltip(
                "Scroll to zoom, drag to pan, double-click to fit.\nClick a section to select it."
            )
        )

    @property
    def side_by_side(self) -> bool:
        return self.mode == "Side by side"

    def frame(self) -> QRectF:
        return self.around(self.pair)

    def set_mode(self, mode: str) -> None:
        """Choose one of `MODES`."""
        self.mode = mode
        if mode == "Flicker":
            self._flicker.start()
        else:
            self._flicker.stop()
        self.update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed = self._dragged = event.position()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.pan(event.position() - self._dragged)
        self._dragged = event.position()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        clicked = (event.position() - self._pressed).manhattanLength() < 4
        if clicked and self.pair and self.side_by_side and self._dock.project and not self.preview:
            self._dock.project.selection = [self.pair[self.pane_at(event.position())[0]]]

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.fit()

    def paintEvent(self, event: QPaintEvent) -> None:
        project = self._dock.project
        if project is None or not self.pair:
            return
        panes, overlay = self.panes(), self.mode == "Overlay"
        tints = TINTS if overlay else ("", "")
        faces = [self.face] if self.mode == "Flicker" else [0, 1]
        with QPainter(self) as painter:
            if overlay:
                painter.fillRect(panes[0], QColor("black"))
                painter.setCompositionMode(QPainter.CompositionMode.CompositionMode_Plus)
            for face, (index, pane) in enumerate(zip(self.pair, panes, strict=True)):
                transform = self.placement(index) * self.view(pane)
                picture = self.picture(index, transform, tints[face])
                if picture and face in faces:
                    thumbnails.paint_picture(painter, picture, transform, pane)
            painter.setCompositionMode(QPainter.CompositionMode.CompositionMode_SourceOver)
            for face in faces:
                self.paint_name(
                    painter,
                    self.pair[face],
                    panes[face],
                    below=bool(face) and not self.side_by_side,
                    tint=tints[face],
                    selected=not self.preview and self.pair[face] in chosen(project),
                )
            if self.preview:
                painter.setPen(QPen(QColor(DOUBTFUL.color), 3, Qt.PenStyle.DashLine))
                painter.drawRect(QRectF(self.rect()).adjusted(1, 1, -1, -1))

    def _flick(self) -> None:
        self.face = 1 - self.face
        self.update()
