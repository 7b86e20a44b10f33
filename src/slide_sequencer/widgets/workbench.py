"""All the docks together, and the window that `slide-sequencer` opens."""

import gc
from pathlib import Path
from pkgutil import resolve_name

import napari
from napari import Viewer
from qtpy.QtCore import Qt, QTimer
from qtpy.QtWidgets import QMainWindow, QTabBar, QTabWidget, QWidget

from slide_sequencer.plugin.tracker import unwrap
from slide_sequencer.widgets import commands
from slide_sequencer.widgets.base import ProjectWidget, dock_of
from slide_sequencer.widgets.worker import let_draw

#: The class of each dock, in the order of the work.
DOCKS = {
    "Segmentation": "slide_sequencer.widgets.segmentation:SegmentationWidget",
    "Features": "slide_sequencer.widgets.features:FeaturesWidget",
    "Solver": "slide_sequencer.widgets.solver:SolverWidget",
    "Compare": "slide_sequencer.widgets.compare:CompareWidget",
    "Export": "slide_sequencer.widgets.export:ExportWidget",
    "Strip": "slide_sequencer.widgets.strip:StripWidget",
}
WINDOW_SIZE = 1440, 900
TABS_WIDTH = 380
STRIP_HEIGHT = 156


def find_dock(viewer: Viewer, name: str) -> ProjectWidget | None:
    """Return the widget of one of the `DOCKS`, if it is open."""
    kind, widgets = resolve_name(DOCKS[name]), unwrap(viewer).window.dock_widgets.values()
    return next((widget for widget in widgets if isinstance(widget, kind)), None)


def show_dock(viewer: Viewer, name: str) -> QWidget:
    """Open one of the `DOCKS`, or bring it to the front, and return its widget."""
    viewer = unwrap(viewer)
    widget = find_dock(viewer, name)
    if widget is None:
        widget, beside = resolve_name(DOCKS[name])(viewer), name != "Strip"
        # Under the name by which napari's Plugins menu knows it.
        dock = viewer.window.add_dock_widget(
            widget,
            name=f"{name} (Slide Sequencer)",
            area="right" if beside else "bottom",
            tabify=beside,
        )
        dock.setWindowTitle(name)
    dock_of(widget).show()
    dock_of(widget).raise_()
    return widget


def open_workbench(viewer: Viewer) -> dict[str, QWidget]:
    """Open all docks, the Strip below and the others as tabs, and return their widgets by name."""
    widgets = {name: show_dock(viewer, name) for name in DOCKS}
    solver, strip = dock_of(widgets["Solver"]), dock_of(widgets["Strip"])
    assert solver is not None
    assert strip is not None
    window = solver.parentWidget()
    assert isinstance(window, QMainWindow)
    window.setTabPosition(Qt.DockWidgetArea.RightDockWidgetArea, QTabWidget.TabPosition.North)
    let_draw()  # Docks can be given a size only once they have been laid out.
    window.resizeDocks([solver], [TABS_WIDTH], Qt.Orientation.Horizontal)
    window.resizeDocks([strip], [STRIP_HEIGHT], Qt.Orientation.Vertical)
    for tabs in window.findChildren(QTabBar):
        tabs.setDrawBase(False)  # napari's themes leave it white.
    solver.raise_()
    return widgets


class AllDocks(QWidget):
    """Opens all docks and goes, since the Plugins menu can list nothing but widgets."""

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__()
        self._viewer = unwrap(napari_viewer)
        self._timer = QTimer(self)
        self._timer.setSingleShot(True)
        self._timer.timeout.connect(self._make_way)
        self._timer.start(0)

    def _make_way(self) -> None:
        if self.parentWidget() is not None:
            self._viewer.window.remove_dock_widget(self)
        open_workbench(self._viewer)
        self.deleteLater()


def own_window() -> Viewer:
    """Return a new viewer with all docks, in a process that is ours to tune."""
    viewer = napari.Viewer(title="Slide Sequencer", show=False)
    viewer.show()
    window = dock_of(show_dock(viewer, next(iter(DOCKS)))).window()
    screen = window.screen().availableGeometry()
    if screen.width() <= WINDOW_SIZE[0] or screen.height() <= WINDOW_SIZE[1]:
        window.showMaximized()
    elif window.width() < WINDOW_SIZE[0] or window.height() < WINDOW_SIZE[1]:
        window.resize(*WINDOW_SIZE)
    let_draw()
    open_workbench(viewer)
    gc.collect()
    gc.freeze()  # Or each full collection would stall the window to go through all of napari.
    return viewer


def launch(path: Path | None = None) -> None:
    """Run napari with all docks, on a folder, stack, table or project file, or on the sample."""
    viewer = own_window()

    def start() -> None:
        if path is None:
            commands.open_sample(viewer)
        else:
            commands.open_paths(viewer, [Path(path)])

    QTimer.singleShot(0, start)
    napari.run()
