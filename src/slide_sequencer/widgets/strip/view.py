"""The list of thumbnails: selecting, scrolling, and dragging with a drop marker."""

import time
from bisect import bisect_right
from itertools import groupby

from qtpy.QtCore import QItemSelection, QItemSelectionModel, QPoint, QRect, Qt, QTimer, Signal
from qtpy.QtGui import (
    QDragEnterEvent,
    QDragLeaveEvent,
    QDragMoveEvent,
    QDropEvent,
    QPainter,
    QPaintEvent,
    QPalette,
    QResizeEvent,
    QWheelEvent,
)
from qtpy.QtWidgets import QAbstractItemView, QListView

from slide_sequencer.widgets.actions.dock import ReviewDock
from slide_sequencer.widgets.strip.dragging import start_drag
from slide_sequencer.widgets.strip.tiles import GUTTER, OrderModel, TileDelegate

#: The least and greatest height of a picture, in pixels.
SMALLEST, LARGEST = 32, 400
#: Until the user zooms, pictures are small enough for this many to be in view, down to a height.
IN_VIEW, LEGIBLE = 13, 56
#: A drag this many pixels from an edge scrolls, the faster the nearer.
EDGE = 48
#: Scrolling at the very edge starts at one view a second, and speeds up to this many.
EDGE_SPEED = 12
#: Milliseconds between the steps of that scrolling.
FRAME = 16


