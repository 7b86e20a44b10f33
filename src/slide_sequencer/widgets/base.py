"""What every dock widget has in common."""

from napari import Viewer
from qtpy.QtCore import Qt
from qtpy.QtGui import QHideEvent, QResizeEvent, QShowEvent
from qtpy.QtWidgets import QDockWidget, QFrame, QScrollArea, QSizePolicy, QVBoxLayout, QWidget

from slide_sequencer.model import Result
from slide_sequencer.plugin.tracker import unwrap
from slide_sequencer.project import Project
from slide_sequencer.widgets.controller import controller_of
from slide_sequencer.widgets.notes import Notes
from slide_sequencer.widgets.welcome import Welcome
from slide_sequencer.widgets.worker import JobBar

#: A dock this many times as wide as it is high has no room for notes.
BAND = 2.5


class ProjectWidget(QWidget):
    """A dock that shows the viewer's active project, or how to open one.

    A subclass lays its controls out in `body`, overrides the ``on_`` methods that it needs, and
    ends its ``__init__`` with `follow`.

    Parameters
    ----------
    scroll
        Whether `body` scrolls when the dock is too small for it.

    Attributes
    ----------
    body
        Hidden while no series is open.
    job
        Runs the dock's long work, with a bar below `body`.
    in_front
        Whether the dock can be seen, so that it can put off costly drawing.
    """

    def __init__(self, napari_viewer: Viewer, *, scroll: bool = True) -> None:
        super().__init__()
        self.viewer: Viewer = unwrap(napari_viewer)
        self.controller = controller_of(self.viewer)
        self.in_front = False
        self.body = QWidget()
        self.job = JobBar()
        self._dock: QDockWidget | None = None
        self._welcome = Welcome(self.viewer)
        self._notes = Notes(self.viewer)
        self._page = _scrolling(self.body) if scroll else self.body
        # Or napari gives the dock's spare height to a spacer.
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(2, 2, 2, 2)
        layout.addWidget(self._notes)
        layout.addWidget(self._welcome, 1)
        layout.addWidget(self._page, 1)
        layout.addWidget(self.job)

    @property
    def project(self) -> Project | None:
        """The viewer's active project."""
        return self.controller.project

    def follow(self) -> None:
        """Start calling the ``on_`` methods, beginning with `on_project`."""
        self.controller.project_changed.connect(self._switch)
        self.controller.result_changed.connect(self.on_result)
        self.controller.current_changed.connect(self.on_current)
        self.controller.selection_changed.connect(self.on_selection)
        self.job.measuring.connect(self.controller.assessor.wait_for)
        self.controller.attend()
        self._switch()

    def on_project(self) -> None:
        """React to another `project`, or to None."""

    def on_result(self, previous: Result) -> None:
        """React to an edit, an undo, new settings or new scores. The series may be new too."""

    def on_current(self) -> None:
        """React to a new ``project.current``."""

    def on_selection(self) -> None:
        """React to a new ``project.selection``."""

    def on_front(self) -> None:
        """React to a change of `in_front`."""

    def showEvent(self, event: QShowEvent | None) -> None:
        super().showEvent(event)
        dock = dock_of(self)
        if dock is not None and dock is not self._dock:  # Qt shows the tabs behind, off screen
            self._dock = dock
            dock.visibilityChanged.connect(self._set_front)
        self._set_front(dock is None or dock.geometry().right() >= 0 or dock.isFloating())

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        self._notes.set_room(self.width() < BAND * self.height())

    def hideEvent(self, event: QHideEvent | None) -> None:
        super().hideEvent(event)
        self._set_front(False)

    def _set_front(self, in_front: bool) -> None:
        if in_front != self.in_front:
            self.in_front = in_front
            self.on_front()

    def _switch(self) -> None:
        pages = self._welcome, self._page
        hidden, shown = pages if self.project else reversed(pages)
        hidden.hide()  # First, or the dock grows to hold both.
        shown.show()
        self.on_project()


def dock_of(widget: QWidget | None) -> QDockWidget | None:
    """Return the dock that a widget lies in, if any."""
    while widget is not None and not isinstance(widget, QDockWidget):
        widget = widget.parentWidget()
    return widget


def _scrolling(body: QWidget) -> QScrollArea:
    area = QScrollArea()
    area.setWidget(body)
    area.setWidgetResizable(True)
    area.setFrameShape(QFrame.Shape.NoFrame)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    return area
