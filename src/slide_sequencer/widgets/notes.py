"""The notes at the top of a dock: work to restore, how files were read, layers left behind."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

from napari import Viewer
from qtpy.QtWidgets import QFrame, QVBoxLayout, QWidget

from slide_sequencer.plugin.io import SAMPLE_NAME
from slide_sequencer.project.sections import can_regroup
from slide_sequencer.widgets import commands
from slide_sequencer.widgets.buttons import button
from slide_sequencer.widgets.controller import Controller, controller_of
from slide_sequencer.widgets.dialogs import plain_label
from slide_sequencer.widgets.forms import row

Action = tuple[str, str, Callable[[], object]]
"""A button's text, its tooltip and what it does."""


class _Note(NamedTuple):
    key: object
    text: str
    actions: tuple[Action, ...] = ()


class Notes(QFrame):
    """Shows the most pressing note until it is closed, and is hidden while there is none."""

    def __init__(self, viewer: Viewer) -> None:
        super().__init__()
        self._viewer, self._controller = viewer, controller_of(viewer)
        self._shown: object = None
        self._room = True
        self.setObjectName("notes")
        self.setStyleSheet("#notes { border: 1px solid #d9a400; border-radius: 3px; }")
        self.label = plain_label()
        self._buttons = QWidget()
        layout = QVBoxLayout(self)
        layout.setContentsMargins(6, 4, 6, 4)
        layout.addWidget(self.label)
        layout.addWidget(self._buttons)
        self.hide()
        self._controller.notes_changed.connect(self._refresh)
        self._refresh()

    def set_room(self, room: bool) -> None:
        """Say whether the dock has room for notes."""
        self._room = room
        self.setVisible(room and self._shown is not None)

    def _refresh(self) -> None:
        controller = self._controller
        notes = (n for n in _notes(self._viewer, controller) if n.key not in controller.dismissed)
        note = next(notes, None)
        if (note and note.key) == self._shown:
            return
        self._shown = note and note.key
        if note:
            self.label.setText(note.text)
            close = "Close", "Hide this note", partial(controller.dismiss, note.key)
            old, self._buttons = self._buttons, button_row([*note.actions, close])
            self.layout().replaceWidget(old, self._buttons)
            self._buttons.show()
            old.hide()
            old.deleteLater()
        self.set_room(self._room)


def button_row(actions: Iterable[Action]) -> QWidget:
    """Return buttons side by side."""
    return row(*(button(*action) for action in actions))


def _notes(viewer: Viewer, controller: Controller) -> Iterator[_Note]:
    project, tracker = controller.project, controller.tracker
    # The sample is what opens after a crash, when the program is started without a path.
    elsewhere = project is None or project.result.series.name == SAMPLE_NAME
    for kept in ((controller.unsaved() if elsewhere else []) + controller.offers())[:1]:
        restore = "Restore", "Go on where you left off", partial(commands.restore, viewer, kept)
        discard = "Delete", "Delete that work", partial(commands.discard, viewer, kept)
        what = "unsaved work on" if kept.is_autosave else "a saved project,"
        text = f"There is {what} “{kept.name}”, from {commands.when(kept)}."
        actions = (restore, discard) if kept.is_autosave else (restore,)
        yield _Note((id(project), kept), text, actions)
    if project is None:
        return
    if names := ", ".join(f"“{layer.name}”" for layer in tracker.strays):
        yield _Note(names, f"These layers will not follow when the order changes: {names}.")
    if tracker.problem:
        yield _Note(tracker.problem, tracker.problem)
    if notices := project.result.series.notices:
        ungroup = "Ungroup", "Make each file a section", partial(commands.regroup_channels, viewer)
        grouped = project.result.series.is_grouped and can_regroup(project.result.series)
        yield _Note((id(project), notices), "\n".join(notices), (ungroup,) if grouped else ())
