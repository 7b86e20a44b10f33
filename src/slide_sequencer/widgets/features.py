"""The Features dock: the shape features along the order, and the current section's HOG."""

from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np
from napari import Viewer
from qtpy.QtCore import QAbstractTableModel, QModelIndex, Qt
from qtpy.QtGui import QImage, QPixmap
from qtpy.QtWidgets import (
    QFormLayout,
    QHBoxLayout,
    QHeaderView,
    QLabel,
    QSpinBox,
    QTableView,
    QVBoxLayout,
)

from slide_sequencer.matching.canvas import SIDE, resize
from slide_sequencer.matching.framing import frame_series, read_canvas
from slide_sequencer.model import Array, InputError, Result, SectionId, Work
from slide_sequencer.solvers.published.hog import central_region, hog_picture
from slide_sequencer.solvers.published.hog_distances import SMALLEST_CELL
from slide_sequencer.solvers.published.shape import FEATURES
from slide_sequencer.solvers.published.shapes import section_shapes
from slide_sequencer.stack import Stack
from slide_sequencer.stack.survey import tissue_areas
from slide_sequencer.widgets.base import ProjectWidget
from slide_sequencer.widgets.buttons import button
from slide_sequencer.widgets.dialogs import plain_label
from slide_sequencer.widgets.export.quick import export_as
from slide_sequencer.widgets.worker import Latest

if TYPE_CHECKING:
    from slide_sequencer.widgets.plots.canvas import PlotCanvas

PICTURE_SIDE = 160
#: The pictures show this share of the canvas, whose rim is empty.
SHOWN_REGION = 0.75
PLOT_HEIGHT, TABLE_HEIGHT = 210, 100
_ROOT = QModelIndex()


