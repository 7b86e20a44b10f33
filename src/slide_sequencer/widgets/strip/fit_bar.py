"""What the Strip shows of the alignment while it is on: fit errors, stiffness and progress."""

import math

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QHBoxLayout, QLabel, QSlider, QWidget

from slide_sequencer.model.result import STIFFNESS_RANGE
from slide_sequencer.widgets.actions.dock import ReviewDock, tooltip
from slide_sequencer.widgets.forms import row
from slide_sequencer.widgets.joins import length
from slide_sequencer.widgets.marks import FIT
from slide_sequencer.widgets.worker import JobBar, Task

#: Steps of the slider for twice the stiffness.
STEPS = 2
#: Of the place that the fit error and the progress share, so that nothing jumps.
WIDTH = 280


class FitBar(QWidget):
    """The fit error of the join in view, or the progress of the fit, and the tissue's stiffness."""

    def __init__(self, dock: ReviewDock) -> None:
        super().__init__()
        self._dock, self._index = dock, 0
        self.error, self.job, self.worst = QLabel(), JobBar(), dock.button("worst_fit")
        self.error.setToolTip(
            tooltip(
                "How far apart the two sections of this join still lie, on average.\n"
                "The line in the trace shows it for every join."
            )
        )
        self.job.cancel_button.setToolTip("Stop, and align rigidly")
        self.job.cancel_button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.stiffness = QSlider(Qt.Orientation.Horizontal)
        self.stiffness.setRange(*map(_step, STIFFNESS_RANGE))
        self.stiffness.setPageStep(1)
        self.stiffness.setTracking(False)
        self.stiffness.setFixedWidth(90)
        self.stiffness.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._elastic = row(QLabel("Soft"), self.stiffness, QLabel("Stiff"))
        self._elastic.setToolTip(
            tooltip("Soft tissue is bent more to fit its neighbours; stiff tissue keeps its shape")
        )
        self._fit = row(self.error, self.worst)
        self.error.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        for widget in (self._fit, self.job):
            widget.setFixedWidth(WIDTH)
            layout.addWidget(widget)
        layout.addWidget(self._elastic)

        self.stiffness.valueChanged.connect(self._set_stiffness)
        self.job.busy_changed.connect(self._refresh)
        self.job.cancel_button.clicked.connect(self._give_up)
        dock.controller.assessor.fitting.connect(self._watch)

    def show_join(self, index: int) -> None:
        """Show the project as it is, with the error of the join after an entry."""
        self._index = index
        self._refresh()

    def _refresh(self) -> None:
        if (project := self._dock.project) is None:
            return
        result, join = project.result, self._dock.joins.at(self._index)
        warping = self.job.busy and result.settings.elastic
        (self._fit if warping else self.job).hide()  # First, or the bar grows to hold both.
        (self.job if warping else self._fit).show()
        self._elastic.setVisible(result.settings.elastic)
        self.setVisible(result.settings.aligned)
        if not self.stiffness.isSliderDown():
            self.stiffness.blockSignals(True)
            self.stiffness.setValue(_step(result.settings.stiffness))
            self.stiffness.blockSignals(False)
        if self.job.busy or not result.is_assessed or self._dock.controller.assessor.waiting:
            text = "…"
        elif join is None or join.fit_error is None or not result.is_fitted:
            text = "unknown"
        else:
            text = length(result, join.fit_error)
        which = f" {join.left + 1}–{join.right + 1}" if join else ""
        self.error.setText(f"<span style='color: {FIT}'>━</span> Fit error{which}: {text}")

    def _watch(self, task: Task) -> None:
        self.job.watch("Aligning", task)

    def _set_stiffness(self, step: int) -> None:
        if self._dock.project is not None:
            self._dock.project.update_settings(stiffness=2 ** (step / STEPS))

    def _give_up(self) -> None:
        if self._dock.project is not None:
            self._dock.project.update_settings(elastic=False)


def _step(stiffness: float) -> int:
    return round(STEPS * math.log2(stiffness))
