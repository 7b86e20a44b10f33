"""The solver ``hog-olp``: HOG distances, the best spanning tree, and leaf permutation."""

from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from pydantic import Field

from slide_sequencer.model import Array, SectionId
from slide_sequencer.solvers.base import AS_IN_THE_PAPER, Parameters, Problem, Solution, Solver
from slide_sequencer.solvers.published.hog_distances import (
    central_regions,
    filtered_distance,
    hog_distances,
    random_cell_sizes,
)
from slide_sequencer.solvers.published.leaf_permutation import (
    Tree,
    degree_two_count,
    minimum_spanning_tree,
    permute_leaves,
)


class HogParameters(Parameters):
    """Options of the HOG distances, which ``hog-olp`` and the baselines share."""

    align: Literal["auto", "always", "never"] = Field(
        "auto",
        title="Pre-align",
        description="Lay each section on its most similar section first, as the "
        "paper always does. 'auto' keeps the images as they are if their trees are then more "
        "like paths.",
    )
    region: float = Field(
        0.5,
        ge=0.2,
        le=1,
        title="Central region",
        description="The share of the width and height that is compared, around the tissue.",
    )
    cell_sizes: int = Field(
        10,
        ge=1,
        le=100,
        title="Cell sizes",
        description="How many HOG cell sizes to draw, from 4 pixels to 40% of the region.",
    )


class OlpParameters(HogParameters):
    """Options of ``hog-olp``."""

    trees: int = Field(
        3,
        ge=1,
        le=100,
        title="Trees",
        description="How many of the trees most like a path are permuted; the shortest path "
        "counts. The paper takes 1.",
    )


@dataclass(frozen=True)
class HogDetails:
    """What the plots show. Indices point into `sections`.

    Attributes
    ----------
    cell_size, distance, tree
        A cell size in pixels, its matrix, and the minimum spanning tree of that.
    order
        The path that leaf permutation made of the tree; empty for a baseline.
    """

    sections: tuple[SectionId, ...]
    cell_size: int
    distance: Array
    tree: Tree
    order: list[int] = field(default_factory=list)


class Candidates(NamedTuple):
    """The images that were compared, and each cell size's tree, the most like a path first."""

    images: list[Array]
    trees: list[HogDetails]


def spanning_trees(problem: Problem, parameters: HogParameters, seed: int) -> Candidates:
    """Rank the trees by their nodes of degree two (equation 9), the finest cells among equals."""
    ways = {"auto": (False, True), "always": (True,), "never": (False,)}[parameters.align]
    return max(
        (_candidates(problem, parameters, seed, align=align) for align in ways),
        key=lambda found: sum(degree_two_count(one.tree) for one in found.trees),
    )


def _candidates(
    problem: Problem, parameters: HogParameters, seed: int, *, align: bool
) -> Candidates:
    images = central_regions(problem, share=parameters.region, align=align)
    sizes = random_cell_sizes(len(images[0]), parameters.cell_sizes, rng=seed)
    distances = hog_distances(images, sizes, work=problem.work)
    trees = problem.work.map("Building trees", minimum_spanning_tree, distances)
    sections = tuple(section.id for section in problem.evidence.sections)
    found = [HogDetails(sections, *one) for one in zip(sizes, distances, trees, strict=True)]
    return Candidates(images, sorted(found, key=lambda one: -degree_two_count(one.tree)))


def _solve(problem: Problem, parameters: OlpParameters, seed: int) -> Solution:
    images, trees = spanning_trees(problem, parameters, seed)
    distance = filtered_distance(images, [one.cell_size for one in trees], work=problem.work)
    paths = [
        replace(one, order=permute_leaves(one.tree, distance, work=problem.work))
        for one in trees[: parameters.trees]
    ]
    best = min(paths, key=lambda one: distance[one.order[:-1], one.order[1:]].sum())
    return Solution(list(best.order), details=best)


SOLVER = Solver(
    "HOG-OLP: gradients and a spanning tree",
    OlpParameters,
    _solve,
    presets={AS_IN_THE_PAPER: {"align": "always", "trees": 1}},
)
