import json
from dataclasses import replace

import numpy as np
import pytest
import tifffile

from slide_sequencer.model import HandPose
from slide_sequencer.widgets import carrying, dialogs
from slide_sequencer.widgets.export import ExportWidget
from slide_sequencer.widgets.export.others import with_others


@pytest.fixture
def told(monkeypatch):
    notes = []
    monkeypatch.setattr(dialogs, "inform", lambda parent, more: notes.extend(more))
    return notes


@pytest.fixture
def mirrored(open_series, plain):
    """Five sections of 40 × 30 pixels of 2 µm, of which s2 is mirrored."""
    hand_poses = {plain.arrangement.order[1]: HandPose(True)}
    arrangement = replace(plain.arrangement, hand_poses=hand_poses)
    settings = replace(plain.settings, pixel_size=2.0, thickness=10.0)
    return open_series(replace(plain, arrangement=arrangement, settings=settings))


def test_a_dropped_table_becomes_points_that_follow(viewer, mirrored, tmp_path, told):
    text = "file,x,y,area,code\ns2.bmp,4,6,1.5,007\ns9.bmp,1,1,2,008\ns1.bmp,3,5,3,009\n"
    (tmp_path / "cells.csv").write_text(text)
    viewer.open(tmp_path / "cells.csv", plugin="napari-slide-sequencer")
    layer = viewer.layers["cells"]
    assert layer.data.tolist() == [[1, 6, 35], [0, 5, 3]]
    assert layer.scale.tolist() == [10, 2, 2]
    assert layer.features[["area", "code"]].to_numpy().tolist() == [[1.5, "007"], [3, "009"]]
    assert told == ["Not mapped: s9.bmp matches no section (row 3)."]
    arrangement = mirrored.arrangement
    mirrored.commit("Edit", replace(arrangement, order=arrangement.order[::-1], hand_poses={}))
    assert layer.data.tolist() == [[3, 6, 4], [4, 5, 3]]


def test_a_dropped_folder_of_geojson_becomes_shapes_and_points(viewer, mirrored, tmp_path):
    geometries = [
        {"type": "Polygon", "coordinates": [[[2, 2], [12, 2], [12, 8], [2, 2]]]},
        {"type": "MultiPoint", "coordinates": [[0.5, 0.5], [3.5, 4.5]]},
    ]
    properties = {"classification": {"name": "Tumour", "color": [255, 0, 0]}}
    features = [{"type": "Feature", "geometry": g, "properties": properties} for g in geometries]
    (tmp_path / "drawn").mkdir()
    (tmp_path / "drawn/s2.geojson").write_text(json.dumps(features))
    viewer.open(tmp_path / "drawn", plugin="napari-slide-sequencer")
    _, shapes, points = viewer.layers
    [ring] = shapes.data
    np.testing.assert_allclose([ring.min(0), ring.max(0)], [[1, 1.5, 27.5], [1, 7.5, 37.5]])
    assert shapes.features["classification.name"].tolist() == ["Tumour"]
    assert shapes.edge_color.tolist() == [[1, 0, 0, 1]]
    assert points.data.tolist() == [[1, 0, 39], [1, 4, 36]]


def test_the_window_maps_a_table_there_and_back(viewer, mirrored, tmp_path, monkeypatch):
    chosen = [tmp_path / "cells.csv"]
    chosen[0].write_text("file,x,y\ns2.bmp,4,6\n")
    monkeypatch.setattr(dialogs, "choose_files", lambda *_: chosen)
    monkeypatch.setattr(dialogs, "choose", lambda *_: carrying.AS_SCANNED)
    monkeypatch.setattr(dialogs, "choose_new_file", lambda parent, title, start: start)
    carrying.map_into_stack(viewer)
    chosen = [tmp_path / "cells_in_stack.csv"]
    assert chosen[0].read_text().split()[1] == "s2.bmp,35,6,2,70,12,10"
    carrying.map_to_sections(viewer)
    back = tmp_path / "cells_in_stack_in_sections.csv"
    assert back.read_text().split()[1].startswith("s2.bmp,4,6,2")


def test_the_dock_exports_other_images(mirrored, dock, settle, tmp_path):
    (tmp_path / "scans").mkdir()
    scan = np.arange(60 * 80, dtype="u2").reshape(60, 80)
    for n in range(1, 6):
        tifffile.imwrite(tmp_path / f"scans/s{n}.tif", scan)
    widget = dock(ExportWidget)
    widget.others.text.setText("scans")
    widget.export_button.click()
    settle()
    stack = tifffile.imread(tmp_path / "slides_ordered.ome.tif")
    np.testing.assert_array_equal(stack[:2], [scan, scan[:, ::-1]])
    options = with_others(mirrored.result, widget.others.folder, {"crop": (1, 2, 30, 4)})
    assert options["crop"] == (2, 4, 60, 8)
