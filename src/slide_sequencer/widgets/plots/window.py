"""A window with room for all the papers' figures."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from napari import Viewer
from qtpy.QtCore import Qt
from qtpy.QtGui import QShowEvent
from qtpy.QtWidgets import QGridLayout, QListWidget, QWidget

from slide_sequencer.model import Array, Result, SectionId, Work
from slide_sequencer.ordering.scoring import Agreement
from slide_sequencer.readers.display import picture
from slide_sequencer.solvers.published.hog_olp import HogDetails
from slide_sequencer.solvers.published.shapes import section_shapes
from slide_sequencer.solvers.published.som import SomDetails
from slide_sequencer.stack import Stack
from slide_sequencer.widgets.buttons import button
from slide_sequencer.widgets.dialogs import plain_label
from slide_sequencer.widgets.plots import figures
from slide_sequencer.widgets.plots.canvas import PlotCanvas
from slide_sequencer.widgets.worker import Latest

SIZE = 1000, 600
#: The stack is cut at this share of its width: off the midline, which in many organs is a cleft.
CUT_AT = 0.42


class Plot(NamedTuple):
    """A figure, how its data is found off the GUI thread, and what to do if there is none."""

    draw: Callable[[Figure, Result, Any], list[figures.Places]]
    data: Callable[[Result, Agreement | None, Work], Any]
    hint: str = ""


def _shapes(result: Result, _: Agreement | None, work: Work) -> Array:
    return section_shapes(result, result.sections, work=work)


def _cuts(result: Result, _: Agreement | None, work: Work) -> dict[SectionId, Array]:
    """Return each section's column of the aligned stack, in colour."""
    stack = Stack(replace(result, settings=replace(result.settings, aligned=True)))
    level = stack.level_count - 1
    column = round(CUT_AT * (stack.level_shape(level)[2] - 1))
    region = slice(None), slice(column, column + 1)
    positions = {section: at for at, section in enumerate(stack.order) if section is not None}
    lines = work.map("Cutting", lambda at: stack.read(at, level, region), positions.values())
    cut = picture(np.hstack(lines), max(result.sections, key=lambda s: len(s.channels)))
    return dict(zip(positions, cut.swapaxes(0, 1), strict=True))


def _details(kind: type, result: Result, _: Agreement | None, work: Work) -> Any:
    return result.run.details if result.run and isinstance(result.run.details, kind) else None


def _tree(result: Result, score: Agreement | None, work: Work) -> HogDetails | None:
    details = _details(HogDetails, result, score, work)
    return details if details and details.order else None


_som, _hog = partial(_details, SomDetails), partial(_details, HogDetails)

PLOTS = {
    "Stack before and after": Plot(figures.stack_before_and_after, _cuts),
    "Found against true": Plot(
        figures.found_against_true,
        lambda result, score, work: score,
        "Choose a reference order under Advanced in the Solver dock.",
    ),
    "Features along the order": Plot(figures.features_along_order, _shapes),
    "Sum of squared distances": Plot(figures.ssd_history, _som, "Run SOM to see this plot."),
    "Neuron chain": Plot(figures.neuron_chain, _som, "Run SOM to see this plot."),
    "Distance matrix": Plot(
        figures.distance_matrices, _hog, "Run HOG-OLP or a baseline to see this plot."
    ),
    "Spanning tree": Plot(figures.spanning_trees, _tree, "Run HOG-OLP to see this plot."),
}


class PlotWindow(QWidget):
    """Lists the `PLOTS` and shows one; nothing is computed while it is closed."""

    def __init__(self, viewer: Viewer, parent: QWidget) -> None:
        super().__init__(parent, Qt.WindowType.Dialog)  # which stays in front of its window
        self.setWindowTitle("Slide Sequencer plots")
        self.resize(*SIZE)
        self._result: Result | None = None
        self._score: Agreement | None = None
        self._latest = Latest(self)
        self.choice = QListWidget()
        self.choice.addItems(list(PLOTS))
        self.choice.setFixedWidth(self.choice.sizeHintForColumn(0) + 40)
        self.choice.setCurrentRow(0)
        self.choice.currentRowChanged.connect(self._start_over)
        self.canvas = PlotCanvas(viewer)
        self.hint = plain_label()
        self.hint.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.save_button = button("Save…", "Save the plot as PNG, SVG or PDF", self._save)
        layout = QGridLayout(self)
        layout.addWidget(self.choice, 0, 0)
        layout.addWidget(self.save_button, 1, 0)
        layout.addWidget(self.canvas, 0, 1, 2, 1)
        layout.addWidget(self.hint, 0, 1, 2, 1)
        layout.setColumnStretch(1, 1)

    def show_result(self, result: Result | None, score: Agreement | None) -> None:
        """Plot another result, with its score against a reference."""
        self._result, self._score = result, score
        self._refresh()

    def showEvent(self, event: QShowEvent | None) -> None:
        super().showEvent(event)
        self._start_over()

    def _start_over(self) -> None:
        self._show_hint("Measuring…")
        self._refresh()

    def _refresh(self) -> None:
        result, plot = self._result, PLOTS[self.choice.currentItem().text()]
        self._latest.cancel()
        if not self.isVisible():
            return
        if result is None:
            self._show_hint("No series is open.")
        else:
            self._latest.start(
                partial(plot.data, result, self._score),
                partial(self._show, plot, result),
                lambda error: self._show_hint(str(error)),
            )

    def _show(self, plot: Plot, result: Result, data: Any) -> None:
        self._show_hint(plot.hint if data is None else "")
        if data is not None:
            self.canvas.show_drawing(lambda figure: plot.draw(figure, result, data))

    def _show_hint(self, text: str) -> None:
        self.hint.setText(text)
        self.hint.setVisible(bool(text))
        self.save_button.setEnabled(not text)
        if text:
            self.canvas.show_drawing(None)

    def _save(self) -> None:
        self.canvas.save(self.choice.currentItem().text().lower().replace(" ", "-"))
