"""Choose the pairs that are worth comparing, a few for each section, and find the best order.

The choice follows from the sections and the constraints alone, never from what is in the store.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from slide_sequencer.matching.common_frame import common_frame, untried_poses
from slide_sequencer.matching.evidence import Evidence
from slide_sequencer.matching.moves import Term, best_order, shaken, unfolded
from slide_sequencer.matching.pairs import PairValues, pair_keys, unique_pairs
from slide_sequencer.matching.pose_search import spectral_correlations
from slide_sequencer.matching.worth import LAGS, UNKNOWN, Worth
from slide_sequencer.model import Array, Constraints, Work

#: The pose search runs on this many candidates for each section, which keeps it linear.
SHORTLIST = 24
#: In a longer series than this, a shortlist can be filled with lookalikes.
LONG = 120
#: Each section is compared with this many of the search's best, and one in doubt with this many.
LIKELY, RIVALS = 4, 12
#: The sections at the ends and at this many of the weakest joins are in doubt.
WEAKEST = 3
#: Ordering and comparing alternate until no pair is new, at most this often.
ROUNDS = 16
#: The order is sought thoroughly once a round adds fewer pairs than this for each section.
FEW = 0.1
#: The search may have missed the pose of a pair with under this share of its sections' best detail.
POOR = 0.5
#: It did, if another pose mends that and agrees this much better.
CLEARLY = 0.3
#: A confirmed join is worth this much more, which no move gains.
FIXED = 1e4


@dataclass(frozen=True)
class Exploration:
    """The pairs searched and compared so far, and the best order that they give."""

    evidence: Evidence
    searched: PairValues
    worth: Worth
    order: Array

    def including(self, pairs: Array, work: Work) -> "Exploration":
        """Return the exploration with these pairs compared too; itself if none is new."""
        old, pairs = self.worth, unique_pairs(*pairs.T)
        new = pairs[~np.isin(pair_keys(*pairs.T), pair_keys(*old.pairs.T))]
        if not len(new):
            return self
        pairs = np.concatenate([old.pairs, new])
        comparisons = np.concatenate([old.comparisons, self.evidence.compare(new, work)])
        at = np.argsort(pair_keys(*pairs.T))
        return replace(self, worth=Worth(pairs[at], comparisons[at], old.traits, old.stains))

    def terms(
        self, constraints: Constraints, given: Sequence[int] = (), trust: float = 0
    ) -> list[Term]:
        """Return the worth of orders, where no move gains by breaking a constraint.

        Each join of the order `given` is worth `trust` more.
        """
        (joins, *_), *others = self.worth.terms(self.order)
        pins, keys = np.zeros(joins.count), pair_keys(*joins.pairs.T)
        pins[[end for end in (constraints.first, constraints.last) if end is not None]] = -FIXED
        confirmed, trusted = (
            np.isin(keys, pair_keys(*np.array(pairs, int).reshape(-1, 2).T))
            for pairs in (constraints.joins, along(given, 1))
        )
        return [Term(joins.plus(FIXED * confirmed + trust * trusted, pins)), *others]

    def reordered(
        self,
        constraints: Constraints,
        given: Sequence[int] = (),
        trust: float = 0,
        *,
        thorough: bool = True,
    ) -> "Exploration":
        """Return the exploration with the best order that its pairs give; see `terms`."""
        terms = self.terms(constraints, given, trust)
        starts = [self.order, given]
        if thorough:
            starts += [unfolded(self.order, terms[0].values), *self.worth.first_orders]
        fitting = [constraints.nearest(list(map(int, start))) for start in starts if len(start)]
        order = best_order(fitting, terms)
        return replace(self, order=shaken(order, terms) if thorough else order)

    def settled(
        self, constraints: Constraints, work: Work, given: Sequence[int] = (), trust: float = 0
    ) -> "Exploration":
        """Order and compare in turn, until no pair is left that could change the order."""
        joins = np.array(constraints.joins, int).reshape(-1, 2)
        found, thorough = self.including(np.concatenate([along(given), joins]), work), False
        for done in range(ROUNDS):
            work.report("Ordering", done, ROUNDS)
            before = found.reordered(constraints, given, trust, thorough=thorough)
            found = before.including(np.concatenate(list(before._wanted())), work)
            new = len(found.worth.pairs) - len(before.worth.pairs)
            if thorough and not new:
                break
            if not thorough and new > len(found.order) and not (len(given) or found.worth.tracks):
                found = replace(found, order=found.worth.first_orders[0])
            thorough = new < FEW * len(found.order) or done == ROUNDS - 2
        return found

    def revisited(self, work: Work) -> "Exploration":
        """Compare poor pairs again from their pose in the common frame; itself if none gains."""
        old, wanted = self.worth, pair_keys(*np.concatenate(list(self._wanted())).T)
        poor = POOR * old.detail.highest()[old.pairs].min(axis=1)
        chosen = (old.detail.values < poor) & np.isin(pair_keys(*old.pairs.T), wanted)
        rows, starts = untried_poses(old, np.flatnonzero(chosen))
        found = self.evidence.compare_from(old.pairs[rows], starts, work)
        before, after = (np.nanmax(x["agreement"], axis=1) for x in (old.comparisons[rows], found))
        better = (after > before + CLEARLY) & (found["detail"] > poor[rows])
        if not better.any():
            return self
        comparisons = old.comparisons.copy()
        comparisons[rows[better]] = found[better]
        return replace(self, worth=Worth(old.pairs, comparisons, old.traits, old.stains))

    def _wanted(self) -> Iterator[Array]:
        """Yield the pairs that could make a better order."""
        order, worth = self.order, self.worth
        yield along(order)
        if worth.tracks:
            yield from (along(order[members[order]], 2) for members in worth.tracks)
            yield from (along(start, 1) for start in worth.first_orders)
        joins = worth.levelled(worth.joins.values, order, UNKNOWN)
        weakest = np.argsort(joins(order[:-1], order[1:]), kind="stable")[:WEAKEST]
        ends = order[np.r_[0, -1, weakest, weakest + 1]]
        yield unique_pairs(ends[:, None], ends)
        best, position = joins.best(LIKELY), np.argsort(order)
        astray = (np.abs(position[best[:, :2]] - position[:, None]) > LAGS).any(axis=1)
        doubted = np.union1d(ends, np.flatnonzero(astray))
        yield unique_pairs(doubted[:, None, None], best[best[doubted]])
        yield unique_pairs(doubted[:, None], self.searched.best(RIVALS)[doubted])


def along(order: Sequence[int] | Array, lags: int = LAGS) -> Array:
    """Return ``(M, 2)``: the pairs up to `lags` places apart in an order."""
    order = np.asarray(order, int)
    return np.concatenate([np.column_stack([order[:-k], order[k:]]) for k in range(1, lags + 1)])


def first_comparisons(evidence: Evidence, stains: Array, work: Work) -> Exploration:
    """Compare each section with its likely neighbours, among all and among other stains."""
    traits, everyone = evidence.traits(work), np.arange(len(evidence))
    searched = _search_shortlists(evidence, traits, stains, work)
    across = searched.where(np.diff(stains[searched.pairs])[:, 0] != 0)
    likely = unique_pairs(
        everyone[:, None],
        np.hstack([searched.best(LIKELY if len(evidence) <= LONG else 2), across.best(2)]),
    )
    worth = Worth(likely, evidence.compare(likely, work), traits, stains)
    found = Exploration(evidence, searched, worth, everyone)
    if len(evidence) > LONG:
        likest = evidence.likest_when_posed(common_frame(worth), work)
        found = found.including(unique_pairs(everyone[:, None], likest), work)
    return replace(found, order=found.worth.first_orders[-1])


def _search_shortlists(evidence: Evidence, traits: Array, stains: Array, work: Work) -> PairValues:
    """Return the pose search's correlation for likely pairs, among all and across stains."""
    shortlists, done, count = [], 0, min(SHORTLIST, len(evidence) - 1)
    for scores in spectral_correlations(traits["spectrum"], 1 + 300_000 // len(evidence)):
        work.report("Sifting", done, len(evidence))
        rows = np.arange(done, done := done + len(scores))[:, None]
        for ranked in (scores, scores + 2 * (stains[rows] != stains))[: 1 + stains.any()]:
            best = np.argpartition(-ranked, count)[:, : count + 1]
            shortlists.append(unique_pairs(rows, best))
    pairs = unique_pairs(*np.concatenate(shortlists).T)
    return PairValues(len(evidence), pairs, evidence.search(pairs, work)[..., 0].max(axis=1))
