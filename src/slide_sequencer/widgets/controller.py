"""The Qt side of a viewer's active project."""

import weakref

from napari.components import ViewerModel
from qtpy.QtCore import QObject, Signal

from slide_sequencer.plugin.tracker import tracker_of, unwrap
from slide_sequencer.project import Project


class Controller(QObject):
    """Passes on the signals of whichever project is active; get it with `controller_of`."""

    project_changed = Signal()
    result_changed = Signal(object)
    current_changed = Signal()
    selection_changed = Signal()

    def __init__(self, viewer: ViewerModel) -> None:
        super().__init__()
        self.tracker = tracker_of(viewer)
        self.project: Project | None = None
        self.tracker.project_changed.connect(self._switch)
        self._switch()

    def _switch(self) -> None:
        for project, action in ((self.project, "disconnect"), (self.tracker.project, "connect")):
            if project is not None:
                getattr(project.changed, action)(self._on_result)
                getattr(project.current_changed, action)(self._on_current)
                getattr(project.selection_changed, action)(self._on_selection)
        self.project = self.tracker.project
        self.project_changed.emit()

    def _on_result(self, previous: object) -> None:
        self.result_changed.emit(previous)

    def _on_current(self) -> None:
        self.current_changed.emit()

    def _on_selection(self) -> None:
        self.selection_changed.emit()


_controllers: weakref.WeakKeyDictionary[ViewerModel, Controller] = weakref.WeakKeyDictionary()


def controller_of(viewer: ViewerModel) -> Controller:
    """Return the viewer's one controller."""
    viewer = unwrap(viewer)
    if viewer not in _controllers:
        _controllers[viewer] = Controller(viewer)
    return _controllers[viewer]
