"""Long work off the GUI thread, with progress, Cancel and messages."""

import atexit
import time
import warnings
from collections.abc import Callable
from functools import cache, partial
from typing import Any, ClassVar, TypeVar

from napari.utils import cancelable_progress
from qtpy.QtCore import QEventLoop, QObject, QThreadPool, QTimer, Signal
from qtpy.QtWidgets import (
    QApplication,
    QHBoxLayout,
    QProgressBar,
    QProgressDialog,
    QPushButton,
    QWidget,
)
from superqt.utils import create_worker

from slide_sequencer.model import Cancelled, Result, Work
from slide_sequencer.project import Project
from slide_sequencer.widgets import dialogs

T = TypeVar("T")

#: Milliseconds after which work that the user waits for shows its dialog.
PATIENCE = 300
#: Seconds between reports of progress. Each repaints a bar, and more would swamp the window.
REPORT_INTERVAL = 0.1
#: More tasks than the docks ever run at once, so that a thumbnail never waits for an export.
MOST_TASKS = 32
#: Seconds for which tasks give way to the window.
RIGHT_OF_WAY = 0.08


class Task(QObject):
    """Call ``function(work)`` in a superqt worker, at once; callbacks run on the GUI thread.

    Neither callback is called after `cancel`, or once `owner` is destroyed.

    Attributes
    ----------
    running
        Every task that has not ended.
    resume_at
        The `time.monotonic` until which they `give_way`.
    finished
        Emitted however the work ended, before the callback.
    """

    running: ClassVar[set["Task"]] = set()
    resume_at: ClassVar[float] = 0.0
    progressed = Signal(str, int, int)
    finished = Signal()

    def __init__(
        self,
        owner: QObject,
        function: Callable[[Work], T],
        on_done: Callable[[T], object],
        on_error: Callable[[Exception], object] = dialogs.report,
    ) -> None:
        super().__init__()
        self._cancelled = False
        self._next_report = 0.0
        self._outcome: Callable[[], object] | None = None
        self._on_done, self._on_error = on_done, on_error
        worker: Any = create_worker(function, Work(progress=self._progress), _ignore_errors=True)
        # Not lambdas: PySide delivers to those through the worker, which is gone once it has run.
        worker.returned.connect(self._returned)
        worker.errored.connect(self._errored)
        worker.warned.connect(self._warned)
        worker.finished.connect(self._deliver)
        owner.destroyed.connect(self.cancel)
        self.running.add(self)
        _pool().start(worker.run)  # Given the worker itself, the pool of PySide would keep it.

    def cancel(self) -> None:
        """Stop the work at its next report of progress, and drop its outcome."""
        self._cancelled = True

    @classmethod
    def give_way(cls) -> None:
        """Let every task rest briefly at its next report, so that an edit is drawn at once.

        While other threads run Python, the window waits for the interpreter after each call to Qt.
        """
        cls.resume_at = time.monotonic() + RIGHT_OF_WAY

    def _progress(self, step: str, done: int, total: int) -> None:
        if (rest := self.resume_at - time.monotonic()) > 0:
            time.sleep(rest)
        if self._cancelled:
            raise Cancelled
        if (now := time.monotonic()) >= self._next_report or not total:
            self._next_report = now + REPORT_INTERVAL
            self.progressed.emit(step, done, total)

    def _returned(self, value: Any) -> None:
        self._outcome = partial(self._on_done, value)

    def _errored(self, error: Exception) -> None:
        if not isinstance(error, Cancelled):
            self._outcome = partial(self._on_error, error)

    def _warned(self, warning: tuple[Any, ...]) -> None:
        warnings.showwarning(*warning)

    def _deliver(self) -> None:
        self.running.discard(self)
        outcome, self._outcome = self._outcome, None
        self.finished.emit()
        if outcome and not self._cancelled:
            outcome()


@cache
def _pool() -> QThreadPool:
    """Return the tasks' threads. Those of Qt's global pool, one a core, are left to napari."""
    pool = QThreadPool()
    pool.setMaxThreadCount(MOST_TASKS)

    def stop() -> None:
        for task in Task.running:
            task.cancel()
        pool.waitForDone()

    QApplication.instance().aboutToQuit.connect(stop)
    atexit.register(stop)  # A script may end with no event loop to quit.
    return pool


def wait_for(label: str, function: Callable[[Work], T]) -> T:
    """Run work that the user must wait for, behind a dialog, while the window stays alive.

    Raises
    ------
    Cancelled
        If the user cancels.
    """
    dialog = QProgressDialog(label, "Cancel", 0, 0, dialogs.window())
    dialog.setWindowTitle("Slide Sequencer")
    dialog.setLabel(dialogs.plain_label(label))
    dialog.setAutoReset(False)
    dialog.reset()  # Or it shows itself after a time.
    bar = QProgressBar()
    bar.setRange(0, 0)
    dialog.setBar(bar)
    values: list[T] = []
    errors: list[Exception] = []
    task = Task(dialog, function, values.append, errors.append)
    task.progressed.connect(lambda *progress: _show_progress(bar, *progress))
    dialog.canceled.connect(task.cancel)
    dialog.rejected.connect(task.cancel)

    loop, timer = QEventLoop(), QTimer()
    task.finished.connect(loop.quit)
    timer.timeout.connect(loop.quit)
    timer.start(PATIENCE)
    loop.exec(QEventLoop.ProcessEventsFlag.ExcludeUserInputEvents)
    timer.stop()
    if task in Task.running:
        task.finished.connect(dialog.accept)
        dialog.exec()
    if task in Task.running:  # Cancelled, and there is no need to wait until it notices.
        task.cancel()
        task.progressed.disconnect()
    dialog.deleteLater()
    if errors:
        raise errors[0]
    if not values:
        raise Cancelled
    return values[0]


