"""Find the rigid pose between two canvases without a mask.

Every rotation, both faces and every nearby shift are tried. A canvas is sampled on rings, where
a rotation is a phase and mirroring a conjugate, so the whole search is two matrix products.
"""

from collections.abc import Iterator
from functools import cache

import cv2
import numpy as np

from slide_sequencer.matching.canvas import SIDE, band_pass, blur, resize
from slide_sequencer.model import Array

#: The side of the images that are searched. Rings, harmonics and angles follow from it.
SEARCH_SIDE = 48
RINGS, HARMONICS, ANGLES = SEARCH_SIDE // 3, SEARCH_SIDE // 2, SEARCH_SIDE * 4 // 3
#: The weight of the blurred section beside its detail. It finds the pose of sections that lie too
#: far apart to share detail.
SILHOUETTE = 0.5
#: The largest shift that is tried, as a share of the canvas: about what a lost third causes.
LARGEST_SHIFT = 0.21
#: A section is upright if it is turned by at most this many degrees, and not turned over.
UPRIGHT = 35
#: The ways of lying whose best poses are found.
FACE_UP, FACE_DOWN, AS_MOUNTED = range(3)
#: Scores are computed in pieces of about this many, which stay in the processor's cache.
PIECE = 250_000


def search_images(canvas: Array, weight: Array) -> Array:
    """Return two ``(SEARCH_SIDE, SEARCH_SIDE)`` images of unit norm, to search poses on.

    Both show fine detail. The first adds the silhouette. The second adds the strength of edges,
    which neither uneven light nor the stain misleads, as a second opinion.
    """
    canvas, weight = resize(canvas, 2 * SEARCH_SIDE), resize(weight, 2 * SEARCH_SIDE)
    detail = _unit(blur(resize(band_pass(canvas, weight, 1, 2.2), SEARCH_SIDE), 0.4))
    shape = blur(resize(canvas * weight, SEARCH_SIDE), 1)
    slope = cv2.magnitude(*(cv2.Sobel(blur(canvas, 1), -1, x, 1 - x) for x in (0, 1)))
    edges = resize(np.sqrt(slope) * weight, SEARCH_SIDE)
    added = SILHOUETTE * _unit(shape - blur(shape, 6)), _unit(blur(edges, 0.5) - blur(edges, 3))
    return np.array([_unit(detail + more) for more in added])


def ring_spectra(image: Array, shifts: int = 1) -> Array:
    """Return ``(shifts, RINGS, HARMONICS, cosine and sine)`` of one of `search_images`."""
    x, y, weights = _ring_samples()
    samples = cv2.remap(image, x[: shifts * RINGS], y[: shifts * RINGS], cv2.INTER_LINEAR)
    spectra = samples @ _waves(x.shape[1])
    return spectra.reshape(shifts, RINGS, -1, 2) * weights[:, None, None]


