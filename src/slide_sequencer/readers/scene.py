"""What the reader of a format provides."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from slide_sequencer.model import Array, Channel, Region
from slide_sequencer.model.channels import unnamed

#: How the software field begins in the stacks, sheets and plots that this program writes.
OUTPUT_MARK = "napari-slide-sequencer"

RGB = (Channel("red", "#ff0000"), Channel("green", "#00ff00"), Channel("blue", "#0000ff"))
_HEX = re.compile("#[0-9a-f]{6}", re.IGNORECASE)


@dataclass(frozen=True)
class Level:
    """One resolution that a file offers.

    Attributes
    ----------
    band
        How many whole rows must be decoded to get at any of their pixels: the strip's height,
        or all rows for a PNG. It is 0 where any region can be read on its own.
    """

    shape: tuple[int, int]
    band: int = 0


@dataclass(frozen=True)
class Scene:
    """One image in a file.

    Attributes
    ----------
    levels
        Finest first.
    alpha
        Whether reading gives opacity after the `channels`.
    frames, times
        The planes along z, and along time and any other axis.
    focus
        Whether the frames are known to be focal planes of one section.
    pixel_size, pixel_height, spacing
        Micrometres along x, y and z.
    dpi
        As in `Section`.
    stack
        Where the frames are only some of a stack that is spread over files, what names the stack.
    entire
        Whether this is such a stack as a whole. These scenes come last.
    revision
        Changes with the pixels, in a format where the file's own time of change does not.
    """

    levels: tuple[Level, ...]
    dtype: np.dtype[Any]
    channels: tuple[Channel, ...]
    alpha: bool = False
    frames: int = 1
    times: int = 1
    focus: bool = False
    pixel_size: float | None = None
    pixel_height: float | None = None
    spacing: float | None = None
    dpi: float | None = None
    name: str = ""
    stack: str = ""
    entire: bool = False
    revision: str = ""

    @property
    def shape(self) -> tuple[int, int]:
        return self.levels[0].shape

    @property
    def rgb(self) -> bool:
        return self.channels == RGB


class Reader:
    """The header of one file, and the way to its pixels; made from a path, and thread-safe.

    Attributes
    ----------
    paged
        Whether the scenes are the pages of one stack, which differ in size or type.
    software
        What wrote the file.
    slide
        In a format that spreads one slide over several files, the same for all of them.
    linked
        The files and folders that the file refers to by name; in a set, itself among them.
    left_out
        The names of images in the file that are no scenes, apart from those known as labels.
    missing
        The names of linked files without which some planes are blank.
    """

    scenes: Sequence[Scene]
    paged = False
    software = ""
    slide = ""
    linked: Sequence[Path] = ()
    left_out: Sequence[str] = ()
    missing: Sequence[str] = ()

    def read(self, scene: int, frame: int, time: int, level: int, region: Region) -> Array:
        """Return ``(rows, columns, channels)`` from one of the scene's own `levels`."""
        raise NotImplementedError

    def color_profile(self, scene: int) -> bytes | None:
        """Return the ICC profile that the file holds for a scene, if any."""
        return None


def name_channels(
    count: int, stated: Iterable[tuple[str | None, str | None]] = (), *, colour: Sequence[bool] = ()
) -> tuple[Channel, ...]:
    """Return a file's channels, with the names and colours that it states, or else numbers.

    Parameters
    ----------
    colour
        For each of the `count` channels, whether it is a colour picture, which makes three.
    """
    if count == 1 and any(colour):
        return RGB
    known = dict(enumerate(stated))
    channels = []
    for index in range(count):
        name, color = known.get(index, (None, None))
        name = str(name or "").strip() or unnamed(index)
        if colour and colour[index]:
            channels += [Channel(f"{name} {primary.name}", primary.color) for primary in RGB]
        else:
            channels.append(
                Channel(name, color.lower() if color and _HEX.fullmatch(color) else None)
            )
    primaries = [channel.name.lower() for channel in channels] == [c.name for c in RGB]
    return RGB if primaries else tuple(channels)


def hex_color(components: Iterable[Any]) -> str:
    """Return red, green and blue from 0 to 255 as ``#rrggbb``."""
    return "#" + bytes(int(component) for component in components).hex()
