import struct
import zlib

import imagecodecs
import numpy as np
import pytest
from PIL import Image, ImageOps

from slide_sequencer.model import InputError
from slide_sequencer.readers import read_series
from slide_sequencer.readers.formats import raster


@pytest.mark.parametrize(
    ("suffix", "mode", "shown"),
    [
        *[
            (s, m, shown)
            for s in ("png", "bmp", "tif")
            for m, shown in (("1", "L"), ("L", "L"), ("P", "RGB"), ("RGB", "RGB"))
        ],
        ("png", "RGBA", "RGB"),
        ("tif", "RGBA", "RGB"),
        ("png", "LA", "L"),
        ("tif", "LA", "L"),
        ("tif", "CMYK", "RGB"),
        ("jpg", "CMYK", "RGB"),
        ("jpg", "L", "L"),
    ],
)
def test_every_mode_reads_as_it_is_shown(save, smooth, only, monkeypatch, suffix, mode, shown):
    monkeypatch.setattr(raster, "COPY_PIXELS", 500)
    path = save(f"a.{suffix}", Image.fromarray(smooth(41, 50)).convert(mode))
    section = only(path)
    with Image.open(path) as image:
        assert np.array_equal(section.read(), np.atleast_3d(image.convert(shown)))
    assert section.rgb == (shown == "RGB")
    assert len(section.channels) == len(shown)


@pytest.mark.parametrize(("stored", "kept"), [(1, 1), (2, 1), (3, 3), (4, 3)])
def test_16_bit_png_keeps_its_values(tmp_path, noise, only, stored, kept):
    image = noise(9, 11, stored, dtype=np.uint16) * 257 + 1
    image[..., kept:] = 65535
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(image))
    section = only(tmp_path / "a.png")
    assert section.dtype == np.uint16
    assert np.array_equal(section.read(), image[..., :kept])


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_applied(save, smooth, only, suffix, orientation):
    (exif := Image.Exif())[0x0112] = orientation
    path = save(f"a.{suffix}", Image.fromarray(smooth(48, 80)), exif=exif)
    with path.open("rb") as file, Image.open(file) as image:
        shown = ImageOps.exif_transpose(image)
    section = only(path)
    assert section.shape == shown.size[::-1]
    assert np.array_equal(section.read(0, np.s_[3:20, 5:40]), np.asarray(shown)[3:20, 5:40])
    assert np.abs(section.read(1) - np.asarray(shown.reduce(2), float)).mean() < 3


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("hidden", [0, 255])
@pytest.mark.parametrize(
    ("glass", "cut_out", "expected"),
    [(225, False, 225), (12, False, 12), (225, True, 255), (12, True, 0)],
)
def test_transparent_pixels_are_background(
    save, noise, only, suffix, hidden, glass, cut_out, expected
):
    image = np.full((200, 200, 4), glass, np.uint8)
    image[60:140, 60:140] = noise(80, 80, 1) // 4 + (100 if glass > 128 else 20)
    visible = np.s_[60:140, 60:140] if cut_out else np.s_[11:171, 31:]
    image[..., 3] = 0
    image[visible][..., 3] = 255
    clear = image[..., 3] == 0
    image[clear, :3] = hidden
    section = only(save(f"a.{suffix}", image))
    flat = np.where(clear[..., None], np.uint8(expected), image[..., :3])
    assert np.array_equal(section.read(), flat)
    assert np.abs(section.read(2) - read_series([flat]).sections[0].read(2).astype(int)).max() <= 1


@pytest.mark.parametrize("suffix", ["png", "jpg", "bmp", "tif"])
@pytest.mark.parametrize(("dpi", "size"), [(72, None), (96, None), (300, None), (2540, 10)])
def test_a_screen_resolution_is_no_pixel_size(save, only, suffix, dpi, size):
    section = only(save(f"a.{suffix}", Image.new("L", (9, 9)), dpi=(dpi, dpi)))
    assert section.pixel_size == pytest.approx(size)


@pytest.mark.parametrize(("real", "named"), [("png", "jpg"), ("jpg", "tif"), ("tif", "png")])
def test_a_wrong_suffix_does_no_harm(save, only, real, named):
    path = save(f"a.{real}")
    pixels = only(path).read()
    assert np.array_equal(only(path.rename(path.with_suffix(f".{named}"))).read(), pixels)


def test_data_after_the_end_of_a_jpeg_is_no_damage(save, only):
    path = save("a.jpg")
    pixels = only(path).read()
    path.write_bytes(path.read_bytes() + b"a camera's own trailer")
    assert np.array_equal(only(path).read(), pixels)


def test_a_slide_beyond_pillows_own_limit_loads(save, smooth, only, monkeypatch):
    paths = [save(f"a.{suffix}", smooth(200, 200)) for suffix in ("png", "jpg", "bmp")]
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 5000)
    monkeypatch.setattr(raster, "COPY_PIXELS", 1000)
    assert {only(path).read().shape for path in paths} == {(200, 200, 3)}
    assert Image.MAX_IMAGE_PIXELS == 5000


def test_a_header_beyond_the_limit_is_refused_by_name(save):
    path = save("huge.png")
    data = path.read_bytes()
    header = b"IHDR" + struct.pack(">II", 100_000, 100_000) + data[24:29]
    path.write_bytes(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])
    with pytest.raises(
        InputError, match=r"huge\.png: it claims 100,000 × 100,000 pixels; the limit"
    ):
        read_series(path)


@pytest.mark.parametrize("suffix", ["jfif", "GIF", "webp", "avif", "ppm"])
def test_other_pictures_simply_open(tmp_path, smooth, only, suffix):
    Image.fromarray(image := smooth(40, 50)).save(tmp_path / f"a.{suffix}", quality=95)
    assert np.abs(only(tmp_path).read() - image.astype(int)).mean() < 4


@pytest.mark.parametrize("suffix", ["gif", "png", "webp"])
def test_an_animation_is_a_stack(tmp_path, noise, suffix):
    first, *rest = map(Image.fromarray, stack := noise(3, 20, 30))
    first.save(tmp_path / f"a.{suffix}", save_all=True, append_images=rest, lossless=True)
    assert np.array_equal([s.read()[..., 0] for s in read_series(tmp_path).sections], stack)


def test_a_16_bit_pgm_keeps_its_values(tmp_path, noise, only):
    Image.fromarray(image := noise(9, 12, dtype=np.uint16) * 200).save(tmp_path / "a.pgm")
    assert np.array_equal(only(tmp_path).read()[..., 0], image)
