"""The default solver: the best order of `slide_sequencer.matching`, without its strangers."""

from dataclasses import replace

import numpy as np

from slide_sequencer.matching.series import matching_of
from slide_sequencer.model import Constraints
from slide_sequencer.solvers.base import Parameters, Problem, Solution, Solver

#: When an order is checked, each of its joins is worth this share of the usual margin more than the
#: images say, and at least this much in log odds.
TRUST, LEAST_TRUST = 0.3, 8.0


def match(problem: Problem, *, from_current: bool = False) -> Solution:
    """Order the sections, keeping the arrangement's confirmed joins and pins.

    Parameters
    ----------
    from_current
        Keep the arrangement's order unless the evidence beats a strong prior that it is right.
    """
    result, evidence, work = problem.result, problem.evidence, problem.work
    arrangement, matching = result.arrangement, matching_of(result, work)
    vouched = arrangement.kept.union(*arrangement.confirmed, {arrangement.first, arrangement.last})
    strangers = matching.account(Constraints(), work).strangers
    aside = {i: why for i, why in strangers.items() if evidence.sections[i].id not in vouched}
    staying = [
        s for s in arrangement.placed if s in evidence.index and evidence.index[s] not in aside
    ]
    if aside:
        matching = matching_of(
            replace(result, arrangement=replace(arrangement, order=tuple(staying))), work
        )
    index = matching.evidence.index
    constraints = Constraints.of(arrangement, index)
    account = matching.account(constraints, work)
    order = account.order
    if from_current:
        usual = np.median(matching.account(Constraints(), work).margins)
        given, trust = [index[section] for section in staying], max(TRUST * usual, LEAST_TRUST)
        order = account.exploration.settled(constraints, work, given, trust).order
    return Solution([evidence.index[matching.evidence.sections[i].id] for i in order], aside)


SOLVER = Solver("Match", Parameters, lambda problem, *_: match(problem))
