"""What every solver is given and what it returns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from pydantic import BaseModel, ConfigDict

from slide_sequencer.evidence import Evidence
from slide_sequencer.model import Arrangement, SectionId


class Parameters(BaseModel):
    """A solver's options: one field each, with a default, a title and a description."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


@dataclass(frozen=True)
class Constraints:
    """Confirmed joins and pinned ends, as indices into `Evidence.sections`."""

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

    def __le__(self, other: "Constraints") -> bool:
        """Return whether `other` demands all that these do."""
        pins = {self.first, self.last} <= {None, other.first, other.last}
        return pins and set(self.joins) <= set(other.joins)

    def kept_by(self, order: Sequence[int]) -> bool:
        """Return whether an order keeps the constraints, in one direction or the other."""
        joins = {(min(pair), max(pair)) for pair in pairwise(order)}
        return self <= Constraints(tuple(joins), order[0], order[-1])


@dataclass(frozen=True)
class Solution:
    """A solver's answer.

    Attributes
    ----------
    order
        Indices into `Evidence.sections`, in either direction. It may break the constraints,
        which are then fitted afterwards.
    aside
        The indices that are not in `order`, with the reason.
    notes
        Statements for the user.
    details
        Intermediate results, for plots.
    """

    order: list[int]
    aside: dict[int, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    details: Any = None


@dataclass(frozen=True)
class Solver:
    """One row of the table of solvers.

    Attributes
    ----------
    solve
        Called as ``solve(evidence, parameters, constraints, seed)``, with at least three sections.
    advanced
        Whether it is a baseline, which the widget lists under Advanced.
    """

    title: str
    parameters: type[Parameters]
    solve: Callable[[Evidence, Any, Constraints, int], Solution]
    advanced: bool = False
