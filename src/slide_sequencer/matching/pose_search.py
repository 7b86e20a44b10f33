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

_RADII = (np.arange(RINGS, dtype="f4") + 0.5) * 1.5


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


def ring_spectra(image: Array, *, shifted: bool = False) -> Array:
    """Return the harmonics of a search image along rings around its centre, or around every shift.

    Returns
    -------
    (HARMONICS, 2 * RINGS, shifts) float32 array
        The cosine parts of all rings, then the sine parts.
    """
    x, y = _ring_samples(shifted)
    samples = cv2.remap(image, x, y, cv2.INTER_LINEAR)
    return (_waves(ANGLES).T @ samples).reshape(HARMONICS, 2 * RINGS, -1)


def search_poses(fixed: Array, moving: Array) -> Array:
    """Find the best poses of several sections on one.

    Parameters
    ----------
    fixed : (SEARCH_SIDE, SEARCH_SIDE) array
        From `search_images`.
    moving : (K, HARMONICS, 2 * RINGS, 1) array
        From `ring_spectra`.

    Returns
    -------
    (K, 3, 4) float32 array
        For `FACE_UP`, `FACE_DOWN` and `AS_MOUNTED`: the correlation, the angle in degrees, and the
        row and column shifts in canvas pixels.
    """
    shifts, left = _shifts(), ring_spectra(fixed, shifted=True)
    # (harmonic, section, face, ring). Mirroring left to right maps the angle t to pi - t.
    rings = moving.reshape(-1, HARMONICS, 2, 1, RINGS) * (2 * np.pi * 1.5 / ANGLES**2 * _RADII)
    cos, sin = rings.transpose(2, 1, 0, 3, 4)
    mirror = (-1) ** np.arange(HARMONICS, dtype="f4")[:, None, None, None]
    cos, sin = np.concatenate([cos, mirror * cos], 2), np.concatenate([sin, -mirror * sin], 2)
    # (harmonic, cosine or sine of the rotation, section and face, fixed part and ring)
    right = np.stack([np.concatenate([cos, sin], 3), np.concatenate([-sin, cos], 3)], 1)
    right = right.reshape(HARMONICS, 2, -1, 2 * RINGS)
    waves = np.roll(_waves(ANGLES), ANGLES // 2, axis=0) / np.float32(2**0.5)
    waves[:, 0] = 1
    degrees = np.arange(ANGLES) * 360 / ANGLES - 180
    upright = slice(*np.searchsorted(degrees, (-UPRIGHT, UPRIGHT)))
    shift = np.empty((len(moving), 3), int)
    turns = np.empty((len(moving), 3, ANGLES), "f4")
    step = max(1, PIECE // (2 * ANGLES * len(shifts)))
    for start in range(0, len(moving), step):
        piece = right[:, :, 2 * start : 2 * (start + step)] @ left[:, None]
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
    """Return (row, column) on a hexagonal grid, about a third of the finest wavelength apart."""
    steps = np.arange(-SEARCH_SIDE, SEARCH_SIDE + 1)
    points = (steps[:, None] + steps * np.exp(1j * np.pi / 3)).ravel() * 1.7
    points = points[np.argsort(np.abs(points), kind="stable")]
    points = points[np.abs(points) <= LARGEST_SHIFT * SEARCH_SIDE]
    return np.column_stack([points.imag, points.real])


@cache
def _ring_samples(shifted: bool) -> tuple[Array, Array]:
    """Return the x and y of the samples, as ``(ANGLES, RINGS * shifts)``."""
    rows, columns = _shifts()[: None if shifted else 1].T + (SEARCH_SIDE - 1) / 2
    rings = np.exp(2j * np.pi * np.arange(ANGLES) / ANGLES)[:, None, None] * _RADII[:, None]
    x, y = (
        part.reshape(ANGLES, -1).astype("f4") for part in (columns + rings.real, rows - rings.imag)
    )
    return x, y


@cache
def _waves(angles: int) -> Array:
    """Return the cosine and sine of each harmonic at each angle, all of one power."""
    phase = np.outer(np.arange(angles) * 2 * np.pi / angles, np.arange(HARMONICS))
    waves = np.stack([np.cos(phase), np.sin(phase)], axis=2) * 2**0.5
    waves[:, 0] /= 2**0.5
    return waves.reshape(angles, -1).astype("f4")
