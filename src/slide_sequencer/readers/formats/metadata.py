"""Conventions that several formats share."""

import math
import re
from collections.abc import Mapping
from pathlib import Path

from slide_sequencer.model import Array

_MICROMETRES = {
    "pm": 1e-6, "picometer": 1e-6, "å": 1e-4, "angstrom": 1e-4, "nm": 1e-3, "nanometer": 1e-3,
    "um": 1.0, "µm": 1.0, "μm": 1.0, "\\u00b5m": 1.0, "micron": 1.0, "micrometer": 1.0,
    "mm": 1e3, "millimeter": 1e3, "cm": 1e4, "centimeter": 1e4, "m": 1e6, "meter": 1e6,
}  # fmt: skip
MICROMETRES_PER_INCH = 25_400
#: How Bio-Formats, the library behind QuPath and Fiji, signs its files.
BIO_FORMATS = "OME Bio-Formats"
#: Screens, cameras and printers state up to this many dots an inch, whatever the picture shows.
PRINT_DPI = 610
_ASSOCIATED = re.compile(
    r"(^|.*[-#:] *)(slide ?)?(label|macro|overview|thumbnail|preview)( mask)?( ?image)?",
    re.IGNORECASE,
)


def micrometres(length: float | str | None, unit: str | None) -> float | None:
    """Convert a length; it is unknown if its unit is, as ``pixel`` is."""
    name = str(unit).lower().replace("metre", "meter").removesuffix("s")
    return float(length) * _MICROMETRES[name] if length and name in _MICROMETRES else None


def size_from_dpi(dpi: float) -> float | None:
    """Return the micrometres per pixel, or None for a value meant for a screen or printer."""
    if not dpi > 0:
        return None
    size = MICROMETRES_PER_INCH / dpi
    measured = dpi > PRINT_DPI or any(math.isclose(size, s, rel_tol=1e-4) for s in (50, 100, 200))
    return size if measured else None


def doubtful_dpi(across: float, down: float) -> float | None:
    """Return a resolution that an image editor may have chosen, as opposed to a measured one."""
    if not (0 < across < math.inf and math.isclose(across, down, rel_tol=1e-3)):
        return None
    # PNG states whole pixels a metre. Multiples of 127 dpi are round numbers of micrometres.
    dpi = round(across)
    chosen = size_from_dpi(across) is None or (dpi % 100 == 0 and dpi % 127 != 0)
    return (dpi or None) if chosen else None


def stamp(path: Path) -> str:
    """Return a text that changes whenever a file does."""
    status = path.stat()
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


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
    """Sort the axes of a file, apart from rows and columns, by what they mean here.

    Parameters
    ----------
    sizes
        The length of each axis, by its letter, slowest first.
    frames, channels, scenes
        The letters that mean these. All other axes count as time, and are projected.
    """

    def __init__(self, sizes: Mapping[str, int], *, frames: str, channels: str, scenes: str = ""):
        self._sizes = sizes
        times = [axis for axis in sizes if axis not in {*frames, *channels, *scenes}]
        self._roles = [
            {axis: size for axis, size in sizes.items() if axis in set(role)}
            for role in (frames, times, channels, scenes)
        ]
        counts = (math.prod(role.values()) for role in self._roles)
        self.frames, self.times, self.channels, self.scenes = counts

    def index(self, frame: int, time: int, channel: int = 0, scene: int = 0) -> dict[str, int]:
        """Return the index of a plane along each axis."""
        found = {}
        for role, flat in zip(self._roles, (frame, time, channel, scene), strict=True):
            for axis, size in reversed(role.items()):
                flat, found[axis] = divmod(flat, size)
        return found

    def number(self, frame: int, time: int, channel: int = 0, scene: int = 0) -> int:
        """Return the place of a plane among all, counted in the order in which they are stored."""
        index, number = self.index(frame, time, channel, scene), 0
        for axis, size in self._sizes.items():
            number = number * size + index[axis]
        return number
