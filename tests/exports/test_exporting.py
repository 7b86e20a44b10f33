import errno
import os
import subprocess
import sys
import tracemalloc
from dataclasses import replace
from pathlib import Path

import nibabel
import numpy as np
import pytest
import tifffile
import zarr
from PIL import Image

from slide_sequencer import __version__, export
from slide_sequencer.exports import Export, streaming
from slide_sequencer.exports.formats import FORMATS
from slide_sequencer.model import Cancelled, InputError, Result
from slide_sequencer.ordering import assess
from slide_sequencer.readers import read_series
from slide_sequencer.saving import read_table, write_table

OUTPUTS = {name: "out" + "".join(entry.suffixes[:1]) for name, entry in FORMATS.items()}
EACH_FORMAT = pytest.mark.parametrize("format", [name for name in FORMATS if name != "table"])


@pytest.fixture
def plain(plain):
    """With the sizes that a mesh needs."""
    return replace(plain, settings=replace(plain.settings, pixel_size=2, thickness=5))


def reverse(result):
    order = result.arrangement.order[::-1]
    return replace(result, arrangement=replace(result.arrangement, order=order))


@EACH_FORMAT
def test_an_export_comes_with_its_table_and_record(plain, worked, tmp_path, format):
    result = replace(reverse(plain), run=worked.run)
    out, table, record = export(result, tmp_path / OUTPUTS[format], format=format).paths
    assert out.exists()
    assert read_table(table).arrangement == result.arrangement
    text = record.read_text("utf-8")
    for fact in (f"sequencer {__version__}", "Solver: som", "restarts = 3", "Seed: 7"):
        assert fact in text


@EACH_FORMAT
def test_an_export_among_the_images_is_no_section(plain, tmp_path, format):
    export(plain, tmp_path / "slides" / OUTPUTS[format].replace("pdf", "png"), format=format)
    assert read_series(tmp_path / "slides").sections == plain.series.sections
    assert read_series((tmp_path / "slides").iterdir()).sections == plain.series.sections


@EACH_FORMAT
def test_an_earlier_export_is_replaced_only_when_asked(plain, tmp_path, contents, format):
    out = tmp_path / OUTPUTS[format]
    export(plain, out, format=format)
    before = contents(tmp_path)
    with pytest.raises(InputError, match="--overwrite"):
        export(reverse(plain), out, format=format)
    assert contents(tmp_path) == before
    _, table, _ = export(reverse(plain), out, format=format, overwrite=True).paths
    assert read_table(table).arrangement == reverse(plain).arrangement
    assert len(contents(tmp_path)) == len(before)


@EACH_FORMAT
@pytest.mark.parametrize("failure", ["cancel", "full disk", "vanished source"])
def test_a_failed_export_changes_nothing(plain, tmp_path, contents, format, failure):
    out = tmp_path / OUTPUTS[format]
    export(plain, out, format=format)
    (tmp_path / "slides").rename(tmp_path / "unread")  # so that no cache holds the pixels
    result = reverse(Result.as_read(read_series(tmp_path / "unread")))
    result = replace(result, settings=plain.settings)
    if failure == "vanished source":
        result.sections[3].path.unlink()
    elif format in ("mesh", "features"):
        result = assess(result)  # so that the failure comes while writing
    before = contents(tmp_path)

    def progress(step, done, total):
        if done and failure != "vanished source":
            raise Cancelled if failure == "cancel" else OSError(errno.ENOSPC, "No space left")

    expected, message = {
        "cancel": (Cancelled, None),
        "full disk": (InputError, "out.* cannot be written: No space left"),
        "vanished source": (InputError, "s2.bmp"),
    }[failure]
    with pytest.raises(expected, match=message):
        export(result, out, format=format, overwrite=True, progress=progress)
    assert contents(tmp_path) == before


def test_a_killed_export_leaves_nothing_that_looks_finished(plain, tmp_path, contents):
    export(reverse(plain), tmp_path / "out.ome.tif")
    before = contents(tmp_path)
    script = """if True:
        import os, slide_sequencer
        slide_sequencer.export(
            "slides", "out.ome.tif", overwrite=True,
            progress=lambda step, done, total: (step, done) == ("Exporting", 3) and os._exit(9),
        )"""
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == 9
    after = contents(tmp_path)
    [leftover] = after.keys() - before.keys()
    assert (leftover.name[0], leftover.suffix) == (".", ".partial")
    assert {path: after[path] for path in before} == before


