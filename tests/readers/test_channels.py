import shutil

import numpy as np
import pytest

from slide_sequencer.readers import crop, is_grouped, read_series, reopen, source_files
from slide_sequencer.sample import shuffled_sample


@pytest.mark.parametrize(
    ("pattern", "words", "channels"),
    [
        ("s{n}_{c}.tif", "GFP DAPI", "DAPI GFP"),
        ("s{n}{c}.png", "dapi cy5", "dapi cy5"),
        ("{c}/s{n}.tif", "DAPI mCherry", None),
        ("{c}/s{n}_{c}.tif", "DAPI GFP", None),
        ("s{n}/{c}.tif", "Hoechst AF647", None),
        ("{c} s{n}.ome.tif", "Cy3 FITC", None),
        ("GFP-line_s{n}_{c}.tif", "DAPI GFP", None),
        ("GFP-line_s{n}_{c}.tif", "DAPI Cy5", None),
        ("s{n}_{c}.tif", "DAPI NeuN Olig2 c-Fos", "DAPI c-Fos NeuN Olig2"),
        ("{c}/s{n}.tif", "DAPI Sox2", None),
        ("s{n}_{c}.tif", "ch00 ch01 ch02", None),
        ("s{n}_{c}.tif", "DAPI_ch0 GFP_ch1", "DAPI+ch0 GFP+ch1"),
        ("s{n}_{c}.tif", "w1DAPI w2FITC", "DAPI FITC"),
        ("{c}-s{n}.tif", "C1 C2", None),
        ("{c}-s{n}_DAPI_GFP.tif", "C1 C2", None),
        ("s{n}_{c}.tif", "488 647", None),
        ("s{n}_{c}.tif", "green red", None),
        ("a&b, c%20 {n}_{c}.tif", "DAPI GFP", None),
    ],
)
def test_channel_files_become_one_section(tmp_path, save, noise, pattern, words, channels):
    images = {(n, c): noise(12, 16) for n in (1, 2, 3) for c in words.split()}
    for (n, c), image in images.items():
        save(pattern.format(n=n, c=c), image)
    series = read_series(tmp_path)
    assert len(series) == 3
    assert "grouped" in series.notices[0]
    for n, section in enumerate(series.sections, 1):
        assert [c.name.replace(" ", "+") for c in section.channels] == (channels or words).split()
        planes = {plane.tobytes() for plane in np.moveaxis(section.read(), 2, 0)}
        assert planes == {images[n, c].tobytes() for c in words.split()}
    assert reopen((s.path, s.part) for s in series.sections).sections == series.sections
    assert len(read_series(tmp_path, group_channels=False)) == len(images)


@pytest.mark.parametrize(
    "files",
    [
        "s01_a s01_b s02_a s02_b",
        "s1_1 s1_2 s2_1 s2_2",
        "left/s1 left/s2 right/s1 right/s2",
        "1/s1 1/s2 2/s1 2/s2",
        "s1_DAPI s2_DAPI s3_DAPI",
        "s1_DAPI s2_GFP s3_DAPI s4_GFP",
        "s1_a_DAPI s1_b_DAPI s2_a_DAPI s2_b_DAPI",
        "s1_DAPI s1_Nissl s2_DAPI s2_Nissl",
        "s1_DAPI s1_2 s2_DAPI s2_2",
        "GFP_1 GFP_2 WT_1 WT_2",
        "s1_HE s1_Ki67 s2_HE s2_Ki67",
        "p1-C1 p1-C2 p1-D1 p1-D2",
        "p1-C1 p1-C2 p1-C3 p1-C4 p1-C5 p1-D1",
        "C1 C2 C3 C4",
        "brain_c1 brain_c2 brain_c3",
        "s_405 s_488 s_500",
        "s_487 s_488 s_514 s_532 s_533",
        "c1_s1_DAPI c2_s1_DAPI c1_s2_DAPI c2_s2_DAPI",
        "batch1 batch2 arch1 arch2",
    ],
)
def test_real_sections_are_never_merged(tmp_path, save, files):
    for name in files.split():
        save(f"{name}.png")
    series = read_series(tmp_path)
    assert len(series) == len(files.split())
    assert not any(map(is_grouped, series.sections))


