"""Optimal leaf permutation: straighten a spanning tree into a path (HOG-OLP, section 3.2).

A tree is a list that holds each node's set of neighbours.

References
----------
HOG-OLP, doi:10.1007/978-3-030-31332-6_40
"""

from itertools import product

import numpy as np
from scipy.sparse import csgraph

from slide_sequencer.model import Array, Work
from slide_sequencer.solvers.published.path import shortest_path

Tree = list[set[int]]


def minimum_spanning_tree(distance: Array) -> Tree:
    """Return the minimum spanning tree of a symmetric (N, N) matrix."""
    # SciPy takes a distance of 0 for no edge. Adding a constant leaves the tree as it is.
    edges = csgraph.minimum_spanning_tree(np.triu(distance + 1, 1))
    tree: Tree = [set() for _ in distance]
    for a, b in np.transpose(edges.nonzero()).tolist():
        _link(tree, a, b)
    return tree


def degree_two_count(tree: Tree) -> int:
    """Return g of equation 9, which is N - 2 for a path."""
    return sum(len(neighbours) == 2 for neighbours in tree)


def longest_path(tree: Tree, node: int = 0) -> list[int]:
    """Return a path with the most nodes in the part of a tree that holds `node`."""
    parents = _parents(tree, next(reversed(_parents(tree, node))))
    path = [next(reversed(parents))]
    while parents[path[-1]] != path[-1]:
        path.append(parents[path[-1]])
    return path


def permute_leaves(tree: Tree, distance: Array, *, work: Work | None = None) -> list[int]:
    """Permute each branching node with its neighbours until the tree is a path; return that.

    Each round takes the branching node with the shortest twig, and finds the shortest Hamiltonian
    path through it and its neighbours. The node keeps the neighbours that lie beside it there,
    and the other branches are relocated on the tree. No round makes a new branching node, so
    there are fewer than N / 2 rounds on any input.

    Parameters
    ----------
    tree
        It is not changed.
    distance : (N, N) array
        The source of each node's sub-matrix: a second opinion, from filtered images.
    """
    work = work or Work()
    tree = [set(neighbours) for neighbours in tree]
    branching = [node for node, neighbours in enumerate(tree) if len(neighbours) > 2]
    total = len(branching)
    while branching:
        work.report("Permuting leaves", total - len(branching), total)
        node = min(branching, key=lambda node: _shortest_twig(tree, node))
        branching.remove(node)
        local = [node, *sorted(tree[node])]
        permuted = [local[i] for i in shortest_path(distance[np.ix_(local, local)]).order]
        at = permuted.index(node)
        loose = tree[node].difference(permuted[max(at - 1, 0) : at + 2])
        for branch in loose:
            _cut(tree, node, branch)
        for branch in sorted(loose, key=lambda branch: (distance[node, branch], branch)):
            _relocate(tree, node, branch, distance)
    return longest_path(tree)


def _relocate(tree: Tree, main: int, branch: int, distance: Array) -> None:
    """Attach a loose branch where it adds least: at an end of the main tree, or inside an edge.

    The ends of both are those of their longest paths.
    """
    ends, tips = longest_path(tree, main), longest_path(tree, branch)
    end, tip = min(product((ends[0], ends[-1]), (tips[0], tips[-1])), key=distance.__getitem__)
    edges = np.array(list(_parents(tree, main).items())[1:])
    a, b = np.concatenate([edges, edges[:, ::-1]]).T
    added = distance[a, tips[0]] + distance[tips[-1], b] - distance[a, b]
    if added.min() < distance[end, tip]:
        before, after = int(a[added.argmin()]), int(b[added.argmin()])
        _cut(tree, before, after)
        _link(tree, before, tips[0])
        _link(tree, tips[-1], after)
    else:
        _link(tree, end, tip)


def _shortest_twig(tree: Tree, node: int) -> float:
    """Return the fewest steps from a node to a leaf that pass no other branching node."""
    lengths = [np.inf]
    for current in tree[node]:
        previous, length = node, 1
        while len(tree[current]) == 2:
            previous, (current,), length = current, tree[current] - {previous}, length + 1
        if len(tree[current]) == 1:
            lengths.append(length)
    return min(lengths)


def _parents(tree: Tree, root: int) -> dict[int, int]:
    """Return the parent of each node that `root` reaches, the nearest first."""
    parents, queue = {root: root}, [root]
    for node in queue:
        for child in sorted(tree[node] - {parents[node]}):
            parents[child] = node
            queue.append(child)
    return parents


def _link(tree: Tree, a: int, b: int) -> None:
    tree[a].add(b)
    tree[b].add(a)


def _cut(tree: Tree, a: int, b: int) -> None:
    tree[a].remove(b)
    tree[b].remove(a)
