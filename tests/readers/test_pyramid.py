import os
import tracemalloc

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st

from slide_sequencer.model import InputError
from slide_sequencer.readers import cache, preview, pyramid, read_series, resize
from slide_sequencer.readers.formats import raster, tiff


def block_mean(image, level):
    step = 2**level
    padded = np.pad(image, [(0, -size % step) for size in image.shape[:2]] + [(0, 0)], "edge")
    return padded.reshape(len(padded) // step, step, -1, step, image.shape[2]).mean(axis=(1, 3))


@pytest.fixture
def reads(monkeypatch):
    """The level and region of everything that is decoded from a PNG, JPEG or TIFF."""
    seen = []
    for reader in (raster.FileReader, tiff.FileReader):

        def read(self, *where, original=reader.read):
            seen.append(where[3:])
            return original(self, *where)

        monkeypatch.setattr(reader, "read", read)
    return seen


@given(
    shape=st.tuples(st.integers(1, 70), st.integers(1, 70), st.integers(1, 6)),
    level=st.integers(0, 7),
    dtype=st.sampled_from(["u1", "i1", "u2", "i4", "f2", "f4"]),
    data=st.data(),
)
def test_every_level_and_region_is_the_mean_of_its_pixels(shape, level, dtype, data):
    image = np.random.default_rng(0).integers(0, 120, shape).astype(dtype)
    (section,) = read_series([image], channel_axis=2).sections
    bounds = [
        data.draw(st.lists(st.integers(0, n), min_size=2, max_size=2))
        for n in section.level_shape(level)
    ]
    region = tuple(slice(*sorted(pair)) for pair in bounds)
    found = section.read(level, region)
    assert found.dtype == dtype
    np.testing.assert_allclose(found, block_mean(image.astype(float), level)[region], atol=0.51)


@pytest.mark.parametrize("step", [2, 3, 4])
def test_the_levels_of_a_stored_pyramid_line_up(tmp_path, smooth, only, reads, step):
    image = smooth(701, 903)
    with tifffile.TiffWriter(tmp_path / "slide.ome.tif") as file:
        file.write(image, subifds=2, tile=(64, 64))
        for factor in (step, step**2):
            rows, columns = 701 // factor, 903 // factor
            level = resize(image[: rows * factor, : columns * factor], (rows, columns))
            file.write(level, subfiletype=1, tile=(64, 64))
    section = only(tmp_path / "slide.ome.tif")
    for level in range(5):
        expected = block_mean(image, level)
        assert section.read(level).shape == expected.shape
        part = np.s_[9:40, 11:50]
        assert np.abs(section.read(level, part) - expected[part]).mean() < (4 if step == 3 else 0.6)
    assert reads[-1][0] == 2


def test_a_region_decodes_only_its_tiles(save, noise, only):
    image = noise(256, 256)
    path = save("a.tif", image, tile=(64, 64), compression="zlib")
    with tifffile.TiffFile(path) as file:
        offsets = file.pages.first.dataoffsets
    with path.open("r+b") as file:
        for offset in offsets[:5] + offsets[7:]:
            file.seek(offset)
            file.write(bytes(50))
    section = only(path)
    assert np.array_equal(section.read(0, np.s_[70:120, 90:150])[..., 0], image[70:120, 90:150])
    with pytest.raises(InputError, match="damaged"):
        section.read()


def test_jpeg_is_decoded_at_reduced_size(save, smooth, only, reads):
    image = smooth(803, 1001)
    section = only(save("a.jpg", image, quality=95))
    for level in range(5):
        assert np.abs(section.read(level) - block_mean(image, level)).mean() < 4
    assert [level for level, _ in reads] == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("name", "options", "decodes"),
    [("a.png", {}, 1), ("a.jpg", {}, 1), ("a.tif", {"compression": "zlib", "rowsperstrip": 16}, 4)],
)
def test_a_flat_file_is_decoded_once_for_all_its_tiles(
    save, smooth, only, reads, name, options, decodes
):
    section = only(save(name, smooth(500, 500), **options))
    tiles = [
        [section.read(0, np.s_[y : y + 100, x : x + 100]) for x in range(0, 500, 100)]
        for y in range(0, 500, 100)
    ]
    assert np.array_equal(np.vstack([np.hstack(row) for row in tiles]), section.read())
    assert len(reads) == decodes


@pytest.mark.parametrize("options", [{}, {"compression": "zlib"}, {"tile": (256, 256)}])
def test_a_flat_tiff_is_reduced_piece_by_piece(save, only, monkeypatch, options):
    monkeypatch.setattr(pyramid, "PIECE_VALUES", 2**18)
    image = np.repeat(np.arange(8192) // 32, 1024).astype(np.uint8).reshape(8192, 1024)
    section = only(save("a.tif", image, **options))
    preview(only(save("b.tif", image[::-1], **options)))  # imports what is needed
    tracemalloc.start()
    small = preview(section, 256)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.array_equal(small[:, 0, 0], np.arange(256))
    assert peak < image.nbytes / 3


@pytest.fixture
def large(save, monkeypatch):
    """Write a picture of one value that counts as large."""
    monkeypatch.setattr(cache, "LARGE_PIXELS", 1000)
    return lambda value: save("large.bmp", np.full((40, 2100), value, np.uint8))


def test_reduced_copies_of_a_large_file_come_from_disk(large, only, reads, forget):
    path = large(7)
    preview(only(path))
    forget()
    assert (
        preview(only(path)).min() == preview(only(path), 800).min() == only(path).read(3).min() == 7
    )
    assert len(reads) == 1


def test_a_changed_file_is_read_again(large, only):
    path = large(7)
    old, status = only(path), path.stat()
    preview(old)
    os.utime(large(9), ns=(status.st_atime_ns, status.st_mtime_ns + 10**9))
    assert preview(only(path)).min() == old.read().min() == 9


def test_a_file_that_changes_its_size_while_open_is_named(save, noise, only):
    section = only(save("a.tif"))
    save("a.tif", noise(30, 30))
    with pytest.raises(InputError, match=r"a\.tif: it has changed"):
        section.read()
