"""Generated series, and what mounting and scanning do to a section."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import tifffile

import slide_sequencer
from slide_sequencer.model import Pose
from slide_sequencer.readers import thumbnail
from slide_sequencer.sample import remount, sample_sections
from slide_sequencer.tissue.background import background_color, find_padding, to_grey

#: The generated series. `sparse` keeps one section in four, so that neighbours share no cell.
SERIES = "plain", "remounted", "sparse", "torn"
TILE = 512
TIFF_OPTIONS = {
    "photometric": "rgb",
    "tile": (TILE, TILE),
    "compression": "zlib",
    "compressionargs": {"level": 1},
    "predictor": True,
}


def series(name: str, count: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Return one of `SERIES` in cutting order; each is another specimen."""
    step = 4 if name == "sparse" else 1
    images = sample_sections(count * step, rng=100 + SERIES.index(name))[::step]
    if name == "torn":
        images = [tear(image, rng) if rng.random() < 0.25 else image for image in images]
    return [mount(image, 180 if name == "remounted" else 15, rng)[0] for image in images]


def pictures(files: Sequence[Path], side: int = 512) -> list[np.ndarray]:
    """Return files as RGB uint8 images of at most `side` pixels."""
    by_path = {s.path: s for s in slide_sequencer.open(files, group_channels=False).sections}
    return [thumbnail(by_path[file], min(side, max(by_path[file].shape))) for file in files]


def mount(image: np.ndarray, turn: float, rng: np.random.Generator) -> tuple[np.ndarray, Pose]:
    """Return a section without its scanner bars on a field that holds all of it, and its pose.

    It is turned by up to `turn` degrees. Beyond 90, one section in three lies face down.
    """
    glass = background_color(image, rgb=True)
    image = np.where(find_padding(to_grey(image, rgb=True))[0][..., None], glass, image)
    pose = Pose(rng.uniform(-turn, turn), bool(turn > 90 and rng.random() < 1 / 3))
    size = np.abs(pose.matrix[:2, :2]) @ image.shape[:2]
    rows, columns = np.ceil(np.maximum(size - image.shape[:2], 0) / 2).astype(int) + 2
    field = np.full((image.shape[0] + 2 * rows, image.shape[1] + 2 * columns, 3), glass)
    field[rows:-rows, columns:-columns] = image
    return remount(field, pose), pose


def tear(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return a section from whose edge a round piece is lost."""
    bearing, size = rng.uniform(0, 2 * np.pi), np.array(image.shape[1::-1])
    centre = size * (0.5 + 0.4 * np.array([np.cos(bearing), np.sin(bearing)]))
    radius, glass = round(rng.uniform(0.2, 0.33) * size.min()), background_color(image, rgb=True)
    return cv2.circle(image.copy(), centre.astype(int), radius, glass.tolist(), -1, cv2.LINE_AA)


def distort(
    image: np.ndarray, points: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return a section turned, squeezed by about 3% and bent by about 1%, and its (x, y) points."""
    size = np.array(image.shape[1::-1])
    strain = rng.normal(0, 0.03, (2, 2))
    linear = Pose(rng.uniform(-15, 15)).matrix[:2, :2] @ (np.eye(2) + (strain + strain.T) / 2)
    waves, phases = rng.normal(0, 6, (2, 8)) / size.mean(), rng.uniform(0, 2 * np.pi, 8)
    heights = rng.normal(0, 0.005 * size.mean(), (8, 2))

    def origin(xy: np.ndarray) -> np.ndarray:
        return (xy - 0.6 * size) @ linear + size / 2 + np.sin(xy @ waves + phases) @ heights

    found = points.astype(float)
    for _ in range(30):
        found -= (origin(found) - points) @ np.linalg.inv(linear)
    grid = np.dstack(np.meshgrid(*(np.arange(1.2 * side) for side in size)))
    glass = background_color(image, rgb=True).tolist()
    moved = cv2.remap(image, origin(grid).astype("f4"), None, cv2.INTER_CUBIC, borderValue=glass)
    return moved, found


def write_pngs(folder: Path, images: Iterable[np.ndarray]) -> list[Path]:
    """Write images to a new folder, under names that keep their order."""
    folder.mkdir(parents=True)
    for number, image in enumerate(images):
        (folder / f"{number:05}.png").write_bytes(imagecodecs.png_encode(image, level=1))
    return sorted(folder.iterdir())


def write_enlarged(path: Path, image: np.ndarray, side: int) -> None:
    """Write a square image as a tiled TIFF of `side` pixels, with a camera's noise."""
    noise = np.random.default_rng(0).integers(0, 4, (TILE, TILE, 3), np.uint8)

    def tiles() -> Iterator[np.ndarray]:
        for top in range(0, side, TILE):
            for left in range(0, side, TILE):
                matrix = np.c_[np.eye(2) * side / len(image), [-left, -top]]
                tile = cv2.warpAffine(image, matrix, (TILE, TILE), borderMode=cv2.BORDER_REPLICATE)
                yield cv2.subtract(tile, noise)

    tifffile.imwrite(path, tiles(), shape=(side, side, 3), dtype="u1", **TIFF_OPTIONS)
