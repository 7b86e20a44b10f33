"""The solver ``hog-olp``: HOG distances, the best spanning tree, and leaf permutation."""

from dataclasses import dataclass, replace

from pydantic import Field

from slide_sequencer.evidence import Evidence
from slide_sequencer.evidence.hog_distances import (
    central_regions,
    filtered_distance,
    hog_distances,
    random_cell_sizes,
)
from slide_sequencer.model import Array, SectionId
from slide_sequencer.solvers.base import Constraints, Parameters, Solution, Solver
from slide_sequencer.solvers.leaf_permutation import (
    Tree,
    degree_two_count,
    minimum_spanning_tree,
    permute_leaves,
)


class HogParameters(Parameters):
    """Options of ``hog-olp`` and of the baselines, which use the same distances."""

    align: bool = Field(
        True,
        title="Pre-align",
        description="Lay each section on a template of its most similar sections first. "
        "Turn this off for images that are aligned already.",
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


@dataclass(frozen=True)
class HogDetails:
    """What the plots show. Indices point into `sections`.

    Attributes
    ----------
    cell_size, distance, tree
        The cell size whose minimum spanning tree is most like a path, its matrix, and that tree.
    order
        The path that leaf permutation made of the tree; empty for a baseline.
    """

    sections: tuple[SectionId, ...]
    cell_size: int
    distance: Array
    tree: Tree
    order: tuple[int, ...] = ()


def best_tree(
    evidence: Evidence, parameters: HogParameters, seed: int
) -> tuple[HogDetails, list[Array], list[int]]:
    """Choose the tree with the most nodes of degree two (equation 9), the finest among equals.

    Also return the images and the cell sizes that were used.
    """
    images = central_regions(evidence, share=parameters.region, align=parameters.align)
    sizes = random_cell_sizes(len(images[0]), parameters.cell_sizes, rng=seed)
    distances = hog_distances(images, sizes, work=evidence.work)
    trees = evidence.work.map("Building trees", minimum_spanning_tree, distances)
    best = max(range(len(trees)), key=lambda i: degree_two_count(trees[i]))
    sections = tuple(section.id for section in evidence.sections)
    return HogDetails(sections, sizes[best], distances[best], trees[best]), images, sizes


def _solve(evidence: Evidence, parameters: HogParameters, _: Constraints, seed: int) -> Solution:
    details, images, sizes = best_tree(evidence, parameters, seed)
    distance = filtered_distance(images, sizes, work=evidence.work)
    order = permute_leaves(details.tree, distance, work=evidence.work)
    return Solution(order, details=replace(details, order=tuple(order)))


SOLVER = Solver("HOG-OLP: gradients and a spanning tree", HogParameters, _solve)
