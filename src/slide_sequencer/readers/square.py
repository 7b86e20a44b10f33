"""Make pixels square, so that one pixel size holds along both axes."""

from dataclasses import dataclass, replace

import numpy as np

from slide_sequencer.model import Array, Region, Section

#: Sides that differ by less than this share are equal. Scanners calibrate each axis on its own.
TOLERANCE = 0.005
#: Sides that differ by more than this factor are no calibration of a picture.
MOST_STRETCH = 100


@dataclass(frozen=True)
class _StretchedPixels:
    stored: Section
    stretch: tuple[float, float]

    def read(self, level: int, region: Region) -> Array:
        rows, columns = (
            np.minimum((np.arange(axis.start, axis.stop) + 0.5) / factor, size - 1).astype(int)
            for axis, factor, size in zip(
                region, self.stretch, self.stored.level_shape(level), strict=True
            )
        )
        if not (len(rows) and len(columns)):
            return np.zeros((len(rows), len(columns), len(self.stored.channels)), self.stored.dtype)
        under = slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)
        image = self.stored.read(level, under)
        return image.take(rows - rows[0], axis=0).take(columns - columns[0], axis=1)


def with_square_pixels(section: Section, pixel_height: float | None) -> Section:
    """Return a section whose rows or columns are repeated until its pixels are square.

    No value is lost or made up, so measurements and labels keep their meaning.

    Parameters
    ----------
    pixel_height
        Micrometres along y, where the section's `pixel_size` is that along x.
    """
    if not (section.pixel_size and pixel_height):
        return section
    side, longer = sorted((section.pixel_size, pixel_height))
    if not 1 + TOLERANCE < longer / side <= MOST_STRETCH:
        return section
    stretch = pixel_height / side, section.pixel_size / side
    return replace(
        section,
        shape=(round(section.shape[0] * stretch[0]), round(section.shape[1] * stretch[1])),
        content=f"{section.content} stretch={stretch}",
        pixels=_StretchedPixels(section, stretch),
        pixel_size=side,
        stretch=stretch,
    )


def as_stored(section: Section) -> Section:
    """Undo `with_square_pixels`."""
    return section.pixels.stored if isinstance(section.pixels, _StretchedPixels) else section
