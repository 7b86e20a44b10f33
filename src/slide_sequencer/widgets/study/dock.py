"""The list of series, their shared calibration, Run all and Export all."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from napari import Viewer
from qtpy.QtCore import Qt, Signal
from qtpy.QtWidgets import QLineEdit, QMainWindow, QVBoxLayout, QWidget
from superqt.utils import signals_blocked

from slide_sequencer.model import InputError, Work
from slide_sequencer.plugin.tracker import unwrap
from slide_sequencer.study import Member, Outcome, export_each, order_each
from slide_sequencer.study.members import in_folders
from slide_sequencer.study.running import earlier_exports, survey
from slide_sequencer.study.summary import State, summary_path, write_summary
from slide_sequencer.widgets import commands, dialogs
from slide_sequencer.widgets.base import dock_of
from slide_sequencer.widgets.buttons import button, main_button
from slide_sequencer.widgets.controller import controller_of
from slide_sequencer.widgets.export.dock import FORMAT_TITLES, REDUCTIONS
from slide_sequencer.widgets.forms import choice, form, row
from slide_sequencer.widgets.lengths import LengthBox, interval_box
from slide_sequencer.widgets.study.current import OpenSeries
from slide_sequencer.widgets.study.table import SeriesList
from slide_sequencer.widgets.worker import JobBar, Latest

#: The arguments of `export` for each way to align.
ALIGNMENTS: dict[str, dict[str, bool]] = {
    "Off": {"align": False},
    "Rigid": {"align": True},
    "Elastic": {"elastic": True},
}
EXPORTS = "exports"
#: Room for one more tab than the other docks need.
TABS_WIDTH = 440


def open_study(viewer: Viewer, parent: Path) -> "StudyWidget":
    """Show the subfolders of a folder in the Study dock, and open the first."""
    viewer = unwrap(viewer)
    docked = viewer.window.dock_widgets.values()
    widget = next((each for each in docked if isinstance(each, StudyWidget)), None)
    if widget is None:
        widget = StudyWidget(viewer)
        added = viewer.window.add_dock_widget(widget, name="Study (Slide Sequencer)", tabify=True)
        added.setWindowTitle("Study")
    dock = dock_of(widget)
    assert dock is not None
    dock.show()
    dock.raise_()
    if isinstance(window := dock.parentWidget(), QMainWindow) and dock.width() < TABS_WIDTH:
        window.resizeDocks([dock], [TABS_WIDTH], Qt.Orientation.Horizontal)
    widget.take(parent, parent.with_name(f"{parent.name}_ordered"))
    return widget


class StudyWidget(QWidget):
    """Lists the series of a study. The work on each is kept in one folder, beside the study's."""

    _reported = Signal(object)

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__()
        self.viewer = napari_viewer
        self.current: OpenSeries | None = None
        self.outcomes: dict[str, Outcome] = {}
        self._parent = self._home = Path()
        self._members: dict[str, Member] = {}
        self._looking = Latest(self)
        self.series = SeriesList()
        self.report = dialogs.plain_label()
        self.folder = QLineEdit()
        self.folder.setReadOnly(True)
        self.browse_button = button("…", "Keep the work in another folder", self._browse)
        self.pixel_size, self.thickness, self.interval = LengthBox(), LengthBox(), interval_box()
        self._boxes: dict[str, Any] = {
            name: getattr(self, name) for name in ("pixel_size", "thickness", "interval")
        }
        self.format = choice(FORMAT_TITLES, "The kind of file or folder to make of each series")
        self.reduction = choice(REDUCTIONS, "Make the exported images smaller")
        self.aligned = choice(ALIGNMENTS, "How the sections of each export are laid on each other")
        self.aligned.setCurrentText("Rigid")
        self.run_button = main_button(
            "Run all", "Order every series that is not ordered", self.run_all
        )
        self.export_button = button("Export all", "Export every ordered series", self.export_all)
        self.job = JobBar()
        self.job.cancel_button.setToolTip("Stop; the series that are finished stay so")
        self._lay_out()
        self._reported.connect(self._show)
        self.series.itemClicked.connect(lambda item: self.open_series(item.text(0)))
        self.series.itemActivated.connect(lambda item: self.open_series(item.text(0)))
        for box in self._boxes.values():
            box.setKeyboardTracking(False)
            box.valueChanged.connect(self._calibrate)
        for control in (self.run_button, self.export_button, self.browse_button):
            self.job.busy_changed.connect(control.setDisabled)
        controller = controller_of(napari_viewer)
        controller.result_changed.connect(self._show_current)
        controller.attend()
        self.destroyed.connect(lambda: self._keep_last())  # Qt calls no method of its own then.

    def _lay_out(self) -> None:
        self.folder.setToolTip("The tables, projects, summary and exports of the study go here")
        for box in (self.pixel_size, self.thickness):
            box.setToolTip("For every series; if unknown, each keeps its own")
        layout = QVBoxLayout(self)
        layout.addWidget(self.run_button)
        layout.addWidget(self.report)
        layout.addWidget(self.series, 1)
        layout.addLayout(
            form(
                ("Kept in", row(self.folder, self.browse_button)),
                ("Pixel size", self.pixel_size),
                ("Thickness", self.thickness),
                ("One section in", self.interval),
                ("Export as", self.format),
                ("Aligned, size", row(self.aligned, self.reduction)),
                (self.export_button,),
            )
        )
        layout.addWidget(self.job)

    @property
    def calibration(self) -> dict[str, Any]:
        """What all series share; None leaves each its own."""
        for box in self._boxes.values():  # On macOS a button takes no focus, so typing goes on.
            if box.hasFocus():
                with signals_blocked(box):
                    box.interpretText()
        return {
            name: box.value() if box.value() > box.minimum() else None
            for name, box in self._boxes.items()
        }

    @commands.gesture
    def take(self, parent: Path, home: Path) -> None:
        """List the series in `parent`, whose work is kept in `home`, and open the first."""
        if self.job.busy:
            dialogs.notify(f"{self._parent.name} is still being worked on. Cancel that first.")
            return
        members = in_folders([parent], home)
        self._close()
        for box in self._boxes.values() if parent != self._parent else ():
            box.setValue(box.minimum())
        self._parent, self._home, self.outcomes = parent, home, {}
        self._members = {member.name: member for member in members}
        self.folder.setText(str(home))
        self.series.list_names(list(self._members))
        self.report.setText(f"{len(members)} series. Press Run all, or click one to open it.")
        self._looking.start(lambda work: survey(members, work=work), self._surveyed)

    @commands.gesture
    def open_series(self, name: str) -> None:
        """Keep the work on the series in the viewer, and show another in its place."""
        if self.current and self.current.member.name == name and self.current.is_shown:
            return
        try:
            self._close()
            self.current = OpenSeries(self.viewer, self._members[name], self.calibration)
            if dock := dock_of(self):  # or the Solver would hide the list
                dock.raise_()
        finally:
            self.series.mark_open(self.current.member.name if self.current else None)

    @commands.gesture
    def run_all(self) -> None:
        """Order every series that is not ordered yet."""
        parent, home, options = self._parent, self._home, self.calibration
        self._start("Ordering", lambda **running: order_each(parent, home, **options, **running))

    @commands.gesture
    def export_all(self) -> None:
        """Export every series that is ordered."""
        members, out = list(self._members.values()), self._home / EXPORTS
        format = self.format.currentData()
        options = self.calibration | self.aligned.currentData()
        options |= {"format": format, "downsample": self.reduction.currentData()}
        if earlier := len(earlier_exports(members, out, format)):
            question = f"{earlier} of the series have been exported before. Replace those exports?"
            answer = dialogs.choose(self, question, "Replace", "Keep them")
            if answer is None:
                return
            options["overwrite"] = answer == "Replace"
        self._start("Exporting", lambda **running: export_each(members, out, **options, **running))

    def _start(self, label: str, function: Callable[..., list[Outcome]]) -> None:
        if self.current:
            self.current.keep()
        # "Kept" is news to a script, but the list says how far each series is.
        done: State = "ordered" if label == "Ordering" else "exported"

        def report(outcome: Outcome) -> None:
            self._reported.emit(
                replace(outcome, state=done) if outcome.state == "kept" else outcome
            )

        def run(work: Work) -> list[Outcome]:
            return function(report=report, progress=work.progress)

        self.report.setText(f"{label}…")
        self.job.start(label, run, self._finished)
        self.job.busy_changed.connect(self._ended)

    def _ended(self) -> None:
        self.job.busy_changed.disconnect(self._ended)
        self.report.setText("Stopped. The series that were finished are kept.")

    def _finished(self, outcomes: list[Outcome]) -> None:
        counts = Counter(outcome.state for outcome in outcomes)
        words = {"kept": "done before", "no images": "without images"}
        lines = [", ".join(f"{n} {words.get(state, state)}" for state, n in counts.items()) + "."]
        failed = [outcome for outcome in outcomes if outcome.state == "failed"]
        if failed:
            dialogs.inform(self, list(map(str, failed)))
        if doubted := sum(bool(outcome.doubtful) for outcome in outcomes):
            lines.append(f"{doubted} with doubts: click one to review it.")
        if counts["exported"]:
            lines.append(f"The exports are in {self._home.name}/{EXPORTS}.")
        self.report.setText(" ".join(lines))
        self._sum_up()

    def _surveyed(self, outcomes: list[Outcome]) -> None:
        for outcome in outcomes:
            self._show(self.outcomes.get(outcome.name, outcome))
        for name, box in self._boxes.items():
            values = {getattr(each.settings, name) for each in outcomes if each.settings}
            if len(values) == 1 and box.value() == box.minimum():
                box.setValue(values.pop() or box.minimum())
        usable = (each.name for each in outcomes if each.state not in ("failed", "no images"))
        if self.current is None and (first := next(usable, None)):
            self.open_series(first)

    def _show(self, outcome: Outcome) -> None:
        self.outcomes[outcome.name] = outcome
        self.series.show_outcome(outcome)
        current = self.current
        ordered = current and current.member.name == outcome.name and outcome.state == "ordered"
        if current and ordered and not (current.was_ordered or current.has_news):
            self._reopen(outcome.name)  # Run all has overtaken it.

    @commands.gesture
    def _reopen(self, name: str) -> None:
        self._close()
        self.open_series(name)

    def _show_current(self, previous: Any) -> None:
        """Let the row of the open series follow its review."""
        if self.current and self.current.project is controller_of(self.viewer).project:
            member, result = self.current.member, self.current.project.result
            state = self.outcomes[member.name].state if member.name in self.outcomes else None
            if state != "exported" or result.arrangement != previous.arrangement:
                state = "ordered" if member.is_ordered(result) else "not ordered"
            self.outcomes[member.name] = outcome = Outcome.of(
                member.name, state, member.saved, result
            )
            self.series.show_outcome(outcome)

    def _calibrate(self) -> None:
        if self.current:
            given = {name: value for name, value in self.calibration.items() if value}
            self.current.project.update_settings(**given)

    def _close(self) -> None:
        if self.current:
            news = self.current.has_news
            self.current.close()
            self.current = None
            if news:
                self._sum_up()

    def _keep_last(self) -> None:
        """Keep the review of the series that is open at the end, or it would not be exported."""
        if self.current and self.current.has_news:
            with suppress(InputError, OSError):  # The autosave still has it.
                self.current.keep_at_once()
                self._sum_up()

    @commands.gesture
    def _sum_up(self) -> None:
        """Bring the summary up to date with the review."""
        path = summary_path(self._home, list(self._members))
        if path.exists() and not self.job.busy and len(self.outcomes) == len(self._members):
            write_summary([self.outcomes[name] for name in self._members], path)

    def _browse(self) -> None:
        title = "Keep the study's tables and exports in"
        if home := dialogs.choose_folder(self, title, self._home.parent):
            self.take(self._parent, home)
