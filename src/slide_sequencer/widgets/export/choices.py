"""The Export dock's choices of cleaning, a region and one stain."""

from typing import Any

import numpy as np
from qtpy.QtCore import QObject, QTimer, Signal
from qtpy.QtWidgets import QCheckBox, QLineEdit
from superqt.utils import signals_blocked

from slide_sequencer.model import InputError
from slide_sequencer.plugin.figure import Sight
from slide_sequencer.plugin.region import RegionLayer
from slide_sequencer.plugin.view import SeriesView
from slide_sequencer.stack.volume import Crop, parse_crop
from slide_sequencer.widgets.buttons import button
from slide_sequencer.widgets.forms import choice


class Choices(QObject):
    """The controls for what of the stack is exported, and how clean. All start off for a series."""

    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._view: SeriesView | None = None
        self._region: RegionLayer | None = None
        self._canvas: tuple[int, ...] = ()
        self.tissue_only, self.even = QCheckBox("Tissue only"), QCheckBox("Even staining")
        self.tissue_only.setToolTip("Blank glass, dust, ink and padding")
        self.even.setToolTip("Remove the jumps in staining between sections; this changes values")
        self.region = QLineEdit()
        self.region.setPlaceholderText("Everything")
        self.region.setClearButtonEnabled(True)
        self.region.setToolTip("x, y, width and height, in the pixels of the stack at full size")
        self.draw_button = button(
            "Draw", "Drag a box on the stack, to export only that", self._draw
        )
        self.stain = choice({}, "The sections of other stains leave gaps, so that depths stay true")
        for signal in (self.tissue_only.toggled, self.even.toggled, self.stain.currentIndexChanged):
            signal.connect(self.changed)
        self.region.textChanged.connect(self._typed)

    def options(self) -> dict[str, Any]:
        """Return the keywords of `Export` for the controls that apply to the format.

        Raises
        ------
        InputError
            If the region is not four numbers.
        """
        text = self.region.text().strip() if self.region.isEnabled() else ""
        return {
            "tissue_only": self.tissue_only.isEnabled() and self.tissue_only.isChecked(),
            "even": self.even.isEnabled() and self.even.isChecked(),
            "crop": parse_crop(text) if text else None,
            "stain": self.chosen_stain,
        }

    def offer(self, takes: tuple[str, ...]) -> None:
        """Enable the controls of the options that a format takes."""
        for name in ("tissue_only", "even", "stain"):
            getattr(self, name).setEnabled(name in takes)
        for control in (self.region, self.draw_button):
            control.setEnabled("crop" in takes)

    def follow(self, view: SeriesView | None) -> None:
        """Show the choices for a series as it is now."""
        with signals_blocked(self), signals_blocked(self.stain):
            if view is not self._view:
                self.region.clear()
                self._close_region()
                self.tissue_only.setChecked(False)
                self.even.setChecked(False)
                self.stain.clear()
            self._view = view
            if view is not None:
                self._list_stains(view.project.result.stain_names)
                self._keep_region(view.planes.stack.shape[1:3])

    @property
    def chosen_stain(self) -> str | None:
        """The only stain to export, if there is one and the format can leave the others out."""
        return self.stain.currentData() if self.stain.isEnabled() else None

    @property
    def has_stains(self) -> bool:
        """Whether there is a stain to choose, or one that is chosen."""
        return self.stain.count() > 2 or self.stain.currentIndex() > 0

    @property
    def _crop(self) -> Crop | None:
        try:
            return parse_crop(self.region.text())
        except InputError:
            return None

    def _list_stains(self, stains: list[str]) -> None:
        chosen = self.stain.currentData()
        # A choice is never dropped in silence, for the export would then hold all stains.
        stains = [*stains, *([chosen] if chosen and chosen not in stains else [])]
        if [None, *stains] != [self.stain.itemData(at) for at in range(self.stain.count())]:
            self.stain.clear()
            for stain in (None, *stains):
                self.stain.addItem(stain or "All", stain)
            self.stain.setCurrentIndex(self.stain.findData(chosen) if chosen else 0)

    def _keep_region(self, canvas: tuple[int, ...]) -> None:
        """Keep the box where it is from the centre, about which the stack grows and shrinks."""
        before, self._canvas = self._canvas, canvas
        if (crop := self._crop) and before != canvas:
            down, across = (np.subtract(canvas, before) / 2).astype(int).tolist()
            self._take((crop[0] + across, crop[1] + down, *crop[2:]))
        elif crop:
            self._show_region()

    def _draw(self) -> None:
        if self._view is not None:
            self._view.figure.look(Sight.SECTIONS)
            if self._region is None:
                self._region = RegionLayer(self._view)
                self._region.drawn.connect(self._drawn)
            self._region.begin(self._crop)

    def _drawn(self, crop: Crop | None) -> None:
        QTimer.singleShot(0, lambda: self._take(crop))  # once napari's tool has finished

    def _take(self, crop: Crop | None) -> None:
        self.region.setText(",".join(map(str, crop or ())))
        self._show_region()

    def _typed(self) -> None:
        if self.region.text():
            self._show_region()
        else:
            self._close_region()
        self.changed.emit()

    def _show_region(self) -> None:
        if self._region is not None and self._region.view.layers:
            self._region.show(self._crop)

    def _close_region(self) -> None:
        region, self._region = self._region, None
        if region is not None:
            region.close()
