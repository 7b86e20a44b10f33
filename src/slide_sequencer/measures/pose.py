"""Find the rigid pose between two canvases without a mask.

Every rotation, both faces and every nearby shift are tried. A canvas is sampled on rings, where
a rotation is a phase and mirroring a conjugate, so the whole search is two matrix products.
"""

from functools import cache

import cv2
import numpy as np

from slide_sequencer.measures.canvas import SIDE, band, blur, resize
from slide_sequencer.model import Array, Pose

#: The search runs on images of this side.
SEARCH_SIDE = 48
#: Shifts are tried up to this far, and this far apart, in pixels of the search image.
REACH, SHIFT_STEP = 6.5, 1.4
#: Rings, angular harmonics and rotations: together they resolve all that the band-pass leaves.
RINGS, HARMONICS, ANGLES = 16, 24, 64
#: Samples on a ring, enough for the outermost.
SAMPLES = 96


def affine(pose: Pose, side: int) -> Array:
    """Return a pose, its shift in pixels of a `SIDE` canvas, as OpenCV's matrix for `side`."""
    matrix = pose.matrix[[1, 0]][:, [1, 0, 2]]
    middle = (side - 1) / 2
    matrix[:, 2] = matrix[:, 2] * side / SIDE + middle * (1 - matrix[:, :2].sum(axis=1))
    return matrix


def warp(canvas: Array, pose: Pose) -> Array:
    """Put a canvas of any side in a pose, filling with 0."""
    return cv2.warpAffine(canvas, affine(pose, len(canvas)), canvas.shape[1::-1])


def search_image(canvas: Array, weight: Array) -> Array:
    """Return the small band-passed image, of unit norm, on which poses are searched."""
    half = SIDE // 2
    small = resize(band(resize(canvas, half), resize(weight, half), 1.25, 4.5), SEARCH_SIDE)
    small = blur(small, 0.6)
    return small / (np.linalg.norm(small) + np.float32(1e-9))


@cache
def _shifts() -> Array:
    """Return (row, column) shifts on a hexagonal grid, the zero shift first."""
    steps = np.arange(-10, 11)
    points = (steps[:, None] + steps * np.exp(1j * np.pi / 3)).ravel() * SHIFT_STEP
    points = points[np.argsort(np.abs(points), kind="stable")]
    points = points[np.abs(points) <= REACH]
    return np.column_stack([points.imag, points.real])


@cache
def _ring_samples() -> tuple[Array, Array, Array]:
    """Return the x and y of every sample around every shift, and each ring's weight."""
    step = SEARCH_SIDE / 2 / RINGS
    radii = (np.arange(RINGS) + 0.5) * step
    turn = np.arange(SAMPLES) * 2 * np.pi / SAMPLES
    centres = _shifts()[:, :, None, None] + (SEARCH_SIDE - 1) / 2
    x = centres[:, 1] + radii[:, None] * np.cos(turn)
    y = centres[:, 0] - radii[:, None] * np.sin(turn)
    weights = np.sqrt(2 * np.pi * radii * step) / SAMPLES
    return x.astype("f4").reshape(-1, SAMPLES), y.astype("f4").reshape(-1, SAMPLES), weights


@cache
def _waves(count: int) -> Array:
    """Return the cosine and sine of each harmonic at `count` angles: (count, 2 * HARMONICS)."""
    phase = np.outer(np.arange(count) * 2 * np.pi / count, np.arange(HARMONICS))
    waves = np.stack([np.cos(phase), np.sin(phase)], axis=2) * 2**0.5
    waves[:, 0] /= 2**0.5
    return waves.reshape(count, -1).astype("f4")


def ring_spectra(image: Array, shifts: int = 1) -> Array:
    """Return a search image's harmonics around the first `shifts` centres.

    The shape is (shifts, RINGS, HARMONICS, 2), the last axis being cosine and sine.
    """
    x, y, weights = _ring_samples()
    samples = cv2.remap(image, x[: shifts * RINGS], y[: shifts * RINGS], cv2.INTER_LINEAR)
    spectra = (samples @ _waves(SAMPLES)).reshape(shifts, RINGS, HARMONICS, 2)
    return spectra * weights.astype("f4")[:, None, None]


def search_poses(fixed: Array, moving: Array) -> Array:
    """Find the best pose of each face of several sections on one section.

    Parameters
    ----------
    fixed : (SEARCH_SIDE, SEARCH_SIDE) array
        From `search_image`.
    moving : (N, RINGS, HARMONICS, 2) array
        From `ring_spectra`.

    Returns
    -------
    found : (N, 2, 4) array
        For the face as it is and mirrored: correlation, angle, row shift and column shift.
    """
    shifts = _shifts()
    cos, sin = ring_spectra(fixed, len(shifts)).transpose(3, 2, 1, 0)
    # (harmonic, cosine or sine of the rotation, moving part and ring, shift)
    left = np.stack([np.concatenate([cos, sin], 1), np.concatenate([sin, -cos], 1)], 1)
    # Mirroring left to right maps the angle t to pi - t.
    mirror = (-1.0) ** np.arange(HARMONICS)[:, None] * [1, -1]
    faces = np.stack([moving, moving * mirror.astype("f4")], 1).reshape(-1, RINGS, HARMONICS, 2)
    right = np.ascontiguousarray(faces.transpose(2, 0, 3, 1)).reshape(HARMONICS, 1, len(faces), -1)
    waves = _waves(ANGLES) / np.float32(2**0.5)
    waves[:, 0] = 1
    found = np.empty((len(faces), 4))
    for start in range(0, len(faces), 32):  # in pieces that stay in the processor's cache
        piece = right[:, :, start : start + 32] @ left
        scores = waves @ piece.reshape(2 * HARMONICS, -1)
        scores = scores.reshape(ANGLES, -1, len(shifts))
        each = np.arange(scores.shape[1])
        shift = scores.max(axis=0).argmax(axis=1)
        turns = scores[:, each, shift]
        turn = turns.argmax(axis=0)
        before, best, after = (turns[(turn + step) % ANGLES, each] for step in (-1, 0, 1))
        exact = turn + 0.5 * (before - after) / np.minimum(before - 2 * best + after, -1e-6)
        found[start : start + 32] = np.column_stack(
            [best, exact * 360 / ANGLES, shifts[shift] * SIDE / SEARCH_SIDE]
        )
    return found.reshape(-1, 2, 4)
