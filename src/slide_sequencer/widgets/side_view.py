"""A cut through the aligned stack, in which a misplaced section shows as a line."""

from qtpy.QtCore import QLineF, QPointF, QRectF, QSize, Qt
from qtpy.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen, QTransform
from qtpy.QtWidgets import QWidget

from slide_sequencer.model import Result, Section
from slide_sequencer.widgets import thumbnails
from slide_sequencer.widgets.actions.dock import ReviewDock, tooltip
from slide_sequencer.widgets.marks import SELECTED

#: The least and greatest width of a section in pixels. A longer series is shown in part.
NARROWEST, WIDEST = 3, 14
#: The height of the band above the cut, for the signs of joins and the section in view.
BAND = 10
#: The side of the small picture that shows where the cut runs.
KEY_SIDE = 56
#: The share of the stack's width that each column shows.
CUT_WIDTH = 1 / 400


class SideView(QWidget):
    """One column for each section. A click goes there; a drag in the small picture moves the cut.

    Attributes
    ----------
    across
        Whether the cut runs along the rows of the sections rather than down their columns.
    offset
        How far the cut lies from the centre, from -0.5 to 0.5.
    """

    def __init__(self, dock: ReviewDock) -> None:
        super().__init__()
        self._dock = dock
        self._first = 0
        self._moving_cut = False
        self.across = False
        self.offset = -0.1  # off the midline, which in many organs is a cleft
        self.setMinimumWidth(3 * KEY_SIDE)
        self.setToolTip(
            tooltip(
                "The aligned stack from the side: a misplaced section shows as a line.\n"
                "Click to go there. Drag the line in the small picture to cut elsewhere."
            )
        )

    def sizeHint(self) -> QSize:
        return QSize(340, 100)

    def column(self, index: int) -> QRectF:
        """Return where an entry is drawn."""
        width = self._column_width()
        left = KEY_SIDE + 4 + (index - self._first) * width
        return QRectF(left, BAND, width, self.height() - BAND)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._moving_cut = event.position().x() < KEY_SIDE
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._moving_cut:
            place = (event.position() - self._key_box().center()) / KEY_SIDE
            self.offset = min(max(place.y() if self.across else place.x(), -0.5), 0.5)
            self.update()
        elif self._dock.project is not None:
            start = self.column(0)
            self._dock.project.go_to(int((event.position().x() - start.left()) // start.width()))

    def paintEvent(self, event: QPaintEvent) -> None:
        project = self._dock.project
        if project is None or not project.arrangement.placed:
            return
        result, order = project.result, project.arrangement.order
        shown = self._follow(project.current, len(order))
        by_id = result.series.by_id
        sections = {index: by_id[entry] for index in shown if (entry := order[index])}
        frame = self._frame(result)
        with QPainter(self) as painter:
            for index, section in sections.items():
                box = self.column(index)
                self._paint(painter, result, section, self._cut(frame, box), box)
            if project.current in sections:
                self._paint_key(painter, result, sections[project.current], frame)
            here = self.column(project.current)
            tick = QRectF(here.center().x() - 2, 0, 4, BAND).united(
                QRectF(here.left(), 0, here.width(), BAND)
            )
            painter.fillRect(tick, QColor(SELECTED))
            for index in shown:
                if (join := self._dock.joins.after.get(index)) and join.marks:
                    centre = QPointF(self.column(index).right(), BAND / 2)
                    join.marks[0].paint(painter, centre, BAND - 2)

    def _column_width(self) -> int:
        count = len(self._dock.project.arrangement.order) if self._dock.project else 1
        return min(max((self.width() - KEY_SIDE - 4) // count, NARROWEST), WIDEST)

    def _follow(self, current: int, count: int) -> range:
        """Return the entries to show, moving on only when the current one nears an edge."""
        room = (self.width() - KEY_SIDE - 4) // self._column_width()
        margin = room // 10
        if not self._first + margin <= current < self._first + room - margin:
            self._first = current - room // 2
        self._first = max(min(self._first, count - room), 0)
        return range(self._first, min(self._first + room, count))

    def _frame(self, result: Result) -> QRectF:
        return thumbnails.around_centre(thumbnails.usual_size(result, result.aligned_pose))

    def _key_box(self) -> QRectF:
        return QRectF(0, (self.height() + BAND - KEY_SIDE) / 2, KEY_SIDE, KEY_SIDE)

    def _cut(self, frame: QRectF, box: QRectF) -> QTransform:
        """Return the map that stretches the line of the cut over a column."""
        side = max(frame.width(), frame.height())
        transform = QTransform.fromTranslate(box.center().x(), box.center().y())
        length = frame.width() if self.across else frame.height()
        transform.scale(box.width() / (side * CUT_WIDTH), box.height() / length)
        transform.translate(-self.offset * side, 0)
        return QTransform(0, 1, 1, 0, 0, 0) * transform if self.across else transform

    def _paint(
        self, painter: QPainter, result: Result, section: Section, view: QTransform, box: QRectF
    ) -> None:
        if picture := self._dock.thumbnails.get(section, min(self.height(), 256)):
            pose = result.aligned_pose(section.id)
            transform = thumbnails.placement(result.series, section, pose) * view
            thumbnails.paint_picture(painter, picture, transform, box)

    def _paint_key(
        self, painter: QPainter, result: Result, section: Section, frame: QRectF
    ) -> None:
        box = self._key_box()
        self._paint(painter, result, section, thumbnails.fitted(frame, box), box)
        half = QPointF(KEY_SIDE / 2 + 3, 0) if self.across else QPointF(0, KEY_SIDE / 2 + 3)
        shift = self.offset * KEY_SIDE
        middle = box.center() + (QPointF(0, shift) if self.across else QPointF(shift, 0))
        painter.setPen(QPen(QColor("#e8404a"), 2, Qt.PenStyle.SolidLine))
        painter.drawLine(QLineF(middle - half, middle + half))
