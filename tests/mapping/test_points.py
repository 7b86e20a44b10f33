from dataclasses import replace

import numpy as np
import pytest
import tifffile
from scipy.ndimage import map_coordinates

import slide_sequencer as ss
from slide_sequencer.cli import main
from slide_sequencer.model import InputError
from slide_sequencer.model.edits import with_order
from slide_sequencer.readers.split import split_result
from slide_sequencer.tissue.outlines import box


@pytest.fixture
def mapped(tmp_path, rows_of):
    """Map a table's text, and return the rows and the notes."""

    def mapped(result, text, encoding="utf-8", **options):
        (tmp_path / "cells.csv").write_text(text, encoding)
        (tmp_path / "out.csv").unlink(missing_ok=True)
        done = ss.map(result, tmp_path / "cells.csv", tmp_path / "out.csv", **options)
        return rows_of(tmp_path / "out.csv"), " ".join(done.notes)

    return mapped


def xy(rows):
    return np.array([[float(row["x"]), float(row["y"])] for row in rows])


def sampled(result, rows, tmp_path, **options):
    """Return the pixel of its file that the export shows under each mapped point."""
    ss.export(result, tmp_path / "stack.ome.tif", labels=False, overwrite=True, **options)
    stack = tifffile.imread(tmp_path / "stack.ome.tif").reshape(
        -1, 2, *tifffile.imread(tmp_path / "stack.ome.tif").shape[-2:]
    )
    return np.array(
        [
            [
                map_coordinates(c, [[y], [x]], order=1)[0] / 100
                for c in stack[int(r["position"]) - 1]
            ]
            for r, (x, y) in zip(rows, xy(rows), strict=True)
        ]
    )


@pytest.mark.parametrize("downsample", [1, 2, 3])
@pytest.mark.parametrize("how", ["off", "rigid", "elastic", "scaled"])
def test_a_point_finds_its_pixel_and_comes_back(series, tools, mapped, tmp_path, how, downsample):
    s1, s2, s3 = series.arrangement.order
    result = replace(series, arrangement=with_order(series.arrangement, (s3, None, s1, s2)))
    if how != "off":
        result = tools.aligned(result, tools.bent() if how == "elastic" else None)
    if how == "scaled":
        result = replace(result, poses=result.poses | {s1: replace(result.poses[s1], scale=1.5)})
    rows, notes = mapped(
        result, "file,x,y\ns1.tif,10,20\ns2.tif,60.5,31.25\ns3.tif,40,45\n", downsample=downsample
    )
    points = [[10, 20], [60.5, 31.25], [40, 45]]
    assert ([row["position"] for row in rows], notes) == (["3", "4", "1"], "")
    found = sampled(result, rows, tmp_path, downsample=downsample)
    np.testing.assert_allclose(found, points, atol=0.1 * downsample)
    back, _ = mapped(
        result, (tmp_path / "out.csv").read_text(), inverse=True, downsample=downsample
    )
    np.testing.assert_allclose(xy(back), points, atol=0.02)


def test_points_count_in_the_files_pixels_on_split_slides_with_oblong_pixels(
    tools, mapped, tmp_path
):
    metadata = {"axes": "CYX", "PhysicalSizeX": 1.0, "PhysicalSizeY": 2.0}
    tifffile.imwrite(tmp_path / "slide.ome.tif", tools.numbered(), metadata=metadata)
    slide = ss.open(tmp_path / "slide.ome.tif")
    regions = {slide.sections[0].id: [box(4, 10, 36, 100), box(44, 20, 78, 110)]}
    result = tools.aligned(split_result(slide, regions))
    rows, notes = mapped(result, "file,x,y\nslide,60,30\nslide,20,15\nslide,40,30\n")
    assert [row["position"] for row in rows] == ["2", "1", ""]
    assert "lies on no section of the slide" in notes
    np.testing.assert_allclose(sampled(result, rows[:2], tmp_path), [[60, 30], [20, 15]], atol=0.2)
    text = "x,y,position\n" + "".join(f"{r['x']},{r['y']},{r['position']}\n" for r in rows[:2])
    back, _ = mapped(result, text, inverse=True)
    np.testing.assert_allclose(xy(back), [[60, 30], [20, 15]], atol=0.001)
    assert (back[0]["file"], back[0]["part"]) == ("slide.ome.tif", "xywh=44,10,34,45")


def test_frames_need_their_part(mapped, tmp_path):
    tifffile.imwrite(
        tmp_path / "z.tif", np.ones((5, 20, 30), "u1"), imagej=True, metadata={"axes": "ZYX"}
    )
    rows, notes = mapped(
        tmp_path / "z.tif", "file,part,x,y\nz.tif,frame=3,1,2\nz.tif,,1,2\nz.tif,3,1,2"
    )
    assert [row["position"] for row in rows] == ["4", "", ""]
    assert "needs a part such as frame=0 (row 3)" in notes
    assert "write it as frame=0 (row 4)" in notes


