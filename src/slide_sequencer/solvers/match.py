"""Order sections by matching them."""

import numpy as np

from slide_sequencer.evidence import Evidence
from slide_sequencer.solvers.base import Constraints, Parameters, Solution, Solver
from slide_sequencer.solvers.path import shortest_path


def solve(evidence: Evidence, _: Parameters, constraints: Constraints, seed: int) -> Solution:
    """Return the shortest path through the pose search's correlations."""
    return Solution(shortest_path(1 - np.maximum(evidence.coarse, -1), constraints).order)


SOLVER = Solver("Match", Parameters, solve)
