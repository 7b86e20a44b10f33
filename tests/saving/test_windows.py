"""What differs on Windows: open files, reserved names and letter case."""

import sys
from pathlib import Path

import pytest

import slide_sequencer
from slide_sequencer import InputError
from slide_sequencer.saving import paths

on_windows = pytest.mark.skipif(sys.platform != "win32", reason="needs Windows")


@pytest.mark.parametrize(
    "name", ["CON.csv", "nul", "aux.sequencer.json", "com1 .csv", "prn/o.csv", "ab:c.csv", "dot."]
)
def test_names_that_windows_reserves_are_refused_there(plain, tmp_path, monkeypatch, name):
    monkeypatch.setattr(paths.sys, "platform", "win32")
    paths.check_name(tmp_path / "console" / ".." / "null.com10.csv")
    with pytest.raises(InputError, match="Windows does not allow the name"):
        slide_sequencer.save(plain, tmp_path / name)


@on_windows
@pytest.mark.parametrize(("name", "format"), [("NUL.ome.tif", None), ("con", "sections")])
def test_no_export_goes_to_a_device(plain, tmp_path, name, format):
    with pytest.raises(InputError, match="Windows does not allow the name"):
        slide_sequencer.export(plain, tmp_path / name, format=format)


def test_a_name_that_is_too_long_is_refused(plain, tmp_path, contents):
    before = contents(tmp_path)
    with pytest.raises(InputError, match="cannot be written"):
        slide_sequencer.save(plain, tmp_path / f"{'n' * 300}.csv")
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["order.csv", "work.sequencer.json"])
def test_saving_over_an_open_file_changes_nothing(
    worked, plain, tmp_path, contents, monkeypatch, name
):
    slide_sequencer.save(worked, path := tmp_path / name)
    before, replace = contents(tmp_path), Path.replace

    def as_on_windows(file, target):
        if target == path:
            raise PermissionError(13, "Access is denied")
        return replace(file, target)

    if sys.platform != "win32":
        monkeypatch.setattr(Path, "replace", as_on_windows)
    with path.open(), pytest.raises(InputError, match="close it there"):
        slide_sequencer.save(plain, path)
    assert contents(tmp_path) == before


@on_windows
@pytest.mark.parametrize("name", ["x.ome.tif", "x.ome.tif.order.csv", "x.ome.tif.record.txt"])
def test_exporting_over_an_open_file_changes_nothing(worked, plain, tmp_path, contents, name):
    slide_sequencer.export(worked, tmp_path / "x.ome.tif")
    before = contents(tmp_path)
    with (tmp_path / name).open(), pytest.raises(InputError, match="close it there"):
        slide_sequencer.export(plain, tmp_path / "x.ome.tif", overwrite=True)
    assert contents(tmp_path) == before


@on_windows
def test_letter_case_does_not_make_a_file_another(plain, tmp_path):
    (table := tmp_path / "list.csv").write_text("file\nS1.BMP\nSLIDES/s2.bmp\ns3.Bmp")
    assert slide_sequencer.score(plain, table).sections == plain.arrangement.order[:3]
    assert slide_sequencer.score(plain, slide_sequencer.open(tmp_path / "SLIDES")).missing == 0
    table.write_text("file\nslides/s1.bmp\nSLIDES/S1.bmp")
    with pytest.raises(InputError, match="also listed in row 2"):
        slide_sequencer.open(table)
    with pytest.raises(InputError, match="would change the source image"):
        slide_sequencer.export(plain, tmp_path / "SLIDES", format="sections", overwrite=True)
    slide_sequencer.export(plain, tmp_path / "x.ome.tif")
    assert slide_sequencer.export(plain, tmp_path / "X.OME.TIF", overwrite=True).notes == []
