"""Hold a solver's order to what the user has decided."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from slide_sequencer.model import Arrangement, SectionId, join_of
from slide_sequencer.model.edits import with_order
from slide_sequencer.solvers.base import Constraints


def fit_constraints(order: Sequence[int], constraints: Constraints) -> list[int]:
    """Return the order nearest to `order` that keeps the constraints.

    Each run of confirmed joins stays in one piece and goes where its sections are on average.
    """
    position = {section: at for at, section in enumerate(order)}
    first, last = constraints.first, constraints.last
    ends = [(position[end], side) for end, side in ((first, 1), (last, -1)) if end is not None]
    if sum((at - (len(order) - 1) / 2) * side for at, side in ends) > 0:
        position = {section: -at for section, at in position.items()}
    links: dict[int, list[int]] = {section: [] for section in order}
    for a, b in constraints.joins:
        links[a].append(b)
        links[b].append(a)
    runs, seen = [], set()
    for start in sorted(order, key=position.__getitem__):
        if start not in seen and len(links[start]) < 2:
            run = [start]
            while onward := [s for s in links[run[-1]] if s not in run[-2:]]:
                run.append(onward[0])
            seen.update(run)
            runs.append(run[::-1] if run[-1] == first or run[0] == last else run)
    runs.sort(key=lambda run: ((last in run) - (first in run), np.mean([position[s] for s in run])))
    return [section for run in runs for section in run]


def directed(order: Sequence[SectionId], arrangement: Arrangement) -> list[SectionId]:
    """Return the order or its reverse: as the pins say, or else as nearer to the arrangement."""
    if order and {arrangement.first, arrangement.last} & {order[0], order[-1]}:
        backwards = order[-1] == arrangement.first or order[0] == arrangement.last
    else:
        before = {section: at for at, section in enumerate(arrangement.placed)}
        places = np.array([before[s] for s in order])
        backwards = sum(np.sign(places[at:] - place).sum() for at, place in enumerate(places)) < 0
    return list(order[::-1] if backwards else order)


def rearranged(
    arrangement: Arrangement, placed: Sequence[SectionId], aside: Mapping[SectionId, str]
) -> Arrangement:
    """Return the arrangement with this stack, these further set-asides, and its gaps.

    A gap stays between its two sections if they are still neighbours, and otherwise follows the
    section before it.
    """
    joins = {join_of(a, b): a for a, b in pairwise(placed)}
    staying = set(placed)
    runs: list[tuple[SectionId | None, int]] = [(None, 0)]
    for slot in arrangement.order:
        if slot is None:
            runs[-1] = runs[-1][0], runs[-1][1] + 1
        elif slot in staying:
            runs.append((slot, 0))
    gaps: dict[SectionId | None, int] = {}
    for (before, count), (after, _) in pairwise([*runs, (None, 0)]):
        anchor = joins.get(join_of(before, after), before) if before and after else before
        gaps[anchor] = gaps.get(anchor, 0) + count
    order: list[SectionId | None] = [None] * gaps.get(None, 0)
    for section in placed:
        order += [section, *[None] * gaps.get(section, 0)]
    left_out = {s: why for s, why in {**arrangement.aside, **aside}.items() if s not in staying}
    return with_order(replace(arrangement, aside=left_out), order)
