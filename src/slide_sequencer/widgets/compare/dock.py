"""The Compare dock, for judging one join and the repairs that are offered for it."""

from dataclasses import replace
from functools import partial

from napari import Viewer
from qtpy.QtCore import QSize, Qt
from qtpy.QtGui import QKeyEvent
from qtpy.QtWidgets import (
    QApplication,
    QButtonGroup,
    QHBoxLayout,
    QSizePolicy,
    QStackedWidget,
    QToolButton,
    QVBoxLayout,
)

from slide_sequencer.model import Join, Result, Work
from slide_sequencer.ordering import Repair, assess
from slide_sequencer.widgets.actions import gestures
from slide_sequencer.widgets.actions.dock import ReviewDock, tooltip
from slide_sequencer.widgets.actions.table import ACTIONS
from slide_sequencer.widgets.base import dock_of
from slide_sequencer.widgets.compare.offers import Check, Offers
from slide_sequencer.widgets.compare.pictures import Pictures
from slide_sequencer.widgets.compare.view import MODES
from slide_sequencer.widgets.dialogs import plain_label
from slide_sequencer.widgets.joins import Joins, ShownJoin, counted
from slide_sequencer.widgets.worker import Latest

#: The lines of text that the list has room for: beneath the pictures, and when those are away.
ROWS = 6, 12
_MODE_TIPS = (
    "Show the two sections next to each other",
    "Show one in magenta and one in green: where they agree is grey or white",
    "Show the two in turn: what differs seems to move",
)


