"""Reduce images of any type and number of channels."""

from typing import Any

import cv2
import numpy as np

from slide_sequencer.model import Array

OPENCV_TYPES = (np.uint8, np.uint16, np.int16, np.float32, np.float64)
OPENCV_CHANNELS = 4


def resize(image: Array, shape: tuple[int, int]) -> Array:
    """Resize ``(rows, columns, channels)`` by the mean over each new pixel's area.

    The type is kept. NaN and infinite values are left out of the means.
    """
    if image.shape[:2] == shape:
        return image
    if image.dtype not in OPENCV_TYPES:
        return cast(resize(image.astype(np.float64), shape), image.dtype)
    if image.dtype.kind == "f" and not (finite := np.isfinite(image)).all():
        share = resize(finite.astype(image.dtype), shape)
        return resize(np.where(finite, image, 0), shape) / np.where(share > 0, share, np.nan)
    groups = [
        cv2.resize(
            image[..., first : first + OPENCV_CHANNELS], shape[::-1], interpolation=cv2.INTER_AREA
        ).reshape(*shape, -1)
        for first in range(0, image.shape[2], OPENCV_CHANNELS)
    ]
    return np.dstack(groups) if len(groups) > 1 else groups[0]


def pick(image: Array, shape: tuple[int, int]) -> Array:
    """Resize ``(rows, columns, channels)`` by the pixel at the centre of each new one."""
    for axis, new in enumerate(shape):
        image = image.take((2 * np.arange(new) + 1) * image.shape[axis] // (2 * new), axis)
    return image


def cast(values: Array, dtype: np.dtype[Any]) -> Array:
    """Return floating-point values as the nearest ones of another type."""
    return (values if dtype.kind == "f" else np.rint(values)).astype(dtype)


def full_scale(dtype: np.dtype[Any]) -> float:
    """Return the value of white, and of full opacity."""
    return 1.0 if dtype.kind == "f" else np.iinfo(dtype).max
