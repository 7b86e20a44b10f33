from dataclasses import replace

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from napari.components import ViewerModel
from scipy import ndimage

from slide_sequencer.model import Fit, JoinScore, Pose, Result, Warp, edits
from slide_sequencer.plugin import coats
from slide_sequencer.plugin.tracker import tracker_of
from slide_sequencer.project import Project
from slide_sequencer.readers import read_series
from slide_sequencer.readers.split import split_result
from slide_sequencer.saving.drawings import SavedCoat
from slide_sequencer.stack import Stack

SPOT = 12, 15


@pytest.fixture
def spotted():
    """Sections that are black but for a spot, whose value tells the section."""
    stack = np.zeros((5, 40, 50), np.uint8)
    stack[:, 10:15, 13:18] = 10 * np.arange(1, 6)[:, None, None]
    return stack


def align(project, angle=30):
    placed = sorted(project.arrangement.placed)
    poses = {s: Pose(angle * i, i % 2 == 1, i, -2 * i) for i, s in enumerate(placed, 1)}
    project.take_scores(project.result, replace(project.result, poses=poses))
    project.update_settings(aligned=True)


def warp(project, seed=0):
    align(project)
    rng, result = np.random.default_rng(seed), project.result
    offsets = {s: 0.06 + rng.normal(0, 0.015, (4, 4, 2)) for s in result.arrangement.placed}
    warps = {section: Warp.from_offsets((0, 0, 1, 1), own) for section, own in offsets.items()}
    scores = dict.fromkeys(result.arrangement.joins, JoinScore(1, False))
    project.take_scores(result, replace(result, scores=scores))
    project.take_fit(Fit(result.inputs, result.settings.stiffness, warps, {}))
    project.update_settings(elastic=True)
    assert project.result.shown_warps


def value_under(image, layer, point):
    index = np.rint(image.world_to_data(layer.data_to_world(point))).astype(int)
    return (image.data[0] if image.multiscale else image.data)[tuple(index)]


CHANGES = {
    "move": lambda p: p.commit("Edit", edits.move(p.arrangement, [0], 3)),
    "reverse": lambda p: p.commit("Edit", edits.reverse(p.arrangement)),
    "gap": lambda p: p.commit("Edit", edits.insert_gap(p.arrangement, 1)),
    "aside": lambda p: (
        len(p.arrangement.placed) > 1 and p.commit("Edit", edits.set_aside(p.arrangement, [1]))
    ),
    "back": lambda p: p.commit(
        "Edit", edits.bring_back(p.arrangement, list(p.arrangement.aside), 0)
    ),
    "turn": lambda p: p.commit("Edit", edits.turn(p.arrangement, 37, [0])),
    "mirror": lambda p: p.commit("Edit", edits.mirror(p.arrangement)),
    "align": align,
    "warp": warp,
    "unalign": lambda p: p.update_settings(aligned=False),
    "calibrate": lambda p: p.update_settings(pixel_size=0.7, thickness=30.0),
    "undo": Project.undo,
    "redo": Project.redo,
}


@settings(max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(sorted(CHANGES)), min_size=3, max_size=8))
def test_drawings_stay_on_their_sections_and_come_back_whole(spotted, names):
    model, project = ViewerModel(), Project(Result.as_read(read_series(spotted)))
    tracker_of(model).open(project)
    image, values = model.layers[0], [10, 20, 30, 40, 50]
    vertices = np.array([(z, *SPOT) for z in range(5)], float)
    points = model.add_points(vertices, features={"value": values}, size=values)
    lines = [[vertex, np.add(vertex, (0, 1, 1))] for vertex in vertices]
    shapes = model.add_shapes(lines, shape_type="line", features={"value": values})
    labels = model.add_labels(spotted.astype(np.int64))

    for name in names:
        CHANGES[name](project)
        present = {10 + 10 * int(section[-1]) for section in project.arrangement.placed}
        assert set(np.unique(labels.data)) == present | {0}
        assert set(points.features["value"]) == set(shapes.features["value"]) == present
        assert list(points.size) == list(points.features["value"])
        for point, value in zip(points.data, points.features["value"], strict=True):
            assert value_under(image, points, point) == value
            assert value_under(labels, points, point) == value
        for line, value in zip(shapes.data, shapes.features["value"], strict=True):
            assert value_under(image, shapes, line[0]) == value

    while project.undo_label is not None:
        project.undo()
    project.update_settings(aligned=False)
    np.testing.assert_array_equal(labels.data, spotted)
    by_value = np.argsort(points.features["value"])
    np.testing.assert_allclose(points.data[by_value], vertices, atol=1e-4)
    by_value = np.argsort(shapes.features["value"])
    np.testing.assert_allclose(np.array(shapes.data)[by_value], lines, atol=1e-3)


