"""What the last run did, in plain words."""

from collections.abc import Iterator
from typing import cast

from napari import Viewer
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QListWidget, QListWidgetItem, QVBoxLayout, QWidget

from slide_sequencer.model import Result, SectionId
from slide_sequencer.project import Project
from slide_sequencer.widgets.buttons import button
from slide_sequencer.widgets.compare import CompareWidget
from slide_sequencer.widgets.controller import controller_of
from slide_sequencer.widgets.dialogs import plain_label
from slide_sequencer.widgets.joins import Joins, counted
from slide_sequencer.widgets.workbench import show_dock

LIST_HEIGHT = 130


class Report(QWidget):
    """A summary, and a list of the sections that were moved or set aside; a click selects one."""

    def __init__(self, viewer: Viewer) -> None:
        super().__init__()
        self._viewer = viewer
        self._project: Project | None = None
        self._rows: list[tuple[SectionId, str]] = []
        self.summary = plain_label()
        self.review_button = button(
            "Review the marked joins", "Show them one by one in Compare", self._review
        )
        self.sections = QListWidget()
        self.sections.setWordWrap(True)
        self.sections.setSpacing(4)
        self.sections.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.sections.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.sections.setFixedHeight(LIST_HEIGHT)
        self.sections.itemClicked.connect(self._select)
        self.sections.itemActivated.connect(self._select)
        self.sections.hide()
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 4, 0, 4)
        layout.addWidget(self.summary)
        layout.addWidget(self.review_button)
        layout.addWidget(self.sections)

    def show_project(self, project: Project | None) -> None:
        """Report on a project as it is now."""
        self._project = project
        if project is None:  # and the dock shows how to open one instead
            return
        result, joins = project.result, controller_of(self._viewer).joins
        self.summary.setText("\n\n".join(_summary(result, joins)))
        self.review_button.setVisible(bool(result.run and joins.doubts))
        rows = list(_rows(result))
        if rows != self._rows:  # or the list would lose its place at each edit
            self._rows = rows
            self.sections.clear()
            self.sections.addItems([text for _, text in rows])
            self.sections.setVisible(bool(rows))

    def _review(self) -> None:
        if self._project:
            self._project.go_to(controller_of(self._viewer).joins.doubts[0])
            cast(CompareWidget, show_dock(self._viewer, "Compare")).pictures.set_large(True)

    def _select(self, item: QListWidgetItem) -> None:
        if self._project:
            self._project.go_to_section(self._rows[self.sections.row(item)][0])


def _summary(result: Result, joins: Joins) -> Iterator[str]:
    arrangement, run = result.arrangement, result.run
    stack = counted(len(arrangement.placed), "section")
    aside = f", and {len(arrangement.aside)} set aside" if arrangement.aside else ""
    if run is None:
        yield f"{stack}{aside}. Press Run to find the cutting order."
        return
    if not run.from_current:
        yield f"{stack} ordered by {run.solver}{aside}."
    elif run.moves:
        yield f"The check moved {counted(len(run.moves), 'section')}. The stack has {stack}{aside}."
    else:
        yield f"Your order of {stack} was checked{aside}."
    if joins.doubts:
        yield f"To look at: {joins.summary}, marked in the strip."
    elif joins.is_finished:
        yield joins.conclusion
    yield from run.notes


def _rows(result: Result) -> Iterator[tuple[SectionId, str]]:
    sections = result.series.by_id
    for move in result.run.moves if result.run else ():
        if move.section in sections:
            name = sections[move.section].name
            yield move.section, f"{name}: from {move.before} to {move.after}\n{move.reason}"
    for section, reason in result.arrangement.aside.items():
        yield section, f"{sections[section].name}: set aside\n{reason}"
