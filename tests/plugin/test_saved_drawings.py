"""Points, Shapes and Labels go into the project file and come back."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from napari.components import ViewerModel
from napari.utils import DirectLabelColormap
from PIL import Image

import slide_sequencer
from slide_sequencer.model import InputError, Pose, edits
from slide_sequencer.plugin import io
from slide_sequencer.plugin.tracker import run_now, tracker_of
from slide_sequencer.saving import write_project

FEATURES = pd.DataFrame(
    {
        "kind": pd.Categorical(["glia", "neuron", None], ["neuron", "glia", "unused"]),
        "area": [0.1 + 0.2, np.nan, np.inf],
        "note": ["<b>µ</b>", "nan", ""],
        "count": np.array([1, 2, 2**40]),
        "sure": [True, False, True],
        "seen": pd.to_datetime(["2020-01-02 03:04", None, "2021-01-01 00:00"]),
    }
)
SQUARE = np.array([(0, 10, 12), (0, 10, 30), (0, 22, 30), (0, 22, 12)])


@pytest.fixture
def project(tracker, folder):
    tracker.open(project := io.open_project([folder]))
    project.update_settings(pixel_size=2.0, thickness=30.0)
    return project


@pytest.fixture
def path(tmp_path):
    return tmp_path / "work.sequencer.json"


@pytest.fixture
def save(tracker, path):
    def save(tracker=tracker):
        tracker.view.keep_drawings(run_now)
        write_project(tracker.project.result, path)

    return save


@pytest.fixture
def reopen(model, path):
    def reopen(by="commands"):
        tracker = tracker_of(other := ViewerModel())
        if by == "napari":
            other.open(path, plugin="napari-slide-sequencer")
        else:
            tracker.open(io.open_project([path]))
        return other, tracker

    return reopen


@pytest.fixture
def drawn(model, project):
    place = {"scale": model.layers[0].scale, "units": model.layers[0].units}
    points = model.add_points(
        [(0, 11.5, 12), (2, 20, 21), (5, 30, 31.25)],
        name="cells",
        features=FEATURES.copy(),
        text={"string": "{kind}!", "size": 9, "color": "yellow"},
        size=[3, 4, 5],
        symbol=["disc", "star", "ring"],
        face_color=["red", "lime", "blue"],
        opacity=0.5,
        **place,
    )
    shapes = model.add_shapes(
        [SQUARE, np.add(SQUARE, (2, 1, 1))[:3], [(1, 5, 5), (4, 9, 9)]],
        name="outlines",
        shape_type=["ellipse", "polygon", "path"],
        features={"region": ["a", "b", "c"]},
        edge_width=[1, 2, 3],
        edge_color=["red", "lime", "blue"],
        **place,
    )
    data = np.zeros(model.layers[0].data.shape, np.uint32)
    data[2, 5:20, 6:30], data[4, 10:12, 10:40] = 7, 70_000
    colormap = DirectLabelColormap(color_dict={7: "red", None: "blue"})
    labels = model.add_labels(
        data, name="nuclei", features={"index": [7], "n": ["x"]}, colormap=colormap, **place
    )
    return points, shapes, labels


def align(project):
    placed = project.arrangement.placed
    poses = {s: Pose(25 * i, i == 2, i, -i, 1 + (i == 4) / 2) for i, s in enumerate(placed)}
    project.take_scores(project.result, replace(project.result, poses=poses))
    project.update_settings(aligned=True)


def assert_alike(layers, expected):
    assert [(type(k), k.name, k.opacity) for k in layers] == [
        (type(k), k.name, k.opacity) for k in expected
    ]
    for layer, before in zip(layers, expected, strict=True):
        np.testing.assert_allclose(layer.scale, before.scale)
        pd.testing.assert_frame_equal(layer.features, before.features)
        for own, other in zip(layer.data, before.data, strict=True):
            np.testing.assert_allclose(own, other, atol=1e-3)
        for name in ("size", "symbol", "face_color", "edge_color", "edge_width", "shape_type"):
            np.testing.assert_array_equal(getattr(layer, name, 0), getattr(before, name, 0))


@pytest.mark.parametrize("by", ["commands", "napari"])
def test_drawings_return_with_their_properties(project, drawn, save, reopen, by):
    project.commit("Reverse", edits.reverse(project.arrangement))
    align(project)
    save()
    viewer, tracker = reopen(by)
    assert_alike(viewer.layers[1:], drawn)
    points, _, labels = viewer.layers[1:]
    assert (list(points.text.values), points.text.size) == (list(drawn[0].text.values), 9)
    assert (labels.data.dtype, labels.get_color(7).tolist()) == (np.uint32, [1, 0, 0, 1])

    for each in (project, tracker.project):
        each.update_settings(aligned=False)
    assert_alike(viewer.layers[1:], drawn)
    assert (labels.data[3, 5:20, 6:30] == 7).all()
    assert np.count_nonzero(labels.data) == 15 * 24 + 2 * 30
    tracker.view.keep_drawings(run_now)
    assert not tracker.project.modified


def test_the_file_holds_the_sections_own_coordinates(project, drawn, save, path):
    project.commit("Reverse", edits.reverse(project.arrangement))
    align(project)
    save()
    points = json.loads(path.read_text())["drawings"][0]
    assert [points["planes"][place]["section"] for place in points["on"]] == [0, 2, 5]
    assert points["vertices"] == pytest.approx([0, 11.5, 12, 0, 20, 21, 0, 30, 31.25])


def test_drawing_is_unsaved_work_and_undo_leaves_it(model, tracker, project, save, path):
    project.commit("Reverse", edits.reverse(project.arrangement))
    project.mark_saved(project.result, path)
    points = model.add_points([(0, 2, 2)])
    for change in (lambda: None, lambda: points.add((30, 4, 4)), lambda: model.layers.pop()):
        change()
        assert tracker.view.followers.pending
        save()
        assert project.modified
        project.mark_saved(project.result, path)
    model.add_points([(0, 2, 2)])
    save()
    project.undo()
    assert len(project.result.drawings) == 1


def test_what_is_on_a_section_set_aside_is_saved_too(project, drawn, save, reopen):
    project.commit("Aside", edits.set_aside(project.arrangement, [2, 4]))
    save()
    viewer, tracker = reopen()
    assert [len(viewer.layers[1].data), len(viewer.layers[2].data)] == [2, 1]
    save(tracker)
    viewer, tracker = reopen()
    for each in (project, tracker.project):
        each.commit("Back", edits.bring_back(each.arrangement, list(each.arrangement.aside)))
    assert_alike(viewer.layers[1:], drawn)
    assert [len(drawn[0].data), len(drawn[1].data), drawn[2].data.max()] == [3, 3, 70_000]
    pd.testing.assert_frame_equal(drawn[0].features, FEATURES)


def test_empty_layers_and_erased_labels_come_back_empty(model, project, drawn, save, reopen):
    model.add_points(ndim=3, name="none")
    model.add_shapes(ndim=3, name="nothing")
    save()
    align(project)
    drawn[2].data[:] = 0
    save()
    viewer, tracker = reopen()
    tracker.project.update_settings(aligned=False)
    assert not viewer.layers["nuclei"].data.any()
    assert [len(viewer.layers[name].data) for name in ("none", "nothing")] == [0, 0]


@pytest.mark.filterwarnings("ignore:invalid value encountered in cast")  # napari, at the NaN
def test_layers_as_scripts_leave_them_come_back(model, project, save, reopen):
    features = {
        "bin": pd.cut([1, 5, 9], 2),
        "maybe": pd.array([1, None, 3], "Int64"),
        "wait": pd.to_timedelta([1, 2, 3], "s"),
        "pair": [(1, 2), None, {"a": np.nan}],
        "z": np.array([1j, 2, 3]),
        "value": np.float32([0.1, 0.5, 0.9]),
    }
    text = {"string": ["a", "b", "c"], "color": {"feature": "value", "colormap": "viridis"}}
    vertices = [(0, 1, 1), (30, 2, 2), (900, 3, 3)]
    points = model.add_points(
        vertices, features=pd.DataFrame(features), text=text, face_color="value"
    )
    points.features["late"] = [4, 5, 6]
    model.add_points([(0, 1, 1), (0, np.nan, 1)], name="nowhere")
    shape = model.layers[0].data.shape
    for name, data in (("mask", np.ones(shape, bool)), ("signed", np.full(shape, -3, np.int16))):
        model.add_labels(data, name=name)
    save()
    viewer, _ = reopen()
    again = viewer.layers[1]
    np.testing.assert_allclose(again.data, vertices)
    np.testing.assert_allclose(again.face_color, points.face_color)
    exact = ["maybe", "wait", "z", "value", "late"]
    pd.testing.assert_frame_equal(again.features[exact], points.features[exact])
    assert list(again.features["bin"]) == list(map(str, features["bin"]))
    assert list(again.text.values) == ["a", "b", "c"]
    assert viewer.layers["nowhere"].data.tolist() == [[0, 1, 1]]
    assert (viewer.layers["mask"].data.min(), viewer.layers["signed"].data.max()) == (1, -3)


def test_points_with_a_scale_of_their_own_keep_their_place_and_size(model, project, save, reopen):
    model.add_points([(60, 24, 30)], size=6, units=model.layers[0].units)
    save()
    points = reopen()[0].layers[1]
    np.testing.assert_allclose(points.data_to_world(points.data[0]), (60, 24, 30))
    assert points.size[0] * points.scale[2] == pytest.approx(6)


def test_python_keeps_the_drawings_of_a_project_that_it_orders_and_saves(drawn, save, path):
    save()
    before = slide_sequencer.open(path)
    slide_sequencer.save(slide_sequencer.order(before), path)
    assert len(before.drawings) == 3
    assert slide_sequencer.open(path).drawings == before.drawings


def test_drawings_fit_images_that_return_at_another_resolution(drawn, save, reopen, folder):
    save()
    for file in folder.iterdir():
        with Image.open(file) as image:
            image.resize((100, 80), Image.Resampling.NEAREST).save(file)
    _, points, _, labels = reopen()[0].layers
    np.testing.assert_allclose(points.data[1] * points.scale / labels.scale, (2, 40.5, 42.5))
    assert (labels.data[2, 10:40, 12:60] == 7).all()
    assert np.count_nonzero(labels.data[2]) == 30 * 48


@pytest.mark.parametrize(
    "damage",
    [
        lambda drawings: drawings[0]["vertices"].pop(),
        lambda drawings: drawings[0]["on"].__setitem__(0, 99),
        lambda drawings: drawings[0]["properties"].pop("looks"),
        lambda drawings: drawings[1]["properties"]["looks"].update(shape_type=["blob"]),
        lambda drawings: drawings[2]["planes"][0]["coats"][0].update(shape=[9000, 9000]),
        lambda drawings: drawings[2]["planes"][0]["coats"][0].update(packed="AAAA"),
    ],
)
def test_a_damaged_drawing_is_named(drawn, save, path, damage):
    save()
    saved = json.loads(path.read_text())
    damage(saved["drawings"])
    path.write_text(json.dumps(saved))
    with pytest.raises(InputError, match=r"cells|outlines|nuclei"):
        tracker_of(viewer := ViewerModel()).open(io.open_project([path]))
    assert not viewer.layers
