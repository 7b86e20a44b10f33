"""Score the joins of an arrangement and align its sections."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from slide_sequencer.evidence import Evidence
from slide_sequencer.model import Arrangement, Join, JoinScore, Result, Work, join_of
from slide_sequencer.ordering.alignment import align
from slide_sequencer.ordering.doubt import DOUBTFUL, Doubt
from slide_sequencer.ordering.hints import likely_duplicates, likely_gaps
from slide_sequencer.solvers.match.zooming import look

NO_SERIES = (
    "No order is supported: these images do not look like neighbouring sections of one specimen."
)
SORTED_BY_STAIN = (
    "This order follows the stains. If they alternated along the specimen, the images could not "
    "show how; check the doubtful joins where the stain changes."
)


def assess(result: Result, *, work: Work | None = None) -> Result:
    """Return the result with scores and poses for its arrangement as it is.

    The evidence is that of the solver ``match``, whoever made the order.
    """
    return assess_with_notes(result, work=work)[0]


def assess_with_notes(
    result: Result, *, work: Work | None = None
) -> tuple[Result, tuple[str, ...]]:
    """Return what `assess` does, and statements about the series for the user."""
    result = replace(result, assessed_for=result.inputs)
    evidence = look(result, work=work)
    ids = [section for section in result.arrangement.placed if section in evidence.index]
    if len(ids) < 2:
        poses = {section: result.arrangement.unaligned_pose(section) for section in ids}
        return replace(result, scores={}, poses=poses, unsure_faces=frozenset()), ()
    order = [evidence.index[section] for section in ids]
    doubt = Doubt(evidence, order)
    poses, unsure = align(evidence, order)
    notes = [NO_SERIES] * (not doubt.supported) or [SORTED_BY_STAIN] * doubt.sorted_by_stain
    if unsure and doubt.supported:
        notes.append(
            f"{len(unsure)} of {len(ids)} sections are too symmetric to tell whether they lie "
            "face down, and were not turned over."
        )
    assessed = replace(
        result,
        scores=dict(_scores(evidence, doubt, order)),
        poses=poses,
        unsure_faces=frozenset(evidence.sections[i].id for i in unsure),
    )
    return assessed, tuple(notes)


def _scores(evidence: Evidence, doubt: Doubt, order: list[int]) -> Iterator[tuple[Join, JoinScore]]:
    def joins(indices: list[int]) -> list[Join]:
        return [join_of(*pair) for pair in pairwise(evidence.sections[i].id for i in indices)]

    # Hints are read off the best order: in a wrong one, every wrong join would look like a gap.
    best = np.array(joins(doubt.best))
    gaps = set(best[likely_gaps(doubt.likeness, doubt.best)]) if doubt.supported else set()
    gaps -= _joins_with_gaps(evidence.result.arrangement)
    duplicates = set(best[likely_duplicates(doubt.likeness, doubt.best)])
    confidences = doubt.confidences(order[:-1], order[1:]).tolist()
    for (a, b), join, confidence in zip(pairwise(order), joins(order), confidences, strict=True):
        if join in duplicates or evidence.digests[a] == evidence.digests[b]:
            yield join, JoinScore(min(confidence, 0.5), True, "duplicate")
        else:
            yield join, JoinScore(confidence, confidence < DOUBTFUL, "gap" if join in gaps else "")


def _joins_with_gaps(arrangement: Arrangement) -> set[Join]:
    touching = {join_of(a, b) for a, b in pairwise(arrangement.order) if a and b}
    return set(arrangement.joins) - touching
