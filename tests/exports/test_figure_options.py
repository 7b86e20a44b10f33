"""Cleaning, regions, stains, meshes and the table of features, from the command line."""

import csv
from dataclasses import replace

import numpy as np
import pytest
import tifffile
import trimesh

from slide_sequencer import InputError, Stack, api
from slide_sequencer.cli import main
from slide_sequencer.model import Pose
from slide_sequencer.sample import sample_sections

SIZES = "--pixel-size", "10", "--spacing", "50"


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "organ").mkdir()
    for number, image in enumerate(sample_sections(40, size=96)[16:22]):
        image[4:7, 10 + 12 * number : 13 + 12 * number] = 40
        tifffile.imwrite(folder / f"={number}.tif", image)
    return folder


def run(*words):
    return main(["export", *map(str, words)])


def record(out):
    (path,) = out.parent.glob(f"{out.name}*.txt")
    return path.read_text("utf-8")


def test_cleaning_is_off_by_default_and_the_record_states_it(folder, tmp_path):
    plain, clean = tmp_path / "plain.ome.tif", tmp_path / "clean.ome.tif"
    assert run(folder, plain) == run(folder, clean, "--tissue-only", "--even") == 0
    assert tifffile.imread(plain)[:, :8].min() == 40
    assert len(np.unique(tifffile.imread(clean)[:, :8].reshape(-1, 3), axis=0)) == 1
    assert "Tissue only: no\nEven staining: no" in record(plain)
    assert "Tissue only: yes\nEven staining: yes" in record(clean)


@pytest.mark.parametrize("options", [(), ("--align",), ("--align", "--tissue-only", "--even")])
def test_a_crop_is_that_part_of_the_whole_stack(folder, tmp_path, options):
    whole, part = tmp_path / "whole.ome.tif", tmp_path / "part.ome.tif"
    assert run(folder, whole, *options) == run(folder, part, *options, "--crop", "11,20,45,30") == 0
    expected = tifffile.imread(whole)[:, 20:50, 11:56].astype(int)
    assert np.abs(tifffile.imread(part) - expected).max() <= 1
    assert "11,20,45,30" in record(part)


def test_a_crop_reads_only_what_it_shows(tmp_path):
    class Spy:
        def read(self, level, region):
            if level == 0:
                areas.append(np.prod([axis.stop - axis.start for axis in region]))
            return section.pixels.read(level, region)

    areas, rng = [], np.random.default_rng(0)
    result = api.open(rng.integers(0, 255, (1, 3000, 3000), np.uint8))
    (section,) = result.series.sections
    result = replace(
        result,
        series=replace(result.series, sections=(replace(section, pixels=Spy()),)),
        settings=replace(result.settings, aligned=True, labels=False),
        poses={section.id: Pose(40)},
    )
    api.export(result, tmp_path / "part.ome.zarr", crop=(2000, 2000, 100, 100))
    assert 100**2 < sum(areas) < 3 * 100**2


@pytest.mark.parametrize("crop", ["0,0,97,10", "5,5,0,10", "200,0,5,5"])
def test_a_crop_outside_the_stack_is_refused(folder, tmp_path, capsys, crop):
    assert run(folder, tmp_path / "part.ome.tif", "--crop", crop) == 2
    assert "96 pixels wide" in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [folder]


def test_one_stain_keeps_its_depths(folder, tmp_path):
    result = api.open(folder)
    stains = dict(zip(result.arrangement.placed, ["HE", "PAS", "PAS"] * 2, strict=True))
    result = replace(result, arrangement=replace(result.arrangement, stains=stains))
    api.export(result, out := tmp_path / "he.ome.tif", stain="he")
    planes = tifffile.imread(out)
    assert [bool(np.ptp(plane[..., 0])) for plane in planes] == [True, False, False] * 2
    np.testing.assert_array_equal(planes[3], Stack(result).read(3))
    api.export(result, tmp_path / "files", format="files", stain="HE")
    assert sorted(file.name[:4] for file in tmp_path.glob("files/*.tif")) == ["0001", "0004"]
    with pytest.raises(InputError, match="The stains are: PAS, HE"):
        api.export(result, tmp_path / "none.ome.tif", stain="Nissl")


def test_stains_are_found_for_a_plain_folder(folder, tmp_path, capsys):
    assert run(folder, tmp_path / "none.ome.tif", "--stain", "tartan") == 2
    assert "The stains are: " in capsys.readouterr().err


@pytest.mark.parametrize(("out", "format"), [("a.pdf", "sheet"), ("copies", "files")])
def test_a_format_refuses_what_it_cannot_do(folder, tmp_path, out, format):
    with pytest.raises(InputError, match="cannot even the staining"):
        api.export(folder, tmp_path / out, format=format, even=True)


@pytest.mark.parametrize("suffix", [".stl", ".ply", ".obj"])
def test_a_mesh_is_closed_and_in_millimetres(folder, tmp_path, suffix):
    out = tmp_path / f"organ{suffix}"
    assert run(folder, out, *SIZES) == run(folder, out, *SIZES, "--overwrite") == 0
    mesh = trimesh.load(out)
    assert mesh.is_volume
    assert mesh.extents == pytest.approx([0.78, 0.66, 0.3], abs=0.07)
    stated = float(record(out).split("encloses ")[1].split(" mm³")[0])
    assert mesh.volume == pytest.approx(stated, rel=1e-3)
    assert "Aligned: yes" in record(out)


def test_a_mesh_needs_sizes_and_replaces_no_other(folder, tmp_path, capsys):
    out = tmp_path / "organ.stl"
    assert run(folder, out) == 2
    assert "--pixel-size and --spacing" in capsys.readouterr().err
    trimesh.creation.box().export(out)
    assert run(folder, out, *SIZES, "--overwrite") == 2


def test_the_table_of_features_has_physical_areas(folder, tmp_path):
    out = tmp_path / "areas.csv"
    for _ in range(2):
        assert run(folder, out, "--format", "features", "--overwrite", *SIZES) == 0
    rows = list(csv.DictReader(out.read_text("utf-8").splitlines()))
    assert [(row["name"], row["depth_um"]) for row in rows[:2]] == [
        ("'=0.tif", "0"),
        ("'=1.tif", "50"),
    ]
    stained = (tifffile.imread(folder / "=0.tif")[8:, :, 1] < 225).sum()
    assert float(rows[0]["area_um2"]) == pytest.approx(100 * stained, rel=0.06)
