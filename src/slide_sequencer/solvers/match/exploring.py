"""Choose the pairs that are worth a close comparison: a few for each section."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from slide_sequencer.evidence import Evidence
from slide_sequencer.evidence.common_frame import common_frame
from slide_sequencer.evidence.likeness import Likeness
from slide_sequencer.evidence.stains import find_stains
from slide_sequencer.measures.pose import PLAIN, QUICK, THOROUGH, correlate_posed
from slide_sequencer.model import Array

#: Each section is first compared with this many of the pose search's best, in each stain.
FEWEST = 5
#: The search cannot rank a section's neighbours if its `MORE` best lie within this of each other.
TIE = 0.03
#: Sections up to this far apart in an order are compared.
LAGS = 3
#: The ends of an order and of this many of its weakest joins are compared, each with each.
WEAKEST = 3
#: Those sections, and any whose likest lie elsewhere in the order, are compared with this many of
#: the search's best, and with the likest few of their likest few.
MORE, FEW = 12, 4


def compare_likely(evidence: Evidence) -> None:
    """Compare each section with its likely neighbours."""
    done = evidence.memo.setdefault("likely", [])
    if any(digests.issuperset(evidence.digests) for digests in done):
        return
    everyone = np.arange(len(evidence.sections))
    ranked = -np.sort(-evidence.coarse)[:, : MORE + 1]
    tied = ranked[:, -1] > ranked[:, min(1, len(ranked) - 1)] - TIE
    _compare_best(evidence, evidence.coarse, everyone[~tied], FEWEST)
    if tied.any():
        # In a densely cut series only fine detail tells neighbours from lookalikes. That shows
        # in plain correlation once a few comparisons have laid all sections on each other.
        _compare_best(evidence, evidence.coarse, everyone[tied], LAGS)
        details = [each.pyramid[1] for each in evidence.describe(everyone.tolist()).values()]
        [fine] = evidence.work.map("Sifting", correlate_posed, [details], [common_frame(evidence)])
        _compare_best(evidence, fine, everyone[tied], FEWEST)
    done.append(set(evidence.digests))


def _compare_best(evidence: Evidence, scores: Array, rows: Array, count: int) -> None:
    stains = find_stains(evidence)
    for stain in range(stains.max() + 1):
        members = np.flatnonzero(stains == stain)
        best = members[np.argsort(-scores[np.ix_(rows, members)], kind="stable")[:, :count]]
        evidence.compare(
            (i, j) for i, row in zip(rows.tolist(), best.tolist(), strict=True) for j in row
        )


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
