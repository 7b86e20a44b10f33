"""Order sections by matching them: the default solver.

`zooming` chooses the scale, `strangers` sets aside what does not belong, and `tracing` finds the
path. The measures are in `slide_sequencer.measures`, and their weights in `evidence.likeness`.
"""

from dataclasses import replace

from slide_sequencer.evidence import Evidence
from slide_sequencer.solvers.base import Constraints, Parameters, Solution, Solver
from slide_sequencer.solvers.match.exploring import compare_likely
from slide_sequencer.solvers.match.strangers import find_strangers
from slide_sequencer.solvers.match.tracing import trace
from slide_sequencer.solvers.match.zooming import look


def match(evidence: Evidence, *, from_current: bool = False) -> Solution:
    """Order the sections, keeping the arrangement's confirmed joins and pins.

    Parameters
    ----------
    from_current
        Keep the arrangement's order wherever the images do not clearly disagree.
    """
    result, arrangement = evidence.result, evidence.result.arrangement
    seen = look(result, work=evidence.work)
    compare_likely(seen)
    vouched = arrangement.kept.union(*arrangement.confirmed, {arrangement.first, arrangement.last})
    aside = {
        seen.sections[i].id: reason
        for i, reason in find_strangers(seen).items()
        if seen.sections[i].id not in vouched
    }
    staying = tuple(s for s in arrangement.placed if s in seen.index and s not in aside)
    if aside:
        seen = look(
            replace(result, arrangement=replace(arrangement, order=staying)), work=seen.work
        )
    trusted = [seen.index[section] for section in staying] if from_current else []
    order = trace(seen, Constraints.of(arrangement, seen.index), trusted)
    return Solution(
        [evidence.index[seen.sections[i].id] for i in order],
        {evidence.index[section]: reason for section, reason in aside.items()},
    )


SOLVER = Solver("Match", Parameters, lambda evidence, *_: match(evidence))
