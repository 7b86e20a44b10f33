"""Prepare a canvas for comparison: its bands of detail, its edges and its loose pieces."""

from typing import NamedTuple

import cv2
import numpy as np

from slide_sequencer.matching.canvas import SIDE, band_pass, blur, resize, stained
from slide_sequencer.matching.pose_search import ring_spectra, search_images
from slide_sequencer.model import Array

#: The sigmas of the finest band, in pixels. Each further band is twice as coarse.
FINE, COARSE = 0.6, 1.45
#: Images are kept as 8-bit multiples of this.
STEP = np.float32(1 / 40)
#: A piece of tissue can lie by itself if it has this share of the section's area.
SMALLEST_PIECE = 0.08


class Description(NamedTuple):
    """All that the pose search and `compare` need of a canvas; the images in steps of `STEP`.

    Attributes
    ----------
    fine, medium, coarse : int8 arrays
        From `band_pass`, at the full side, a half and a quarter.
    layout : (SIDE // 4, SIDE // 4, 4) int8 array
        A dense kind of HOG: the cosine and sine of twice the gradient's angle, and its strength;
        then where there is stain.
    pieces : (SIDE // 4, SIDE // 4) uint8 array
        Each separate piece of tissue with its surroundings, numbered from 1.
    search, spectra : float32 arrays
        From `search_images` and `ring_spectra`.
    """

    fine: Array
    medium: Array
    coarse: Array
    layout: Array
    pieces: Array
    search: Array
    spectra: Array


def describe(canvas: Array, weight: Array) -> Description:
    """Prepare a canvas and its weight, from `to_canvas`."""
    half, half_weight = resize(blur(canvas, 0.8), SIDE // 2), resize(weight, SIDE // 2)
    quarter, quarter_weight = resize(half, SIDE // 4), resize(weight, SIDE // 4)
    near, far = (band_pass(quarter, quarter_weight, k * FINE, k * COARSE) for k in (0.9, 2))
    across, down = cv2.Sobel(half, -1, 1, 0), cv2.Sobel(half, -1, 0, 1)
    energy = across * across + down * down + 1e-12
    strength = np.sqrt(np.sqrt(energy)) * half_weight / energy
    doubled = [across * across - down * down, 2 * across * down, 0.7 * energy]
    cells = cv2.blur(cv2.merge([part * strength for part in doubled]), (3, 3))
    cells = blur(resize(cells, SIDE // 4), 0.6)
    cells *= 3 / (cells.max() + 1e-3)
    images = (
        band_pass(canvas, weight, FINE, COARSE),
        band_pass(half, half_weight, 0, COARSE),
        0.7 * near + 0.5 * far,
        np.dstack([cells, blur(stained(quarter * quarter_weight), 0.5)]),
    )
    search = search_images(canvas, weight)
    packed = [np.rint(image / STEP).clip(-127, 127).astype("i1") for image in images]
    return Description._make(
        [
            *packed,
            _label_pieces(images[-1][..., 3]),
            search,
            np.array([ring_spectra(s) for s in search]),
        ]
    )


def loose_pieces(whole: Description) -> list[Description]:
    """Return each piece by itself and centred; its first search image is magnified twice."""
    found = []
    for label in range(1, whole.pieces.max() + 1):
        mask = whole.pieces == label
        shift = np.rint(len(mask) / 2 - 0.5 - np.argwhere(mask).mean(axis=0)).astype(int)

        def cut(image: Array, mask: Array = mask, shift: Array = shift) -> Array:
            zoom = len(image) // len(mask)
            masked = (image.T * mask.repeat(zoom, 0).repeat(zoom, 1).T).T
            return np.ascontiguousarray(np.roll(masked, zoom * shift, (0, 1)))

        images, half = list(map(cut, whole[:5])), slice(SIDE // 8, 3 * SIDE // 8)
        closer = (
            blur(images[1][half, half] * STEP, 0.8)
            + resize(images[2] * STEP, SIDE // 2)[half, half]
        )
        search = np.array([x / (np.linalg.norm(x) + 1e-9) for x in (closer, cut(whole.search[1]))])
        spectra = np.array([ring_spectra(image) for image in search])
        found.append(Description._make([*images, search, spectra]))
    return found


def _label_pieces(stain: Array) -> Array:
    count, labels, stats, _ = cv2.connectedComponentsWithStats((stain > 0.5).view("u1"))
    areas = stats[:, cv2.CC_STAT_AREA] * (np.arange(count) > 0)
    large = areas > max(SMALLEST_PIECE * areas.sum(), 12)
    labels = (large * large.cumsum()).astype("u1")[labels]
    return np.where(labels, labels, cv2.dilate(labels, None, iterations=2))
