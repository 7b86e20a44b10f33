"""Keeps the scores, poses and warps of the active project true, in the background."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import TypeVar

from qtpy.QtCore import QObject, QTimer, Signal

from slide_sequencer.alignment.elastic import fit
from slide_sequencer.model import InputError, Result, Work
from slide_sequencer.ordering import assess
from slide_sequencer.project import Project
from slide_sequencer.widgets import dialogs
from slide_sequencer.widgets.worker import Latest, Task

T = TypeVar("T")

#: Milliseconds without an edit before the order is scored.
PAUSE = 150


class Assessor(QObject):
    """Runs `assess` after each edit that can change a score or a pose, and then `fit`.

    Attributes
    ----------
    fitting
        Emitted with the `Task` of each fit. A rigid stack is fitted too, for its fit errors.
    """

    fitting = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._project: Project | None = None
        self._complaint = ""
        self._holds = 0
        self._latest = Latest(self)
        self._fits = Latest(self, self.fitting.emit)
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
        self._fits.cancel()
        self._timer.stop()
        if self._project and not self._holds and _due(self._project.result):
            self._timer.start()

    def note_change(self, previous: Result) -> None:
        """React to a new result of the project."""
        result = self._project.result if self._project else previous
        now_warped = result.settings.warped and not previous.settings.warped
        if (result.inputs, _due(result)) != (previous.inputs, _due(previous)) or now_warped:
            self.refresh()

    def wait_for(self, task: Task) -> None:
        """Leave the processor to a task, such as a solver, that measures the same things."""
        task.finished.connect(self._release)
        self.hold(True)

    def hold(self, held: bool) -> None:
        """Stop scoring and fitting, until this is called with False as often."""
        self._holds += 1 if held else -1
        self.refresh()

    def _release(self) -> None:
        self.hold(False)

    def _start(self) -> None:
        project = self._project
        assert project is not None
        start = project.result
        if not start.is_assessed:
            take = partial(project.take_scores, start)
            self._latest.start(partial(_sparing, assess, start), take, self._complain)
        else:
            self._fits.start(partial(_sparing, fit, start), project.take_fit, self._complain)

    def _complain(self, error: Exception) -> None:
        if not isinstance(error, InputError) or str(error) != self._complaint:
            self._complaint = str(error)
            dialogs.report(error)


def _due(result: Result) -> tuple[object, ...]:
    """Return the next step with what it depends on besides the inputs, or nothing."""
    if not result.is_assessed:
        return ("assess",)
    if result.settings.aligned and not result.is_fitted:
        return "fit", result.settings.stiffness
    return ()


def _sparing(find: Callable[..., T], result: Result, work: Work) -> T:
    with ThreadPoolExecutor(max(1, (os.cpu_count() or 1) - 1)) as executor:  # One is the window's.
        return find(result, work=replace(work, executor=executor))
