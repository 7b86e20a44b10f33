"""List what checking an order moved, and why."""

from slide_sequencer.model import Move, Result, SectionId
from slide_sequencer.ordering.scoring import longest_rise


def list_moves(before: Result, after: Result) -> tuple[Move, ...]:
    """Return the fewest single moves that lead from one order to the other."""
    old = {section: at for at, section in enumerate(before.arrangement.order, 1) if section}
    new = {section: at for at, section in enumerate(after.arrangement.order, 1) if section}
    staying = longest_rise([old[section] for section in new])
    return tuple(
        Move(section, old[section], at, _reason(section, before, after))
        for section, at in new.items()
        if old[section] not in staying
    )


def _reason(section: SectionId, before: Result, after: Result) -> str:
    was, now = _neighbours(section, before), _neighbours(section, after)
    gained, lost = ([name for name in a if name not in b] for a, b in ((now, was), (was, now)))
    if not gained:
        return "it belongs at the end" if lost else "its run of sections fits better this way"
    rather = f" than {' and '.join(lost)}" if lost else ""
    return f"it matches {' and '.join(gained)} better{rather}"


def _neighbours(section: SectionId, result: Result) -> list[str]:
    placed = result.arrangement.placed
    at = placed.index(section)
    return [result.series.by_id[s].name for s in placed[max(at - 1, 0) : at + 2] if s != section]
