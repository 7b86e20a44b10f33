"""The offer to split slides that seem to carry several sections."""

from typing import cast
from weakref import WeakSet

from napari import Viewer
from qtpy.QtWidgets import QFrame, QGridLayout

from slide_sequencer.model import Series
from slide_sequencer.plugin.tracker import unwrap
from slide_sequencer.project import Project
from slide_sequencer.readers.split import seems_split
from slide_sequencer.widgets.buttons import button
from slide_sequencer.widgets.controller import controller_of
from slide_sequencer.widgets.dialogs import plain_label
from slide_sequencer.widgets.marks import DOUBTFUL
from slide_sequencer.widgets.segmentation import SegmentationWidget
from slide_sequencer.widgets.workbench import show_dock
from slide_sequencer.widgets.worker import Latest


class SplitOffer(QFrame):
    """A banner that follows the active project, and shows until the user has chosen."""

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__()
        self._viewer = unwrap(napari_viewer)
        self._controller = controller_of(self._viewer)
        self._series: Series | None = None
        self._declined: WeakSet[Project] = WeakSet()
        self._look = Latest(self)
        self.review = button("Split…", "See the outlines of the sections first", self._review)
        self.decline = button("Keep whole", "Treat each image as one section", self._decline)
        self.setStyleSheet(f"SplitOffer {{ border: 1px solid {DOUBTFUL.color}; }}")
        layout = QGridLayout(self)
        layout.addWidget(
            plain_label("These slides seem to carry several sections each."), 0, 0, 1, 2
        )
        layout.addWidget(self.review, 1, 0)
        layout.addWidget(self.decline, 1, 1)
        self._controller.project_changed.connect(self._update)
        self._controller.result_changed.connect(self._update)
        self.hide()
        self._update()

    def _update(self, *_: object) -> None:
        project = self._controller.project
        series = project.result.series if project and project not in self._declined else None
        if series is not self._series:
            self._series = series
            self._look.cancel()
            self.hide()
            if series is not None:
                self._look.start(lambda work: seems_split(series, work=work), self.setVisible)

    def _review(self) -> None:
        cast(SegmentationWidget, show_dock(self._viewer, "Segmentation")).review_split()

    def _decline(self) -> None:
        if project := self._controller.project:
            self._declined.add(project)
        self._update()
