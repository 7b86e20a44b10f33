"""Score the joins of an arrangement and align its sections."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import compress, pairwise

import numpy as np

from slide_sequencer.alignment import align
from slide_sequencer.matching.account import DOUBTFUL, Account
from slide_sequencer.matching.series import matching_of
from slide_sequencer.model import Arrangement, Constraints, Join, JoinScore, Result, Work, join_of

NO_SERIES = (
    "No order is supported: these images do not look like neighbouring sections of one specimen."
)
SORTED_BY_STAIN = (
    "This order follows the stains. If they alternated along the specimen, the images could not "
    "show how; check the doubtful joins where the stain changes."
)
TWIN_HALVES = (
    "Most sections have a twin, as in the two halves of a sagittal series. The images cannot tell "
    "everywhere which half a section belongs to; check the doubtful joins."
)


def assess(result: Result, *, work: Work | None = None) -> Result:
    """Return the result with scores, poses and stains for its arrangement as it is.

    The evidence is that of the solver ``match``, whoever made the order.
    """
    return assess_with_notes(result, work=work)[0]


def up_to_date(result: Result, *, work: Work | None = None) -> Result:
    """Return the result with nothing stale, and with the poses and warps that its stack shows."""
    if result.is_stale or (result.settings.aligned and not result.is_assessed):
        result = assess(result, work=work)
    if result.settings.warped and not result.is_fitted:
        from slide_sequencer.alignment.elastic import fit

        result = replace(result, fit=fit(result, work or Work()))
    return result.without_stale()


def assess_with_notes(
    result: Result, *, work: Work | None = None
) -> tuple[Result, tuple[str, ...]]:
    """Return what `assess` does, and statements about the series for the user."""
    work, arrangement = work or Work(), result.arrangement
    result = replace(result, assessed_for=result.inputs)
    matching = matching_of(result, work)
    index = matching.evidence.index
    ids = [section for section in arrangement.placed if section in index]
    if len(ids) < 2:
        poses = {section: arrangement.unaligned_pose(section) for section in ids}
        return replace(result, scores={}, poses=poses, unsure_faces=frozenset()), ()
    account = matching.account(Constraints.of(arrangement, index), work)
    order = [index[section] for section in ids]
    poses, unsure = align(result, account.evidence, order, work)
    scores, notes = dict(_scores(arrangement, account, order)), []
    if not account.supported:
        notes.append(NO_SERIES)
    elif account.batch_ends.any():
        notes.append(SORTED_BY_STAIN)
    elif account.folded or account.worth.has_twins(account.order):
        notes += [TWIN_HALVES] * any(score.doubtful for score in scores.values())
    if unsure and account.supported:
        notes.append(
            f"{len(unsure)} of {len(ids)} sections are too symmetric to tell whether they lie "
            "face down, and were not turned over."
        )
    assessed = replace(
        result,
        scores=scores,
        poses=poses,
        unsure_faces=frozenset(unsure),
        stains={**result.stains, **dict(zip(index, matching.found_stains(work), strict=True))},
    )
    return assessed, tuple(notes)


def _scores(
    arrangement: Arrangement, account: Account, order: list[int]
) -> Iterator[tuple[Join, JoinScore]]:
    def joins(indices: list[int]) -> list[Join]:
        return [
            join_of(*pair) for pair in pairwise(account.evidence.sections[i].id for i in indices)
        ]

    # Hints are read off the best order: in a wrong one, every wrong join would look like a gap.
    best = joins(account.order.tolist())
    touching = {join_of(a, b) for a, b in pairwise(arrangement.order) if a and b}
    gaps, duplicates = (
        touching.intersection(compress(best, account.gaps)),
        set(compress(best, account.duplicates)),
    )
    confidences = np.round(account.confidence(order[:-1], order[1:]), 4).tolist()
    for join, confidence in zip(joins(order), confidences, strict=True):
        if join in duplicates:
            yield join, JoinScore(confidence, True, "duplicate")
        else:
            yield join, JoinScore(confidence, confidence < DOUBTFUL, "gap" if join in gaps else "")
