import subprocess

import napari
import platformdirs
import pytest
from napari.utils.notifications import notification_manager
from qtpy.QtWidgets import QApplication

from slide_sequencer.model import Result
from slide_sequencer.plugin.tracker import tracker_of
from slide_sequencer.project import Project
from slide_sequencer.readers import read_series
from slide_sequencer.sample import shuffled_sample
from slide_sequencer.widgets import dialogs
from slide_sequencer.widgets.controller import controller_of
from slide_sequencer.widgets.worker import Task

PATIENCE = 120_000


@pytest.fixture(autouse=True)
def _one_cache(tmp_path_factory, monkeypatch):
    """Measure the same sections once for all window tests. The cache only saves time."""
    folder = tmp_path_factory.getbasetemp() / "cache"
    monkeypatch.setattr(platformdirs, "user_cache_path", lambda name, **_: folder / name)


@pytest.fixture(scope="session")
def shuffled():
    """Twelve small shuffled sections, and the true position of each."""
    return shuffled_sample(12, size=128)


@pytest.fixture
def folder(write_sections, tmp_path, shuffled):
    """Five of the shuffled sections, as brain/s0.png to s4.png."""
    return write_sections(tmp_path / "brain", shuffled[0][:5])


@pytest.fixture
def settle(qtbot):
    """Wait until all background work has ended and been delivered."""

    def idle():
        controllers = map(controller_of, napari.Viewer._instances)
        waiting = any(c.assessor.waiting or c.screen.waiting for c in controllers)
        return not Task.running and not waiting

    def settle():
        QApplication.processEvents()
        qtbot.waitUntil(idle, timeout=PATIENCE)

    return settle


@pytest.fixture
def viewer(make_napari_viewer, settle):
    """A hidden viewer; call ``viewer.show()`` for the mouse or a screenshot."""
    viewer = make_napari_viewer()
    controller_of(viewer)
    yield viewer
    viewer.layers.clear()
    for task in Task.running:
        task.cancel()
    settle()


@pytest.fixture
def open_series(viewer):
    """Open a Result, or anything that `read_series` takes, and return its project."""

    def open_series(source, **options):
        if not isinstance(source, Result):
            source = Result.as_read(read_series(source, **options))
        project = Project(source)
        tracker_of(viewer).open(project)
        return project

    return open_series


@pytest.fixture
def project(open_series, shuffled):
    """The shuffled sections, open in `viewer`."""
    return open_series(shuffled[0])


@pytest.fixture
def dock(viewer):
    """Make a dock widget of a class, and add it to `viewer`."""

    def dock(widget_class, area="right"):
        widget = widget_class(viewer)
        viewer.window.add_dock_widget(widget, name=widget_class.__name__, area=area)
        return widget

    return dock


@pytest.fixture
def messages():
    """The text of each notification so far, in a list that grows."""
    texts = []

    def note(notification):
        texts.append(notification.message)

    notification_manager.notification_ready.connect(note)
    yield texts
    notification_manager.notification_ready.disconnect(note)


@pytest.fixture(autouse=True)
def questions(monkeypatch):
    """Stand in for `dialogs.ask`: its texts gather in ``.asked``, and it returns ``.answer``."""

    def ask(parent, text, yes, no="Cancel"):
        ask.asked.append(text)
        return ask.answer

    ask.asked, ask.answer = [], True
    monkeypatch.setattr(dialogs, "ask", ask)
    return ask


@pytest.fixture
def xdotool(qtbot):
    """Move the real mouse and press real keys, while the window keeps running."""

    def xdotool(*arguments):
        try:
            process = subprocess.Popen(["xdotool", *map(str, arguments)])
        except FileNotFoundError:
            pytest.skip("needs xdotool")
        qtbot.waitUntil(lambda: process.poll() is not None, timeout=PATIENCE)
        assert process.returncode == 0
        qtbot.wait(100)

    return xdotool
