"""The Strip dock, which lays out its parts and keeps them in step with the project."""

from dataclasses import replace
from typing import cast
from weakref import WeakSet

from napari import Viewer
from qtpy.QtCore import QPoint, QSize, Qt
from qtpy.QtGui import QKeyEvent
from qtpy.QtWidgets import (
    QApplication,
    QDockWidget,
    QHBoxLayout,
    QMainWindow,
    QSplitter,
    QVBoxLayout,
    QWidget,
)

from slide_sequencer.model import InputError, Join, Result, SectionId, Work, edits
from slide_sequencer.ordering import place
from slide_sequencer.project import Project
from slide_sequencer.widgets import dialogs, workbench
from slide_sequencer.widgets.actions import figure, gestures, prompts
from slide_sequencer.widgets.actions.dock import ReviewDock
from slide_sequencer.widgets.actions.table import CONTEXT_MENU
from slide_sequencer.widgets.by_hand import HandPanel
from slide_sequencer.widgets.compare import CompareWidget
from slide_sequencer.widgets.cover import canvas_beside
from slide_sequencer.widgets.joins import counted
from slide_sequencer.widgets.strip.bar import Bar
from slide_sequencer.widgets.strip.fit_bar import FitBar
from slide_sequencer.widgets.strip.side_view import SideView
from slide_sequencer.widgets.strip.trace import Trace
from slide_sequencer.widgets.strip.tray import Tray
from slide_sequencer.widgets.strip.view import LARGEST, SMALLEST, StripView
from slide_sequencer.widgets.worker import Task

#: Each step of zoom changes the thumbnails by this factor.
ZOOM_STEP = 1.25
#: The grid opens with room for this many rows, of pictures this many pixels high.
GRID_ROWS, GRID_TILE = 4, 48


