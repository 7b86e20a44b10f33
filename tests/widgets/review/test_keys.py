"""A key edits the series only where the user can mean it."""

import pytest
from qtpy.QtCore import QEvent, Qt
from qtpy.QtGui import QKeyEvent
from qtpy.QtOpenGLWidgets import QOpenGLWidget
from qtpy.QtWidgets import QApplication, QLineEdit, QListView, QPushButton, QSpinBox

from slide_sequencer.widgets import commands
from slide_sequencer.widgets.workbench import show_dock

EDITS = "Return", "Enter", "K", "G", "M", "T", "Ctrl+Left", "Ctrl+Right"


@pytest.fixture
def canvas(strip):
    return strip.window().findChild(QOpenGLWidget)


@pytest.fixture
def layer_list(strip):
    views = strip.window().findChildren(QListView)
    return next(view for view in views if type(view).__name__ == "QtLayerList")


@pytest.fixture
def front(viewer, qtbot):
    def front(name):
        dock = show_dock(viewer, name)
        qtbot.waitUntil(lambda: dock.in_front)
        return dock

    return front


@pytest.mark.parametrize("where", ["canvas", "strip"])
def test_return_shows_a_join_before_it_confirms_it(strip, canvas, front, press, qtbot, where):
    compare = front("Compare")
    front("Solver")
    strip.project.go_to(2)
    (canvas if where == "canvas" else strip.view).setFocus()
    press("Return")
    qtbot.waitUntil(lambda: compare.in_front)
    assert (strip.project.undo_label, compare.view.pair) == (None, (2, 3))
    press("Return")
    assert (strip.project.undo_label, compare.view.pair) == ("Confirm join 3–4", (9, 10))


def test_return_held_down_confirms_one_join(strip, canvas, front, press):
    front("Compare")
    press("N")
    canvas.setFocus()
    for repeated in (False, True, True):
        key = QEvent.Type.KeyPress, Qt.Key.Key_Return, Qt.KeyboardModifier.NoModifier
        QApplication.sendEvent(canvas, QKeyEvent(*key, "\r", repeated))
    assert len(strip.project.arrangement.confirmed) == 1
    assert not strip.action["accept"].autoRepeat()


def test_no_key_edits_from_the_layer_list_or_a_renaming(
    strip, viewer, layer_list, front, press, qtbot
):
    front("Compare")
    strip.project.go_to(2)
    layer_list.setFocus()
    press(*EDITS, "A")
    layer_list.edit(layer_list.model().index(0, 0))
    assert isinstance(QApplication.focusWidget(), QLineEdit)
    press("m", "t", "Return")
    qtbot.waitUntil(lambda: viewer.layers[0].name.lower() == "mt")
    assert (strip.project.undo_label, strip.project.result.settings.aligned) == (None, False)


def test_no_key_edits_from_other_docks_or_while_drawing(strip, viewer, canvas, front, press, qtbot):
    front("Compare")
    strip.project.go_to(2)
    for widget in (QSpinBox(), QPushButton()):
        viewer.window.add_dock_widget(widget, area="left")
        qtbot.waitUntil(widget.isVisible)
        widget.setFocus()
        press(*EDITS)
    viewer.add_points(ndim=3)
    canvas.setFocus()
    press(*EDITS)
    assert strip.project.undo_label is None


def test_keys_in_the_tray_leave_the_selection_of_the_strip_alone(strip, press):
    press("Del", "End")
    strip.tray.setFocus()
    press(*EDITS[2:], "Del")
    assert strip.project.undo_label == "Set aside section 1"


def test_keys_work_on_the_canvas_and_after_a_button_of_ours(strip, canvas, front, press):
    canvas.setFocus()
    press("Ctrl+Right")
    assert strip.project.undo_label == "Move section 1 to position 2"
    front("Solver").run_button.setFocus()
    press("Ctrl+Z", "Return", "K")
    assert strip.project.undo_label is None
    press("N", "Return")
    assert strip.project.undo_label == "Confirm join 3–4"


def test_save_works_while_drawing(strip, viewer, canvas, press, monkeypatch):
    saved = []
    monkeypatch.setattr(commands, "save", saved.append)
    viewer.add_points(ndim=3)
    canvas.setFocus()
    press("Ctrl+Shift+S")
    assert saved == [viewer]
