"""Conventions that several formats share."""

import math
import re
from collections.abc import Mapping, Sequence

import numpy as np

from slide_sequencer.model import Array

_MICROMETRES = {
    "pm": 1e-6, "picometer": 1e-6, "å": 1e-4, "angstrom": 1e-4, "nm": 1e-3, "nanometer": 1e-3,
    "um": 1.0, "µm": 1.0, "μm": 1.0, "\\u00b5m": 1.0, "micron": 1.0, "micrometer": 1.0,
    "mm": 1e3, "millimeter": 1e3, "cm": 1e4, "centimeter": 1e4, "m": 1e6, "meter": 1e6,
}  # fmt: skip
#: Screens, cameras and printers state up to this many dots an inch, whatever the picture shows.
PRINT_DPI = 610
_ASSOCIATED = re.compile(
    r"(^|.*[-#:] *)(slide ?)?(label|macro|overview|thumbnail|preview)( ?image)?", re.IGNORECASE
)


def micrometres(length: float | str | None, unit: str | None) -> float | None:
    """Convert a length; it is unknown if its unit is, as ``pixel`` is."""
    name = str(unit).lower().replace("metre", "meter").removesuffix("s")
    return float(length) * _MICROMETRES[name] if length and name in _MICROMETRES else None


def size_from_dpi(dpi: float) -> float | None:
    """Return the micrometres per pixel, or None for a value meant for a screen or printer."""
    if not dpi > 0:
        return None
    size = 25_400 / dpi
    measured = dpi > PRINT_DPI or any(math.isclose(size, s, rel_tol=1e-4) for s in (50, 100, 200))
    return size if measured else None


def is_associated(name: str) -> bool:
    """Return whether an image's name marks it as a slide's label or overview."""
    return bool(_ASSOCIATED.fullmatch(name.strip()))


def upright(image: Array, orientation: int) -> Array:
    """Return a view of an image as its EXIF or TIFF orientation says that it is to be shown."""
    if orientation in (5, 6, 7, 8):
        image = image.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        image = image[:, ::-1]
    return image[::-1] if orientation in (3, 4, 7, 8) else image


class Axes:
    """Sort the axes of a file, apart from rows and columns, into frames, channels and times.

    Parameters
    ----------
    sizes
        The length of each axis, by name.
    frames, channels
        The names that mean these. All other axes are projected, as time is.
    """

    def __init__(self, sizes: Mapping[str, int], *, frames: Sequence[str], channels: Sequence[str]):
        self._frames = {axis: size for axis, size in sizes.items() if axis in frames}
        self._channels = {axis: size for axis, size in sizes.items() if axis in channels}
        self._times = {a: n for a, n in sizes.items() if a not in frames and a not in channels}
        self.frames = math.prod(self._frames.values())
        self.channels = math.prod(self._channels.values())
        self.times = math.prod(self._times.values())

    def index(self, frame: int, time: int, channel: int) -> dict[str, int]:
        """Return the index along each axis."""
        return {
            axis: int(index)
            for sizes, flat in (
                (self._frames, frame),
                (self._times, time),
                (self._channels, channel),
            )
            for axis, index in zip(
                sizes, np.unravel_index(flat, tuple(sizes.values())), strict=True
            )
        }
