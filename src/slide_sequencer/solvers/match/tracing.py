"""Find the best path while comparing only the pairs that matter to it."""

from collections.abc import Sequence
from itertools import combinations, pairwise

import numpy as np

from slide_sequencer.evidence import Evidence
from slide_sequencer.evidence.likeness import Likeness
from slide_sequencer.evidence.stains import find_stains
from slide_sequencer.measures.moves import improve
from slide_sequencer.measures.pose import THOROUGH
from slide_sequencer.model import Array
from slide_sequencer.solvers.base import Constraints
from slide_sequencer.solvers.path import shortest_path

#: Each section is first compared with this many of the pose search's best, in each stain.
FEWEST = 4
#: So are those that the search cannot tell from them, being within `TIE`, up to `MOST`.
TIE, MOST = 0.03, 24
#: Sections up to this far apart in an order are compared.
LAGS = 3
#: So are the ends of the order and of this many of its weakest joins, each with each.
WEAKEST = 3
#: Solving and comparing alternate until nothing new is compared, at most this often.
ROUNDS = 6
#: A confirmed join is worth this, which is more than any move gains.
FIXED = 100.0


def compare_likely(evidence: Evidence) -> None:
    """Compare each section with its likely neighbours."""
    stains = find_stains(evidence)
    for stain in range(stains.max() + 1):
        members = np.flatnonzero(stains == stain)
        coarse = evidence.coarse[:, members]
        ranked = -np.sort(-coarse)[:, np.minimum([1, FEWEST - 1, MOST - 1], len(members) - 1)]
        bar = np.minimum(ranked[:, 1], np.maximum(ranked[:, 0] - TIE, ranked[:, 2]))
        rows, columns = np.nonzero((coarse >= bar[:, None]) & np.isfinite(coarse))
        evidence.compare(zip(rows.tolist(), members[columns].tolist(), strict=True))


def compare_along(evidence: Evidence, order: Sequence[int], lags: int = LAGS) -> int:
    """Compare the sections that lie near each other in an order; count the new comparisons."""
    return evidence.compare(
        pair for lag in range(1, lags + 1) for pair in zip(order, order[lag:], strict=False)
    )


def trace(
    evidence: Evidence,
    constraints: Constraints | None = None,
    *,
    favoured: Sequence[int] = (),
    favour: float = 0,
) -> list[int]:
    """Return the order of the greatest worth.

    Parameters
    ----------
    favoured, favour
        An order whose joins are each worth `favour` more.
    """
    constraints = constraints or Constraints()
    compare_likely(evidence)
    compare_along(evidence, favoured)
    for done in range(ROUNDS):
        evidence.work.report("Ordering", done, ROUNDS)
        likeness = Likeness(evidence)
        first, second = likeness.lags
        _add(first, list(pairwise(favoured)), favour)
        order = shortest_path(-first, constraints).order
        _add(first, constraints.joins, FIXED)
        for end in {constraints.first, constraints.last} - {None}:
            first[end] -= FIXED
            first[:, end] -= FIXED
        order = improve(order, [first, second])
        weakest = np.argsort(likeness.joins[order[:-1], order[1:]], kind="stable")[:WEAKEST]
        ends = {order[0], order[-1], *(order[at + side] for at in weakest for side in (0, 1))}
        new = compare_along(evidence, order) + evidence.compare(combinations(ends, 2))
        if not new + evidence.compare(combinations(ends, 2), search=THOROUGH):
            break
    return order


def _add(worth: Array, joins: Sequence[tuple[int, int]], amount: float) -> None:
    a, b = np.array(joins, int).reshape(-1, 2).T
    worth[a, b] += amount
    worth[b, a] += amount
