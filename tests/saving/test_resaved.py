"""Tables that other programs have saved again, or that slips have damaged."""

import json
from dataclasses import replace

import pandas as pd
import pytest

import slide_sequencer
from slide_sequencer import InputError
from slide_sequencer.cli import main
from slide_sequencer.model import edits


@pytest.fixture
def table(worked, tmp_path):
    stained = replace(worked, arrangement=edits.set_stain(worked.arrangement, [0], "NA"))
    slide_sequencer.save(replace(stained, assessed_for=None), tmp_path / "order.csv")
    return tmp_path / "order.csv"


@pytest.mark.parametrize("empty", ["", "NA"], ids=["pandas", "R"])
def test_a_table_from_a_data_frame_reads_the_same(table, empty):
    before = slide_sequencer.open(table)
    pd.read_csv(table).to_csv(table, na_rep=empty)
    assert slide_sequencer.open(table) == before
    assert list(before.arrangement.stains.values()) == ["NA"]


def test_an_open_quote_takes_no_rows_with_it(plain, tmp_path):
    (cells := tmp_path / "cells.csv").write_text('file,x,y,note\ns1,1,2,"big\ns2,3,4,small\n')
    with pytest.raises(InputError, match="row 2: a quote is not closed"):
        slide_sequencer.map(plain, cells, tmp_path / "out.csv")


def test_a_name_from_a_web_page_finds_its_file(make_folder, tmp_path):
    (cells := tmp_path / "cells.csv").write_text("file,x,y\nrat\xa02.png,3,4\n", "utf-8")
    slide_sequencer.map(make_folder(["rat 1.png", "rat 2.png"]), cells, tmp_path / "out.csv")
    assert pd.read_csv(tmp_path / "out.csv").loc[0, ["position", "x", "y"]].tolist() == [2, 3, 4]


@pytest.mark.parametrize(
    ("cells", "message"),
    [("slides/s1.bmp\0,", "name of its file"), (f"slides/s1.bmp,frame={'9' * 5000}", "its part")],
    ids=["file", "part"],
)
def test_a_damaged_source_is_named_with_its_row(table, cells, message):
    table.write_text(table.read_text().replace("slides/s1.bmp,", cells))
    with pytest.raises(InputError, match=f"row 3: .*{message}"):
        slide_sequencer.open(table)


def test_a_written_value_that_was_cut_off_counts_as_unknown(table):
    table.write_text(table.read_text().replace("thickness=40", "thickness="))
    assert slide_sequencer.open(table).spacing == 240


@pytest.mark.parametrize("pose", [{"scale": 0}, {"angle": 1e30}])
def test_an_impossible_orientation_is_refused(worked, tmp_path, pose):
    slide_sequencer.save(worked, file := tmp_path / "work.sequencer.json")
    file.write_text(json.dumps(json.loads(file.read_text()) | {"orientation": pose}))
    with pytest.raises(InputError, match="a pose is out of range"):
        slide_sequencer.open(file)


@pytest.mark.parametrize(
    ("nucleus", "message"),
    [
        ({"coordinates": [1, 2], "plane": "top"}, "its plane is not understood"),
        ({"coordinates": [1]}, "a coordinate is not a number"),
        ({"coordinates": ["n/a", 10**400]}, "a coordinate is not a number"),
    ],
)
def test_a_damaged_object_is_named(plain, tmp_path, nucleus, message):
    point = {"type": "Point", "coordinates": [1, 2]}
    cell = {"geometry": point, "nucleusGeometry": point | nucleus}
    (file := tmp_path / "s2.geojson").write_text(json.dumps([cell]))
    with pytest.raises(InputError, match=f"object 1: {message}"):
        slide_sequencer.map(plain, file, tmp_path / "out.geojson")


def test_a_table_that_an_export_replaces_is_kept(table, tmp_path, capsys):
    edited = table.read_text().replace("torn, badly", "my own note")
    table.write_text(edited)
    assert main(["export", str(tmp_path / "slides"), str(table), "--overwrite"]) == 0
    assert (tmp_path / "order.earlier-1.csv").read_text() == edited != table.read_text()
    assert "kept as order.earlier-1.csv" in capsys.readouterr().err


def test_a_series_too_long_to_align_is_exported_after_an_edit(table, tmp_path, monkeypatch):
    for module in ("matching.series", "readers.summary", "saving.relocating"):
        monkeypatch.setattr(f"slide_sequencer.{module}.MAX_ORDERED", 3)
    table.write_text(table.read_text().replace("\n2,slides/s1", "\n4.5,slides/s1"))
    result = slide_sequencer.open(table)
    assert "at most 3 can be ordered or aligned" in result.series.notices[-1]
    done = slide_sequencer.export(result, tmp_path / "stack.ome.tif")
    assert [s.name[:2] for s in done.stack.sections] == ["s3", "s4", "s1", "s2"]
