"""Run a solver on a result."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import ValidationError

from slide_sequencer.matching.series import matching_of
from slide_sequencer.model import Arrangement, Constraints, InputError, Result, Run, SectionId, Work
from slide_sequencer.model.edits import take_solution
from slide_sequencer.ordering.assessing import assess_with_notes
from slide_sequencer.ordering.reporting import list_moves
from slide_sequencer.solvers import DEFAULT_SOLVER, get_solver
from slide_sequencer.solvers.base import Problem, Solution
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
    kind = method.parameters
    try:
        # The defaults need no validator, which is slow to build.
        options = kind(**parameters) if parameters else kind.model_construct()
    except ValidationError as error:
        cause = error.errors()[0]
        raise InputError(": ".join([solver, *map(str, cause["loc"]), cause["msg"]])) from None
    if not 0 <= seed < 2**32:
        raise InputError(f"The seed is {seed}; it must be from 0 to {2**32 - 1}.")
    if from_current and solver != "match":
        raise InputError(f"Only the solver match can check an order, not {solver}.")

    work, arrangement = work or Work(), result.arrangement
    matching = matching_of(result, work)
    evidence = matching.evidence
    problem = Problem(result, evidence, Constraints.of(arrangement, evidence.index), work)
    if len(evidence) < 3:
        solution = Solution(list(range(len(evidence))))
    elif from_current:
        solution = match(problem, from_current=True)
    else:
        solution = method.solve(problem, options, seed)

    ids = [section.id for section in evidence.sections]
    order = _directed([ids[i] for i in problem.constraints.nearest(solution.order)], arrangement)
    strangers = {ids[i]: reason for i, reason in solution.aside.items()}
    taken = take_solution(
        arrangement,
        result.series,
        order,
        matching.unreadable | strangers,
        from_current=from_current,
    )
    solved = replace(result, arrangement=taken)
    solved, notes = assess_with_notes(solved, work=work)
    run = Run(
        solver,
        dict(options),
        seed,
        from_current,
        notes=solution.notes + notes,
        moves=list_moves(result, solved) if from_current else (),
        order=tuple(order),
        details=solution.details,
    )
    return replace(solved, run=run)


def check(result: Result, *, work: Work | None = None) -> tuple[Result, Result]:
    """Check an order without changing it.

    Returns
    -------
    unmoved
        The result with its scores and the record of the check.
    checked
        What `solve` makes of it with `from_current`; `proposals` lists the differences.
    """
    checked, arrangement = solve(result, from_current=True, work=work), result.arrangement
    assert checked.run is not None
    kept = take_solution(arrangement, result.series, arrangement.placed, {}, from_current=True)
    unmoved, notes = assess_with_notes(replace(result, arrangement=kept), work=work)
    if kept.placed == checked.arrangement.placed:
        notes = ("The check found nothing to change.", *notes)
    run = replace(checked.run, notes=notes, moves=(), order=kept.placed)
    return replace(unmoved, run=run), checked


def _directed(order: Sequence[SectionId], arrangement: Arrangement) -> list[SectionId]:
    """Return the order or its reverse: as the pins say, or else as nearer to the arrangement."""
    if order and {arrangement.first, arrangement.last} & {order[0], order[-1]}:
        backwards = order[-1] == arrangement.first or order[0] == arrangement.last
    else:
        before = {section: at for at, section in enumerate(arrangement.placed)}
        places = np.array([before[s] for s in order])
        backwards = sum(np.sign(places[at:] - place).sum() for at, place in enumerate(places)) < 0
    return list(order[::-1] if backwards else order)
