import subprocess
import sys
import threading
import weakref
from dataclasses import replace

import pytest
from qtpy.QtCore import QObject, QThreadPool, QTimer
from qtpy.QtWidgets import QApplication, QLabel, QProgressBar, QPushButton

from slide_sequencer.model import Cancelled, InputError, Result, edits
from slide_sequencer.project import Project
from slide_sequencer.readers import read_series
from slide_sequencer.widgets import dialogs
from slide_sequencer.widgets.worker import JobBar, Latest, Task, wait_for


@pytest.fixture
def job(qtbot):
    job = JobBar()
    qtbot.addWidget(job)
    return job


@pytest.fixture
def alone(shuffled):
    """A project that no viewer shows."""
    return Project(Result.as_read(read_series(shuffled[0])))


def reverse(result, work):
    return replace(result, arrangement=edits.reverse(result.arrangement))


def until_cancelled(work):
    while True:
        work.report("Waiting", 1, 2)
        threading.Event().wait(0.01)


def test_an_edit_job_is_one_step_however_often_it_is_asked_for(job, alone, settle, messages):
    start = alone.arrangement
    for _ in range(2):
        job.edit(alone, "Run", reverse)
    settle()
    assert (alone.arrangement.order, alone.undo_label) == (start.order[::-1], "Run")
    assert "has to wait" in messages[0]
    alone.undo()
    assert alone.undo_label is None


def test_an_edit_during_a_job_stands(job, alone, settle, messages):
    job.edit(alone, "Run", reverse)
    alone.commit("Gap", edits.insert_gap(alone.arrangement, 0))
    settle()
    assert (alone.arrangement.order[0], alone.undo_label) == (None, "Gap")
    assert "was not applied" in messages[0]


def test_progress_and_cancel(job, qtbot, settle):
    job.start("Run", until_cancelled, pytest.fail)
    qtbot.waitUntil(lambda: job.bar.text() == "Waiting  50%")
    job.cancel_button.click()
    settle()
    assert (job.busy, job.isVisible()) == (False, False)


def test_a_job_is_listed_in_naparis_activity_panel_and_can_be_cancelled_there(
    viewer, job, qtbot, settle
):
    def listed():
        labels = [w for w in QApplication.allWidgets() if isinstance(w, QLabel)]
        return [label.parent() for label in labels if label.text() == "Waiting: "]

    job.start("Run", until_cancelled, pytest.fail)
    qtbot.waitUntil(lambda: bool(listed()) and listed()[0].findChild(QProgressBar).text() == "50%")
    listed()[0].findChild(QPushButton).click()
    settle()
    assert not job.busy
    qtbot.waitUntil(lambda: not listed())


def test_long_jobs_hold_up_neither_other_tasks_nor_naparis_workers(qtbot, settle):
    owner, done = QObject(), []
    jobs = [Task(owner, until_cancelled, pytest.fail) for _ in range(4)]
    Task(owner, lambda work: 1, done.append)
    qtbot.waitUntil(lambda: done == [1])
    assert QThreadPool.globalInstance().activeThreadCount() == 0
    for job in jobs:
        job.cancel()
    settle()


def test_a_script_that_ends_during_a_task_exits_cleanly():
    script = """if True:
        from qtpy.QtWidgets import QApplication
        from slide_sequencer.widgets.worker import Task
        def forever(work):
            while True:
                work.report("Step", 0, 1)
        app = QApplication([])
        Task(app, forever, print)
    """
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=120)
    assert ended.returncode == 0
    assert b"Traceback" not in ended.stderr


def test_a_flood_of_progress_does_not_reach_the_window(job, settle):
    values = []
    job.bar.valueChanged.connect(values.append)
    job.start("Run", lambda work: [work.report("Step", i, 5000) for i in range(5000)], len)
    settle()
    assert len(values) < 500


def test_bad_input_is_a_message_and_a_fault_is_raised(job, qtbot, settle, messages):
    def fail(error):
        def function(work):
            raise error

        job.start("Run", function, pytest.fail)
        settle()
        assert not job.busy

    fail(InputError("s1.png is empty."))
    assert messages == ["s1.png is empty."]
    with qtbot.captureExceptions() as raised:
        fail(RuntimeError("a fault"))
    assert [kind for kind, *_ in raised] == [RuntimeError]


def test_work_stops_with_its_owner(qtbot, settle):
    owner = JobBar()
    owner.start("Run", until_cancelled, pytest.fail)
    with qtbot.waitSignal(owner.destroyed):
        owner.deleteLater()
    settle()


def test_work_that_ends_before_the_window_looks_is_delivered_and_let_go(qtbot, settle):
    owner, outcomes = QObject(), []
    tasks = [weakref.ref(Task(owner, lambda work, n=n: n, outcomes.append)) for n in range(100)]
    threading.Event().wait(0.2)
    settle()
    assert sorted(outcomes) == list(range(100))
    qtbot.waitUntil(lambda: not any(task() for task in tasks))


def test_only_the_latest_request_is_delivered(settle):
    owner, outcomes = QObject(), []
    latest = Latest(owner)
    for number in range(4):
        latest.start(lambda work, number=number: number, outcomes.append)
    settle()
    assert outcomes == [3]


def test_the_window_lives_while_the_user_waits_and_can_cancel(settle):
    def press_cancel():
        if dialog := QApplication.activeModalWidget():
            dialog.findChild(QPushButton).click()

    assert wait_for("Opening", lambda work: 7) == 7
    timer = QTimer(interval=20, timeout=press_cancel)
    timer.start()
    with pytest.raises(Cancelled):
        wait_for("Opening", until_cancelled)
    timer.stop()
    settle()


def test_labels_and_messages_keep_markup_as_text(qtbot, messages):
    dialogs.warn("<b>a</b>")
    for label in (dialogs.plain_label("<b>a</b>"), QLabel(messages[0])):
        assert label.sizeHint().width() > 2 * QLabel("a").sizeHint().width()
