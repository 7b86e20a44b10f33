"""One account of a series: its best order, and the doubts, gaps, duplicates and strangers in it."""

from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from slide_sequencer.matching import fitted
from slide_sequencer.matching.exploring import FIXED, Exploration, along
from slide_sequencer.matching.moves import (
    Term,
    across_seams,
    broken_joins,
    candidate_moves,
    move_gains,
    moves_breaking,
)
from slide_sequencer.matching.pairs import PairValues, pair_keys
from slide_sequencer.matching.stains import FEWEST
from slide_sequencer.matching.worth import weigh
from slide_sequencer.model import Array, Constraints

#: A join is doubtful below this probability.
DOUBTFUL = 0.925
#: No join is surer than this: the images can plainly contradict the truth.
SUREST = 0.997
#: The odds of a rival order fall with this power of what it loses, as the errors have long tails.
TAIL = 2
#: Rivals that lose much are sought at the doubtful joins, at most at this many.
MOST_DOUBTS = 20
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
    def terms(self) -> list[Term]:
        """The worth of orders that keep the constraints."""
        return self.exploration.terms(self.constraints)

    @cached_property
    def _rivals(self) -> tuple[Array, Array]:
        """The moves that lead to other orders, and what each gains."""
        moves = candidate_moves(self.order, self.terms[0].values)
        return moves, move_gains(self.order, self.terms, moves)

    @cached_property
    def margins(self) -> Array:
        """By how much each join beats all the orders that lack it, together, in log odds."""
        moves, gains = self._rivals
        broken, odds = broken_joins(moves, len(self.order)), np.exp(gains.clip(-200, 0))
        return -np.log(_by_join(broken, odds, len(self.order)) + np.exp(-200))

    @cached_property
    def _levelled_detail(self) -> PairValues:
        return self.worth.levelled(self.worth.detail.values, self.order)

    def detail(self, lag: int = 1) -> Array:
        """Return the detail that sections `lag` places apart share, whatever their stains."""
        return self._levelled_detail(self.order[:-lag], self.order[lag:]).clip(0)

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
    def right(self) -> Array:
        """The probability that each join is right."""
        right = SUREST / (1 + np.exp(-weigh(fitted.CONFIDENCE, self.signals())))
        detail = self.detail()
        untold = (
            self.batch_ends
            | (detail < BREAK * _around(detail))
            | (self.folded or not self.supported)
        )
        confirmed = pair_keys(*np.array(self.constraints.joins, int).reshape(-1, 2).T)
        return np.where(
            untold & ~np.isin(pair_keys(*along(self.order, 1).T), confirmed),
            np.minimum(right, 0.5),
            right,
        )

    @cached_property
    def confidence(self) -> PairValues:
        """The probability that two sections are neighbours, for any pair.

        The best move that joins a pair gets its share of the doubt in the joins that it breaks.
        """
        order, count, (moves, gains) = self.order, len(self.order), self._best_for_each_pair()
        broken, odds = broken_joins(moves, count), np.exp(TAIL * np.arcsinh(gains.clip(max=0) / 2))
        doubt_per_odds = (1 - self.right) / (_by_join(broken, odds, count) + 1e-30)
        shares = odds * np.append(doubt_per_odds, np.inf)[broken].min(axis=1)
        made, makers = _new_joins(order, moves)
        pairs = np.concatenate([along(order, 1), made])
        _, first, same = np.unique(pair_keys(*pairs.T), return_index=True, return_inverse=True)
        values = np.bincount(same, np.r_[self.right, shares[makers]])
        return PairValues(count, np.sort(pairs[first]), np.minimum(values, SUREST))

    def _best_for_each_pair(self) -> tuple[Array, Array]:
        """Return the allowed moves that are the best to join some pair, and their gains."""
        order, (moves, gains) = self.order, self._rivals
        doubted = np.argsort(self.right, kind="stable")[:MOST_DOUBTS]
        bolder = [
            moves_breaking(order, place, self.terms[0].values, self.right)
            for place in doubted[self.right[doubted] < DOUBTFUL]
        ]
        gains = np.concatenate([gains, *(move_gains(order, self.terms, m) for m in bolder)])
        ranked = np.argsort(-gains, kind="stable")[: np.count_nonzero(gains > -FIXED / 2)]
        moves, gains = np.concatenate([moves, *bolder])[ranked], gains[ranked]
        made, makers = _new_joins(order, moves)
        best = np.unique(makers[np.unique(pair_keys(*made.T), return_index=True)[1]])
        return moves[best], gains[best]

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


def _new_joins(order: Array, moves: Array) -> tuple[Array, Array]:
    """Return the ``(M, 2)`` joins that some moves make, and the row of the move for each."""
    left, right, counted = across_seams(moves, len(order))
    new = counted & (np.abs(left - right) > 1)
    return np.column_stack([order[left[new]], order[right[new]]]), np.nonzero(new)[0]


def _by_join(broken: Array, odds: Array, count: int) -> Array:
    """Return the summed odds of the moves that break each join among `count` sections."""
    return np.bincount(broken.ravel() + 1, odds.repeat(3), count)[1:]


def _around(values: Array) -> Array:
    """Return the median of each value's surroundings."""
    return np.median(sliding_window_view(np.pad(values, AROUND, "symmetric"), 2 * AROUND + 1), 1)
