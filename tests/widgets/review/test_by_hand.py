import numpy as np
import pytest
from qtpy.QtCore import QPoint, QPointF, QRectF, Qt
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication

from slide_sequencer.model import Fit, Pose, edits
from slide_sequencer.widgets import assessor
from slide_sequencer.widgets.workbench import show_dock

LEFT, RIGHT = Qt.MouseButton.LeftButton, Qt.MouseButton.RightButton


@pytest.fixture
def panel(strip, press, qtbot, monkeypatch):
    """Open on section 5, which lies on section 4."""
    monkeypatch.setattr(assessor, "fit", lambda result, work: Fit(result.inputs, 1, {}, {}))
    strip.project.go_to(4)
    press("H")
    qtbot.waitUntil(
        lambda: strip.by_hand.mover.movable and strip.by_hand.mover.outline(3) is not None
    )
    return strip.by_hand


@pytest.fixture
def nudge(panel, press, qtbot):
    """Press arrow keys, and wait until they count as let go."""

    def nudge(*keys):
        press(*keys)
        qtbot.waitUntil(lambda: panel.mover.change == Pose())

    return nudge


def pose(project, index):
    return project.result.poses[project.arrangement.order[index]]


def drag(view, start, end, *, release=True):
    QTest.mousePress(view, LEFT, pos=start.toPoint())
    for share in (0.5, 1):
        QTest.mouseMove(view, (start + (end - start) * share).toPoint())
    if release:
        QTest.mouseRelease(view, LEFT, pos=end.toPoint())


def test_it_opens_aligned_and_gives_the_keyboard_back(panel, strip, press, numbers):
    assert (strip.alignment, panel.mover.index, panel.mover.neighbours) == ("Rigid", 4, [3])
    press("Del", "G", "PgDown")
    assert numbers(strip.project) == list(range(1, 21))
    assert (panel.mover.index, strip.project.undo_label) == (5, None)
    press("Esc")
    assert (strip.is_by_hand, QApplication.focusWidget()) == (False, strip.view)


def test_a_drag_shows_live_and_is_one_undo_step(panel, press):
    view, project, start = panel.mover, panel.project, QPointF(300, 200)
    before, zoom = view.grab().toImage(), view.view(QRectF(view.rect())).m11()
    drag(view, start, start + QPointF(40, -20), release=False)
    live = view.grab().toImage()
    assert (live != before, project.undo_label) == (True, None)
    QTest.mouseRelease(view, LEFT, pos=QPoint(340, 180))
    moved = pose(project, 4)
    assert (moved.shift_x, moved.shift_y) == pytest.approx((40 / zoom, -20 / zoom))
    assert (project.undo_label, pose(project, 5)) == ("Shift section 5", Pose())
    press("Ctrl+Z")
    assert (project.undo_label, pose(project, 4)) == (None, Pose())


def test_the_handles_turn_and_scale_about_the_tissue(panel):
    view, project, pivot = panel.mover, panel.project, panel.mover.pivot()
    middle, _, handles = view.handles()
    drag(view, handles["Turn"], handles["Scale"])
    assert pose(project, 4).angle == pytest.approx(-90, abs=1)
    start = view.handles()[2]["Scale"]
    drag(view, start, middle + (start - middle) * 0.8)
    assert pose(project, 4).scale == pytest.approx(0.8, abs=0.01)
    assert pose(project, 4).apply(pivot) == pytest.approx(pivot, abs=1e-3)


def test_keys_move_it_and_escape_drops_a_gesture(panel, press, nudge, numbers):
    view, project = panel.mover, panel.project
    nudge("Ctrl+Shift+Right", "Ctrl+Up")
    assert (pose(project, 4).angle, pose(project, 4).scale) == pytest.approx((-2, 1.002))
    before = pose(project, 4)
    nudge("Down", "Down", "Down")
    assert pose(project, 4).shift_y > before.shift_y
    project.undo()
    assert pose(project, 4) == before
    assert numbers(project) == list(range(1, 21))
    kept = project.arrangement
    drag(view, QPointF(300, 200), QPointF(350, 200), release=False)
    press("Esc")
    QTest.mouseRelease(view, LEFT, pos=QPoint(350, 200))
    assert (project.arrangement, panel.isVisible()) == (kept, True)


def test_all_that_follow_move_along_and_a_locked_section_does_not(panel, nudge):
    project = panel.project
    panel.onward.click()
    nudge("Ctrl+Shift+Left")
    assert project.undo_label == "Turn section 5 and all that follow"
    assert [round(pose(project, at).angle) for at in (3, 4, 19)] == [0, 2, 2]
    nudge("L", "Ctrl+Shift+Left")
    drag(panel.mover, QPointF(300, 200), QPointF(350, 200))
    assert project.undo_label == "Lock section 5"
    assert "reference" in panel.hint.text()


def test_two_clicks_make_a_pair_of_landmarks(panel):
    project, view = panel.project, panel.marker
    project.commit("Turn", edits.adjust(project.result, 4, degrees=90))
    panel.tools.button(1).click()
    spots = [view.to_widget(0).map(QPointF(0.25, 0)), view.to_widget(1).map(QPointF(0, -0.25))]
    QTest.mouseClick(view, LEFT, pos=spots[1].toPoint())
    assert (panel.hint.text(), project.undo_label) == (
        "Now click the same spot in section 4.",
        "Turn",
    )
    QTest.mouseClick(view, LEFT, pos=spots[0].toPoint())
    marked = project.result.landmarks(*project.arrangement.order[3:5])
    np.testing.assert_allclose(marked, [[(63.5, 95.5), (31.5, 63.5)]], atol=0.5)
    QTest.mouseClick(view, RIGHT, pos=spots[0].toPoint())
    assert not project.arrangement.landmarks
    project.undo()
    panel.clear.click()
    assert (project.arrangement.landmarks, panel.clear.isEnabled()) == ((), False)


@pytest.mark.parametrize("tool", [0, 1])
def test_it_follows_gaps_ends_and_a_closed_series(panel, viewer, tool):
    project = panel.project
    panel.tools.button(tool).click()
    project.commit("Aside", edits.set_aside(project.arrangement, [4]))
    panel.grab()
    assert "gap" in panel.hint.text()
    project.go_to(5)
    assert panel.marker.pair == (3, 5)
    project.go_to(0)
    assert panel.marker.pair == (0, 1)
    project.commit("Aside", edits.set_aside(project.arrangement, range(1, 20)))
    panel.grab()
    viewer.layers.clear()
    assert panel.isHidden()


def test_it_stays_above_the_canvas_when_a_tab_is_chosen(panel, viewer):
    for name in ("Export", "Compare", "Export"):
        show_dock(viewer, name)
        QApplication.processEvents()
    panel.window().centralWidget().raise_()
    assert panel.window().childAt(panel.geometry().center()) is panel.mover
