import gc
import weakref
from dataclasses import replace

import numpy as np
import pytest
from napari.components import ViewerModel

from slide_sequencer.model import Pose, Result, Work, edits
from slide_sequencer.plugin import volume
from slide_sequencer.plugin.figure import Switches
from slide_sequencer.plugin.tracker import tracker_of
from slide_sequencer.project import Project
from slide_sequencer.readers import read_series
from slide_sequencer.stack import Stack


def on_screen(layer):
    return layer._slice.image.raw


def at_full_resolution(layer):
    layer.locked_data_level = 0
    return layer


def test_layer_follows_edits_and_undo(model, show, images):
    project = show(images)
    [layer] = model.layers
    project.commit("Move", edits.move(project.arrangement, [0], 6))
    np.testing.assert_array_equal(layer.data[0], images[[1, 2, 3, 4, 5, 0]])
    project.commit("Gap", edits.insert_gap(project.arrangement, 2))
    assert model.dims.nsteps[0] == 7
    assert (layer.data[0][2] == 230).all()
    project.undo()
    project.undo()
    assert model.dims.nsteps[0] == 6
    np.testing.assert_array_equal(layer.data[0], images)


def test_slider_and_current_follow_each_other(model, show, images):
    project = show(images, pixel_size=0.5, spacing=30)
    layer = at_full_resolution(model.layers[0])
    model.dims.set_current_step(0, 4)
    assert (project.current, project.selection) == (4, (4,))
    project.current = 1
    assert model.dims.current_step[0] == 1
    project.commit("Reverse", edits.reverse(project.arrangement))
    assert model.dims.current_step[0] == project.current == 4
    np.testing.assert_array_equal(on_screen(layer), images[1])


def test_removing_the_last_plane_in_view_shows_its_neighbour(model, show, images):
    project = show(images)
    layer = at_full_resolution(model.layers[0])
    project.current = 5
    project.commit("Aside", edits.set_aside(project.arrangement, [5]))
    project.commit("Remove the gap", edits.set_aside(project.arrangement, [5]))
    assert model.dims.current_step[0] == project.current == 4
    np.testing.assert_array_equal(on_screen(layer), images[4])


def test_calibration_reaches_the_layer_and_keeps_the_plane(model, show, images):
    project = show(images)
    [layer] = model.layers
    assert [str(unit) for unit in layer.units] == ["pixel"] * 3
    project.current = 4
    project.update_settings(pixel_size=2.0, thickness=40.0, interval=6)
    assert tuple(layer.scale) == (240, 2, 2)
    assert [str(unit) for unit in layer.units] == ["micrometer"] * 3
    assert model.dims.current_step[0] == project.current == 4
    project.update_settings(pixel_size=None, thickness=None)
    assert tuple(layer.scale) == (1, 1, 1)
    assert [str(unit) for unit in layer.units] == ["pixel"] * 3


def test_aligned_switch_shows_the_poses(model, show, images):
    project = show(images)
    poses = dict.fromkeys(project.arrangement.placed, Pose(90))
    project.take_scores(project.result, replace(project.result, poses=poses))
    np.testing.assert_array_equal(model.layers[0].data[0], images)
    project.update_settings(aligned=True)
    np.testing.assert_array_equal(model.layers[0].data[0], np.rot90(images, axes=(1, 2)))
    assert model.dims.nsteps == (6, 50, 40)


def test_a_larger_canvas_gets_more_levels(model, show):
    project = show(np.zeros((2, 500, 500), np.uint8))
    project.commit("Turn", edits.turn(project.arrangement, 45))
    assert [level.shape[1] for level in model.layers[0].data] == [708, 354, 177]