def test_what_is_drawn_on_a_warped_stack_follows_and_is_saved(model, show, spotted):
    project = show(spotted)
    warp(project)
    image = model.layers[0]
    shown = np.asarray(image.data[0] if image.multiscale else image.data)
    painted = (shown == shown.max(axis=(1, 2), keepdims=True)).astype(int)
    labels = model.add_labels(painted.copy())
    points = model.add_points([np.argwhere(painted[2:3]).mean(axis=0) + np.array([2, 0, 0])])
    warp(project, seed=1)
    assert value_under(image, points, points.data[0]) == 30
    assert value_under(labels, points, points.data[0]) == 1
    project.update_settings(aligned=False)
    assert labels.data[:, *SPOT].all()
    assert spotted[labels.data > 0].all()
    np.testing.assert_allclose(points.data[0, 1:], SPOT, atol=0.5)
    warp(project)
    np.testing.assert_array_equal(labels.data, painted)

    [coat] = coats.repainted(
        (), painted[2], Stack(project.result).transform(project.result.sections[2].id)
    )
    assert coat.warp
    assert SavedCoat.of(coat).coat == coat


def test_paint_in_two_poses_is_exact_in_each(model, show, spotted):
    project = show(spotted)
    noise = np.random.default_rng(0).integers(0, 9, spotted.shape)
    labels = model.add_labels(noise.copy())
    align(project)
    labels.data[2, :3, :3] = 77  # beyond the section as it was scanned
    labels.data[3, 30:36, 30:36] = 0
    aligned = labels.data.copy()
    project.update_settings(aligned=False)
    np.testing.assert_array_equal(labels.data[[0, 1, 4]], noise[[0, 1, 4]])
    assert 20 < (labels.data[3] != noise[3]).sum() < 50
    project.update_settings(aligned=True)
    np.testing.assert_array_equal(labels.data, aligned)


@pytest.mark.parametrize("angle", [7, 30, 45])
@pytest.mark.parametrize("keep", [(), (1,)], ids=["all", "one label"])
def test_labels_erased_in_another_pose_stay_erased(model, show, spotted, angle, keep):
    project = show(spotted)
    painted = np.zeros_like(spotted)
    painted[:, 2:14, 3:20], painted[:, 18:36, 8:44] = 1, 2
    painted[:, 5:15:3, 25:48:2] = 3  # single pixels, of which a turn hides some
    labels = model.add_labels(painted.copy())
    align(project, angle)
    labels.data[~np.isin(labels.data, keep)] = 0
    project.update_settings(aligned=False)
    np.testing.assert_array_equal(labels.data, painted * np.isin(painted, keep))


def test_an_erased_part_leaves_no_specks_and_uncovers_nothing(model, show, spotted):
    project = show(spotted)
    painted = np.zeros_like(spotted)
    painted[:, 2:14, 3:20] = painted[:, 22:36, 8:44] = 1
    labels = model.add_labels(painted.copy())
    align(project)
    pieces = [ndimage.label(plane) for plane in labels.data]
    larger = np.array([found == 1 + np.bincount(found.ravel())[1:].argmax() for found, _ in pieces])
    labels.data[larger] = 5
    project.commit("Turn", edits.turn(project.arrangement, 20))
    labels.data[labels.data == 5] = 0
    project.undo()
    project.update_settings(aligned=False)
    painted[:, 22:] = 0
    np.testing.assert_array_equal(labels.data, painted)


def test_a_drawing_on_a_gap_stays_there_when_a_section_is_set_aside(model, show, spotted):
    project = show(spotted)
    project.commit("Gap", edits.insert_gap(project.arrangement, 3))
    points = model.add_points([(3, 5, 5)])
    project.commit("Aside", edits.set_aside(project.arrangement, [1]))
    assert points.data.tolist() == [[3, 5, 5]]


