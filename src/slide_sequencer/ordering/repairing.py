"""Offer repairs for a join, and list the changes that checking an order proposes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from slide_sequencer.matching.account import DOUBTFUL, Account
from slide_sequencer.matching.moves import KINDS, move_gains, moves_breaking, origins, worth_of
from slide_sequencer.matching.series import matching_of
from slide_sequencer.model import (
    Arrangement,
    Array,
    Constraints,
    InputError,
    Join,
    Result,
    SectionId,
    Work,
    edits,
    join_of,
)
from slide_sequencer.ordering.assessing import score_joins
from slide_sequencer.ordering.changes import Repair, describe, steps_towards

#: A repair is worth a look if its join is at least this likely.
LIKELY = 0.05
#: The most changes of the order that are offered: of the likely, and with the unlikely.
MOST_LIKELY, MOST = 3, 8
#: They are chosen from this many of the best moves, since many make the same join.
TRIED = 60


def repairs(
    result: Result, index: int, *, unlikely: bool = False, work: Work | None = None
) -> list[Repair]:
    """Return the repairs of a join that are worth a look, the likeliest first.

    None breaks a confirmed join or displaces a pinned end. The answers to a hint come last.

    Parameters
    ----------
    index
        That of the join's first section in `Arrangement.order`.
    unlikely
        Add those that the images speak against, for a join that is known to be wrong.

    Raises
    ------
    InputError
        If no join follows that place.
    """
    work, arrangement = work or Work(), result.arrangement
    pair = [at for at, entry in enumerate(arrangement.order) if entry and at >= index][:2]
    if len(pair) < 2 or pair[0] != index:
        raise InputError(f"No join follows position {index + 1}.")
    sections = edits.sections_at(arrangement, pair)
    join, account = join_of(*sections), _account(result, work)
    score = score_joins(arrangement, account).get(join) if account else None
    if account is None or score is None or join in arrangement.confirmed:
        return []
    offers = []
    if unlikely:
        offers = _reorderings(arrangement, index, join, account, work)
    elif 1 - score.confidence >= LIKELY:  # No repair is likelier than that the join is wrong.
        found = _reorderings(arrangement, index, join, account, work)[:MOST_LIKELY]
        offers = [repair for repair in found if _confidence(repair) >= LIKELY]
    if score.hint == "gap":
        gapped = edits.confirm(edits.insert_gap(arrangement, pair[1]), [join])
        offers.append(Repair(f"Insert a gap after {index + 1}", join, gapped))
    elif score.hint == "duplicate":
        for at, twin in zip(pair, sections, strict=True):
            single = edits.set_aside(arrangement, [at], reason="Duplicate", duplicates=[twin])
            offers.append(Repair(f"Set {at + 1} aside as a duplicate", frozenset([twin]), single))
    return offers


def proposals(result: Result, checked: Result, *, work: Work | None = None) -> Iterator[Repair]:
    """Yield the changes by which `checked` differs from `result`, each as if it were the only one.

    Call it again with the outcome of one, to get those that are left. None breaks a confirmed
    join or displaces a pinned end.

    Parameters
    ----------
    checked
        The same series in another order, as from ``order(result, from_current=True)``.
    """
    work, arrangement, wanted = work or Work(), result.arrangement, checked.arrangement
    for at, entry in enumerate(arrangement.order):
        if entry and (why := wanted.aside.get(entry)):
            without = edits.set_aside(arrangement, [at], reason=why)
            yield Repair(f"Set {at + 1} aside ({why})", frozenset([entry]), without)
    rank = {section: at for at, section in enumerate(wanted.placed)}
    indices = [at for at, entry in enumerate(arrangement.order) if entry in rank]
    ranks = np.argsort(np.argsort([rank[s] for s in edits.sections_at(arrangement, indices)]))
    if account := _account(result, work):
        joins = set(wanted.joins)
        for done, change in enumerate(steps_towards(ranks)):
            work.report("Listing the changes", done, len(ranks))
            if repair := _scored(arrangement, indices, change, account, joins.__contains__):
                yield repair


def _account(result: Result, work: Work) -> Account | None:
    matching = matching_of(result, work)
    constraints = Constraints.of(result.arrangement, matching.evidence.index)
    return matching.account(constraints, work) if len(matching.evidence) > 1 else None


def _reorderings(
    arrangement: Arrangement, index: int, join: Join, account: Account, work: Work
) -> list[Repair]:
    """Return the best changes that break the join at an index, the likeliest first."""
    indices = [at for at, entry in enumerate(arrangement.order) if entry in account.evidence.index]
    found: dict[Join | None, Repair] = {}
    for change in _rivals(account, edits.sections_at(arrangement, indices), indices.index(index)):
        work.report("Seeking repairs", len(found), MOST)
        repair = _scored(arrangement, indices, change, account, lambda new: bool(new & join))
        if repair and join not in repair.arrangement.joins:
            found.setdefault(repair.join, repair)
        if len(found) == MOST:
            break
    offers = list(found.values())
    if offers and _confidence(offers[0]) >= DOUBTFUL:
        # Others that make one of its joins would look as sure, and do harm elsewhere.
        offers[1:] = [r for r in offers[1:] if r.join not in offers[0].arrangement.joins]
    return sorted(offers, key=_confidence, reverse=True)


def _rivals(account: Account, sections: Sequence[SectionId], place: int) -> list[Array]:
    """Return changes that could replace the join after a place, the best first."""
    order, terms = np.array([account.evidence.index[s] for s in sections]), account.terms
    moves = moves_breaking(order, place, terms[0].values, account.confidence(order[:-1], order[1:]))
    moves = moves[(moves[:, 3:] != KINDS[0]).any(axis=1)]  # Two reversals are two repairs.
    ranked = np.argsort(-move_gains(order, terms, moves), kind="stable")
    places = np.arange(len(order))
    changes = [
        *steps_towards(np.argsort(account.order)[order], cut=place + 1),
        *origins(moves[ranked[:TRIED]], places),
    ]
    # Of two that differ only in the direction of the series, the one that moves fewer comes first.
    return sorted(
        changes, key=lambda c: (-round(worth_of(order[c], terms), 3), np.sum(c != places))
    )


def _scored(
    old: Arrangement,
    indices: Sequence[int],
    change: Array,
    account: Account,
    telling: Callable[[Join], bool],
) -> Repair | None:
    """Return a change with the likeliest of its `telling` new joins, unless it is not allowed."""
    repair = describe(old, indices, change)
    new = repair.arrangement
    if (new.confirmed, new.first, new.last) != (old.confirmed, old.first, old.last):
        return None
    scores, before = score_joins(new, account), set(old.joins)
    made = [join for join in new.joins if join in scores and join not in before]
    join = max(made, key=lambda join: (telling(join), scores[join].confidence), default=None)
    return replace(repair, join=join, score=scores[join]) if join else None


def _confidence(repair: Repair) -> float:
    return repair.score.confidence if repair.score else 0
