"""Tell glass and scanner padding from tissue, and bring sections to one intensity scale."""

import cv2
import numpy as np

from slide_sequencer.model import Array

#: Values within this share of the full range from white or black count as saturated.
SATURATED = 2.5 / 255
#: Glass varies by less than this share of the full range.
GLASS_RIPPLE = 5 / 255
#: Glass of any outline lies within this share of the full range from its padding.
PADDING_STEP = 0.15
#: The colour of the glass is measured on at most this many of its pixels.
GLASS_SAMPLES = 4000


def rim(image: Array) -> Array:
    """Return the outermost pixels of an image."""
    return np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]])


def to_grey(image: Array, *, rgb: bool, channel: int | None = None) -> Array:
    """Reduce ``(rows, columns, channels)`` to one float32 plane from 0 to 1.

    8-bit grey and colour keep their scale. Other data is stretched, each channel on its own, so
    that dim images, hot pixels and NaN do no harm.
    """
    if channel is not None and channel < image.shape[2]:
        image = image[..., channel : channel + 1]
    planes = image.astype(np.float32)
    if image.dtype == np.uint8 and (rgb or image.shape[2] == 1):
        return planes @ np.full(image.shape[2], 1 / 255 / image.shape[2], np.float32)
    if rgb:
        planes = planes.mean(axis=2, keepdims=True)
    return np.mean([_stretch(plane) for plane in np.moveaxis(planes, 2, 0)], axis=0)


def _stretch(plane: Array) -> Array:
    finite = np.isfinite(plane)
    if not finite.any():
        return np.zeros_like(plane)
    low, high = np.percentile(plane[finite], [0.1, 99.8]).astype(np.float32)
    return np.clip((np.where(finite, plane, low) - low) / ((high - low) or 1), 0, 1)


def find_padding(grey: Array) -> tuple[Array, float]:
    """Find saturated scanner padding around the glass.

    Parameters
    ----------
    grey : (M, N) float32 array
        As from `to_grey`.

    Returns
    -------
    padding : (M, N) bool array
        False throughout if the saturated area is the glass itself.
    glass : float
        The grey level of the glass.
    """
    saturated = (grey >= 1 - SATURATED) | (grey <= SATURATED)
    if rim(saturated).any():
        count, labels = cv2.connectedComponents(saturated.view(np.uint8), connectivity=4)
        outer = np.zeros(count, np.uint8)
        outer[rim(labels)] = 1
        outer[0] = 0
        padding = cv2.dilate(outer[labels], None, iterations=3)
        ring = (cv2.dilate(padding, None, iterations=4) > padding).astype(bool)
        padding = padding.astype(bool)
        if 0.01 < padding.mean() < 0.97 and ring.sum() > 50:
            glass = float(np.median(grey[ring]))
            flat = np.abs(grey - glass) < GLASS_RIPPLE
            even = flat[ring].mean() > 0.5 and flat[~padding].mean() > 0.25
            if even and _is_glass(grey, padding, glass):
                return padding, glass
    return np.zeros(grey.shape, bool), float(np.median(rim(grey)))


def _is_glass(grey: Array, padding: Array, glass: float) -> bool:
    """Tell glass inside padding from evenly grey tissue, as in CT, on a saturated background.

    Glass is a rectangle, or else nearly as light or dark as the padding, yet distinct from it;
    unlike pale tissue, it then differs far more from what lies on it than from the padding.
    """
    step = abs(glass - np.median(grey[padding]))
    stain = np.percentile(np.abs(grey[~padding] - glass), 98)
    if SATURATED + GLASS_RIPPLE < step < min(PADDING_STEP, stain / 2.5):
        return True
    inside = (~padding).view(np.uint8)
    outlines, _ = cv2.findContours(inside, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    width, height = cv2.minAreaRect(np.concatenate(outlines))[1]
    return bool(np.count_nonzero(inside) > 0.95 * width * height)


def background_color(image: Array, *, rgb: bool) -> Array:
    """Return the glass's value in each channel of a reduced image, in the image's type."""
    grey = to_grey(image, rgb=rgb)
    padding, glass = find_padding(grey)
    distance = np.where(padding, np.inf, np.abs(grey - glass))
    chosen = np.flatnonzero(distance <= max(distance.min(), SATURATED))
    samples = image.reshape(-1, image.shape[2])[chosen[:: len(chosen) // GLASS_SAMPLES + 1]]
    return np.median(np.nan_to_num(samples), axis=0).astype(image.dtype)


def glass_lightness(grey: Array, glass: float) -> float:
    """Return where the glass lies in an image's range, from 0 (darkest) to 1 (lightest)."""
    low, high = np.percentile(grey[::2, ::2], [0.3, 99.7])
    return float((glass - low) / (high - low)) if high > low else 0.5
