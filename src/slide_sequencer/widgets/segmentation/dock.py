"""The Segmentation dock: tissue masks, and slides that carry several sections."""

from napari import Viewer
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QTabWidget, QVBoxLayout

from slide_sequencer.model import Result
from slide_sequencer.widgets.base import ProjectWidget
from slide_sequencer.widgets.segmentation.masks import MasksPage
from slide_sequencer.widgets.segmentation.split import SplitPage
from slide_sequencer.widgets.workbench import find_dock, show_dock


class SegmentationWidget(ProjectWidget):
    """Two pages, each of which has its layers in the viewer only while it can be seen."""

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self.masks, self.split = MasksPage(), SplitPage(self.job)
        self.pages = QTabWidget()
        self.pages.addTab(self.masks, "Tissue masks")
        self.pages.addTab(self.split, "Split slides")
        layout = QVBoxLayout(self.body)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.pages)
        # Layers are added and removed only after napari has finished its own changes to them.
        self._soon = QTimer(self)
        self._soon.setSingleShot(True)
        self._soon.timeout.connect(self._update)
        self.pages.currentChanged.connect(self.on_project)
        self.split.accepted.connect(self._move_on)
        self.viewer.dims.events.ndisplay.connect(self.on_project)
        self.follow()

    def review_split(self) -> None:
        """Turn to the outlines of the sections on each slide."""
        self.pages.setCurrentWidget(self.split)

    def on_project(self) -> None:
        self._soon.start(0)

    on_current = on_front = on_project

    def on_result(self, previous: Result) -> None:
        self._soon.start(0)

    def _move_on(self) -> None:
        self.pages.setCurrentWidget(self.masks)
        if find_dock(self.viewer, "Solver"):
            show_dock(self.viewer, "Solver")

    def _update(self) -> None:
        shown = self.pages.currentWidget() if self.in_front else None
        pages: list[MasksPage | SplitPage] = [self.masks, self.split]
        for page in sorted(pages, key=lambda page: page is shown):
            page.follow(self.controller.tracker.view if page is shown else None)
