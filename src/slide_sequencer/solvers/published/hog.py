"""Histograms of oriented gradients (HOG), at many cell sizes for little more than one."""

from collections.abc import Sequence

import cv2
import numpy as np

from slide_sequencer.model import Array

#: Bins from 0 to 180 degrees, as in Dalal and Triggs (2005).
ORIENTATIONS = 9
#: Blocks with weaker gradients than this, in images from 0 to 1, fade out instead of being
#: normalised, so that the noise of bare glass does not count as structure.
EPSILON = 0.02


def central_region(images: Array, share: float) -> Array:
    """Return the middle `share` of the rows and of the columns, which are the last two axes."""
    top, left = (round(side * (1 - share) / 2) for side in images.shape[-2:])
    return images[..., top : images.shape[-2] - top, left : images.shape[-1] - left]


def cell_histograms(image: Array, cell_sizes: Sequence[int]) -> list[Array]:
    """Return each cell's mean gradient strength by orientation, for each cell size.

    Parameters
    ----------
    image : (M, N) float array

    Returns
    -------
    list of (M // size, N // size, ORIENTATIONS) float32 arrays
        The grid of cells is centred on the image.
    """
    down, across = np.zeros((2, *image.shape), np.float32)
    down[1:-1] = image[2:] - image[:-2]
    across[:, 1:-1] = image[:, 2:] - image[:, :-2]
    bins = np.floor(np.arctan2(down, across) * (ORIENTATIONS / np.pi)).astype(np.intp)
    votes = np.zeros((*image.shape, ORIENTATIONS), np.float32)
    np.put_along_axis(votes, bins[..., None] % ORIENTATIONS, np.hypot(down, across)[..., None], 2)
    total = cv2.integral(votes, sdepth=cv2.CV_64F)
    histograms = []
    for size in cell_sizes:
        top, left = (side % size // 2 for side in image.shape)
        sums = np.diff(np.diff(total[top::size, left::size], axis=0), axis=1)
        histograms.append((sums / size**2).astype(np.float32))
    return histograms


def hog(image: Array, cell_sizes: Sequence[int], *, epsilon: float = EPSILON) -> list[Array]:
    """Return an image's HOG vector for each cell size, which is at most half its shorter side.

    Each overlapping block ``v`` of 2 × 2 cells is normalised to ``v / sqrt(|v|² + epsilon²)``.
    Where the cells tile the image, this equals `skimage.feature.hog` with ``block_norm="L2"``.
    """
    vectors = []
    for cells in cell_histograms(image, cell_sizes):
        blocks = np.dstack([cells[:-1, :-1], cells[:-1, 1:], cells[1:, :-1], cells[1:, 1:]])
        length = np.sqrt(np.einsum("ijk,ijk->ij", blocks, blocks) + np.float32(epsilon**2))
        vectors.append((blocks / length[..., None]).ravel())
    return vectors


def median_filter(image: Array) -> Array:
    """Return the median of each 3 × 3 neighbourhood of a float32 image."""
    return cv2.medianBlur(image, 3)


def deviation_filter(image: Array) -> Array:
    """Return the standard deviation of each 3 × 3 neighbourhood."""
    return np.sqrt(np.maximum(cv2.blur(image * image, (3, 3)) - cv2.blur(image, (3, 3)) ** 2, 0))


def correlation_distance(features: Array) -> Array:
    """Return ``D = 1 - ρ²`` between the rows of an (N, M) array (HOG-OLP, equations 6 to 8).

    A constant row, such as a blank image gives, is at distance 1 from every other.
    """
    centred = features - features.mean(axis=1, keepdims=True)
    products = (centred @ centred.T).astype(float)
    squares = np.where(products.diagonal() > 0, products.diagonal(), 1)
    distance = np.clip(1 - products**2 / np.outer(squares, squares), 0, 1)
    np.fill_diagonal(distance, 0)
    return distance


def hog_picture(image: Array, cell_size: int, *, cell_pixels: int = 17) -> Array:
    """Draw each cell as a star whose rays lie along its edges.

    Parameters
    ----------
    image : (M, N) float32 array
    cell_size, cell_pixels
        The side of a cell in the image, and in the picture.

    Returns
    -------
    (M // cell_size * cell_pixels, N // cell_size * cell_pixels) float32 array
        From 0 to 1.
    """
    from skimage import feature

    (rows, top), (columns, left) = (divmod(side, cell_size) for side in image.shape)
    cells = image[top // 2 :, left // 2 :][: rows * cell_size, : columns * cell_size]
    zoomed = cv2.resize(cells, (columns * cell_pixels, rows * cell_pixels))
    _, picture = feature.hog(zoomed, ORIENTATIONS, (cell_pixels,) * 2, (1, 1), visualize=True)
    return np.sqrt(picture / (picture.max() or 1))
