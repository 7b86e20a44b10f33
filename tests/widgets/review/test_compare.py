import re
from dataclasses import replace

import numpy as np
import pytest
from qtpy.QtCore import Qt
from qtpy.QtGui import QImage
from qtpy.QtTest import QTest

from slide_sequencer.model import JoinScore, Pose, Result, Run, edits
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


@pytest.fixture
def offered(compare, settle, qtbot, monkeypatch):
    """The texts of Compare's list, once the true scores and their offers have come."""
    monkeypatch.setattr(assessor, "assess", assess)

    def offered():
        settle()
        qtbot.waitUntil(lambda: compare.offers.repairs is not None, timeout=60_000)
        settle()
        items = map(compare.offers.topLevelItem, range(compare.offers.topLevelItemCount()))
        return [f"{item.text(0)} {item.text(1)}".strip() for item in items]

    return offered


def shown(compare):
    """The numbers of the four sections in the row, and of the two in the large view."""
    row = compare.pictures.neighbours
    return [
        [None if index is None else int(panes.section(index).name[1:]) for index in indices]
        for panes, indices in ((row, row.indices), (compare.view, compare.view.pair))
    ]


def test_a_repair_is_previewed_and_then_taken(compare, press, numbers, offered, settle):
    project = compare.project
    project.commit("Turn", edits.reverse(project.arrangement, range(6)))
    project.go_to(5)
    as_it_is, repair, *_ = offered()
    assert re.fullmatch(r"As it is \d%", as_it_is)
    likely = re.fullmatch(r"Reverse 1–6 (9\d%)", repair)[1]
    assert shown(compare) == [[2, 1, 7, 8], [1, 7]]
    row = compare.offers.visualItemRect(compare.offers.topLevelItem(1))
    QTest.mouseClick(compare.offers.viewport(), LEFT, PLAIN, row.center())
    settle()
    assert compare.verdict.text() == f"Preview: Reverse 1–6\nJoin 6–7: {likely} likely right"
    assert (shown(compare), numbers(project)[0]) == ([[5, 6, 7, 8], [6, 7]], 6)
    press("Esc")
    assert shown(compare)[1] == [1, 7]
    press("O", "Return")
    assert (numbers(project), project.undo_label) == (list(range(1, 21)), "Reverse 1–6")
    assert project.arrangement.confirmed == {project.arrangement.joins[5]}


def test_a_repair_that_ends_at_a_hint_asks_only_about_the_hint(compare, press, offered):
    project = compare.project
    lost = edits.set_aside(project.arrangement, range(9, 12), duplicates=project.arrangement.placed)
    project.commit("Turn", edits.reverse(lost, range(9)))
    project.go_to(8)
    assert offered()[1].startswith("Reverse 1–9")
    press("Down", "Return")
    assert offered()[1:] == ["Insert a gap after 9", "Wrong? Show unlikely repairs…"]
    assert compare.verdict.text().startswith("Repaired. Answer the hint")


def test_unlikely_repairs_come_only_on_request(compare, press, offered):
    compare.project.commit("Confirm", edits.pin_first(compare.project.arrangement, 0))
    compare.project.go_to(12)
    assert offered()[1:] == ["Wrong? Show unlikely repairs…"]
    press("Down")
    assert len(offered()) > 4
    assert compare.verdict.text().startswith("Preview")


@pytest.fixture
def checking(compare, viewer, offered):
    """The project, once a check has proposed to move section 3, and to reverse two blocks."""
    project = compare.project
    turned = edits.reverse(edits.reverse(project.arrangement, range(8, 12)), range(15, 19))
    project.commit("Disturb", edits.move(turned, [5], 2))
    show_dock(viewer, "Solver").check_button.click()
    assert [text[:-4] for text in offered()] == ["Move 3 after 6", "Reverse 9–12", "Reverse 16–19"]
    return project


def test_a_check_changes_only_what_is_accepted(compare, checking, press, numbers, offered, settle):
    assert numbers(checking)[:9] == [1, 2, 6, 3, 4, 5, 7, 8, 12]
    assert compare.verdict.text().startswith("Proposed: Move 3 after 6")
    press("X", "Return")  # The second comes before there is anything to accept.
    assert (len(offered()), checking.undo_label) == (2, "Check my order")
    press("Return")
    assert len(offered()) == 1
    assert numbers(checking)[:12] == [1, 2, 6, 3, 4, 5, *range(7, 13)]
    press("Ctrl+Z")
    assert len(offered()) == 2
    compare.action["accept_all"].trigger()
    settle()
    assert (numbers(checking), compare.check) == ([1, 2, 6, 3, 4, 5, *range(7, 21)], None)


def test_an_edit_by_hand_ends_the_check(compare, checking):
    checking.commit("Move", edits.move(checking.arrangement, [0], 14))
    assert (compare.check, compare.offers.repair) == (None, None)


def test_the_pictures_take_the_canvas_and_give_it_back(compare, strip, viewer, press, settle):
    canvas, small = strip.window().centralWidget(), compare.view.width()
    for leave in (lambda: press("Esc"), lambda: press("H"), lambda: show_dock(viewer, "Solver")):
        show_dock(viewer, "Compare").setFocus()
        press("C")
        settle()
        assert compare.view.width() >= canvas.width() > small
        assert compare.action["large"].isChecked()
        leave()
        settle()
        assert compare.isAncestorOf(compare.view)


def test_the_layout_is_the_same_at_every_join(compare, settle):
    layouts = []
    for index in (0, 2, 9, 19):
        compare.project.go_to(index)
        settle()
        layouts.append((compare.view.geometry(), compare.view.panes(), compare.offers.geometry()))
    assert layouts == layouts[:1] * 4
    assert shown(compare)[0] == [18, 19, 20, None]


def test_the_docks_give_one_count_and_say_when_the_review_is_finished(
    compare, strip, viewer, press, settle
):
    project, report = compare.project, show_dock(viewer, "Solver").report
    scores = {**project.result.scores, project.arrangement.joins[9]: JoinScore(0.2, True, "gap")}
    scores[project.arrangement.joins[12]] = JoinScore(0.9, False, "gap")
    project.commit("Run", replace(project.result, scores=scores, run=Run("match", {}, 0)))
    assert strip.bar.doubt_count.text().endswith("2 doubts, 1 hint")
    assert "2 doubts, 1 hint" in report.summary.text()
    report.review_button.click()
    press("Return", "Return")
    settle()
    assert "finished" not in report.summary.text() + compare.conclusion.text()
    press("Return")
    settle()
    assert compare.conclusion.isVisible()
    assert "of 16 joins that you have not confirmed" in compare.conclusion.text()
    assert "about 2 are wrong" in compare.conclusion.text()
    assert compare.conclusion.text() in report.summary.text()


def test_confirming_walks_through_the_doubts(compare, strip, press):
    press("N", "Return")
    assert compare.view.pair == (9, 10)
    press("Return")
    assert compare.verdict.text() == "Join 10–11: Confirmed"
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
