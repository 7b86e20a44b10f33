from dataclasses import replace

import numpy as np
import pytest
from qtpy.QtCore import Qt

from slide_sequencer.model import Fit, JoinScore, MaskSettings, Pose, Warp, edits
from slide_sequencer.plugin.mask_layer import ADDED, ERASED, TISSUE
from slide_sequencer.readers.masks import tissue_masks
from slide_sequencer.sample import sample_sections
from slide_sequencer.widgets.segmentation import SegmentationWidget
from slide_sequencer.widgets.solver.split_offer import SplitOffer


@pytest.fixture
def rest(settle):
    """Wait for the dock, whose timers and tasks start one another."""
    return lambda: [settle() for _ in range(4)]


@pytest.fixture
def click(qtbot, rest):
    def click(button):
        qtbot.mouseClick(button, Qt.MouseButton.LeftButton)
        rest()

    return click


@pytest.fixture
def widget(viewer, dock, rest):
    widget = dock(SegmentationWidget)
    viewer.show()
    rest()
    return widget


@pytest.fixture
def slides(open_series):
    sections = sample_sections(6, size=128)
    return open_series([np.hstack(sections[3:]), np.hstack(sections[:3])])


def names(viewer):
    return [layer.name for layer in viewer.layers]


def test_the_mask_follows_the_section_and_the_settings(viewer, project, widget, rest, click):
    page, layer = widget.masks, viewer.layers["Tissue mask"]
    page.gallery.setCurrentRow(2)
    rest()
    assert project.current == 2
    np.testing.assert_array_equal(layer.data, tissue_masks(project.result)[2])
    assert not page.gallery.item(2).icon().isNull()
    before = layer.data.sum()
    page.form.controls["threshold"].value = 5
    rest()
    assert project.result.settings.mask == MaskSettings(threshold=5)
    np.testing.assert_array_equal(layer.data, tissue_masks(project.result)[2])
    assert layer.data.sum() < before
    click(page.defaults)
    assert (layer.data.sum(), page.form.controls["threshold"].value) == (before, 1)


def test_the_layer_is_there_only_while_it_can_be_used(viewer, project, widget, rest):
    assert viewer.layers.selection.active is viewer.layers[0]
    for leave, back in (
        (widget.hide, widget.show),
        (lambda: setattr(viewer.dims, "ndisplay", 3), lambda: setattr(viewer.dims, "ndisplay", 2)),
    ):
        leave()
        rest()
        assert "Tissue mask" not in names(viewer)
        back()
        rest()
        assert "Tissue mask" in names(viewer)
    project.commit("Gap", edits.with_order(project.arrangement, (None, *project.arrangement.order)))
    project.go_to(0)
    rest()
    assert not viewer.layers["Tissue mask"].data.any()
    del viewer.layers[0]
    rest()
    assert names(viewer) == []


@pytest.mark.parametrize("page", [0, 1])
def test_closing_the_dock_leaves_the_series_as_it_was(viewer, project, widget, rest, page):
    widget.pages.setCurrentIndex(page)
    rest()
    viewer.window.remove_dock_widget(widget)
    rest()
    assert [layer.visible for layer in viewer.layers] == [True]


def test_the_mask_lies_on_the_tissue_in_any_pose(viewer, open_series, widget, rest):
    image = np.full((700, 1000), 230, np.uint8)
    image[100:300, 600:900] = 80
    project = open_series([image, image[:600]], pixel_size=2.5)
    rest()
    poses = dict.fromkeys(project.arrangement.order, Pose(50, True, 30, -20))
    project.commit("Pose", replace(project.result, poses=poses))
    project.update_settings(aligned=True, labels=False)  # Two flat values would pass for labels.
    rest()
    stack, mask = viewer.layers
    plane = np.asarray(stack.data[0][project.current])
    tissue = stack.data_to_world((0, *np.argwhere(plane < 150).mean(axis=0)))[1:]
    masked = mask.data_to_world(np.argwhere(mask.data == TISSUE).mean(axis=0))
    assert masked == pytest.approx(tissue, abs=2.5)


def test_the_mask_and_its_strokes_follow_a_warp(viewer, open_series, widget, rest):
    image = np.full((200, 200), 230, np.uint8)
    image[60:120, 80:150] = 80
    project = open_series([image, image])
    rest()
    result, order = project.result, project.arrangement.order
    warps = dict.fromkeys(order, Warp.from_offsets((0, 0, 1, 1), np.full((2, 2, 2), 0.1)))
    settings = replace(result.settings, aligned=True, elastic=True, labels=False)
    scores = dict.fromkeys(result.arrangement.joins, JoinScore(1, False))
    found = {"poses": dict.fromkeys(order, Pose()), "scores": scores, "assessed_for": None}
    project.commit(
        "Warp", replace(result, settings=settings, fit=Fit(result.inputs, 1, warps, {}), **found)
    )
    rest()
    stack, mask = viewer.layers
    plane = np.asarray((stack.data[0] if stack.multiscale else stack.data)[project.current])
    tissue = stack.data_to_world((0, *np.argwhere(plane < 150).mean(axis=0)))[1:]
    masked = mask.data_to_world(np.argwhere(mask.data == TISSUE).mean(axis=0))
    assert masked == pytest.approx(tissue, abs=1.5)
    mask.paint((70, 100), ERASED)
    widget.masks.overlay.commit()
    edit = project.arrangement.masks[order[project.current]]
    assert np.argwhere(edit.strokes((200, 200)) < 0).mean(axis=0) == pytest.approx((90, 120), abs=1)


