"""Opening, saving and restoring, and the wrong things that users do meanwhile."""

import shutil
import threading

import numpy as np
import pytest
from napari.components import ViewerModel
from PIL import Image
from qtpy.QtWidgets import QPushButton

from slide_sequencer.model import edits
from slide_sequencer.project.autosave import find_unsaved
from slide_sequencer.widgets import assessor, commands, dialogs
from slide_sequencer.widgets.base import ProjectWidget
from slide_sequencer.widgets.notes import Notes
from slide_sequencer.widgets.welcome import Welcome


@pytest.fixture
def viewer(npe2pm, settle):
    """Nothing here needs a canvas."""
    viewer = ViewerModel()
    yield viewer
    viewer.layers.clear()
    settle()


@pytest.fixture
def panel(viewer, qtbot):
    panel = ProjectWidget(viewer)
    panel.follow()
    qtbot.addWidget(panel)
    panel.resize(340, 560)
    panel.show()
    return panel


@pytest.fixture
def choose(monkeypatch):
    """Say what the user picks in the next file dialogs."""

    def choose(path):
        monkeypatch.setattr(dialogs, "choose_folder", lambda *_: path)
        monkeypatch.setattr(dialogs, "choose_new_file", lambda *_: path)
        monkeypatch.setattr(dialogs, "choose_files", lambda *_: [path])

    return choose


@pytest.fixture
def edited(viewer, panel, folder):
    commands.open_paths(viewer, [folder])
    panel.project.commit("Reverse", edits.reverse(panel.project.arrangement))
    return panel.project


def press(panel, text):
    [button] = (b for b in panel.findChildren(QPushButton) if b.text() == text and b.isVisible())
    button.click()


def note(panel):
    notes = panel.findChild(Notes)
    return notes.label.text() if notes.isVisible() else ""


def names(project):
    return [section.name for section in project.result.sections]


def test_the_empty_dock_opens_series_and_explains_layers(viewer, panel, folder, choose):
    viewer.add_image(np.zeros((9, 9)), name="lone")
    assert "“lone” is a single image" in panel.findChild(Welcome).label.text()
    assert not panel.body.isVisible()
    choose(folder)
    press(panel, "Open folder…")
    assert panel.body.isVisible()
    assert len(panel.project.result.sections) == 5


def test_a_bad_folder_is_named_and_changes_nothing(viewer, panel, edited, tmp_path, messages):
    (tmp_path / "empty").mkdir()
    commands.open_paths(viewer, [tmp_path / "empty"])
    assert "empty" in messages[-1]
    assert (panel.project, len(viewer.layers)) == (edited, 1)


def test_opening_replaces_only_a_series_that_is_untouched(viewer, panel, edited, folder):
    commands.open_sample(viewer)
    assert [layer.name for layer in viewer.layers] == ["brain", "Shuffled sections"]
    commands.open_paths(viewer, [folder / "s0.png", folder / "s1.png"])
    assert [layer.data.shape[0] for layer in viewer.layers] == [5, 2]
    viewer.layers.selection.active = viewer.layers[0]
    assert (panel.project, edited.undo_label) == (edited, "Reverse")


def test_save_and_reopen(viewer, panel, edited, tmp_path, choose):
    choose(tmp_path / "work")
    commands.save(viewer)
    edited.commit("Gap", edits.insert_gap(edited.arrangement, 1))
    choose(None)
    commands.save(viewer)
    viewer.layers.clear()
    assert not find_unsaved()
    choose(tmp_path / "work.sequencer.json")
    press(panel, "Open project…")
    assert panel.project.arrangement == edited.arrangement
    assert (panel.project.modified, note(panel)) == (False, "")


def test_a_failed_save_is_reported_and_the_work_stays_kept(
    viewer, edited, choose, folder, messages
):
    choose(folder / "s0.png" / "work")
    commands.save(viewer)
    assert "work.sequencer.json" in messages[-1]
    viewer.layers.clear()
    assert (edited.path, len(find_unsaved())) == (None, 1)


def test_work_is_offered_back_after_the_layer_is_deleted(viewer, panel, edited):
    viewer.layers[0].name = "renamed"
    edited.commit("Gap", edits.insert_gap(edited.arrangement, 1))
    viewer.layers.remove("renamed")
    assert "unsaved work on “brain”" in note(panel)
    press(panel, "Restore")
    assert (panel.project.arrangement, note(panel)) == (edited.arrangement, "")
    viewer.layers.clear()
    assert len(find_unsaved()) == 1


