"""The confidence of every join along the whole series, as a map to click on."""

from qtpy.QtCore import QPointF, QRectF, Qt
from qtpy.QtGui import (
    QColor,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QPixmap,
    QPolygonF,
    QResizeEvent,
)
from qtpy.QtWidgets import QWidget

from slide_sequencer.widgets.actions.dock import ReviewDock, tooltip
from slide_sequencer.widgets.joins import ShownJoin
from slide_sequencer.widgets.marks import CONFIRMED, DOUBTFUL, FIT, SELECTED

HEIGHT = 24
SIGN_SIZE = 9
#: A click this many pixels from a doubt means that doubt, however narrow its join is drawn.
SNAP = 6


class Trace(QWidget):
    """One bar for each join, as high as its confidence, with the part that the strip shows."""

    def __init__(self, dock: ReviewDock) -> None:
        super().__init__()
        self._dock = dock
        self._bars: QPixmap | None = None
        self._in_view = range(0)
        self.setFixedHeight(HEIGHT)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setToolTip(
            tooltip(
                "Bars: how likely each join is to be right. Line: its fit error, once aligned.\n"
                "Click or drag to go there."
            )
        )

    def redraw(self) -> None:
        """Show the dock's joins as they are now."""
        self._bars = None
        self.update()

    def show_in_view(self, rows: range) -> None:
        """Shade the entries that the strip shows."""
        self._in_view = rows
        self.update()

    def x_of(self, index: float) -> float:
        """Return where an entry begins."""
        project = self._dock.project
        return index * self.width() / len(project.arrangement.order) if project else 0

    def mousePressEvent(self, event: QMouseEvent) -> None:
        x = event.position().x()
        distances = {left: abs(self.x_of(left + 1) - x) for left in self._dock.joins.doubts}
        nearest = min(distances, key=distances.__getitem__, default=None)
        if self._dock.project is not None and nearest is not None and distances[nearest] <= SNAP:
            self._dock.project.go_to(nearest)
        else:
            self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._dock.project is not None:
            self._dock.project.go_to(int(event.position().x() / self.x_of(1)))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.redraw()

    def paintEvent(self, event: QPaintEvent) -> None:
        project = self._dock.project
        if project is None:
            return
        if self._bars is None:
            self._bars = self._draw_bars()
        with QPainter(self) as painter:
            start, stop = self.x_of(self._in_view.start), self.x_of(self._in_view.stop)
            shade = QColor(SELECTED)
            shade.setAlpha(110)
            painter.setPen(QColor(SELECTED))
            painter.setBrush(shade)
            painter.drawRect(QRectF(start, 0, stop - start - 1, HEIGHT - 1))
            painter.drawPixmap(0, 0, self._bars)
            here = QRectF(self.x_of(project.current + 0.5) - 1, 0, 2, HEIGHT)
            painter.fillRect(here, self.palette().text())

    def _draw_bars(self) -> QPixmap:
        ratio = self.devicePixelRatioF()
        bars = QPixmap(self.size() * ratio)
        bars.setDevicePixelRatio(ratio)
        bars.fill(QColor(128, 128, 128, 30))
        joins = list(self._dock.joins.after.values())
        step, grey = self.x_of(1), QColor(135, 140, 150, 130)
        # Where joins share a bar or a sign, the weakest and the most pressing is the one shown.
        weakest = {
            int(step * (j.left + 1) / 3): j for j in sorted(joins, key=_height, reverse=True)
        }
        signs = {
            int(step * (join.left + 1) / SIGN_SIZE * 2): join
            for join in sorted((join for join in joins if join.marks), key=_urgency)
        }
        with QPainter(bars) as painter:
            for slot, join in weakest.items():
                left = step * (join.left + 0.5) if step >= 3 else 3 * slot
                width = max(step * (join.right - join.left), 3) - (step >= 6)
                height = _height(join)
                color = QColor(DOUBTFUL.color) if DOUBTFUL in join.marks else grey
                painter.fillRect(QRectF(left, HEIGHT - height, width, height), color)
            self._draw_errors(painter, joins)
            for join in signs.values():
                centre = QPointF(step * (join.left + 1), SIGN_SIZE / 2 + 1)
                join.marks[0].paint(painter, centre, SIGN_SIZE)
        return bars

    def _draw_errors(self, painter: QPainter, joins: list[ShownJoin]) -> None:
        errors = {join.left: join.fit_error for join in joins if join.fit_error is not None}
        unit = (HEIGHT - 4) / (max(errors.values(), default=0) or 1)
        line = [QPointF(self.x_of(left + 1), HEIGHT - 2 - unit * e) for left, e in errors.items()]
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(QColor(FIT), 1.5))
        painter.drawPolyline(QPolygonF(line))


def _height(join: ShownJoin) -> float:
    return 0 if join.confidence is None else 1 + join.confidence * (HEIGHT - 3)


def _urgency(join: ShownJoin) -> int:
    return {CONFIRMED: 0, DOUBTFUL: 2}.get(join.marks[0], 1)
