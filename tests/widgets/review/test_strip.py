from dataclasses import replace

import numpy as np
import pytest
from qtpy.QtCore import QPoint, Qt
from qtpy.QtGui import QColor, QTextDocumentFragment
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication, QDialog

from slide_sequencer.model import JoinScore, Pose, Result, edits
from slide_sequencer.readers import read_series
from slide_sequencer.widgets import assessor
from slide_sequencer.widgets.marks import DOUBTFUL
from slide_sequencer.widgets.strip.tiles import GUTTER, badges

LEFT, SHIFT = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.ShiftModifier
PLAIN = Qt.KeyboardModifier.NoModifier


@pytest.fixture
def carry(xdotool):
    """Press the real mouse at one point and move it to another, without letting go."""

    def carry(source, start, target, end):
        start, end = source.viewport().mapToGlobal(start), target.viewport().mapToGlobal(end)
        steps = ["mousemove", start.x(), start.y(), "sleep", 0.1, "mousedown", 1]
        for step in range(1, 9):
            point = start + (end - start) * (step / 8)
            steps += ["sleep", 0.04, "mousemove", point.x(), point.y()]
        return [*steps, "sleep", 0.2]

    return carry


@pytest.fixture
def answer(qtbot, strip):
    """Type into the dialog that has opened, field by field, and press Enter."""

    def answer(*texts):
        [dialog] = [d for d in strip.findChildren(QDialog) if d.isVisible()]
        qtbot.waitUntil(dialog.isActiveWindow)
        for key in "\t".join(texts) + "\r":
            QTest.keyClick(dialog.focusWidget(), key)
        strip.window().activateWindow()
        qtbot.waitUntil(lambda: QApplication.focusWidget() is strip.view)

    return answer


def test_scoring_waits_for_the_end_of_a_drag(strip):
    project, assessor = strip.project, strip.controller.assessor
    project.commit("Move", edits.move(project.arrangement, [0], 5))
    assert assessor.waiting
    strip.view.dragging.emit(True)
    assert not assessor.waiting
    strip.view.dragging.emit(False)
    assert assessor.waiting


def test_dragging_with_the_real_mouse(strip, viewer, sections, tile, carry, xdotool, numbers):
    view, project = strip.view, strip.project
    QTest.mouseClick(view.viewport(), LEFT, PLAIN, tile(0))
    QTest.mouseClick(view.viewport(), LEFT, SHIFT, tile(1))
    xdotool(*carry(view, tile(1), view, tile(3, 0.7)), "mouseup", 1)
    assert numbers(project)[:5] == [3, 4, 1, 2, 5]
    assert (project.selection, view.drop_boundary) == ((2, 3), None)
    layer = viewer.layers[0]
    assert np.array_equal((layer.data[0] if layer.multiscale else layer.data)[0], sections[2])
    xdotool("key", "ctrl+z")
    assert (numbers(project)[:5], project.undo_label) == ([1, 2, 3, 4, 5], None)

    xdotool(*carry(view, tile(3), strip.tray, QPoint(20, 20)), "mouseup", 1)
    assert strip.tray.item(0).text() == "s4"
    xdotool(*carry(strip.tray, QPoint(30, 20), view, tile(1, 0.1)), "mouseup", 1)
    assert (numbers(project)[:5], strip.tray.count()) == ([1, 4, 2, 3, 5], 0)

    assert 19 not in view.visible_rows()
    edge = QPoint(view.viewport().width() - 2, 30)
    xdotool(*carry(view, tile(0), view, edge), "sleep", 2, "mouseup", 1)
    assert numbers(project)[-1] == 1


def test_correcting_by_keys(strip, press, answer, numbers, messages):
    project = strip.project
    press("Right", "Ctrl+Right", "Ctrl+Right")
    assert numbers(project)[:5] == [1, 3, 4, 2, 5]
    assert strip.action["undo"].text() == "Undo: Move section 3 to position 4"
    press("Shift+Left", "Shift+Left", "R")
    assert numbers(project)[:5] == [1, 2, 4, 3, 5]
    press("Home", "G", "J")
    answer("3")
    assert numbers(project)[:5] == [0, 2, 1, 4, 3]
    press("M", "T")
    pose = project.result.shown_pose(project.arrangement.order[2])
    assert (pose.mirrored, pose.angle) == (True, -90)
    strip.action["turn_all_by"].trigger()
    answer("15")
    assert project.undo_label == "Turn all sections by 15°"
    press("Ctrl+Z", "Del")
    assert numbers(project)[:5] == [0, 2, 0, 4, 3]
    assert strip.tray.title.text() == "Set aside (1)"
    press("Ctrl+A", "Del")
    assert messages == ["At least one section must stay in the stack."]
    press(*["Ctrl+Z"] * 8)
    assert (numbers(project), project.undo_label) == (list(range(1, 21)), None)
    press("Shift+R")
    strip.action["sort"].trigger()
    assert (numbers(project), project.undo_label) == (list(range(1, 21)), "Sort by name")