def test_channels_become_layers(model, show, images):
    channels = np.stack([255 - images, (255 - images) // 4], axis=1).astype(np.uint16)
    project = show(channels, channel_axis=1, name="brain")
    first, second = model.layers
    assert first.name.startswith("brain ")
    assert first.colormap.name != second.colormap.name
    assert {(k.blending, k.rendering) for k in model.layers} == {("additive", "mip")}
    assert second.contrast_limits_range[1] > second.contrast_limits[1]
    assert second.contrast_limits[1] < first.contrast_limits[1] / 3
    project.commit("Reverse", edits.reverse(project.arrangement))
    np.testing.assert_array_equal(second.data[0], channels[::-1, 1])


@pytest.mark.parametrize(("invert", "rendering"), [(False, "minip"), (True, "mip")])
def test_rendering_suits_the_background(model, show, images, invert, rendering):
    show(255 - images if invert else images)
    assert model.layers[0].rendering == rendering


def as_it_is_in_3d(model):
    tracker_of(model).view.figure._switches[True] = Switches(tissue_only=False, even=False)
    model.dims.ndisplay = 3


def test_volume_follows_the_order_and_has_depth(model, show, images):
    project = show(images)
    [layer] = model.layers
    as_it_is_in_3d(model)
    assert layer.scale[0] > 1
    project.commit("Reverse", edits.reverse(project.arrangement))
    np.testing.assert_array_equal(on_screen(layer), images[::-1])
    current = project.current
    model.dims.ndisplay = 2
    assert layer.scale[0] == 1
    assert model.dims.current_step[0] == project.current == current
    assert layer.data[-1].shape == (6, 20, 25)


def test_a_layer_that_returns_in_3d_shows_every_section(model, show, images):
    show(images)
    model.add_labels(np.zeros_like(images))
    as_it_is_in_3d(model)
    model.layers.append(layer := model.layers.pop(0))
    tracker_of(model).view.figure.switch(tissue_only=False, even=False)
    np.testing.assert_array_equal(on_screen(layer), images)


def test_a_layer_that_fails_in_3d_does_not_keep_the_volume_from_being_read(model, show, images):
    def fail():
        raise ValueError("too large for a texture")

    model.dims.events.ndisplay.connect(fail)
    show(images)
    with pytest.raises(ValueError, match="texture"):
        model.dims.ndisplay = 3
    assert model.layers[0].data[-1][...].any()


def test_what_stands_in_for_the_volume_is_blank_until_it_is_read(images):
    stack, jobs = Stack(Result.as_read(read_series(images))), []
    shown = volume.Volume(lambda key, work, done: jobs.append((work, done)), lambda: None)
    shown.update(stack, volume.Wanted())
    assert not shown.get(stack).any()
    while jobs:
        work, done = jobs.pop()
        done(work(Work()))
    np.testing.assert_array_equal(shown.get(stack)[..., 0], images)


def test_volume_fits_the_texture_limit(model, show):
    count = volume.MOST_PLANES + 52
    stack = np.broadcast_to(np.arange(count, dtype=np.uint16)[:, None, None], (count, 8, 8))
    show(stack.copy())
    as_it_is_in_3d(model)
    shown = on_screen(model.layers[0])[:, 0, 0].astype(int)
    assert (len(shown), shown[0], shown[-1]) == (volume.MOST_PLANES, 0, count - 1)
    assert set(np.diff(shown)) == {1, 2}
    assert model.layers[0].data[0].shape[0] == count


def test_a_reorder_reads_nothing_for_the_volume(model, show, images, monkeypatch):
    project = show(images)
    as_it_is_in_3d(model)
    monkeypatch.setattr(Stack, "read", None)
    project.commit("Move", edits.move(project.arrangement, [0], 3))
    np.testing.assert_array_equal(on_screen(model.layers[0]), images[[1, 2, 0, 3, 4, 5]])


def test_selecting_a_layer_activates_its_series(model, tracker, show, images):
    first, second = show(images, name="first"), show(images[:3], name="second")
    assert tracker.project is second
    assert [layer.visible for layer in model.layers] == [False, True]
    model.layers.selection.active = model.layers["first"]
    assert tracker.project is first
    assert [layer.visible for layer in model.layers] == [True, False]
    model.layers.remove("first")
    assert tracker.project is second
    assert model.layers[0].visible
    model.layers.clear()
    assert tracker.project is None


def test_a_layer_with_more_axes_does_not_disturb(model, show, images):
    model.add_labels(np.zeros((2, 6, 4, 4), int))
    project = show(images)
    project.update_settings(pixel_size=2.0)
    project.current = 5
    assert model.dims.point[1] == 5
    model.dims.set_point(1, 2)
    assert project.current == 2


def test_a_viewer_is_not_kept_alive_and_its_layer_outlives_it(images):
    def use_a_viewer():
        model = ViewerModel()
        tracker_of(model).open(Project(Result.as_read(read_series(images))))
        return model.layers[0].data, weakref.ref(model)

    levels, alive = use_a_viewer()
    gc.collect()
    assert alive() is None
    assert levels[-1][0].shape == (20, 25)


def test_slider_steps_through_the_active_series(model, show, images):
    show(images, name="fine", spacing=1, pixel_size=1)
    project = show(images[:4], name="coarse", spacing=50, pixel_size=1)
    assert model.dims.nsteps[0] == 4
    model.dims.set_current_step(0, 3)
    assert project.current == 3


@pytest.mark.parametrize(
    "key",
    [
        np.s_[2],
        np.s_[-1, 3],
        np.s_[1:5:2, ::-3, 7:2:-1],
        np.s_[..., 4],
        np.s_[3:3],
        np.s_[2, 5:5],
        np.s_[:, 90:99],
        np.s_[[4, 0], 9],
        np.s_[None, 1],
    ],
)
@pytest.mark.parametrize("rgb", [False, True])
def test_levels_index_like_arrays(model, show, images, key, rgb):
    stack = np.stack([images, images // 2, images // 3], axis=-1) if rgb else images
    show(stack)
    if rgb and key == np.s_[..., 4]:
        key = np.s_[..., 2]
    np.testing.assert_array_equal(model.layers[0].data[0][key], stack[key], strict=True)


def test_the_camera_fits_other_sections_and_a_series_that_returns(model, show, images):
    project = show(images)
    layer, close = model.layers[0], model.scene.camera.zoom
    project.commit("Split", Result.as_read(read_series(images.repeat(4, 1).repeat(4, 2))))
    assert model.scene.camera.zoom == pytest.approx(close / 4, rel=0.1)
    project.undo()
    assert model.scene.camera.zoom == pytest.approx(close)
    show(images.repeat(4, 1).repeat(4, 2))
    model.layers.selection.active = layer
    assert model.scene.camera.zoom == pytest.approx(close)
