from itertools import pairwise

import numpy as np
import pytest

from slide_sequencer.measures.moves import apply_move, candidate_moves, improve, margins, move_gains


def worth(order, lags):
    return sum(matrix[order[:-lag], order[lag:]].sum() for lag, matrix in enumerate(lags, 1))


@pytest.mark.parametrize("n", [2, 3, 9])
def test_gains_and_broken_joins_are_those_of_making_the_move(n):
    rng = np.random.default_rng(n)
    lags = [matrix + matrix.T for matrix in rng.random((2, n, n))]
    order = rng.permutation(n)
    moves = candidate_moves(order, lags[0])
    for move, gain, broken in zip(moves, *move_gains(order, lags, moves), strict=True):
        moved = apply_move(order, move)
        kept = set(map(frozenset, pairwise(moved)))
        assert gain == pytest.approx(worth(moved, lags) - worth(order, lags))
        assert set(broken) - {-1} == {
            k for k, j in enumerate(pairwise(order)) if set(j) not in kept
        }


def test_a_reversed_block_is_mended_and_a_tie_has_no_margin():
    places = np.array([*range(10), 9, *range(10, 19)])
    lags = [-np.abs(np.subtract.outer(places, places)) - 99.0 * np.eye(20)]
    order = improve([*range(3), *range(14, 2, -1), *range(15, 20)], lags)
    assert places[order].tolist() in (places.tolist(), places.tolist()[::-1])
    assert np.flatnonzero(margins(range(20), lags) == 0).tolist() == [8, 10]
