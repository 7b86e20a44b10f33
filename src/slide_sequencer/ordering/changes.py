"""Changes of an order that can be said in a few words, and those that lead to another order.

A change is given by its origins: for each place, the place from which its section comes.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from slide_sequencer.model import Arrangement, Array, Join, JoinScore, SectionId, edits
from slide_sequencer.ordering.scoring import longest_rise


@dataclass(frozen=True)
class Repair:
    """A change to the order, for the user to take or leave.

    Attributes
    ----------
    text
        Such as "Reverse 1–12", with positions as the Strip shows them before the change.
    sections
        Those that the text names.
    arrangement
        After the change.
    join, score
        The new join to judge it by, and the score that this has after the change. Both are None
        for a gap, and for a section that is set aside.
    """

    text: str
    sections: frozenset[SectionId]
    arrangement: Arrangement
    join: Join | None = None
    score: JoinScore | None = None

    @property
    def accepted(self) -> Arrangement:
        """The `arrangement` with `join` confirmed, unless that has a hint to be answered first."""
        if self.join is None or (self.score and self.score.hint):
            return self.arrangement
        return edits.confirm(self.arrangement, [self.join])


def describe(arrangement: Arrangement, indices: Sequence[int], origins: Array) -> Repair:
    """Return the swap, the reversal or the move of a block that makes a change.

    Parameters
    ----------
    indices
        Where the places of `origins` lie in `Arrangement.order`, ascending.
    """

    def entries(run: Array) -> range:
        return range(indices[run.min()], indices[run.max()] + 1)

    def repair(text: str, named: Sequence[int], changed: Arrangement) -> Repair:
        return Repair(text, frozenset(edits.sections_at(arrangement, named)), changed)

    changed = np.flatnonzero(origins != np.arange(len(origins)))
    whole, runs = entries(changed), _runs(origins[changed[0] : changed[-1] + 1])
    if len(changed) == 2 and np.ptp(changed) != 2:  # Three in a row are reversed.
        a, b = whole[0], whole[-1]
        return repair(f"Swap {a + 1} and {b + 1}", (a, b), edits.reverse(arrangement, (a, b)))
    if len(runs) == 1:
        return repair(f"Reverse {_name(whole)}", whole, edits.reverse(arrangement, whole))
    run = min(runs, key=lambda run: (run[0] <= run[-1], len(run)))
    block, boundary = entries(run), whole.start if run is runs[0] else whole.stop
    moved = edits.move(arrangement, block, boundary)
    text = f"Move {_name(block)} {f'after {boundary}' if boundary else 'to the start'}"
    if run[0] > run[-1]:
        text, moved = f"{text}, reversed", edits.reverse(moved, edits.landing(block, boundary))
    return repair(text, block, moved)


def steps_towards(ranks: Array, *, cut: int | None = None) -> Iterator[Array]:
    """Yield the origins of each change that by itself would put a run of sections in its place.

    Parameters
    ----------
    ranks
        For each section, its place in the order that is wanted, in either direction.
    cut
        Only changes that part the sections before this place from the others.
    """
    ranks = max(ranks, -ranks, key=lambda way: len(longest_rise(way.tolist())))
    places = np.arange(len(ranks))
    runs = np.split(places, np.cumsum([len(run) for run in _runs(ranks)])[:-1])
    rising = [run[np.argsort(ranks[run])] for run in runs]
    rise = longest_rise(ranks[np.concatenate(rising)].tolist())
    staying = [run for run in runs if ranks[run[0]] in rise]
    lowest = np.array([ranks[run].min() for run in staying])
    boundaries = [0, *(run[-1] + 1 for run in staying)]
    goals = {
        run[0]: boundaries[np.searchsorted(lowest, ranks[run[0]])]
        for run in runs
        if ranks[run[0]] not in rise
    }
    singles = {run[0] for run in runs if len(run) == 1}.intersection(goals)
    for run, wanted in zip(runs, rising, strict=True):
        start, goal = run[0], goals.get(run[0], run[0])
        swapped = singles >= {start, goal} and goals[goal] == start
        if cut not in (None, start, start + len(run), goal, goal + swapped):
            continue
        origins = np.insert(np.delete(places, run), goal - len(run) * (goal > start), wanted)
        if swapped:
            origins = np.where(places == start, goal, np.where(places == goal, start, places))
        if (origins != places).any() and not (swapped and goal < start):
            yield origins


def _runs(values: Array) -> list[Array]:
    """Cut a sequence wherever it does not step by one."""
    cuts = [0, *(np.flatnonzero(np.abs(np.diff(values)) != 1) + 1), len(values)]
    return [values[start:stop] for start, stop in pairwise(cuts)]


def _name(entries: range) -> str:
    return f"{entries.start + 1}–{entries.stop}" if len(entries) > 1 else str(entries.stop)
