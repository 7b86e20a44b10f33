"""Run a solver on a result."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pydantic import ValidationError

from slide_sequencer.evidence import Evidence
from slide_sequencer.model import InputError, Result, Run, Work
from slide_sequencer.ordering.assessing import assess
from slide_sequencer.ordering.constraints import (
    constraints_of,
    directed,
    fit_constraints,
    rearranged,
)
from slide_sequencer.solvers import DEFAULT_SOLVER, get_solver
from slide_sequencer.solvers.base import Solution


def solve(
    result: Result,
    solver: str = DEFAULT_SOLVER,
    parameters: Mapping[str, Any] | None = None,
    *,
    seed: int = 0,
    from_current: bool = False,
    work: Work | None = None,
) -> Result:
    """Order the placed sections, then score the joins and align the sections."""
    method = get_solver(solver)
    try:
        options = method.parameters(**dict(parameters or {}))
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(f"{solver}: {problem['loc'][0]}: {problem['msg']}") from None
    evidence = Evidence(result, work=work)
    arrangement = result.arrangement
    constraints = constraints_of(arrangement, evidence.index)
    if len(evidence.sections) < 3:
        solution = Solution(list(range(len(evidence.sections))))
    else:
        solution = method.solve(evidence, options, constraints, seed)
    ids = [section.id for section in evidence.sections]
    order = directed([ids[i] for i in fit_constraints(solution.order, constraints)], arrangement)
    aside = evidence.unreadable | {ids[i]: why for i, why in solution.aside.items()}
    run = Run(
        solver,
        options.model_dump(),
        seed,
        from_current,
        notes=solution.notes,
        order=tuple(order),
        details=solution.details,
    )
    solved = replace(result, arrangement=rearranged(arrangement, order, aside), run=run)
    return assess(solved, work=work)