class ShapeTable(QAbstractTableModel):
    """One row for each placed section, headed by its position."""

    def __init__(self) -> None:
        super().__init__()
        self.sections: tuple[SectionId, ...] = ()
        self._rows: list[list[str]] = []
        self._unit = ""

    def fill(self, result: Result, shapes: Array, areas: Array) -> None:
        """Show the (N, 4) features of a result's sections, and their areas in stack pixels."""
        self.beginResetModel()
        self._unit, texts = _in_units(areas, Stack(result).pixel_size)
        self.sections = result.arrangement.placed
        positions = (at for at, entry in enumerate(result.arrangement.order, 1) if entry)
        self._rows = [
            [str(position), section.name, *(f"{value:.3f}" for value in values), area]
            for position, section, values, area in zip(
                positions, result.sections, shapes, texts, strict=True
            )
        ]
        self.endResetModel()

    def rowCount(self, parent: QModelIndex = _ROOT) -> int:
        return len(self._rows)

    def columnCount(self, parent: QModelIndex = _ROOT) -> int:
        return 2 + len(FEATURES)

    def data(self, index: QModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        shown = role == Qt.ItemDataRole.DisplayRole
        return self._rows[index.row()][index.column() + 1] if shown else None

    def headerData(self, at: int, side: Qt.Orientation, role: int = 0) -> Any:
        if side == Qt.Orientation.Vertical:
            return self._rows[at][0] if role == Qt.ItemDataRole.DisplayRole else None
        name, meaning = [("Section", ""), *FEATURES.items(), (self._unit, "Area of the tissue")][at]
        if role == Qt.ItemDataRole.ToolTipRole:
            return meaning
        return name if role == Qt.ItemDataRole.DisplayRole else None


class FeaturesWidget(ProjectWidget):
    """Shows what the solvers ``som`` and ``hog-olp`` measure. It works only while in front."""

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self.plot: PlotCanvas | None = None
        self._shapes, self._pictures = Latest(self), Latest(self)
        self.status = plain_label()
        self.model = ShapeTable()
        self.table = QTableView()
        self.table.setModel(self.model)
        self.table.setMinimumHeight(TABLE_HEIGHT)
        self.table.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.table.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.table.setTextElideMode(Qt.TextElideMode.ElideLeft)
        self.table.setWordWrap(False)
        self.table.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 4)
        columns = self.table.horizontalHeader()
        columns.setDefaultSectionSize(self.fontMetrics().horizontalAdvance("0.000") + 14)
        columns.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        columns.setSectionResizeMode(1 + len(FEATURES), QHeaderView.ResizeMode.ResizeToContents)
        self.table.selectionModel().currentRowChanged.connect(self._go_to_row)

        self.section_picture, self.hog_picture = QLabel(), QLabel()
        self.section_picture.setToolTip("The current section as the solvers see it")
        self.hog_picture.setToolTip("Its histograms of oriented gradients (HOG)")
        pictures = QHBoxLayout()
        for label in (self.section_picture, self.hog_picture):
            label.setFixedSize(PICTURE_SIDE, PICTURE_SIDE)
            pictures.addWidget(label)
        self.cell_size = QSpinBox()
        self.cell_size.setRange(SMALLEST_CELL, SIDE // 4)
        self.cell_size.setValue(12)
        self.cell_size.setSuffix(" px")
        self.cell_size.setToolTip("For this picture only: HOG-OLP draws its own cell sizes")
        self.cell_size.valueChanged.connect(self._request_pictures)
        self.save_button = button("Save plot…", "Save the plot as PNG, SVG or PDF", self._save)
        self.table_button = button("Save table…", "Save the table as CSV", self._save_table)
        controls = QHBoxLayout()
        controls.addWidget(self.cell_size, 1)
        controls.addWidget(self.save_button)
        controls.addWidget(self.table_button)
        form = QFormLayout()
        form.addRow("HOG cell", controls)

        self._layout = QVBoxLayout(self.body)
        self._layout.setContentsMargins(2, 2, 2, 2)
        self._layout.addWidget(self.status)
        self._layout.addWidget(self.table, 1)
        self._layout.addLayout(pictures)
        self._layout.addLayout(form)
        self.follow()

    def on_project(self) -> None:
        self._show_status("Measuring the shapes…")
        self.on_front()

    def on_result(self, previous: Result) -> None:
        assert self.project is not None
        if _measured(previous) != _measured(self.project.result):
            self.on_front()

    def on_front(self) -> None:
        self._shapes.cancel()
        if self.project and self.in_front:
            result = self.project.result
            self._shapes.start(
                partial(_measure, result),
                partial(self._show_shapes, result),
                lambda error: self._show_status(str(error)),
            )
        self._request_pictures()

    def on_current(self) -> None:
        self._select_row()
        self._request_pictures()

    @property
    def _section(self) -> SectionId | None:
        return self.project.arrangement.order[self.project.current] if self.project else None

    def _show_status(self, text: str) -> None:
        """Show a text in place of the plot and the table, or those if it is empty."""
        self.status.setText(text)
        self.status.setVisible(bool(text))
        self.save_button.setEnabled(not text)
        self.table_button.setEnabled(not text)
        self.table.setVisible(not text)
        if self.plot:
            self.plot.setVisible(not text)

    def _show_shapes(self, result: Result, measured: tuple[Array, Array]) -> None:
        from slide_sequencer.widgets.plots.canvas import PlotCanvas
        from slide_sequencer.widgets.plots.figures import features_along_order

        shapes, areas = measured
        if self.plot is None:
            self.plot = PlotCanvas(self.viewer, font_size=7.5)
            self.plot.setFixedHeight(PLOT_HEIGHT)
            self._layout.insertWidget(1, self.plot)
        self.plot.show_drawing(lambda figure: features_along_order(figure, result, shapes))
        self.model.fill(result, shapes, areas)
        self._show_status("")
        self._select_row()

    def _select_row(self) -> None:
        if self._section in self.model.sections:
            self.table.selectRow(self.model.sections.index(self._section))

    def _go_to_row(self, index: QModelIndex) -> None:
        if self.project and index.isValid() and self.model.sections[index.row()] != self._section:
            self.project.go_to_section(self.model.sections[index.row()])

    def _request_pictures(self) -> None:
        self._pictures.cancel()
        if self.project and self.in_front and self._section:
            draw = partial(_pictures, self.project.result, self._section, self.cell_size.value())
            self._pictures.start(draw, self._show_pictures, lambda _: self._clear_pictures())
        else:
            self._clear_pictures()

    def _clear_pictures(self) -> None:
        self.section_picture.clear()
        self.hog_picture.clear()

    def _show_pictures(self, pictures: tuple[Array, Array]) -> None:
        ratio = self.devicePixelRatioF()
        side = round(PICTURE_SIDE * ratio)
        for label, picture in zip((self.section_picture, self.hog_picture), pictures, strict=True):
            grey = np.clip(255 * resize(picture, side), 0, 255).astype(np.uint8)
            image = QImage(grey.data, side, side, side, QImage.Format.Format_Grayscale8).copy()
            image.setDevicePixelRatio(ratio)
            label.setPixmap(QPixmap.fromImage(image))

    def _save(self) -> None:
        if self.plot:
            self.plot.save("features")

    def _save_table(self) -> None:
        export_as(self, "table", "features.csv", "CSV (*.csv)", format="features")


def _in_units(areas: Array, pixel_size: float | None) -> tuple[str, list[str]]:
    """Return a unit that suits areas in pixels, and their text in it."""
    areas, unit = areas * (pixel_size or 1) ** 2, "µm²" if pixel_size else "px²"
    if pixel_size and areas.max(initial=0) >= 1e5:
        return "mm²", [f"{area / 1e6:.3f}" for area in areas]
    return unit, [f"{area:.{1 if pixel_size else 0}f}" for area in areas]


def _measured(result: Result) -> tuple[object, ...]:
    """Return all that the features depend on."""
    arrangement, settings = result.arrangement, result.settings
    masks = arrangement.masks, settings.mask, settings.channel
    return id(result.series), arrangement.order, masks, result.poses, result.pixel_size


def _measure(result: Result, work: Work) -> tuple[Array, Array]:
    import_module("slide_sequencer.widgets.plots.figures")  # slow, so not on the GUI thread
    areas = np.array(list(tissue_areas(result, work=work).values()))
    return section_shapes(result, result.sections, work=work), areas


def _pictures(
    result: Result, section: SectionId, cell_size: int, work: Work
) -> tuple[Array, Array]:
    frames, unreadable = frame_series(result, work)
    if section in unreadable:
        raise InputError(unreadable[section])
    canvas, weight = read_canvas(frames[section])
    image = central_region(canvas * weight, SHOWN_REGION)
    return image, hog_picture(image, cell_size)
