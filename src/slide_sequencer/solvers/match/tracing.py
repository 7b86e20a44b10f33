"""Find the best path, comparing more pairs until none could change it."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from slide_sequencer.evidence import Evidence
from slide_sequencer.evidence.likeness import Likeness
from slide_sequencer.evidence.pairs import Pair
from slide_sequencer.measures.moves import improve
from slide_sequencer.model import Array
from slide_sequencer.solvers.base import Constraints
from slide_sequencer.solvers.match.exploring import compare_along, compare_likely, compare_rivals
from slide_sequencer.solvers.match.interleaving import interleave
from slide_sequencer.solvers.match.torn import find_homes
from slide_sequencer.solvers.path import EXACT_UP_TO, shortest_path

#: Solving and comparing alternate until the order stays the same, at most this often.
ROUNDS = 8
#: Rough paths serve until a round adds no more than this many comparisons for each section.
SETTLED = 0.1
#: A confirmed join is worth this much more, which no move gains.
FIXED = 100.0
#: What is added to the worth of a join from `find_homes`.
HOME = 0.3
#: When an order is checked, each of its joins is worth this much more than the images say.
TRUST = 0.05


def trace(evidence: Evidence, constraints: Constraints, trusted: Sequence[int] = ()) -> list[int]:
    """Return the order of the greatest worth.

    Parameters
    ----------
    trusted
        An order that is kept wherever the images do not clearly disagree.
    """
    earlier = evidence.memo.setdefault(("traces", *evidence.digests, *trusted), {})
    # The best order under fewer constraints is still the best if it keeps the new ones.
    for looser, found in list(earlier.items()):
        if looser <= constraints and constraints.kept_by(found):
            return found
    compare_likely(evidence)
    compare_along(evidence, trusted)
    order: list[int] = []
    homes: set[Pair] = set()
    rough = len(evidence.sections) > EXACT_UP_TO
    for done in range(ROUNDS):
        evidence.work.report("Ordering", done, ROUNDS)
        likeness = Likeness(evidence)
        first, second = likeness.lags
        _add(first, pairwise(trusted), TRUST)
        _add(first, homes, HOME)
        before = order
        if likeness.alternating and not trusted:
            path = interleave(likeness)
        else:
            path = shortest_path(-first, constraints, rough=rough).order
        order = improve(path, [hold(first, constraints), second])
        new = 0
        if before not in (order, order[::-1]):
            new = compare_along(evidence, order) + compare_rivals(evidence, likeness, order)
        # While many pairs are missing, the best path is dear to find and soon out of date.
        was_rough, rough = rough, rough and new > SETTLED * len(order) and done < ROUNDS - 2
        if new or was_rough:
            continue
        if (found := find_homes(likeness, order)) <= homes:
            break
        homes |= found
    earlier[constraints] = order
    return order


def hold(first: Array, constraints: Constraints) -> Array:
    """Return the worth of joins, changed so that no move gains by breaking a constraint."""
    held = _add(first.astype(float), constraints.joins, FIXED)
    for end in {constraints.first, constraints.last} - {None}:
        held[end] -= FIXED
        held[:, end] -= FIXED
    return held


def _add(first: Array, joins: Iterable[Pair], amount: float) -> Array:
    a, b = np.array(list(joins), int).reshape(-1, 2).T
    first[a, b] += amount
    first[b, a] += amount
    return first
