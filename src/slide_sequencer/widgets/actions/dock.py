"""The base of Strip and Compare: a dock that offers the table's actions."""

import html
from typing import TYPE_CHECKING, ClassVar, cast

from napari import Viewer
from qtpy.QtCore import Qt
from qtpy.QtGui import QAction, QKeySequence
from qtpy.QtWidgets import (
    QMenu,
    QSizePolicy,
    QToolButton,
)

from slide_sequencer.model import InputError, Result
from slide_sequencer.widgets import dialogs, workbench
from slide_sequencer.widgets.actions.keys import bind_window_keys
from slide_sequencer.widgets.actions.table import ACTIONS, Action
from slide_sequencer.widgets.base import ProjectWidget
from slide_sequencer.widgets.joins import Joins
from slide_sequencer.widgets.marks import SELECTED
from slide_sequencer.widgets.thumbnails import Thumbnails
from slide_sequencer.widgets.worker import Task

if TYPE_CHECKING:
    from slide_sequencer.widgets.compare import CompareWidget

#: napari's style sheet leaves tool buttons flat. Translucent grey suits both of its themes.
_BUTTONS = """
QToolButton { padding: 2px 5px; border-radius: 2px; }
QToolButton[raised="true"] { background: rgba(128, 134, 148, 70); }
QToolButton:hover, QToolButton[raised="true"]:hover { background: rgba(128, 134, 148, 130); }
QToolButton:checked, QToolButton[raised="true"]:checked { background: SELECTED; color: white; }
QToolBarExtension { padding: 0; background: rgba(128, 134, 148, 130); }
QToolButton::menu-indicator { image: none; }
""".replace("SELECTED", SELECTED)


class ReviewDock(ProjectWidget):
    """A dock in which every key of the table works.

    Attributes
    ----------
    NAME
        The dock's name in the manifest.
    ALIGNED
        Whether it shows sections aligned whatever the switch says.
    action
        The Qt actions by name.
    joins
        Those of the project's result.
    """

    NAME: ClassVar[str]
    ALIGNED: ClassVar[bool] = False
    joins: Joins

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer, scroll=False)
        self.setStyleSheet(_BUTTONS)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)
        self.thumbnails = Thumbnails(self)
        self.action = {name: self._make(row) for name, row in ACTIONS.items()}
        bind_window_keys(self.viewer, _trigger)

    def zoom(self, steps: float) -> None:
        """Enlarge what the dock shows, or shrink it for negative `steps`."""
        raise NotImplementedError

    @property
    def compare(self) -> "CompareWidget | None":
        """The Compare dock, if it can be seen."""
        compare = workbench.find_dock(self.viewer, "Compare")
        return cast("CompareWidget", compare) if compare and compare.in_front else None

    def go_to_doubt(self, *, forwards: bool) -> None:
        """Show the next or previous doubt, with Compare in front. One not seen there is next.

        While a check proposes changes, go through those instead.
        """
        compare = self.compare
        if compare and compare.check:
            compare.offers.step(1 if forwards else -1)
        elif self.project is not None and self.joins.doubts:
            joins, here = self.joins, self.project.current
            self.project.go_to(
                joins.next_doubt(here - (not compare)) if forwards else joins.previous_doubt(here)
            )
            workbench.show_dock(self.viewer, "Compare")

    def accept(self) -> None:
        """Take what Compare shows and go on, or else show it first."""
        if compare := self.compare:
            compare.accept_shown()
        else:
            workbench.show_dock(self.viewer, "Compare")

    def on_project(self) -> None:
        self._take_result()

    def on_result(self, previous: Result) -> None:
        self._take_result()

    def on_current(self) -> None:
        self.update_actions()

    def on_selection(self) -> None:
        self.update_actions()

    def menu(self, groups: list[list[Action]]) -> QMenu:
        """Return a menu of some groups of actions."""
        menu = QMenu(self)
        menu.setToolTipsVisible(True)
        menu.aboutToShow.connect(self.update_actions)  # Some follow napari's own controls.
        for group in groups:
            menu.addSeparator()
            menu.addActions([self.action[row.name] for row in group])
        return menu

    def button(self, name: str) -> QToolButton:
        """Return a button for an action."""
        button = QToolButton()
        button.setDefaultAction(self.action[name])
        button.setProperty("raised", True)
        button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        return button

    def update_actions(self) -> None:
        """Enable, tick and name the actions for the project as it is."""
        project = self.project
        for name, action in self.action.items():
            row = ACTIONS[name]
            if project is None or not self._is_mine(row):
                action.setEnabled(project is not None)
                continue
            action.setEnabled(row.enabled is None or bool(row.enabled(self)))
            if row.checked:
                action.setChecked(row.checked(self))
        if project is not None:
            for name, step in (("undo", project.undo_label), ("redo", project.redo_label)):
                row = ACTIONS[name]
                text = f"{row.text}: {step}" if step else row.text
                self.action[name].setText(text.replace("&", "&&"))
                self.action[name].setToolTip(tooltip(text if step else row.tip, *row.keys[:1]))

    def _take_result(self) -> None:
        if self.project is not None:
            self.joins = self.controller.joins
            self.thumbnails.color_like(self.controller.tracker.view.planes.stack)
        self.update_actions()

    def _is_mine(self, row: Action) -> bool:
        return row.dock in ("", self.NAME)

    def _make(self, row: Action) -> QAction:
        action = QAction(row.text, self)
        action.setIconText(row.button or row.text)
        action.setToolTip(tooltip(row.tip, *row.keys[:1]))
        action.setCheckable(row.checked is not None)
        action.setShortcuts([QKeySequence(key) for key in row.keys])
        action.setShortcutContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
        action.setAutoRepeat(row.repeats)
        action.setShortcutVisibleInContextMenu(True)
        action.setData(row.name)
        action.triggered.connect(self._perform)
        self.addAction(action)
        return action

    def _perform(self) -> None:
        action = self.sender()
        assert isinstance(action, QAction)
        row = ACTIONS[action.data()]
        if not self._is_mine(row):
            other = workbench.show_dock(self.viewer, row.dock)
            cast(ReviewDock, other).action[row.name].trigger()
            return
        Task.give_way()
        try:
            row.run(self)
        except InputError as error:
            dialogs.report(error)
        self.update_actions()


def tooltip(text: str, key: str = "") -> str:
    """Return a tooltip that shows `text` as it is, with a key as the platform writes it."""
    keys = QKeySequence(key).toString(QKeySequence.SequenceFormat.NativeText)
    lines = html.escape(f"{text}  ({keys})" if key else text)
    return f"<p style='white-space: pre'>{lines}</p>"


def _trigger(viewer: Viewer, name: str) -> None:
    docks = [d for d in viewer.window.dock_widgets.values() if isinstance(d, ReviewDock)]
    if docks:  # preferably one whose poses are those of the canvas
        min(docks, key=lambda dock: dock.ALIGNED).action[name].trigger()
