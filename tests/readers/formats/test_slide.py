import numpy as np
import pytest
import tifffile

pytest.importorskip("openslide")


def test_openslide_levels_and_regions(tmp_path, smooth, only):
    image = smooth(256, 384)
    # OpenSlide goes by a file's content, so a tiled TIFF stands in for a scanner's own format.
    with tifffile.TiffWriter(path := tmp_path / "slide.bif") as file:
        common = {"tile": (64, 64), "metadata": None, "compression": "zlib"}
        file.write(image, resolution=(20_000, 20_000), resolutionunit="centimeter", **common)
        file.write(image[::4, ::4], subfiletype=1, **common)
    section = only(path)
    assert (section.rgb, section.pixel_size) == (True, 0.5)
    assert np.array_equal(section.read(0, np.s_[50:99, 70:200]), image[50:99, 70:200])
    assert np.array_equal(section.read(2, np.s_[5:30, 7:]), image[20:120:4, 28::4])
