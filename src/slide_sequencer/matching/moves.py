"""Find a good order by small changes, and say what each change would gain.

An order's worth is a sum of `Term`. A move cuts the order before the positions ``a <= b <= c`` and
puts the two middle pieces back swapped, reversed or both, which includes the 2-opt and Or-opt
moves of the travelling salesman problem.
"""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from slide_sequencer.matching.pairs import PairValues
from slide_sequencer.model import Array

#: Every move is tried that stays within this many places,
WINDOW = 5
#: every move among the ends and this many of the weakest joins,
WEAKEST = 10
#: and a few that put a section beside one of this many best partners.
PARTNERS = 4
#: A move whose joins alone lose more worth than this is not weighed further.
HOPELESS = 25
#: Swap the pieces; reverse the one that comes first afterwards; reverse the other.
KINDS = np.array([(0, 1, 1), (1, 0, 0), (1, 0, 1), (1, 1, 0), (1, 1, 1)], np.int32)
#: Moves are weighed this many at a time, which bounds the memory.
PORTION = 20_000


class Term(NamedTuple):
    """The sum of `values` over the sections that lie `lag` places apart in an order.

    With `members`, a mask of the sections, the places are counted among those alone.
    """

    values: PairValues
    lag: int = 1
    members: Array | None = None


def worth_of(order: Array, terms: Sequence[Term]) -> float:
    """Return the worth of an order."""
    own = (order if term.members is None else order[term.members[order]] for term in terms)
    return sum(
        float(t.values(o[: -t.lag], o[t.lag :]).sum()) for t, o in zip(terms, own, strict=True)
    )


def greedy_order(sections: Array, joins: PairValues) -> Array:
    """Take the best joins that leave paths, and put those paths one after the other."""
    links: dict[int, list[int]] = {section: [] for section in sections.tolist()}
    far_end = {section: section for section in links}
    for a, b in joins.pairs[np.argsort(-joins.values, kind="stable")].tolist():
        if a in far_end and b in far_end and far_end[a] != b:
            links[a].append(b)
            links[b].append(a)
            one, other = far_end.pop(a), far_end.pop(b)
            far_end[one], far_end[other] = other, one
    order: list[int] = []
    for start, end in sorted(far_end.items()):
        if start <= end:
            order.append(start)
            while order[-1] != end:
                order.append(next(s for s in links[order[-1]] if s not in order[-2:]))
    return np.array(order)


def unfolded(order: Array, joins: PairValues) -> Array:
    """Draw each section towards its best partners, which merges a run that goes out and back."""
    best = np.column_stack([np.arange(joins.count), joins.best(PARTNERS)])
    position = np.argsort(order)
    for _ in range(WINDOW):
        pulls = np.clip(position[best] - position[:, None], -2 * WINDOW, 2 * WINDOW)
        position = np.argsort(np.argsort(position + pulls.mean(axis=1), kind="stable"))
    return np.argsort(position)


def best_order(starts: Iterable[Sequence[int]], terms: Sequence[Term]) -> Array:
    """Improve each start, and return the best."""
    orders = (improve(np.array(start), terms) for start in dict.fromkeys(map(tuple, starts)))
    return max(orders, key=partial(worth_of, terms=terms))


def shaken(order: Array, terms: Sequence[Term]) -> Array:
    """Improve an order after each of a few long moves that lose little, and return the best."""
    moves = candidate_moves(order, terms[0].values)
    moves = moves[moves[:, 2] - moves[:, 0] > WINDOW]
    gains, orders = move_gains(order, terms, moves), [order]
    for move in moves[
        np.argsort(-gains, kind="stable")[: min(WEAKEST, np.sum(gains > -HOPELESS / 2))]
    ]:
        moved = order[origins(move[None], np.arange(len(order)))[0]]
        orders.append(improve(moved, terms, _beside_cuts(order, move[None])))
    return max(orders, key=partial(worth_of, terms=terms))


