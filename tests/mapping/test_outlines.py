import json
from dataclasses import replace

import numpy as np
import pytest
import tifffile
from scipy.spatial import KDTree

import slide_sequencer as ss
from slide_sequencer.model import InputError
from slide_sequencer.readers.split import split_result
from slide_sequencer.tissue.outlines import box

SQUARE = [[5, 5], [75, 5], [75, 55], [5, 55], [5, 5]]
HOLE = [[30, 20], [30, 30], [40, 30], [30, 20]]
PROPERTIES = {"name": "Rinde ä", "classification": {"name": "Cortex", "color": [1, 2, 3]}}


def feature(kind, coordinates, **members):
    geometry = {"type": kind, "coordinates": coordinates}
    return {"type": "Feature", "id": "a", "geometry": geometry, "properties": PROPERTIES} | members


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(json.dumps(content, ensure_ascii=False), "utf-8-sig")
    return folder


def features(path):
    return json.loads(path.read_text())["features"]


def along(line, count=400):
    line = np.array(line)
    return np.linspace(line[:-1], line[1:], count).reshape(-1, 2)


def test_objects_keep_their_properties_and_qupaths_corner(series, tools, tmp_path):
    result = tools.aligned(series)
    nucleus = {"type": "Polygon", "coordinates": [HOLE], "isEllipse": True}
    cell = feature("MultiPolygon", [[SQUARE, HOLE]], nucleusGeometry=nucleus, bbox=[5, 5, 75, 55])
    files = {
        "s1.geojson": {"type": "FeatureCollection", "features": [feature("Point", [10.5, 20.5])]},
        "s2.tif.geojson": [cell],
        "s3.json": [],
    }
    done = ss.map(result, write(tmp_path / "in", files), tmp_path / "out")
    assert [p.name for p in done.paths] == ["s1.geojson", "s2.tif.geojson", "s3.geojson"]
    [point], [mapped] = map(features, done.paths[:2])
    row, column = ss.Stack(result).transform(result.sections[0].id).forward([20, 10])
    np.testing.assert_allclose(
        point["geometry"]["coordinates"], [column + 0.5, row + 0.5], atol=1e-3
    )
    assert (mapped["properties"], mapped["id"], mapped["position"]) == (PROPERTIES, "a", 2)
    assert "bbox" not in mapped
    assert "isEllipse" not in mapped["nucleusGeometry"]
    assert mapped["nucleusGeometry"]["coordinates"][0] == mapped["geometry"]["coordinates"][0][1]

    ss.map(result, tmp_path / "out", tmp_path / "back", inverse=True)
    [back] = features(tmp_path / "back/s2.tif.geojson")
    for ring, given in zip(back["geometry"]["coordinates"][0], (SQUARE, HOLE), strict=True):
        np.testing.assert_allclose(ring, given, atol=1e-3)


def test_outlines_follow_a_warp_between_their_vertices(series, tools, tmp_path):
    result = tools.aligned(series, tools.bent())
    folder = write(tmp_path / "in", {"s2.geojson": feature("Polygon", [SQUARE])})
    ss.map(result, folder, tmp_path / "stack.geojson")
    [mapped] = features(tmp_path / "stack.geojson")
    assert mapped["geometry"]["plane"] == {"c": -1, "z": 1, "t": 0}
    [ring] = mapped["geometry"]["coordinates"]
    transform = ss.Stack(result).transform(result.sections[1].id)
    true = transform.forward(along(SQUARE)[:, ::-1] - 0.5)[:, ::-1] + 0.5
    assert KDTree(along(ring)).query(true)[0].max() < 0.2
    assert 5 < len(ring) < 100
    assert ring[0] == ring[-1]

    ss.map(result, tmp_path / "stack.geojson", tmp_path / "back", inverse=True)
    [back] = features(tmp_path / "back/s2.tif.geojson")
    assert back["geometry"]["plane"]["z"] == 0
    assert KDTree(along(SQUARE)).query(along(back["geometry"]["coordinates"][0]))[0].max() < 0.25