def test_a_source_is_never_overwritten(make_folder, tmp_path, contents):
    result = Result.as_read(read_series(make_folder(["a.tif", "b.png"])))
    (tmp_path / "link.tif").hardlink_to(tmp_path / "slides" / "a.tif")
    before = contents(tmp_path)
    for name, format in [
        ("slides/a.tif", None),
        ("slides/../slides/b.png", None),
        ("link.tif", None),
        ("slides", "files"),
        (".", "sections"),
    ]:
        with pytest.raises(InputError, match="source image"):
            export(result, tmp_path / name, format=format, overwrite=True)
    assert contents(tmp_path) == before


def test_a_scan_that_the_series_leaves_out_is_not_overwritten(make_folder):
    folder = make_folder(["a.tif", "b.tif"])
    result = Result.as_read(read_series(folder / "a.tif"))
    with pytest.raises(InputError, match="not an earlier export"):
        export(result, folder / "b.tif", overwrite=True)
    for _ in range(2):
        export(result, folder / "stack.tif", overwrite=True)


def test_an_opened_export_is_a_source(plain, tmp_path):
    export(plain, tmp_path / "x.zarr")
    result = Result.as_read(read_series(tmp_path / "x.zarr"))
    for name in ("x.zarr", "x.zarr/0/y.ome.tif"):
        with pytest.raises(InputError, match="source image"):
            Export(result, tmp_path / name)


def test_only_an_empty_folder_or_an_export_is_filled(plain, tmp_path):
    (tmp_path / "empty").mkdir()
    export(plain, tmp_path / "empty", format="files")
    (tmp_path / "thesis").mkdir()
    (tmp_path / "thesis" / "draft.txt").touch()
    with pytest.raises(InputError, match="not an earlier export"):
        export(plain, tmp_path / "thesis", format="files", overwrite=True)


@pytest.mark.parametrize("format", ["ome-tiff", "quicknii"])
def test_an_edited_table_survives_the_next_export(plain, tmp_path, format):
    out = tmp_path / OUTPUTS[format]
    _, table, _ = export(plain, out, format=format).paths
    write_table(reverse(plain), table)
    edited = table.read_bytes()
    for _ in range(2):
        export(plain, out, format=format, overwrite=True)
    assert [kept.read_bytes() for kept in table.parent.glob("*.earlier-*.csv")] == [edited]


def test_what_the_user_put_into_an_export_survives(plain, tmp_path):
    export(plain, out := tmp_path / "out", format="quicknii")
    (out / "quicknii.json").write_text("anchored")
    (out / "notes.txt").write_text("mine")
    again = Export(plain, out, format="quicknii")
    again.write(overwrite=True)
    assert (out / "quicknii.earlier-1.json").read_text() == "anchored"
    assert (out / "notes.txt").read_text() == "mine"
    assert "quicknii.earlier-1.json" in again.notes[-1]


@pytest.mark.parametrize("other", ["scan", "labels", ".git"])
def test_only_an_untouched_zarr_export_is_replaced(plain, tmp_path, contents, other):
    out = tmp_path / "x.ome.zarr"
    if other == "scan":
        zarr.create_group(out).create_array("0", data=np.ones((4, 4)))
    else:
        if other == "labels":
            export(plain, out)
        (out / other).mkdir(parents=True)
    before = contents(tmp_path)
    with pytest.raises(InputError, match="holds other data"):
        export(plain, out, overwrite=True)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["x.ome.tif", "x.nii", "x.nii.gz", "x.pdf", "x.png", "x.csv"])
@pytest.mark.parametrize("was_ours", [False, True])
def test_overwrite_refuses_other_files_by_name(plain, tmp_path, contents, name, was_ours):
    out = tmp_path / name
    if was_ours:
        export(plain, out)
    if "nii" in name:
        nibabel.save(nibabel.Nifti1Image(np.ones((2, 2, 2)), np.eye(4)), out)
    elif "csv" in name:
        out.write_text("animal,weight\n1,20\n")
    else:
        Image.new("RGB", (8, 8)).save(out)
    before = contents(tmp_path)
    with pytest.raises(InputError, match=f"{name} .*is not an"):
        export(plain, out, overwrite=True)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["x.tif.order.csv", "x.tif.record.txt"])
def test_overwrite_refuses_other_files_in_the_place_of_the_table_or_record(plain, tmp_path, name):
    (tmp_path / name).write_text("my notes")
    with pytest.raises(InputError, match=f"{name} .*is not"):
        export(plain, tmp_path / "x.tif", overwrite=True)


