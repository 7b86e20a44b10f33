import csv

import pytest
import tifffile
from qtpy.QtCore import QEvent, Qt
from qtpy.QtWidgets import QApplication

import slide_sequencer as ss
from slide_sequencer.model import edits
from slide_sequencer.sample import shuffled_sample
from slide_sequencer.widgets import commands, dialogs
from slide_sequencer.widgets.controller import controller_of
from slide_sequencer.widgets.study import StudyWidget, open_study
from slide_sequencer.widgets.workbench import show_dock


@pytest.fixture
def parent(write_sections, tmp_path):
    for name in ("a", "b"):
        write_sections(tmp_path / "study" / name, shuffled_sample(5, size=96)[0])
    return tmp_path / "study"


@pytest.fixture
def answer(monkeypatch):
    return lambda text: monkeypatch.setattr(dialogs, "choose", lambda *_: text)


def states(widget):
    return [item.text(2).split(",")[0] for item in widget.series.items_by_name.values()]


@pytest.mark.parametrize(("text", "sections"), [("All are one series", [10]), (None, [])])
def test_a_dropped_study_is_one_series_only_if_the_user_says_so(
    viewer, parent, answer, text, sections
):
    answer(text)
    viewer.open(parent, plugin="napari-slide-sequencer")
    assert [layer.data.shape[0] for layer in viewer.layers] == sections


def test_a_study_from_opening_to_export(viewer, parent, answer, settle, qtbot, tmp_path):
    def click(name):
        spot = widget.series.visualItemRect(widget.series.items_by_name[name]).center()
        qtbot.mouseClick(widget.series.viewport(), Qt.MouseButton.LeftButton, pos=spot)
        settle()
        assert [view.project.result.name for view in controller_of(viewer).tracker.views] == [name]
        return controller_of(viewer).project

    viewer.show()
    solver = show_dock(viewer, "Solver")
    answer("Each is a series")
    commands.open_paths(viewer, [parent])
    settle()
    [widget] = (w for w in viewer.window.dock_widgets.values() if isinstance(w, StudyWidget))
    assert states(widget) == ["Not ordered"] * 2
    qtbot.waitUntil(lambda: not solver.in_front)
    widget.thickness.setValue(25)
    widget.run_button.click()
    settle()
    assert states(widget) == ["Ordered"] * 2
    assert controller_of(viewer).project.result.run

    project, home = click("b"), tmp_path / "study_ordered"
    assert project.result.spacing == 25
    project.commit(
        "Reverse", edits.with_order(project.arrangement, project.arrangement.order[::-1])
    )
    viewer.add_points([[1, 20, 30]], scale=viewer.layers[0].scale, units=viewer.layers[0].units)
    order = project.arrangement.order
    click("a")
    assert ss.open(home / "b.csv").arrangement.order == order
    assert click("b").arrangement.order == order
    assert viewer.layers["Points"].data.round(2).tolist() == [[1, 20, 30]]

    widget.pixel_size.setValue(2)
    widget.export_button.click()
    settle()
    assert states(widget) == ["Exported"] * 2
    assert ss.open(home / "exports/b.ome.tif.order.csv").arrangement.order == order
    with tifffile.TiffFile(home / "exports/a.ome.tif") as file:
        assert 'PhysicalSizeX="2' in file.ome_metadata
        assert 'PhysicalSizeZ="25' in file.ome_metadata
    with (home / "summary.csv").open() as stream:
        assert [row["state"] for row in csv.DictReader(stream)] == ["exported"] * 2


def test_a_length_can_be_typed_after_tab_and_a_click(viewer, qtbot):
    widget = StudyWidget(viewer)
    qtbot.addWidget(widget)
    with qtbot.waitExposed(widget):
        widget.show()
    widget.activateWindow()
    widget.thickness.setFocus()
    qtbot.waitUntil(widget.thickness.hasFocus)
    qtbot.wait(20)
    qtbot.mouseClick(widget.thickness.lineEdit(), Qt.MouseButton.LeftButton)
    qtbot.wait(20)
    qtbot.keyClicks(widget.thickness, "40")
    assert widget.calibration["thickness"] == 40


def test_the_last_review_is_kept_when_the_window_goes(viewer, parent, settle, tmp_path):
    ss.order_each(parent, home := tmp_path / "study_ordered")
    widget = open_study(viewer, parent)
    settle()
    project = controller_of(viewer).project
    project.commit("Reverse", edits.reverse(project.arrangement))
    settle()
    viewer.window.remove_dock_widget(widget)
    widget.deleteLater()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    assert ss.open(home / "a.csv").arrangement.order == project.arrangement.order
    assert not project.modified
