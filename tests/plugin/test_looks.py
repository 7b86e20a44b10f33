"""The names and colours that the user gives layers reach the project and the exports."""

import numpy as np
import pytest
import tifffile
from napari.components import ViewerModel
from ome_types import from_tiff

import slide_sequencer
from slide_sequencer.model import Channel, edits
from slide_sequencer.plugin import io
from slide_sequencer.plugin.tracker import tracker_of
from slide_sequencer.saving import write_project


@pytest.fixture
def channels(images):
    return np.stack([255 - images, 255 - images[:, ::-1]], axis=1)


@pytest.fixture
def project(tracker, channels, tmp_path):
    metadata = {"axes": "ZCYX", "Channel": {"Name": ["405", "488"]}}
    tifffile.imwrite(tmp_path / "brain.ome.tif", channels, metadata=metadata)
    tracker.open(project := io.open_project([tmp_path / "brain.ome.tif"]))
    return project


@pytest.fixture
def exported(tmp_path):
    def exported(project):
        slide_sequencer.export(project.result, tmp_path / "out.ome.tif", overwrite=True)
        [image] = from_tiff(tmp_path / "out.ome.tif").images
        return image.name, [(c.name, c.color.as_hex()) for c in image.pixels.channels]

    return exported


def reopened(project, path):
    write_project(project.result, path)
    tracker_of(viewer := ViewerModel()).open(io.open_project([path]))
    return [(layer.name, layer.colormap.name) for layer in viewer.layers]


def test_channels_are_exported_and_reopened_as_the_user_has_them(
    model, project, exported, tmp_path
):
    first, second = model.layers
    assert not project.modified
    first.name, first.colormap = "Nuclei <1>", "bop blue"
    second.name, second.colormap = "brain GFP", "#ff0000"
    project.commit("Reverse", edits.reverse(project.arrangement))
    project.undo()
    assert project.modified
    assert list(model.layers) == [first, second]
    assert exported(project) == ("brain", [("Nuclei <1>", "#20adf8"), ("GFP", "#f00")])
    assert reopened(project, tmp_path / "a.sequencer.json") == [
        (layer.name, layer.colormap.name) for layer in model.layers
    ]

    slide_sequencer.export(slide_sequencer.open(tmp_path / "a.sequencer.json"), tmp_path / "a.zarr")
    assert slide_sequencer.open(tmp_path / "a.zarr").series.channels[1] == Channel("GFP", "#ff0000")


def test_a_copy_of_a_layer_changes_nothing(model, project):
    data, options, _ = model.layers[0].as_layer_data_tuple()
    copy = model.add_image(data, **options)
    copy.name, copy.colormap = "copy", "red"
    assert not project.modified


def test_an_only_layer_names_the_series(model, tracker, folder, exported, tmp_path):
    tracker.open(project := io.open_project([folder]))
    [layer] = model.layers
    layer.name, layer.colormap = "Mouse 7", "green"
    assert exported(project) == ("Mouse 7", [("Mouse 7", "#0f0")])
    assert reopened(project, tmp_path / "a.sequencer.json") == [("Mouse 7", "green")]
    layer.name, layer.colormap = "brain", "gray"
    assert not project.modified


def test_adopted_layers_bring_their_names_and_colours(model, tracker, channels, exported):
    layers = model.add_image(channels, channel_axis=1, name=["a", "b"], colormap=["cyan", "red"])
    project = tracker.project
    assert not project.modified
    layers[1].name = "before the edit"
    project.commit("Reverse", edits.reverse(project.arrangement))
    model.layers[0].colormap = "yellow"
    assert exported(project)[1] == [("a", "#ff0"), ("before the edit", "#f00")]
