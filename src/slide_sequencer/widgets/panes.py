"""A view of aligned sections in one pane or two, which zoom and pan together."""

from collections.abc import Iterable
from math import hypot
from typing import ClassVar

from qtpy.QtCore import QPointF, QRectF, QSizeF, Qt
from qtpy.QtGui import QColor, QPainter, QPolygonF, QTransform, QWheelEvent
from qtpy.QtWidgets import QSizePolicy, QWidget

from slide_sequencer.model import Pose, Result, Section
from slide_sequencer.widgets import thumbnails
from slide_sequencer.widgets.actions.dock import ReviewDock
from slide_sequencer.widgets.marks import SELECTED

#: The colours of two sections in an overlay, which add up to white where they agree.
TINTS = ("#ff00ff", "#00ff00")
ZOOM_STEP, MOST_ZOOM = 1.3, 16
#: The share of the tissue's size that is left free around it.
MARGIN = 0.04
#: The width of a usual section over its height.
USUAL_ASPECT = 1.2


class Panes(QWidget):
    """Shows a `frame` of the stack. The wheel zooms. Sections are given by their index.

    Attributes
    ----------
    WARPED
        Whether the sections are shown with their warps, if the stack is.
    LEAST_ZOOM
        Below 1, the view can show more than the `frame`, and always pans.
    """

    WARPED: ClassVar[bool] = False
    LEAST_ZOOM: ClassVar[float] = 1

    def __init__(self, dock: ReviewDock) -> None:
        super().__init__()
        self._dock = dock
        self.magnification = 1.0
        self._pan = QPointF()
        self.setMinimumSize(160, 120)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    @property
    def side_by_side(self) -> bool:
        """Whether the two panes lie apart."""
        raise NotImplementedError

    def frame(self) -> QRectF:
        """Return the part of the stack that is shown without zoom."""
        raise NotImplementedError

    @property
    def result(self) -> Result:
        """That of the project, which must be open."""
        assert self._dock.project is not None
        return self._dock.project.result

    def fit(self) -> None:
        """Show the sections whole."""
        self.magnification, self._pan = 1.0, QPointF()
        self.update()

    def zoom(self, steps: float, point: QPointF | None = None) -> None:
        """Zoom about a point of the widget, or about the middle."""
        before = self.magnification
        self.magnification = min(max(before * ZOOM_STEP**steps, self.LEAST_ZOOM), MOST_ZOOM)
        anchor = QPointF() if point is None else point - self.pane_at(point)[1].center()
        self._pan = anchor + (self._pan - anchor) * (self.magnification / before)
        if self.magnification == self.LEAST_ZOOM == 1:
            self.fit()
        self.update()

    def pan(self, by: QPointF) -> None:
        """Move what is shown, if it is enlarged."""
        if self.magnification > 1 or self.LEAST_ZOOM < 1:
            self._pan += by
            self.update()

    def panes(self) -> list[QRectF]:
        """Return where the two are drawn: in a row or a column, by the shape of the view alone."""
        whole = QRectF(self.rect())
        if not self.side_by_side:
            return [whole, whole]
        width, height = whole.width(), whole.height()
        if width >= height * USUAL_ASPECT:
            return [QRectF(x, 0, width / 2 - 1, height) for x in (0, width / 2 + 1)]
        return [QRectF(0, y, width, height / 2 - 1) for y in (0, height / 2 + 1)]

    def pane_at(self, point: QPointF) -> tuple[int, QRectF]:
        """Return the number and the place of the pane under a point."""
        panes = self.panes()
        face = int(not panes[0].contains(point))
        return face, panes[face]

    def view(self, pane: QRectF) -> QTransform:
        """Return the map from stack pixels around the centre to the widget."""
        zoomed = QRectF(QPointF(), pane.size() * self.magnification)
        zoomed.moveCenter(pane.center() + self._pan)
        return thumbnails.fitted(self.frame(), zoomed)

    def section(self, index: int) -> Section:
        """Return the section at an index that is no gap."""
        return self.result.series.by_id[self.result.arrangement.order[index] or ""]

    def placement(self, index: int, change: Pose | None = None) -> QTransform:
        """Return `thumbnails.placement` for a section's aligned pose, after a change."""
        section = self.section(index)
        pose = self.result.aligned_pose(section.id)
        return thumbnails.placement(self.result.series, section, change @ pose if change else pose)

    def outline(self, index: int) -> QPolygonF | None:
        """Return the hull of a section's tissue in the stack, once it is loaded."""
        picture = self._dock.thumbnails.tinted(self.result, self.section(index))
        return self.placement(index).map(picture.outline) if picture else None

    def around(self, indices: Iterable[int], margin: float = MARGIN) -> QRectF:
        """Return the part of the stack that holds the tissue of some sections."""
        frame = QRectF()
        for index in indices:
            outline = self.outline(index) or self.placement(index).map(QPolygonF(thumbnails.WHOLE))
            frame |= outline.boundingRect()
        margin *= max(frame.width(), frame.height(), 1)
        return frame.adjusted(-margin, -margin, margin, margin)

    def picture(
        self, index: int, transform: QTransform, tint: str = ""
    ) -> thumbnails.Picture | None:
        """Return a section's picture, fine enough to be drawn with a map to the widget."""
        sides = hypot(transform.m11(), transform.m12()), hypot(transform.m21(), transform.m22())
        pixels, pictures = max(sides) * self.devicePixelRatioF(), self._dock.thumbnails
        section = self.section(index)
        warp = self.result.shown_warps.get(section.id) if self.WARPED else None
        if tint:
            return pictures.tinted(self.result, section, pixels, tint, warp)
        return pictures.get(section, pixels, warp)

    def paint_name(
        self,
        painter: QPainter,
        index: int,
        pane: QRectF,
        *,
        below: bool = False,
        tint: str = "",
        selected: bool = False,
    ) -> None:
        """Write a section's position and name into a left corner of a pane."""
        metrics, position = painter.fontMetrics(), f" {index + 1}  "
        room = int(pane.width()) - metrics.horizontalAdvance(position) - 8
        name = metrics.elidedText(self.section(index).name, Qt.TextElideMode.ElideLeft, room)
        text = f"{position}{name} "
        box = QRectF(pane.topLeft(), QSizeF(metrics.size(Qt.TextFlag.TextSingleLine, text)))
        if below:
            box.moveBottom(pane.bottom())
        if tint:
            painter.fillRect(box, QColor("black"))
            painter.setPen(QColor(tint).lighter(130))
        else:
            painter.fillRect(box, QColor(SELECTED) if selected else QColor(40, 44, 52, 220))
            painter.setPen(QColor("white"))
        painter.drawText(box, Qt.TextFlag.TextSingleLine, text)

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.zoom(event.angleDelta().y() / 120, event.position())
