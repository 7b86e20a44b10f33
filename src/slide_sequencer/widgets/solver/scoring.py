"""Score the order against a reference, and open the plots."""

from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from napari import Viewer
from qtpy.QtWidgets import QComboBox, QFormLayout, QWidget

from slide_sequencer import api
from slide_sequencer.model import InputError, Result, Series, Work
from slide_sequencer.ordering.scoring import Agreement, score_order
from slide_sequencer.widgets import dialogs
from slide_sequencer.widgets.buttons import button
from slide_sequencer.widgets.controller import controller_of
from slide_sequencer.widgets.worker import Latest

if TYPE_CHECKING:
    from slide_sequencer.widgets.plots.window import PlotWindow

NONE, NAMES, TABLE, CORRECTED = "None", "The file names", "An order table…", "My corrected order"


class Scoring(QWidget):
    """The choice of a reference order, the scores against it, and the button for the plots.

    Attributes
    ----------
    score
        None without a reference.
    plots
        The window, once it has been opened.
    """

    def __init__(self, viewer: Viewer) -> None:
        super().__init__()
        self._viewer, self._controller = viewer, controller_of(viewer)
        self._table: Result | None = None
        self._scoring, self._reading, self._importing = Latest(self), Latest(self), Latest(self)
        self.score: Agreement | None = None
        self.plots: PlotWindow | None = None
        self.reference = QComboBox()
        self.reference.addItems([NONE, NAMES, TABLE, CORRECTED])
        self.reference.setToolTip(
            "The true order, to score the current one against.\n"
            f"“{CORRECTED}” scores the last run against the current order."
        )
        self.reference.activated.connect(self._choose)
        self.text = dialogs.plain_label()
        self.plots_button = button("Plots…", "Show the figures of both papers", self.load_plots)
        form = QFormLayout(self)
        form.setContentsMargins(0, 0, 0, 0)
        form.addRow("Reference", self.reference)
        form.addRow(self.text)
        form.addRow(self.plots_button)
        self._controller.project_changed.connect(self._switch)
        self._controller.result_changed.connect(self._rescore)
        self._rescore()

    def _switch(self) -> None:
        self._reading.cancel()
        if self.reference.currentText() == TABLE:
            self.reference.setCurrentText(NONE)
        self._rescore()

    def _choose(self) -> None:
        self._reading.cancel()
        self._table = None
        project = self._controller.project
        if project and self.reference.currentText() == TABLE:
            self.reference.setCurrentText(NONE)  # until a table has been read
            kinds = "Order tables and projects (*.csv *.tsv *.txt *.json)"
            for path in dialogs.choose_files(self, "Choose the reference order", None, kinds)[:1]:
                self._reading.start(partial(_read, path, project.result.series), self._take_table)
        self._rescore()

    def _take_table(self, table: Result) -> None:
        self._table = table
        self.reference.setCurrentText(TABLE)
        self._rescore()

    def _rescore(self) -> None:
        project, kind = self._controller.project, self.reference.currentText()
        self._scoring.cancel()
        if project is None or kind == NONE:
            self._show(None, "")
            return
        scored = "The last run" if kind == CORRECTED else "The current order"
        self._scoring.start(
            partial(_score, project.result, kind, self._table),
            lambda score: self._show(score, f"{scored}:\n{score}"),
            lambda error: self._show(None, str(error)),
        )

    def _show(self, score: Agreement | None, text: str) -> None:
        self.score = score
        self.text.setText(text)
        self.text.setVisible(bool(text))
        self._feed_plots()

    def _feed_plots(self) -> None:
        project = self._controller.project
        if self.plots:
            self.plots.show_result(project.result if project else None, self.score)

    def chosen_reference(self, current: Result) -> tuple[Result | Literal["names"], str]:
        """Return the reference, or else the current order, and what to call it."""
        kind = self.reference.currentText()
        if kind == TABLE and self._table:
            return self._table, "the order table"
        return ("names", "the file names") if kind == NAMES else (current, "the current order")

    def load_plots(self) -> None:
        """Open the plots, once their libraries have loaded in the background."""
        self._importing.start(
            lambda _: import_module("slide_sequencer.widgets.plots.figures"), self._open_plots
        )

    def _open_plots(self, _: object) -> None:
        from slide_sequencer.widgets.plots.window import PlotWindow

        if self.plots is None:
            self.plots = PlotWindow(self._viewer, self)
            self._feed_plots()
        self.plots.showNormal()
        self.plots.raise_()
        self.plots.activateWindow()


def _read(path: Path, series: Series, work: Work) -> Result:
    return api.open(path, series=series, progress=work.progress)


def _score(result: Result, kind: str, table: Result | None, work: Work) -> Agreement:
    if kind != CORRECTED:
        return api.score(result, table or "names")
    if not (result.run and result.run.order):
        raise InputError("Run a solver, then correct its order to see how well it did.")
    return score_order(result.run.order, result.arrangement.placed)
