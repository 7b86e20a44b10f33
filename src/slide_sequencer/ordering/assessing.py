"""Score the joins of an arrangement and align its sections."""

from dataclasses import replace
from itertools import pairwise

from slide_sequencer.model import JoinScore, Result, Work, join_of
from slide_sequencer.ordering.alignment import align
from slide_sequencer.ordering.doubt import DOUBTFUL, Doubt
from slide_sequencer.solvers.match.zooming import look


def assess(result: Result, *, work: Work | None = None) -> Result:
    """Return the result with scores and poses for its arrangement as it is.

    The evidence is that of the solver ``match``, whoever made the order.
    """
    evidence = look(result, work=work)
    ids = [section for section in result.arrangement.placed if section in evidence.index]
    if len(ids) < 2:
        poses = {section: result.arrangement.unaligned_pose(section) for section in ids}
        return replace(result, scores={}, poses=poses, unsure_faces=frozenset())
    order = [evidence.index[section] for section in ids]
    doubt = Doubt(evidence, order)
    scores = [
        JoinScore(float(c), bool(c < DOUBTFUL)) for c in doubt.confidences(order[:-1], order[1:])
    ]
    poses, unsure = align(evidence, order)
    return replace(
        result,
        scores={join_of(*pair): score for pair, score in zip(pairwise(ids), scores, strict=True)},
        poses=poses,
        unsure_faces=frozenset(evidence.sections[i].id for i in unsure),
    )
