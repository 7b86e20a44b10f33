"""Distances between pre-aligned sections by their HOG (HOG-OLP, section 3.1)."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from slide_sequencer.matching.canvas import warp
from slide_sequencer.matching.common_frame import common_frame
from slide_sequencer.matching.exploring import first_comparisons
from slide_sequencer.matching.framing import Frame, read_canvas
from slide_sequencer.model import Array, Pose, Work
from slide_sequencer.solvers.base import Problem
from slide_sequencer.solvers.published.hog import (
    central_region,
    correlation_distance,
    deviation_filter,
    hog,
    median_filter,
)

#: The paper's range of cell sizes: from 4 pixels to this share of the image.
SMALLEST_CELL, LARGEST_CELL_SHARE = 4, 0.4


def central_regions(problem: Problem, *, share: float, align: bool) -> list[Array]:
    """Return the middle of each canvas, after the rigid pre-alignment."""
    evidence, work = problem.evidence, problem.work
    poses = [Pose()] * len(evidence)
    if align:
        poses = common_frame(first_comparisons(evidence, np.zeros(len(evidence), int), work).worth)
    return work.map("Preparing", partial(_central_region, share), evidence.frames, poses)


def _central_region(share: float, frame: Frame, pose: Pose) -> Array:
    return central_region(warp(np.multiply(*read_canvas(frame)), pose), share).copy()


def random_cell_sizes(side: int, count: int, *, rng: int | np.random.Generator = 0) -> list[int]:
    """Draw up to `count` different cell sizes for images of `side` pixels, ascending.

    One comes from each equal part of the range on a log scale, so that no seed misses a scale.
    """
    edges = np.linspace(np.log(SMALLEST_CELL), np.log(LARGEST_CELL_SHARE * side), count + 1)
    sizes = np.exp(np.random.default_rng(rng).uniform(edges[:-1], edges[1:]))
    return np.unique(sizes.astype(int)).tolist()


def hog_distances(images: Sequence[Array], cell_sizes: Sequence[int], *, work: Work) -> list[Array]:
    """Return the (N, N) matrix ``D = 1 - ρ²`` for each cell size."""
    features = work.map("Measuring HOG", partial(hog, cell_sizes=cell_sizes), images)
    return [correlation_distance(np.array(vectors)) for vectors in zip(*features, strict=True)]


def filtered_distance(images: Sequence[Array], cell_sizes: Sequence[int], *, work: Work) -> Array:
    """Return the mean D over all cell sizes of the median- and the deviation-filtered images."""
    total = np.zeros((len(images), len(images)))
    for image_filter in (median_filter, deviation_filter):
        total += sum(hog_distances(list(map(image_filter, images)), cell_sizes, work=work))
    return total / (2 * len(cell_sizes))
