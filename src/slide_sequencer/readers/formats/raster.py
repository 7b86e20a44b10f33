"""PNG, JPEG, BMP, GIF and their like, which can only be decoded whole."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import imagecodecs
import numpy as np
from PIL import (
    BmpImagePlugin,
    ExifTags,
    Image,
    ImageFile,
    JpegImagePlugin,
    PngImagePlugin,
    UnidentifiedImageError,
)

from slide_sequencer.model import Array, InputError, Region
from slide_sequencer.model.section import level_shape
from slide_sequencer.readers.formats import CONVERT
from slide_sequencer.readers.formats.metadata import doubtful_dpi, size_from_dpi, upright
from slide_sequencer.readers.limits import check_scene
from slide_sequencer.readers.scene import RGB, Level, Reader, Scene, name_channels

#: Slides come in these, at sizes that Pillow would refuse. `check_scene` has our own limit.
_KINDS = (JpegImagePlugin.JpegImageFile, PngImagePlugin.PngImageFile, BmpImagePlugin.BmpImageFile)
_OTHER_KINDS = ("GIF", "WEBP", "AVIF", "PPM")
_ENDINGS = {"GIF": b";", "JPEG": b"\xff\xd9", "PNG": b"IEND\xaeB`\x82"}
#: JPEG decodes at a half, a quarter and an eighth of its size.
JPEG_LEVELS = 4
#: Pixels are copied out of Pillow in pieces of this many, since a copy briefly exists twice.
COPY_PIXELS = 2**22

_limit_lock = threading.Lock()


class FileReader(Reader):
    """Reads with Pillow, except for the pixels of a PNG, which Pillow would cut to 8 bits."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with path.open("rb") as file:
            image = _open(file)
            self._format = image.format
            self._orientation = _orientation(image)
            self._profile = image.info.get("icc_profile")
            self.software = str(image.info.get("Software", ""))
            self._frames = getattr(image, "n_frames", 1)
            self.scenes = [self._describe(image)]
            check_scene(self.scenes[0])
            complete = _looks_complete(file, str(image.format))
        if not complete:  # either cut short, which decoding will tell, or followed by other data
            self.read(0, 0, 0, len(self.scenes[0].levels) - 1, (slice(None), slice(None)))

    @property
    def _is_still_png(self) -> bool:
        return self._format == "PNG" and self._frames == 1

    def _describe(self, image: ImageFile.ImageFile) -> Scene:
        rows, columns = image.size if self._orientation in (5, 6, 7, 8) else image.size[::-1]
        count = JPEG_LEVELS if image.format == "JPEG" else 1
        levels = range(min(count, min(image.size).bit_length()))
        shapes = [level_shape((rows, columns), level) for level in levels]
        stored = str(image.tile[0].args) if self._is_still_png else image.mode
        grey = stored.startswith(("1", "L", "I", "F"))
        dtype = "f4" if stored == "F" else "u2" if ";16" in stored or stored == "I" else "u1"
        width, height = image.info.get("dpi", (0, 0))
        return Scene(
            tuple(Level(shape, band=shape[0]) for shape in shapes),
            np.dtype(dtype),
            name_channels(1) if grey else RGB,
            alpha=image.has_transparency_data,
            frames=self._frames,
            dpi=doubtful_dpi(float(width), float(height)),
            pixel_size=size_from_dpi(float(width)),
            pixel_height=size_from_dpi(float(height)),
        )

    def color_profile(self, scene: int) -> bytes | None:
        return self._profile

    def read(self, scene: int, frame: int, time: int, level: int, region: Region) -> Array:
        if self._is_still_png:
            pixels = imagecodecs.png_decode(self._path.read_bytes())
        else:
            with self._path.open("rb") as file:
                (image := _open(file)).seek(frame)
                pixels = self._decode(image, level)
        return upright(np.atleast_3d(pixels), self._orientation)[region]

    def _decode(self, image: ImageFile.ImageFile, level: int) -> Array:
        if level:
            image.draft(None, (image.width >> level, image.height >> level))
        (scene,) = self.scenes
        if scene.dtype != np.uint8:
            return np.asarray(image).astype(scene.dtype)
        mode = ("RGB" if scene.rgb else "L") + "A" * scene.alpha
        rows = max(1, COPY_PIXELS // image.width)
        if rows >= image.height:
            return np.asarray(image if image.mode == mode else image.convert(mode))
        pixels = np.empty((image.height, image.width, len(mode)), np.uint8)
        for top in range(0, image.height, rows):
            piece = image.crop((0, top, image.width, min(top + rows, image.height)))
            pixels[top : top + rows] = np.atleast_3d(np.asarray(piece.convert(mode)))
        return pixels


@contextmanager
def _without_pillows_limit() -> Iterator[None]:
    """Lift it for no longer than a header is parsed, as the whole process shares it."""
    with _limit_lock:
        limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
        try:
            yield
        finally:
            Image.MAX_IMAGE_PIXELS = limit


def _open(file: BinaryIO) -> ImageFile.ImageFile:
    file.read(1)  # Wait for a slow disk outside the lock.
    for kind in _KINDS:
        try:
            file.seek(0)
            with _without_pillows_limit():
                return kind(file)
        except SyntaxError as error:
            if str(error).startswith("cannot handle"):
                raise InputError(f"this kind of JPEG is not supported; {CONVERT}") from error
    with suppress(UnidentifiedImageError):
        image = Image.open(file)
        if image.format not in _OTHER_KINDS:
            raise InputError(f"it is a {image.format} file, which is not supported; {CONVERT}")
        return image
    raise InputError("the file is damaged or is not an image")


def _looks_complete(file: BinaryIO, kind: str) -> bool:
    size = file.seek(0, os.SEEK_END)
    if kind in _ENDINGS:
        file.seek(size - len(_ENDINGS[kind]))
        return file.read() == _ENDINGS[kind]
    file.seek(2)  # a BMP states its size here
    return kind == "BMP" and int.from_bytes(file.read(4), "little") <= size


def _orientation(image: ImageFile.ImageFile) -> int:
    if "exif" not in image.info:
        return 1
    exif = Image.Exif()  # `getexif` would decode a PNG
    with suppress(SyntaxError):
        exif.load(image.info["exif"])
    return int(exif.get(ExifTags.Base.Orientation, 1))
