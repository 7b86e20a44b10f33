"""Find the rigid pose between two canvases without a mask.

Every rotation, both faces and every nearby shift are tried. A canvas is sampled on rings, where
a rotation is a phase and mirroring a conjugate, so the whole search is two matrix products.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from slide_sequencer.measures.canvas import SIDE, band, blur, resize
from slide_sequencer.model import Array, Pose

#: Shifts lie this many pixels of the search image apart, about a third of its finest wavelength.
SHIFT_STEP = 1.4
#: Scores are computed in pieces of about this many, which stay in the processor's cache.
PIECE = 250_000


def affine(pose: Pose, side: int) -> Array:
    """Return a pose, its shift in pixels of a `SIDE` canvas, as OpenCV's matrix for `side`."""
    matrix = pose.matrix[[1, 0]][:, [1, 0, 2]]
    middle = (side - 1) / 2
    matrix[:, 2] = matrix[:, 2] * side / SIDE + middle * (1 - matrix[:, :2].sum(axis=1))
    return matrix


def warp(canvas: Array, pose: Pose) -> Array:
    """Put a canvas of any side in a pose, filling with 0."""
    return cv2.warpAffine(canvas, affine(pose, len(canvas)), canvas.shape[1::-1])


@dataclass(frozen=True)
class Search:
    """A pose search at one resolution.

    Attributes
    ----------
    side
        The side of the images that are searched. Rings, harmonics and angles follow from it.
    silhouette
        The weight of the blurred section beside its detail. It finds the pose of sections that
        lie too far apart to share detail.
    reach
        The largest shift that is tried, as a share of the canvas.
    turn
        The largest rotation that is tried, in degrees.
    """

    side: int
    silhouette: float
    reach: float = 0.15
    turn: float = 180

    def image(self, canvas: Array, weight: Array) -> Array:
        """Return the small image, of unit norm, on which poses are searched."""
        canvas, weight = resize(canvas, 2 * self.side), resize(weight, 2 * self.side)
        detail = blur(resize(band(canvas, weight, 1.25, 4.5), self.side), 0.6)
        shape = blur(resize(canvas * weight, self.side), 1)
        return _unit(_unit(detail) + self.silhouette * _unit(shape - blur(shape, 6)))

    def spectra(self, image: Array, shifts: int = 1) -> Array:
        """Return ``(shifts, rings, harmonics, cosine and sine)`` around the first centres."""
        x, y, weights = _ring_samples(self.side, self.reach)
        rows = shifts * len(weights)
        samples = cv2.remap(image, x[:rows], y[:rows], cv2.INTER_LINEAR)
        spectra = samples @ _waves(x.shape[1], self.side // 2)
        return spectra.reshape(shifts, len(weights), -1, 2) * weights[:, None, None]

    def poses(self, fixed: Array, moving: Array) -> Array:
        """Find the best pose of each face of several sections on one section.

        Parameters
        ----------
        fixed : (side, side) array
            From `image`.
        moving : (N, rings, harmonics, 2) array
            From `spectra`.

        Returns
        -------
        found : (N, 2, 4) array
            For the face as it is and mirrored: correlation, angle, row shift and column shift.
        """
        shifts, harmonics, angles = (
            _shifts(self.side, self.reach),
            self.side // 2,
            self.side * 4 // 3,
        )
        cos, sin = self.spectra(fixed, len(shifts)).transpose(3, 2, 1, 0)
        # (harmonic, cosine or sine of the rotation, moving part and ring, shift)
        left = np.stack([np.concatenate([cos, sin], 1), np.concatenate([sin, -cos], 1)], 1)
        # Mirroring left to right maps the angle t to pi - t.
        mirror = ((-1.0) ** np.arange(harmonics)[:, None] * [1, -1]).astype("f4")
        faces = np.stack([moving, moving * mirror], 1).reshape(-1, *moving.shape[1:])
        right = faces.transpose(2, 0, 3, 1).reshape(harmonics, 1, len(faces), -1)
        waves = _waves(angles, harmonics) / np.float32(2**0.5)
        waves[:, 0] = 1
        waves[np.abs(np.fft.fftfreq(angles)) * 360 > self.turn] = 0
        found = np.empty((len(faces), 4), "f4")
        step = max(2, PIECE // (angles * len(shifts)))
        for start in range(0, len(faces), step):
            piece = right[:, :, start : start + step] @ left
            scores = (waves @ piece.reshape(2 * harmonics, -1)).reshape(angles, -1, len(shifts))
            each = np.arange(scores.shape[1])
            shift = scores.max(axis=0).argmax(axis=1)
            turns = scores[:, each, shift]
            turn = turns.argmax(axis=0)
            before, best, after = (turns[(turn + side) % angles, each] for side in (-1, 0, 1))
            exact = turn + 0.5 * (before - after) / np.minimum(before - 2 * best + after, -1e-6)
            found[start : start + step] = np.column_stack(
                [best, exact * 360 / angles, shifts[shift] * SIDE / self.side]
            )
        return found.reshape(-1, 2, 4)


#: For every pair that may be close.
QUICK = Search(side=48, silhouette=0.8)
#: A second opinion on near pairs: embedding medium or a lost lobe misleads on shape and centre.
PLAIN = Search(side=48, silhouette=0, reach=0.25)
#: For pairs at weak joins, which may share only fine detail.
THOROUGH = Search(side=72, silhouette=0, reach=0.17)
#: For series that were mounted about upright.
UPRIGHT = Search(side=48, silhouette=0.8, turn=35)


def pose_free_likeness(images: Array) -> Array:
    """Correlate the power spectra of ``(N, side, side)`` search images at their best rotation.

    A power spectrum does not change with a shift, so this is cheap enough for all pairs of
    thousands of sections. It is only good for a shortlist.
    """
    radii, turn = np.arange(2, 13), np.arange(16) * np.pi / 16
    padded = 2 * images.shape[1]
    rows = np.rint(2 * radii * np.cos(turn[:, None])).astype(int)
    columns = np.rint(2 * radii * np.sin(turn[:, None])).astype(int)
    polar = np.array(
        [blur(np.abs(np.fft.fft2(image, (padded, padded))), 1)[rows, columns] for image in images]
    )
    polar *= radii
    polar -= polar.mean(axis=(0, 1))
    polar /= np.linalg.norm(polar, axis=(1, 2), keepdims=True) + 1e-9
    flat = polar.reshape(len(polar), -1)
    likeness = np.full((len(polar), len(polar)), -1, "f4")
    for face in (polar, polar[:, ::-1]):
        for step in range(len(turn)):
            np.maximum(likeness, flat @ np.roll(face, step, 1).reshape(flat.shape).T, out=likeness)
    return likeness


def correlate_posed(images: Sequence[Array], matrices: Array) -> Array:
    """Correlate band-passed canvases, each in its pose, each with each; -inf with itself."""
    posed = zip(images, map(Pose.from_matrix, matrices), strict=True)
    rows = np.array([_unit(warp(image, pose)).ravel() for image, pose in posed])
    correlations = rows @ rows.T
    np.fill_diagonal(correlations, -np.inf)
    return correlations


def _unit(image: Array) -> Array:
    return image / (np.linalg.norm(image) + np.float32(1e-9))


@cache
def _shifts(side: int, reach: float) -> Array:
    """Return (row, column) shifts on a hexagonal grid, the zero shift first."""
    steps = np.arange(-side, side + 1)
    points = (steps[:, None] + steps * np.exp(1j * np.pi / 3)).ravel() * SHIFT_STEP
    points = points[np.argsort(np.abs(points), kind="stable")]
    points = points[np.abs(points) <= reach * side]
    return np.column_stack([points.imag, points.real])


@cache
def _ring_samples(side: int, reach: float) -> tuple[Array, Array, Array]:
    """Return the x and y of every sample around every shift, and each ring's weight."""
    step, samples = 1.5, 2 * side
    radii = np.arange(step / 2, side / 2, step)
    turn = np.arange(samples) * 2 * np.pi / samples
    centres = _shifts(side, reach)[:, :, None, None] + (side - 1) / 2
    x = (centres[:, 1] + radii[:, None] * np.cos(turn)).reshape(-1, samples)
    y = (centres[:, 0] - radii[:, None] * np.sin(turn)).reshape(-1, samples)
    weights = np.sqrt(2 * np.pi * radii * step) / samples
    return x.astype("f4"), y.astype("f4"), weights.astype("f4")


@cache
def _waves(angles: int, harmonics: int) -> Array:
    """Return the cosine and sine of each harmonic at each angle, all of one power."""
    phase = np.outer(np.arange(angles) * 2 * np.pi / angles, np.arange(harmonics))
    waves = np.stack([np.cos(phase), np.sin(phase)], axis=2) * 2**0.5
    waves[:, 0] /= 2**0.5
    return waves.reshape(angles, -1).astype("f4")
