import csv
import os
import shutil
from dataclasses import replace

import numpy as np
import pytest
import tifffile
from PIL import Image

import slide_sequencer as ss
from slide_sequencer.cli import main
from slide_sequencer.model import InputError
from slide_sequencer.readers.subfolders import SeveralSeries
from slide_sequencer.sample import shuffled_sample
from slide_sequencer.study import Member


@pytest.fixture
def study(write_sections, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("rat 2", "rat 10"):
        write_sections(tmp_path / "study" / name, shuffled_sample(5, size=96)[0])
    return tmp_path / "study"


def summary(folder):
    with (folder / "summary.csv").open(encoding="utf-8-sig") as stream:
        return {row["series"]: row for row in csv.DictReader(stream)}


def test_a_study_is_not_taken_for_one_series(study, capsys):
    assert main(["order", "study", "--out", "order.csv"]) == 2
    message = capsys.readouterr().err
    assert all(word in message for word in ("--each", "--together", "rat 2, rat 10"))
    with pytest.raises(SeveralSeries):
        ss.order(study)
    assert main(["order", "study", "--together", "--out", "order.csv"]) == 0
    assert len(ss.open("order.csv").series) == 10


@pytest.mark.parametrize(
    ("folders", "files", "sections"),
    [(["DAPI", "GFP"], 9, 9), (["Slide 1", "Slide 2"], 6, 12), (["a", "b", "c"], 3, 9)],
)
def test_folders_for_channels_and_slides_open_without_a_question(
    make_folder, folders, files, sections
):
    parent = make_folder([f"{folder}/s{n}.png" for folder in folders for n in range(files)])
    for file in parent.rglob("*.png"):
        Image.fromarray(np.asarray(Image.open(file))[..., 0]).save(file)
    assert len(ss.open(parent).series) == sections


def test_each_goes_on_past_a_bad_folder_and_keeps_finished_work(study, tmp_path, capsys, contents):
    (study / "notes").mkdir()
    (study / "=broken").mkdir()
    (study / "=broken" / "s1.png").write_text("no image")
    (study / "rat 2" / "s9.png").write_text("no image")
    assert main(["order", "study", "--each", "--out", "tables"]) == 1
    assert "=broken: failed. s1.png" in capsys.readouterr().err
    rows = summary(tmp_path / "tables")
    assert {name: (r["state"], r["sections"], r["set_aside"]) for name, r in rows.items()} == {
        "'=broken": ("failed", "", ""),
        "notes": ("no images", "", ""),
        "rat 2": ("ordered", "5", "1"),
        "rat 10": ("ordered", "5", "0"),
    }
    result = ss.open("tables/rat 10.csv")
    assert [s.name for s in result.sections] == [
        s.name for s in ss.order(study / "rat 10").sections
    ]
    assert int(rows["rat 10"]["doubtful"]) == sum(map(result.is_doubtful, result.arrangement.joins))

    (tmp_path / "tables/rat 2.csv").write_text("file\n../study/rat 2/s3.png\n../study/rat 2/s1.png")
    shutil.rmtree(study / "=broken")
    before = {p: data for p, data in contents(tmp_path).items() if p.name != "summary.csv"}
    assert main(["order", "study", "--each", "--out", "tables"]) == 0
    assert {p: data for p, data in contents(tmp_path).items() if p.name != "summary.csv"} == before
    assert summary(tmp_path / "tables")["rat 2"]["sections"] == "2"


def test_the_tables_of_another_study_are_not_taken_for_finished_work(study, tmp_path):
    ss.order_each(study, "tables")
    shutil.copytree(study, "second")
    outcomes = ss.order_each("second", "tables")
    assert [each.state for each in outcomes] == ["failed"] * 2
    assert "is the work on other images" in outcomes[0].notes[0]


@pytest.mark.parametrize("tables", ["tables", "study", "study/tables"])
def test_a_folder_of_tables_is_exported(study, tmp_path, tables):
    for state in ("ordered", "kept"):
        assert [each.state for each in ss.order_each(study, tables, thickness=8)] == [state] * 2
    assert main(["export", tables, "stacks", "--align"]) == 0
    for name in ("rat 2", "rat 10"):
        with tifffile.TiffFile(tmp_path / "stacks" / f"{name}.ome.tif") as file:
            assert len(file.pages) == 5
            assert 'PhysicalSizeZ="8' in file.ome_metadata
    later = (tmp_path / "stacks").stat().st_mtime + 5
    os.utime(tmp_path / tables / "rat 2.csv", (later, later))
    assert [each.state for each in ss.export_each(tables, "stacks")] == ["failed", "kept"]
    assert [each.state for each in ss.export_each(tables, "stacks", overwrite=True)] == [
        "exported"
    ] * 2
    with pytest.raises(InputError, match="must be a folder"):
        ss.export_each(tables, "stack.ome.tif")


def test_exports_among_the_series_are_none_of_them(study):
    ss.order_each(study, "tables")
    ss.export_each("tables", study / "stacks")
    assert [each.name for each in ss.order_each(study, "tables")] == ["rat 2", "rat 10"]


def test_work_that_was_prepared_but_not_ordered_is_ordered_from_there(study, tmp_path):
    member = Member("rat 2", tmp_path / "tables", study / "rat 2")
    result = member.open()
    first, *rest = result.arrangement.order

    member.save(
        replace(
            result,
            arrangement=replace(result.arrangement, order=tuple(rest), aside={first: "torn"}),
        )
    )
    assert not member.table.exists()
    outcome, _ = ss.order_each(study, "tables")
    assert (outcome.state, outcome.sections, outcome.set_aside) == ("ordered", 4, 1)
    assert ss.open(member.table).arrangement.order == ss.open(member.project).arrangement.order


def test_cancelling_keeps_the_series_that_are_finished(study, tmp_path):
    def progress(step, done, total):
        if step.startswith("rat 10 (2 of 2)"):
            raise ss.Cancelled

    with pytest.raises(ss.Cancelled):
        ss.order_each(study, "tables", progress=progress)
    assert [path.name for path in (tmp_path / "tables").iterdir()] == ["rat 2.csv"]
