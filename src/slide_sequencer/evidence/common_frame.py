"""Lay all canvases on each other before their order is known."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import breadth_first_order, minimum_spanning_tree

from slide_sequencer.evidence.pairs import Evidence
from slide_sequencer.measures.similarity import fit
from slide_sequencer.model import Array, Pose


def common_frame(evidence: Evidence) -> Array:
    """Return ``(N, 3, 3)`` poses, chained along the best-fitting of the pairs compared so far."""
    n = len(evidence.sections)
    pairs, matches = evidence.matches()
    fits = fit(matches)
    best = {(i, j): at for at in np.argsort(fits).tolist() for i, j in [pairs[at, :2].tolist()]}
    # Node n is a dear last resort, from which each group of sections hangs as it lies.
    edges = np.array([*best, *((i, n) for i in range(n))], np.int32)
    costs = np.r_[4 - fits[list(best.values())], np.full(n, 9)]
    tree = minimum_spanning_tree(coo_array((costs, tuple(edges.T)), shape=(n + 1, n + 1)))
    reached, parents = breadth_first_order(tree, n, directed=False)
    laid = np.tile(np.eye(3), (n, 1, 1))
    for i, parent in zip(reached[1:].tolist(), parents[reached[1:]].tolist(), strict=True):
        if parent < n:
            at = best[min(i, parent), max(i, parent)]
            angle, down, across = matches["pose"][at].tolist()
            step = Pose(angle, bool(pairs[at, 2]), down, across).matrix
            laid[i] = laid[parent] @ (step if parent < i else np.linalg.inv(step))
    return laid