def test_a_stroke_of_the_mouse_is_one_undo_step(viewer, project, widget, click, rest, xdotool):
    click(widget.masks.tools[ERASED])
    canvas = viewer.window._qt_viewer.canvas.native
    centre = canvas.mapToGlobal(canvas.rect().center())
    moves = [f"sleep 0.1 mousemove {centre.x() + x} {centre.y()}" for x in (-20, 0, 20, 40)]
    xdotool(*f"{moves[0]} sleep 0.2 mousedown 1 {' '.join(moves)} sleep 0.2 mouseup 1".split())
    rest()
    layer = viewer.layers["Tissue mask"]
    assert (project.undo_label, layer.data[64, 64]) == ("Erase from mask", ERASED)
    assert not tissue_masks(project.result)[project.current][64, 64]
    xdotool("key", "ctrl+z")
    rest()
    assert (project.undo_label, layer.data[64, 64]) == (None, TISSUE)


def test_erasing_on_all_sections_and_clearing(viewer, project, widget, click, rest):
    page, layer = widget.masks, viewer.layers["Tissue mask"]
    assert not page.erase_all.isEnabled()
    for tool, point in ((ADDED, (5, 5)), (ERASED, (40, 64)), (ERASED, (120, 120))):
        page.tools[tool].setChecked(False)
        click(page.tools[tool])
        layer.paint(point, layer.selected_label)
        rest()
    click(page.erase_all)
    masks = tissue_masks(project.result)
    assert not any(mask[40, 64] for mask in masks)
    assert [n for n, mask in enumerate(masks) if mask[5, 5]] == [project.current]
    # Solvers must ignore a mark even where the mask had left it out.
    assert {e.strokes((128, 128))[120, 120] for e in project.arrangement.masks.values()} == {-1}
    project.selection = range(12)
    click(page.clear)
    assert not project.arrangement.masks


def test_choosing_the_channel(open_series, shuffled, widget, rest):
    project = open_series([image[..., :2] for image in shuffled[0]], channel_axis=-1)
    rest()
    widget.masks.form.controls["channel"].native.setCurrentIndex(2)
    assert project.result.settings.channel == 1


def test_outlines_are_corrected_and_accepted_in_one_step(viewer, slides, widget, click, rest):
    page = widget.split
    widget.review_split()
    rest()
    page.gallery.setCurrentRow(1)
    rest()
    shapes = viewer.layers["Outlines"]
    assert (shapes.nshapes, viewer.layers[0].visible) == (3, False)
    shapes.selected_data = {0, 1}
    click(page.merge)
    assert shapes.nshapes == 2
    shapes.add_lines([[(0, 128), (128, 128)]])
    rest()
    assert shapes.nshapes == 3
    shapes.selected_data = {2}
    click(page.delete)
    assert page.summary.text().startswith("5 sections on 2 slides")
    assert slides.undo_label is None

    page.direction.setCurrentText("Consecutive, row by row")
    click(page.accept)
    assert (len(slides.result.sections), len(slides.arrangement.confirmed)) == (5, 3)
    assert set(names(viewer)[1:]) <= {"Tissue mask"}
    assert viewer.layers[0].visible
    slides.undo()
    assert (len(slides.result.sections), slides.undo_label) == (2, None)


def test_opening_another_series_during_the_review(slides, open_series, shuffled, widget, rest):
    widget.review_split()
    rest()
    other = open_series(shuffled[0])
    rest()
    assert widget.project is other
    assert widget.split.gallery.count() == 12
    assert widget.split.summary.text().startswith("No outlines")


def test_the_offer_leads_to_the_outlines_and_goes_once_chosen(viewer, slides, dock, click, rest):
    offer = SplitOffer(viewer)
    holder = dock(SegmentationWidget)
    holder.layout().addWidget(offer)
    viewer.show()
    rest()
    click(offer.review)
    assert "Outlines" in names(viewer)
    click(holder.split.accept)
    assert offer.isHidden()
    slides.undo()
    rest()
    assert offer.isVisible()
    click(offer.decline)
    assert offer.isHidden()


def test_no_offer_for_single_sections(viewer, project, qtbot, rest):
    qtbot.addWidget(offer := SplitOffer(viewer))
    rest()
    assert offer.isHidden()
