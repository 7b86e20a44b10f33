"""Where the keys of actions work outside the Strip and Compare.

napari hands its viewer every key that the focused widget leaves unused, such as the Return that
ends the renaming of a layer. Most of those are not meant for the sections.
"""

from collections.abc import Callable, Iterator

from app_model.backends.qt import qkeysequence2modelkeybinding
from napari import Viewer
from qtpy.QtGui import QKeySequence
from qtpy.QtWidgets import (
    QAbstractItemView,
    QAbstractSpinBox,
    QApplication,
    QComboBox,
    QDockWidget,
    QLineEdit,
    QWidget,
)

from slide_sequencer.plugin.tracker import tracker_of
from slide_sequencer.widgets.actions.table import ACTIONS, Action
from slide_sequencer.widgets.base import ProjectWidget, dock_of

Trigger = Callable[[Viewer, str], None]


def bind_window_keys(viewer: Viewer, trigger: Trigger) -> None:
    """Take the keys that napari, the user and other plugins have left free."""
    for row in ACTIONS.values():
        for key in row.keys if row.reach else ():
            binding = qkeysequence2modelkeybinding(QKeySequence(key))
            if binding not in viewer.keymap and binding not in viewer.class_keymap:
                viewer.bind_key(binding, _handler(trigger, row))


def _handler(trigger: Trigger, row: Action) -> Callable[[Viewer], object]:
    def press(viewer: Viewer) -> None:
        if _is_meant(row, viewer, QApplication.focusWidget()):
            trigger(viewer, row.name)

    def hold(viewer: Viewer) -> Iterator[None]:
        """Act once: napari does not repeat a key whose binding waits for its release."""
        press(viewer)
        yield

    return press if row.repeats else hold


def _is_meant(row: Action, viewer: Viewer, focus: QWidget | None) -> bool:
    if row.reach == "anywhere":
        return True
    view = tracker_of(viewer).view
    typing = isinstance(focus, QAbstractSpinBox | QComboBox | QLineEdit | QAbstractItemView)
    # Whoever has selected points or labels to draw does not mean the sections.
    if typing or view is None or not set(view.layers).issuperset(viewer.layers.selection):
        return False
    dock = dock_of(focus)
    return dock is None or (row.reach == "docks" and _is_ours(dock))


def _is_ours(dock: QDockWidget) -> bool:
    return dock.findChild(ProjectWidget) is not None
