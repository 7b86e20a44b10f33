from itertools import pairwise

import numpy as np
import pytest

from slide_sequencer.matching.moves import (
    Term,
    broken_joins,
    candidate_moves,
    greedy_order,
    improve,
    move_gains,
    origins,
    worth_of,
)
from slide_sequencer.matching.pairs import PairValues


def table(matrix):
    pairs = np.argwhere(np.triu(np.ones(matrix.shape), 1))
    return PairValues(len(matrix), pairs, matrix[tuple(pairs.T)])


@pytest.mark.parametrize("n", [2, 3, 9])
def test_gains_and_broken_joins_are_those_of_making_the_move(n):
    rng = np.random.default_rng(n)
    first, second, own = map(table, rng.random((3, n, n)))
    terms = [Term(first), Term(second, 2), Term(own, 1, np.arange(n) % 3 != 1)]
    order = rng.permutation(n)
    moves = candidate_moves(order, first)
    orders = order[origins(moves, np.arange(n))]
    assert len(np.unique(orders, axis=0)) == len(moves) > 0
    for moved, gain, broken in zip(
        orders, move_gains(order, terms, moves), broken_joins(moves, n), strict=True
    ):
        kept = set(map(frozenset, pairwise(moved)))
        assert gain == pytest.approx(worth_of(moved, terms) - worth_of(order, terms))
        assert set(broken) - {-1} == {
            k for k, join in enumerate(pairwise(order)) if set(join) not in kept
        }


@pytest.mark.parametrize(
    "start",
    [
        [*range(3), *range(34, 2, -1), *range(35, 40)],
        [*range(10), *range(12, 30), 10, 11, *range(30, 40)],
        [*range(20, 40), *range(20)],
    ],
)
def test_misplaced_blocks_are_mended(start):
    joins = table(-np.sqrt(np.abs(np.subtract.outer(np.arange(40), np.arange(40)))))
    assert set(np.abs(np.diff(improve(np.array(start), [Term(joins)])))) == {1}


def test_unlinked_paths_are_put_one_after_the_other():
    joins = PairValues(6, np.array([(0, 3), (0, 5), (1, 4), (3, 5)]), np.array([3.0, 2, 2, 1]))
    assert greedy_order(np.arange(6), joins).tolist() == [1, 4, 2, 3, 0, 5]


def test_pairs_that_are_not_listed_get_the_lower_default():
    values = PairValues(4, np.array([(0, 1), (1, 2)]), np.array([5.0, 7]), np.arange(4.0))
    assert values([1, 2, 3], [0, 1, 2]).tolist() == [5, 7, 2]
    assert values.best(2).tolist() == [[1, 0], [2, 0], [1, 2], [3, 3]]
