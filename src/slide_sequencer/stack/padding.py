"""The value with which a section is continued beyond its edge."""

from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np

from slide_sequencer.model import Array, InputError, Section
from slide_sequencer.readers import cache, preview
from slide_sequencer.tissue.background import (
    background_color,
    find_padding,
    glass_lightness,
    rim,
    to_grey,
)

#: Between these, `_lightness` does not tell a section's kind, as in a blank one or a full field.
DARK, LIGHT = 0.4, 0.77

_measures = cache.MemoryCache(2**19)


def padding(section: Section, witnesses: Sequence[Section], *, labels: bool) -> Array:
    """Return the value in each of a section's channels, in its type.

    It is the colour of the glass in brightfield. It is 0 in label images, unless they are
    coloured in on white, and in fluorescence, unless the section's border is lower still.

    Parameters
    ----------
    witnesses
        A few sections of the series, which decide for one that is neither light nor dark.

    Raises
    ------
    InputError
        If the section cannot be read.
    """
    if labels and not section.rgb:
        return np.zeros(len(section.channels), section.dtype)
    if labels:
        border = _measured(section, "commonest at border", _commonest_at_border)
        return (
            border if _lightness(section) > 0.5 and np.ptp(border) == 0 else np.zeros_like(border)
        )
    if is_light(section, witnesses):
        return _measured(section, "glass", lambda image: background_color(image, rgb=section.rgb))
    border = _measured(section, "border", lambda image: np.median(rim(image), axis=0))
    return np.minimum(border, 0).astype(section.dtype)


def is_light(section: Section, witnesses: Sequence[Section]) -> bool:
    """Return whether a section's glass is lighter than its tissue; see `padding`."""
    lightness = _lightness(section)
    return lightness > LIGHT or (lightness > DARK and is_brightfield(witnesses))


def is_brightfield(sections: Sequence[Section]) -> bool:
    """Return whether the glass is lighter than the tissue in most of these sections."""
    found = []
    for section in sections:
        if section.rgb or len(section.channels) == 1:
            with suppress(InputError):
                found.append(_lightness(section))
    return bool(found and np.median(found) > 0.5)


def _lightness(section: Section) -> float:
    """Return where the background lies among a section's values, from 0 (darkest) to 1."""

    def measure(image: Array) -> Array:
        grey = to_grey(image, rgb=section.rgb)
        # Only in 8-bit colour is light glass told for sure from glowing tissue on black.
        if section.rgb and section.dtype == np.uint8 and find_padding(grey)[1] > 0.5:
            return np.array(1.0)
        border = float(np.median(rim(grey)))
        return np.array(glass_lightness(grey, border) if np.ptp(grey) else border)

    return float(_measured(section, "lightness", measure))


def _commonest_at_border(image: Array) -> Array:
    colors, counts = np.unique(rim(image), axis=0, return_counts=True)
    return colors[counts.argmax()]


def _measured(section: Section, name: str, measure: Callable[[Array], Array]) -> Array:
    return _measures.get((section.content, name), lambda: measure(preview(section)))
