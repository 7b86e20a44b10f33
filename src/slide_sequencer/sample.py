"""Generated sections through a folded organ, stained like haematoxylin and eosin."""

from collections.abc import Callable
from functools import lru_cache

import cv2
import numpy as np

from slide_sequencer.model import Array, Pose

#: Anatomy is drawn on a grid of at least this side; smaller images are reduced from it.
LEAST_SIDE = 128
#: Optical density of each stain in red, green and blue.
HAEMATOXYLIN = (1.10, 1.40, 0.55)
EOSIN = (0.08, 0.66, 0.30)
GLASS = (244, 243, 246)
FISSURES = 11
NUCLEI = 5
#: A cell shows in about this many sections, however many are cut.
CELL_DEPTH = 3.0


def sample_sections(n: int = 24, *, size: int = 256, rng: int = 0) -> list[Array]:
    """Cut a generated organ into sections.

    Parameters
    ----------
    n
        The number of sections, which always span the whole organ.
    size
        Rows and columns of each image.
    rng
        The seed. Each gives a different specimen.

    Returns
    -------
    list of (size, size, 3) uint8 arrays
        Aligned, upright and in cutting order.
    """
    organ = _Organ(max(size, LEAST_SIDE), rng)
    sections = (organ.cut(index, n) for index in range(n))
    return [cv2.resize(image, (size, size), interpolation=cv2.INTER_AREA) for image in sections]


def remount(image: Array, pose: Pose) -> Array:
    """Return an image as if its section had been mounted in `pose`, on the same glass."""
    centre = (np.array(image.shape[:2]) - 1) / 2
    to_image = Pose(shift_y=centre[0], shift_x=centre[1])
    matrix = (to_image @ pose @ to_image.inverse()).matrix
    return cv2.warpAffine(
        image,
        matrix[[1, 0]][:, [1, 0, 2]],
        image.shape[1::-1],
        flags=cv2.INTER_CUBIC,
        borderMode=cv2.BORDER_REPLICATE,
    )


def shuffled_sample(n: int = 24, *, size: int = 256, rng: int = 0) -> tuple[list[Array], list[int]]:
    """Return `sample_sections` shuffled, each turned and shifted a little.

    Returns
    -------
    images : list of (size, size, 3) uint8 arrays
    positions : list of int
        The true position of each image, counted from 0.
    """
    sections = sample_sections(n, size=size, rng=rng)
    random = np.random.default_rng(rng)
    positions = random.permutation(n).tolist()
    poses = [
        Pose(random.uniform(-12, 12), False, *random.uniform(-0.03 * size, 0.03 * size, 2))
        for _ in positions
    ]
    return [remount(sections[p], pose) for p, pose in zip(positions, poses, strict=True)], positions


def _step(values: Array, at: float, width: float) -> Array:
    """Rise smoothly from 0 to 1 around `at`."""
    return 0.5 + 0.5 * np.tanh((values - at) / width)