def improve(order: Array, terms: Sequence[Term], changed: Array | None = None) -> Array:
    """Make the moves that raise an order's worth until none is left. The first term is of joins.

    Only moves near the `changed` sections are tried at first; by default, all.
    """
    changed = order if changed is None else changed
    while True:
        moves = candidate_moves(order, terms[0].values, np.isin(order, changed))
        gains = move_gains(order, terms, moves)
        better = moves[np.argsort(-gains, kind="stable")[: np.count_nonzero(gains > 1e-3)]]
        if not len(better):
            return order
        changed = _beside_cuts(order, better)
        moved, touched = order.copy(), np.zeros(len(order), bool)
        for move in better:
            a, _, c = move[:3].tolist()
            if not touched[max(0, a - WINDOW) : c + WINDOW].any():
                touched[a:c] = True
                moved[a:c] = order[origins(move[None], np.arange(a, c))[0]]
        # Moves that are far apart can still be neighbours among the members of a term.
        if worth_of(moved, terms) <= worth_of(order, terms):
            moved = order[origins(better[:1], np.arange(len(order)))[0]]
        order = moved


def _beside_cuts(order: Array, moves: Array) -> Array:
    return order[np.clip(moves[:, :3, None] + np.arange(-2, 2), 0, len(order) - 1)]


def candidate_moves(order: Array, joins: PairValues, active: Array | bool = True) -> Array:
    """Return the plausible moves near the `active` positions.

    Returns
    -------
    (M, 6) int array
        Rows of ``a``, ``b``, ``c`` and a row of `KINDS`. Each gives another order.
    """
    n = len(order)
    here = np.flatnonzero(np.broadcast_to(active, n))
    near = [(0, b, c) for b in range(1, WINDOW) for c in range(b + 1, WINDOW + 1)]
    starts = np.unique(here[:, None] - np.arange(WINDOW))
    cuts = [(starts[:, None, None] + near).reshape(-1, 3)]
    weakest = np.argsort(joins(order[:-1], order[1:]), kind="stable")[:WEAKEST] + 1
    cuts.append(np.array(list(combinations_with_replacement(sorted({0, n, *weakest}), 3))))

    position = np.full(joins.count, -1)
    position[order] = np.arange(n)
    there = position[joins.best(PARTNERS)[order[here]]].ravel()
    here = np.repeat(here, PARTNERS)
    here, there = (at[np.abs(here - there) > 2] for at in (here, there))
    for side, other in np.ndindex(2, 2):
        for third in (*(here + side + step for step in range(-2, 3)), 0, n, *weakest[:2]):
            cuts.append(np.column_stack(np.broadcast_arrays(here + side, there + other, third)))
    return _moves_at(np.concatenate(cuts), order, joins, HOPELESS)


def moves_breaking(order: Array, place: int, joins: PairValues, right: Array) -> Array:
    """Return the moves that break the join after a place, however much they lose.

    Their other cuts lie nearby, at the ends, at the least sure joins, or beside the best partners.
    """
    n, position = len(order), np.argsort(order)
    partners = position[joins.best(2 * PARTNERS)[order[place : place + 2]]].ravel()
    unsure = np.argsort(right, kind="stable")[:WEAKEST] + 1
    near = np.arange(place - WINDOW, place + WINDOW) + 2
    others = np.unique(np.r_[0, n, partners, partners + 1, unsure, near])
    cuts = np.stack(np.broadcast_arrays(place + 1, others[:, None], others), axis=-1)
    moves = _moves_at(cuts.reshape(-1, 3), order, joins, np.inf)
    return moves[(broken_joins(moves, n) == place).any(axis=1)]