def test_files_of_different_sizes_are_not_channels(tmp_path, save, noise):
    save("s1_DAPI.png", noise(10, 10)), save("s1_GFP.png", noise(10, 11))
    series = read_series(tmp_path)
    assert len(series) == 2
    assert "sizes differ: s1_DAPI.png, s1_GFP.png" in series.notices[0]


@pytest.mark.parametrize(
    ("second", "count"),
    [("other section", 6), ("other section on light glass", 6), ("marker", 3), ("dim marker", 3)],
)
def test_the_pixels_tell_cassettes_from_numbered_channels(tmp_path, save, noise, second, count):
    greys = [255 - image[..., 1] for image in shuffled_sample(6, size=128)[0]]
    for n, (first, other) in enumerate(zip(greys[:3], greys[3:], strict=True)):
        images = {
            "other section": (first, other),
            "other section on light glass": (255 - first, 255 - other // 2),
            "marker": (first, first - noise(128, 128) // 32 * (first > 8)),
            "dim marker": (first, noise(128, 128) // 8),
        }[second]
        save(f"p{n}_c1.png", images[0]), save(f"p{n}_c2.png", images[1])
    assert len(read_series(tmp_path)) == count


def test_colour_scans_in_numbered_cassettes_are_not_channels(tmp_path, save, noise):
    for name in ("c1_s1", "c1_s2", "c2_s1", "c2_s2"):
        save(f"{name}.png", noise(10, 10, 3))
    assert len(read_series(tmp_path)) == 4


def test_brightfield_sections_stained_for_a_fluorescent_protein_are_not_channels(
    tmp_path, save, noise
):
    for name in ("s1_GFP", "s1_RFP", "s2_GFP", "s2_RFP"):
        save(f"{name}.png", 255 - noise(10, 10, 3) // 3)
    assert len(read_series(tmp_path)) == 4


def test_a_missing_or_broken_channel_is_blank_and_reported(tmp_path, save, noise):
    save("s1_DAPI.tif"), save("s1_GFP.tif", noise(12, 16, dtype=np.uint16) * 200)
    save("s2_GFP.tif", green := noise(12, 16))
    save("s3_DAPI.tif")
    (tmp_path / "s3_GFP.tif").touch()
    series = read_series(tmp_path)
    first, second, third, broken = series.sections
    assert [s.name for s in series.sections] == ["s1.tif", "s2.tif", "s3.tif", "s3_GFP.tif"]
    assert [channel.color for channel in first.channels] == ["#0000ff", "#00ff00"]
    assert first.dtype == np.uint16
    assert np.array_equal(second.read(), np.dstack([green * 0, green]))
    assert not third.read()[..., 1].any()
    assert broken.problem
    assert any("DAPI is missing" in text and "s2.tif" in text for text in series.notices)
    assert any("GFP is missing" in text and "s3.tif" in text for text in series.notices)
    assert reopen((s.path, s.part) for s in series.sections).sections == series.sections


def test_false_colour_channels_keep_their_values_and_the_overlay_is_no_section(
    tmp_path, save, noise
):
    blue, green = noise(2, 12, 16)
    save("s1_DAPI.png", np.dstack([blue * 0, blue * 0, blue]))
    save("s1_GFP.png", np.dstack([green * 0, green, green * 0]))
    save("s1_Merged.png", np.dstack([blue * 0, green, blue]))
    series = read_series(tmp_path)
    assert np.array_equal([s.read() for s in series.sections], [np.dstack([blue, green])])
    assert "s1_Merged.png" in series.notices[1]


def test_one_stack_for_each_channel_is_a_series(tmp_path, save, noise):
    stacks = noise(2, 5, 12, 16)
    save("C1-brain.tif", stacks[0]), save("C2-brain.tif", stacks[1])
    series = read_series(tmp_path)
    assert np.array_equal([s.read() for s in series.sections], np.moveaxis(stacks, 0, -1))
    assert reopen((s.path, s.part) for s in series.sections).sections == series.sections


def test_a_region_of_grouped_channels_reopens_after_a_move(tmp_path, save, only):
    files = [save("old/DAPI/s1.png"), save("old/GFP/s1.png")]
    region = crop(only(tmp_path / "old"), (2, 3, 8, 5))
    pixels = region.read()
    assert source_files(region) == files
    shutil.move(tmp_path / "old", tmp_path / "new")
    (again,) = reopen([(tmp_path / "new/DAPI/s1.png", region.part)]).sections
    assert pixels.shape == (5, 8, 2)
    assert np.array_equal(again.read(), pixels)
