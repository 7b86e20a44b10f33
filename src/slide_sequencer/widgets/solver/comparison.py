"""A table of how every solver does on the active series."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

from qtpy.QtWidgets import (
    QApplication,
    QDialog,
    QHeaderView,
    QTableWidget,
    QTableWidgetItem,
    QVBoxLayout,
    QWidget,
)

from slide_sequencer import api
from slide_sequencer.model import InputError, Result, Work
from slide_sequencer.ordering import solve
from slide_sequencer.widgets.buttons import button
from slide_sequencer.widgets.dialogs import plain_label

COLUMNS = "Solver", "τ", "ρ", "Wrong joins", "Moves", "Missing", "Doubtful joins"


def compare_solvers(
    result: Result,
    reference: Result | Literal["names"],
    parameters: Mapping[str, Mapping[str, Any]],
    seed: int,
    work: Work,
) -> list[tuple[str, ...]]:
    """Return the `COLUMNS` of each solver that has `parameters`, or its name and why it failed.

    Confirmed joins and pins are left out, as they would give a part of the answer away.
    """
    unaided = replace(result.arrangement, confirmed=frozenset(), first=None, last=None)
    api.score(result, reference)  # A reference that does not suit fails before any solver runs.
    rows: list[tuple[str, ...]] = []
    for name, options in parameters.items():

        def progress(step: str, done: int, total: int, name: str = name) -> None:
            work.report(f"{name}: {step}", done, total)

        try:
            own = replace(work, progress=progress)
            found = solve(result.edited(unaided), name, options, seed=seed, work=own)
            score = api.score(found, reference)
        except InputError as error:
            rows.append((name, str(error)))
            continue
        doubts = sum(map(found.is_doubtful, found.arrangement.joins))
        counts = score.wrong_joins, score.moves, score.missing, doubts
        rows.append((name, f"{score.tau:.4f}", f"{score.rho:.4f}", *map(str, counts)))
    return rows


class Comparison(QDialog):
    """Shows the rows of `compare_solvers`."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Solvers compared")
        self.resize(760, 360)
        self.rows: list[tuple[str, ...]] = []
        self.caption, self.table = plain_label(), QTableWidget(0, len(COLUMNS))
        self.table.setHorizontalHeaderLabels(COLUMNS)
        self.table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.table.verticalHeader().hide()
        self.table.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.copy_button = button("Copy", "Copy the table, for a spreadsheet", self._copy)
        layout = QVBoxLayout(self)
        for widget in (self.caption, self.table, self.copy_button):
            layout.addWidget(widget)

    def show_rows(self, caption: str, rows: list[tuple[str, ...]]) -> None:
        """Show a comparison, in front of the window."""
        self.rows = rows
        self.caption.setText(caption)
        self.table.clearSpans()
        self.table.clearContents()
        self.table.setRowCount(len(rows))
        for number, row in enumerate(rows):
            for column, cell in enumerate(row):
                self.table.setItem(number, column, QTableWidgetItem(cell))
            if len(row) < len(COLUMNS):
                self.table.setSpan(number, 1, 1, len(COLUMNS) - 1)
        self.show()
        self.raise_()

    def _copy(self) -> None:
        QApplication.clipboard().setText("\n".join(map("\t".join, [COLUMNS, *self.rows])))