def test_work_is_offered_back_when_its_folder_is_opened_again(viewer, panel, edited, folder):
    viewer.layers.clear()
    commands.open_paths(viewer, [folder])
    press(panel, "Restore")
    assert panel.project.arrangement == edited.arrangement
    panel.project.undo()
    assert names(panel.project)[0] == "s0.png"


def test_unsaved_work_is_deleted_only_when_the_user_agrees(viewer, panel, edited, questions):
    viewer.layers.clear()
    for questions.answer in (False, True):
        press(panel, "Delete")
        assert bool(find_unsaved()) == bool(note(panel)) != questions.answer


def test_a_project_beside_the_images_is_offered(viewer, panel, edited, folder, choose):
    choose(folder / "monday")
    commands.save(viewer)
    viewer.layers.clear()
    commands.open_paths(viewer, [folder])
    assert "“monday”" in note(panel)
    press(panel, "Restore")
    assert names(panel.project) == names(edited)
    assert (panel.project.path, panel.project.modified) == (edited.path, False)


def test_work_on_a_layer_returns_with_that_layer(viewer, panel, shuffled):
    stack = np.stack([image[:64, :64] for image in shuffled[0][:4]])
    viewer.add_image(stack)
    panel.project.commit("Reverse", edits.reverse(panel.project.arrangement))
    viewer.layers.clear()
    viewer.add_image(stack, name="again")
    press(panel, "Restore")
    np.testing.assert_array_equal(viewer.layers["again"].data[0], stack[::-1])


def test_the_user_is_asked_where_moved_images_are(viewer, panel, edited, folder, tmp_path, choose):
    choose(tmp_path / "work")
    commands.save(viewer)
    viewer.layers.clear()
    commands.open_sample(viewer)
    choose(shutil.move(folder, tmp_path / "moved"))
    commands.open_paths(viewer, [edited.path])
    assert names(panel.project) == names(edited)


def test_late_slides_are_one_step(viewer, panel, edited, tmp_path, shuffled, choose):
    Image.fromarray(shuffled[0][5]).save(tmp_path / "late.png")
    before = names(edited)
    choose(tmp_path / "late.png")
    commands.add_slides(viewer)
    assert names(edited)[edited.current] == "late.png"
    assert [name for name in names(edited) if name != "late.png"] == before
    assert viewer.layers[0].data.shape[0] == 6
    edited.undo()
    assert (names(edited), viewer.layers[0].data.shape[0]) == (before, 5)


def test_grouped_channels_are_shown_and_can_be_ungrouped(viewer, panel, tmp_path, shuffled):
    for number, image in enumerate(shuffled[0][:3]):
        for index, channel in enumerate(("DAPI", "GFP")):
            Image.fromarray(255 - image[..., index]).save(tmp_path / f"s{number}_{channel}.png")
    commands.open_paths(viewer, [tmp_path])
    assert "GFP" in note(panel)
    press(panel, "Ungroup")
    assert [layer.data.shape[0] for layer in viewer.layers] == [6]
    panel.project.undo()
    assert [layer.data.shape[0] for layer in viewer.layers] == [3, 3]


def test_a_layer_that_cannot_follow_is_named_at_once(viewer, panel, edited, messages):
    viewer.add_vectors(np.ones((1, 2, 3)), name="arrows")
    assert "“arrows”" in note(panel)
    assert "“arrows”" in messages[-1]
    press(panel, "Close")
    assert not note(panel)


def test_joins_are_scored_in_the_background_without_a_step(panel, edited, qtbot):
    edited.commit("Move", edits.move(edited.arrangement, [0], 3))
    joins = edited.arrangement.joins
    qtbot.waitUntil(lambda: all(join in edited.result.scores for join in joins), timeout=60_000)
    assert edited.undo_label == "Move"


def test_quick_edits_are_scored_once_and_stale_scores_dropped(panel, edited, qtbot, monkeypatch):
    started, release, assess = [], threading.Event(), assessor.assess

    def slow(result, work):
        started.append(result.arrangement)
        release.wait(60)
        return assess(result)

    monkeypatch.setattr(assessor, "assess", slow)
    qtbot.waitUntil(lambda: len(started) == 1)
    scored = []
    edited.changed.connect(
        lambda: edited.result.scores and scored.append(set(edited.result.scores))
    )
    for boundary in (2, 3, 4):
        edited.commit("Move", edits.move(edited.arrangement, [0], boundary))
    release.set()
    qtbot.waitUntil(lambda: bool(scored), timeout=60_000)
    assert started[1:] == [edited.arrangement]
    assert scored[0] >= set(edited.arrangement.joins)
