"""The Solver dock: find the order, or check the present one."""

from functools import partial
from typing import cast
from weakref import WeakSet

from napari import Viewer
from qtpy.QtWidgets import QButtonGroup, QFormLayout, QRadioButton, QSpinBox, QVBoxLayout, QWidget

from slide_sequencer.model import Result, Work
from slide_sequencer.ordering import check, solve
from slide_sequencer.project import Project
from slide_sequencer.solvers import DEFAULT_SOLVER, SOLVERS, get_solver
from slide_sequencer.widgets.base import ProjectWidget, dock_of
from slide_sequencer.widgets.buttons import button, main_button
from slide_sequencer.widgets.compare import CompareWidget
from slide_sequencer.widgets.dialogs import plain_label
from slide_sequencer.widgets.forms import fold
from slide_sequencer.widgets.marks import DOUBTFUL
from slide_sequencer.widgets.solver.comparison import Comparison, compare_solvers
from slide_sequencer.widgets.solver.form import parameter_form, preset_buttons
from slide_sequencer.widgets.solver.report import Report
from slide_sequencer.widgets.solver.scoring import Scoring
from slide_sequencer.widgets.solver.split_offer import SplitOffer
from slide_sequencer.widgets.workbench import show_dock


class SolverWidget(ProjectWidget):
    """Runs a solver on the active series, as one undo step.

    Attributes
    ----------
    choices, forms, presets
        The radio button, the parameter form and the buttons that fill it, by solver.
    comparison
        The window that compares the solvers.
    """

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self.run_button = main_button("Run", "Put the sections in their cutting order", self._run)
        self.check_button = button(
            "Check my order",
            "For an order that is nearly right, as from file names:\n"
            "propose changes where the images clearly disagree, for you to accept or reject",
            self._check,
        )
        self.warning = plain_label()  # It stays, for whoever was away when the notification came.
        self.warning.setStyleSheet(f"border: 1px solid {DOUBTFUL.color}; padding: 4px;")
        self.report = Report(self.viewer)
        self.scoring = Scoring(self.viewer)
        self.plots_button = button(
            "Plots…", "Show this run's figures, as in the papers", self.scoring.load_plots
        )
        self.comparison = Comparison(self)
        self.compare_button = button(
            "Compare the solvers…",
            "Run every solver on this series and score it against the reference,\n"
            "or else against the current order, which stays as it is",
            self._compare,
        )
        self._known: WeakSet[Project] = WeakSet()
        self.seed = QSpinBox()
        self.seed.setMaximum(2**31 - 1)
        self.seed.setToolTip("The same seed repeats a run exactly")
        seed_row = QWidget()
        seed_form = QFormLayout(seed_row)
        seed_form.setContentsMargins(0, 0, 0, 0)
        seed_form.addRow("Seed", self.seed)

        layout = QVBoxLayout(self.body)
        layout.addWidget(SplitOffer(self.viewer))
        for widget in (self.run_button, self.check_button, self.warning, self.report):
            layout.addWidget(widget)
        layout.addWidget(self.plots_button)
        self.parameters = fold("Parameters", "The options of the chosen solver; none is needed")
        self.parameters.setStyleSheet("QLabel { min-width: 9em; }")  # lines the forms up
        self.advanced = fold("Advanced", "Baselines, scores against a reference order, and plots")
        parameters, advanced = self.parameters.content().layout(), self.advanced.content().layout()
        advanced.addWidget(plain_label("Baselines, on the distances of HOG-OLP:"))
        self._group = QButtonGroup(self)
        self.choices, self.forms, self.presets = {}, {}, {}
        for name in SOLVERS:
            solver = get_solver(name)
            self.choices[name] = QRadioButton(solver.title)
            self.choices[name].setToolTip(f"The solver “{name}”")
            self._group.addButton(self.choices[name])
            (advanced if solver.advanced else layout).addWidget(self.choices[name])
            self.forms[name] = parameter_form(solver.parameters)
            self.presets[name] = preset_buttons(solver, self.forms[name])
            parameters.addWidget(self.presets[name])
            parameters.addWidget(self.forms[name].native)
        parameters.addWidget(seed_row)
        advanced.addWidget(self.scoring)
        advanced.addWidget(self.compare_button)
        layout.addWidget(self.parameters)
        layout.addWidget(self.advanced)
        layout.addStretch()

        self._group.buttonToggled.connect(self._show_choice)
        self.choices[DEFAULT_SOLVER].setChecked(True)
        self.job.busy_changed.connect(self.run_button.setDisabled)
        self.job.busy_changed.connect(self.check_button.setDisabled)
        self.job.busy_changed.connect(self.compare_button.setDisabled)
        self.job.measuring.connect(self.warning.hide)
        self.job.edit_dropped.connect(self.warning.setText)
        self.job.edit_dropped.connect(self.warning.show)
        self.follow()

    @property
    def solver(self) -> str:
        """The name of the chosen solver."""
        return next(name for name, choice in self.choices.items() if choice.isChecked())

    def on_project(self) -> None:
        self.warning.hide()
        self._show_run()
        if self.project is not None and self.project not in self._known:
            self._known.add(self.project)
            if dock := dock_of(self):  # The work on a new series starts here.
                dock.raise_()

    def on_result(self, previous: Result) -> None:
        self._show_run()

    def _show_run(self) -> None:
        self.report.show_project(self.project)
        has_run = bool(self.project and self.project.result.run)
        self.plots_button.setVisible(has_run)
        self.scoring.plots_button.setVisible(not has_run)  # under Advanced

    def _compare(self) -> None:
        if self.project is None:
            return
        result, seed = self.project.result, self.seed.value()
        options = {name: form.asdict() for name, form in self.forms.items()}
        reference, described = self.scoring.chosen_reference(result)
        caption = (
            f"“{result.name}” against {described}, with the parameters as set and seed {seed}."
        )
        self.job.start(
            "Comparing the solvers",
            partial(compare_solvers, result, reference, options, seed),
            partial(self.comparison.show_rows, caption),
        )

    def _show_choice(self) -> None:
        for name, form in self.forms.items():
            for widget in (form.native, self.presets[name]):
                widget.setVisible(name == self.solver and len(form) > 0)
        if get_solver(self.solver).advanced:  # The arrow keys reach those that are folded away.
            self.advanced.expand(animate=False)
        self.run_button.setText("Run" if self.solver == DEFAULT_SOLVER else f"Run {self.solver}")

    def _run(self) -> None:
        solver, seed = self.solver, self.seed.value()
        options = self.forms[solver].asdict()

        def run(result: Result, work: Work) -> Result:
            return solve(result, solver, options, seed=seed, work=work)

        if self.project:
            self.job.edit(self.project, f"Run {solver}", run)

    def _check(self) -> None:
        """Score the order as it is, and leave each change to the user."""
        found: list[Result] = []

        def run(result: Result, work: Work) -> Result:
            unmoved, checked = check(result, work=work)
            found.append(checked)
            return unmoved

        def propose(result: Result) -> None:
            if result.arrangement.placed != found[0].arrangement.placed:
                compare = cast(CompareWidget, show_dock(self.viewer, "Compare"))
                compare.propose(found[0])
                compare.pictures.set_large(True)

        if self.project:
            self.job.edit(self.project, "Check my order", run, propose)