def test_drawings_go_with_their_pixels_when_slides_are_split_and_back(model, show, spotted):
    project = show(spotted)
    painted = np.zeros_like(spotted)
    painted[1, 10:15, 13:18], painted[1, 30:33, 35:40] = 1, 2
    labels, points = model.add_labels(painted.copy()), model.add_points([(1, *SPOT), (1, 31, 36)])
    boxes = [np.array([(x, 4), (x + 20, 4), (x + 20, 36), (x, 36)]) for x in (4, 28)]
    regions = dict.fromkeys(project.arrangement.placed, boxes)
    project.commit("Split", split_result(project.result, regions))
    assert points.data.tolist() == [[2, 8, 11], [3, 27, 8]]
    assert [value_under(labels, points, point) for point in points.data] == [1, 2]
    assert value_under(model.layers[0], points, points.data[0]) == 20
    project.undo()
    assert points.data.tolist() == [[1, *SPOT], [1, 31, 36]]
    np.testing.assert_array_equal(labels.data, painted)


def test_the_brush_cannot_undo_onto_another_section(model, show, spotted):
    project = show(spotted)
    labels = model.add_labels(np.zeros_like(spotted))
    labels.mode = "paint"
    labels.paint((4, 20, 20), 2)
    labels.paint((0, 20, 20), 1)
    project.commit("Reverse", edits.reverse(project.arrangement))
    labels.undo()
    assert list(labels.data[:, 20, 20]) == [2, 0, 0, 0, 1]
    assert labels.mode == "paint"


def test_looks_return_with_their_section(model, show, spotted, told):
    project = show(spotted)
    points = model.add_points([(0, 1, 1), (1, 2, 2), (2, 3, 3)], face_color=["red", "lime", "blue"])
    square = np.array([(1, 0, 0), (1, 0, 9), (1, 9, 9), (1, 9, 0)])
    shapes = model.add_shapes(
        [square, np.add(square, (1, 0, 0))], shape_type=["ellipse", "polygon"], edge_width=[3, 5]
    )
    colors = points.face_color.copy()
    project.commit("Aside", edits.set_aside(project.arrangement, [1]))
    assert points.data.tolist() == [[0, 1, 1], [2, 3, 3]]
    assert (shapes.shape_type, shapes.edge_width) == (["polygon"], [5])
    assert any(points.name in message for message in told())
    project.undo()
    np.testing.assert_array_equal(points.face_color, colors)
    assert (shapes.shape_type, shapes.edge_width) == (["ellipse", "polygon"], [3, 5])


def test_points_in_world_coordinates_follow(model, show, spotted):
    project = show(spotted, pixel_size=2, spacing=25)
    points = model.add_points([(25, 24, 30)], units=model.layers[0].units)
    project.commit("Reverse", edits.reverse(project.arrangement))
    np.testing.assert_allclose(points.data, [(75, 24, 30)])


def test_labels_without_a_scale_are_laid_on_the_stack(model, show, spotted):
    project = show(spotted, pixel_size=2, spacing=25)
    labels = model.add_labels(spotted.copy())
    project.commit("Reverse", edits.reverse(project.arrangement))
    assert tuple(labels.scale) == (25, 2, 2)
    np.testing.assert_array_equal(labels.data, spotted[::-1])


def test_layers_that_cannot_follow_are_named_beforehand(model, tracker, show, spotted):
    project = show(spotted)
    model.add_points(ndim=3)
    model.add_points([(1, 1)])
    small = model.add_labels(spotted[:, ::2, ::2].copy(), name="small")
    model.add_vectors(np.ones((1, 2, 3)), name="arrows")
    assert [layer.name for layer in tracker.strays] == ["small", "arrows"]
    project.commit("Reverse", edits.reverse(project.arrangement))
    np.testing.assert_array_equal(small.data, spotted[:, ::2, ::2])


def test_drawings_stay_with_their_own_series(model, show, spotted):
    first = show(spotted, name="first")
    points = model.add_points([(0, 1, 1)])
    second = show(spotted, name="second")
    second.commit("Reverse", edits.reverse(second.arrangement))
    assert points.data[0, 0] == 0
    first.commit("Reverse", edits.reverse(first.arrangement))
    assert points.data[0, 0] == 4
