"""The page of the Segmentation dock that shows, adjusts and paints the tissue masks."""

from dataclasses import replace
from functools import cache, partial

import cv2
import numpy as np
from qtpy.QtCore import QSize, Qt, QTimer
from qtpy.QtWidgets import QGridLayout, QSlider, QVBoxLayout, QWidget

from slide_sequencer.model import Array, InputError, MaskSettings, Result, Section, edits
from slide_sequencer.plugin.mask_layer import ADDED, ERASED, MaskLayer
from slide_sequencer.plugin.view import SeriesView
from slide_sequencer.readers.masks import tissue_masks
from slide_sequencer.stack import Stack
from slide_sequencer.widgets import dialogs
from slide_sequencer.widgets.buttons import button, tool_button
from slide_sequencer.widgets.segmentation.gallery import Gallery
from slide_sequencer.widgets.segmentation.settings import SettingsForm
from slide_sequencer.widgets.worker import Latest


class MasksPage(QWidget):
    """The mask settings, the brush, and all masks at a glance."""

    def __init__(self) -> None:
        super().__init__()
        self.overlay: MaskLayer | None = None
        self._preview = Latest(self)
        self._listed: object = None
        self._committer = QTimer(self)
        self._committer.setSingleShot(True)
        self._committer.timeout.connect(self._commit)
        self.form = SettingsForm()
        self.form.changed.connect(self._change_settings)
        self.tools = {
            label: tool_button(text, tooltip, partial(self._take_up, label))
            for label, text, tooltip in (
                (ERASED, "Erase", "Paint out a mark or control tissue; every solver ignores it"),
                (ADDED, "Add", "Paint in tissue that the mask missed"),
            )
        }
        self.brush = QSlider(Qt.Orientation.Horizontal)
        self.brush.setRange(1, 30)
        self.brush.setValue(8)
        self.brush.setToolTip("Brush size")
        self.brush.valueChanged.connect(self._size_brush)
        self.erase_all = button(
            "Erase on all",
            "Erase the same part of every image, as for control tissue on each slide",
            self._erase_on_all,
        )
        self.clear = button(
            "Clear", "Remove the brush strokes from the selected sections", self._clear
        )
        self.defaults = button("Defaults", "Return to the default mask settings", self._reset)
        self.gallery = Gallery(QSize(80, 60))
        self.gallery.currentRowChanged.connect(self._go_to)

        grid = QGridLayout()
        rows = (*self.tools.values(), self.brush), (self.erase_all, self.clear, self.defaults)
        for row, widgets in enumerate(rows):
            for column, widget in enumerate(widgets):
                grid.addWidget(widget, row, column)
                grid.setColumnStretch(column, 1)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(4, 6, 4, 4)
        layout.addWidget(self.form)
        layout.addLayout(grid)
        layout.addWidget(self.gallery, 1)

    def follow(self, view: SeriesView | None) -> None:
        """Bring the page and its layer up to date with a series; None removes the layer."""
        if self.overlay and self.overlay.view is not view:
            self._preview.cancel()
            self.overlay.remove()
            self.overlay = self._listed = None
            self._show_tool()
        if view is None:
            return
        if self.overlay is None:
            self.overlay = MaskLayer(view)
            self.overlay.tool_changed.connect(self._show_tool)
            self.overlay.stroked.connect(self._after_stroke)
        result, overlay = view.project.result, self.overlay
        self._list(view.planes.stack)
        current = result.arrangement.order[view.project.current]
        edit = result.arrangement.masks.get(current or "")
        self.erase_all.setEnabled(edit is not None and bool((edit.strokes(edit.shape) < 0).any()))
        self.clear.setEnabled(bool(result.arrangement.masks))
        self.gallery.mark(result.arrangement.placed.index(current) if current else -1)
        self._preview.cancel()
        if view.viewer.dims.ndisplay == 3:
            overlay.remove()
        elif current is None:
            overlay.clear()
        else:
            section = result.series.by_id[current]
            self._preview.start(
                lambda work: tissue_masks(result, [section], work=work)[0],
                lambda mask: self._show_mask(overlay, result, section, mask),
                partial(self._show_no_mask, overlay),
            )

    def _list(self, stack: Stack) -> None:
        result = stack.result
        arrangement, settings = result.arrangement, result.settings
        shown = settings.mask, settings.channel, settings.looks
        state = result.series, arrangement.order, arrangement.masks, shown
        if state != self._listed:
            self._listed = state
            self.form.show_settings(result)
            self.defaults.setEnabled(settings.mask != MaskSettings())
            positions = [str(n) for n, section in enumerate(arrangement.order, 1) if section]
            self.gallery.set_sections(result.sections, positions, partial(_contours, result), stack)

    def _show_mask(self, overlay: MaskLayer, start: Result, section: Section, mask: Array) -> None:
        now = overlay.view.project.result
        if overlay.view.layers and (now.series, now.arrangement) == (
            start.series,
            start.arrangement,
        ):
            overlay.show(section, mask)
            self._size_brush()

    def _show_no_mask(self, overlay: MaskLayer, error: Exception) -> None:
        overlay.clear()
        if not isinstance(error, InputError):  # The stack reports an unreadable file.
            dialogs.report(error)

    def _after_stroke(self) -> None:
        self._committer.start(0)

    def _commit(self) -> None:
        if self.overlay:
            self.overlay.commit()
            self.follow(self.overlay.view)

    def _change_settings(self) -> None:
        if self.overlay:
            self.overlay.view.project.update_settings(**self.form.chosen())

    def _reset(self) -> None:
        if self.overlay:
            self.overlay.view.project.update_settings(mask=MaskSettings())

    def _take_up(self, label: int) -> None:
        if self.overlay:
            self.overlay.tool = label if self.tools[label].isChecked() else None
        self._show_tool()

    def _show_tool(self) -> None:
        for label, tool in self.tools.items():
            tool.setChecked(self.overlay is not None and self.overlay.tool == label)

    def _size_brush(self) -> None:
        if self.overlay:
            layer = self.overlay.layer
            layer.brush_size = max(1, round(self.brush.value() * max(layer.data.shape) / 100))

    def _go_to(self, row: int) -> None:
        if self.overlay and row >= 0:
            project = self.overlay.view.project
            project.go_to(project.arrangement.order.index(project.arrangement.placed[row]))

    def _erase_on_all(self) -> None:
        if self.overlay:
            project = self.overlay.view.project
            arrangement = project.arrangement
            erase = cache(arrangement.masks[arrangement.order[project.current] or ""].erased_from)
            masks = {s: erase(arrangement.masks.get(s)) for s in project.result.series.by_id}
            project.commit("Erase on all sections", replace(arrangement, masks=masks))

    def _clear(self) -> None:
        if self.overlay:
            project = self.overlay.view.project
            chosen = (
                project.selection if project.current in project.selection else [project.current]
            )
            project.commit("Clear strokes", edits.paint_mask(project.arrangement, chosen, None))


def _contours(result: Result, section: Section) -> list[Array]:
    (mask,) = tissue_masks(result, [section])
    found, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    return [(contour.reshape(-1, 2) + 0.5) / mask.shape[::-1] for contour in found]
