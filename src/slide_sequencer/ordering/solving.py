"""Run a solver on a result."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pydantic import ValidationError

from slide_sequencer.evidence import Evidence
from slide_sequencer.model import InputError, Result, Run, Work
from slide_sequencer.ordering.assessing import assess_with_notes
from slide_sequencer.ordering.constraints import directed, fit_constraints, rearranged
from slide_sequencer.ordering.reporting import list_moves
from slide_sequencer.solvers import DEFAULT_SOLVER, get_solver
from slide_sequencer.solvers.base import Constraints, Solution
from slide_sequencer.solvers.match import match


def solve(
    result: Result,
    solver: str = DEFAULT_SOLVER,
    parameters: Mapping[str, Any] | None = None,
    *,
    seed: int = 0,
    from_current: bool = False,
    work: Work | None = None,
) -> Result:
    """Order the placed sections, then score the joins and align the sections.

    Confirmed joins, pins, gaps, hand poses and set-asides are kept, whatever the solver. The
    direction is that of the pins, or else the one nearer the present order.

    Parameters
    ----------
    parameters
        The solver's options, by name.
    from_current
        Keep the present order wherever the images do not clearly disagree, and list what moved.

    Raises
    ------
    InputError
        If the solver or an option is unknown or out of range.
    """
    method = get_solver(solver)
    try:
        options = method.parameters(**dict(parameters or {}))
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(": ".join([solver, *map(str, problem["loc"]), problem["msg"]])) from None
    if not 0 <= seed < 2**32:
        raise InputError(f"The seed is {seed}; it must be from 0 to {2**32 - 1}.")
    if from_current and solver != "match":
        raise InputError(f"Only the solver match can check an order, not {solver}.")

    evidence = Evidence(result, work=work)
    arrangement = result.arrangement
    constraints = Constraints.of(arrangement, evidence.index)
    if len(evidence.sections) < 3:
        solution = Solution(list(range(len(evidence.sections))))
    elif from_current:
        solution = match(evidence, from_current=True)
    else:
        solution = method.solve(evidence, options, constraints, seed)

    ids = [section.id for section in evidence.sections]
    order = directed([ids[i] for i in fit_constraints(solution.order, constraints)], arrangement)
    aside = evidence.unreadable | {ids[i]: reason for i, reason in solution.aside.items()}
    solved = replace(result, arrangement=rearranged(arrangement, order, aside))
    solved, notes = assess_with_notes(solved, work=work)
    run = Run(
        solver,
        options.model_dump(),
        seed,
        from_current,
        notes=solution.notes + notes,
        moves=list_moves(result, solved) if from_current else (),
        order=tuple(order),
        details=solution.details,
    )
    return replace(solved, run=run)
