"""Say how far the images support each join of an order."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from slide_sequencer.evidence import Evidence
from slide_sequencer.evidence.likeness import Likeness
from slide_sequencer.measures.moves import margins
from slide_sequencer.model import Array
from slide_sequencer.solvers.base import Constraints
from slide_sequencer.solvers.match.exploring import compare_along
from slide_sequencer.solvers.match.tracing import hold, trace

#: A join is doubtful below this confidence.
DOUBTFUL = 0.9
#: A join is safe if the best order without it is worse by this much, the noise of the measures.
MARGIN = 0.045
#: That noise is smaller in proportion where sections share less detail than this.
FULL_DETAIL = 0.25
#: A safe join also has this share of the margin of the joins around it,
USUAL_MARGIN = 0.35
#: and this share of their detail. Between two specimens it has far less.
USUAL_DETAIL = 0.45
#: The joins around a join are this many on either side.
AROUND = 6
#: Neighbours have layouts that correlate by more than this, even in a very sparse series.
#: Unrelated images reach about 0.5 by being round and in the middle.
LEAST_LAYOUT = 0.58


def around(values: Array, reach: int = AROUND) -> Array:
    """Return the median of each value's surroundings."""
    return np.median(sliding_window_view(np.pad(values, reach, "symmetric"), 2 * reach + 1), axis=1)


class Doubt:
    """The confidence in any join, from how it stands to the best order.

    Attributes
    ----------
    likeness
        The evidence, with the sections near each other in `order` compared.
    supported
        Whether the images form a series at all.
    best
        The order that the images support most.
    sorted_by_stain
        Whether that order keeps each of several stains together.
    """

    def __init__(self, evidence: Evidence, order: Sequence[int]) -> None:
        constraints = Constraints.of(evidence.result.arrangement, evidence.index)
        self.best = best = trace(evidence, constraints)
        compare_along(evidence, order)
        self.likeness = Likeness(evidence)
        joins = best[:-1], best[1:]
        self._position = np.argsort(best)
        self._worth = self.likeness.joins[joins]
        self.supported = bool(np.median(np.nan_to_num(self.likeness.layout[joins])) >= LEAST_LAYOUT)

        first, second = self.likeness.lags
        margin = np.minimum(margins(best, [hold(first, constraints), second]), 1)
        detail = np.nan_to_num(self.likeness.detail[joins])
        usual = around(detail)
        noise = MARGIN * np.clip(usual / FULL_DETAIL, 0.1, 1)
        self._safe = np.maximum(noise, USUAL_MARGIN * around(margin))
        strength = detail / (USUAL_DETAIL * np.maximum(usual, np.median(detail) / 2) + 1e-6)
        self._safety = np.minimum(margin / self._safe, 1 + 5 * (strength - 1))

        changes = np.flatnonzero(np.diff(self.likeness.stains[best]))
        self.sorted_by_stain = bool(0 < len(changes) <= 2 * self.likeness.stains.max())
        if self.sorted_by_stain:
            self._safety[changes] = np.minimum(self._safety[changes], 0)

    def confidences(self, a: Sequence[int], b: Sequence[int]) -> Array:
        """Return the confidence, from 0 to 1, that each of `a` lies next to each of `b`."""
        first, second = np.sort([self._position[list(a)], self._position[list(b)]], axis=0)
        # A join that the best order lacks is judged by how far it falls short of that order's.
        rival = np.minimum(self._worth[first], self._worth[second - 1])
        short = np.minimum(self.likeness.joins[a, b] - rival, 0) / (4 * self._safe[first])
        safety = np.where(second - first == 1, self._safety[first], short)
        return confidence(safety if self.supported else np.minimum(safety, 0))


def confidence(safety: Array) -> Array:
    """Map 0, a tie with another order, to 0.5, and 1, a safe margin, to `DOUBTFUL`."""
    odds = (DOUBTFUL / (1 - DOUBTFUL)) ** np.clip(safety, -9, 9)
    return odds / (1 + odds)
