"""What the user has decided about an order, as the solvers take it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from slide_sequencer.model.arrangement import Arrangement
from slide_sequencer.model.section import SectionId


@dataclass(frozen=True)
class Constraints:
    """Confirmed joins and pinned ends, as indices of sections."""

    joins: tuple[tuple[int, int], ...] = ()
    first: int | None = None
    last: int | None = None

    @classmethod
    def of(cls, arrangement: Arrangement, index: Mapping[SectionId, int]) -> "Constraints":
        """Return an arrangement's constraints among the indexed sections."""
        joins = (sorted(index[s] for s in join if s in index) for join in arrangement.confirmed)
        return cls(
            tuple(sorted((join[0], join[1]) for join in joins if len(join) == 2)),
            *(index.get(end) if end else None for end in (arrangement.first, arrangement.last)),
        )

    def kept_by(self, order: Sequence[int]) -> bool:
        """Return whether an order keeps the constraints, in one direction or the other."""
        joins = {(min(pair), max(pair)) for pair in pairwise(order)}
        return {self.first, self.last} <= {None, order[0], order[-1]} and joins >= set(self.joins)

    def nearest(self, order: Sequence[int]) -> list[int]:
        """Return the order nearest to `order` that keeps the constraints.

        Each run of confirmed joins stays in one piece and goes where its sections are on average.
        """
        position = {section: at for at, section in enumerate(order)}
        first, last = self.first, self.last
        ends = [(position[end], side) for end, side in ((first, 1), (last, -1)) if end is not None]
        if sum((at - (len(order) - 1) / 2) * side for at, side in ends) > 0:
            position = {section: -at for section, at in position.items()}
        links: dict[int, list[int]] = {section: [] for section in order}
        for a, b in self.joins:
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
        runs.sort(
            key=lambda run: ((last in run) - (first in run), np.mean([position[s] for s in run]))
        )
        return [section for run in runs for section in run]
