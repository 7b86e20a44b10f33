"""Three orders of the leaves of a single-linkage dendrogram.

Each takes a symmetric (N, N) matrix of distances and returns a permutation of its indices.
"""

from itertools import product

import numpy as np
from scipy.cluster.hierarchy import ClusterNode, leaves_list, linkage, to_tree
from scipy.spatial.distance import squareform

from slide_sequencer.model import Array


def _merges(distance: Array) -> Array:
    return linkage(squareform(distance, checks=False), "single")


def hierarchical_clustering(distance: Array) -> list[int]:
    """Return the leaves as clustering leaves them, the tighter cluster first at each merge."""
    return leaves_list(_merges(distance)).tolist()


def gruvaeus_wainer(distance: Array) -> list[int]:
    """Turn the two clusters of each merge so that their nearest ends meet.

    References
    ----------
    Gruvaeus and Wainer (1972), doi:10.1111/j.2044-8317.1972.tb00491.x
    """
    clusters = {leaf: [leaf] for leaf in range(len(distance))}
    for new, children in enumerate(_merges(distance)[:, :2].astype(int), len(distance)):
        left, right = (clusters.pop(child) for child in children)
        turns = product((left, left[::-1]), (right, right[::-1]))
        left, right = min(turns, key=lambda turn: distance[turn[0][-1], turn[1][0]])
        clusters[new] = left + right
    return clusters.popitem()[1]


def optimal_leaf_ordering(distance: Array) -> list[int]:
    """Return the shortest path that the dendrogram allows, by dynamic programming.

    SciPy's function of this name is not used, because its paths are often not the shortest.

    References
    ----------
    Bar-Joseph, Gifford and Jaakkola (2001), doi:10.1093/bioinformatics/17.suppl_1.S22
    """
    root, nodes = to_tree(_merges(distance), rd=True)
    leaves = [np.array([leaf]) for leaf in range(len(distance))]
    for node in nodes[len(distance) :]:
        leaves.append(np.concatenate([leaves[node.left.id], leaves[node.right.id]]))
    # length[u, w]: the shortest path from u to w through the smallest cluster that holds both.
    length = np.zeros_like(distance, float)

    def halves(node: ClusterNode) -> tuple[Array, Array]:
        """Return the leaves on the two sides of a node; a path through it ends once in each."""
        sides = (node, node) if node.is_leaf() else (node.left, node.right)
        return leaves[sides[0].id], leaves[sides[1].id]

    def through(node: ClusterNode, onward: Array) -> Array:
        """Add to the costs of going on from each leaf the best way there from each other end."""
        if node.is_leaf():
            return onward
        left, right = halves(node)
        inside = length[np.ix_(left, right)]
        totals = np.empty_like(onward)
        for total, cost in zip(totals.T, onward.T, strict=True):
            total[: len(left)] = (inside + cost[len(left) :]).min(axis=1)
            total[len(left) :] = (inside.T + cost[: len(left)]).min(axis=1)
        return totals

    def other_ends(node: ClusterNode, end: int) -> Array:
        left, right = halves(node)
        return right if end in left else left

    for node in nodes[len(distance) :]:
        left, right = halves(node)
        best = through(node.right, through(node.left, distance[np.ix_(left, right)]).T)
        length[np.ix_(right, left)], length[np.ix_(left, right)] = best, best.T

    left, right = halves(root)
    row, column = divmod(length[np.ix_(left, right)].argmin(), len(right))
    order, pending = [], [(root, left[row], right[column])]
    while pending:
        node, start, end = pending.pop()
        if node.is_leaf():
            order.append(node.id)
            continue
        near, far = (node.left, node.right) if start in halves(node)[0] else (node.right, node.left)
        exits, entries = other_ends(near, start), other_ends(far, end)
        total = length[start, exits, None] + distance[np.ix_(exits, entries)] + length[entries, end]
        row, column = divmod(total.argmin(), len(entries))
        pending += [(far, entries[column], end), (near, start, exits[row])]
    return order