def test_objects_on_a_split_slide_go_to_their_own_sections(series, tmp_path):
    slide = series.sections[0].id
    result = split_result(series, {slide: [box(0, 0, 30, 60), box(50, 0, 80, 60)]})
    objects = [
        feature("LineString", [[55, 10], [70, 50]]),
        feature("MultiPoint", [[10, 10], [60, 10], [20, 30]]),
        feature("Polygon", [SQUARE]),
    ]
    done = ss.map(result, write(tmp_path / "in", {"s1.geojson": objects}), tmp_path / "out")
    mapped = features(tmp_path / "out/s1.geojson")
    assert [(f["position"], len(f["geometry"]["coordinates"])) for f in mapped] == [
        (2, 2),
        (1, 2),
        (2, 1),
    ]
    assert done.notes == [
        "Not mapped: s1.geojson lies on no section of the slide, or on several (object 3)."
    ]
    ss.map(result, tmp_path / "out", tmp_path / "back", inverse=True)
    assert features(tmp_path / "back/s1.geojson")[0] == objects[0]


def test_the_plane_of_an_object_is_the_frame_of_a_stack(tmp_path):
    tifffile.imwrite(
        tmp_path / "z.tif", np.ones((5, 20, 30), "u1"), imagej=True, metadata={"axes": "ZYX"}
    )
    result = ss.open(tmp_path / "z.tif")
    result = replace(
        result, arrangement=replace(result.arrangement, order=result.arrangement.order[::-1])
    )
    first, fourth = feature("Point", [1, 2]), feature("Point", [3, 4])
    fourth["geometry"]["plane"] = {"c": -1, "z": 3, "t": 0}
    ss.map(result, write(tmp_path / "in", {"z.geojson": [first, fourth]}), tmp_path / "s.geojson")
    assert [f["geometry"]["plane"]["z"] for f in features(tmp_path / "s.geojson")] == [4, 1]
    ss.map(result, tmp_path / "s.geojson", tmp_path / "back", inverse=True)
    assert [f["geometry"]["plane"]["z"] for f in features(tmp_path / "back/z.tif.geojson")] == [
        0,
        3,
    ]


def test_files_without_a_section_are_named(series, tmp_path):
    s1, s2, s3 = series.arrangement.order
    result = replace(
        series, arrangement=replace(series.arrangement, order=(s1, s2), aside={s3: ""})
    )
    files = dict.fromkeys(["s1.geojson", "s3.geojson", "s11.geojson"], feature("Point", [1, 2]))
    done = ss.map(result, write(tmp_path / "in", files | {"s2.json": {"a": 1}}), tmp_path / "out")
    assert [path.name for path in done.paths] == ["s1.geojson"]
    assert done.notes == [
        "Not mapped: s11.geojson matches no section.",
        "Not mapped: s2.json is not plain GeoJSON.",
        "Not mapped: s3.geojson is set aside.",
    ]
    with pytest.raises(InputError, match=r"s11\.geojson matches no section"):
        ss.map(result, tmp_path / "in/s11.geojson", tmp_path / "back", inverse=True)


@pytest.mark.parametrize(
    "text",
    [
        "{",
        json.dumps(feature("Circle", [1, 2])),
        json.dumps(feature("Polygon", [[1, 2]])),
        json.dumps(feature("Point", [1, None])),
        json.dumps(feature("LineString", [[1], [2]])),
    ],
)
def test_a_damaged_file_is_refused_by_name(series, tmp_path, text):
    (tmp_path / "s1.geojson").write_text(text)
    with pytest.raises(InputError, match=r"s1\.geojson"):
        ss.map(series, tmp_path / "s1.geojson", tmp_path / "out")


def test_neither_the_input_nor_a_project_is_replaced(series, tmp_path, contents):
    folder = write(tmp_path / "in", {"s1.geojson": feature("Point", [1, 2])})
    ss.save(series, tmp_path / "work.sequencer.json")
    before = contents(tmp_path)
    for out in (folder, tmp_path / "work.sequencer.json", tmp_path / "out.csv"):
        with pytest.raises(InputError):
            ss.map(series, folder, out)
    assert contents(tmp_path) == before