class StripView(QListView):
    """Thumbnails in one row or wrapped into a grid. It reports gestures and edits nothing.

    Attributes
    ----------
    dragging
        Emitted with True as a drag begins here, and with False once it has ended.
    dropped
        Emitted with the widget where a drag began and the boundary where it ended.
    tile_height
        The height of a picture that the user chose, if any; a row is never higher than the view.
    """

    dragging = Signal(bool)
    dropped = Signal(object, int)
    zoomed = Signal(float)
    scrolled = Signal()

    def __init__(self, dock: ReviewDock) -> None:
        super().__init__()
        self.order = OrderModel(dock)
        self.tiles = TileDelegate(dock, self.order)
        self.tile_height: int | None = None
        self.drop_boundary: int | None = None
        self.drag_sources: list[QListView] = [self]
        self._pointer = QPoint()
        self._stepped = self._at_edge_since = 0.0
        self._edge_timer = QTimer(self)
        self._edge_timer.setInterval(FRAME)
        self._edge_timer.timeout.connect(self._scroll_at_edge)

        self.setModel(self.order)
        self.setItemDelegate(self.tiles)
        self.setFlow(QListView.Flow.LeftToRight)
        self.setResizeMode(QListView.ResizeMode.Adjust)
        self.setUniformItemSizes(True)
        self.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        self.setHorizontalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.setVerticalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.setDragDropMode(QAbstractItemView.DragDropMode.DragDrop)
        self.setAutoScroll(False)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setStyleSheet("QListView { background: transparent; font-size: 8pt; }")
        self.setMinimumSize(160, 80)
        self.set_grid(False)

    def set_grid(self, grid: bool) -> None:
        """Wrap the thumbnails into rows, or lay them in one."""
        policy = Qt.ScrollBarPolicy
        self.setVerticalScrollBarPolicy(
            policy.ScrollBarAlwaysOn if grid else policy.ScrollBarAlwaysOff
        )
        self.setWrapping(grid)
        self.fit()

    def fit(self) -> None:
        """Size the tiles for `tile_height` and the room that there is."""
        room = self.viewport().height() - self.tiles.text_height(self)
        usual = max(self.tiles.height_for(self.viewport().width() // IN_VIEW), LEGIBLE)
        self.tiles.height = max(SMALLEST, min(self.tile_height or usual, room))
        size = self.tiles.cell_size(self)
        if size != self.gridSize():
            self.setGridSize(size)
            self.reveal(self.currentIndex().row())
        self.viewport().update()
        self.scrolled.emit()

    def reveal(self, row: int) -> None:
        """Scroll so that a row and the next are in view; after a jump, put them in the middle."""
        rows = range(max(row, 0), min(row + 2, self.order.rowCount()))
        inside = self.viewport().rect()
        boxes = [self.visualRect(self.order.index(row)) for row in rows]
        if not all(inside.contains(box) for box in boxes):
            near = any(inside.intersects(box) for box in boxes)
            hints = QAbstractItemView.ScrollHint
            for shown in reversed(rows):
                index = self.order.index(shown)
                self.scrollTo(index, hints.EnsureVisible if near else hints.PositionAtCenter)

    def visible_rows(self) -> range:
        """Return the rows that can be seen, at least in part."""
        inside = self.viewport().rect()
        return range(self._row_at(inside.topLeft()), self._row_at(inside.bottomRight()) + 1)

    def selected_rows(self) -> list[int]:
        """Return the selected rows."""
        ranges = self.selectionModel().selection()
        parts = (ranges[number] for number in range(len(ranges)))
        return [row for part in parts for row in range(part.top(), part.bottom() + 1)]

    def select(self, current: int, rows: tuple[int, ...]) -> None:
        """Set the current row and the selection."""
        flags, index = QItemSelectionModel.SelectionFlag, self.order.index
        selection = QItemSelection()
        for _, run in groupby(enumerate(rows), lambda pair: pair[1] - pair[0]):
            block = [row for _, row in run]
            selection.select(index(block[0]), index(block[-1]))
        if current != self.currentIndex().row():
            self.setCurrentIndex(index(current))  # also where a Shift-click starts its range
        self.selectionModel().select(selection, flags.ClearAndSelect)

    def boundary_at(self, point: QPoint) -> int:
        """Return the boundary between tiles that is nearest to a point."""
        row = self._row_at(point)
        box = self.visualRect(self.order.index(row))
        below = self.isWrapping() and point.y() > box.bottom()
        return row + (below or point.x() > box.center().x() - GUTTER // 2)

    def keyboardSearch(self, search: str | None) -> None:
        """Do nothing: letters are the keys of actions."""

    def startDrag(self, actions: Qt.DropAction) -> None:
        self.dragging.emit(True)
        start_drag(self, self.visualRect(self.currentIndex()).adjusted(0, 0, -GUTTER, 0))
        self.dragging.emit(False)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(event.source() in self.drag_sources)

    def dragMoveEvent(self, event: QDragMoveEvent) -> None:
        self._pointer = event.position().toPoint()
        self._mark_drop(self.boundary_at(self._pointer))
        if not self._edge_timer.isActive():
            self._stepped = self._at_edge_since = time.monotonic()
            self._edge_timer.start()
        event.accept()

    def dragLeaveEvent(self, event: QDragLeaveEvent) -> None:
        self._end_drag()

    def dropEvent(self, event: QDropEvent) -> None:
        self._end_drag()
        event.accept()
        self.dropped.emit(event.source(), self.boundary_at(event.position().toPoint()))

    def wheelEvent(self, event: QWheelEvent) -> None:
        turn = event.angleDelta()
        notches = (turn.x() if abs(turn.x()) > abs(turn.y()) else turn.y()) / 120
        if event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self.zoomed.emit(notches)
        else:
            cell = self.gridSize()
            self._scroll_by(-notches * (cell.height() if self.isWrapping() else cell.width()))

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.fit()

    def scrollContentsBy(self, dx: int, dy: int) -> None:
        super().scrollContentsBy(dx, dy)
        self.scrolled.emit()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        with QPainter(self.viewport()) as painter:
            rows = self.visible_rows()
            for row in range(max(rows.start - 1, 0), rows.stop):
                self.tiles.paint_join(painter, row, self.visualRect(self.order.index(row)))
            if self.drop_boundary is not None:
                self._paint_drop(painter, self.drop_boundary)

    def _paint_drop(self, painter: QPainter, boundary: int) -> None:
        row = self._row_at(self._pointer)
        box = self.visualRect(self.order.index(row))
        x = (box.right() if boundary > row else box.left()) - GUTTER // 2
        x = min(max(x, 2), self.viewport().width() - 3)
        ink = self.palette().color(QPalette.ColorRole.Text)
        painter.fillRect(QRect(x - 2, box.top(), 5, box.height()), ink)
        for y in (box.top(), box.bottom() - 2):
            painter.fillRect(QRect(x - 7, y, 15, 3), ink)

    def _row_at(self, point: QPoint) -> int:
        """Return the row under a point, or the nearest where there is none."""
        cell, count = self.gridSize(), self.order.rowCount()
        offset = point - self.visualRect(self.order.index(0)).topLeft()
        column, line = max(offset.x() // cell.width(), 0), max(offset.y() // cell.height(), 0)
        if not self.isWrapping():
            return min(column, count - 1)
        per_line = max(bisect_right(range(count), 0, key=self._top_of), 1)
        return min(line * per_line + min(column, per_line - 1), count - 1)

    def _top_of(self, row: int) -> int:
        return self.rectForIndex(self.order.index(row)).top()

    def _mark_drop(self, boundary: int | None) -> None:
        self.drop_boundary = boundary
        self.viewport().update()

    def _end_drag(self) -> None:
        self._edge_timer.stop()
        self._mark_drop(None)

    def _scroll_by(self, pixels: float) -> None:
        bar = self.verticalScrollBar() if self.isWrapping() else self.horizontalScrollBar()
        bar.setValue(bar.value() + round(pixels))

    def _scroll_at_edge(self) -> None:
        size, pointer = self.viewport().size(), self._pointer
        place, length = (pointer.x(), size.width())
        if self.isWrapping():
            place, length = (pointer.y(), size.height())
        edge = min(EDGE, length / 5)
        depth = (min(place - edge, 0) + max(place - (length - edge), 0)) / edge
        last, self._stepped = self._stepped, time.monotonic()
        if not depth:
            self._at_edge_since = self._stepped
            return
        speed = min(1 + (self._stepped - self._at_edge_since) ** 2, EDGE_SPEED)
        self._scroll_by(depth * length * speed * (self._stepped - last))
        self._mark_drop(self.boundary_at(pointer))
