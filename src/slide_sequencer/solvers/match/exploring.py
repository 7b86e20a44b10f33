"""Choose the pairs that are worth a close comparison: a few for each section."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from slide_sequencer.evidence import Evidence
from slide_sequencer.evidence.likeness import Likeness
from slide_sequencer.evidence.stains import find_stains
from slide_sequencer.measures.pose import PLAIN, QUICK, THOROUGH

#: Each section is first compared with this many of the pose search's best, in each stain.
FEWEST = 5
#: So are those that the search cannot tell from them, being within `TIE`, up to `MOST`.
TIE, MOST = 0.02, 24
#: Sections up to this far apart in an order are compared.
LAGS = 3
#: The ends of an order and of this many of its weakest joins are compared, each with each.
WEAKEST = 3
#: Those sections, and any whose likest lie elsewhere in the order, are compared with this many of
#: the search's best, and with the likest few of their likest few.
MORE, FEW = 12, 4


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


def compare_along(evidence: Evidence, order: Sequence[int]) -> int:
    """Compare the sections that lie near each other in an order; count the new comparisons."""
    near = [pair for lag in range(1, LAGS + 1) for pair in zip(order, order[lag:], strict=False)]
    return evidence.compare(near, searches=(QUICK, PLAIN))


def compare_rivals(evidence: Evidence, likeness: Likeness, order: Sequence[int]) -> int:
    """Compare the pairs that could make a better order; count the new comparisons."""
    weakest = np.argsort(likeness.joins[order[:-1], order[1:]], kind="stable")[:WEAKEST]
    ends = {order[0], order[-1], *(order[at + side] for at in weakest for side in (0, 1))}
    likest = np.argsort(-likeness.joins, kind="stable")[:, :FEW]
    position = np.argsort(order)
    elsewhere = (np.abs(position[likest[:, :LAGS]] - position[:, None]) > LAGS).any(axis=1)
    pairs = [
        (i, j)
        for i in ends.union(np.flatnonzero(elsewhere).tolist())
        for j in np.r_[likest[likest[i]].ravel(), np.argsort(-evidence.coarse[i])[:MORE]].tolist()
    ]
    new = evidence.compare(pairs, searches=(QUICK, PLAIN))
    return new + evidence.compare(combinations(ends, 2), searches=(QUICK, THOROUGH))
