"""The signs that show the state of a join, wherever it is drawn."""

from dataclasses import dataclass
from typing import Literal

from qtpy.QtCore import QPointF, QRectF, Qt
from qtpy.QtGui import QColor, QPainter, QPolygonF

MARK_SIZE = 16
#: The colour of what is selected or in view; white text reads on it in both themes.
SELECTED = "#4560c4"
#: The colour of fit errors.
FIT = "#e4572e"
_CORNERS = {
    "triangle": ((0, -0.58), (0.56, 0.48), (-0.56, 0.48)),
    "diamond": ((0, -0.58), (0.56, 0), (0, 0.58), (-0.56, 0)),
    "square": ((-0.45, -0.45), (0.45, -0.45), (0.45, 0.45), (-0.45, 0.45)),
}


@dataclass(frozen=True)
class Mark:
    """A sign for a join. Shape, letter and colour each tell it from the others."""

    meaning: str
    shape: Literal["triangle", "diamond", "square", "circle"]
    letter: str
    color: str

    def paint(self, painter: QPainter, centre: QPointF, size: float = MARK_SIZE) -> None:
        """Draw the sign; a small one has no letter."""
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.translate(centre)
        painter.setPen(QColor(0, 0, 0, 150))  # which parts it from a bar of its own colour
        painter.setBrush(QColor(self.color))
        box = QRectF(-size / 2, -size / 2, size, size)
        if self.shape == "circle":
            painter.drawEllipse(box)
        else:
            corners = [QPointF(x, y) * size for x, y in _CORNERS[self.shape]]
            painter.drawPolygon(QPolygonF(corners))
        if size >= MARK_SIZE:
            font = painter.font()
            font.setPixelSize(round(size * 0.7))
            font.setBold(True)
            painter.setFont(font)
            painter.setPen(QColor("black"))
            lower = size / 8 if self.shape == "triangle" else 0
            painter.drawText(box.translated(0, lower), Qt.AlignmentFlag.AlignCenter, self.letter)
        painter.restore()


# Okabe and Ito's colours, which stay apart in all common kinds of colour blindness.
DOUBTFUL = Mark("Doubtful", "triangle", "!", "#e69f00")
GAP = Mark("Sections may be missing", "diamond", "+", "#cc79a7")
DUPLICATE = Mark("One section may appear twice", "square", "=", "#56b4e9")
CONFIRMED = Mark("Confirmed", "circle", "✓", "#00b383")
