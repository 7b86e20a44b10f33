"""The two sections of a join in a row with their other neighbours."""

from qtpy.QtCore import QPointF, QRectF, Qt
from qtpy.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen, QWheelEvent

from slide_sequencer.widgets import thumbnails
from slide_sequencer.widgets.actions.dock import ReviewDock, tooltip
from slide_sequencer.widgets.compare.view import PreviewPanes
from slide_sequencer.widgets.joins import Joins, ShownJoin, percent
from slide_sequencer.widgets.marks import SELECTED

COUNT = 4


class Neighbours(PreviewPanes):
    """Four sections, with the join in view always in the middle. A click goes to a section.

    Attributes
    ----------
    indices
        Those of the four; None beyond an end.
    """

    def __init__(self, dock: ReviewDock) -> None:
        super().__init__(dock)
        self.indices: list[int | None] = []
        self._joins: list[ShownJoin | None] = []
        self.setMinimumHeight(80)
        self.setToolTip(tooltip("Each of the two between its neighbours.\nClick one to go there."))

    def show_around(self, join: ShownJoin | None, joins: Joins) -> None:
        """Show a join, and those of `joins` on either side of it."""
        self.indices, self._joins = [], []
        if join:
            before, after = joins.at(join.left - 1), joins.after.get(join.right)
            before = before if before and before.right == join.left else None
            self.indices = [before and before.left, join.left, join.right, after and after.right]
            self._joins = [before, join, after]
        self.update()

    def frame(self) -> QRectF:
        return self.around(index for index in self.indices if index is not None)

    def panes(self) -> list[QRectF]:
        width, height = self.width() / COUNT, self.height() - self.fontMetrics().height() - 2
        return [QRectF(k * width + 1, 1, width - 2, height - 2) for k in range(COUNT)]

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        for index, pane in zip(self.indices, self.panes(), strict=False):
            if index is not None and pane.contains(event.position()) and self._dock.project:
                self._dock.project.go_to_section(self.section(index).id)
                return

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._dock.project is None or not self.indices:
            return
        panes, line = self.panes(), self.fontMetrics().height()
        with QPainter(self) as painter:
            for index, pane in zip(self.indices, panes, strict=True):
                if index is None:
                    painter.drawText(pane, Qt.AlignmentFlag.AlignCenter, "end of\nthe series")
                    continue
                transform = self.placement(index) * self.view(pane)
                if picture := self.picture(index, transform):
                    thumbnails.paint_picture(painter, picture, transform, pane)
            for join, pane in zip(self._joins, panes, strict=False):
                box = QRectF(pane.center().x(), self.height() - line, pane.width(), line)
                if join and join.confidence is not None and not join.is_confirmed:
                    painter.drawText(box, Qt.AlignmentFlag.AlignCenter, percent(join.confidence))
                for k, mark in enumerate(join.marks if join else ()):
                    aside = 0 if join.is_confirmed else line * (k + 1.6)
                    mark.paint(painter, box.center() - QPointF(aside, 0))
            for index, pane in zip(self.indices, panes, strict=True):
                if index is not None:
                    self.paint_name(painter, index, pane)
            painter.setPen(QPen(QColor(SELECTED), 2))
            painter.drawRect(panes[1] | panes[2])
