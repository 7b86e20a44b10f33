"""What a dock shows while no series is open."""

from functools import partial

from napari import Viewer
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QPushButton, QVBoxLayout, QWidget

from slide_sequencer.widgets import commands
from slide_sequencer.widgets.controller import controller_of
from slide_sequencer.widgets.dialogs import plain_label
from slide_sequencer.widgets.manual import show_manual
from slide_sequencer.widgets.notes import button_row
from slide_sequencer.widgets.recent import RecentMenu

INVITATION = "Open a folder of sections, or select a stack or several 2-D images among the layers."

_OPENERS = (
    ("Open folder…", "Open every image in a folder as one series", commands.open_folder),
    ("Open images…", "Open some files, or one file that holds a stack", commands.open_images),
    ("Open project…", "Open saved work or an order table", commands.open_project),
    ("Open sample", "Try the plugin on generated, shuffled sections", commands.open_sample),
)


class Welcome(QWidget):
    """The ways to open a series, and why the selected layers are none."""

    def __init__(self, viewer: Viewer) -> None:
        super().__init__()
        self._controller = controller_of(viewer)
        self.label = plain_label()
        self.label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        actions = [(text, tip, partial(command, viewer)) for text, tip, command in _OPENERS]
        layout = QVBoxLayout(self)
        layout.addStretch()
        layout.addWidget(self.label)
        rows = [button_row(pair) for pair in (actions[:2], actions[2:])]
        rows.append(button_row([("Manual", "Open the manual", lambda: show_manual(self))]))
        self.recent = QPushButton("Open recent")
        self.recent.setMenu(RecentMenu(viewer, self))
        rows[-1].layout().insertWidget(0, self.recent)
        for row in rows:
            row.setMinimumWidth(self.fontMetrics().horizontalAdvance("M" * 22))
            layout.addWidget(row, 0, Qt.AlignmentFlag.AlignHCenter)
        layout.addStretch()
        self._controller.notes_changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        self.label.setText(self._controller.tracker.problem or INVITATION)
