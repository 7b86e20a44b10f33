"""Find the places where a section fits."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from slide_sequencer.evidence import Evidence
from slide_sequencer.evidence.likeness import Likeness
from slide_sequencer.measures.pose import PLAIN, QUICK
from slide_sequencer.model import Arrangement, Array, Result, SectionId, Work, join_of
from slide_sequencer.model.edits import with_order
from slide_sequencer.ordering.assessing import assess
from slide_sequencer.ordering.doubt import MARGIN, confidence
from slide_sequencer.solvers.match.exploring import MORE, compare_likely
from slide_sequencer.solvers.match.strangers import find_strangers
from slide_sequencer.solvers.match.tracing import FIXED
from slide_sequencer.solvers.match.zooming import look


class Place(NamedTuple):
    """Where a section could go.

    Attributes
    ----------
    index
        A boundary in `Arrangement.order`, counted before the section is removed.
    confidence
        From 0 to 1; above 0.5 if no other place, the present one included, is better.
    """

    index: int  # type: ignore[assignment]
    confidence: float


def best_places(
    result: Result, section: SectionId, *, count: int = 3, work: Work | None = None
) -> list[Place]:
    """Return the best other places for a section, which may be set aside, the best first."""
    arrangement = result.arrangement
    evidence = _including(result, [section], work)
    others = [s for s in arrangement.placed if s != section and s in evidence.index]
    if section not in evidence.index or not others:
        return []
    gains = _gains(evidence, section, others)
    # A torn section fits badly everywhere, so places are judged against each other.
    second, first = np.sort(gains)[-2:]
    sureness = confidence((gains - np.where(gains == first, second, first)) / (2 * MARGIN))
    boundaries = [*map(arrangement.order.index, others), arrangement.order.index(others[-1]) + 1]
    slots = np.argsort(-gains, kind="stable").tolist()
    if section in arrangement.placed:
        slots.remove(int(np.searchsorted(boundaries[:-1], arrangement.order.index(section))))
    return [Place(boundaries[slot], float(sureness[slot])) for slot in slots[:count]]


def place(result: Result, sections: Iterable[SectionId], *, work: Work | None = None) -> Result:
    """Put sections at their best places, leaving all others in their order.

    Confirmed joins and pins are kept, and a section that lands at a gap fills it. A section that
    is unreadable, blank or foreign is set aside with the reason.
    """
    wanted = list(dict.fromkeys(sections))
    evidence = _including(result, wanted, work)
    arrangement = result.arrangement
    reasons = {s: result.series.by_id[s].problem for s in wanted} | evidence.unreadable
    if len(evidence.sections) > 2:
        compare_likely(evidence)
        reasons |= {evidence.sections[i].id: why for i, why in find_strangers(evidence).items()}
    order = [slot for slot in arrangement.order if slot not in wanted]
    aside = {s: why for s, why in arrangement.aside.items() if s not in wanted}
    aside |= {section: reasons[section] for section in wanted if reasons[section]}
    waiting = [section for section in wanted if not reasons[section]]
    while waiting:
        others = [slot for slot in order if slot and slot in evidence.index]
        # The section likest to a placed one goes first, so that a run of new ones grows in order.
        likeness = evidence.coarse[
            np.ix_(*([evidence.index[s] for s in p] for p in (waiting, others)))
        ]
        section = waiting.pop(int(likeness.max(axis=1, initial=-np.inf).argmax()))
        gains = _gains(evidence, section, others) + FIXED * _open(arrangement, others)
        slot = int(gains.argmax())
        at = order.index(others[slot - 1]) + 1 if slot else 0
        order[at : at + (order[at : at + 1] == [None])] = [section]
    changed = replace(arrangement, order=tuple(order), aside=aside)
    return assess(replace(result, arrangement=with_order(changed, changed.order)), work=work)


def _including(result: Result, sections: Sequence[SectionId], work: Work | None) -> Evidence:
    readable = [section for section in sections if not result.series.by_id[section].problem]
    order = tuple(dict.fromkeys([*result.arrangement.placed, *readable]))
    return look(
        replace(result, arrangement=Arrangement(order, masks=result.arrangement.masks)), work=work
    )


def _gains(evidence: Evidence, section: SectionId, others: Sequence[SectionId]) -> Array:
    """Return what the order gains from the section before each of `others`, and after the last."""
    if not others:
        return np.zeros(1)
    new, order = evidence.index[section], np.array([evidence.index[s] for s in others])
    likely = np.argsort(-evidence.coarse[new, order], kind="stable")[:MORE]
    near = np.unique(np.add.outer(likely, [-1, 0, 1]).clip(0, len(order) - 1))
    pairs = [(new, other) for other in order[near].tolist()]
    pairs += zip(
        order[near].tolist(), order[np.minimum(near + 1, len(order) - 1)].tolist(), strict=True
    )
    evidence.compare(pairs, searches=(QUICK, PLAIN))
    joins = Likeness(evidence).joins
    made, broken = joins[new, order], joins[order[:-1], order[1:]]
    # A broken join counts as little worse than those that replace it, or weak joins would draw all.
    between = made[:-1] + made[1:] - np.maximum(broken, np.minimum(made[:-1], made[1:]) - MARGIN)
    return np.r_[made[0], between, made[-1]]


def _open(arrangement: Arrangement, order: Sequence[SectionId]) -> Array:
    """Return which places break no confirmed join and displace no pinned end."""
    free = [join_of(a, b) not in arrangement.confirmed for a, b in pairwise(order)]
    ends = [arrangement.first not in order[:1], arrangement.last not in order[-1:]]
    return np.array([ends[0], *free, ends[1]][: len(order) + 1])