def search_poses(fixed: Array, moving: Array) -> Array:
    """Find the best poses of several sections on one.

    Parameters
    ----------
    fixed : (SEARCH_SIDE, SEARCH_SIDE) array
        From `search_images`.
    moving : (K, RINGS, HARMONICS, 2) array
        From `ring_spectra`.

    Returns
    -------
    (K, 3, 4) float32 array
        For `FACE_UP`, `FACE_DOWN` and `AS_MOUNTED`: the correlation, the angle in degrees, and the
        row and column shifts in canvas pixels.
    """
    shifts = _shifts()
    cos, sin = ring_spectra(fixed, len(shifts)).transpose(3, 2, 1, 0)
    # (harmonic, cosine or sine of the rotation, moving part and ring, shift)
    left = np.stack([np.concatenate([cos, sin], 1), np.concatenate([sin, -cos], 1)], 1)
    # Mirroring left to right maps the angle t to pi - t.
    mirror = ((-1.0) ** np.arange(HARMONICS)[:, None] * [1, -1]).astype("f4")
    faces = np.stack([moving, moving * mirror], 1).reshape(-1, *moving.shape[1:])
    right = faces.transpose(2, 0, 3, 1).reshape(HARMONICS, 1, len(faces), -1)
    waves = np.roll(_waves(ANGLES), ANGLES // 2, axis=0) / np.float32(2**0.5)
    waves[:, 0] = 1
    degrees = np.arange(ANGLES) * 360 / ANGLES - 180
    upright = slice(*np.searchsorted(degrees, (-UPRIGHT, UPRIGHT)))
    shift = np.empty((len(moving), 3), int)
    turns = np.empty((len(moving), 3, ANGLES), "f4")
    step = max(1, PIECE // (2 * ANGLES * len(shifts)))
    for start in range(0, len(moving), step):
        piece = right[:, :, 2 * start : 2 * (start + step)] @ left
        scores = (waves @ piece.reshape(2 * HARMONICS, -1)).reshape(ANGLES, -1, 2, len(shifts))
        best = np.concatenate([scores.max(axis=0), scores[upright, :, :1].max(axis=0)], axis=1)
        shift[start : start + step] = at = best.argmax(axis=2)
        chosen = scores[:, np.arange(len(at))[:, None], [0, 1, 0], at]
        turns[start : start + step] = chosen.transpose(1, 2, 0)
    turn = turns.argmax(axis=2)
    turn[:, AS_MOUNTED] = turns[:, AS_MOUNTED, upright].argmax(axis=1) + upright.start
    around = np.take_along_axis(turns, (turn[..., None] + [-1, 0, 1]) % ANGLES, 2)
    before, peak, after = np.moveaxis(around, 2, 0)
    between = np.clip(0.5 * (before - after) / np.minimum(before - 2 * peak + after, -1e-6), -1, 1)
    angle = degrees[turn] + between * 360 / ANGLES
    return np.dstack([peak, angle, shifts[shift] * SIDE / SEARCH_SIDE]).astype("f4")


def power_spectrum(image: Array) -> Array:
    """Return a search image's amplitudes at 16 angles and 11 radii, which no shift alters."""
    radii, turn = np.arange(2, 13), np.arange(16)[:, None] * np.pi / 16
    rows, columns = (np.rint(2 * radii * wave(turn)).astype(int) for wave in (np.cos, np.sin))
    spectrum = np.abs(np.fft.fft2(image, (2 * SEARCH_SIDE,) * 2))
    return blur(np.fft.fftshift(spectrum), 1)[rows + SEARCH_SIDE, columns + SEARCH_SIDE] * radii


def spectral_correlations(spectra: Array, rows: int) -> Iterator[Array]:
    """Correlate ``(N, 16, 11)`` power spectra at their best rotation and face.

    This is cheap enough for all pairs of thousands of sections, and only good for a shortlist.

    Yields
    ------
    (rows, N) float32 array
        The next sections, each with all.
    """
    spectra = spectra - spectra.mean(axis=(0, 1))
    spectra /= np.linalg.norm(spectra, axis=(1, 2), keepdims=True) + 1e-9
    flat = spectra.reshape(len(spectra), -1)
    for start in range(0, len(spectra), rows):
        some = spectra[start : start + rows]
        turned = [np.roll(face, step, 1) for face in (some, some[:, ::-1]) for step in range(16)]
        products = np.reshape(turned, (-1, flat.shape[1])) @ flat.T
        yield products.reshape(len(turned), len(some), -1).max(axis=0)


def _unit(image: Array) -> Array:
    return image / (np.linalg.norm(image) + np.float32(1e-9))


@cache
def _shifts() -> Array:
    """Return (row, column) shifts on a hexagonal grid, a third of the finest wavelength apart."""
    steps = np.arange(-SEARCH_SIDE, SEARCH_SIDE + 1)
    points = (steps[:, None] + steps * np.exp(1j * np.pi / 3)).ravel() * 1.5
    points = points[np.argsort(np.abs(points), kind="stable")]
    points = points[np.abs(points) <= LARGEST_SHIFT * SEARCH_SIDE]
    return np.column_stack([points.imag, points.real])


@cache
def _ring_samples() -> tuple[Array, Array, Array]:
    """Return the x and y of every sample around every shift, and each ring's weight."""
    step, samples = SEARCH_SIDE / 2 / RINGS, 2 * SEARCH_SIDE
    radii = (np.arange(RINGS) + 0.5) * step
    turn = np.arange(samples) * 2 * np.pi / samples
    centres = _shifts()[:, :, None, None] + (SEARCH_SIDE - 1) / 2
    x = (centres[:, 1] + radii[:, None] * np.cos(turn)).reshape(-1, samples)
    y = (centres[:, 0] - radii[:, None] * np.sin(turn)).reshape(-1, samples)
    weights = np.sqrt(2 * np.pi * radii * step) / samples
    return x.astype("f4"), y.astype("f4"), weights.astype("f4")


@cache
def _waves(angles: int) -> Array:
    """Return the cosine and sine of each harmonic at each angle, all of one power."""
    phase = np.outer(np.arange(angles) * 2 * np.pi / angles, np.arange(HARMONICS))
    waves = np.stack([np.cos(phase), np.sin(phase)], axis=2) * 2**0.5
    waves[:, 0] /= 2**0.5
    return waves.reshape(angles, -1).astype("f4")
