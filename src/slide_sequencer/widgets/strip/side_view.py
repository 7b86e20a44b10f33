"""A cut through the aligned stack, in which a misplaced section shows as a line."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from qtpy.QtCore import QLineF, QPointF, QRectF, QSize
from qtpy.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen, QTransform
from qtpy.QtWidgets import QWidget

from slide_sequencer.model import Result, SectionId
from slide_sequencer.widgets import thumbnails
from slide_sequencer.widgets.actions.dock import ReviewDock, tooltip
from slide_sequencer.widgets.marks import SELECTED

#: The least and greatest width of a section in pixels. A longer series is shown in part.
NARROWEST, WIDEST = 3, 14
#: The height of the band above the cut, for the signs of joins and the section in view.
BAND = 10
#: The side of the small picture that shows where the cut runs.
KEY_SIDE = 48
LEFT = KEY_SIDE + 4
#: The share of the stack's width that each column shows.
CUT_WIDTH = 1 / 400
#: The share of the tissue's size that is left free around it.
MARGIN = 0.08
CUT_COLOR = "#e8404a"


class _Slice(NamedTuple):
    picture: thumbnails.Picture
    transform: QTransform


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
        return QSize(250, 80)

    def column(self, index: int) -> QRectF:
        """Return where an entry is drawn."""
        width = self._column_width()
        left, right = (LEFT + round((i - self._first) * width) for i in (index, index + 1))
        return QRectF(left, BAND, right - left, self.height() - BAND)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._moving_cut = event.position().x() < KEY_SIDE
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._moving_cut:
            place = (event.position() - self._key_box().center()) / KEY_SIDE
            self.offset = min(max(place.y() if self.across else place.x(), -0.5), 0.5)
            self.update()
        elif self._dock.project is not None:
            steps = (event.position().x() - LEFT) // self._column_width()
            self._dock.project.go_to(self._first + int(steps))

    def paintEvent(self, event: QPaintEvent) -> None:
        project = self._dock.project
        if project is None:
            return
        result, order = project.result, project.arrangement.order
        shown = self._follow(project.current, len(order))
        slices = {index: self._slice(result, entry) for index in shown if (entry := order[index])}
        loaded = {index: found for index, found in slices.items() if found}
        with QPainter(self) as painter:
            painter.fillRect(self.column(shown[0]) | self.column(shown[-1]), QColor("black"))
            if loaded:
                self._paint_cut(painter, loaded, project.current)
            here = self.column(project.current)
            painter.fillRect(QRectF(here.left() - 1, 0, here.width() + 2, BAND), QColor(SELECTED))
            for index in shown:
                if (join := self._dock.joins.after.get(index)) and join.marks:
                    centre = QPointF(self.column(index).right(), BAND / 2)
                    join.marks[0].paint(painter, centre, BAND - 2)

    def _column_width(self) -> float:
        count = len(self._dock.project.arrangement.order) if self._dock.project else 1
        return min(max((self.width() - LEFT) / count, NARROWEST), WIDEST)

    def _follow(self, current: int, count: int) -> range:
        """Return the entries to show, moving on only when the current one nears an edge."""
        room = round((self.width() - LEFT) / self._column_width())
        margin = room // 10
        if not self._first + margin <= current < self._first + room - margin:
            self._first = current - room // 2
        self._first = max(min(self._first, count - room), 0)
        return range(self._first, min(self._first + room, count))

    def _slice(self, result: Result, identity: SectionId) -> _Slice | None:
        # Tinted pictures are equally bright, so uneven staining draws no lines of its own.
        section = result.series.by_id[identity]
        picture = self._dock.thumbnails.tinted(
            result, section, warp=result.shown_warps.get(identity)
        )
        transform = thumbnails.placement(result.series, section, result.aligned_pose(identity))
        return _Slice(picture, transform) if picture else None

    def _key_box(self) -> QRectF:
        return QRectF(0, (self.height() + BAND - KEY_SIDE) // 2, KEY_SIDE, KEY_SIDE)

    def _paint_cut(self, painter: QPainter, slices: dict[int, _Slice], current: int) -> None:
        frame = _frame(slices.values())
        side = max(frame.width(), frame.height())
        length = frame.width() if self.across else frame.height()
        to_cut = QTransform.fromTranslate(-frame.center().x(), -frame.center().y())
        if self.across:
            to_cut *= QTransform(0, 1, 1, 0, 0, 0)
        to_cut *= QTransform.fromTranslate(-self.offset * side, 0)
        to_cut *= QTransform.fromScale(1 / (side * CUT_WIDTH), 1 / length)
        for index, (picture, transform) in slices.items():
            box = self.column(index)
            stretch = QTransform(
                box.width(), 0, 0, box.height(), box.center().x(), box.center().y()
            )
            thumbnails.paint_picture(painter, picture, transform * to_cut * stretch, box)

        box = self._key_box()
        picture, transform = slices[min(slices, key=lambda index: abs(index - current))]
        thumbnails.paint_picture(painter, picture, transform * thumbnails.fitted(frame, box), box)
        along, aside = QPointF(0, KEY_SIDE), QPointF(KEY_SIDE, 0)
        if self.across:
            along, aside = aside, along
        middle = box.center() + aside * self.offset
        painter.setPen(QPen(QColor(CUT_COLOR), 2))
        painter.drawLine(QLineF(middle - along / 2, middle + along / 2))


def _frame(slices: Iterable[_Slice]) -> QRectF:
    """Return the part of the stack that holds the tissue of all but a few stray sections."""
    boxes = [transform.map(picture.outline).boundingRect() for picture, transform in slices]
    low, high = np.percentile([box.getCoords() for box in boxes], [10, 90], axis=0).tolist()
    frame = QRectF(QPointF(*low[:2]), QPointF(*high[2:]))
    margin = MARGIN * max(frame.width(), frame.height(), 1)
    return frame.adjusted(-margin, -margin, margin, margin)
