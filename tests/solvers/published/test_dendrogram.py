from itertools import product

import numpy as np
import pytest
from scipy.cluster.hierarchy import linkage, to_tree
from scipy.spatial.distance import pdist, squareform

from slide_sequencer.solvers.published.dendrogram import (
    gruvaeus_wainer,
    hierarchical_clustering,
    optimal_leaf_ordering,
)

METHODS = hierarchical_clustering, gruvaeus_wainer, optimal_leaf_ordering

# get_order(seriate(dist(x), method)) for HC_single, GW_single and OLO_single in R's seriation
# 1.4.1, counted from 1, where x is RandomState(seed).rand(n, 3).
FROM_R = {
    0: ("6 5 1 4 2 8 3 7", "6 7 3 4 1 2 8 5", "6 3 7 8 2 1 4 5"),
    1: (
        "14 12 1 5 15 9 13 8 4 6 11 7 10 2 3",
        "14 8 6 4 12 9 13 1 15 5 2 3 7 10 11",
        "14 9 13 1 5 15 12 8 6 4 11 10 7 3 2",
    ),
    2: (
        "6 14 7 15 13 1 11 10 2 12 4 8 3 5 9",
        "14 6 7 15 13 1 11 2 12 4 3 9 5 8 10",
        "14 6 13 2 12 4 3 9 5 8 10 1 11 7 15",
    ),
    3: (
        "10 23 24 2 30 3 26 27 11 28 4 6 14 15 18 7 17 8 12 16 13 21 1 9 22 20 25 29 5 19",
        "23 10 24 30 2 11 20 29 25 5 19 22 21 1 9 13 16 8 12 18 17 7 14 15 4 6 28 26 27 3",
        "23 10 24 30 2 11 20 29 25 5 19 22 8 12 16 13 1 9 21 18 17 7 14 15 4 6 28 26 27 3",
    ),
}


@pytest.mark.parametrize("seed", FROM_R)
def test_the_orders_are_those_of_r(seed):
    for method, answer in zip(METHODS, FROM_R[seed], strict=True):
        expected = [int(word) - 1 for word in answer.split()]
        distance = squareform(pdist(np.random.RandomState(seed).rand(len(expected), 3)))
        assert method(distance) in (expected, expected[::-1]), method.__name__


def every_order(node):
    if node.is_leaf():
        return [[node.id]]
    pairs = list(product(every_order(node.left), every_order(node.right)))
    return [a + b for a, b in pairs] + [b + a for a, b in pairs]


@pytest.mark.parametrize("seed", range(10))
def test_no_turn_of_the_dendrogram_beats_olo(seed):
    pairs = pdist(np.random.default_rng(seed).random((10, 4)))
    distance, orders = squareform(pairs), every_order(to_tree(linkage(pairs, "single")))
    found = optimal_leaf_ordering(distance)
    assert found in orders
    shortest = min(distance[order[:-1], order[1:]].sum() for order in orders)
    assert distance[found[:-1], found[1:]].sum() == pytest.approx(shortest)


@pytest.mark.parametrize("method", METHODS)
def test_ties_and_a_chain_deeper_than_the_recursion_limit(method):
    assert sorted(method(np.zeros((6, 6)))) == list(range(6))
    chain = squareform(pdist(np.arange(1100.0)[:, None] ** 1.1))
    assert sorted(method(chain)) == list(range(1100))
