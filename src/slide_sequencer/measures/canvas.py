"""Bring sections onto square canvases, centred on their tissue and at one scale."""

from typing import NamedTuple

import cv2
import numpy as np

from slide_sequencer.model import Array

#: The side of a canvas in pixels. All measures state their lengths at this size.
SIDE = 192
#: A canvas spans this many `Extent.radius` of the larger sections of a series.
SPAN = 3.8
#: Stain weaker than this share of the strongest stays linear; stronger stain is compressed.
LINEAR_STAIN = 0.1
#: Contrast below this share of a section's strong contrast is not raised: it may be noise.
CONTRAST_FLOOR = 0.5


class Extent(NamedTuple):
    """The centre of a section's detail and its root-mean-square radius, in pixels."""

    row: float
    column: float
    radius: float


def blur(image: Array, sigma: float) -> Array:
    """Return a Gaussian blur."""
    size = 2 * int(np.ceil(2.5 * sigma)) + 1
    return cv2.GaussianBlur(image, (size, size), sigma)


def resize(image: Array, side: int) -> Array:
    """Resample a square image."""
    method = cv2.INTER_AREA if side < len(image) else cv2.INTER_LINEAR
    return cv2.resize(image, (side, side), interpolation=method)


def quantile(values: Array, share: float) -> float:
    """Return the value with this share of `values` below it; quicker than `numpy.quantile`."""
    rank = int(share * (values.size - 1))
    return float(np.partition(values, rank, axis=None)[rank])


def compress(signal: Array) -> Array:
    """Take about the square root of a signal, so that pale tissue counts beside dark."""
    return np.copysign(np.sqrt(np.abs(signal) + LINEAR_STAIN) - LINEAR_STAIN**0.5, signal)


def stained(signal: Array) -> Array:
    """Return 1 where the stain has a third of the strongest or more, falling to 0 on glass."""
    return np.clip(3 * signal, 0, 1)


def unstained(canvas: Array) -> Array:
    """Return a canvas's silhouette and edges, which look alike in every stain."""
    smooth = blur(canvas, 0.8)
    edges = np.hypot(cv2.Sobel(smooth, -1, 1, 0), cv2.Sobel(smooth, -1, 0, 1))
    silhouette = np.clip(smooth / LINEAR_STAIN - 0.5, 0, 1)
    edges = np.sqrt(np.minimum(edges / (quantile(edges, 0.98) + 1e-6), 1))
    return silhouette * (0.5 + 0.4 * edges)


def locate(signal: Array) -> Extent:
    """Find where an image has detail, without a mask.

    Detail is counted up to a low ceiling, so that faint tissue weighs as much as a sharp edge.
    """
    unit = max(signal.shape) / 100
    detail = np.sqrt(blur((blur(signal, 0.6 * unit) - blur(signal, 2 * unit)) ** 2, 2 * unit))
    strong = quantile(detail[::2, ::2], 0.97)
    weight = np.clip(detail - 0.25 * strong, 0, 0.3 * strong).astype(float) + 1e-12
    centre, variance = [], 0.0
    for profile in (weight.sum(axis=1), weight.sum(axis=0)):
        places = np.arange(len(profile))
        centre.append(float(np.average(places, weights=profile)))
        variance += np.average((places - centre[-1]) ** 2, weights=profile)
    return Extent(centre[0], centre[1], float(variance) ** 0.5)


def to_canvas(
    signal: Array, valid: Array, centre: tuple[float, float], span: float, side: int
) -> tuple[Array, Array]:
    """Cut a square of `span` pixels around `centre` and resample it to `side` pixels.

    Returns
    -------
    canvas : (side, side) float32 array
    weight : (side, side) float32 array
        1 where the canvas shows valid pixels, fading to 0 outside them and outside a disc, which
        looks the same at every rotation.
    """
    zoom = side / span
    middle = (side - 1) / 2
    matrix = np.array([[zoom, 0, middle - zoom * centre[1]], [0, zoom, middle - zoom * centre[0]]])
    smooth = blur(signal, 0.45 / zoom) if zoom < 0.8 else signal
    canvas = cv2.warpAffine(
        smooth, matrix, (side, side), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
    )
    inside = cv2.erode(cv2.warpAffine(valid.astype(np.float32), matrix, (side, side)), None)
    rows, columns = np.ogrid[:side, :side]
    disc = np.clip((1 - np.hypot(rows - middle, columns - middle) / middle) * 8, 0, 1)
    return canvas, blur(inside, 1.5) * disc.astype(np.float32)


def band(canvas: Array, weight: Array, fine: float, coarse: float) -> Array:
    """Band-pass, then divide by local contrast so that the outline does not drown the inside."""
    detail = (blur(canvas, fine) if fine else canvas) - blur(canvas, coarse)
    side = len(canvas)
    small = max(8, round(side / coarse))
    contrast = np.sqrt(blur(resize(detail * detail * weight, small), 3))
    # The second estimate of strong contrast holds for a section too small for the first.
    strong = max(
        quantile(contrast, 0.9), 0.7 * np.vdot(contrast, contrast) / (contrast.sum() + 1e-9)
    )
    contrast += CONTRAST_FLOOR * strong + 1e-6
    return detail * weight / resize(contrast, side)
