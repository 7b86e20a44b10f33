"""Keeps the scores and poses of the active project true, in the background."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

from qtpy.QtCore import QObject, QTimer

from slide_sequencer.model import InputError, Result, Work
from slide_sequencer.ordering import assess
from slide_sequencer.project import Project
from slide_sequencer.widgets import dialogs
from slide_sequencer.widgets.worker import Latest, Task

#: Milliseconds without an edit before the order is scored.
PAUSE = 150


class Assessor(QObject):
    """Runs `assess` after each edit that can change a score or a pose."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._project: Project | None = None
        self._complaint = ""
        self._holds = 0
        self._latest = Latest(self)
        self._timer = QTimer(self)
        self._timer.setSingleShot(True)
        self._timer.setInterval(PAUSE)
        self._timer.timeout.connect(self._start)

    @property
    def waiting(self) -> bool:
        """Whether scoring is about to start."""
        return self._timer.isActive()

    def follow(self, project: Project | None) -> None:
        """Look after another project. One that comes with its scores and poses keeps them."""
        self._project = project
        self.refresh()

    def refresh(self) -> None:
        """Score again soon, if anything has changed that counts."""
        self._latest.cancel()
        self._timer.stop()
        if self._project and not self._holds and not self._project.result.is_assessed:
            self._timer.start()

    def note_change(self, previous: Result) -> None:
        """React to a new result of the project."""
        result = self._project.result if self._project else previous
        if (result.inputs, result.is_assessed) != (previous.inputs, previous.is_assessed):
            self.refresh()

    def wait_for(self, task: Task) -> None:
        """Leave the processor to a task, such as a solver, that measures the same things."""
        self._holds += 1
        task.finished.connect(self._release)
        self.refresh()

    def _release(self) -> None:
        self._holds -= 1
        self.refresh()

    def _start(self) -> None:
        project = self._project
        assert project is not None
        start = project.result

        take = partial(project.take_scores, start)
        self._latest.start(lambda work: _assess(start, work), take, self._complain)

    def _complain(self, error: Exception) -> None:
        if not isinstance(error, InputError) or str(error) != self._complaint:
            self._complaint = str(error)
            dialogs.report(error)


def _assess(result: Result, work: Work) -> Result:
    with ThreadPoolExecutor(max(1, (os.cpu_count() or 1) - 1)) as executor:  # One is the window's.
        return assess(result, work=replace(work, executor=executor))
