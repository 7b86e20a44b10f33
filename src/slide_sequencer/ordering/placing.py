"""Put sections where they fit, among others that stay in their order."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from slide_sequencer.matching.account import Account
from slide_sequencer.matching.exploring import FIXED, RIVALS
from slide_sequencer.matching.pairs import unique_pairs
from slide_sequencer.matching.series import Matching, matching_of
from slide_sequencer.model import Arrangement, Array, Constraints, Result, SectionId, Work, join_of
from slide_sequencer.model.edits import bring_back, with_order
from slide_sequencer.ordering.assessing import assess

#: Joins that differ by less worth than about this are as good as each other.
SOFTNESS = 3.0


def place(result: Result, sections: Iterable[SectionId], *, work: Work | None = None) -> Result:
    """Put sections at their best places, leaving all others in their order.

    Confirmed joins and pins are kept. A section that left a gap fills it, and so does one that
    lands at the gap of a lost section. One that is unreadable, blank or foreign is set aside with
    the reason.
    """
    work, wanted = work or Work(), list(dict.fromkeys(sections))
    readable = [s for s in wanted if not result.series.by_id[s].problem]
    arrangement = bring_back(result.arrangement, readable)
    wanted = [section for section in wanted if section not in result.arrangement.gaps]
    matching = _including(result, readable, work)
    evidence = matching.evidence
    reasons = {s: result.series.by_id[s].problem for s in wanted} | matching.unreadable
    account = matching.account(Constraints(), work) if len(evidence) > 1 else None
    if account:
        reasons |= {evidence.sections[i].id: why for i, why in account.strangers.items()}
    places = [entry for entry in arrangement.places if entry not in wanted]
    aside = {s: why for s, why in arrangement.aside.items() if s not in wanted}
    aside |= {section: reasons[section] for section in wanted if reasons[section]}
    waiting = [section for section in wanted if not reasons[section]]
    while waiting:
        others = [s for s in places if s and s in evidence.index and s not in aside]
        slot, first = 0, 0
        if account and others:
            # The best match of a placed one goes first, so that a run of new ones grows in order.
            new, old = (np.array([evidence.index[s] for s in some]) for some in (waiting, others))
            first = int(account.worth.joins(new[:, None], old).max(axis=1).argmax())
            gains = _gains(account, waiting[first], others, work)
            slot = int((gains + FIXED * _open(arrangement, others)).argmax())
        at = places.index(others[slot - 1]) + 1 if slot else 0
        places[at : at + (places[at : at + 1] == [None])] = [waiting.pop(first)]
    placed = with_order(replace(arrangement, aside=aside), places)
    return assess(replace(result, arrangement=placed), work=work)


def _including(result: Result, sections: Sequence[SectionId], work: Work) -> Matching:
    order = tuple(dict.fromkeys([*result.arrangement.placed, *sections]))
    return matching_of(replace(result, arrangement=replace(result.arrangement, order=order)), work)


def _gains(account: Account, section: SectionId, others: Sequence[SectionId], work: Work) -> Array:
    """Return what the order gains from the section before each of `others`, and after the last."""
    index, exploration = account.evidence.index, account.exploration
    new, order = index[section], np.array([index[other] for other in others])
    likely = np.r_[exploration.searched.best(RIVALS)[new], account.worth.joins.best(RIVALS)[new]]
    near = np.flatnonzero(np.isin(order, likely))[:, None] + [-1, 0, 1]
    near = order[near.clip(0, len(order) - 1)]
    pairs = np.concatenate([unique_pairs(new, near), unique_pairs(near[:, :2], near[:, 1:])])
    worth = exploration.including(pairs, work).worth
    joins = worth.levelled(worth.joins.values, account.order)
    made, broken = joins(new, order), joins(order[:-1], order[1:])
    # A broken join counts as no worse than the second of those that replace it, or weak joins would
    # draw all; and as no better than the first, or none would take a damaged section.
    low, high = np.sort([made[:-1], made[1:]], axis=0)
    between = low + high - np.clip(broken, low - 2 * SOFTNESS, high + SOFTNESS)
    return np.r_[made[0], between, made[-1]]


def _open(arrangement: Arrangement, order: Sequence[SectionId]) -> Array:
    """Return which places break no confirmed join and displace no pinned end."""
    free = [join_of(a, b) not in arrangement.confirmed for a, b in pairwise(order)]
    ends = [arrangement.first not in order[:1], arrangement.last not in order[-1:]]
    return np.array([ends[0], *free, ends[1]][: len(order) + 1])
