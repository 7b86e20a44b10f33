import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL.PngImagePlugin import PngInfo

from slide_sequencer.model import Arrangement, InputError, Work
from slide_sequencer.readers import (
    OUTPUT_MARK,
    add_sections,
    is_readable,
    limits,
    list_images,
    read_series,
    reopen,
)

OBLONG = {"PhysicalSizeX": 2, "PhysicalSizeY": 3}


def names(series):
    return [section.name for section in series.sections]


def test_all_names_load_in_natural_order(tmp_path, save):
    expected = ["=1+1.tif", "a.b (2) [x].png", "é&.png", "s1.tif", "S2.TIF", "s10.tif", "切片.jpg"]
    for name in reversed(expected):
        save(name)
    series = read_series(tmp_path)
    assert names(series) == expected
    assert (series.name, series.folders, series.notices) == (tmp_path.name, (tmp_path,), ())
    assert names(read_series([tmp_path / name for name in reversed(expected)])) == expected


def test_system_files_notes_and_own_outputs_are_not_sections(tmp_path, save, noise):
    images = [save("s1.png"), save("s2.png")]
    for name in ("._s1.tif", ".DS_Store", "Thumbs.db", "notes.txt", "s1.xml", "order.csv"):
        (tmp_path / name).write_text("x")
    stack = save("stack.ome.tif", noise(5, 8, 8), metadata={"axes": "ZYX"}, software=OUTPUT_MARK)
    (mark := PngInfo()).add_text("Software", f"{OUTPUT_MARK} 1.0")
    save("sheet.png", pnginfo=mark)
    for source in (tmp_path, list(tmp_path.iterdir())):
        assert names(read_series(source)) == ["s1.png", "s2.png"]
    assert len(read_series(stack)) == 5
    for image in images:
        image.unlink()
    assert len(read_series(tmp_path)) == 5


def test_an_exported_folder_opens_but_does_not_join_its_sources(tmp_path, save):
    for name in ("a/s1.png", "b/s2.png", "out/0001_s1.png", "out/0002_s2.png"):
        save(name)
    (tmp_path / "out" / "export.record.txt").touch()
    assert names(read_series(tmp_path)) == ["s1.png", "s2.png"]
    assert names(read_series(tmp_path / "out")) == ["0001_s1.png", "0002_s2.png"]


def test_an_exported_stack_does_not_change_which_folders_are_opened(tmp_path, save, noise):
    expected = [save("a/s1.png"), save("b/s2.png")]
    save("a/masks/s1.png")
    for name in ("stack.tif", "a/stack.tif"):
        save(name, noise(5, 8, 8))
        (tmp_path / f"{name}.record.txt").touch()
    assert list_images(tmp_path) == expected
    assert list_images(tmp_path / "a") == expected[:1]


def test_subfolders_beside_images_are_named_but_not_opened(tmp_path, save):
    save("s1.png"), save("masks/s1.png")
    series = read_series(tmp_path)
    assert names(series) == ["s1.png"]
    assert "masks" in series.notices[0]


