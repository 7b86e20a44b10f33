"""A section is known by its content, from the order table and from the project file alike."""

import csv
import shutil
from dataclasses import replace

import numpy as np
import pytest
import tifffile
import zarr
from PIL import Image

import slide_sequencer
from slide_sequencer import Stack
from slide_sequencer.model import Result
from slide_sequencer.readers import crop, read_series
from slide_sequencer.sample import sample_sections
from slide_sequencer.saving.fingerprints import BLOCK_BYTES, BLOCKS, fingerprint_like


@pytest.fixture(params=["order.csv", "work.sequencer.json"])
def saved(request, tmp_path):
    """Save a result, and return the function that opens it again."""

    def saved(result):
        slide_sequencer.save(result, tmp_path / request.param)
        return lambda: slide_sequencer.open(tmp_path / request.param)

    return saved


def swap(a, b):
    a.rename(spare := a.with_name("spare"))
    b.rename(a)
    spare.rename(b)


def pixels(result):
    return [section.read().copy() for section in result.sections]


def resize(file, factor):
    with Image.open(file) as image:
        resized = image.resize([round(side * factor) for side in image.size])
    resized.save(file)


def test_files_that_swap_names_give_the_same_stack(worked, saved, tmp_path, names_of):
    reopen, before = saved(worked), pixels(worked)
    swap(tmp_path / "slides/s1.bmp", tmp_path / "slides/s5.bmp")
    (tmp_path / "slides/s2.bmp").rename(tmp_path / "slides/last.bmp")
    read = reopen()
    assert (names_of(read), read.is_assessed) == ("s3 s5 - s4 last", True)
    np.testing.assert_array_equal(pixels(read), before)
    assert read.poses[read.sections[1].id].angle == pytest.approx(-99.75)
    assert "s2.bmp (now last.bmp)" in read.series.notices[0]