def test_a_doubt_that_compare_has_not_shown_is_not_skipped(strip, press):
    strip.project.go_to(2)
    press("N")
    assert strip.project.current == 2
    press("N")
    assert strip.project.current == 9


def test_a_dozen_thumbnails_are_in_view(strip):
    assert len(strip.view.visible_rows()) > 12


def test_finding_doubts(strip, viewer, press, tile):
    project, viewport = strip.project, strip.view.viewport()
    assert "2 doubts" in strip.bar.doubt_count.text()
    picture = viewport.grab().toImage()
    ratio, gutter = picture.devicePixelRatio(), QPoint(GUTTER // 2, 25)
    colors = [picture.pixelColor((tile(index, 1) - gutter) * ratio) for index in range(4)]
    assert [color == QColor(DOUBTFUL.color) for color in colors] == [False, False, True, False]

    press("N", "N")
    assert project.current == viewer.dims.current_step[0] == 9
    assert {9, 10} <= set(strip.view.visible_rows())
    press("B")
    assert strip.view.selected_rows() == list(range(3, 10))
    press("Return")
    assert project.arrangement.confirmed == {project.arrangement.joins[9]}
    assert (project.current, "1 doubt" in strip.bar.doubt_count.text()) == (2, True)

    QTest.mouseClick(strip.trace, LEFT, PLAIN, QPoint(int(strip.trace.x_of(16.5)), 10))
    assert project.current == 16
    QTest.mouseClick(strip.trace, LEFT, PLAIN, QPoint(int(strip.trace.x_of(3)) + 3, 10))
    assert project.current == 2
    QTest.mouseClick(strip.side_view, LEFT, PLAIN, strip.side_view.column(12).center().toPoint())
    assert project.current == 12
    viewer.dims.set_current_step(0, 18)
    assert strip.view.selected_rows() == [18]
    assert 18 in strip.view.visible_rows()


def test_setting_aside_shows_a_gap_that_bringing_back_fills(
    strip, viewer, sections, press, numbers, settle
):
    project, planes = strip.project, viewer.layers[0].data[0]
    project.go_to(4)
    press("Del", "Home", "Shift+R")
    assert numbers(project)[14:17] == [6, 0, 4]
    assert strip.view.order.index(15).data() == "Gap for s5, which is set aside"
    assert (len(planes), np.ptp(planes[15], axis=(0, 1)).max()) == (20, 0)
    strip.tray.setCurrentRow(0)
    strip.action["bring_back"].trigger()
    settle()
    assert (numbers(project), project.current) == (list(range(20, 0, -1)), 15)
    np.testing.assert_array_equal(planes[15], sections[4])


def test_a_duplicate_leaves_no_gap(strip, open_series, result, press, numbers):
    twice = {result.arrangement.joins[4]: JoinScore(0.9, False, "duplicate")}
    project = open_series(replace(result, scores={**result.scores, **twice}))
    project.go_to(5)
    press("Del")
    assert numbers(project)[3:7] == [4, 5, 7, 8]


def tooltip_of(strip, row):
    tip = strip.view.order.index(row).data(Qt.ItemDataRole.ToolTipRole)
    return QTextDocumentFragment.fromHtml(tip).toPlainText()


def test_stains_show_where_there_are_several_and_can_be_corrected(
    strip, answer, settle, monkeypatch
):
    project, placed, scored = strip.project, strip.project.arrangement.placed, []

    def find(stains):
        project.take_scores(project.result, replace(project.result, stains=stains))
        for _ in range(3):
            picture = strip.view.viewport().grab().toImage()
            settle()
        return picture

    plain = find({})
    assert find(dict.fromkeys(placed, "purple")) == plain
    assert "Stain" not in tooltip_of(strip, 0)
    assert find({**project.result.stains, placed[1]: "brown"}) != plain
    assert "Stain: purple" in tooltip_of(strip, 0)

    monkeypatch.setattr(assessor, "assess", lambda result, work: scored.append(result) or result)
    project.selection = [2, 3]
    strip.action["set_stain"].trigger()
    answer("Brown ")
    settle()
    assert [project.result.stain(s) for s in placed[:5]] == ["purple", *["brown"] * 3, "purple"]
    assert "Stain: brown, set by hand" in tooltip_of(strip, 2)
    assert [result.stain(placed[3]) for result in scored] == ["brown"]
    project.undo()
    assert (project.result.stain(placed[3]), project.undo_label) == ("purple", None)


def test_a_scaled_section_says_so(strip):
    result = strip.project.result
    poses = {**result.poses, result.arrangement.placed[1]: Pose(scale=0.5)}
    strip.project.take_scores(result, replace(result, poses=poses))
    assert "another magnification; Aligned shows it at 50%" in tooltip_of(strip, 1)
    assert "magnification" not in tooltip_of(strip, 0)


def test_find_by_name_and_the_tray(strip, press, numbers, settle):
    project = strip.project
    press("Ctrl+F")
    assert strip.bar.find_box.hasFocus()
    QTest.keyClicks(strip.bar.find_box, "S2")
    assert project.current == 1
    press("Down")
    assert project.current == 19
    QTest.keyClicks(strip.bar.find_box, "\b\bs12")
    press("Return")
    assert (project.current, project.undo_label, strip.view.hasFocus()) == (11, None, True)

    press("Del", "Home", "Ctrl+F")
    QTest.keyClicks(strip.bar.find_box, "12")
    strip.tray.setFocus()
    press("Del", "Return")
    settle()
    assert numbers(project) == list(range(1, 21))
    assert (project.current, project.undo_label) == (11, "Bring back 1 section")


def test_aligned_asks_once_for_the_depth(strip, press, answer):
    press("A")
    answer("40", "6", "2")
    result = strip.project.result
    assert (result.settings.aligned, result.spacing, result.pixel_size) == (True, 240, 2)
    strip.project.update_settings(thickness=None)
    press("A", "A")
    assert strip.action["align_rigid"].isChecked()
    assert not any(dialog.isVisible() for dialog in strip.findChildren(QDialog))


def test_zoom_and_grid(strip, press, tile, qtbot):
    view = strip.view
    before = len(view.visible_rows())
    press("-", "-", "-")
    assert len(view.visible_rows()) > before
    press("W")
    qtbot.waitUntil(lambda: view.visible_rows() == range(20))
    assert tile(19).y() > tile(0).y()
    for index in range(20):
        assert view.boundary_at(tile(index, 0.1)) == index
        assert view.boundary_at(tile(index, 0.9)) == index + 1


def test_a_misplaced_section_is_a_line_in_the_side_view(strip, settle, qtbot):
    project, side_view = strip.project, strip.side_view
    project.commit("Move", edits.move(project.arrangement, [0], 13))
    for _ in project.arrangement.order:  # each painting asks for what is still missing
        picture = side_view.grab().toImage()
        settle()
    ratio = picture.devicePixelRatio()
    boxes = [side_view.column(index) for index in range(20)]
    columns = np.array(
        [
            [
                picture.pixelColor(QPoint(int(box.center().x()), y) * ratio).value()
                for y in range(int(box.top()), int(box.bottom()))
            ]
            for box in boxes
        ]
    )
    steps = np.abs(np.diff(columns, axis=0)).mean(axis=1)
    assert set(np.argsort(steps)[-2:]) == {11, 12}


def test_other_series_and_none(strip, viewer, open_series, sections, press, settle):
    press("End")
    name = "<b>a</b> & b"
    series = read_series(sections[:2], names=[name, "c"])
    result = Result.as_read(series)
    open_series(
        replace(result, arrangement=edits.set_aside(edits.set_aside(result.arrangement, [1]), [1]))
    )
    press("N", "Return", "K", "B", "Ctrl+Right", "R")
    assert (strip.view.order.rowCount(), strip.project.undo_label) == (1, None)
    tip = strip.view.order.index(0).data(Qt.ItemDataRole.ToolTipRole)
    assert name in QTextDocumentFragment.fromHtml(tip).toPlainText()
    strip.grab()
    viewer.layers.clear()
    settle()
    assert strip.view.order.rowCount() == 0
    assert not any(action.isEnabled() for action in strip.action.values())


def test_badges(result):
    second, third = result.sections[1:3]
    arrangement = edits.mirror(edits.pin_first(result.arrangement, 0))
    poses = dict.fromkeys(arrangement.placed, arrangement.orientation)
    poses[second.id] = result.poses[second.id]
    result = replace(result, arrangement=arrangement, poses=poses, unsure_faces={third.id})
    assert [list(badges(result, s)) for s in result.sections[:4]] == [["first"], ["↔"], ["↔?"], []]
    most = replace(result, unsure_faces=set(arrangement.placed[2:]))
    assert badges(most, third) == {}
