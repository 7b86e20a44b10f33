"""A section over its neighbours, to drag, turn and scale."""

import cmath
import math
from dataclasses import replace

from qtpy.QtCore import QPointF, QRectF, Qt, QTimer, Signal
from qtpy.QtGui import QColor, QFocusEvent, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen

from slide_sequencer.model import Pose
from slide_sequencer.model.edits import SCALES
from slide_sequencer.widgets import thumbnails
from slide_sequencer.widgets.actions.dock import ReviewDock
from slide_sequencer.widgets.panes import TINTS, Panes

#: What one press of a key does: pixels of the screen, degrees, and a factor.
STEP, TURN_STEP, SCALE_STEP = 1, 0.2, 1.002
#: Milliseconds after which a key counts as let go. X11 also releases one that is held, briefly.
LET_GO = 40
#: With Shift, a key takes this many steps.
STRIDE = 10
#: The radius of a handle, and how near a click must come to it, in pixels of the screen.
HANDLE, GRASP = 7, 14
#: Where the handles sit on their ring, as ``x + iy``.
HANDLES = {"Turn": cmath.rect(1, -math.pi / 4), "Scale": cmath.rect(1, math.pi / 4)}
#: The share of the tissue's size that is left free around it, to move in.
ROOM = 0.1

_ARROWS: dict[int, complex] = {
    Qt.Key.Key_Left: -1,
    Qt.Key.Key_Right: 1,
    Qt.Key.Key_Up: -1j,
    Qt.Key.Key_Down: 1j,
}
_CURSORS = {
    "": Qt.CursorShape.ForbiddenCursor,
    "Shift": Qt.CursorShape.SizeAllCursor,
    "Turn": Qt.CursorShape.PointingHandCursor,
    "Scale": Qt.CursorShape.SizeFDiagCursor,
}


