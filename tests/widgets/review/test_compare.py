import re
from dataclasses import replace

import numpy as np
import pytest
from qtpy.QtCore import Qt
from qtpy.QtGui import QImage
from qtpy.QtTest import QTest

from slide_sequencer.model import Pose, Result, edits
from slide_sequencer.ordering import assess
from slide_sequencer.readers import read_series
from slide_sequencer.widgets import assessor
from slide_sequencer.widgets.workbench import show_dock

LEFT, PLAIN = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier


@pytest.fixture
def compare(strip, viewer, qtbot):
    compare = show_dock(viewer, "Compare")
    qtbot.waitUntil(compare.view.isVisible)
    compare.setFocus()
    return compare


@pytest.fixture
def middle(compare, settle):
    """The middle of the picture, clear of the names, once everything has loaded."""

    def middle():
        for _ in range(5):
            image = compare.view.grab().toImage().convertToFormat(QImage.Format.Format_RGB32)
            settle()
        rows, columns = image.height(), image.width()
        places = [(x, y) for y in range(40, rows - 40, 4) for x in range(0, columns, 4)]
        return np.array([image.pixelColor(x, y).getRgb()[:3] for x, y in places])

    return middle


def test_a_misplaced_section_goes_home_in_one_click(
    compare, press, numbers, settle, qtbot, monkeypatch
):
    project = compare.project
    monkeypatch.setattr(assessor, "assess", assess)
    project.commit("Move", edits.move(project.arrangement, [4], 15))
    project.go_to(11)
    settle()
    press("N")
    assert re.fullmatch(r"Join 14–15: \d+% likely right, doubtful.*", compare.verdict.text())
    best = compare.places.buttons[1][0]
    qtbot.waitUntil(best.isEnabled, timeout=60_000)
    assert best.text().startswith("after 4\n")
    QTest.mouseClick(best, LEFT)
    assert numbers(project) == list(range(1, 21))
    assert not best.isEnabled()  # what was on offer no longer holds


def test_confirming_walks_through_the_doubts(compare, strip, press):
    press("N", "Return")
    assert compare.view.pair == (9, 10)
    press("Return")
    assert compare.verdict.text() == "Join 10–11: 20% likely right, confirmed"
    assert strip.bar.doubt_count.text() == "No doubts"
    QTest.mouseClick(compare.view, LEFT, PLAIN, compare.view.panes()[1].center().toPoint())
    press("M")
    assert compare.project.undo_label == "Mirror section 11"
    assert compare.view.pair == (9, 10)
    press("W")
    assert strip.view.isWrapping()


def test_overlay_and_flicker_show_the_same_pose(
    compare, open_series, sections, press, middle, qtbot
):
    image = sections[8]
    result = Result.as_read(read_series([image, np.rot90(image[:, ::-1]).copy()]))
    first, second = result.arrangement.order
    poses = {first: Pose(), second: Pose(90, mirrored=True).inverse()}
    project = open_series(replace(result, poses=poses))
    compare.setFocus()

    def disagreement():
        pixels = middle()
        return np.abs(pixels[:, 0] - pixels[:, 1]).sum() / pixels[:, 1].sum()

    press("F")
    assert disagreement() < 0.05
    project.commit("Turn", edits.turn(project.arrangement, 90, [1]))
    assert disagreement() > 0.2
    small = (middle()[:, 0] > 20).mean()
    press("+", "+")
    assert (middle()[:, 0] > 20).mean() > 1.2 * small

    press("F")
    for face in (1, 0):
        qtbot.waitUntil(lambda face=face: compare.view.face == face)
