"""The Qt side of a viewer's projects: signals for the docks, background work and autosave."""

import weakref
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from napari.components import ViewerModel
from qtpy.QtCore import QObject, QTimer, Signal
from qtpy.QtWidgets import QApplication

from slide_sequencer.model import Result, Work
from slide_sequencer.plugin.tracker import run_now, tracker_of, unwrap
from slide_sequencer.project import Project
from slide_sequencer.project.autosave import Autosave, KeptWork, find_saved, find_unsaved
from slide_sequencer.project.recent import remember
from slide_sequencer.widgets import dialogs
from slide_sequencer.widgets.assessor import Assessor
from slide_sequencer.widgets.joins import Joins
from slide_sequencer.widgets.napari_private import around_screenshots, guard_removals
from slide_sequencer.widgets.screen import ScreenReader
from slide_sequencer.widgets.worker import Latest

#: Milliseconds without a stroke before the drawings are read from their layers.
DRAWING_PAUSE = 300


class Controller(QObject):
    """Passes on the signals of whichever project is active; get it with `controller_of`.

    Attributes
    ----------
    dismissed
        The notes that the user has closed.
    notes_changed
        Emitted when there may be something else to tell the user.
    """

    project_changed = Signal()
    result_changed = Signal(object)
    current_changed = Signal()
    selection_changed = Signal()
    notes_changed = Signal()

    def __init__(self, viewer: ViewerModel) -> None:
        super().__init__()
        guard_removals(viewer)
        self.tracker = tracker_of(viewer)
        self.project: Project | None = None
        self.assessor = Assessor(self)
        self.screen = ScreenReader(self)
        around_screenshots(viewer, self._sharp)
        self.autosaves: dict[Project, Autosave] = {}
        self.dismissed: set[object] = set()
        self._joins: tuple[Result, Joins] | None = None
        self._offers: dict[Project, list[KeptWork]] = {}
        self._runners: weakref.WeakKeyDictionary[object, Latest] = weakref.WeakKeyDictionary()
        self._named: weakref.WeakSet[object] = weakref.WeakSet()
        self._drawing_pause = QTimer(self)
        self._drawing_pause.setSingleShot(True)
        self._drawing_pause.setInterval(DRAWING_PAUSE)
        self._drawing_pause.timeout.connect(self._keep_drawings)
        QApplication.instance().aboutToQuit.connect(self._keep_drawings_now)
        self.tracker.drawn_on.connect(self._note_drawing)
        self.tracker.run = self._run
        self.tracker.project_changed.connect(self._switch)
        self.tracker.reviewed.connect(self._review)
        self._switch()
        self._keep_drawings()

    @property
    def joins(self) -> Joins:
        """Those of the active project's result, found once for all docks."""
        assert self.project is not None
        if self._joins is None or self._joins[0] is not self.project.result:
            self._joins = self.project.result, Joins(self.project.result)
        return self._joins[1]

    def attend(self) -> None:
        """Start the work that only docks show: scoring, and adopting other layers."""
        if not self.tracker.adopting:
            self.tracker.adopting = True
            self.assessor.follow(self.project)
            self.tracker.review()

    def unsaved(self) -> list[KeptWork]:
        """Return the unsaved work on series that are not open here, newest first."""
        in_use = {autosave.path for autosave in self.autosaves.values()}
        return [kept for kept in find_unsaved() if kept.path not in in_use]

    def offers(self) -> list[KeptWork]:
        """Return the work on the active series that was there when it was opened, newest first."""
        offers = self._offers.get(self.project, []) if self.project else []
        return [kept for kept in offers if kept.path.exists()]

    def withdraw_offers(self) -> None:
        """Offer the active series no more work, as some has been taken up."""
        if self.project:
            self._offers[self.project] = []
        self.notes_changed.emit()

    def dismiss(self, note: object) -> None:
        """Stop showing a note."""
        self.dismissed.add(note)
        self.notes_changed.emit()

    def _sharp(self) -> AbstractContextManager[None]:
        if self.tracker.view is not None:
            self.tracker.view.figure.finish()
        return self.screen.sharp()

    def _run(self, key: object, function: Callable[[Work], Any], on_done: Any) -> None:
        self._runners.setdefault(key, Latest(self)).start(function, on_done)

    def _note_drawing(self) -> None:
        self._drawing_pause.start()

    def _keep_drawings(self) -> None:
        for view in self.tracker.views:
            if view.followers.pending:
                view.keep_drawings(self._run)

    def _keep_drawings_now(self) -> None:
        for view in self.tracker.views:
            if view.followers.pending:
                view.keep_drawings(run_now, last=True)
        for autosave in self.autosaves.values():
            autosave.flush()

    def _switch(self) -> None:
        for project, action in ((self.project, "disconnect"), (self.tracker.project, "connect")):
            if project is not None:
                getattr(project.changed, action)(self._on_result)
                getattr(project.current_changed, action)(self._on_current)
                getattr(project.selection_changed, action)(self._on_selection)
        self.project, self._joins = self.tracker.project, None
        self._keep_work()
        self.assessor.follow(self.project if self.tracker.adopting else None)
        self.project_changed.emit()
        self.notes_changed.emit()

    def _review(self) -> None:
        self._keep_work()
        for view in self.tracker.views:
            for layer in () if view.provisional else view.layers:
                self.screen.serve(layer)
        if self.tracker.adopting:
            for layer in self.tracker.strays:
                if layer not in self._named:
                    self._named.add(layer)
                    dialogs.warn(f"The layer “{layer.name}” cannot follow when the order changes.")
        self.notes_changed.emit()

    def _keep_work(self) -> None:
        projects = [view.project for view in self.tracker.views]
        for project in set(self.autosaves).difference(projects):
            self.autosaves.pop(project).close()
            del self._offers[project]
        for project in set(projects).difference(self.autosaves):
            self._offers[project] = self._find_offers(project)
            folders = project.result.series.folders
            if path := project.path or (folders[0] if len(folders) == 1 else None):
                remember(path)
            self.autosaves[project] = Autosave(project, _warn_not_kept)

    def _find_offers(self, project: Project) -> list[KeptWork]:
        series = project.result.series
        in_use = {autosave.path for autosave in self.autosaves.values()}
        offers = [kept for kept in find_unsaved(series) if kept.path not in in_use]
        if project.path is None:
            offers += find_saved(series)
        elif project.path.exists():
            saved = project.path.stat().st_mtime
            offers = [kept for kept in offers if kept.time.timestamp() > saved]
        return sorted(offers, key=lambda kept: kept.time, reverse=True)

    def _on_result(self, previous: Result) -> None:
        assert self.project is not None
        self.assessor.note_change(previous)
        self.result_changed.emit(previous)
        if previous.series is not self.project.result.series:
            self.notes_changed.emit()

    def _on_current(self) -> None:
        self.current_changed.emit()

    def _on_selection(self) -> None:
        self.selection_changed.emit()


def _warn_not_kept(error: Exception) -> None:
    dialogs.warn(f"Edits cannot be kept automatically, so save them yourself. {error}")


_controllers: weakref.WeakKeyDictionary[ViewerModel, Controller] = weakref.WeakKeyDictionary()


def controller_of(viewer: ViewerModel) -> Controller:
    """Return the viewer's one controller."""
    viewer = unwrap(viewer)
    if viewer not in _controllers:
        _controllers[viewer] = Controller(viewer)
    return _controllers[viewer]
