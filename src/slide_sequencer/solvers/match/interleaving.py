"""Order each stain by itself, then merge the stains."""

import numpy as np

from slide_sequencer.evidence.likeness import Likeness
from slide_sequencer.model import Array
from slide_sequencer.solvers.path import shortest_path


def interleave(likeness: Likeness) -> list[int]:
    """Return an order of alternating stains.

    Sections of one stain are compared far more precisely than sections of two, so the order
    within each stain is settled first and never changed by the merge.
    """
    order: list[int] = []
    for stain in range(likeness.stains.max() + 1):
        members = np.flatnonzero(likeness.stains == stain)
        own = members[shortest_path(-likeness.lags[0][np.ix_(members, members)]).order].tolist()
        order = max(_merge(likeness.joins, order, way) for way in (own, own[::-1]))[1]
    return order


def _merge(worth: Array, a: list[int], b: list[int]) -> tuple[float, list[int]]:
    """Merge two orders into the one whose joins are worth most; also return that worth."""
    if not a:
        return 0, b
    runs = a, b
    # best[i, j, last]: with i of `a` and j of `b` taken, the last of them from `a` (0) or `b` (1).
    best = np.full((len(a) + 1, len(b) + 1, 2), -np.inf)
    before = np.zeros(best.shape, int)
    best[1, 0, 0] = best[0, 1, 1] = 0
    padded = [np.r_[0, run] for run in runs]
    for total in range(2, len(a) + len(b) + 1):
        for last in (0, 1):
            i = np.arange(max(1 - last, total - len(b)), min(len(a), total - last) + 1)
            now, then = (i, total - i), (i - 1 + last, total - i - last)
            new = padded[last][now[last]]
            ways = best[then] + np.column_stack([worth[padded[k][then[k]], new] for k in (0, 1)])
            best[(*now, last)], before[(*now, last)] = ways.max(axis=1), ways.argmax(axis=1)
    taken, last, order = [len(a), len(b)], int(best[-1, -1].argmax()), []
    while any(taken):
        order.append(runs[last][taken[last] - 1])
        taken[last], last = taken[last] - 1, int(before[taken[0], taken[1], last])
    return float(best[-1, -1].max()), order
