"""JPEG 2000, MRC and Olympus OIF, and sound files that cannot be read."""

import imagecodecs
import mrcfile
import numpy as np
import pytest
import tifffile
from PIL import Image

from slide_sequencer.model import InputError
from slide_sequencer.readers import linked_files, read_series


@pytest.mark.parametrize("container", ["jp2", "j2k"])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.int16])
@pytest.mark.parametrize("channels", [1, 2, 3, 5])
def test_jpeg_2000_keeps_its_values(tmp_path, noise, only, container, dtype, channels):
    image = noise(40, 50, channels, dtype=dtype) * dtype(1 if dtype is np.uint8 else 99)
    data = imagecodecs.jpeg2k_encode(image, codecformat=container, reversible=True, planar=False)
    (path := tmp_path / f"a.{container}").write_bytes(data)
    section = only(path)
    assert (section.dtype, section.rgb) == (dtype, channels == 3)
    assert np.array_equal(section.read(0, np.s_[3:, :9]), image[3:, :9])
    path.write_bytes(data[: len(data) // 2])
    with pytest.raises(InputError, match="incomplete"):
        read_series(path)


@pytest.mark.parametrize("shape", [(256, 384), (201, 333)])
def test_every_level_of_jpeg_2000_shows_the_picture(tmp_path, smooth, only, shape):
    Image.fromarray(image := smooth(*shape)).save(tmp_path / "a.jp2")
    section, (flat,) = only(tmp_path), read_series([image]).sections
    for level in range(3):
        assert np.abs(section.read(level) - flat.read(level).astype(int)).mean() < 5


def test_an_mrc_stack_is_a_calibrated_series(tmp_path, noise):
    mrcfile.write(tmp_path / "a.mrc", data := noise(3, 9, 12, dtype="f4"), voxel_size=(40, 40, 500))
    series = read_series(tmp_path / "a.mrc")
    assert np.array_equal(
        [s.read(0, np.s_[2:, :5])[..., 0] for s in series.sections], data[:, 2:, :5]
    )
    assert (series.pixel_size, series.spacing) == pytest.approx((0.004, 0.05))
    for size in (0, 1):
        mrcfile.write(tmp_path / f"{size}.mrc", data[0], voxel_size=size)
        assert read_series(tmp_path / f"{size}.mrc").pixel_size is None


def test_an_oif_file_gives_its_planes_and_its_folder_is_no_series(tmp_path, save, noise):
    pytest.importorskip("oiffile")
    stack = noise(3, 9, 12, 2, dtype=np.uint16)
    for z, c in np.ndindex(3, 2):
        save(f"a.oif.files/s_C00{c + 1}Z00{z + 1}.tif", stack[z, ..., c])
    settings = (
        '[ProfileSaveInfo]\nName="a"\nVersion="1.2"\n'
        '[Axis 3 Parameters Common]\nInterval=4000\nPixUnit="nm"\n'
        '[Channel 1 Parameters]\nCH Name="CH1"\n[Channel 2 Parameters]\nCH Name="TD1"\n'
        '[Reference Image Parameter]\nWidthConvertValue=0.5\nWidthUnit="um"\n'
    )
    (tmp_path / "a.oif").write_text(settings, "utf-16", newline="\r\n")
    for source in (tmp_path, list(tmp_path.iterdir())):
        series = read_series(source)
        assert np.array_equal([section.read() for section in series.sections], stack)
        assert (series.pixel_size, series.spacing, series.notices) == (0.5, 4, ())
    assert [channel.name for channel in series.channels] == ["CH1", "TD1"]
    assert linked_files(series.sections[0]) == [tmp_path / "a.oif.files"]


def test_sound_files_that_cannot_be_read_are_not_called_damaged(tmp_path, save, noise):
    deep = imagecodecs.jpeg8_encode(noise(16, 16, dtype=np.uint16), bitspersample=12)
    (tmp_path / "deep.jpg").write_bytes(deep)
    Image.fromarray(noise(16, 16)).save(tmp_path / "targa.png", format="TGA")
    with tifffile.TiffFile(save("jbig.tif", compression="zlib"), mode="r+") as file:
        file.pages.first.tags["Compression"].overwrite(tifffile.COMPRESSION.JBIG)
    save("good.png")
    problems = [section.problem for section in read_series(tmp_path).sections if section.problem]
    assert ["not supported" in text and "damaged" not in text for text in problems] == [True] * 3
