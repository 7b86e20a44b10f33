"""Bring sections onto square canvases, centred on their tissue and at one scale."""

from typing import NamedTuple

import cv2
import numpy as np

from slide_sequencer.model import Array, Pose

#: The side of a canvas in pixels. All measures state their lengths at this size.
SIDE = 192
#: Stain up to the reciprocal of this share of a section's level stays linear.
COMPRESSION = 1.5
#: On glass, contrast below this share of a section's strong contrast is not raised.
CONTRAST_FLOOR = 0.8
#: Detail counts towards a section's extent from this share of its strong detail, up to twice that.
FAINTEST_DETAIL = 0.25
#: A section's tissue lies within this many `Extent.radius` of its centre.
REACH = 1.9


class Extent(NamedTuple):
    """Where an image has detail.

    Attributes
    ----------
    row, column, radius
        The centre and the root-mean-square radius of the main tissue, in pixels.
    weight : (M, N) float32 array
        From 0 to 1, anywhere in the image.
    """

    row: float
    column: float
    radius: float
    weight: Array


def blur(image: Array, sigma: float) -> Array:
    """Return a Gaussian blur; `sigma` is in pixels."""
    size = 2 * int(np.ceil(2.5 * sigma)) + 1
    return cv2.GaussianBlur(image, (size, size), sigma)


def resize(image: Array, side: int) -> Array:
    """Resample a square image to `side` pixels."""
    method = cv2.INTER_AREA if side < len(image) else cv2.INTER_LINEAR
    return cv2.resize(image, (side, side), interpolation=method)


def warp(canvas: Array, pose: Pose) -> Array:
    """Put a square image in a pose whose shift is in pixels of a canvas, filling with 0."""
    matrix, side = pose.matrix[[1, 0]][:, [1, 0, 2]], len(canvas)
    matrix[:, 2] = matrix[:, 2] * side / SIDE + (side - 1) / 2 * (1 - matrix[:, :2].sum(axis=1))
    return cv2.warpAffine(canvas, matrix, (side, side))


def quantile(values: Array, share: float) -> float:
    """Return the value with this share of `values` below it; quicker than `numpy.quantile`."""
    rank = int(share * (values.size - 1))
    return float(np.partition(values, rank, axis=None)[rank])


def compress(signal: Array) -> Array:
    """Keep 0 and 1, and take about the logarithm beyond, so that no bright spot rules."""
    scaled = COMPRESSION * signal.clip(-1, 8)
    arcsinh = np.log(scaled + np.sqrt(scaled * scaled + 1))  # several times quicker than NumPy's
    return arcsinh / np.float32(np.arcsinh(COMPRESSION))


def stained(canvas: Array) -> Array:
    """Return 1 where the stain has a third of its section's level, falling to 0 on glass."""
    return np.clip(3 * canvas, 0, 1)


def interior(canvas: Array, sigma: float) -> Array:
    """Return 1 about `sigma` pixels or more inside the stain, and 0 at its outline and beyond."""
    return np.clip(5 * blur(stained(canvas), sigma) - 4, 0, 1)


def locate(signal: Array, valid: Array) -> Extent:
    """Find the tissue by its detail, without a mask.

    Detail is counted up to a low ceiling, so that faint tissue weighs as much as a sharp edge.
    What lies far from most of it, such as dirt or control tissue, does not move the centre.

    Parameters
    ----------
    signal : (M, N) float32 array
    valid : (M, N) bool array
    """
    unit = max(signal.shape) / 100
    detail = (blur(signal, 0.6 * unit) - blur(signal, 2 * unit)) * valid
    detail = np.sqrt(blur(detail * detail, 2 * unit))
    sample = detail[::2, ::2]
    noise = min(2 * quantile(sample, 0.5), 0.1 * sample.max())
    faintest = max(FAINTEST_DETAIL * quantile(sample, 0.97), noise, 1e-6)
    weight = np.clip(detail / faintest - 1, 1e-9, 1)
    rows, columns = 2 * np.indices(sample.shape, "f4")
    near = weight[::2, ::2]
    for _ in range(3):
        near = near / near.sum()
        row, column = np.vdot(near, rows), np.vdot(near, columns)
        squares = (rows - row) ** 2 + (columns - column) ** 2
        variance = np.vdot(near, squares)
        near = weight[::2, ::2] * (squares <= REACH**2 * variance)
    return Extent(float(row), float(column), float(variance) ** 0.5, weight)


def to_canvas(
    signal: Array, valid: Array, centre: tuple[float, float], span: float
) -> tuple[Array, Array]:
    """Cut a square out of an image, and resample it.

    Parameters
    ----------
    signal, valid : (M, N) float32 arrays
    centre, span
        The square's middle as row and column, and its side, in pixels of the image.

    Returns
    -------
    canvas : (SIDE, SIDE) float32 array
    weight : (SIDE, SIDE) float32 array
        1 where the canvas shows valid pixels, fading to 0 outside them and outside a disc, which
        looks the same at every rotation.
    """
    zoom, middle, size = SIDE / span, (SIDE - 1) / 2, (SIDE, SIDE)
    matrix = np.array([[zoom, 0, middle - zoom * centre[1]], [0, zoom, middle - zoom * centre[0]]])
    smooth = blur(signal, 0.45 / zoom) if zoom < 0.8 else signal
    canvas = cv2.warpAffine(
        smooth, matrix, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
    )
    return canvas, blur(cv2.erode(cv2.warpAffine(valid, matrix, size), None), 1.5) * _DISC


def band_pass(canvas: Array, weight: Array, fine: float, coarse: float) -> Array:
    """Return a difference of Gaussians over its local contrast, whatever the strength of stain.

    Inside the tissue even faint contrast is raised, so that the outline does not drown it.

    Parameters
    ----------
    canvas, weight : (M, M) float32 arrays
    fine, coarse
        The two sigmas, in pixels.

    Returns
    -------
    (M, M) float32 array
        About 1 in magnitude where there is detail.
    """
    detail = ((blur(canvas, fine) if fine else canvas) - blur(canvas, coarse)) * weight
    side = len(canvas) // max(2, 2 ** int(np.log2(coarse)))
    sigma = 3 * coarse * side / len(canvas)
    contrast = np.sqrt(blur(resize(detail * detail, side), sigma))
    # The second estimate of strong contrast holds for a section too small for the first.
    strong = max(
        quantile(contrast, 0.9), 0.7 * np.vdot(contrast, contrast) / (contrast.sum() + 1e-9)
    )
    floor = CONTRAST_FLOOR * strong
    inside = interior(resize(canvas * weight, side), sigma / 2)
    usual = quantile(contrast[inside > 0.5], 0.3) if inside.max() > 0.5 else floor
    contrast += floor + inside * (min(usual, floor) - floor) + 1e-5
    return detail / resize(contrast, len(canvas))


_DISC = np.clip(8 - 8 * np.hypot(*np.indices((SIDE, SIDE), "f4") - (SIDE - 1) / 2) / 95.5, 0, 1)
