"""Find the places where a section fits."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from slide_sequencer.evidence import Evidence
from slide_sequencer.model import Result, SectionId, Work
from slide_sequencer.ordering.assessing import assess
from slide_sequencer.ordering.constraints import rearranged


class Place(NamedTuple):
    """A boundary in `Arrangement.order`, counted before the section is removed."""

    index: int  # type: ignore[assignment]
    confidence: float


def best_places(
    result: Result, section: SectionId, *, count: int = 3, work: Work | None = None
) -> list[Place]:
    """Return the best other places for a section."""
    order = result.arrangement.order
    others = [s for s in result.arrangement.placed if s != section]
    trial = rearranged(result.arrangement, [*others, section], {})
    evidence = Evidence(replace(result, arrangement=trial), work=work)
    row = evidence.coarse[evidence.index[section]]
    places = [Place(order.index(s) + 1, max(0.0, float(row[evidence.index[s]]))) for s in others]
    return sorted(places, key=lambda p: -p.confidence)[:count]


def place(result: Result, sections: Iterable[SectionId], *, work: Work | None = None) -> Result:
    """Put sections at their best places."""
    for section in sections:
        order = result.arrangement.order
        at = best_places(result, section, work=work)[0].index
        before, after = (
            [s for s in part if s and s != section] for part in (order[:at], order[at:])
        )
        arrangement = rearranged(result.arrangement, [*before, section, *after], {})
        result = replace(result, arrangement=arrangement)
    return assess(result, work=work)
