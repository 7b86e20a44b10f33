from dataclasses import replace

import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy.ndimage import map_coordinates

import slide_sequencer as ss
from slide_sequencer.cli import main
from slide_sequencer.mapping.applying import Counterparts
from slide_sequencer.model import InputError
from slide_sequencer.model.edits import with_order
from slide_sequencer.readers.split import split_result
from slide_sequencer.sample import shuffled_sample
from slide_sequencer.tissue.outlines import box


def masks(folder, names, shape=(60, 80)):
    folder.mkdir()
    for number, name in enumerate(names, 1):
        mask = np.zeros(shape, "u1")
        mask[10:40, 20:50] = 10 * number
        Image.fromarray(mask).save(folder / name)
    return folder


@pytest.mark.parametrize("split", [False, True])
@pytest.mark.parametrize("zoom", [1, 4, 2.5])
def test_larger_scans_lie_as_their_small_copies_do(series, tools, tmp_path, zoom, split):
    (scans := tmp_path / "scans").mkdir()
    for n in (1, 2, 3):  # Each pixel says where it lies in the small copy.
        image = (tools.numbered((int(60 * zoom), int(80 * zoom))) + 50) / zoom - 50
        tifffile.imwrite(scans / f"S{n}.ome.tif", image, metadata={"axes": "CYX"})
    if split:
        series = split_result(series, {series.sections[0].id: [box(10, 8, 70, 52)]})
    result = tools.aligned(series, tools.bent())
    small = ss.Stack(result)
    done = ss.export(result, tmp_path / "big.ome.tif", apply=scans, pixel_size=2, labels=False)
    big = tifffile.imread(tmp_path / "big.ome.tif")
    assert big.shape[2:] == tuple(round(side * zoom) for side in small.shape[1:3])
    assert done.stack.pixel_size == 2 / zoom
    (tmp_path / "cells.csv").write_text("file,x,y\n" + "".join(f"s{n},30,25\n" for n in (1, 2, 3)))
    ss.map(result, tmp_path / "cells.csv", tmp_path / "small.csv")
    points = np.loadtxt(tmp_path / "small.csv", delimiter=",", skiprows=1, usecols=(2, 1))
    for plane, point in zip(big, (points + 0.5) * zoom - 0.5, strict=True):
        found = [map_coordinates(channel, point[:, None], order=1)[0] / 100 for channel in plane]
        np.testing.assert_allclose(found, [30, 25], atol=0.2)


def test_points_on_the_larger_scans_are_mapped_into_their_stack(series, tools, tmp_path, rows_of):
    (scans := tmp_path / "scans").mkdir()
    for n in (1, 2, 3):
        tifffile.imwrite(
            scans / f"s{n}.ome.tif", tools.numbered((180, 240)), metadata={"axes": "CYX"}
        )
    result = tools.aligned(series, tools.bent())
    (tmp_path / "cells.csv").write_text("file,x,y\ns2.ome.tif,200,100\n")
    ss.map(result, tmp_path / "cells.csv", tmp_path / "out.csv", apply=scans)
    ss.export(result, tmp_path / "big.ome.tif", apply=scans, labels=False)
    [row], plane = rows_of(tmp_path / "out.csv"), tifffile.imread(tmp_path / "big.ome.tif")[1]
    at = [[float(row["y"])], [float(row["x"])]]
    np.testing.assert_allclose(
        [map_coordinates(c, at, order=1)[0] / 100 for c in plane], [200, 100], atol=0.2
    )


def test_masks_keep_their_values_and_the_frame_whatever_is_missing(series, tools, tmp_path):
    s1, s2, s3 = series.arrangement.order
    result = tools.aligned(
        replace(series, arrangement=with_order(series.arrangement, (s3, s2, s1)))
    )
    folder = masks(tmp_path / "masks", ["s3_mask.png", "s2_mask.png", "s9_mask.png"])
    done = ss.export(result, tmp_path / "masks.ome.tif", apply=folder)
    stack = tifffile.imread(tmp_path / "masks.ome.tif")
    assert stack.shape == ss.Stack(result).shape[:3]
    assert [np.unique(plane).tolist() for plane in stack] == [[0, 10], [0, 20], [0]]
    for text in (" ".join(done.notes), done.record.read_text("utf-8")):
        assert "s9_mask.png matches no section" in text
        assert "Left blank, for want of an image: s1.tif" in text


def test_an_image_that_cannot_stand_for_its_section_is_named(series, tmp_path):
    s1, s2, s3 = series.arrangement.order
    result = replace(
        series, arrangement=replace(series.arrangement, order=(s1, s2), aside={s3: ""})
    )
    folder = masks(tmp_path / "masks", ["s1.png", "s3.png"])
    Image.new("L", (80, 80)).save(folder / "s2.png")
    notes = " ".join(Counterparts(result, folder).notes)
    assert "s2.png has 80 × 80 pixels, which is not in proportion to the 80 × 60 of s2.tif" in notes
    assert "s3.png belongs to s3.tif, which is set aside" in notes


@pytest.mark.parametrize(
    ("own", "other", "fits"),
    [
        ("s{}_HE.png", "s{}_CD31.png", True),
        ("s{}_small.png", "S{}.bmp", True),
        ("s{}.png", "mask-s{}.png", True),
        ("s{}.png", "s{}0.png", False),
        ("rat1_s{}.png", "rat2_s{}.png", False),
    ],
)
def test_names_match_by_whole_words(make_folder, own, other, fits):
    result = ss.open(make_folder([own.format(n) for n in (1, 2, 3)]))
    folder = make_folder([other.format(n) for n in (1, 2, 3)], "other")
    if fits:
        applied = Counterparts(result, folder).applied(result)
        assert [s.name for s in applied.sections] == [other.format(n) for n in (1, 2, 3)]
    else:
        with pytest.raises(InputError, match="matches no section"):
            Counterparts(result, folder)


def test_two_kinds_of_image_in_one_folder_are_not_chosen_between(series, tmp_path):
    folder = masks(tmp_path / "m", [f"s{n}_{kind}.png" for n in (1, 2) for kind in ("a", "b")])
    with pytest.raises(InputError, match="more than one way"):
        Counterparts(series, folder)


def test_files_of_channels_are_grouped_as_usual(series, tmp_path):
    folder = masks(
        tmp_path / "m", [f"s{n}_{dye}.png" for n in (1, 2, 3) for dye in ("DAPI", "GFP")]
    )
    applied = Counterparts(series, folder).applied(series)
    assert [channel.name for channel in ss.Stack(applied).channels] == ["DAPI", "GFP"]


def test_the_alignment_is_found_on_the_sections_and_not_on_the_masks(tmp_path, monkeypatch):

    monkeypatch.chdir(tmp_path)
    for folder in ("slides", "masks"):
        (tmp_path / folder).mkdir()
    for n, image in enumerate(shuffled_sample(4, size=96)[0]):
        Image.fromarray(image).save(f"slides/{n}.png")
        Image.fromarray(255 * (np.indices(image.shape[:2]).sum(0) < 60).astype("u1")).save(
            f"masks/{n}.png"
        )
    assert main(["export", "slides", "masks.ome.tif", "--align", "--apply", "masks"]) == 0
    assert main(["export", "slides", "slides.ome.tif", "--align"]) == 0
    poses = [
        list(ss.open(f"{name}.ome.tif.order.csv").poses.values()) for name in ("masks", "slides")
    ]
    assert poses[0] == poses[1]
    assert main(["export", "slides", "slides/0.png", "--apply", "masks", "--overwrite"]) == 2