def test_every_image_that_is_left_out_is_named(tmp_path, save):
    left_out = ["deep/a/b/c/d/s1.png", "s2.tif.bak", "s3", "stack.tif"]
    for name in ("s1.png", *left_out):
        save(name)
    for name in ("s4.psd", "notes.txt", "stack.tif.record.txt", "empty/notes.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("x")
    series = read_series(tmp_path)
    assert names(series) == ["s1.png"]
    named = [notice.split(": ")[1] for notice in series.notices]
    assert named == ["deep.", "s2.tif.bak, s3, s4.psd.", "stack.tif."]
    assert "s4.psd" in read_series([tmp_path / "s1.png", tmp_path / "s4.psd"]).notices[0]
    with pytest.raises(InputError, match="not opened: a/b/c/d"):
        read_series(tmp_path / "deep")
    save("deep/x/s1.png")
    assert "a/b/c/d" in read_series(tmp_path / "deep").notices[0]


def test_content_is_the_same_in_another_process(tmp_path, save):
    save("s1_DAPI.tif"), save("s1_GFP.tif"), save("s2.ome.tif", metadata=OBLONG)
    code = (
        f"import slide_sequencer as s; print([x.content for x in s.open(r'{tmp_path}').sections])"
    )
    other = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    before = [section.content for section in read_series(tmp_path).sections]
    assert other.stdout.strip() == str(before)
    os.utime(save("s1_GFP.tif"), (0, 0))
    after = [section.content for section in read_series(tmp_path).sections]
    assert [a == b for a, b in zip(after, before, strict=True)] == [False, True]


def test_a_label_saved_beside_its_slide_is_left_out(tmp_path, save):
    for name in ("s1.tif", "s1_label.jpg", "s1-Macro.png", "s2_thumbnail.png"):
        save(name)
    assert names(read_series(tmp_path)) == ["s1.tif", "s2_thumbnail.png"]


@pytest.mark.parametrize("suffix", ["png", "jpg", "bmp", "tif"])
@pytest.mark.parametrize("share", [0, 0.002, 0.6])
def test_a_truncated_file_is_set_aside_and_the_rest_load(tmp_path, save, noise, suffix, share):
    save("good.png")
    path = save(f"bad.{suffix}", noise(100, 100))
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    series = read_series(tmp_path)
    bad, good = series.sections
    assert ("empty" if share == 0 else "incomplete" if share > 0.5 else "damaged") in bad.problem
    assert Arrangement.as_read(series).order == (good.id,)
    assert f"bad.{suffix}" in series.notices[0]
    with pytest.raises(InputError, match=f"bad.{suffix}"):
        bad.read()


def test_damage_within_a_file_is_named_on_reading(save, noise, only):
    path = save("bad.png", noise(100, 100))
    data = path.read_bytes()
    path.write_bytes(data[:500] + bytes(500) + data[1000:])
    with pytest.raises(InputError, match=r"bad\.png.*damaged"):
        only(path).read()


def test_no_image_gives_a_clear_message(tmp_path):
    with pytest.raises(InputError, match="no image"):
        read_series([])
    with pytest.raises(InputError, match="no image in"):
        read_series(tmp_path)
    with pytest.raises(InputError, match=r"gone\.tif does not exist"):
        read_series(tmp_path / "gone.tif")
    (tmp_path / "text.png").write_text("This is no picture.")
    with pytest.raises(InputError, match=r"text\.png.*not an image"):
        read_series(tmp_path)


def test_the_same_name_in_two_folders_makes_two_sections(tmp_path, save):
    save("day1/scans/s1.png"), save("day2/scans/s1.png"), save("day2/scans/s2.png")
    for source in (tmp_path, [tmp_path / "day2", tmp_path / "day1", tmp_path / "day1"]):
        series = read_series(source)
        assert names(series) == ["day1/scans/s1.png", "day2/scans/s1.png", "s2.png"]
        assert len(series.by_id) == 3


def test_added_sections_keep_the_old_names_and_are_not_repeated(tmp_path, save):
    first = read_series(save("a/s1.png"))
    save("b/s1.png")
    both = add_sections(first, read_series(tmp_path).sections)
    assert names(both) == ["s1.png", "b/s1.png"]
    assert names(add_sections(first, read_series(tmp_path / "b").sections)) == names(both)


def test_a_stack_is_a_series_alone_and_one_projected_section_among_others(tmp_path, save, noise):
    stack = noise(5, 10, 12)
    path = save("s1.tif", stack, imagej=True, metadata={"axes": "ZYX", "spacing": 4, "unit": "um"})
    alone = read_series(path)
    assert [str(s.part) for s in alone.sections] == [f"frame={i}" for i in range(5)]
    assert np.array_equal([s.read()[..., 0] for s in alone.sections], stack)
    assert (alone.name, alone.spacing) == ("s1", 4)
    save("s2.tif", noise(5, 10, 12))
    together = read_series(tmp_path)
    assert (len(together), together.spacing) == (2, None)
    assert np.array_equal(together.sections[0].read()[..., 0], stack.max(axis=0))
    assert "projected" in together.notices[0]


def test_unknown_and_oblong_pixels_are_reported(tmp_path, save):
    save("a.ome.tif", metadata=OBLONG)
    save("b.png")
    oblong, unknown = read_series(tmp_path).notices
    assert "not square" in oblong
    assert "a.ome.tif" in oblong
    assert "b.png" in unknown


def test_reopen_rebuilds_the_listed_sections_in_their_order(save, noise):
    sections = [
        *read_series(save("z.tif", noise(5, 9, 9))).sections[::-2],
        *read_series(save("a.png")).sections,
    ]
    again = reopen((section.path, section.part) for section in sections)
    assert list(again.sections) == sections
    assert all(
        np.array_equal(a.read(), b.read()) for a, b in zip(again.sections, sections, strict=True)
    )


@pytest.mark.parametrize(
    ("part", "cause"),
    [
        ("frame=5", "no frame=5"),
        ("scene=1", "no scene=1"),
        ("frame=-1", "not understood"),
        ("page=1", "not understood"),
        ("xywh=1,2,3", "not understood"),
        ("xywh=50,0,5,5", "outside"),
        ("xywh=0,0,5,5&outline=1,2,3", "not understood"),
        ("channels=", "not understood"),
        ("channels=a:", "no channel file"),
        ("channels=a:z.tif,b:gone.tif", "gone.tif"),
    ],
)
def test_reopen_names_a_part_that_the_file_does_not_hold(save, noise, part, cause):
    (section,) = reopen([(save("z.tif", noise(5, 9, 9)), part)]).sections
    assert cause in section.problem
    assert str(section.part) == part


def test_reopen_keeps_a_missing_file_and_refuses_a_repeat(save, only):
    section = only(save("a.png"))
    with pytest.raises(InputError, match=r"a\.png is listed more than once"):
        reopen([(section.path, "")] * 2)
    section.path.unlink()
    (missing,) = reopen([(section.path, "")]).sections
    assert (missing.id, missing.problem) == (section.id, "the file is missing")
    with pytest.raises(InputError, match=r"a\.png: the file is missing"):
        section.read()


def test_too_many_sections_are_refused(tmp_path, save, noise, monkeypatch):
    monkeypatch.setattr(limits, "MAX_SECTIONS", 4)
    files = [save(f"s{i}.png") for i in range(5)]
    heard = []
    for source in (files, noise(5, 8, 8), save("z/stack.tif", noise(5, 8, 8))):
        with pytest.raises(InputError, match="the limit is 4"):
            read_series(source, work=Work(progress=lambda *step: heard.append(step)))
    assert heard == [("Opening", 0, 1), ("Opening", 1, 1)]


def test_a_missing_extra_gives_the_install_command(tmp_path, monkeypatch):
    monkeypatch.delitem(sys.modules, "slide_sequencer.readers.formats.nikon", raising=False)
    monkeypatch.setitem(sys.modules, "nd2", None)
    (tmp_path / "a.nd2").write_bytes(b"data")
    with pytest.raises(InputError, match=r'pip install "napari-slide-sequencer\[nd2\]"'):
        read_series(tmp_path)


def test_the_preview_in_an_unsupported_slide_is_not_opened(tmp_path, save):
    save("slide.vsi"), save("_slide_/stack1/preview.tif")
    with pytest.raises(InputError, match=r"slide\.vsi: its pixels are missing.*_slide_"):
        read_series(tmp_path)


def test_is_readable_and_list_images_go_by_name(tmp_path, save):
    (tmp_path / "empty").mkdir()
    path = save("scans/s1.PNG")
    assert [is_readable(p) for p in (path, path.parent, tmp_path)] == [True] * 3
    assert [is_readable(tmp_path / p) for p in ("empty", "a.csv", "._a.tif")] == [False] * 3
    assert (list_images(tmp_path), list_images(tmp_path / "gone")) == ([path], [])


def test_sections_can_be_pickled_and_read_by_many_threads(save, noise):
    stack = noise(6, 96, 96)
    series = read_series(save("z.tif", stack, tile=(16, 16), compression="zlib"))
    copies = pickle.loads(pickle.dumps(series.sections))
    with ThreadPoolExecutor(8) as pool:
        planes = list(pool.map(lambda section: section.read()[..., 0], copies * 10))
    assert np.array_equal(planes, np.tile(stack, (10, 1, 1)))


def test_files_are_not_kept_open(tmp_path, save):
    psutil = pytest.importorskip("psutil")
    for index in range(40):
        save(f"s{index}.tif", tile=(16, 16)), save(f"s{index}.png"), save(f"s{index}.jpg")
    assert {section.read().shape for section in read_series(tmp_path).sections} == {(12, 16, 1)}
    assert not [file for file in psutil.Process().open_files() if str(tmp_path) in file.path]


def test_small_pictures_need_no_heavy_import_and_no_disk_cache(tmp_path, save):
    save("a.jpg"), save("b.png")
    script = (
        "import sys; from slide_sequencer.readers import preview, read_series;"
        "[preview(section) for section in read_series(sys.argv[1]).sections];"
        "print(*{'tifffile', 'zarr', 'diskcache', 'scipy', 'skimage', 'dask'} & set(sys.modules))"
    )
    assert not subprocess.check_output([sys.executable, "-c", script, tmp_path]).strip()


def test_a_broken_file_beside_a_stack_leaves_it_a_series(tmp_path, save, noise):
    save("stack.tif", noise(5, 12, 16))
    (tmp_path / "empty.tif").touch()
    assert [str(s.part) for s in read_series(tmp_path).sections] == [
        "",
        *(f"frame={n}" for n in range(5)),
    ]