class StripWidget(ReviewDock):
    """Thumbnails in order, to select, drag and correct.

    Attributes
    ----------
    options
        The names of the View menu's switches that are on.
    by_hand
        The panel for aligning by hand, once it has been asked for.
    """

    NAME = "Strip"

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self.options = {"side_view"}
        self.by_hand: HandPanel | None = None
        self.view = StripView(self)
        self.fit_bar = FitBar(self)
        self.trace = Trace(self)
        self.side_view = SideView(self)
        self.tray = Tray(self, self.view)
        self.bar = Bar(self)
        self.context_menu = self.menu(CONTEXT_MENU)
        self._syncing = False
        self._row_height = 0
        self._seen_fits: set[Join] = set()
        self._asked_depth: WeakSet[Project] = WeakSet()
        self._lay_out()
        self._connect()
        self.follow()

    def sizeHint(self) -> QSize:
        return QSize(1000, workbench.STRIP_HEIGHT)

    def toggle(self, option: str) -> None:
        """Turn one of `options` on or off."""
        self.options ^= {option}
        self.side_view.setVisible("side_view" in self.options)
        self.side_view.across = "cut_across" in self.options
        self.view.tiles.as_scanned = "as_scanned" in self.options
        if option == "grid":
            self._set_grid("grid" in self.options)
        self._show_result()

    @property
    def alignment(self) -> str:
        """Off, Rigid or Elastic."""
        if self.project is None or not self.project.result.settings.aligned:
            return "Off"
        return "Elastic" if self.project.result.settings.elastic else "Rigid"

    @property
    def is_by_hand(self) -> bool:
        """Whether `by_hand` is open."""
        return self.by_hand is not None and not self.by_hand.isHidden()

    def toggle_aligned(self) -> None:
        """Switch between Off and the last `alignment`."""
        if self.project is not None:
            last = "Elastic" if self.project.result.settings.elastic else "Rigid"
            self.set_alignment(last if self.alignment == "Off" else "Off")

    def toggle_by_hand(self) -> None:
        """Open the current section for aligning by hand, in place of the canvas, or close it."""
        canvas = canvas_beside(self)
        if self.project is None or canvas is None:
            return
        if self.by_hand is None:
            self.by_hand = HandPanel(self.viewer, canvas)
            self.by_hand.closed.connect(self._back_from_hand)
            self.by_hand.shown.connect(self._show_fit)
            self.destroyed.connect(self.by_hand.deleteLater)
        if self.is_by_hand:
            self.by_hand.leave()
            return
        figure.of(self).keep_aligned()  # Or nothing would show of the corrections.
        self.project.go_to(self.project.current)
        compare = workbench.find_dock(self.viewer, "Compare")
        if isinstance(compare, CompareWidget):
            compare.pictures.set_large(False)
        self.by_hand.open("Next" if compare and compare.in_front else "Previous")

    def go_to_worst_fit(self) -> None:
        """Show the join with the largest fit error that has not been shown yet."""
        worst = self.joins.worst_fits
        if self.project is None or not worst:
            return
        if self._seen_fits.issuperset(each.join for each in worst):
            self._seen_fits.clear()
        shown = next(each for each in worst if each.join not in self._seen_fits)
        self._seen_fits.add(shown.join)
        if self.by_hand and self.is_by_hand:
            self.project.go_to(shown.right)
            self.by_hand.open("Previous")
        else:
            self.project.go_to(shown.left)
            cast(CompareWidget, workbench.show_dock(self.viewer, "Compare")).show_overlay()

    def set_alignment(self, mode: str) -> None:
        """Choose the `alignment`; the first time, ask for lengths that are unknown."""
        if (project := self.project) is None:
            return
        self._seen_fits.clear()
        elastic = project.result.settings.elastic if mode == "Off" else mode == "Elastic"
        project.update_settings(aligned=mode != "Off", elastic=elastic)
        if mode != "Off":
            figure.of(self).keep_aligned()
        known = project.result.spacing and project.result.pixel_size
        if project.result.settings.aligned and not known and project not in self._asked_depth:
            self._asked_depth.add(project)
            prompts.calibration(self, project, cancel="Skip")

    def zoom(self, steps: float) -> None:
        view = self.view
        view.tile_height = min(max(round(view.tiles.height * ZOOM_STEP**steps), SMALLEST), LARGEST)
        needed = view.tile_height + view.tiles.text_height(view)
        if needed > view.viewport().height() or not view.isWrapping():
            self._make_room(needed)
        view.fit()

    def bring_back(self) -> None:
        """Put the sections selected in the tray into their gaps, or else at their best places."""
        project, sections = self.project, self.tray.chosen()
        if project is None or not sections:
            return
        self.view.setFocus()
        if project.arrangement.gaps.keys() >= set(sections):
            gestures.bring_back(project, sections, None)
            return

        def work(result: Result, work: Work) -> Result:
            for section in (result.series.by_id[section] for section in sections):
                if section.problem:
                    raise InputError(f"{section.name} cannot go into the stack: {section.problem}")
            filled = edits.bring_back(result.arrangement, sections)
            rest = [section for section in sections if section in filled.aside]
            result = replace(result, arrangement=filled)
            return place(result, rest, work=work)

        label = f"Bring back {counted(len(sections), 'section')}"
        self.job.edit(project, label, work, lambda _: gestures.show(project, sections))

    def on_project(self) -> None:
        super().on_project()
        self._seen_fits.clear()
        self._show_result()
        self.on_current()

    def on_result(self, previous: Result) -> None:
        super().on_result(previous)
        self._show_result()

    def on_current(self) -> None:
        super().on_current()
        self._show_selection()
        # A tile that is pressed must not slide away under the pointer.
        pressed = self._syncing and QApplication.mouseButtons() != Qt.MouseButton.NoButton
        if self.project is not None and not pressed:
            self.view.reveal(self.project.current)
        self._show_fit()
        self._repaint()

    def on_selection(self) -> None:
        super().on_selection()
        self._show_selection()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape and self.is_by_hand:
            self.toggle_by_hand()
        else:
            super().keyPressEvent(event)

    def _lay_out(self) -> None:
        splitter = QSplitter()
        splitter.addWidget(self.view)
        splitter.addWidget(self.side_view)
        splitter.setChildrenCollapsible(False)
        splitter.setStretchFactor(0, 1)
        stack = QVBoxLayout()
        stack.addWidget(splitter, 1)
        below = QHBoxLayout()
        below.addWidget(self.trace, 1)
        below.addWidget(self.fit_bar)
        stack.addLayout(below)
        tray = QVBoxLayout()
        tray.addWidget(self.tray.title)
        tray.addWidget(self.tray)
        middle = QHBoxLayout()
        middle.addLayout(stack, 1)
        middle.addLayout(tray)
        layout = QVBoxLayout(self.body)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(3)
        layout.addWidget(self.bar)
        layout.addLayout(middle, 1)
        self.setFocusProxy(self.view)

    def _connect(self) -> None:
        view, tray = self.view, self.tray
        view.drag_sources.append(tray)
        view.selectionModel().currentChanged.connect(self._take_current)
        view.selectionModel().selectionChanged.connect(self._take_selection)
        # The drop will outdate the scores, and would have to share the interpreter with their work.
        view.dragging.connect(self.controller.assessor.hold)
        view.dropped.connect(self._drop_in_strip)
        view.zoomed.connect(self.zoom)
        view.scrolled.connect(self._show_scrolling)
        view.doubleClicked.connect(self._show_compare)
        view.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        view.customContextMenuRequested.connect(self._show_context_menu)
        tray.dropped.connect(self.action["set_aside"].trigger)
        tray.doubleClicked.connect(self.action["bring_back"].trigger)
        tray.itemSelectionChanged.connect(self.update_actions)
        tray.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        tray.addAction(self.action["bring_back"])
        self.bar.find_box.found.connect(self._show_found)
        self.bar.find_box.left.connect(view.setFocus)
        self.thumbnails.ready.connect(self._repaint)

    def _show_result(self) -> None:
        result = self.project.result if self.project else None
        self._syncing = True
        self.view.order.show(result)
        self._syncing = False
        if result is None:
            return
        self.view.tiles.measure()
        self.view.fit()
        self.tray.show_result(result)
        self.trace.redraw()
        self.bar.show_count(self.joins)
        self.bar.show_alignment(self.alignment)
        self._show_fit()
        self._show_selection()
        self._repaint()

    def _show_selection(self) -> None:
        if self.project is not None and not self._syncing:
            self._syncing = True
            self.view.select(self.project.current, self.project.selection)
            self._syncing = False

    def _take_current(self) -> None:
        self._tell("current", self.view.currentIndex().row())

    def _take_selection(self) -> None:
        self._tell("selection", self.view.selected_rows())

    def _tell(self, attribute: str, value: object) -> None:
        """Pass what the user did in the view to the project, and do not echo it back."""
        if self.project is not None and not self._syncing:
            self._syncing = True
            try:
                setattr(self.project, attribute, value)
            finally:
                self._syncing = False

    def _repaint(self) -> None:
        for widget in (self.view.viewport(), self.tray.viewport(), self.trace, self.side_view):
            widget.update()

    def _show_scrolling(self) -> None:
        self.trace.show_in_view(self.view.visible_rows())

    def _show_fit(self) -> None:
        if self.project is not None:
            pair = self.by_hand.marker.pair if self.by_hand and self.is_by_hand else ()
            self.fit_bar.show_join(pair[0] if pair else self.project.current)

    def _back_from_hand(self) -> None:
        self._show_fit()
        self.update_actions()
        self.view.setFocus()

    def _show_compare(self) -> None:
        workbench.show_dock(self.viewer, "Compare")

    def _show_context_menu(self, point: QPoint) -> None:
        self.context_menu.popup(self.view.viewport().mapToGlobal(point))

    def _show_found(self, section: SectionId) -> None:
        if self.project is None:
            return
        if section in self.project.arrangement.aside:
            self.tray.choose(section)
        else:
            gestures.show(self.project, [section])

    def _drop_in_strip(self, source: QWidget, boundary: int) -> None:
        if self.project is None:
            return
        Task.give_way()
        try:
            if source is self.tray:
                gestures.bring_back(self.project, self.tray.chosen(), boundary)
            else:
                gestures.move(self.project, gestures.chosen(self.project), boundary)
        except InputError as error:
            dialogs.report(error)
        self.view.setFocus()

    def _set_grid(self, grid: bool) -> None:
        view = self.view
        if grid:
            self._row_height = view.viewport().height()
        view.tile_height = GRID_TILE if grid else None
        view.set_grid(grid)
        self._make_room(GRID_ROWS * view.gridSize().height() if grid else self._row_height)
        view.reveal(view.currentIndex().row())

    def _make_room(self, height: int) -> None:
        """Resize the dock so that the thumbnails get a height, but leave room for the canvas."""
        dock, window = self.parentWidget(), self.window()
        if isinstance(dock, QDockWidget) and isinstance(window, QMainWindow):
            wanted = dock.height() + height - self.view.viewport().height()
            window.resizeDocks([dock], [min(wanted, window.height() // 2)], Qt.Orientation.Vertical)
