from dataclasses import replace

import pytest
from qtpy.QtCore import QPoint
from qtpy.QtGui import QKeySequence
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication

from slide_sequencer.model import JoinScore, Pose, Result
from slide_sequencer.readers import read_series
from slide_sequencer.sample import sample_sections
from slide_sequencer.widgets import assessor
from slide_sequencer.widgets.workbench import show_dock


@pytest.fixture(scope="session")
def sections():
    """Twenty small sections in their true order."""
    return sample_sections(20, size=128)


@pytest.fixture
def result(sections):
    """The sections, named s1 to s20, with doubts after indices 2 and 9."""
    names = [f"s{number + 1}" for number in range(len(sections))]
    result = Result.as_read(read_series(sections, names=names))
    joins = enumerate(result.arrangement.joins)
    scores = {j: JoinScore(0.2, True) if i in (2, 9) else JoinScore(0.9, False) for i, j in joins}
    return replace(result, scores=scores, poses=dict.fromkeys(result.arrangement.placed, Pose()))


@pytest.fixture
def strip(viewer, open_series, result, qtbot, settle, monkeypatch):
    """The Strip of a real window, with the keyboard. The made-up scores of `result` stay."""
    monkeypatch.setattr(assessor, "assess", lambda result, work: result)
    open_series(result).go_to(0)
    viewer.window.resize(1280, 800)
    viewer.show()
    strip = show_dock(viewer, "Strip")
    strip.window().move(0, 0)
    with qtbot.waitActive(strip.window()):
        strip.window().activateWindow()
    strip.view.setFocus()
    settle()
    return strip


@pytest.fixture
def press():
    """Press keys in the widget that has the keyboard."""

    def press(*keys):
        for key in keys:
            QTest.keySequence(QApplication.focusWidget(), QKeySequence(key))

    return press


@pytest.fixture
def numbers():
    """The order of a project, as the numbers in its names; 0 is a gap."""

    def numbers(project):
        by_id = project.result.series.by_id
        return [int(by_id[s].name[1:]) if s else 0 for s in project.arrangement.order]

    return numbers


@pytest.fixture
def tile(strip):
    """A point of the strip's viewport, some share of the way across a tile."""

    def tile(index, across=0.4):
        box = strip.view.visualRect(strip.view.order.index(index))
        return QPoint(box.left() + int(box.width() * across), box.center().y())

    return tile
