"""The four methods that the HOG-OLP paper compares itself with, on the same distances."""

from collections.abc import Callable
from functools import partial

from slide_sequencer.model import Array
from slide_sequencer.solvers.base import AS_IN_THE_PAPER, Problem, Solution, Solver
from slide_sequencer.solvers.published.dendrogram import (
    gruvaeus_wainer,
    hierarchical_clustering,
    optimal_leaf_ordering,
)
from slide_sequencer.solvers.published.hog_olp import HogParameters, spanning_trees
from slide_sequencer.solvers.published.path import shortest_path


def _travelling_salesman(problem: Problem, parameters: HogParameters, seed: int) -> Solution:
    details = spanning_trees(problem, parameters, seed).trees[0]
    path = shortest_path(details.distance, problem.constraints)
    note = (
        "The path is exact: proven to be the shortest for these distances."
        if path.exact
        else "The path is heuristic: short, but not proven to be the shortest."
    )
    return Solution(path.order, notes=(note,), details=details)


def _dendrogram(
    leaves: Callable[[Array], list[int]],
    problem: Problem,
    parameters: HogParameters,
    seed: int,
) -> Solution:
    details = spanning_trees(problem, parameters, seed).trees[0]
    return Solution(leaves(details.distance), details=details)


_baseline = partial(
    Solver, parameters=HogParameters, advanced=True, presets={AS_IN_THE_PAPER: {"align": "always"}}
)

TSP = _baseline("TSP: shortest path", solve=_travelling_salesman)
OLO = _baseline("OLO: optimal leaf ordering", solve=partial(_dendrogram, optimal_leaf_ordering))
GW = _baseline("GW: Gruvaeus and Wainer", solve=partial(_dendrogram, gruvaeus_wainer))
HC = _baseline("HC: single-linkage clustering", solve=partial(_dendrogram, hierarchical_clustering))
