"""Drawings and the looks of layers in a window: Save, autosave and restoring."""

import numpy as np
import pytest

import slide_sequencer
from slide_sequencer.model import edits
from slide_sequencer.project.autosave import find_unsaved
from slide_sequencer.widgets import commands, dialogs
from slide_sequencer.widgets.controller import controller_of
from slide_sequencer.widgets.workbench import show_dock


@pytest.fixture
def project(viewer, folder):
    commands.open_paths(viewer, [folder])
    return controller_of(viewer).project


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setattr(dialogs, "choose_new_file", lambda *_: tmp_path / "work.sequencer.json")
    return tmp_path / "work.sequencer.json"


def add_labels(viewer):
    return viewer.add_labels(np.zeros(viewer.layers[0].data.shape[:3], np.uint8), name="paint")


def test_save_holds_what_was_drawn_a_moment_ago(viewer, project, path, messages):
    viewer.add_points([(1, 20, 30)], name="cells")
    add_labels(viewer).data[2, 5:9, 5:9] = 3  # as a script does, with no event
    commands.save(viewer)
    assert (messages, project.modified) == (["Saved work.sequencer.json."], False)
    commands.open_paths(viewer, [path])
    assert [layer.name for layer in viewer.layers] == ["brain", "cells", "paint"]
    assert controller_of(viewer).project is not project
    assert viewer.layers["cells"].data.tolist() == [[1, 20, 30]]
    assert viewer.layers["paint"].data[2].sum() == 3 * 16


def test_save_names_the_layers_that_it_cannot_hold(viewer, project, path, messages):
    viewer.add_points([(20, 30)], name="flat")
    commands.save(viewer)
    assert "without “flat”" in messages[-1]


def test_autosave_follows_the_brush_and_its_undo(viewer, project, qtbot):
    def kept():
        controller_of(viewer).autosaves[project].flush()
        drawings = [slide_sequencer.open(work.path).drawings for work in find_unsaved()]
        return [len(labels.planes) for [labels] in drawings]

    labels = add_labels(viewer)
    labels.paint((0, 20, 20), 1)
    qtbot.waitUntil(lambda: kept() == [1])
    labels.undo()
    qtbot.waitUntil(lambda: kept() == [0])


def test_the_last_stroke_survives_closing_and_is_restored(viewer, project, folder):
    add_labels(viewer).paint((3, 20, 20), 4)
    viewer.add_shapes([[(1, 5, 5), (1, 9, 9)]], shape_type="line", name="line")
    viewer.layers[0].name = "renamed"
    viewer.layers.clear()  # as napari does when its window closes

    commands.open_paths(viewer, [folder])
    viewer.add_points([(0, 1, 1)], name="line")
    commands.restore_autosave(viewer)
    assert [layer.name for layer in viewer.layers] == ["renamed", "line", "paint", "line [1]"]
    assert viewer.layers["paint"].data[3, 20, 20] == 4
    assert len(controller_of(viewer).project.result.drawings) == 3


def test_restoring_replaces_the_saved_state_of_a_layer(viewer, project, path, qtbot):
    points = viewer.add_points([(0, 1, 1)], name="cells")
    commands.save(viewer)
    qtbot.wait(20)
    points.add((2, 3, 3))
    viewer.layers.clear()
    commands.open_paths(viewer, [path])
    commands.restore_autosave(viewer)
    assert [(layer.name, len(layer.data)) for layer in viewer.layers[1:]] == [("cells", 2)]


def test_save_just_after_an_edit_holds_its_scores_and_poses(viewer, project, path, settle):
    show_dock(viewer, "Strip")
    settle()
    project.commit("Move", edits.move(project.arrangement, [0], 3))
    commands.save(viewer)
    settle()
    saved = slide_sequencer.open(path)
    assert (saved.is_assessed, project.modified) == (True, False)
    assert (saved.arrangement, saved.poses) == (project.arrangement, project.result.poses)


@pytest.mark.parametrize("count", [1, 2])
def test_thumbnails_take_the_colours_of_the_layers(viewer, open_series, qtbot, count):
    stack = np.zeros((3, count, 32, 32), np.uint16)
    stack[:, 0, 8:24, 8:24], stack[:, 1:, :4] = 900, 500
    section = open_series(stack, channel_axis=1, rgb=False).result.sections[0]
    thumbnails = show_dock(viewer, "Strip").thumbnails
    for colormap, color in (("red", "#ff0000"), ("cyan", "#00ffff")):
        viewer.layers[0].colormap = colormap
        qtbot.waitUntil(lambda: bool(thumbnails.get(section, 32)))
        assert thumbnails.get(section, 32).image.pixelColor(16, 16).name() == color