def _moves_at(cuts: Array, order: Array, joins: PairValues, loss: float) -> Array:
    """Return the moves at ``(M, 3)`` cuts whose joins lose less than `loss`, and all swaps."""
    n = len(order)
    a, b, c = np.sort(cuts, axis=1).T
    b = np.where((b == a) | (b == c), a + 1, b)
    keys = np.unique(((a * (n + 1) + b) * (n + 1) + c)[(a >= 0) & (c <= n) & (c - a > 1)])
    triples = np.column_stack(np.unravel_index(keys, (n + 1,) * 3)).astype(np.int32)

    a, b, c = triples.T
    ends = order[np.array([a - 1, a, b - 1, b, c - 1, c]).clip(0, n - 1)]
    left, right = (joins(ends[k], ends[1:5]) * inside for k, inside in ((0, a > 0), (5, c < n)))
    middle = joins(ends[[1, 4, 4, 3, 3]], ends[[4, 1, 2, 1, 2]])
    gains = left[[1, 2, 2, 3, 3]] + middle + right[[2, 1, 0, 1, 0]] - left[0] - middle[4] - right[3]
    # A piece of one section is its own reverse, and reversing all between two cuts needs one `b`.
    both, reversal = (b - a > 1) & (c - b > 1), (b - a == 1) & (c - b > 1)
    distinct = np.array([both, both, both, both, reversal]) & (c - a < n)
    distinct[1] = True
    kinds, rows = np.nonzero(distinct & ((gains > -loss) | (c - a == 2)))
    return np.column_stack([triples[rows], KINDS[kinds]])


def origins(moves: Array, places: Array) -> Array:
    """Return where the sections at `places`, one row a move, were before the move."""
    a, b, c, swap, turn_first, turn_second = moves.T[..., None]
    middle = np.where(swap, a + c - b, b)
    first = places < middle
    start, stop = np.where(first == swap, b, a), np.where(first == swap, c, b)
    offset = places - np.where(first, a, middle)
    inside = np.where(np.where(first, turn_first, turn_second), stop - 1 - offset, start + offset)
    return np.where((places < a) | (places >= c), places, inside)


def move_gains(order: Array, terms: Sequence[Term], moves: Array) -> Array:
    """Return what each move adds to the order's worth."""
    gains = np.zeros(len(moves))
    for values, lag, members in terms:
        own, among = order, moves.copy()
        if members is not None:
            own = order[members[order]]
            among[:, :3] = np.append(0, members[order].cumsum())[moves[:, :3]]
        for start in range(0, len(moves), PORTION):
            some = among[start : start + PORTION]
            for sign, made in ((1, some), (-1, some * np.array([1, 1, 1, 0, 0, 0], "i4"))):
                left, right, counted = across_seams(made, len(own), lag)
                gains[start : start + PORTION] += sign * (
                    values(own[left], own[right]) * counted
                ).sum(1)
    return gains


def across_seams(moves: Array, count: int, lag: int = 1) -> tuple[Array, Array, Array]:
    """Return the pairs, `lag` apart, that span each move's three seams once it is made.

    Returns
    -------
    left, right : (M, 3 * lag) int arrays
        Positions before the move.
    counted : (M, 3 * lag) bool array
        False beyond the ends, and for a pair that already spans an earlier seam.
    """
    a, b, c, swap = moves.T[:4]
    seams = np.column_stack([a, np.where(swap, a + c - b, b), c])
    places = (seams[:, :, None] - np.arange(1, lag + 1)).reshape(len(moves), 3 * lag)
    earliest = np.repeat(np.column_stack([0 * a, seams[:, :2]]), lag, axis=1)
    left, right = (origins(moves, at).clip(0, count - 1) for at in (places, places + lag))
    return left, right, (places >= earliest) & (places + lag < count)


def broken_joins(moves: Array, count: int) -> Array:
    """Return the ``(M, 3)`` joins that moves break, by the position before them; -1 is none."""
    left, right, counted = across_seams(moves, count)
    remade = np.where(counted & (np.abs(left - right) == 1), np.minimum(left, right), -1)
    joins = moves[:, :3] - 1
    return np.where(
        (joins[:, :, None] == remade[:, None]).any(axis=2) | (joins == count - 1), -1, joins
    )
