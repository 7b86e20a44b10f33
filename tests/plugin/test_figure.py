from dataclasses import replace

import numpy as np
import pytest

from slide_sequencer.model import InputError, JoinScore, Pose, Result, Work, edits
from slide_sequencer.plugin.figure import Sight
from slide_sequencer.plugin.region import RegionLayer
from slide_sequencer.project import Project
from slide_sequencer.readers import read_series

Y, X = np.mgrid[:60, :80]
RADII = np.linspace(10, 24, 8)
TISSUE = np.hypot(Y - 30, X - 40) < RADII[:, None, None]
SIGNAL = TISSUE * np.array([0.5, 0.8] * 4)[:, None, None] * (1 + 0.1 * np.sin(X + 3 * Y))
SIGNAL[3, 3:5, 70:72] = 1  # dust
BRIGHTFIELD = np.uint8(230 * np.exp(-SIGNAL))


@pytest.fixture
def open_figure(tracker):
    def open_figure(images=BRIGHTFIELD, **options):
        result = Result.as_read(read_series(images, pixel_size=10, spacing=40, **options))
        placed, joins = result.arrangement.placed, result.arrangement.joins
        found = dict.fromkeys(joins, JoinScore(1, False)), dict.fromkeys(placed, Pose())
        tracker.open(Project(replace(result, scores=found[0], poses=found[1])))
        return tracker.view.figure

    return open_figure


def add(figure, **options):
    find, show = figure.surfaces.request(**options)
    show(find(Work()))


def test_sections_are_shown_as_they_are_until_a_switch_is_set(model, open_figure):
    figure = open_figure()
    [layer] = model.layers
    np.testing.assert_array_equal(layer.data[0], BRIGHTFIELD)
    figure.switch(tissue_only=True)
    assert layer.data[0][3, 3, 70] == 230
    figure.switch(even=True)
    assert np.abs(np.diff(layer.data[0][:, 30, 40].astype(int))).max() < 6
    figure.switch(tissue_only=False, even=False)
    np.testing.assert_array_equal(layer.data[0], BRIGHTFIELD)


@pytest.mark.parametrize("images", [BRIGHTFIELD, np.uint16(100 + 3000 * SIGNAL)])
def test_the_3d_view_is_a_shaded_aligned_specimen_to_scale(model, tracker, open_figure, images):
    open_figure(images)
    [layer] = model.layers
    plain = layer.rendering
    model.dims.ndisplay = 3
    assert (layer.rendering, tracker.project.result.settings.aligned) == ("iso", True)
    solid = layer.data[-1][...] > layer.iso_threshold
    assert solid.mean() == pytest.approx(TISSUE.mean(), rel=0.1)
    assert not solid[:, :5].any()
    assert len(solid) == 32, "voxels are cubes"
    model.dims.ndisplay = 2
    assert (layer.rendering, tracker.project.result.settings.aligned) == (plain, False)
    assert not tracker.project.modified


def test_a_sparse_channel_shines_through_the_shaded_one(model, open_figure):
    spots = np.hypot(Y - 30, X - 40) < np.full((8, 1, 1), 4)
    noise = np.random.default_rng(0).uniform(0, 20, spots.shape)
    open_figure(np.uint16([3000 * SIGNAL, 3000 * spots + noise]), channel_axis=0)
    model.dims.ndisplay = 3
    assert [layer.rendering for layer in model.layers] == ["iso", "mip"]


def test_a_minimum_projection_gets_its_glass_back(model, open_figure):
    open_figure()
    model.dims.ndisplay = 3
    model.layers[0].rendering = "minip"
    assert (model.layers[0].data[-1][:, 0, 0] == 230).all()


@pytest.mark.parametrize("sight", [Sight.CUT_DOWN, Sight.CUT_ACROSS])
def test_a_cut_is_smooth_across_a_gap(model, tracker, open_figure, sight):
    figure, project = open_figure(), tracker.project
    project.commit("Aside", edits.set_aside(project.arrangement, [4]))
    figure.look(sight)
    [layer] = model.layers
    cut = layer._slice.image.raw
    assert cut.shape == (60 if sight is Sight.CUT_DOWN else 80, 32)
    widths = (cut < 200).sum(axis=0)
    assert 0 <= np.diff(widths).min() <= np.diff(widths).max() <= 4
    assert widths[-1] > widths[0] + 20
    figure.look(Sight.SECTIONS)
    assert (layer.locked_data_level, layer.interpolation2d) == (None, "nearest")
    assert layer.data[-1].shape == (8, 30, 40)


def test_a_cut_follows_an_edit(model, tracker, open_figure):
    open_figure()
    model.dims.order = 1, 2, 0  # as napari's own button does
    before = model.layers[0]._slice.image.raw.astype(int)
    tracker.project.commit("Reverse", edits.reverse(tracker.project.arrangement))
    assert np.abs(model.layers[0]._slice.image.raw - before[:, ::-1]).max() <= 2
    assert np.ptp(before) > 80


def test_one_stain_is_shown_at_its_depths(model, tracker, open_figure):
    figure, project = open_figure(), tracker.project
    stains = dict(zip(project.arrangement.placed, "ab" * 4, strict=True))
    project.commit("Stains", replace(project.arrangement, stains=stains))
    figure.show_stain("b")
    assert [bool(np.ptp(plane)) for plane in model.layers[0].data[0]] == [False, True] * 4
    project.undo()
    assert figure.stain is None
    np.testing.assert_array_equal(model.layers[0].data[0], BRIGHTFIELD)


def test_surfaces_give_their_volumes_and_go_when_the_stack_changes(model, tracker, open_figure):
    figure = open_figure()
    labels = model.add_labels(np.zeros(TISSUE.shape, np.uint8), name="Parts")
    with pytest.raises(InputError, match="Nothing is painted"):
        add(figure, labels=True)
    labels.data = TISSUE * np.uint8(1 + (X >= 40))
    add(figure, labels=True)
    add(figure, labels=False)
    named = dict(layer.name.split(": ") for layer in figure.surfaces.layers)
    volumes = {name: float(text.removesuffix(" mm³")) / 4e-6 for name, text in named.items()}
    truth = {"Parts 1": TISSUE[..., :40].sum(), "Parts 2": TISSUE[..., 40:].sum()}
    assert volumes == pytest.approx(truth | {"Tissue": TISSUE.sum()}, rel=0.04)
    assert model.layers[-1].extent.world[:, 0] == pytest.approx([-20, 300], abs=1)
    figure.look(Sight.SECTIONS)
    assert (len(figure.surfaces.layers), tracker.strays) == (3, [])
    tracker.project.commit("Reverse", edits.reverse(tracker.project.arrangement))
    assert len(model.layers) == 2


def test_a_drawn_box_is_cut_to_the_stack(tracker, open_figure):
    open_figure()
    region, crops = RegionLayer(tracker.view), []
    region.drawn.connect(crops.append)
    region.begin(None)
    region.shapes.add_rectangles(np.array([[9.6, -7], [29.4, 19.5]]))
    assert crops == [(0, 10, 20, 20)]
    tracker.view.figure.look(Sight.CUT_DOWN)
    assert not region.shapes.visible
