"""Turn transparent pixels into background. Opacity is the last channel."""

from collections.abc import Callable

import cv2
import numpy as np

from slide_sequencer.model import Array
from slide_sequencer.readers.resample import cast, full_scale
from slide_sequencer.tissue.background import GLASS_RIPPLE

#: Tissue that was cut out of its glass is taken as fluorescent below this median brightness.
DARK_TISSUE = 0.3


def premultiply(image: Array) -> Array:
    """Weight colours by their opacity, so that hidden ones stay hidden in a reduced copy."""
    if _is_opaque(image):
        return image
    weighted = image.copy()
    weighted[..., :-1] = cast(image[..., :-1] * _opacity(image), image.dtype)
    return weighted


def flatten(image: Array, find_background: Callable[[], Array]) -> Array:
    """Lay a premultiplied image over its background, which is only found if it shows."""
    if not _is_opaque(image):
        values = image[..., :-1] + (1 - _opacity(image)) * find_background()
        if image.dtype.kind != "f":
            values = np.minimum(values, full_scale(image.dtype))
        return cast(values, image.dtype)
    if image.dtype == np.uint8 and image.shape[2] == 4:
        return cv2.cvtColor(image, cv2.COLOR_RGBA2RGB)  # many times faster than NumPy's copy
    return np.ascontiguousarray(image[..., :-1])


def background(image: Array) -> Array:
    """Return the colour of the glass in a small premultiplied image.

    Where all the glass has been made transparent, it is white or black as suits the tissue.
    """
    white = full_scale(image.dtype)
    colours = image[..., :-1]
    opaque = image[..., -1] >= white
    if not opaque.any():
        return np.full(colours.shape[2], white, image.dtype)
    inner = cv2.erode(opaque.view(np.uint8), None, iterations=3, borderValue=0).astype(bool)
    grey = colours.mean(axis=2) / white
    edge = opaque & ~inner
    flat = np.abs(grey - np.median(grey[edge])) < GLASS_RIPPLE
    if flat[edge].mean() > 0.5:
        return np.median(colours[flat & edge], axis=0).astype(image.dtype)
    return np.full(colours.shape[2], white * (np.median(grey[opaque]) > DARK_TISSUE), image.dtype)


def _is_opaque(image: Array) -> bool:
    return bool(image[..., -1].min() >= full_scale(image.dtype))


def _opacity(image: Array) -> Array:
    return image[..., -1:] / np.float32(full_scale(image.dtype))
