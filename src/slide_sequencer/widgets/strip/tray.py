"""The tray of sections that are set aside."""

from qtpy.QtCore import QEvent, QModelIndex, QRectF, QSize, Qt, Signal
from qtpy.QtGui import (
    QColor,
    QDragEnterEvent,
    QDragMoveEvent,
    QDropEvent,
    QKeyEvent,
    QKeySequence,
    QPainter,
    QPaintEvent,
)
from qtpy.QtWidgets import (
    QAbstractItemView,
    QLabel,
    QListView,
    QListWidget,
    QListWidgetItem,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
)

from slide_sequencer.model import Pose, Result, SectionId
from slide_sequencer.widgets import thumbnails
from slide_sequencer.widgets.actions.dock import ReviewDock, tooltip
from slide_sequencer.widgets.actions.table import ACTIONS
from slide_sequencer.widgets.marks import SELECTED
from slide_sequencer.widgets.strip.dragging import start_drag

ROW_HEIGHT = 44
#: The lines of a reason that are shown: two, less what wrapping leaves empty.
REASON_LINES = 1.7
#: The tray's width while it is empty, and while it is not.
NARROW, WIDE = 60, 220
_ID = Qt.ItemDataRole.UserRole
#: Whoever presses these in the tray means its selection, and they would edit that of the strip.
_STRIP_EDITS = (
    "earlier later move_to reverse set_aside insert_gap accept confirm mirror turn_right turn_left"
)
_STRIP_KEYS = {key for name in _STRIP_EDITS.split() for key in ACTIONS[name].keys}


class Tray(QListWidget):
    """Lists the sections set aside with their reasons, and takes drops from the strip.

    Attributes
    ----------
    title
        A heading with their count, to be laid out above the tray.
    """

    dropped = Signal()

    def __init__(self, dock: ReviewDock, strip: QListView) -> None:
        super().__init__()
        self._strip = strip
        self._shown: dict[SectionId, str] = {}
        self.setItemDelegate(_RowDelegate(dock))
        self.setUniformItemSizes(True)
        self.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        self.setDragDropMode(QAbstractItemView.DragDropMode.DragDrop)
        self.setVerticalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setStyleSheet("QListView { background: rgba(128, 134, 148, 40); font-size: 8pt; }")
        self.setToolTip(tooltip("Sections set aside stay in the series, and out of the stack"))
        self.setFixedWidth(NARROW)
        self.title = QLabel()
        self.title.hide()

    def show_result(self, result: Result) -> None:
        """List the sections that a result sets aside; the last of them comes into view."""
        aside = dict(result.arrangement.aside)
        if aside == self._shown:
            return
        self._shown = aside
        self.clear()
        for section, reason in aside.items():
            name = result.series.by_id[section].name
            item = QListWidgetItem(name, self)
            item.setData(_ID, section)
            advice = "Double-click to bring it back, or drag it into the strip."
            item.setToolTip(tooltip(f"{name}\n{reason}\n{advice}"))
        self.setFixedWidth(WIDE if aside else NARROW)
        self.title.setText(f"Set aside ({len(aside)})")
        self.title.setVisible(bool(aside))
        self.scrollToBottom()

    def chosen(self) -> list[SectionId]:
        """Return the selected sections, from top to bottom."""
        return [item.data(_ID) for item in sorted(self.selectedItems(), key=self.row)]

    def choose(self, section: SectionId) -> None:
        """Select one section."""
        self.setCurrentRow(list(self._shown).index(section))

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and _pressed(event) in _STRIP_KEYS:
            if event.type() == QEvent.Type.KeyPress and _pressed(event) in ACTIONS["accept"].keys:
                self.doubleClicked.emit(self.currentIndex())
            event.accept()
            return True
        return super().event(event)

    def startDrag(self, actions: Qt.DropAction) -> None:
        start_drag(self, self.visualRect(self.currentIndex()))

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(event.source() is self._strip)

    def dragMoveEvent(self, event: QDragMoveEvent) -> None:
        event.accept()

    def dropEvent(self, event: QDropEvent) -> None:
        event.accept()
        self.dropped.emit()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self.count():
            with QPainter(self.viewport()) as painter:
                painter.setOpacity(0.6)
                text = "Drop here\nto set\naside"
                painter.drawText(self.viewport().rect(), Qt.AlignmentFlag.AlignCenter, text)


def _pressed(event: QKeyEvent) -> str:
    return QKeySequence(event.modifiers().value | event.key()).toString().replace("Num+", "")


class _RowDelegate(QStyledItemDelegate):
    def __init__(self, dock: ReviewDock) -> None:
        super().__init__(dock)
        self._dock = dock

    def sizeHint(self, option: QStyleOptionViewItem, index: QModelIndex) -> QSize:
        return QSize(ROW_HEIGHT, ROW_HEIGHT)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: QModelIndex) -> None:
        if self._dock.project is None:
            return
        result = self._dock.project.result
        section, row = result.series.by_id[index.data(_ID)], QRectF(option.rect)
        selected = bool(option.state & QStyle.StateFlag.State_Selected)
        painter.save()
        if selected:
            painter.fillRect(row, QColor(SELECTED))
        box = QRectF(row.left() + 2, row.top() + 2, ROW_HEIGHT + 6, ROW_HEIGHT - 4)
        if not section.problem and (picture := self._dock.thumbnails.get(section, box.width())):
            transform = thumbnails.placement(result.series, section, Pose())
            view = thumbnails.fitted(transform.mapRect(thumbnails.WHOLE), box)
            thumbnails.paint_picture(painter, picture, transform * view, box)
        text, metrics = row.adjusted(box.width() + 7, 1, -2, 0), option.fontMetrics
        width = int(text.width())
        name = metrics.elidedText(section.name, Qt.TextElideMode.ElideMiddle, width)
        painter.setPen(QColor("white") if selected else option.palette.text().color())
        painter.drawText(text, Qt.TextFlag.TextSingleLine, name)
        reason = result.arrangement.aside[section.id]
        reason = metrics.elidedText(reason, Qt.TextElideMode.ElideRight, int(REASON_LINES * width))
        text.translate(0, metrics.height())
        text.setHeight(2 * metrics.height())
        painter.setOpacity(0.75)
        painter.drawText(text, Qt.TextFlag.TextWordWrap, reason)
        painter.restore()
