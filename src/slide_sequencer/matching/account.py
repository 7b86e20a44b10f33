"""One account of a series: its best order, and the doubts, gaps, duplicates and strangers in it."""

from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from slide_sequencer.matching import fitted
from slide_sequencer.matching.exploring import Exploration
from slide_sequencer.matching.moves import (
    across_seams,
    broken_joins,
    candidate_moves,
    move_gains,
)
from slide_sequencer.matching.pairs import PairValues, pair_keys
from slide_sequencer.matching.stains import FEWEST
from slide_sequencer.matching.worth import weigh
from slide_sequencer.model import Array, Constraints

#: A join is doubtful below this probability.
DOUBTFUL = 0.925
#: No join is surer than this: the images can plainly contradict the truth.
SUREST = 0.997
#: The joins around a join are this many on either side. Fewer do not show what is usual.
AROUND = 5
#: Neighbours have layouts that correlate by more than this, even in a very sparse series.
#: Unrelated images reach about 0.5 by being round and in the middle.
LEAST_LAYOUT = 0.58
#: The images do not tell what lies across a join with less than this share of the detail around it,
#: as between two specimens.
BREAK = 0.3
#: Shared detail rises and falls in turn this often in an order of pairs; by chance, two times in 3.
ZIGZAG = 0.95
#: A gap is likely where a join and the pairs across it lose, together, this many times the detail
#: that one more section between two usually costs.
GAP = 1.05
#: A section scanned twice shares this much detail, and makes up this share of what is usually lost.
DUPLICATE_DETAIL, DUPLICATE_LEAD = 0.6, 0.4
#: An image is faint if it has less than this share of the series' usual strength of stain.
FAINT = 0.15
#: A section belongs if it has, with some other, this share of the detail that sections usually
#: share with their best partner; or, unless it is faint, this share of their usual layout.
BELONGING_DETAIL, BELONGING_LAYOUT = 0.25, 0.65


