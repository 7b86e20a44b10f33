from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist, squareform

from slide_sequencer.solvers.published.leaf_permutation import (
    degree_two_count,
    longest_path,
    minimum_spanning_tree,
    permute_leaves,
)


def tree_of(*paths):
    tree = [set() for _ in range(max(map(max, paths)) + 1)]
    for path in paths:
        for a, b in pairwise(path):
            tree[a].add(b)
            tree[b].add(a)
    return tree


def along_a_line(n):
    return squareform(pdist(np.arange(n)[:, None])) ** 0.5


def is_straight(order):
    return order in (sorted(order), sorted(order, reverse=True))


def test_the_tree_of_a_line_is_a_path_even_with_identical_points():
    tree = minimum_spanning_tree(squareform(pdist([[0], [5], [1], [3], [5]])))
    assert tree[1] >= {4}
    assert degree_two_count(tree) == 3


def test_the_longest_path_gives_the_ends():
    tree = tree_of([1, 2, 3, 4, 5, 6], [3, 0], [5, 7, 8])
    assert longest_path(tree) in ([1, 2, 3, 4, 5, 7, 8], [8, 7, 5, 4, 3, 2, 1])
    assert degree_two_count(tree) == 3


def test_leaves_go_between_their_neighbours():
    tree = tree_of([0, 1, 2, 4, 5, 6, 9, 10], [2, 3], [9, 8, 7])
    untouched = [set(neighbours) for neighbours in tree]
    assert is_straight(permute_leaves(tree, along_a_line(11)))
    assert tree == untouched


def test_a_branch_on_the_wrong_node_goes_to_an_end():
    tree = tree_of(range(8), [2, 9], range(8, 13))
    assert is_straight(permute_leaves(tree, along_a_line(13)))


def test_only_branching_nodes_are_permuted():
    # A general path solver would also mend the 7, 6 that lies far from the branching node.
    path = [0, 1, 2, 3, 4, 5, 7, 6, 8, 9]
    assert permute_leaves(tree_of(path), along_a_line(10)) in (path, path[::-1])
    branched = tree_of([0, 1, 3, 4, 5, 7, 6, 8, 9], [1, 2])
    assert permute_leaves(branched, along_a_line(10)) in (path, path[::-1])


@given(st.integers(2, 20), st.integers(1, 20), st.sampled_from([1, 3, 1000]), st.integers(0, 99))
def test_it_ends_on_any_tree_with_every_node_once(n, hubs, levels, seed):
    rng = np.random.default_rng(seed)
    tree = tree_of(*([node, int(rng.integers(min(node, hubs)))] for node in range(1, n)))
    distance = squareform(rng.integers(levels, size=n * (n - 1) // 2) / levels)
    assert sorted(permute_leaves(tree, distance)) == list(range(n))
