"""What every solver is given and what it returns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel, ConfigDict

from slide_sequencer.matching.evidence import Evidence
from slide_sequencer.model import Constraints, Result, Work

#: As a field's ``json_schema_extra``: its least value, 0, leaves the choice to the solver.
AUTOMATIC: dict[str, Any] = {"automatic": True}
AS_IN_THE_PAPER = "As in the paper"


class Parameters(BaseModel):
    """A solver's options: one field each, with a default, a title and a description."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


@dataclass(frozen=True)
class Problem:
    """What a solver is given: at least three sections, whose order in `evidence` says nothing."""

    result: Result
    evidence: Evidence
    constraints: Constraints
    work: Work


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
        Called as ``solve(problem, parameters, seed)``.
    advanced
        Whether it is a baseline, which the widget lists under Advanced.
    presets
        Settings of the parameters by name, such as those of a paper.
    """

    title: str
    parameters: type[Parameters]
    solve: Callable[[Problem, Any, int], Solution]
    advanced: bool = False
    presets: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
