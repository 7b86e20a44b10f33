import os
import sys
from dataclasses import replace

import pytest

from slide_sequencer import export, save
from slide_sequencer.exports import FORMATS

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions")
EACH_FORMAT = pytest.mark.parametrize("format", FORMATS)


@pytest.fixture
def plain(plain):
    """With the sizes that a mesh needs."""
    return replace(plain, settings=replace(plain.settings, pixel_size=2, thickness=5))


@pytest.fixture(autouse=True)
def _usual_umask():
    earlier = os.umask(0o022)
    yield
    os.umask(earlier)


def others(paths):
    """Return the rights that the group and everybody else have to each."""
    return {path.stat().st_mode & 0o077 for path in paths}


def reverse(result):
    order = result.arrangement.order[::-1]
    return replace(result, arrangement=replace(result.arrangement, order=order))


def export_as(format, result, folder, **options):
    return export(result, folder / FORMATS[format].named("out"), format=format, **options).paths


@EACH_FORMAT
def test_an_export_is_as_open_as_any_new_file(plain, tmp_path, format):
    assert others(export_as(format, plain, tmp_path)) <= {0o044, 0o055}


@EACH_FORMAT
def test_a_private_export_stays_private_throughout(plain, tmp_path, format):
    out, *companions = export_as(format, plain, tmp_path)
    out.chmod(0o700 if out.is_dir() else 0o600)
    for path in companions:
        if path.parent != out:
            path.chmod(0o600)
    seen = set()

    def progress(*_):
        seen.update(others(tmp_path.glob(".*.partial")))

    export_as(format, reverse(plain), tmp_path, overwrite=True, progress=progress)
    assert seen == others(tmp_path.glob("out*")) == {0}


@pytest.mark.parametrize("format", ["sections", "files", "quicknii", "ome-zarr"])
def test_an_empty_private_folder_stays_private(plain, tmp_path, format):
    (tmp_path / FORMATS[format].named("out")).mkdir(0o700)
    export_as(format, plain, tmp_path)
    assert others(tmp_path.glob("out*")) == {0}


def test_private_files_in_a_folder_stay_private_under_new_names(plain, tmp_path):
    out = export_as("files", plain, tmp_path)[0]
    (out / "0001_s1.bmp").chmod(0o600)
    export_as("files", reverse(plain), tmp_path, overwrite=True)
    assert others([out / "0005_s1.bmp"]) == {0}


@EACH_FORMAT
@pytest.mark.parametrize("private", ["file", "folder"])
def test_an_export_of_private_images_is_private(plain, tmp_path, format, private):
    source = plain.sections[2].path
    source.chmod(0o600) if private == "file" else source.parent.chmod(0o700)
    out = export_as(format, plain, tmp_path)[0]
    assert others([*tmp_path.glob("out*"), *out.glob("*.bmp")]) == {0}


@pytest.mark.parametrize("name", ["order.csv", "a.sequencer.json"])
def test_a_save_and_the_copy_that_it_keeps_have_the_earlier_permissions(plain, tmp_path, name):
    save(plain, path := tmp_path / name)
    path.chmod(0o640)
    if os.geteuid() == 0:
        os.chown(path, -1, 4321)
    group = path.stat().st_gid
    kept = save(reverse(plain), path)
    assert others([path, kept]) == {0o040}
    assert path.stat().st_gid == kept.stat().st_gid == group
