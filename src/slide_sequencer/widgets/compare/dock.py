"""The Compare dock, for judging one join."""

from napari import Viewer
from qtpy.QtCore import QSize, Qt
from qtpy.QtWidgets import (
    QApplication,
    QButtonGroup,
    QHBoxLayout,
    QSizePolicy,
    QToolButton,
    QVBoxLayout,
)

from slide_sequencer.model import Join, Result
from slide_sequencer.widgets.actions.dock import ReviewDock, tooltip
from slide_sequencer.widgets.actions.table import ACTIONS
from slide_sequencer.widgets.base import dock_of
from slide_sequencer.widgets.compare.places import BestPlaces
from slide_sequencer.widgets.compare.view import MODES, CompareView
from slide_sequencer.widgets.dialogs import plain_label

_MODE_TIPS = (
    "Show the two sections next to each other",
    "Show one in magenta and one in green: where they agree is grey or white",
    "Show the two in turn: what differs seems to move",
)


class CompareWidget(ReviewDock):
    """The two sections of the join in view, to confirm it or to move one of them."""

    NAME = "Compare"
    ALIGNED = True

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self.verdict = plain_label()
        self.view = CompareView(self)
        self.places = BestPlaces(self)
        self.modes = QButtonGroup(self)
        self._join: Join | None = None

        modes = QHBoxLayout()
        for number, (mode, tip) in enumerate(zip(MODES, _MODE_TIPS, strict=True)):
            button = QToolButton()
            button.setText(mode)
            button.setToolTip(tooltip(tip, ACTIONS["next_mode"].keys[0]))
            button.setCheckable(True)
            button.setChecked(number == 0)
            self.modes.addButton(button, number)
            modes.addWidget(_wide(button))
        steps = QHBoxLayout()
        steps.addWidget(self.button("previous_doubt"))
        steps.addWidget(_wide(self.button("accept")))
        steps.addWidget(self.button("next_doubt"))
        layout = QVBoxLayout(self.body)
        layout.setContentsMargins(2, 2, 2, 2)
        layout.setSpacing(3)
        layout.addWidget(self.verdict)
        layout.addWidget(self.view, 1)
        layout.addLayout(modes)
        layout.addLayout(steps)
        layout.addWidget(self.places)

        self.modes.idClicked.connect(self._set_mode)
        self.thumbnails.ready.connect(self.view.update)
        self.follow()

    def sizeHint(self) -> QSize:
        return QSize(340, 520)

    def zoom(self, steps: float) -> None:
        self.view.zoom(steps)

    def next_mode(self) -> None:
        """Switch to the next way of comparing."""
        self.modes.button((self.modes.checkedId() + 1) % len(MODES)).click()

    def show_overlay(self) -> None:
        """Lay the two on each other, unless they flicker."""
        if self.view.side_by_side:
            self.modes.button(MODES.index("Overlay")).click()

    def on_project(self) -> None:
        super().on_project()
        self._show_join()

    def on_result(self, previous: Result) -> None:
        super().on_result(previous)
        self._show_join()

    def on_current(self) -> None:
        super().on_current()
        self._show_join()

    def on_selection(self) -> None:
        super().on_selection()
        self.view.update()

    def on_front(self) -> None:
        # A click on the tab leaves the keyboard in the dock that it hides, or in the layer list.
        dock = dock_of(QApplication.focusWidget())
        if self.in_front and dock and not dock.findChild(ReviewDock):
            self.setFocus()
        self._show_join()

    def _set_mode(self, number: int) -> None:
        self.view.set_mode(MODES[number])

    def _show_join(self) -> None:
        join = self.joins.at(self.project.current) if self.project else None
        self.view.pair = (join.left, join.right) if join else ()
        if (shown := join.join if join else None) != self._join:
            self._join = shown
            self.view.fit()
        # Before the join is scored, seeking places would measure the same images a second time.
        scored = join is not None and join.confidence is not None
        self.places.show_for(self.view.pair, seek=scored and self.in_front)
        self.places.setVisible(join is not None)
        self.verdict.setText(
            f"Join {join.left + 1}–{join.right + 1}: {join.verdict}"
            if join
            else "One section has no join to compare."
        )
        self.view.update()


def _wide(button: QToolButton) -> QToolButton:
    button.setProperty("raised", True)
    button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    button.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
    return button
