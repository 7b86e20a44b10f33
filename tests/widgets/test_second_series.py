import time

import numpy as np
import pytest
from PIL import Image

from slide_sequencer.model import edits
from slide_sequencer.plugin.tracker import tracker_of
from slide_sequencer.project.recent import recent
from slide_sequencer.readers.split import find_regions
from slide_sequencer.sample import sample_sections
from slide_sequencer.widgets import commands
from slide_sequencer.widgets.recent import RecentMenu
from slide_sequencer.widgets.segmentation import SegmentationWidget, split
from slide_sequencer.widgets.workbench import show_dock


@pytest.fixture
def folders(tmp_path):
    """Two folders of slides with three sections each: six slides, and three."""
    slide = np.hstack(sample_sections(3, size=96))
    for name, count in (("first", 6), ("second", 3)):
        (tmp_path / name).mkdir()
        for number in range(count):
            Image.fromarray(np.roll(slide, number, 0)).save(tmp_path / name / f"{number}.png")
    return tmp_path / "first", tmp_path / "second"


def test_it_opens_in_its_middle_on_the_solver_and_in_its_own_units(
    viewer, folders, settle, messages
):
    viewer.show()
    solver, export = show_dock(viewer, "Solver"), show_dock(viewer, "Export")
    commands.open_paths(viewer, folders[:1])
    first, layer = solver.project, viewer.layers[0]
    first.update_settings(pixel_size=2, thickness=40)
    first.commit("Reverse", edits.reverse(first.arrangement))
    first.go_to(5)
    show_dock(viewer, "Export")
    commands.open_paths(viewer, folders[1:])
    settle()
    assert (solver.project.current, solver.in_front, export.in_front) == (1, True, False)
    for active, unit in ((viewer.layers[1], "pixel"), (layer, "micrometer")):
        viewer.layers.selection.active = active
        for viewer.dims.ndisplay in (3, 2):
            settle()
            assert list(map(str, viewer.layers.extent.units)) == [unit] * 3
    assert (first.current, list(layer.scale)) == (5, [40, 2, 2])
    assert not [text for text in messages if "Inconsistent" in text]


@pytest.mark.parametrize("dropped", [False, True])
@pytest.mark.parametrize("searching", [False, True])
def test_the_split_page_finds_its_outlines(
    viewer, folders, dock, settle, qtbot, monkeypatch, searching, dropped
):
    def find(series, work):
        while searching and series.name == "first" and widget.split.gallery.count() == 6:
            time.sleep(0.01)
        return find_regions(series, work=work)

    monkeypatch.setattr(split, "find_regions", find)
    widget = dock(SegmentationWidget)
    viewer.show()
    commands.open_paths(viewer, folders[:1])
    widget.review_split()
    qtbot.waitUntil(lambda: "Outlines" in viewer.layers and widget.job.busy == searching)
    if dropped:
        viewer.open(folders[1], plugin="napari-slide-sequencer")
    else:
        commands.open_paths(viewer, folders[1:])
    for _ in range(4):
        settle()
    assert widget.split.summary.text().startswith("9 sections on 3 slides")


def test_what_was_opened_or_saved_is_listed_and_opens(viewer, folders, tmp_path, qtbot):
    for folder in folders:
        commands.open_paths(viewer, [folder])
    tracker_of(viewer).project.path = tmp_path / "work.sequencer.json"
    commands.save(viewer)
    assert recent()[:3] == [tmp_path / "work.sequencer.json", *folders[::-1]]
    qtbot.addWidget(menu := RecentMenu(viewer, None))
    menu.aboutToShow.emit()
    menu.actions()[2].trigger()
    assert (tracker_of(viewer).project.result.name, recent()[0]) == ("first", folders[0])
