"""A section beside its neighbour, to mark the same spots in both."""

from qtpy.QtCore import QPointF, QRectF, Qt, Signal
from qtpy.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen, QTransform

from slide_sequencer.model import Landmark
from slide_sequencer.widgets import thumbnails
from slide_sequencer.widgets.actions.dock import ReviewDock
from slide_sequencer.widgets.panes import Panes

#: The radius of a landmark's ring, within which a click means it, in pixels of the screen.
RING = 8
#: A press that strays less than this is a click.
STRAY = 4
_HALF = QPointF(0.5, 0.5)


class LandmarkView(Panes):
    """A click in each pane makes a pair, and a right click removes one. A drag pans.

    Attributes
    ----------
    pair
        The indices of the two sections; empty if there are not two.
    begun
        The pane and the spot, within `thumbnails.WHOLE`, of a pair that lacks its second half.
    paired
        Emitted with the two arguments of `edits.add_landmark`.
    """

    LEAST_ZOOM = 0.4

    marking = Signal()
    paired = Signal(object, object)
    removed = Signal(object)

    def __init__(self, dock: ReviewDock) -> None:
        super().__init__(dock)
        self.pair: tuple[int, ...] = ()
        self.begun: tuple[int, QPointF] | None = None
        self._pressed = self._dragged = QPointF()
        self.setCursor(Qt.CursorShape.CrossCursor)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    @property
    def side_by_side(self) -> bool:
        return True

    def frame(self) -> QRectF:
        return self.around(self.pair)

    def landmarks(self) -> list[Landmark]:
        """Return those of the two sections."""
        sections = {self.section(index).id for index in self.pair}
        every = self.result.arrangement.landmarks if sections else ()
        return [each for each in every if set(each.sections) == sections]

    def drop_gesture(self) -> bool:
        """Forget half a pair; return whether there was one."""
        begun, self.begun = self.begun, None
        self.marking.emit()
        self.update()
        return begun is not None

    def to_widget(self, face: int) -> QTransform:
        """Return the map from `thumbnails.WHOLE` of one of the two sections to the widget."""
        return self.placement(self.pair[face]) * self.view(self.panes()[face])

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed = self._dragged = event.position()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.pan(event.position() - self._dragged)
        self._dragged = event.position()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        point = event.position()
        if not self.pair or (point - self._pressed).manhattanLength() >= STRAY:
            return
        face = self.pane_at(point)[0]
        if event.button() == Qt.MouseButton.LeftButton:
            self._mark(face, self.to_widget(face).inverted()[0].map(point))
        elif not self.drop_gesture():
            for landmark, spot in zip(self.landmarks(), self._spots(face), strict=True):
                if (spot - point).manhattanLength() <= 1.5 * RING:
                    self.removed.emit(landmark)
                    break

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self.pair:
            return
        with QPainter(self) as painter:
            for face, (index, pane) in enumerate(zip(self.pair, self.panes(), strict=True)):
                transform = self.to_widget(face)
                if picture := self.picture(index, transform):
                    thumbnails.paint_picture(painter, picture, transform, pane)
                painter.setClipRect(pane)
                spots = self._spots(face)
                for number, spot in enumerate(spots, 1):
                    _paint_ring(painter, spot, number, "#f0e442")
                if self.begun and self.begun[0] == face:
                    _paint_ring(painter, transform.map(self.begun[1]), len(spots) + 1, "#56b4e9")
                self.paint_name(painter, index, pane)

    def _spots(self, face: int) -> list[QPointF]:
        section, transform = self.section(self.pair[face]).id, self.to_widget(face)
        shares = (each.points[each.sections.index(section)] for each in self.landmarks())
        return [transform.map(QPointF(across, down) - _HALF) for down, across in shares]

    def _mark(self, face: int, spot: QPointF) -> None:
        if not thumbnails.WHOLE.contains(spot):
            return
        if self.begun is None or self.begun[0] == face:
            self.begun = face, spot
            self.marking.emit()
            self.update()
            return
        halves = self._in_pixels(*self.begun), self._in_pixels(face, spot)
        self.drop_gesture()
        self.paired.emit(*halves)

    def _in_pixels(self, face: int, spot: QPointF) -> tuple[int, tuple[float, float]]:
        (rows, columns), share = self.section(self.pair[face]).shape, spot + _HALF
        return self.pair[face], (share.y() * rows - 0.5, share.x() * columns - 0.5)


def _paint_ring(painter: QPainter, spot: QPointF, number: int, color: str) -> None:
    """Draw a numbered ring that shows on tissue of any colour."""
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    for ink, width in (("black", 4), (color, 2)):
        painter.setPen(QPen(QColor(ink), width))
        painter.drawEllipse(spot, RING, RING)
        painter.drawPoint(spot)
    label = QRectF(painter.fontMetrics().boundingRect(str(number))).adjusted(-3, 0, 3, 0)
    label.moveBottomLeft(spot + QPointF(RING, -RING / 2))
    painter.fillRect(label, QColor(0, 0, 0, 190))
    painter.drawText(label, Qt.AlignmentFlag.AlignCenter, str(number))
