"""The list of a study's series."""

import html
from collections.abc import Sequence

from qtpy.QtCore import Qt
from qtpy.QtGui import QColor
from qtpy.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem

from slide_sequencer.study import Outcome

COLUMNS = ("Series", "Sections", "State")
ATTENTION = QColor("#d9a400")


class SeriesList(QTreeWidget):
    """A row for each series, with its state; its notes are the row's tooltip."""

    def __init__(self) -> None:
        super().__init__()
        self.setHeaderLabels(COLUMNS)
        self.setRootIsDecorated(False)
        self.setUniformRowHeights(True)
        self.setMinimumHeight(120)
        for column in range(len(COLUMNS) - 1):
            self.header().setSectionResizeMode(column, QHeaderView.ResizeMode.ResizeToContents)
        self.header().setMaximumSectionSize(400)
        self.items_by_name: dict[str, QTreeWidgetItem] = {}

    def list_names(self, names: Sequence[str]) -> None:
        """Start again with these series."""
        self.clear()
        self.items_by_name = {name: QTreeWidgetItem(self, [name]) for name in names}

    def show_outcome(self, outcome: Outcome) -> None:
        """Show the state of one series."""
        item = self.items_by_name[outcome.name]
        item.setText(1, "" if outcome.sections is None else str(outcome.sections))
        item.setText(2, state_of(outcome))
        urgent = outcome.state == "failed" or bool(outcome.doubtful)
        item.setData(2, Qt.ItemDataRole.ForegroundRole, ATTENTION if urgent else None)
        tip = "".join(f"<p>{html.escape(note)}</p>" for note in outcome.notes)
        for column in range(len(COLUMNS)):
            item.setToolTip(column, tip)

    def mark_open(self, name: str | None) -> None:
        """Show which series is in the viewer."""
        for own, item in self.items_by_name.items():
            font = item.font(0)
            font.setBold(own == name)
            item.setFont(0, font)
        self.setCurrentItem(self.items_by_name.get(name or ""))


def state_of(outcome: Outcome) -> str:
    """Say in a few words how far a series is, and what needs a look."""
    words = [outcome.state.capitalize()]
    if outcome.state in ("ordered", "exported"):
        if outcome.doubtful:
            words.append(f"{outcome.doubtful} doubt{'s' * (outcome.doubtful > 1)}")
        if outcome.set_aside:
            words.append(f"{outcome.set_aside} aside")
    return ", ".join(words)
