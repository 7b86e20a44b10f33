"""The menu of what was last opened or saved."""

from napari import Viewer
from qtpy.QtGui import QAction
from qtpy.QtWidgets import QMenu, QWidget

from slide_sequencer.project.recent import recent
from slide_sequencer.widgets import commands


class RecentMenu(QMenu):
    """Lists them anew each time that it opens."""

    def __init__(self, viewer: Viewer, parent: QWidget) -> None:
        super().__init__("Open recent", parent)
        self._viewer = viewer
        self.aboutToShow.connect(self._fill)
        self.triggered.connect(self._open)

    def _fill(self) -> None:
        self.clear()
        for path in recent():
            self.addAction(f"{path.name}    ({path.parent})".replace("&", "&&")).setData(path)
        if self.isEmpty():
            self.addAction("Nothing yet").setEnabled(False)

    def _open(self, action: QAction) -> None:
        commands.open_paths(self._viewer, [action.data()])
