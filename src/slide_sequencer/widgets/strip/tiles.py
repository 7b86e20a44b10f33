"""The entries of the order as Qt items, and how each is painted."""

from functools import partial
from typing import Any

from qtpy.QtCore import QAbstractListModel, QModelIndex, QPointF, QRect, QRectF, QSize, QSizeF, Qt
from qtpy.QtGui import QColor, QPainter, QPen
from qtpy.QtWidgets import QStyle, QStyledItemDelegate, QStyleOptionViewItem, QWidget

from slide_sequencer.model import Pose, Result, Section, SectionId
from slide_sequencer.widgets import thumbnails
from slide_sequencer.widgets.actions.dock import ReviewDock, tooltip
from slide_sequencer.widgets.joins import length
from slide_sequencer.widgets.marks import DOUBTFUL, MARK_SIZE, SELECTED
from slide_sequencer.widgets.strip.names import short_names

#: The room after each tile. The signs of its join lie there, and over the pictures' edges.
GUTTER = 6
#: The room around a picture, which the selection fills.
MARGIN = 2
#: The height of the letters that name a stain, in pixels.
STAIN_SIZE = 9
#: If more than this share of the faces are unsure, the Solver dock says so once, and no badge does.
FEW = 0.1


class OrderModel(QAbstractListModel):
    """One row for each entry of a result's order, gaps included."""

    def __init__(self, dock: ReviewDock) -> None:
        super().__init__(dock)
        self._dock = dock
        self.result: Result | None = None
        self.names: dict[SectionId, str] = {}
        self._rows = 0

    def show(self, result: Result | None) -> None:
        """Take a result. Rows are added or removed at the end, so that views keep their place."""
        rows = len(result.arrangement.order) if result else 0
        if rows < self._rows:
            self.beginRemoveRows(QModelIndex(), rows, self._rows - 1)
            self._rows = rows
            self.endRemoveRows()
        if result and not (self.result and self.result.series is result.series):
            self.names = short_names(result.series)
        self.result = result
        if rows > self._rows:
            self.beginInsertRows(QModelIndex(), self._rows, rows - 1)
            self._rows = rows
            self.endInsertRows()

    def section(self, row: int) -> Section | None:
        """Return the section in a row, or None for a gap."""
        entry = self.result.arrangement.order[row] if self.result else None
        return self.result.series.by_id[entry] if self.result and entry else None

    def stain(self, section: Section) -> str:
        """Return the stain to show for a section: none, unless there are several, or the user's."""
        result = self.result
        telling = result and (len(result.stain_names) > 1 or result.arrangement.stains)
        return result.stain(section.id) if result and telling else ""

    def rowCount(self, parent: QModelIndex | None = None) -> int:
        return 0 if parent is not None and parent.isValid() else self._rows

    def flags(self, index: QModelIndex) -> Qt.ItemFlag:
        return _FLAGS

    def data(self, index: QModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role not in (Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.ToolTipRole):
            return None
        section = self.section(index.row())
        name = section.name if section else self._gap_name(index.row())
        if role == Qt.ItemDataRole.DisplayRole or self.result is None:
            return name
        lines = [f"{index.row() + 1}: {name}"]
        if section:
            if stain := self.stain(section):
                by_hand = section.id in self.result.arrangement.stains
                lines.append(f"Stain: {stain}{', set by hand' if by_hand else ''}")
            lines += badges(self.result, section).values()
            scale = self.result.aligned_pose(section.id).scale
            if section.id in self.result.arrangement.placements:
                lines += [f"Scaled to {scale:.1%}"] * (abs(scale - 1) > 5e-4)
            elif scale != 1:
                scaled = "shown" if self.result.settings.aligned else "Aligned shows it"
                lines.append(f"Scanned at another magnification; {scaled} at {scale:.0%}")
        if join := self._dock.joins.after.get(index.row()):
            lines.append(f"Join to {join.right + 1}: {join.verdict}")
            if join.fit_error is not None:
                lines.append(f"Fit error: {length(self.result, join.fit_error)}")
        return tooltip("\n".join(lines))

    def _gap_name(self, row: int) -> str:
        if self.result and (owner := self.result.arrangement.places[row]):
            return f"Gap for {self.result.series.by_id[owner].name}, which is set aside"
        return "Gap for a lost section"


_FLAGS = Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable | Qt.ItemFlag.ItemIsDragEnabled


def badges(result: Result, section: Section) -> dict[str, str]:
    """Return the badges of a section, each with its meaning."""
    arrangement, found = result.arrangement, {}
    if section.id == arrangement.first:
        found["first"] = "Pinned as the first section"
    if section.id == arrangement.last:
        found["last"] = "Pinned as the last section"
    by_hand = section.id in arrangement.hand_poses
    few_unsure = len(result.unsure_faces) <= FEW * len(arrangement.placed)
    if result.aligned_pose(section.id).mirrored != arrangement.orientation.mirrored:
        shown = "shown" if by_hand or result.settings.aligned else "Aligned shows it"
        found["↔"] = f"Lies face down; {shown} mirrored"
    elif section.id in result.unsure_faces and not by_hand and few_unsure:
        found["↔?"] = "Too symmetric to tell whether it lies face down; left as scanned"
    if placement := arrangement.placements.get(section.id):
        others = ", with all beyond it" if placement.onward else ""
        found["✎→" if others else "✎"] = f"Aligned by hand{others}"
    elif by_hand:
        found["✎"] = "Pose set by hand"
    if any(section.id in each.sections for each in arrangement.landmarks):
        found["◎"] = "Has landmarks"
    if arrangement.is_locked(section.id):
        found["ref"] = "Locked as the reference"
    return found


class TileDelegate(QStyledItemDelegate):
    """Paints a thumbnail with its position, name and badges.

    Attributes
    ----------
    height
        Of a picture, in pixels.
    """

    def __init__(self, dock: ReviewDock, model: OrderModel) -> None:
        super().__init__(dock)
        self._dock, self._model = dock, model
        self._frame = QSizeF(1, 1)
        self.height = 80
        self.as_scanned = False

    def measure(self) -> None:
        """Choose one scale for all tiles, so that the tissue is seen to grow and shrink."""
        if (result := self._model.result) is None:
            return
        self._frame = thumbnails.usual_size(result, partial(self._pose, result))

    def text_height(self, widget: QWidget) -> int:
        """Return the height of a tile apart from its picture."""
        return widget.fontMetrics().height() + 2 * MARGIN

    def cell_size(self, widget: QWidget) -> QSize:
        """Return the size of a tile with its gutter."""
        width = round(self.height * self._aspect) + 2 * MARGIN + GUTTER
        return QSize(width, self.height + self.text_height(widget))

    def height_for(self, width: int) -> int:
        """Return the greatest `height` whose tiles, with their gutter, are no wider than this."""
        return int((width - 2 * MARGIN - GUTTER) / self._aspect)

    @property
    def _aspect(self) -> float:
        return min(max(self._frame.width() / self._frame.height(), 0.9), 1.1)

    def sizeHint(self, option: QStyleOptionViewItem, index: QModelIndex) -> QSize:
        return self.cell_size(option.widget)

    def paint(
        self, painter: QPainter | None, option: QStyleOptionViewItem, index: QModelIndex
    ) -> None:
        result, project = self._model.result, self._dock.project
        if painter is None or result is None or project is None:
            return
        row, section = index.row(), self._model.section(index.row())
        tile = QRectF(option.rect).adjusted(0, 0, -GUTTER, 0)
        tile.setHeight(self.cell_size(option.widget).height())  # Qt offers the view's height.
        box = QRectF(tile.x() + MARGIN, tile.y() + MARGIN, tile.width() - 2 * MARGIN, self.height)
        selected = bool(option.state & QStyle.StateFlag.State_Selected)
        ink = QColor("white") if selected else option.palette.text().color()
        painter.save()
        if selected:
            painter.fillRect(tile, QColor(SELECTED))
        if row == project.current:
            painter.setPen(QPen(option.palette.text().color(), 1))
            painter.drawRect(tile.adjusted(0, 0, -1, -1))
        if section is None:
            painter.setPen(QPen(ink, 1, Qt.PenStyle.DashLine))
            painter.drawRect(box.adjusted(2, 2, -3, -3))
            aside = result.arrangement.places[row] is not None
            painter.drawText(box, Qt.AlignmentFlag.AlignCenter, "set\naside" if aside else "gap")
        else:
            self._paint_section(painter, result, section, box)
        painter.setPen(ink)
        caption = QRectF(box.bottomLeft(), QPointF(box.right(), tile.bottom()))
        _paint_caption(painter, caption, row + 1, self._model.names[section.id] if section else "")
        painter.restore()

    def _pose(self, result: Result, section: SectionId) -> Pose:
        return Pose() if self.as_scanned else result.shown_pose(section)

    def _paint_section(
        self, painter: QPainter, result: Result, section: Section, box: QRectF
    ) -> None:
        pixels = max(box.width(), box.height()) * self._dock.devicePixelRatioF()
        warp = None if self.as_scanned else result.shown_warps.get(section.id)
        if picture := self._dock.thumbnails.get(section, pixels, warp):
            pose = self._pose(result, section.id)
            size = thumbnails.upright_size(result.series, section, pose).expandedTo(self._frame)
            view = thumbnails.fitted(thumbnails.around_centre(size), box)
            transform = thumbnails.placement(result.series, section, pose) * view
            thumbnails.paint_picture(painter, picture, transform, box)
        else:
            painter.fillRect(box, QColor(128, 128, 128, 60))
        left = box.left()
        for badge in badges(result, section):
            size = QSizeF(painter.fontMetrics().size(0, badge)) + QSizeF(6, 0)
            place = QRectF(QPointF(left, box.top()), size)
            painter.fillRect(place, QColor(40, 44, 52, 110 if badge == "↔?" else 220))
            painter.setPen(QColor("white"))
            painter.drawText(place, Qt.AlignmentFlag.AlignCenter, badge)
            left = place.right() + 1
        if stain := self._model.stain(section):
            _paint_stain(painter, box, stain)

    def paint_join(self, painter: QPainter, row: int, cell: QRect) -> None:
        """Paint the signs of the join after a row, once the tiles on both sides are painted."""
        join = self._dock.joins.after.get(row) if self._model.result else None
        if join is None:
            return
        gutter = QRectF(cell.right() + 1 - GUTTER, cell.top() + MARGIN, GUTTER, self.height)
        centre = gutter.center()
        if DOUBTFUL in join.marks:
            bar = QRectF(centre.x() - 1, gutter.top(), 2, gutter.height())
            painter.fillRect(bar, QColor(DOUBTFUL.color))
        for number, mark in enumerate(join.marks):
            offset = (number - (len(join.marks) - 1) / 2) * (MARK_SIZE + 4)
            mark.paint(painter, centre + QPointF(0, offset))


def _paint_stain(painter: QPainter, box: QRectF, stain: str) -> None:
    """Write a stain's name small and faint in the lower left corner of a picture."""
    painter.save()
    font = painter.font()
    font.setPixelSize(STAIN_SIZE)
    painter.setFont(font)
    metrics = painter.fontMetrics()
    text = metrics.elidedText(stain, Qt.TextElideMode.ElideMiddle, int(box.width()) - 4)
    place = QRectF(0, 0, metrics.horizontalAdvance(text) + 4, metrics.height())
    place.moveBottomLeft(box.bottomLeft())
    painter.fillRect(place, QColor(40, 44, 52, 150))
    painter.setPen(QColor("white"))
    painter.drawText(place, Qt.AlignmentFlag.AlignCenter, text)
    painter.restore()


def _paint_caption(painter: QPainter, box: QRectF, position: int, name: str) -> None:
    """Write the position in bold, and the end of the name, where names of a series differ."""
    plain, bold = painter.font(), painter.font()
    bold.setBold(True)
    painter.setFont(bold)
    painter.drawText(box, Qt.AlignmentFlag.AlignVCenter, str(position))
    rest = box.adjusted(painter.fontMetrics().horizontalAdvance(f"{position} "), 0, 0, 0)
    painter.setFont(plain)
    text = painter.fontMetrics().elidedText(name, Qt.TextElideMode.ElideLeft, int(rest.width()))
    painter.drawText(rest, Qt.AlignmentFlag.AlignVCenter, text)
