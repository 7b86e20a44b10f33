"""The largest input that is accepted."""

import math

from slide_sequencer.model import InputError
from slide_sequencer.readers.scene import Scene

#: The longest series, in electron microscopy, have some tens of thousands of sections.
MAX_SECTIONS = 50_000
#: The longest series that has been ordered or aligned. Memory grows by about 0.15 MB a section.
MAX_ORDERED = 10_000
#: 500,000 pixels square. A whole glass slide at 40x has a tenth of this.
MAX_PIXELS = 250_000_000_000
#: 45,000 pixels square, for images that can only be decoded whole, such as PNG and JPEG.
MAX_WHOLE_PIXELS = 2_025_000_000
#: Highly multiplexed and spectral images have up to a few hundred.
MAX_CHANNELS = 1024


def check_count(sections: int) -> None:
    """Refuse too many sections."""
    if sections > MAX_SECTIONS:
        raise InputError(f"The input has {sections:,} sections; the limit is {MAX_SECTIONS:,}.")


def check_scene(scene: Scene) -> None:
    """Refuse an image that is empty, too large or not made of real numbers."""
    rows, columns = scene.shape
    size = f"it claims {columns:,} × {rows:,} pixels"
    if min(rows, columns, len(scene.channels), scene.frames, scene.times) < 1:
        raise InputError("it has no pixels")
    if math.prod(scene.shape) > MAX_PIXELS:
        raise InputError(f"{size}; the limit is {MAX_PIXELS:,} pixels")
    if min(scene.levels[0].band, rows) * columns > MAX_WHOLE_PIXELS:
        raise InputError(f"{size}; the limit without tiles is {MAX_WHOLE_PIXELS:,} pixels")
    if len(scene.channels) > MAX_CHANNELS:
        raise InputError(
            f"it claims {len(scene.channels):,} channels; the limit is {MAX_CHANNELS:,}"
        )
    if (planes := scene.frames * scene.times) > MAX_SECTIONS:
        raise InputError(f"it claims {planes:,} planes; the limit is {MAX_SECTIONS:,}")
    if scene.dtype.kind not in "uif":
        raise InputError(f"its values are of type {scene.dtype}, not real numbers")
