"""Score the joins of an arrangement and align its sections."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from slide_sequencer.alignment import align
from slide_sequencer.matching.account import DOUBTFUL, Account
from slide_sequencer.matching.series import matching_of
from slide_sequencer.model import Arrangement, Constraints, Join, JoinScore, Result, Work, join_of
from slide_sequencer.model.edits import sections_at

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
    scores, notes = score_joins(arrangement, account), []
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


def score_joins(arrangement: Arrangement, account: Account) -> dict[Join, JoinScore]:
    """Return the score of each join between the sections that an account knows."""
    index, entries = account.evidence.index, arrangement.order
    indices = [at for at, entry in enumerate(entries) if entry in index]
    ids = sections_at(arrangement, indices)
    order = np.array([index[section] for section in ids], int)
    # Hints are read off the best order: in a wrong one, every wrong join would look like a gap.
    places = np.argsort(account.order)[order]
    low, high = np.sort([places[:-1], places[1:]], axis=0)
    best = high - low == 1
    # A gap keeps its hint when a block beside it is reversed.
    between_blocks = np.append(True, best[:-1]) & np.append(best[1:], True)
    gaps = (account.gaps[low] | account.gaps[high - 1]) & (best | between_blocks)
    gaps &= np.diff(indices) == 1
    duplicates = account.duplicates[low] & best
    hints = np.where(duplicates, "duplicate", np.where(gaps, "gap", "")).tolist()
    confidences = np.round(account.confidence(order[:-1], order[1:]), 4).tolist()
    return {
        join_of(*pair): JoinScore(confidence, confidence < DOUBTFUL or hint == "duplicate", hint)
        for pair, confidence, hint in zip(pairwise(ids), confidences, hints, strict=True)
    }
