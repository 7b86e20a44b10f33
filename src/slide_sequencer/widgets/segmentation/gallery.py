"""A grid of small pictures with outlines on them, drawn as they come into view."""

from collections.abc import Callable, Sequence
from html import escape

import cv2
import numpy as np
from qtpy.QtCore import QSize, Qt, QTimer
from qtpy.QtGui import QColor, QIcon, QImage, QPixmap, QResizeEvent
from qtpy.QtWidgets import QListView, QListWidget, QListWidgetItem

from slide_sequencer.model import Array, Section, Work
from slide_sequencer.plugin.mask_layer import COLOR
from slide_sequencer.plugin.messages import skipping_failure
from slide_sequencer.stack import Stack
from slide_sequencer.widgets.thumbnails import colored, layer_colors
from slide_sequencer.widgets.worker import Latest


class Gallery(QListWidget):
    """Shows sections or slides, each with the contours that a function finds for it."""

    def __init__(self, tile: QSize) -> None:
        super().__init__()
        self.setViewMode(QListView.ViewMode.IconMode)
        self.setMovement(QListView.Movement.Static)
        self.setResizeMode(QListView.ResizeMode.Adjust)
        self.setUniformItemSizes(True)
        self.setIconSize(tile)
        self._cell = tile + QSize(6, self.fontMetrics().height() + 8)
        self.setGridSize(self._cell)
        self.setMinimumHeight(self._cell.height() + 8)
        self.setStyleSheet("QListWidget::item { padding: 0; margin: 0; }")
        self._sections: Sequence[Section] = ()
        self._contours: Callable[[Section], Sequence[Array]] = lambda _: ()
        self._like: Stack | None = None
        self._drawn: set[int] = set()
        self._painter = Latest(self)
        self._soon = QTimer(self)
        self._soon.setSingleShot(True)
        self._soon.timeout.connect(self._draw_visible)
        self.verticalScrollBar().valueChanged.connect(lambda _: self._soon.start(0))

    def set_sections(
        self,
        sections: Sequence[Section],
        captions: Sequence[str],
        contours: Callable[[Section], Sequence[Array]],
        like: Stack | None = None,
    ) -> None:
        """Show sections, in the colours of a stack if one is given.

        `contours` runs in the background, and gives ``(x, y)`` from 0 to 1.
        """
        self._like = like
        self.blockSignals(True)
        if [s.id for s in sections] != [s.id for s in self._sections]:
            self.clear()
            for section in sections:
                item = QListWidgetItem(self)
                item.setToolTip(f"<p>{escape(section.name)}</p>")
                item.setSizeHint(self._cell)
                item.setTextAlignment(Qt.AlignmentFlag.AlignHCenter | Qt.AlignmentFlag.AlignTop)
        for row, caption in enumerate(captions):
            self.item(row).setText(caption)
        self.blockSignals(False)
        self._sections, self._contours, self._drawn = sections, contours, set()
        self._painter.cancel()
        self._soon.start(0)

    def mark(self, row: int) -> None:
        """Make a row the current one, without a signal."""
        self.blockSignals(True)
        self.setCurrentRow(row)
        self.blockSignals(False)

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        self._soon.start(0)

    def _draw_visible(self) -> None:
        view, side = self.viewport().rect(), self.iconSize() * self.devicePixelRatioF()
        sections, contours, like = self._sections, self._contours, self._like
        rows = [
            row
            for row in range(self.count())
            if row not in self._drawn and self.visualItemRect(self.item(row)).intersects(view)
        ]

        def draw(work: Work) -> dict[int, Array]:
            tiles = {}
            for done, row in enumerate(rows):
                work.report("Drawing", done, len(rows))
                tiles[row] = _tile(sections[row], like, contours, side.width(), side.height())
            return tiles

        if rows:
            self._painter.start(draw, self._show_tiles)

    def _show_tiles(self, tiles: dict[int, Array]) -> None:
        for row, rgb in tiles.items():
            (height, width, _), pixels = rgb.shape, rgb.tobytes()
            image = QImage(pixels, width, height, 3 * width, QImage.Format.Format_RGB888)
            icon = QIcon(pixmap := QPixmap.fromImage(image))
            icon.addPixmap(pixmap, QIcon.Mode.Selected)
            self.item(row).setIcon(icon)
        self._drawn.update(tiles)


def _tile(
    section: Section,
    like: Stack | None,
    contours: Callable[[Section], Sequence[Array]],
    width: int,
    height: int,
) -> Array:
    zoom = min(height / section.shape[0], width / section.shape[1])
    size = np.maximum(np.rint(np.multiply(section.shape[::-1], zoom)).astype(int), 1)
    with skipping_failure(section.name):
        colors = layer_colors(like, section) if like else ()
        picture = cv2.resize(colored(section, colors, int(size.max())), size)
        lines = [np.rint((line * size - 0.5) * 16).astype(np.int32) for line in contours(section)]
        return cv2.polylines(picture, lines, True, QColor(COLOR).getRgb(), 1, cv2.LINE_AA, shift=4)
    return np.full((height, width, 3), 128, np.uint8)