class CompareWidget(ReviewDock):
    """The join in view, to confirm it or to preview and take a repair.

    Attributes
    ----------
    check
        What Check my order proposes, until the user is through with it.
    """

    NAME = "Compare"
    ALIGNED = True

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self.verdict, self.conclusion = plain_label(), plain_label()
        self.pictures = Pictures(self)
        self.view = self.pictures.view
        self.offers = Offers()
        self.modes = QButtonGroup(self)
        self.check: Check | None = None
        self._check_buttons = [_wide(self.button(name)) for name in ("reject", "accept_all")]
        self._pages = QStackedWidget()
        self._question: object = None
        self._row = 0
        self._taken: Join | None = None
        self._preview: Result | None = None
        self._previewing = Latest(self)
        self._lay_out()

        self.modes.idClicked.connect(lambda number: self.view.set_mode(MODES[number]))
        self.offers.chosen.connect(self._show_chosen)
        self.offers.found.connect(self._take_offers)
        self.pictures.moved.connect(self._make_room)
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

    def propose(self, checked: Result) -> None:
        """Go through the changes by which an order differs from the project's."""
        assert self.project is not None
        self.check, self._row = Check(checked, {self.project.arrangement.placed}), 0
        self._ask()

    def accept_shown(self) -> None:
        """Confirm the join in view or take the repair in view, and go on."""
        project, repair, check = self.project, self.offers.repair, self.check
        if project is None or (check and self.offers.repairs is None):
            return
        if repair is None:
            gestures.confirm_in_view(project, self.joins)
        else:
            if check:
                check.orders.add(repair.arrangement.placed)
            assert self._preview is not None
            self._taken = None if check else repair.join
            project.commit(repair.text, replace(self._preview, settings=project.result.settings))
        if check:
            return
        if repair and (made := _place_of(repair, self.joins)):
            project.go_to(made.left)
            if not made.is_confirmed:  # It has a hint.
                return
        self.go_to_doubt(forwards=True)

    def reject(self) -> None:
        """Drop the proposed change in view."""
        if self.check and (repair := self.offers.repair):
            self.check.rejected.add(repair.sections)
            self._ask()

    def accept_all(self) -> None:
        """Make all proposed changes that have not been rejected."""
        if self.check and self.project:
            self.job.edit(self.project, "Accept the proposed changes", self.check.all_accepted)

    def on_project(self) -> None:
        super().on_project()
        self.check = None
        self.pictures.set_large(False)
        self._ask()

    def on_result(self, previous: Result) -> None:
        super().on_result(previous)
        if self.check and self.project.arrangement.placed not in self.check.orders:
            self.check = None
        self._ask()

    def on_current(self) -> None:
        super().on_current()
        repair = self.offers.repair
        section = self.project.arrangement.order[self.project.current]
        if repair and repair.sections.isdisjoint([section]):
            self.offers.choose_none()
        self._ask()

    def on_selection(self) -> None:
        super().on_selection()
        self.view.update()

    def on_front(self) -> None:
        # A click on the tab leaves the keyboard in the dock that it hides, or in the layer list.
        dock = dock_of(QApplication.focusWidget())
        if self.in_front and dock and not dock.findChild(ReviewDock):
            self.setFocus()
        if not self.in_front:
            self.pictures.set_large(False)
        self._ask()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Up, Qt.Key.Key_Down):
            self.offers.step(-1 if event.key() == Qt.Key.Key_Up else 1)
        elif event.key() == Qt.Key.Key_Escape and self.offers.repair:
            self.offers.choose_none()
            self._show()
        elif event.key() == Qt.Key.Key_Escape:
            self.pictures.set_large(False)
        else:
            super().keyPressEvent(event)

    def _lay_out(self) -> None:
        modes, steps = QHBoxLayout(), QHBoxLayout()
        for number, (mode, tip) in enumerate(zip(MODES, _MODE_TIPS, strict=True)):
            button = QToolButton()
            button.setText(mode)
            button.setToolTip(tooltip(tip, ACTIONS["next_mode"].keys[0]))
            button.setCheckable(True)
            button.setChecked(number == 0)
            self.modes.addButton(button, number)
            modes.addWidget(_wide(button))
        modes.addSpacing(8)
        modes.addWidget(self.button("large"))
        steps.addWidget(self.button("previous_doubt"))
        for button in (_wide(self.button("accept")), *self._check_buttons):
            steps.addWidget(button)
        steps.addWidget(self.button("next_doubt"))
        self.verdict.setFixedHeight(3 * self.fontMetrics().lineSpacing() + 4)
        self._pages.addWidget(self.offers)
        self._pages.addWidget(self.conclusion)
        self._pages.setFixedHeight(ROWS[False] * self.fontMetrics().lineSpacing())
        layout = QVBoxLayout(self.body)
        layout.setContentsMargins(2, 2, 2, 2)
        layout.setSpacing(3)
        layout.addWidget(self.verdict)
        layout.addWidget(self.pictures, 1)
        layout.addLayout(modes)
        layout.addWidget(self._pages)
        layout.addLayout(steps)

    def _make_room(self, large: bool) -> None:
        self._pages.setFixedHeight(ROWS[large] * self.fontMetrics().lineSpacing())
        self.update_actions()

    def _ask(self) -> None:
        """Seek new offers unless those on the list still hold, and show the join."""
        project, check = self.project, self.check
        result = project.result if project else None
        join = self.joins.at(project.current) if project and self.in_front else None
        about = (
            (id(check), len(check.rejected)) if check else (join and (join.left, join.confidence))
        )
        question = result and (result.inputs, about)
        if question != self._question:
            self._question = question
            # Before the join is scored, seeking would measure the same images a second time.
            if result and check:
                self.offers.seek_changes(result, check)
            elif result and join and join.confidence is not None and not join.is_confirmed:
                self.offers.seek_repairs(result, join, only_hints=join.join == self._taken)
            else:
                self.offers.withdraw()
        self._show()

    def _take_offers(self) -> None:
        if self.check and self.offers.repairs:
            self.offers.choose(min(self._row, len(self.offers.repairs) - 1))
        elif self.check:
            self.check = None
            self._ask()

    def _show_chosen(self) -> None:
        project, repair = self.project, self.offers.repair
        if project and repair:
            self._row, self._preview = self.offers.row, project.result.edited(repair.accepted)
            self._previewing.start(partial(_assess, self._preview), self._take_preview)
            if self.check:
                gestures.show(project, repair.sections)
        self._show()

    def _take_preview(self, preview: Result) -> None:
        self._preview = preview
        self._show()

    def _show(self) -> None:
        project, repair = self.project, self.offers.repair
        if repair is None:
            self._previewing.cancel()
            self._preview = None
        if project is None:
            return
        preview = self._preview if repair and repair.join else None
        joins = Joins(preview) if preview else self.joins
        join = _place_of(repair, joins) if repair and preview else joins.at(project.current)
        if join and repair and repair.score:
            join = join.scored(repair.score)
        self.pictures.show_join(join, joins, preview)
        self.verdict.setText("\n".join(self._verdict(join, repair)))
        finished = bool(join and join.is_confirmed and not self.check and self.joins.is_finished)
        self.conclusion.setText(self.joins.conclusion if finished else "")
        self._pages.setCurrentIndex(finished)
        for button in self._check_buttons:
            button.setVisible(self.check is not None)
        word = "Accept  ↵" if self.check else "Accept and go on  ↵"
        self.action["accept"].setIconText(word if repair else ACTIONS["accept"].button)
        self.update_actions()

    def _verdict(self, join: ShownJoin | None, repair: Repair | None) -> list[str]:
        if join is None:
            return ["One section has no join to compare."]
        line = f"Join {join.left + 1}–{join.right + 1}: {join.verdict}"
        if self.check:
            count = len(self.offers.repairs or ())
            lead = f"The check proposes {counted(count, 'change')}" if count else "Checking…"
            return [f"Proposed: {repair.text}" if repair else lead, line]
        if repair:
            return [f"Preview: {repair.text}", line]
        asked = join.join == self._taken and not join.is_confirmed
        return ["Repaired. Answer the hint, or confirm the join.", line] if asked else [line]


def _place_of(repair: Repair, joins: Joins) -> ShownJoin | None:
    return next((shown for shown in joins.after.values() if shown.join == repair.join), None)


def _assess(result: Result, work: Work) -> Result:
    return assess(result, work=work)


def _wide(button: QToolButton) -> QToolButton:
    button.setProperty("raised", True)
    button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    button.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
    return button
