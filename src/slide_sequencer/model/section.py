"""Sections and the series that holds them."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from slide_sequencer.model.channels import Channel, channel_places, common_channels
from slide_sequencer.model.part import WHOLE, Part

Array = NDArray[Any]
SectionId = str
Region = tuple[slice, slice]
"""Rows and columns, in the pixels of the level that is read."""


def level_shape(shape: tuple[int, int], level: int) -> tuple[int, int]:
    """Return rows and columns at a level: the full size over ``2 ** level``, rounded up."""
    return -(-shape[0] >> level), -(-shape[1] >> level)


def level_for(shape: tuple[int, int], side: int) -> int:
    """Return the coarsest level whose longer side has at least `side` pixels."""
    return max(0, (max(shape) // side).bit_length() - 1)


class Pixels(Protocol):
    """Where a section's pixels come from. Implementations are picklable and thread-safe."""

    def read(self, level: int, region: Region) -> Array:
        """Return ``(rows, columns, channels)`` for a region with explicit, valid bounds."""
        ...


@dataclass(frozen=True)
class Section:
    """One slice of tissue: a file, a frame or scene of a file, or a region of a slide.

    Attributes
    ----------
    id
        Identity, unique in the series, which no edit changes.
    name
        What the user sees; unique in the series.
    shape
        Rows and columns at full resolution.
    rgb
        Whether the three channels are red, green and blue.
    content
        A key that changes whenever the pixels do, and is the same in another process.
    path, part
        The source, as in the order table. Arrays have no path.
    pixel_size
        Micrometres per pixel, or None if unknown. Pixels are square.
    dpi
        A resolution tag that a scanner or just as well an image editor may have written.
    stretch
        Pixels of the section for each of its source, along rows and columns. It is above 1
        along one axis where the source's pixels are not square.
    scale
        A factor on its size in the stack. It is other than 1 where saved work finds a section at
        another resolution than before, and no calibration says so.
    problem
        Why the section cannot be read; empty if it can.
    """

    id: SectionId
    name: str
    shape: tuple[int, int]
    dtype: np.dtype[Any]
    channels: tuple[Channel, ...]
    rgb: bool
    content: str
    pixels: Pixels = field(compare=False, repr=False)
    path: Path | None = None
    part: Part = WHOLE
    pixel_size: float | None = None
    dpi: float | None = None
    stretch: tuple[float, float] = (1.0, 1.0)
    scale: float = 1.0
    problem: str = ""

    def level_shape(self, level: int) -> tuple[int, int]:
        """Rows and columns at a level: the full size over ``2 ** level``, rounded up."""
        return level_shape(self.shape, level)

    def level_for(self, side: int) -> int:
        """Return the coarsest level whose longer side has at least `side` pixels."""
        return level_for(self.shape, side)

    def read(self, level: int = 0, region: Region = (slice(None), slice(None))) -> Array:
        """Return ``(rows, columns, channels)`` in the source's type; do not write to it.

        Every level from 0 up exists, whatever the file holds.

        Raises
        ------
        InputError
            If the source cannot be read.
        """
        rows, columns = (
            slice(*axis.indices(size)[:2])
            for axis, size in zip(region, self.level_shape(level), strict=True)
        )
        return self.pixels.read(level, (rows, columns))


@dataclass(frozen=True)
class Series:
    """The sections of one specimen, in input order, unreadable ones included.

    Attributes
    ----------
    spacing
        Micrometres between sections, where the source states it.
    notices
        What the user should know about how the input was read.
    folders
        The folders that were opened whole, which may gain files later.
    """

    name: str
    sections: tuple[Section, ...]
    spacing: float | None = None
    notices: tuple[str, ...] = ()
    folders: tuple[Path, ...] = ()

    def __len__(self) -> int:
        return len(self.sections)

    @cached_property
    def by_id(self) -> dict[SectionId, Section]:
        """The sections by identity."""
        return {section.id: section for section in self.sections}

    @cached_property
    def channels(self) -> tuple[Channel, ...]:
        """The channels of all sections, each name once, whatever the input order."""
        readable = sorted((s for s in self.sections if not s.problem), key=lambda s: s.id)
        colour = any(section.rgb for section in readable)
        # A grey picture among colour ones is no further channel.
        return common_channels(s.channels for s in readable if not colour or len(s.channels) > 1)

    @cached_property
    def paths(self) -> frozenset[Path | None]:
        """The `Section.path` of all sections."""
        return frozenset(section.path for section in self.sections)

    @cached_property
    def is_grouped(self) -> bool:
        """Whether some sections take their channels from several files."""
        return any(section.part.channels for section in self.sections)

    @cached_property
    def is_split(self) -> bool:
        """Whether some sections are regions of a slide."""
        return any(section.part.xywh for section in self.sections)

    def find_channel(self, name: str) -> int | None:
        """Return the place in `channels` of a name or, failing that, of a number from 1."""
        names = [channel.name.casefold() for channel in self.channels]
        numbers = [str(place + 1) for place in range(len(names))]
        wanted = name.strip().casefold()
        return next((known.index(wanted) for known in (names, numbers) if wanted in known), None)

    def channel_in(self, section: Section, channel: int | None) -> int | None:
        """Return which of a section's own channels is `channels[channel]`.

        It is None, which stands for all, if `channel` is or if the section lacks that channel.
        """
        if channel is None:
            return None
        places = channel_places(section.channels, self.channels)
        return places.index(channel) if channel in places else None

    @cached_property
    def pixel_size(self) -> float | None:
        """The finest known pixel size, which is that of the stack."""
        return min((s.pixel_size for s in self.sections if s.pixel_size), default=None)

    def scale(self, section: Section) -> float:
        """Stack pixels per pixel of `section`; its own `scale` where its size is unknown."""
        own, finest = section.pixel_size, self.pixel_size
        return section.scale * (own / finest if own and finest else 1.0)
