"""Blank what is not tissue, and even out the staining, in a section's own pixels."""

import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

import cv2
import numpy as np

from slide_sequencer.model import Array, Region, Section, SectionId
from slide_sequencer.stack.drawing import filled

if TYPE_CHECKING:
    from slide_sequencer.tissue.staining import Tone


class Packed(NamedTuple):
    """A mask or flags, compressed, on a grid that spans a section's whole image."""

    shape: tuple[int, int]
    data: bytes

    @property
    def array(self) -> Array:
        """Its (M, N) uint8 values."""
        return np.frombuffer(zlib.decompress(self.data), np.uint8).reshape(self.shape)


@dataclass(frozen=True)
class Treatment:
    """What is done to the values of one section, before it is laid on the stack.

    Attributes
    ----------
    blank
        The value of the glass in each channel afterwards.
    kept
        For each channel, whether it holds labels and is left as it is.
    tissue
        Is 1 on the tissue, and all else is blanked.
    tone
        Evens the staining.
    """

    blank: tuple[float, ...]
    kept: tuple[bool, ...]
    tissue: Packed | None = None
    tone: "Tone | None" = None

    def reader(
        self, section: Section, level: int, read: Callable[[Region], Array]
    ) -> Callable[[Region], Array]:
        """Return a function like `read`, which reads one level of the section, but treated."""

        def treated(region: Region) -> Array:
            raw = read(region)
            pixels = self.toned(raw)
            if self.tissue:
                inside = _enlarged(self.tissue, np.divide(section.shape, 2**level), region)
                blank = filled(inside.shape, np.array(self.blank).astype(raw.dtype))
                np.copyto(_whole_pixels(blank), _whole_pixels(pixels), where=inside)
                pixels = blank
            return np.where(self.kept, raw, pixels) if any(self.kept) else pixels

        return treated

    def padding(self, raw: Array) -> Array:
        """Return the values beyond the section, given those without treatment."""
        new = np.array(self.blank).astype(raw.dtype) if self.tissue else self.toned(raw)
        return np.where(self.kept, raw, new)

    def toned(self, values: Array) -> Array:
        """Return ``(..., channels)`` values with the staining evened, in their own type."""
        if self.tone is None or values.dtype == bool:
            return values
        if values.dtype == np.uint8 and values.ndim == 3 and values.shape[2] <= 4 and values.size:
            return cv2.LUT(values, _table(self.tone)).reshape(values.shape)
        changed = _in_type(self.tone(values), values.dtype)
        return np.where(self.kept, values, changed) if any(self.kept) else changed


@dataclass(frozen=True)
class Cleaning:
    """The treatment of each section of a stack; get it with `find_cleaning`."""

    tissue_only: bool = False
    even: bool = False
    treatments: Mapping[SectionId, Treatment] = field(default_factory=dict, repr=False)


@lru_cache(maxsize=8)
def _table(tone: "Tone") -> Array:
    return _in_type(tone(np.arange(256, dtype=np.uint8)[None, :, None]), np.dtype(np.uint8))


def _in_type(values: Array, dtype: np.dtype) -> Array:
    if dtype.kind in "iu":
        values = np.rint(values).clip(np.iinfo(dtype).min, np.iinfo(dtype).max)
    return values.astype(dtype)


def _enlarged(tissue: Packed, shape: Array, region: Region) -> Array:
    """Return a region of a mask that is stretched over `shape`, with a smooth outline.

    A pixel's verdict does not depend on the region that it is asked for in.
    """
    mask = tissue.array.astype(np.float32)
    if shape.max() > 1.5 * max(mask.shape):
        mask = cv2.GaussianBlur(mask, (0, 0), 0.7)
    rows, columns = (
        ((np.arange(axis.start, axis.stop) + 0.5) * size / full - 0.5).clip(0, size - 1)
        for axis, size, full in zip(region, mask.shape, shape, strict=True)
    )
    top = int(rows[0])
    wide = np.ascontiguousarray(_rows_at(mask[top : int(rows[-1]) + 2].T, columns).T)
    # In parts that fit the processor's cache.
    parts = np.array_split(rows - top, min(len(rows), 1 + len(rows) * len(columns) // 2**18))
    return np.concatenate([_rows_at(wide, part) >= 0.5 for part in parts])


def _rows_at(values: Array, places: Array) -> Array:
    """Interpolate linearly between the rows of an array."""
    before = places.astype(int)
    low, high = values[before], values[np.minimum(before + 1, len(values) - 1)]
    return low + (high - low) * (places % 1).astype(np.float32)[:, None]


def _whole_pixels(image: Array) -> Array:
    """View each pixel as one value, which NumPy copies several times faster than its channels."""
    return np.ascontiguousarray(image).view(f"V{image[0, 0].nbytes}")[..., 0]
