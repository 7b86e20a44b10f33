"""Which projects a viewer shows, and which of them is active."""

import weakref
from typing import Any

from napari.components import ViewerModel
from psygnal import Signal

from slide_sequencer.project import Project


class Tracker:
    """The projects of one viewer; get it with `tracker_of`."""

    project_changed = Signal()

    def __init__(self, viewer: ViewerModel) -> None:
        self._viewer = weakref.ref(viewer)
        self.project: Project | None = None

    def open(self, project: Project) -> None:
        """Show a project and make it the active one."""
        self.project = project
        self.project_changed.emit()


_trackers: weakref.WeakKeyDictionary[ViewerModel, Tracker] = weakref.WeakKeyDictionary()


def unwrap(value: Any) -> Any:
    """Return the viewer or layer behind the proxy that napari hands to plugins."""
    return getattr(value, "__wrapped__", value)


def tracker_of(viewer: ViewerModel) -> Tracker:
    """Return the viewer's one tracker."""
    viewer = unwrap(viewer)
    if viewer not in _trackers:
        _trackers[viewer] = Tracker(viewer)
    return _trackers[viewer]