class MoveView(Panes):
    """Shows a gesture as it is made, and reports it when the button or key is let go.

    Attributes
    ----------
    index, neighbours
        The section that moves, if there is one, and those under it.
    change
        The gesture so far, about the middle of the tissue.
    moved
        Emitted with a whole gesture and that point.
    """

    LEAST_ZOOM = 0.4

    moving = Signal()
    moved = Signal(object, object)

    def __init__(self, dock: ReviewDock) -> None:
        super().__init__(dock)
        self.index: int | None = None
        self.neighbours: list[int] = []
        self.change = Pose()
        self._frame: QRectF | None = None
        self._gesture = ""
        self._last = QPointF()
        self._let_go = QTimer(self)
        self._let_go.setSingleShot(True)
        self._let_go.timeout.connect(self._finish)
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    @property
    def side_by_side(self) -> bool:
        return False

    @property
    def tints(self) -> tuple[str, str]:
        """The colour of the section and that of its neighbours, as Compare has them."""
        earlier = self.index is not None and self.index < min(self.neighbours, default=0)
        return TINTS if earlier else TINTS[::-1]

    @property
    def movable(self) -> bool:
        """Whether there is a section that is aligned, loaded and not locked."""
        if self.index is None or self.outline(self.index) is None:
            return False
        section = self.section(self.index).id
        return section in self.result.poses and not self.result.arrangement.is_locked(section)

    def frame(self) -> QRectF:
        """Return the frame, which stays as it is while the section is moved."""
        if self._frame is not None:
            return self._frame
        indices = [] if self.index is None else [self.index, *self.neighbours]
        return self.around(indices, ROOM)

    def fit(self) -> None:
        self._frame = None
        super().fit()

    def drop_gesture(self) -> bool:
        """Forget the gesture that is being made; return whether there was one."""
        change, self.change, self._gesture = self.change, Pose(), ""
        self.moving.emit()
        self.update()
        return change != Pose()

    def handles(self) -> tuple[QPointF, float, dict[str, QPointF]]:
        """Return the middle and radius of the ring, and its handles, in the widget."""
        assert self.index is not None
        view, tissue = self.view(QRectF(self.rect())), self.around([self.index], 0)
        row, column = self.pivot()
        middle = view.map(QPointF(column + self.change.shift_x, row + self.change.shift_y))
        reach = 0.55 * max(tissue.width(), tissue.height()) * view.m11()
        radius = min(max(reach, 4 * GRASP), 0.47 * min(self.width(), self.height()))
        radius *= self.change.scale
        turn = cmath.rect(radius, -math.radians(self.change.angle))
        spots = {name: turn * spot for name, spot in HANDLES.items()}
        return middle, radius, {n: middle + QPointF(z.real, z.imag) for n, z in spots.items()}

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._last = event.position()
        if event.button() == Qt.MouseButton.LeftButton:
            self._gesture = self._gesture_at(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        last, point = self._last, event.position()
        self._last = point
        if event.buttons() == Qt.MouseButton.NoButton:
            self.setCursor(_CURSORS[self._gesture_at(event)])
        elif not event.buttons() & Qt.MouseButton.LeftButton:
            self.pan(point - last)
        elif self._gesture == "Shift":
            self._add(shift=_complex(point - last))
        elif self._gesture:
            middle = self.handles()[0]
            before, now = _complex(last - middle), _complex(point - middle)
            if before and now and self._gesture == "Turn":
                self._add(degrees=-math.degrees(cmath.phase(now / before)))
            elif before and now:
                self._add(scale=abs(now / before))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self._finish()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.fit()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        arrow, held = _ARROWS.get(event.key()), event.modifiers()
        if arrow is None or not self.movable:
            event.ignore()
            return
        self._let_go.stop()
        steps = complex(arrow) * (STRIDE if held & Qt.KeyboardModifier.ShiftModifier else 1)
        if held & Qt.KeyboardModifier.ControlModifier:
            self._add(degrees=-TURN_STEP * steps.real, scale=SCALE_STEP**-steps.imag)
        else:
            self._add(shift=STEP * steps)

    def keyReleaseEvent(self, event: QKeyEvent) -> None:
        if event.key() in _ARROWS:
            self._let_go.start(LET_GO)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self._finish()

    def paintEvent(self, event: QPaintEvent) -> None:
        whole = QRectF(self.rect())
        with QPainter(self) as painter:
            painter.fillRect(whole, QColor("black"))
            if self.index is None:
                return
            view = self.view(whole)
            painter.setCompositionMode(QPainter.CompositionMode.CompositionMode_Plus)
            placed = self.result.arrangement.placements.get(self.section(self.index).id)
            for index in (*self.neighbours, self.index):
                own = index == self.index
                moves = own or (index > self.index and placed and placed.onward)
                change = self.change.about(self.pivot()) if moves else None
                transform = self.placement(index, change) * view
                painter.setOpacity(1 if own else 1 / len(self.neighbours))
                if picture := self.picture(index, transform, self.tints[not own]):
                    thumbnails.paint_picture(painter, picture, transform, whole)
            painter.setCompositionMode(QPainter.CompositionMode.CompositionMode_SourceOver)
            self.paint_name(painter, self.index, whole, tint=self.tints[0])
            for line, index in enumerate(reversed(self.neighbours)):
                above = whole.adjusted(0, 0, 0, -line * painter.fontMetrics().height())
                self.paint_name(painter, index, above, below=True, tint=self.tints[1])
            if self.movable:
                self._paint_handles(painter)

    def _paint_handles(self, painter: QPainter) -> None:
        middle, radius, handles = self.handles()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(QColor(255, 255, 255, 110), 1, Qt.PenStyle.DashLine))
        painter.drawEllipse(middle, radius, radius)
        painter.setBrush(QColor("#f0e442"))
        for name, spot in handles.items():
            box = QRectF(spot - QPointF(HANDLE, HANDLE), spot + QPointF(HANDLE, HANDLE))
            painter.setPen(QColor("black"))
            (painter.drawEllipse if name == "Turn" else painter.drawRect)(box)
            label = QRectF(painter.fontMetrics().boundingRect(name)).adjusted(-3, 0, 3, 0)
            label.moveCenter(spot + QPointF(label.width() / 2 + HANDLE + 3, 0))
            painter.fillRect(label, QColor(0, 0, 0, 170))
            painter.setPen(painter.brush().color())
            painter.drawText(label, Qt.AlignmentFlag.AlignCenter, name)

    def pivot(self) -> tuple[float, float]:
        """Return the middle of the tissue, as a row and column from the centre of the stack."""
        assert self.index is not None
        picture = self._dock.thumbnails.tinted(self.result, self.section(self.index))
        own = picture.outline.boundingRect().center() if picture else QPointF()
        middle = self.placement(self.index).map(own)
        return middle.y(), middle.x()

    def _gesture_at(self, event: QMouseEvent) -> str:
        if not self.movable:
            return ""
        for name, spot in self.handles()[2].items():
            if abs(_complex(event.position() - spot)) <= GRASP:
                return name
        return "Turn" if event.modifiers() & Qt.KeyboardModifier.ShiftModifier else "Shift"

    def _add(self, *, shift: complex = 0, degrees: float = 0, scale: float = 1) -> None:
        """Add to the gesture; `shift` is ``x + iy`` on the screen."""
        assert self.index is not None
        self._frame, old = self.frame(), self.change
        shift /= self.view(QRectF(self.rect())).m11()
        own = self.result.aligned_pose(self.section(self.index).id).scale
        self.change = replace(
            old,
            angle=old.angle + degrees,
            shift_y=old.shift_y + shift.imag,
            shift_x=old.shift_x + shift.real,
            scale=old.scale * (scale if SCALES[0] < own * old.scale * scale < SCALES[1] else 1),
        )
        self.moving.emit()
        self.update()

    def _finish(self) -> None:
        change = self.change
        if self.drop_gesture():
            self.moved.emit(change, self.pivot())


def _complex(point: QPointF) -> complex:
    return complex(point.x(), point.y())
