"""The first and the last section side by side, as the images cannot tell the direction."""

from qtpy.QtCore import QRectF, Qt
from qtpy.QtGui import QPainter, QPaintEvent
from qtpy.QtWidgets import QWidget

from slide_sequencer.model import Pose, Result
from slide_sequencer.stack import Stack
from slide_sequencer.widgets.thumbnails import (
    WHOLE,
    Thumbnails,
    fitted,
    paint_picture,
    placement,
)

PICTURE_HEIGHT = 96
SPACE = 6


class Ends(QWidget):
    """Shows the two ends of a result's stack, in the pose in which they are exported."""

    def __init__(self) -> None:
        super().__init__()
        self._result: Result | None = None
        self._thumbnails = Thumbnails(self)
        self._thumbnails.ready.connect(self.update)
        self.setFixedHeight(PICTURE_HEIGHT + self.fontMetrics().height() + SPACE)

    @property
    def captions(self) -> list[str]:
        """What is written under the two pictures."""
        sections = self._result.sections if self._result else []
        return [f"First: {sections[0].name}", f"Last: {sections[-1].name}"] if sections else []

    def show_stack(self, stack: Stack | None) -> None:
        """Show another stack, or none."""
        self._result = stack.result if stack else None
        if stack is not None:
            self._thumbnails.color_like(stack)
        self.update()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        result = self._result
        if result is None or not result.sections:
            return
        painter = QPainter(self)
        width = (self.width() - SPACE) / 2
        for left, index, caption in zip((0, width + SPACE), (0, -1), self.captions, strict=True):
            section, box = result.sections[index], QRectF(left, 0, width, PICTURE_HEIGHT)
            if picture := self._thumbnails.get(section, width * self.devicePixelRatioF()):
                pose = result.shown_pose(section.id)
                place = placement(result.series, section, Pose(pose.angle, pose.mirrored))
                paint_picture(painter, picture, place * fitted(place.mapRect(WHOLE), box), box)
            painter.drawText(
                QRectF(left, PICTURE_HEIGHT, width, self.height() - PICTURE_HEIGHT),
                Qt.AlignmentFlag.AlignCenter,
                self.fontMetrics().elidedText(caption, Qt.TextElideMode.ElideMiddle, int(width)),
            )
        painter.end()
