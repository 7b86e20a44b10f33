"""The panel that holds the tools for aligning by hand."""

from collections.abc import Callable
from typing import Any

from napari import Viewer
from qtpy.QtCore import Qt, Signal
from qtpy.QtGui import QKeyEvent, QKeySequence, QResizeEvent
from qtpy.QtWidgets import (
    QButtonGroup,
    QCheckBox,
    QHBoxLayout,
    QLabel,
    QSizePolicy,
    QStackedWidget,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from slide_sequencer.alignment.landmarks import ENOUGH
from slide_sequencer.model import Arrangement, InputError, Landmark, Pose, Result, edits
from slide_sequencer.widgets import dialogs
from slide_sequencer.widgets.actions.dock import ReviewDock, tooltip
from slide_sequencer.widgets.by_hand.marking import LandmarkView
from slide_sequencer.widgets.by_hand.moving import MoveView
from slide_sequencer.widgets.cover import Cover
from slide_sequencer.widgets.joins import counted, length
from slide_sequencer.widgets.panes import TINTS

TOOLS = {
    "Move": "Drag, turn and scale the section over its neighbours",
    "Landmarks": "Mark the same spots in the section and its neighbour",
}
SIDES = {
    "Previous": "Lay it on the section before",
    "Next": "Lay it on the section after",
    "Both": "Lay it on the sections before and after",
}
#: The actions whose keys work here. The others would change the order unseen.
KEYS = (
    *("undo", "redo", "save", "mirror", "turn_right", "turn_left", "lock"),
    *("by_hand", "worst_fit", "zoom_in", "zoom_out", "manual"),
)


class HandPanel(ReviewDock):
    """The current section with its neighbours. While it is open, it covers the canvas.

    Attributes
    ----------
    shown
        Emitted when it may show other sections.
    """

    NAME = "By hand"
    ALIGNED = True

    closed = Signal()
    shown = Signal()

    def __init__(self, napari_viewer: Viewer, canvas: QWidget) -> None:
        super().__init__(napari_viewer)
        self._cover = Cover(self, canvas)
        for name in self.action.keys() - KEYS:
            self.action[name].setShortcuts([])
        self.mover, self.marker = MoveView(self), LandmarkView(self)
        self.tools, self.sides = _choices(self, TOOLS), _choices(self, SIDES)
        self.title, self.hint = QLabel(), dialogs.plain_label()
        self.onward = QCheckBox("Apply to all that follow")
        self.onward.setToolTip(
            tooltip("Move all later sections with this one, where the stack has slipped at a join")
        )
        self.onward.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.clear = _button("Remove all", "Remove the landmarks of these two", self._clear)
        self._pages = QStackedWidget()
        self._shown: object = None
        self._lay_out()

        self.tools.idClicked.connect(self._show_section)
        self.sides.idClicked.connect(self._show_section)
        self.onward.clicked.connect(self._pass_on)
        self.mover.moving.connect(self._show_hint)
        self.mover.moved.connect(self._move)
        self.marker.marking.connect(self._show_hint)
        self.marker.paired.connect(self._pair)
        self.marker.removed.connect(self._remove)
        self.thumbnails.ready.connect(self._repaint)
        self.follow()

    @property
    def view(self) -> MoveView | LandmarkView:
        """That of the chosen tool."""
        return self.marker if self.tools.checkedId() else self.mover

    def open(self, side: str) -> None:
        """Show the current section on one of `SIDES`, and take the keyboard."""
        self.sides.button(list(SIDES).index(side)).setChecked(True)
        self._cover.show()
        self._show_section()
        self.view.setFocus()

    def leave(self) -> None:
        """Give the canvas back."""
        if not self.isHidden():
            self.hide()
            self.closed.emit()

    def step(self, by: int) -> None:
        """Go to the section before, for -1, or after."""
        if self.project is not None and (index := self._neighbour(by)) is not None:
            self.project.go_to(index)

    def zoom(self, steps: float) -> None:
        self.view.zoom(steps)

    def on_project(self) -> None:
        super().on_project()
        self.leave()
        self._show_section()

    def on_result(self, previous: Result) -> None:
        super().on_result(previous)
        if self.project is not None and not self.project.result.settings.aligned:
            self.leave()
        self._show_section()

    def on_current(self) -> None:
        super().on_current()
        self._show_section()

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        self._notes.set_room(False)  # The docks beside it show them.

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Use up every key, or napari would act on the layers that are covered."""
        if event.key() == Qt.Key.Key_Escape and not self.view.drop_gesture():
            self.leave()
        elif event.key() in (Qt.Key.Key_PageUp, Qt.Key.Key_PageDown):
            self.step(-1 if event.key() == Qt.Key.Key_PageUp else 1)

    def _lay_out(self) -> None:
        top, bottom = QHBoxLayout(), QHBoxLayout()
        for button in self.tools.buttons():
            top.addWidget(button)
        top.addStretch()
        top.addWidget(_button("‹", "The section before", lambda: self.step(-1), "PgUp"))
        top.addWidget(self.title)
        top.addWidget(_button("›", "The section after", lambda: self.step(1), "PgDown"))
        top.addWidget(QLabel(" on"))
        for button in self.sides.buttons():
            top.addWidget(button)
        top.addStretch()
        top.addWidget(_button("Done", "Back to the stack; all is kept", self.leave, "Esc"))
        bottom.addWidget(self.onward)
        bottom.addWidget(self.clear)
        bottom.addStretch()
        for name in ("mirror", "reset_pose", "lock"):
            bottom.addWidget(self.button(name))
        self._pages.addWidget(self.mover)
        self._pages.addWidget(self.marker)
        self.title.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.title.setMinimumWidth(self.fontMetrics().horizontalAdvance("Section 8888"))
        self.hint.setFixedHeight(2 * self.fontMetrics().lineSpacing() + 6)
        self.hint.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        layout = QVBoxLayout(self.body)
        layout.setContentsMargins(2, 2, 2, 2)
        layout.setSpacing(3)
        layout.addLayout(top)
        layout.addWidget(self._pages, 1)
        layout.addWidget(self.hint)
        layout.addLayout(bottom)

    def _neighbour(self, by: int) -> int | None:
        assert self.project is not None
        order = self.project.arrangement.order
        beyond = range(self.project.current + by, len(order) if by > 0 else -1, by)
        return next((index for index in beyond if order[index]), None)

    def _show_section(self) -> None:
        project, index, under = self.project, None, []
        if project is not None and project.arrangement.order[project.current]:
            index, around = project.current, (self._neighbour(-1), self._neighbour(1))
            wanted = (around[:1], around[1:], around)[self.sides.checkedId()]
            under = [i for i in wanted if i is not None] or [i for i in around if i is not None]
        self.mover.index, self.mover.neighbours = index, under
        self.marker.pair = () if index is None or not under else tuple(sorted((under[0], index)))
        if project is None:
            return
        arrangement = project.arrangement
        section = arrangement.order[project.current]
        shown = section, [arrangement.order[i] for i in under], self.view
        if shown != self._shown:
            self._shown = shown
            for view in (self.mover, self.marker):
                view.drop_gesture()
                view.fit()
        if self._pages.currentWidget() is not self.view:
            self._pages.setCurrentWidget(self.view)
            self.view.setFocus()
        placement = arrangement.placements.get(section or "")
        self.title.setText(f"{'Section' if section else 'Gap'} {project.current + 1}")
        self.onward.setChecked(bool(placement and placement.onward))
        self.onward.setVisible(self.view is self.mover)
        self.clear.setVisible(self.view is self.marker)
        self.clear.setEnabled(bool(self.marker.landmarks()))
        self._repaint()
        self.shown.emit()

    def _repaint(self) -> None:
        if not self.isHidden():
            self.onward.setEnabled(self.mover.movable and self._neighbour(1) is not None)
            self._show_hint()
            self.view.update()

    def _show_hint(self) -> None:
        if self.project is None or self.isHidden():
            return
        if self.mover.index is None:
            self.hint.setText("This is a gap. Choose a section in the Strip.")
        elif self.view is self.mover:
            self.hint.setText(_moving_hint(self.mover))
        else:
            self.hint.setText(_marking_hint(self.marker))

    def _commit(
        self, label: str, edit: Callable[..., Arrangement], *args: Any, **more: Any
    ) -> None:
        if self.project is not None:
            try:
                self.project.commit(label, edit(self.project.result, *args, **more))
            except InputError as error:
                self.hint.setText(str(error))  # napari's messages would be covered.

    def _move(self, change: Pose, about: tuple[float, float]) -> None:
        assert self.mover.index is not None
        verb = "Turn" if change.angle else "Scale" if change.scale != 1 else "Shift"
        others = " and all that follow" if self.onward.isChecked() else ""
        self._commit(
            f"{verb} section {self.mover.index + 1}{others}",
            edits.adjust,
            self.mover.index,
            shift=(change.shift_y, change.shift_x),
            degrees=change.angle,
            scale=change.scale,
            about=about,
        )

    def _pass_on(self, onward: bool) -> None:
        assert self.mover.index is not None
        whom = "to all that follow" if onward else "to it alone"
        label = f"Apply the correction of section {self.mover.index + 1} {whom}"
        self._commit(label, edits.adjust, self.mover.index, about=self.mover.pivot(), onward=onward)

    def _pair(self, first: object, second: object) -> None:
        self._commit("Add a pair of landmarks", edits.add_landmark, first, second)

    def _remove(self, *landmarks: Landmark) -> None:
        label = f"Remove {counted(len(landmarks), 'pair')} of landmarks"
        self._commit(label, lambda result: edits.remove_landmarks(result.arrangement, landmarks))

    def _clear(self) -> None:
        self._remove(*self.marker.landmarks())


def _moving_hint(view: MoveView) -> str:
    assert view.index is not None
    result, change, section = view.result, view.change, view.section(view.index).id
    if result.arrangement.is_locked(section):
        return "This section is the reference: the others are laid on it. Unlock it to move it."
    if not view.movable:
        return "Waiting for the automatic alignment…"
    if change != Pose():
        far = abs(complex(change.shift_y, change.shift_x)) * (result.pixel_size or 1)
        return (
            f"Shifted by {length(result, far)}, turned by {-change.angle + 0:.1f}°, "
            f"scaled to {change.scale:.1%}"
        )
    own, other = ("magenta", "green") if view.tints[0] == TINTS[0] else ("green", "magenta")
    control = QKeySequence("Ctrl+A").toString(QKeySequence.SequenceFormat.NativeText)[:-1]
    return (
        f"Drag the {own} section onto the {other} one: where they agree is white. "
        "Scroll to zoom, right-drag to pan.\n"
        f"Arrow keys shift, {control}← → turn, {control}↑ ↓ scale; with Shift, ten times as far."
        + " Shown here without bending."
        * result.settings.elastic
    )


def _marking_hint(view: LandmarkView) -> str:
    if not view.pair:
        return "Landmarks need two sections."
    if view.begun:
        return f"Now click the same spot in section {view.pair[1 - view.begun[0]] + 1}."
    result, count = view.result, len(view.landmarks())
    effect = f"{ENOUGH} or more pairs lay one section on the other; Elastic makes each pair meet."
    placed = [i for i in view.pair if view.section(i).id in result.arrangement.placements]
    if placed and count >= ENOUGH:
        effect = f"Section {placed[0] + 1} stays where you moved it, until you reset its pose."
    return (
        "Click a spot in one section, then the same spot in the other. Right-click removes a pair."
        f"\n{effect}"
    )


def _choices(parent: QWidget, tips: dict[str, str]) -> QButtonGroup:
    group = QButtonGroup(parent)
    for number, (text, tip) in enumerate(tips.items()):
        button = _button(text, tip)
        button.setParent(parent)  # A group does not keep its buttons alive.
        button.setCheckable(True)
        button.setChecked(number == 0)
        group.addButton(button, number)
    return group


def _button(
    text: str, tip: str, action: Callable[[], object] | None = None, key: str = ""
) -> QToolButton:
    button = QToolButton()
    button.setText(text)
    button.setToolTip(tooltip(tip, key))
    button.setProperty("raised", True)
    button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    if action:
        button.clicked.connect(lambda: action())
    return button