def test_large_files_with_little_tissue_are_told_apart(tmp_path):
    frame = np.zeros((3 * BLOCKS * BLOCK_BYTES // 2048, 2048), np.uint8)
    prints = set()
    for top in (0, 1000, 3000, len(frame) - 100):
        image = frame.copy()
        image[top : top + 100, 900:1000] = 200
        tifffile.imwrite(tmp_path / "x.tif", image)
        prints.add(fingerprint_like(tmp_path / "x.tif", ""))
    assert len(prints) == 4


def test_grouped_channels_and_zarr_folders_are_followed(saved, tmp_path):
    noise = iter(np.random.default_rng(0).integers(0, 255, (6, 30, 40), np.uint8))
    (folder := tmp_path / "slides").mkdir()
    for name in ("a1_DAPI", "a1_GFP", "a2_DAPI", "a2_GFP"):
        Image.fromarray(next(noise)).save(folder / f"{name}.png")
    reopen = saved(result := Result.as_read(read_series(folder)))
    before = pixels(result)
    swap(folder / "a1_GFP.png", folder / "a2_DAPI.png")
    np.testing.assert_array_equal(pixels(reopen()), before)

    for name in "ab":
        scales = [{"axes": ["y", "x"], "datasets": [{"path": "0"}]}]
        image = zarr.create_group(
            tmp_path / f"zarrs/{name}.zarr", attributes={"multiscales": scales}
        )
        image.create_array("0", data=next(noise))
    reopen = saved(Result.as_read(read_series(tmp_path / "zarrs")))
    swap(tmp_path / "zarrs/a.zarr", tmp_path / "zarrs/b.zarr")
    assert [section.name for section in reopen().sections] == ["b.zarr", "a.zarr"]


def test_other_content_under_a_name_is_told_and_assessed_again(worked, saved, make_folder):
    reopen = saved(worked)
    make_folder(["s2.bmp"])
    read = reopen()
    assert read.series.notices == ("Changed since the work was saved: s2.bmp.",)
    assert (read.arrangement.order, read.is_stale) == (worked.arrangement.order, True)


def test_a_section_whose_file_was_overwritten_leaves_a_gap(worked, saved, tmp_path, names_of):
    reopen = saved(worked)
    (tmp_path / "slides/s4.bmp").replace(tmp_path / "slides/s1.bmp")
    read = reopen()
    assert (names_of(read), read.is_stale) == ("s3 - - s1 s2", True)
    assert read.series.notices[0] == "Missing since the work was saved: s1.bmp."


@pytest.fixture(scope="module")
def sections():
    return sample_sections(6, size=128)


@pytest.fixture
def aligned(sections, tmp_path):
    """An aligned series whose sections lie off centre on their slides."""
    (tmp_path / "slides").mkdir()
    for n, image in enumerate(sections):
        margins = (10 * n, 60 - 10 * n), (70 - 12 * n, 12 * n), (0, 0)
        Image.fromarray(np.pad(image, margins, "edge")).save(tmp_path / f"slides/{n}.png")
    result = slide_sequencer.order(tmp_path / "slides")
    return replace(result, settings=replace(result.settings, aligned=True, pixel_size=2.0))


def tissue(stack):
    """Return each plane's tissue centre from the first one's, and its width, in micrometres."""
    spots = [np.argwhere(stack.read(n).mean(axis=2) < 200) for n in range(stack.shape[0])]
    found = [[*(each.mean(0) - spots[0].mean(0)), len(each) ** 0.5] for each in spots]
    return np.multiply(found, stack.pixel_size)


@pytest.mark.parametrize(("names", "factor"), [("3", 2), ("3", 0.5), ("012345", 2)])
def test_poses_fit_the_same_section_at_another_resolution(aligned, saved, tmp_path, names, factor):
    reopen, expected = saved(aligned), tissue(Stack(aligned))
    for name in names:
        resize(tmp_path / f"slides/{name}.png", factor)
    done = slide_sequencer.export(read := reopen(), tmp_path / "x.ome.tif")
    assert read.series.notices[0].startswith("At another resolution")
    np.testing.assert_allclose(tissue(done.stack), expected, atol=4)
    again = saved(done.stack.result)()
    assert (again.is_assessed, again.series.notices) == (True, ())
    np.testing.assert_allclose(tissue(Stack(again)), expected, atol=4)


@pytest.mark.parametrize("change", ["more glass", "turned"])
def test_another_picture_of_the_same_proportions_is_not_scaled(aligned, saved, tmp_path, change):
    reopen, file = saved(aligned), tmp_path / "slides/1.png"
    image = np.array(Image.open(file))
    rows, columns = np.array(image.shape[:2]) // 4
    wider = np.pad(image, ((rows, rows), (columns, columns), (0, 0)), "edge")
    other = wider if change == "more glass" else image[::-1, ::-1].repeat(2, 0).repeat(2, 1)
    Image.fromarray(other).save(file)
    read = reopen()
    assert read.series.notices == ("Changed since the work was saved: 1.png.",)
    assert ({section.scale for section in read.sections}, read.pixel_size) == ({1}, 2)


def test_regions_follow_their_slide_to_another_resolution(plain, saved):
    slide = plain.sections[0]
    regions = crop(slide, (2, 4, 10, 20), name="left"), crop(slide, (20, 4, 16, 20), name="right")
    reopen = saved(Result.as_read(replace(plain.series, sections=regions)))
    resize(slide.path, 0.5)
    found = [(section.name, section.part.xywh) for section in reopen().sections]
    assert found == [("left", (1, 2, 5, 10)), ("right", (10, 2, 8, 10))]


def test_new_files_are_set_aside_in_an_opened_folder_and_named_in_any(plain, saved, make_folder):
    reopen = saved(plain)
    folder = make_folder(["late.png"])
    read = reopen()
    assert [read.series.by_id[s].name for s in read.arrangement.aside] == ["late.png"]
    assert read.series.notices == ("Not in the saved work, and set aside: late.png.",)

    read = saved(Result.as_read(read_series(sorted(folder.glob("s*")))))()
    assert not read.arrangement.aside
    assert read.series.notices == ("Beside the sections, but not in the saved work: late.png.",)


def test_the_channel_to_order_by_is_known_by_its_name(saved, tmp_path):
    def write(name, channels):
        metadata = {"axes": "CYX", "Channel": {"Name": channels}}
        image = np.full((len(channels), 9, 9), ord(name), np.uint8)
        (tmp_path / "slides").mkdir(exist_ok=True)
        path = tmp_path / f"slides/{name}.ome.tif"
        tifffile.imwrite(path, image, metadata=metadata, photometric="minisblack")

    write("b", ["DAPI", "1"])
    write("c", ["DAPI", "1"])
    result = Result.as_read(read_series(tmp_path / "slides"))
    reopen = saved(replace(result, settings=replace(result.settings, channel=1)))
    write("a", ["GFP", "Cy5", "DAPI", "1"])
    assert reopen().channel_name == "1"


def with_files(table, **files):
    with table.open(newline="") as stream:
        rows = list(csv.DictReader(stream))
    with table.open("w", newline="") as stream:
        writer = csv.DictWriter(stream, rows[0])
        writer.writeheader()
        writer.writerows(row | {"file": files.get(row["name"][:2], row["file"])} for row in rows)


def test_a_path_that_the_user_edited_counts(worked, tmp_path, names_of):
    slide_sequencer.save(worked, table := tmp_path / "order.csv")
    shutil.copy(tmp_path / "slides/s5.bmp", tmp_path / "slides/rescan.bmp")
    with_files(table, s1="slides/rescan.bmp")
    read = slide_sequencer.open(table)
    assert (names_of(read), read.is_stale) == ("s3 rescan - s4 s2", True)


def test_paths_mended_by_the_user_after_a_swap_are_not_swapped_back(worked, tmp_path):
    slide_sequencer.save(worked, table := tmp_path / "order.csv")
    before = pixels(worked)
    swap(tmp_path / "slides/s1.bmp", tmp_path / "slides/s4.bmp")
    with_files(table, s1="slides/s4.bmp", s4="slides/s1.bmp")
    read = slide_sequencer.open(table)
    np.testing.assert_array_equal(pixels(read), before)
    assert (read.is_assessed, read.series.notices) == (True, ())


def test_files_moved_among_the_rows_take_their_flips_along(worked, tmp_path, names_of):
    slide_sequencer.save(worked, table := tmp_path / "order.csv")
    with_files(table, s1="slides/s2.bmp", s2="slides/s1.bmp")
    read = slide_sequencer.open(table)
    assert (names_of(read), read.is_stale) == ("s3 s2 - s4 s1", True)
    assert read.arrangement.hand_poses == worked.arrangement.hand_poses


def calibrated(file, width, height):
    metadata = {"PhysicalSizeX": width, "PhysicalSizeY": height}
    noise = np.random.default_rng(list(file.name.encode())).integers(0, 255, (20, 20), np.uint8)
    tifffile.imwrite(file, noise, metadata=metadata)


def test_a_new_finer_image_makes_the_poses_stale(saved, tmp_path):
    (folder := tmp_path / "slides").mkdir()
    calibrated(folder / "a.ome.tif", 2.0, 2.0)
    calibrated(folder / "b.ome.tif", 2.0, 2.0)
    reopen = saved(slide_sequencer.order(folder))
    assert reopen().is_assessed
    calibrated(folder / "c.ome.tif", 1.0, 1.0)
    assert reopen().is_stale


@pytest.mark.parametrize(("height", "stale"), [(1.0, False), (2.0, True)])
def test_poses_of_version_0_1_0_do_not_fit_pixels_that_are_not_square(tmp_path, height, stale):
    calibrated(tmp_path / "a.ome.tif", 1.0, height)
    (tmp_path / "old.csv").write_text("file,shift_x,written_angle\na.ome.tif,3.0,0.0")
    assert slide_sequencer.open(tmp_path / "old.csv").is_stale == stale