class Account:
    """How well the images support each join, beside the orders that come close to the best.

    Attributes
    ----------
    order
        The best order, as indices into ``evidence.sections``. Arrays of ``N - 1`` values are of
        its joins.
    """

    def __init__(self, exploration: Exploration, constraints: Constraints) -> None:
        self.exploration, self.constraints = exploration, constraints
        self.evidence, self.worth = exploration.evidence, exploration.worth
        self.order = exploration.order

    @cached_property
    def _rivals(self) -> tuple[Array, Array, Array]:
        """The moves that lead to other orders, what each gains, and the joins that it breaks."""
        terms = self.exploration.terms(self.constraints)
        moves = candidate_moves(self.order, terms[0].values)
        gains = move_gains(self.order, terms, moves).clip(-200, 0)
        return moves, gains, broken_joins(moves, len(self.order))

    @cached_property
    def margins(self) -> Array:
        """By how much each join beats all the orders that lack it, together, in log odds."""
        _, gains, broken = self._rivals
        odds = np.bincount(broken.ravel() + 1, np.exp(gains).repeat(3), len(self.order))
        return -np.log(odds[1:] + np.exp(-200))

    def detail(self, lag: int = 1) -> Array:
        """Return the detail that sections `lag` places apart share, whatever their stains."""
        levelled = self.worth.levelled(self.worth.detail.values, self.order)
        return levelled(self.order[:-lag], self.order[lag:]).clip(0)

    @cached_property
    def layout(self) -> Array:
        """The correlation of the layouts at each join."""
        return self.worth.table(self.worth.comparisons["layout"])(self.order[:-1], self.order[1:])

    @cached_property
    def supported(self) -> bool:
        """Whether the images form a series at all."""
        return bool(np.median(self.layout) >= LEAST_LAYOUT and self.detail().any())

    def signals(self) -> dict[str, Array]:
        """Return all that tells whether each join is right.

        The errors of the measures have long tails, so odds grow only as a power of the margin. The
        errors are also larger where more detail is shared.
        """
        return {
            "constant": np.ones(len(self.margins)),
            "margin": np.arcsinh(self.margins / 2),
            "detail": np.log(self.detail() + 0.02),
        }

    @cached_property
    def confidence(self) -> PairValues:
        """The probability that two sections are neighbours, for any pair."""
        order, (moves, gains, broken) = self.order, self._rivals
        right = SUREST / (1 + np.exp(-weigh(fitted.CONFIDENCE, self.signals())))
        detail = self.detail()
        untold = (
            self.batch_ends
            | (detail < BREAK * _around(detail))
            | (self.folded or not self.supported)
        )
        right = np.where(untold, np.minimum(right, 0.5), right)
        # A rival order gets its share of the doubt in the surest join that it breaks.
        shares = np.append(1 - right, 1)[broken] * np.exp(
            gains[:, None] + np.append(self.margins, 200)[broken]
        )
        left, after, counted = across_seams(moves, len(order))
        new = counted & (np.abs(left - after) > 1)
        keys = pair_keys(np.r_[order[:-1], order[left[new]]], np.r_[order[1:], order[after[new]]])
        keys, each = np.unique(keys, return_inverse=True)
        values = np.bincount(each, np.r_[right, (shares.min(axis=1)[:, None] * new)[new]])
        return PairValues(
            len(order), np.column_stack(np.divmod(keys, 2**32)), np.minimum(values, 1)
        )

    @cached_property
    def folded(self) -> bool:
        """Whether the order is one of close pairs, as when it takes two mirror halves in turn."""
        rises = np.diff(self.detail()) > 0
        turns = rises[1:] != rises[:-1]
        return len(turns) > 2 * AROUND and turns.mean() > ZIGZAG and not self.worth.interleaved

    @cached_property
    def batch_ends(self) -> Array:
        """Whether the stain changes at each join, if the order keeps each stain together."""
        stains = self.worth.stains[self.order]
        counts = np.bincount(stains)[stains]
        changes = (np.diff(stains) != 0) & (np.minimum(counts[:-1], counts[1:]) >= FEWEST)
        return changes & (changes.sum() <= stains.max())

    @cached_property
    def gaps(self) -> Array:
        """Whether sections seem to be missing at each join."""
        if len(self.order) < AROUND or not self.supported:
            return np.zeros(len(self.order) - 1, bool)
        joins, across = self.detail(), np.pad(self.detail(2), 1, "edge")
        beside, usual = np.pad(joins, 1, "reflect"), _around(joins)
        usual_across = _around((across[:-1] + across[1:]) / 2)
        # A damaged section weakens both of its joins; a gap only one, with both pairs across it.
        expected = (usual + np.minimum(beside[:-2], beside[2:])) / 2
        lost = expected - joins + usual_across - np.maximum(across[:-1], across[1:])
        return lost > GAP * np.maximum(usual - usual_across, 1e-3)

    @cached_property
    def duplicates(self) -> Array:
        """Whether the two images at each join seem to be of one section."""
        joins, digests = self.detail(), self.evidence.surveys["digest"][self.order]
        lead = (joins - _around(joins)) / (1.05 - _around(joins))
        return (lead > DUPLICATE_LEAD) & (joins > DUPLICATE_DETAIL) | (digests[:-1] == digests[1:])

    @cached_property
    def strangers(self) -> dict[int, str]:
        """The blank and the foreign images, with the reason."""
        worth, level = self.worth, self.evidence.surveys["level"]
        faint = level <= FAINT * np.median(level)
        detail, layout = np.zeros((2, len(level)))
        # Blank glass matches other blank glass, so faint images vouch for none.
        vouched = ~faint[worth.pairs[:, ::-1]]
        for best, values in ((detail, worth.detail.values), (layout, worth.comparisons["layout"])):
            np.maximum.at(best, worth.pairs, values[:, None] * vouched)
        foreign = (layout < BELONGING_LAYOUT * np.median(layout)) & (len(level) > AROUND)
        strange = (detail < BELONGING_DETAIL * np.median(detail)) & (faint | foreign)
        return {
            i: "blank: no tissue was found" if faint[i] else "foreign: it matches no other section"
            for i in np.flatnonzero(strange).tolist()
        }


def _around(values: Array) -> Array:
    """Return the median of each value's surroundings."""
    return np.median(sliding_window_view(np.pad(values, AROUND, "symmetric"), 2 * AROUND + 1), 1)