def let_draw() -> None:
    """Let the window lay itself out and draw, without taking the user's input."""
    QApplication.processEvents(QEventLoop.ProcessEventsFlag.ExcludeUserInputEvents)


def _show_progress(bar: QProgressBar, step: str, done: int, total: int) -> None:
    bar.setFormat(f"{step}  %p%")
    bar.setRange(0, total)  # Without a total, the bar only shows that it is busy.
    bar.setValue(done)


class _Activity(QObject):
    """Shows a task as napari's own progress."""

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self._task = task
        self._step: tuple[str, int] | None = None
        self._bar: cancelable_progress | None = None
        self._showing = False
        task.progressed.connect(self._show)
        task.finished.connect(self._close)

    def _show(self, step: str, done: int, total: int) -> None:
        if self._showing:  # napari handles events while it draws: the next report, or the end
            return
        self._showing = True
        if self._bar is None:
            self._bar = cancelable_progress(desc=step, total=total)
        elif (step, total) != self._step:
            self._bar.reset(total)
            self._bar.set_description(step)
        self._step = step, total
        self._bar.update(done - self._bar.n)
        self._showing = False
        if self._bar.is_canceled:
            self._task.cancel()
        if self._task not in Task.running:
            self._close()

    def _close(self) -> None:
        if self._bar is not None and not self._showing:
            self._bar.close()


class Latest:
    """Runs one task at a time, for previews: a new request cancels and follows the one before.

    Parameters
    ----------
    on_start
        Called with each task as it starts.
    """

    def __init__(self, owner: QObject, on_start: Callable[[Task], object] | None = None) -> None:
        self._owner, self._on_start = owner, on_start
        self._task: Task | None = None
        self._next: tuple[Any, ...] | None = None

    def start(
        self,
        function: Callable[[Work], T],
        on_done: Callable[[T], object],
        on_error: Callable[[Exception], object] = dialogs.report,
    ) -> None:
        """Request work, with the arguments of `Task`."""
        self.cancel()
        self._next = function, on_done, on_error
        if self._task is None:
            self._advance()

    def cancel(self) -> None:
        """Drop the running and the waiting request."""
        self._next = None
        if self._task is not None:
            self._task.cancel()

    def _advance(self) -> None:
        request, self._next, self._task = self._next, None, None
        if request is not None:
            try:
                self._owner.objectName()
            except RuntimeError:  # Qt has destroyed the owner
                return
            self._task = Task(self._owner, *request)
            self._task.finished.connect(self._advance)
            if self._on_start:
                self._on_start(self._task)


class JobBar(QWidget):
    """A progress bar with Cancel that runs one job at a time, and is hidden while idle.

    The job is also listed in napari's activity panel, which adds the time that is left.

    Attributes
    ----------
    measuring
        Emitted with a `Task`, such as that of an `edit`, that measures what the scoring does.
    edit_dropped
        Emitted with the message to the user when the outcome of an `edit` is dropped.
    """

    busy_changed = Signal(bool)
    measuring = Signal(object)
    edit_dropped = Signal(str)

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self._task: Task | None = None
        self.bar = QProgressBar()
        self.cancel_button = QPushButton("Cancel")
        self.cancel_button.setToolTip("Stop, and leave everything as it was")
        self.cancel_button.clicked.connect(self.cancel)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.bar, 1)
        layout.addWidget(self.cancel_button)
        self.hide()

    @property
    def busy(self) -> bool:
        """Whether a job is running."""
        return self._task is not None

    def start(
        self,
        label: str,
        function: Callable[[Work], T],
        on_done: Callable[[T], object],
        on_error: Callable[[Exception], object] = dialogs.report,
        *,
        measures: bool = False,
    ) -> None:
        """Run a job as `Task` does, unless one is running; `measures` emits `measuring`."""
        if self.busy:
            dialogs.notify(f"{label} has to wait: other work is still running.")
            return
        task = Task(self, function, on_done, on_error)
        _Activity(task)
        self.watch(label, task)
        if measures:
            self.measuring.emit(task)

    def watch(self, label: str, task: Task) -> None:
        """Show a task that has been started, in place of any other."""
        self._task = task
        task.progressed.connect(self._show_progress)
        task.finished.connect(self._finish)
        self._show_progress(label, 0, 1)
        self.cancel_button.setEnabled(True)
        self.show()
        self.busy_changed.emit(True)

    def edit(
        self,
        project: Project,
        label: str,
        function: Callable[[Result, Work], Result],
        on_done: Callable[[Result], object] | None = None,
    ) -> None:
        """Run ``function(project.result, work)`` and commit its outcome as one undo step.

        If the user edits the series meanwhile, the edits stand and the outcome is dropped.
        """
        start = project.result

        def commit(outcome: Result) -> None:
            if not project.commit_from(start, label, outcome):
                message = (
                    f"“{label}” was not applied, because you edited the series while it ran. "
                    "Start it again; that is quicker, since its measurements are kept."
                )
                dialogs.warn(message)
                self.edit_dropped.emit(message)
            elif on_done:
                on_done(project.result)

        self.start(label, lambda work: function(start, work), commit, measures=True)

    def cancel(self) -> None:
        """Stop the running job."""
        if self._task is not None:
            self._task.cancel()
            self.cancel_button.setEnabled(False)

    def _show_progress(self, step: str, done: int, total: int) -> None:
        _show_progress(self.bar, step, done, total)

    def _finish(self) -> None:
        if self._task in Task.running:  # another one, by now
            return
        self._task = None
        self.hide()
        self.busy_changed.emit(False)
