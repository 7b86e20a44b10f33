"""Files that Bio-Formats converted give the sections of their originals."""

import shutil

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image

from slide_sequencer.model import InputError
from slide_sequencer.readers import linked_files, read_series, reopen
from slide_sequencer.sample import sample_sections

CALIBRATED = {
    "PhysicalSizeX": 0.5,
    "PhysicalSizeY": 0.5,
    "PhysicalSizeZ": 7,
    "Channel": {"Name": ["GFP", "DAPI"]},
}


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("originals"), np.random.default_rng(0)
    stack = rng.integers(0, 4000, (2, 11, 2, 20, 30), np.uint16)
    tifffile.imwrite(folder / "stack.ome.tif", stack, metadata={"axes": "TZCYX"} | CALIBRATED)
    with tifffile.TiffWriter(folder / "scenes.ome.tif") as file:
        for rows, columns in ((40, 60), (20, 30), (33, 17)):
            scene = rng.integers(0, 4000, (3, 2, rows, columns), np.uint16)
            file.write(scene, metadata={"axes": "ZCYX"} | CALIBRATED)
    scan = cv2.resize(sample_sections(3, size=64)[1], (520, 392))
    with tifffile.TiffWriter(folder / "slide.svs") as file:
        for image, text, options in (
            (scan, "520x392|AppMag = 20|MPP = 0.25", {"tile": (128, 128)}),
            (scan[::6, ::6], "520x392 -> 87x66", {}),
            (scan[::4, ::4], "520x392 -> 130x98", {"tile": (128, 128)}),
            (scan[:390, :400], "label 400x390", {"subfiletype": 1}),
            (scan[:100], "macro 520x100", {"subfiletype": 9}),
        ):
            file.write(image, description=f"Aperio Image Library\n{text}", metadata=None, **options)
    Image.fromarray(scan).save(folder / "picture.tif", dpi=(72, 72))
    return folder


@pytest.fixture(scope="module")
def converted(originals, bioformats, tmp_path_factory):
    """Convert an original into a folder of its own, once for each layout."""
    folders = {}

    def convert(original, pattern, options=""):
        if (key := (original, pattern, options)) not in folders:
            folders[key] = folder = tmp_path_factory.mktemp("converted")
            given = [word.replace("HERE", str(folder)) for word in options.split()]
            bioformats("ImageConverter", *given, originals / original, folder / pattern)
        return folders[key]

    return convert


def described(series):
    return series.spacing, [
        (s.problem, s.shape, s.rgb, [c.name for c in s.channels], s.pixel_size, s.read().tobytes())
        for s in series.sections
    ]


BY_Z = "stack.ome.tif", "s_Z%z.ome.tif"
BY_CHANNEL = "stack.ome.tif", "s_%w_T%t.ome.tif"
COMPANION = "stack.ome.tif", "s_Z%z_C%c.ome.tif", "-option ometiff.companion HERE/s.companion.ome"
BY_LEVEL = "slide.svs", "s_S%s.ome.tif"
LAYOUTS = [
    BY_Z,
    BY_CHANNEL,
    COMPANION,
    BY_LEVEL,
    ("scenes.ome.tif", "s_S%s.ome.tif", "-compression zlib"),
    ("scenes.ome.tif", "s_Z%z.ome.tif"),
    ("scenes.ome.tif", "s_S%s_Z%z_C%c.ome.tif"),
    ("slide.svs", "flattened.ome.tif"),
    ("slide.svs", "flattened.tif"),
    ("slide.svs", "pyramid.ome.tif", "-noflat -tilex 128 -tiley 128 -compression LZW"),
    ("picture.tif", "s.ome.tif"),
]


@pytest.mark.parametrize("layout", LAYOUTS, ids=" ".join)
def test_each_layout_gives_the_sections_of_the_original(originals, converted, layout):
    folder, expected = converted(*layout), described(read_series(originals / layout[0]))
    files = sorted(folder.iterdir())
    for source in (folder, files, files[0], files[-1]):
        series = read_series(source)
        assert described(series) == expected
    again = reopen((section.path, str(section.part)) for section in series.sections)
    assert (again.sections, again.spacing) == (series.sections, series.spacing)


def test_levels_in_other_files_serve_and_the_label_is_named(originals, converted):
    series = read_series(folder := converted(*BY_LEVEL))
    (section,), (original,) = series.sections, read_series(originals / "slide.svs").sections
    assert np.array_equal(section.read(2), original.read(2))
    assert "s_S3.ome.tif" in series.notices[0]
    assert {section.path, *linked_files(section)} == set(folder.iterdir())
    with pytest.raises(InputError, match="only a slide's label"):
        read_series([folder / "s_S3.ome.tif", folder / "s_S4.ome.tif"])


def test_some_planes_of_a_set_can_be_chosen_lost_or_renamed(originals, converted, tmp_path):
    folder = shutil.copytree(converted(*BY_Z), tmp_path / "set")
    spacing, planes = described(read_series(originals / "stack.ome.tif"))
    chosen = read_series([folder / "s_Z2.ome.tif", folder / "s_Z10.ome.tif"])
    assert described(chosen) == (spacing, [planes[2], planes[10]])
    assert described(read_series(folder / "s_Z2.ome.tif", whole_set=False))[1] == [planes[2]]
    (folder / "s_Z0.ome.tif").unlink()
    (folder / "s_Z1.ome.tif").rename(folder / "z.ome.tif")
    assert described(read_series(folder)) == (spacing, [*planes[2:], planes[1]])


def test_channel_files_are_found_by_identity_and_a_lost_one_is_blank(converted, tmp_path):
    folder = shutil.copytree(converted(*COMPANION), tmp_path / "set")
    before = read_series(folder)
    expected = described(before)
    for old, new in (("0_C1", "x"), ("1_C1", "0_C1"), ("x", "1_C1")):
        (folder / f"s_Z{old}.ome.tif").rename(folder / f"s_Z{new}.ome.tif")
    assert described(read_series(folder)) == expected
    (folder / "s_Z5_C0.ome.tif").unlink()
    series = read_series(folder)
    assert series.sections[5].read().any(axis=(0, 1)).tolist() == [False, True]
    assert "s_Z5_C0.ome.tif" in " ".join(series.notices)
    tifffile.tiffcomment(path := folder / "s_Z7_C1.ome.tif", tifffile.tiffcomment(path) + " ")
    assert read_series(folder).sections[7].content != before.sections[7].content
    assert read_series(folder).sections[8].content == before.sections[8].content
    (folder / "s.companion.ome").unlink()
    with pytest.raises(InputError, match=r"s\.companion\.ome.*is missing"):
        read_series(folder)


def test_a_table_that_groups_the_files_of_a_set_opens(originals, converted):
    part = "frame=3&channels=DAPI:s_DAPI_T0.ome.tif,GFP:s_GFP_T0.ome.tif"
    series = reopen([(converted(*BY_CHANNEL) / "s_DAPI_T0.ome.tif", part)])
    assert described(series)[1] == described(read_series(originals / "stack.ome.tif"))[1][3:4]
