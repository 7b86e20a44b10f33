"""JPEG 2000: whole through imagecodecs, which keeps every bit, and reduced through Pillow."""

import mmap
import struct
from contextlib import suppress
from pathlib import Path

import imagecodecs
import numpy as np
from PIL.Jpeg2KImagePlugin import Jpeg2KImageFile

from slide_sequencer.model import Array, InputError, Region
from slide_sequencer.model.section import level_shape
from slide_sequencer.readers.scene import RGB, Level, Reader, Scene, name_channels

#: The markers that start the size, start the coding style, and end the pixels (ISO 15444-1, A.2).
_SIZE, _STYLE, _END = b"\xff\x4f\xff\x51", b"\xff\x52", b"\xff\xd9"


class FileReader(Reader):
    """Neither library tells the type of the values without decoding them, so the header is read."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            if (start := data.find(_SIZE)) < 0:
                raise InputError("the file is damaged or is not an image")
            if data.rfind(_END) < start:
                raise InputError("the file is incomplete")
            length, right, bottom, left, top, count, depth = struct.unpack_from(
                ">H2x4I16xHB", data, start + len(_SIZE)
            )
            # Only this box, which says what each component is, makes a fourth one opacity.
            alpha = count == 4 and depth == 7 and data.find(b"cdef", 0, start) >= 0
            halvings = data[data.find(_STYLE, start + length) + 9]
        mode = ""
        with suppress(SyntaxError), Jpeg2KImageFile(path) as image:
            mode = image.mode
        bits, kind = (depth & 0x7F) + 1, "i" if depth & 0x80 else "u"
        dtype = np.dtype(f"{kind}{1 if bits <= 8 else 2 if bits <= 16 else 4}")
        shape = bottom - top, right - left
        # Pillow gives 8 bits, and fails at a reduction whose size it rounds down.
        self._steps = [0] + [
            step
            for step in range(1, halvings + 1)
            if (depth, left, top) == (7, 0, 0)
            and mode in ("L", "RGB")
            and level_shape(shape, step) == tuple((size + 2**step // 2) >> step for size in shape)
        ]
        colour = mode == "P" or count == 3 or alpha
        shapes = (level_shape(shape, step) for step in self._steps)
        self.scenes = [
            Scene(
                tuple(Level(own, band=own[0]) for own in shapes),
                dtype,
                RGB if colour else name_channels(count),
                alpha=alpha,
            )
        ]

    def read(self, scene: int, frame: int, time: int, level: int, region: Region) -> Array:
        if not level:
            pixels = imagecodecs.jpeg2k_decode(self._path.read_bytes(), planar=False)
            return np.atleast_3d(pixels)[region]
        with Jpeg2KImageFile(self._path) as image:
            image.reduce = self._steps[level]
            image.load()
            return np.atleast_3d(np.asarray(image))[region]
