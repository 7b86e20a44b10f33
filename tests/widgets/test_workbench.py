"""The whole window, used as a person would, and misused."""

import gc
import threading

import numpy as np
import pytest
from npe2 import PluginManifest
from qtpy.QtCore import QPoint, Qt

from slide_sequencer.model import Result, edits
from slide_sequencer.project.autosave import find_unsaved
from slide_sequencer.readers import read_series
from slide_sequencer.sample import shuffled_sample
from slide_sequencer.widgets import commands
from slide_sequencer.widgets.solver import dock as solver
from slide_sequencer.widgets.workbench import DOCKS, WINDOW_SIZE, open_workbench, show_dock

PLUGIN = "napari-slide-sequencer"


@pytest.fixture
def plugin(viewer, npe2pm):
    npe2pm.register(PluginManifest.from_distribution(PLUGIN))


@pytest.fixture
def release(monkeypatch):
    """Hold each solver run back until this event is set."""
    event, solve = threading.Event(), solver.solve
    monkeypatch.setattr(solver, "solve", lambda *a, **k: event.wait(60) and solve(*a, **k))
    yield event
    event.set()


def numbers(project):
    return [int(section.name.split()[-1]) - 1 for section in project.result.sections]


def drag(view, row, before):
    """The arguments for xdotool that carry one tile to the left edge of another."""
    tiles = [view.visualRect(view.model().index(index, 0)) for index in (row, before)]
    start = view.viewport().mapToGlobal(tiles[0].center())
    end = view.viewport().mapToGlobal(QPoint(tiles[1].left() + 8, tiles[1].center().y()))
    path = (start + (end - start) * (step / 8) for step in range(1, 9))
    moves = [word for point in path for word in ("mousemove", point.x(), point.y(), "sleep", 0.04)]
    press = "mousemove", start.x(), start.y(), "sleep", 0.1, "mousedown", 1
    return *press, *moves, "sleep", 0.2, "mouseup", 1


def test_from_the_shuffled_sample_to_an_exported_stack(
    viewer, plugin, qtbot, settle, xdotool, tmp_path
):
    def click(button):
        qtbot.mouseClick(button, Qt.MouseButton.LeftButton)
        settle()

    viewer.show()
    viewer.window.resize(WINDOW_SIZE[0], WINDOW_SIZE[1] - 30)  # less a title bar
    viewer.window.add_plugin_dock_widget(PLUGIN, "All docks")
    qtbot.waitUntil(lambda: len(viewer.window.dock_widgets) == len(DOCKS))
    docks = open_workbench(viewer)
    [layer] = viewer.open_sample(PLUGIN, "shuffled")
    project, (images, truth) = docks["Strip"].project, shuffled_sample()
    settle()
    window = docks["Strip"].window()
    assert window.minimumSizeHint().width() <= WINDOW_SIZE[0]
    assert window.minimumSizeHint().height() <= WINDOW_SIZE[1] - 30
    assert [name for name, dock in docks.items() if dock.in_front] == ["Solver", "Strip"]

    show_dock(viewer, "Segmentation")
    qtbot.waitUntil(lambda: "Tissue mask" in viewer.layers, timeout=60_000)
    assert 0.1 < viewer.layers["Tissue mask"].data.astype(bool).mean() < 0.9

    show_dock(viewer, "Solver")
    for name in ("som", "hog-olp", "match"):
        docks["Solver"].choices[name].click()
        click(docks["Solver"].run_button)
        assert project.result.run.solver == name
        np.testing.assert_array_equal(layer.data[0], [images[i] for i in numbers(project)])
    solved = numbers(project)
    assert [truth[i] for i in solved] in (sorted(truth), sorted(truth)[::-1])

    project.go_to(0)
    qtbot.wait(200)
    xdotool(*drag(docks["Strip"].view, 1, 4))
    assert numbers(project) == [solved[0], *solved[2:4], solved[1], *solved[4:]]
    assert viewer.dims.current_step[0] == 3
    np.testing.assert_array_equal(layer.data[0][3], images[solved[1]])
    xdotool("key", "ctrl+z")
    assert numbers(project) == solved

    viewer.dims.ndisplay = 3
    settle()
    picture = viewer.screenshot(flash=False)[..., :3].astype(int)
    assert (np.ptp(picture, axis=-1) > 30).mean() > 0.05, "stained tissue is to be seen"
    viewer.dims.ndisplay = 2

    show_dock(viewer, "Export").output.setText(str(tmp_path / "stack.ome.tif"))
    click(docks["Export"].export_button)
    [reopened] = viewer.open(tmp_path / "stack.ome.tif", plugin=PLUGIN)
    np.testing.assert_array_equal(reopened.data[0], [images[i] for i in solved])


