import dask.array
import numpy as np
import pytest
import tifffile
from PIL import Image

from slide_sequencer.model import edits

PLUGIN = "napari-slide-sequencer"


def reverse(project):
    project.commit("Reverse", edits.reverse(project.arrangement))


@pytest.mark.parametrize("wrap", [np.array, dask.array.from_array])
def test_a_stack_is_replaced_by_its_first_edit_and_returns_on_undo(model, tracker, images, wrap):
    looks = {"colormap": "magma", "gamma": 0.5, "contrast_limits": (10, 99), "opacity": 0.8}
    original = model.add_image(wrap(images), name="mine", scale=(5, 2, 2), **looks)
    points = model.add_points([(0, 9, 9)], scale=(5, 2, 2))
    project = tracker.project
    assert list(model.layers) == [original, points]

    reverse(project)
    layer = model.layers[0]
    assert [k.name for k in model.layers] == ["mine", points.name]
    assert (layer.colormap.name, layer.gamma, layer.opacity) == ("magma", 0.5, 0.8)
    assert (list(layer.contrast_limits), list(layer.scale)) == ([10, 99], [5, 2, 2])
    assert model.layers.selection.active is points
    assert points.data.tolist() == [[5, 9, 9]]
    np.testing.assert_array_equal(layer.data[0], images[::-1])
    np.testing.assert_array_equal(original.data, images)

    project.undo()
    assert list(model.layers) == [original, points]
    assert (original.name, points.data.tolist()) == ("mine", [[0, 9, 9]])
    project.redo()
    assert tracker.project is project
    np.testing.assert_array_equal(model.layers[0].data[0], images[::-1])


def test_units_of_length_calibrate_the_series(model, tracker, images):
    model.add_image(images, scale=(0.04, 0.002, 0.002), units="mm")
    points = model.add_points([(0, 9, 9)], scale=(0.04, 0.002, 0.002), units="mm")
    project = tracker.project
    assert (project.result.spacing, project.result.pixel_size) == pytest.approx((40, 2))
    for step in (reverse, lambda project: project.undo()):
        step(project)
        assert points.units == model.layers[0].units
        np.testing.assert_allclose(points.scale, model.layers[0].scale)


def test_many_images_become_one_stack(model, tracker, images):
    originals = [model.add_image(image[:, i:], name=f"n{i}") for i, image in enumerate(images)]
    project = tracker.project
    assert [section.name for section in project.result.sections] == [k.name for k in originals]
    reverse(project)
    [layer] = model.layers
    np.testing.assert_array_equal(layer.data[0][5], images[0])
    project.undo()
    assert list(model.layers) == originals
    assert tracker.project is project


def test_a_selection_of_images_leaves_the_others_alone(model, tracker, images):
    originals = [model.add_image(image) for image in images]
    model.layers.selection = set(originals[1:4])
    reverse(tracker.project)
    assert len(model.layers) == 4
    np.testing.assert_array_equal(model.layers[1].data[0], images[3:0:-1])


def test_channels_of_a_stack_move_together(model, tracker, images):
    model.add_image(np.stack([images, images // 2]), channel_axis=0, name=["DAPI", "GFP"])
    reverse(tracker.project)
    assert [layer.name for layer in model.layers] == ["DAPI", "GFP"]
    np.testing.assert_array_equal(model.layers["GFP"].data[0], images[::-1] // 2)


@pytest.mark.parametrize("plugin", ["napari", PLUGIN])
def test_files_dropped_together_keep_their_files(model, tracker, folder, images, plugin):
    files = sorted(folder.iterdir())
    model.open(files, plugin=plugin)
    assert [section.path for section in tracker.project.result.sections] == files
    reverse(tracker.project)
    [layer] = model.layers
    np.testing.assert_array_equal(layer.data[0], images[::-1])


def test_a_folder_of_several_sizes_from_naparis_reader(model, tracker, folder, images):
    Image.fromarray(images[1, 2:-2]).save(folder / "s2.png")
    model.open(folder, plugin="napari")
    reverse(tracker.project)
    np.testing.assert_array_equal(model.layers[0].data[0], images[::-1])


def test_changed_pixels_are_not_taken_from_the_file(model, tracker, tmp_path, images):
    tifffile.imwrite(tmp_path / "stack.tif", images)
    [layer] = model.open(tmp_path / "stack.tif", plugin="napari")
    assert tracker.project.result.sections[0].path == tmp_path / "stack.tif"
    layer.data = 255 - images
    reverse(tracker.project)
    np.testing.assert_array_equal(model.layers[0].data[0], 255 - images[::-1])


@pytest.mark.parametrize(
    ("shape", "cause"),
    [((40, 50), "single image"), ((40, 50, 3), "single image"), ((2, 5, 40, 50), "4 axes")],
)
def test_what_is_no_series_is_explained(model, tracker, shape, cause):
    model.add_image(np.zeros(shape, np.uint8), name="odd")
    assert tracker.project is None
    assert "“odd”" in tracker.problem
    assert cause in tracker.problem


def test_removing_an_original_ends_its_series(model, tracker, images):
    for image in images[:2]:
        model.add_image(image)
    assert len(tracker.project.result.series) == 2
    model.layers.pop()
    assert tracker.project is None