def test_other_columns_are_kept_and_micrometres_added(series, mapped, tmp_path):
    text = ',Note,File,X,Y,Position,Note\n7,"a, ""b""",s2.tif,4,6,left,007\n'
    mapped(series, text, pixel_size=0.5, spacing=40)
    assert (tmp_path / "out.csv").read_text().splitlines() == [
        ",Note,File,X,Y,Position_original,Note,position,x_um,y_um,z_um",
        '7,"a, ""b""",s2.tif,4,6,left,007,2,2,3,40',
    ]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Zellen;;\n\nFILE;x;y\r\nS2.TIF;4,5;6\r\n;;\r\n", "cp1252"),
        ("file\tx\ty\nD:\\Daten\\slides\\s2.tif\t4.5\t6\n", "utf-16"),
        ("file, x, y\nslides/s2.tif, 4.5e0, 6\n", "utf-8-sig"),
        ("file,x,y\ns2,4.5,6", "utf-8"),
    ],
)
def test_tables_are_read_as_people_save_them(series, mapped, text, encoding):
    [row], _ = mapped(series, text, encoding)
    assert (xy([row]).tolist(), row["position"]) == ([[4.5, 6]], "2")


def test_rows_without_a_place_are_kept_empty_and_named(series, mapped):
    s1, s2, s3 = series.arrangement.order
    arrangement = replace(series.arrangement, order=(s1, s2), aside={s3: "torn"})
    names = ["s3.tif", "s1.png", "other/s1.tif", "s1.tif"]
    text = "file,x,y\n" + "".join(f"{name},1,2\n" for name in names) + "s2.tif,NA,\ns2.tif,900,1"
    rows, notes = mapped(replace(series, arrangement=arrangement), text)
    assert [row["x"] for row in rows] == ["", "", "", "1", "", "900"]
    assert rows[0]["not_mapped"] == "s3.tif is set aside"
    for said in (
        "s3.tif is set aside (row 2)",
        "s1.png matches no section (row 3)",
        "other/s1.tif matches no section (row 4)",
        "without x and y (row 6)",
        "s2.tif has points beyond the edge",
    ):
        assert said in notes


def test_a_name_that_two_folders_share_is_not_guessed(make_folder, mapped):
    folder = make_folder(["a/s1.png", "b/s1.png", "b/s2.png"])
    result = ss.open(folder, group_channels=False)
    rows, notes = mapped(result, "file,x,y\ns1.png,1,1\nb/s1.png,1,1\ns2.png,1,1")
    assert [row["position"] for row in rows] == ["", "2", "3"]
    assert "s1.png fits 2 files" in notes


def test_going_back_trusts_no_position_that_has_changed(series, mapped):
    text = "file,position,x,y\ns1.tif,2,1,1\n,3,1,1\n,9,1,1\ns2.tif,,1,1"
    rows, notes = mapped(series, text, inverse=True)
    assert [(r["file"], r["position"], r["x"]) for r in rows] == [
        ("s1.tif", "2", ""),
        ("s3.tif", "3", "1"),
        ("", "9", ""),
        ("s2.tif", "2", "1"),
    ]
    assert "s1.tif is not at position 2, where s2.tif is" in notes


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("file,x\ns1.tif,1", "needs a column named y"),
        ("x,y\n1,1", "needs a column named file"),
        ("a,b\n1,1", "is not a table of points"),
        ("file,x,y\ns1.tif,one,1", "row 2: x is 'one'"),
        ("file,x,y\ns1.tif,12 µm,1", "must be in pixels"),
        ('file,x,y\ns1.tif,"1,234",1', "can be read two ways"),
        ("file,x,y\nt1.tif,1,1", "Nothing in cells.csv can be mapped: t1.tif matches no section"),
    ],
)
def test_a_bad_table_is_refused(series, mapped, tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        mapped(series, text)
    assert not (tmp_path / "out.csv").exists()


def test_the_command_loses_no_file(series, tmp_path, monkeypatch, capsys, contents):
    monkeypatch.chdir(tmp_path)
    ss.save(series, "order.csv")
    (tmp_path / "cells.csv").write_text("file,x,y\ns1.tif,1,2\n")
    before = contents(tmp_path)
    for out in ("order.csv", "cells.csv", "slides/s1.tif", "slides"):
        assert main(["map", "order.csv", "cells.csv", "--out", out]) == 2
    assert contents(tmp_path) == before
    for options in ([], [], ["--spacing", "5"]):
        assert main(["map", "order.csv", "cells.csv", "--out", "out.csv", *options]) == 0
    assert sorted(p.name for p in tmp_path.glob("out*")) == ["out.csv", "out.earlier-1.csv"]
    assert "The earlier out.csv is kept as out.earlier-1.csv" in capsys.readouterr().err