def test_run_twice_and_close_the_dock_during_the_run(viewer, project, release, settle):
    dock = show_dock(viewer, "Solver")
    dock.run_button.click()
    dock.run_button.click()
    viewer.window.remove_dock_widget(dock)
    del dock
    gc.collect()
    release.set()
    settle()
    assert project.result.run.solver == "match"
    project.undo()
    assert project.undo_label is None
    assert show_dock(viewer, "Solver").run_button.isEnabled()


def test_edit_during_a_run(viewer, project, release, settle, messages):
    show_dock(viewer, "Solver").run_button.click()
    project.commit("Move", edits.move(project.arrangement, [0], 5))
    edited = project.arrangement
    release.set()
    settle()
    assert (project.arrangement, project.undo_label) == (edited, "Move")
    assert any("was not applied" in message for message in messages)
    assert set(project.result.scores) >= set(edited.joins)


def test_delete_the_layer_and_open_another_series_during_a_run(
    viewer, project, open_series, shuffled, release, settle
):
    docks = open_workbench(viewer)
    docks["Solver"].run_button.click()
    viewer.layers.clear()
    assert [dock.project for dock in docks.values()] == [None] * len(DOCKS)
    second = open_series(shuffled[0][:4])
    release.set()
    settle()
    assert (second.undo_label, docks["Strip"].view.model().rowCount()) == (None, 4)


def test_run_on_a_plain_layer_and_undo(viewer, shuffled, settle):
    original = viewer.add_image(np.stack([image[:120, :120] for image in shuffled[0]]), name="mine")
    dock = show_dock(viewer, "Solver")
    dock.run_button.click()
    settle()
    order = [int(section.name) - 1 for section in dock.project.result.sections]
    assert order != sorted(order)
    np.testing.assert_array_equal(viewer.layers["mine"].data[0], original.data[order])
    dock.project.undo()
    assert list(viewer.layers) == [original]


def test_two_viewers_keep_apart(viewer, project, make_napari_viewer, settle):
    other = make_napari_viewer()
    here, there = show_dock(viewer, "Strip"), show_dock(other, "Strip")
    commands.open_sample(other)
    there.project.commit("Gap", edits.insert_gap(there.project.arrangement, 0))
    assert (here.project, project.undo_label) == (project, None)
    assert (viewer.dims.nsteps[0], other.dims.nsteps[0]) == (12, 25)
    other.layers.clear()
    settle()


def test_a_file_removed_while_open_is_named(viewer, open_series, folder, settle, messages):
    opened = Result.as_read(read_series(folder))
    (folder / "s1.png").unlink()  # before the window can have read its pixels
    project, docks = open_series(opened), open_workbench(viewer)
    project.go_to(1)
    viewer.dims.ndisplay = 3
    docks["Solver"].run_button.click()
    settle()
    assert sum("s1.png" in message for message in messages) == 1
    assert [project.result.series.by_id[s].name for s in project.arrangement.aside] == ["s1.png"]
    assert viewer.layers[0].data.shape[0] == 4


def test_a_read_only_folder_is_never_written_to(viewer, folder, settle):
    before = sorted(folder.iterdir()), folder.stat().st_mtime_ns
    folder.chmod(0o555)
    try:
        commands.open_paths(viewer, [folder])
        show_dock(viewer, "Solver").run_button.click()
        settle()
        viewer.layers.clear()
    finally:
        folder.chmod(0o755)
    assert (sorted(folder.iterdir()), folder.stat().st_mtime_ns) == before
    assert len(find_unsaved()) == 1


def test_docks_are_opened_once(viewer, plugin):
    _, strip = viewer.window.add_plugin_dock_widget(PLUGIN, "Strip")
    assert open_workbench(viewer)["Strip"] is strip
    assert len(viewer.window.dock_widgets) == len(DOCKS)
