"""Small changes to an order, and what each would gain.

An order's worth is the sum, over sections one, two, three... places apart, of their entry in
that lag's matrix. A move cuts the order at ``a <= b <= c`` and puts the two middle pieces back
swapped, reversed or both.
"""

from collections.abc import Sequence
from itertools import combinations_with_replacement

import numpy as np

from slide_sequencer.model import Array

#: Every move is tried that stays within this many places.
WINDOW = 7
#: Every move is tried among the ends and this many of the weakest joins.
WEAKEST = 10
#: A section is tried beside this many of its likest.
LIKEST = 4
#: Swap the pieces; reverse the one that comes first afterwards; reverse the other.
KINDS = np.array([(0, 1, 1), (1, 0, 0), (1, 0, 1), (1, 1, 0), (1, 1, 1)])


def candidate_moves(order: Array, likeness: Array) -> Array:
    """Return the plausible moves as rows ``(a, b, c, swap, reverse first, reverse second)``."""
    n = len(order)
    near = [(0, b, c) for b in range(1, WINDOW) for c in range(b + 1, WINDOW + 1)]
    cuts = [(np.arange(n)[:, None, None] + near).reshape(-1, 3)]

    weakest = np.argsort(likeness[order[:-1], order[1:]], kind="stable")[:WEAKEST] + 1
    cuts.append(np.array(list(combinations_with_replacement(sorted({0, n, *weakest}), 3))))

    here = np.repeat(np.arange(n), min(LIKEST, n - 1))
    likest = np.argpartition(-likeness, min(LIKEST, n - 1) - 1)[order, : min(LIKEST, n - 1)]
    there = np.argsort(order)[likest.ravel()]
    for side in (0, 1):
        for third in (here + 1 - side, there + side, 0 * here, 0 * here + n):
            cuts.append(np.column_stack([here + side, there + side, third]))
    a, b, c = np.sort(np.concatenate(cuts), axis=1).T
    b = np.where((b == a) | (b == c), a + 1, b)
    keys = np.unique(((a * (n + 1) + b) * (n + 1) + c)[(c <= n) & (c - a > 1)])
    triples = np.column_stack(np.unravel_index(keys, (n + 1,) * 3))
    return np.column_stack(
        [np.repeat(triples, len(KINDS), axis=0), np.tile(KINDS, (len(triples), 1))]
    )


def _origin(moves: Array, places: Array) -> Array:
    """Return where the sections at `places`, one row a move, were before the move."""
    a, b, c, swap, turn_first, turn_second = moves.T[..., None]
    middle = np.where(swap, a + c - b, b)
    first = places < middle
    start, stop = np.where(first == swap, b, a), np.where(first == swap, c, b)
    offset = places - np.where(first, a, middle)
    inside = np.where(np.where(first, turn_first, turn_second), stop - 1 - offset, start + offset)
    return np.where((places < a) | (places >= c), places, inside)


def apply_move(order: Array, move: Array) -> Array:
    """Return the order after one move."""
    return order[_origin(move[None], np.arange(len(order))[None])[0]]


def _worth_across(order: Array, lags: Sequence[Array], moves: Array) -> tuple[Array, Array]:
    """Sum the entries that span a move's three seams once it is made, and name the seams."""
    a, b, c, swap = moves.T[:4]
    reach, n = len(lags), len(order)
    seams = np.column_stack([a, np.where(swap, a + c - b, b), c])
    places = seams[:, :, None] + np.arange(-reach, reach)
    origins = _origin(moves, places.reshape(len(moves), -1)).reshape(places.shape)
    sections = order[origins.clip(0, n - 1)]
    # A pair that spans two seams counts at the first.
    earliest = np.column_stack([0 * a, seams[:, :2]])
    worth = np.zeros(seams.shape)
    for lag, matrix in enumerate(lags, 1):
        for left in range(reach - lag, reach):
            counted = (places[..., left] >= earliest) & (places[..., left + lag] < n)
            worth += np.where(counted, matrix[sections[..., left], sections[..., left + lag]], 0)
    return worth.sum(axis=1), origins[..., reach - 1 : reach + 1]


def move_gains(order: Array, lags: Sequence[Array], moves: Array) -> tuple[Array, Array]:
    """Return what each move adds to the order's worth, and which joins it breaks.

    Returns
    -------
    gains : (M,) array
    broken : (M, 3) int array
        Join ``k`` lies after position ``k``; -1 is none.
    """
    after, seams = _worth_across(order, lags, moves)
    unmoved = moves[:: len(KINDS)] * [1, 1, 1, 0, 0, 0]
    before = np.repeat(_worth_across(order, lags, unmoved)[0], len(KINDS))
    joins = moves[:, :3] - 1
    remade = np.where(np.abs(seams[..., 0] - seams[..., 1]) == 1, seams.min(axis=2), -1)
    intact = (joins[:, :, None] == remade[:, None]).any(axis=2) | (joins == len(order) - 1)
    return after - before, np.where(intact, -1, joins)


def improve(order: Sequence[int], lags: Sequence[Array]) -> list[int]:
    """Make the moves that raise an order's worth until none is left."""
    current = np.array(order)
    while True:
        moves = candidate_moves(current, lags[0])
        gains, _ = move_gains(current, lags, moves)
        better = np.flatnonzero(gains > 1e-4)
        if not len(better):
            return current.tolist()
        touched = np.zeros(len(current), bool)
        for move in moves[better[np.argsort(-gains[better], kind="stable")]]:
            if not touched[max(0, move[0] - len(lags)) : move[2] + len(lags)].any():
                touched[move[0] : move[2]] = True
                current = apply_move(current, move)


def margins(order: Sequence[int], lags: Sequence[Array]) -> Array:
    """Return, for each join, the least worth that is lost by any move that breaks it."""
    current = np.array(order)
    gains, broken = move_gains(current, lags, candidate_moves(current, lags[0]))
    least = np.full(len(order), np.inf)
    np.minimum.at(least, broken.ravel(), np.repeat(-gains, 3))
    return least[:-1]
