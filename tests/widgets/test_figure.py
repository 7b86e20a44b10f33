import csv
from dataclasses import replace

import numpy as np
import pytest
import tifffile
import trimesh
from qtpy.QtCore import Qt

from slide_sequencer import Stack
from slide_sequencer.plugin.tracker import tracker_of
from slide_sequencer.stack.survey import find_cleaning
from slide_sequencer.widgets import dialogs
from slide_sequencer.widgets.export import ExportWidget
from slide_sequencer.widgets.features import FeaturesWidget
from slide_sequencer.widgets.strip import StripWidget


@pytest.fixture
def save_as(monkeypatch, tmp_path):
    def save_as(name):
        monkeypatch.setattr(dialogs, "choose_new_file", lambda *_: tmp_path / name)
        return tmp_path / name

    return save_as


def test_the_menu_adds_and_saves_a_surface(project, viewer, dock, settle, save_as):
    strip = dock(StripWidget, "bottom")
    project.update_settings(pixel_size=10, thickness=40)
    settle()
    assert not strip.action["tissue_only"].isChecked()
    strip.action["tissue_surface"].trigger()
    settle()
    strip.update_actions()
    assert all(strip.action[name].isChecked() for name in ("volume", "tissue_only", "even"))
    out = save_as("organ.ply")
    strip.action["save_surface"].trigger()
    settle()
    stated = float(viewer.layers[-1].name.split()[1])
    assert trimesh.load(out).volume == pytest.approx(stated, rel=1e-3)


def test_the_dock_exports_a_clean_region_of_one_stain(project, viewer, dock, settle, tmp_path):
    widget = dock(ExportWidget)
    stains = dict(zip(project.arrangement.placed, "ab" * 6, strict=True))
    project.commit("Stains", replace(project.arrangement, stains=stains))
    settle()
    choices = widget.choices
    choices.draw_button.click()
    viewer.layers["Region"].add_rectangles([[[9.5, 19.5], [59.5, 99.5]]])
    settle()
    assert choices.region.text() == "20,10,80,50"
    choices.tissue_only.click()
    choices.stain.setCurrentText("b")
    widget.output.setText(str(out := tmp_path / "part.ome.tif"))
    widget.export_button.click()
    settle()
    cleaning = find_cleaning(project.result, tissue_only=True)
    expected = Stack(project.result, stain="b", cleaning=cleaning)
    for at, plane in enumerate(tifffile.imread(out)):
        assert (plane == expected.read(at)[10:60, 20:100]).all()
    choices.region.clear()
    assert "Region" not in viewer.layers


def test_features_shows_and_saves_areas(project, viewer, dock, settle, save_as):
    widget = dock(FeaturesWidget)
    viewer.show()
    project.update_settings(pixel_size=10)
    settle()
    assert widget.model.headerData(5, Qt.Orientation.Horizontal) == "mm²"
    out = save_as("areas.csv")
    widget.table_button.click()
    settle()
    saved = [float(row["area_um2"]) / 1e6 for row in csv.DictReader(out.read_text().splitlines())]
    shown = [float(widget.model.index(row, 5).data()) for row in range(12)]
    assert shown == pytest.approx(saved, abs=0.001)
    assert 0.3 < min(saved) < max(saved) < 0.9


def test_a_screenshot_waits_until_the_volume_is_sharp(project, viewer, settle):
    viewer.window.resize(600, 400)
    viewer.show()
    viewer.dims.ndisplay = 3
    figure = tracker_of(viewer).view.figure
    assert figure.reading
    picture = viewer.screenshot(flash=False)[..., :3].astype(int)
    assert not figure.reading
    assert (np.ptp(picture, axis=-1) > 20).mean() > 0.03, "stained tissue is to be seen"