class _Organ:
    """A folded cortex around white matter, with nuclei, vessels and a ventricle to one side.

    Lengths are shares of the image's side, measured from its centre, and z runs from 0 to 1.
    """

    def __init__(self, side: int, seed: int) -> None:
        self.side, self.seed = side, seed
        self.random = np.random.default_rng(seed)
        self.bulges = self._drift(3, -0.07, 0.07), self._drift(3, -2, 2)
        slots = np.arange(FISSURES) + self.random.uniform(-0.15, 0.15, FISSURES)
        self.bearings = 0.5 * np.pi + 0.45 + slots * (2 * np.pi - 0.8) / FISSURES
        self.sway = self._drift(FISSURES, -0.06, 0.06)
        self.depths = self._drift(FISSURES, 0.2, 0.56)
        self.bends = self._drift(FISSURES, -0.12, 0.12)
        self.swirl = self._drift(1, -0.6, 0.6)
        self.nuclei = self._drift((NUCLEI, 2), -0.13, 0.13), self._drift((NUCLEI, 2), 0.004, 0.04)
        self.ventricle = self._drift(3, -1, 1)
        self._noise = lru_cache(maxsize=32)(self._draw_noise)

    def _drift(
        self, shape: int | tuple[int, int], low: float, high: float
    ) -> Callable[[float], Array]:
        """Return values that wander between two bounds along z."""
        phase, rate = self.random.uniform(0, 2 * np.pi, shape), self.random.uniform(2, 4.5, shape)
        return lambda z: low + (high - low) * (0.5 + 0.5 * np.sin(phase + rate * z))

    def _draw_noise(self, grains: int, plane: int) -> Array:
        random = np.random.default_rng([self.seed, grains, plane])
        noise = random.standard_normal((grains, grains), np.float32)
        return cv2.resize(noise, (self.side, self.side), interpolation=cv2.INTER_CUBIC)

    def _texture(self, grains: int, depth: float) -> Array:
        """Return a cut through 3-D noise of unit variance, with `grains` across the image."""
        planes = np.arange(int(depth), int(depth) + 4)
        weights = np.exp(-((planes - 1 - depth) ** 2) / 0.6)
        weights /= np.linalg.norm(weights)
        noises = (self._noise(grains, int(plane)) for plane in planes)
        return sum(noise * float(w) for noise, w in zip(noises, weights, strict=True))  # type: ignore[return-value]

    def _surface(self, bearing: Array, z: float) -> Array:
        """Return the x and y of the outer surface at each bearing."""
        amounts, phases = (drift(z) for drift in self.bulges)
        waves = amounts * np.cos(bearing[..., None] * (2, 3, 4) + phases)
        lopsided = 0.06 * np.sin(2 * bearing) + 0.05 * np.cos(3 * bearing)
        growth = 0.76 + 0.24 * np.sin(0.1 + 1.9 * z)
        radius = growth * (1 + 0.6 * waves.sum(axis=-1) + lopsided)
        return np.stack([0.405 * radius * np.cos(bearing), 0.345 * radius * np.sin(bearing)], -1)

    def _pixels(self, points: Array) -> Array:
        """Return points as OpenCV draws them with ``shift=4``."""
        return np.rint((points + 0.5) * self.side * 16).astype(np.int32)

    def _blur(self, plane: Array, length: float) -> Array:
        return cv2.GaussianBlur(plane.astype(np.float32), (0, 0), length * self.side)

    def _depth(self, z: float) -> Array:
        """Return each pixel's distance below the folded surface."""
        solid = np.zeros((self.side, self.side), np.uint8)
        outline = self._surface(np.linspace(0, 2 * np.pi, 120), z)
        cv2.fillPoly(solid, [self._pixels(outline)], 255, cv2.LINE_AA, 4)
        inward = np.linspace(-0.05, 1, 10) * self.depths(z)[:, None]
        bends = (self.bends(z) + self.swirl(z))[:, None] * 2 * inward**2
        bearings = (self.bearings + self.sway(z))[:, None] + bends
        fissures = self._surface(bearings, z) * (1 - inward[..., None])
        cv2.polylines(solid, list(self._pixels(fissures)), False, 0, 1, 8, 4)
        inner = cv2.distanceTransform(solid, cv2.DIST_L2, 5) / self.side
        # Smoothing the core and growing it back out rounds each fold, up to its fissures.
        core = (self._blur(inner, 0.013) > 0.03).view(np.uint8)
        below, above = (cv2.distanceTransform(part, cv2.DIST_L2, 5) for part in (core, 1 - core))
        depth = self._blur(0.034 + (below - above + 0.5 - core) / self.side, 0.004)
        return np.minimum(depth, 3 * self._blur(inner, 0.002) - 1.5 / self.side)

    def _inner_parts(self, z: float) -> tuple[Array, Array]:
        """Return how far each pixel lies in a nucleus, and in the ventricle."""
        nuclei, ventricle = np.zeros((2, self.side, self.side), np.float32)
        turn = np.linspace(0, 2 * np.pi, 24)
        circle = np.stack([np.cos(turn), np.sin(turn)], -1)
        for centre, radii in zip(*(drift(z) for drift in self.nuclei), strict=True):
            cv2.fillPoly(nuclei, [self._pixels(centre + radii * circle)], 1, 8, 4)
        lean, curve, width = self.ventricle(z)
        slit = circle * (0.045 + 0.05 * z, 0.013 + 0.007 * width)
        slit[:, 1] += (0.45 + 0.3 * lean) * slit[:, 0] + (4 + 3 * curve) * slit[:, 0] ** 2
        cv2.fillPoly(ventricle, [self._pixels(slit + np.array([-0.06, 0.04]))], 1, 8, 4)
        return self._blur(nuclei, 0.008), self._blur(ventricle, 0.005)

    def cut(self, index: int, n: int) -> Array:
        """Return the image of one of `n` sections."""
        z = (index + 0.5) / n
        random = np.random.default_rng([self.seed, index])
        cells = self._texture(min(self.side * 5 // 8, 400), index / CELL_DEPTH)
        clumps = self._texture(56, index / CELL_DEPTH / 2)
        patches = self._texture(14, 3 * z)
        depth = self._depth(z) + 0.0007 * clumps
        nuclei, ventricle = self._inner_parts(z)

        deep = _step(depth + 0.002 * patches, 0.041, 0.005)
        granular = _step(depth, 0.021, 0.003) * (1 - deep)
        nuclei *= deep
        lining = 4 * ventricle * (1 - ventricle)
        haematoxylin = (
            0.06
            + 0.015 * clumps
            + 0.10 * (1 - _step(depth, 0.005, 0.003))
            + granular * (0.56 + 0.15 * cells + 0.07 * clumps)
            + 0.22 * nuclei
            + 0.55 * lining
            + 0.4 * _step(cells + 0.25 * clumps + 1.3 * nuclei + 0.25 * deep, 1.9, 0.5)
        )
        eosin = 0.46 + 0.22 * deep - 0.2 * nuclei + 0.045 * patches + 0.05 * (clumps - cells)
        vessels = _step(-clumps, 2.35, 0.2)
        tissue = _step(depth, 0.002, 0.002) * (1 - _step(ventricle, 0.62, 0.1)) * (1 - vessels)

        stains = np.array([HAEMATOXYLIN, EOSIN], np.float32).T * random.uniform(0.88, 1.12, 2)
        density = cv2.transform(cv2.merge([haematoxylin * tissue, eosin * tissue]), stains)
        image = cv2.transform(np.exp(-density), np.diag(GLASS) * random.uniform(0.985, 1.005))
        grain = random.standard_normal(tissue.shape, np.float32) * (0.7 + 2.5 * tissue)
        return cv2.convertScaleAbs(image + cv2.merge([grain] * 3))