@pytest.mark.parametrize("name", ["x.nii", "x.nii.gz", "x.png", "x.tif"])
def test_an_export_is_known_without_its_record(plain, tmp_path, name):
    out, _, record = export(plain, tmp_path / name).paths
    earlier = out.read_bytes()
    record.unlink()
    export(reverse(plain), out, overwrite=True)
    assert out.read_bytes() != earlier


@pytest.mark.parametrize("format", ["ome-tiff", "ome-zarr", "sections"])
@pytest.mark.parametrize("locked", range(3))
@pytest.mark.parametrize("earlier", [False, True])
def test_a_locked_file_leaves_all_three_as_they_were(
    plain, tmp_path, contents, monkeypatch, format, locked, earlier
):
    checked = Export(reverse(plain), tmp_path / OUTPUTS[format], format=format)
    if earlier:
        export(plain, checked.out, format=format)
        checked.table.write_bytes(checked.table.read_bytes() + b"\n")
    before, path = contents(tmp_path), checked.paths[locked]

    def move(source, target, move=os.replace):
        if path in (Path(source), Path(target)):
            raise PermissionError(errno.EACCES, "Access is denied")
        move(source, target)

    monkeypatch.setattr(os, "replace", move)
    monkeypatch.setattr(os, "rename", move)
    with pytest.raises(InputError, match=f"{path.name} cannot be written: Access is denied"):
        checked.write(overwrite=True)
    assert contents(tmp_path) == before


@pytest.mark.skipif(sys.platform != "win32", reason="only Windows locks open files")
@pytest.mark.parametrize("format", ["ome-tiff", "sections"])
@pytest.mark.parametrize("held", [1, 2])
def test_a_file_that_is_open_on_windows_stops_the_export(plain, tmp_path, contents, format, held):
    paths = export(plain, tmp_path / OUTPUTS[format], format=format).paths
    before = contents(tmp_path)
    with paths[held].open("rb"), pytest.raises(InputError, match="close it there"):
        export(reverse(plain), paths[0], format=format, overwrite=True)
    assert contents(tmp_path) == before


def test_a_sections_folder_holds_only_sections(plain, tmp_path):
    export(plain, out := tmp_path / "out", format="files")
    _, table, _ = export(plain, out, format="sections", overwrite=True).paths
    assert sorted(f.name for f in out.iterdir()) == [f"000{n}_s{n}.ome.tif" for n in range(1, 6)]
    assert read_table(table).arrangement == plain.arrangement


def test_the_working_folder_is_not_replaced(plain, tmp_path, monkeypatch):
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    with pytest.raises(InputError, match="in use"):
        export(plain, ".", format="files")


def test_promotion_and_resampling_are_recorded(tmp_path):
    images = [np.ones((9, 9), np.uint8), np.ones((9, 9), np.uint16)]
    result = Result.as_read(read_series(images, pixel_size=[1, 2]))
    text = export(result, tmp_path / "x.ome.tif").paths[2].read_text("utf-8")
    assert "uint8 values are stored unchanged as uint16" in text
    assert "2 µm are resampled to 1 µm" in text


@pytest.mark.parametrize(
    ("name", "format", "message"),
    [
        ("x.jpg", None, "does not tell the format"),
        ("x.tif", "zip", "no format 'zip'"),
        ("x.tif", "nifti", "must end in .nii"),
        ("x.ome.tif", "imagej", "Leave out .ome"),
    ],
)
def test_the_name_must_suit_the_format(plain, tmp_path, name, format, message):
    with pytest.raises(InputError, match=message):
        Export(plain, tmp_path / name, format=format)


def test_the_estimate_is_close(tmp_path):
    data = np.random.default_rng(0).integers(0, 255, (3, 300, 300), np.uint8)
    checked = Export(Result.as_read(read_series(data)), tmp_path / "x.ome.tif")
    assert checked.write()[0].stat().st_size == pytest.approx(checked.size, rel=0.1)


def test_a_plane_is_never_held_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(streaming, "BAND_BYTES", 2**20)
    monkeypatch.setattr(streaming, "SPOOL_BYTES", 2**18)
    plane = np.zeros((60_000, 600), np.uint8)
    tifffile.imwrite(tmp_path / "long.tif", plane, tile=(512, 512), compression="zlib")
    checked = Export(Result.as_read(read_series(tmp_path / "long.tif")), tmp_path / "x.nii.gz")
    tracemalloc.start()
    checked.write()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < plane.nbytes / 3
