"""How well an order agrees with a reference order."""

from bisect import bisect_left
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from slide_sequencer.model import InputError


@dataclass(frozen=True)
class Agreement:
    """An order's scores, in whichever direction suits it better, as images cannot tell that.

    Attributes
    ----------
    tau, rho
        Kendall's τ and Spearman's ρ; 1 for the reference itself.
    wrong_joins
        Joins between sections that are not neighbours in the reference.
    moves
        The fewest drags of one section that give the reference.
    missing
        Sections of the reference that the order lacks. Each counts as a wrong join and a move.
    sections, ranks
        The sections that both orders have, as found, and their ranks in the reference, from 0.
    """

    tau: float
    rho: float
    wrong_joins: int
    moves: int
    missing: int
    sections: tuple[Any, ...]
    ranks: tuple[int, ...]

    def __str__(self) -> str:
        missing = f", missing {self.missing}" if self.missing else ""
        return (
            f"τ {self.tau:.4f}, ρ {self.rho:.4f}, "
            f"wrong joins {self.wrong_joins}, moves {self.moves}{missing}"
        )


def score_order(found: Sequence[Hashable], reference: Sequence[Hashable]) -> Agreement:
    """Score an order of sections, ignoring those that the reference does not have.

    Raises
    ------
    InputError
        If either repeats a section, or they share fewer than two.
    """
    from scipy.stats import kendalltau, spearmanr

    position = {section: index for index, section in enumerate(reference)}
    if len(position) < len(reference) or len(set(found)) < len(found):
        raise InputError("An order to be scored lists a section twice.")
    sections = tuple(section for section in found if section in position)
    if len(sections) < 2:
        raise InputError("The reference order has fewer than two of the sections in the stack.")
    ranks = np.argsort(np.argsort([position[section] for section in sections]))
    missing = len(reference) - len(sections)
    return Agreement(
        tau=abs(float(kendalltau(ranks, range(len(ranks))).statistic)),
        rho=abs(float(spearmanr(ranks, range(len(ranks))).statistic)),
        wrong_joins=int((np.abs(np.diff(ranks)) != 1).sum()) + missing,
        moves=len(reference) - max(len(longest_rise(way.tolist())) for way in (ranks, -ranks)),
        missing=missing,
        sections=sections,
        ranks=tuple(ranks.tolist()),
    )


def longest_rise(values: Sequence[int]) -> set[int]:
    """Return a longest increasing subsequence of distinct values."""
    lowest_ends: list[int] = []
    before: dict[int, int | None] = {}
    for value in values:
        length = bisect_left(lowest_ends, value)
        before[value] = lowest_ends[length - 1] if length else None
        lowest_ends[length : length + 1] = [value]
    rise, last = set(), max(lowest_ends, default=None)
    while last is not None:
        rise.add(last)
        last = before[last]
    return rise
