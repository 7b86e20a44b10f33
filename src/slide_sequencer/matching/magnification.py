"""Recognise sections that were scanned at another magnification, with no calibration."""

from dataclasses import replace

import numpy as np

from slide_sequencer.matching.account import Account
from slide_sequencer.matching.evidence import Evidence
from slide_sequencer.matching.framing import Frame
from slide_sequencer.model import Array, Work

#: A run of sections is cut off if it shares less than this share of the usual detail with others,
#: and belongs at another scale if it then shares more.
CUT_OFF = 0.5
#: It must also share this many times what it did, and with a second section more than the bend
#: makes of any two outlines.
CLEARLY, CHANCE = 1.5, 0.12
#: Scales are tried in steps of this, which the bend covers; at least one step from 1.
STEP = 1.2
#: They are tried against this many sections, and the search ends at this many runs that stay.
REFERENCES, FAILURES = 40, 2


def rescaled(account: Account, work: Work) -> Evidence | None:
    """Return the sections with each cut-off run at the scale at which it belongs, if any does."""
    frames, detail = list(account.evidence.frames), account.worth.detail
    least = CUT_OFF * np.median(detail.highest())
    runs = np.split(account.order, np.flatnonzero(account.detail() < least) + 1)
    run_of = np.repeat(np.arange(len(runs)), list(map(len, runs)))[np.argsort(account.order)]
    between = np.diff(run_of[detail.pairs])[:, 0] != 0
    shared = detail.where(between).highest()
    layout = account.worth.table(account.worth.comparisons["layout"]).where(between).highest()
    main, failures = max(runs, key=len), 0
    for run in sorted(runs, key=lambda run: layout[run].max()):
        if run is main or shared[run].max() >= least or frames[run[0]].view.section.pixel_size:
            continue
        others = account.order[run_of[account.order] != run_of[run[0]]]
        others = others[:: 1 + len(others) // REFERENCES]
        needed = max(least, CLEARLY * shared[run].max())
        if scale := _scale(
            [frames[i] for i in {run[0], run[-1]}], [frames[i] for i in others], needed, work
        ):
            for i in run:
                frames[i] = _enlarged(frames[i], scale)
        elif (failures := failures + 1) == FAILURES:
            break
    return Evidence(frames) if frames != account.evidence.frames else None


def _scale(ends: list[Frame], others: list[Frame], needed: float, work: Work) -> float | None:
    """Return the scale at which an end of a run shares the `needed` detail with another section."""
    sizes = np.percentile([_size(other) for other in others], (15, 85))
    tried = []
    for end in ends:
        smallest, largest = np.rint(np.log(sizes / _size(end)) / np.log(STEP)).astype(int)
        tried += [_enlarged(end, STEP**k) for k in range(smallest, largest + 1)[-6:] if abs(k) > 1]
    if not tried:
        return None
    evidence = Evidence([*tried, *others])
    fixed, moving = ([evidence.frames.index(frame) for frame in some] for some in (tried, others))
    pairs = np.stack(np.meshgrid(fixed, moving, indexing="ij"), axis=2).reshape(-1, 2)
    pairs = pairs[np.sort(np.argsort(-evidence.search(pairs, work)[..., 0].max(axis=1))[:6])]
    found: Array = evidence.compare(pairs, work)
    best = int(found["detail"].argmax())
    second = found["detail"][pairs[:, 1] != pairs[best, 1]].max(initial=0)
    # Scans at another magnification mostly differ in size too; without that, more is asked.
    usual = np.median([_image_size(other) for other in others])
    before, after = (
        abs(np.log(_image_size(f) / usual)) for f in (ends[0], evidence.frames[pairs[best, 0]])
    )
    if found["detail"][best] < needed or second < CHANCE * (1 if after < before / 2 else 2.5):
        return None
    stretch = found["pose"][best, np.nanargmax(found["agreement"][best]), 3]
    octaves = np.log2(evidence.frames[pairs[best, 0]].scale / ends[0].scale / stretch)
    # Most magnifications differ by a power of two, which is nearer than two sections can tell.
    return float(2 ** (round(octaves) if abs(octaves - round(octaves)) < 0.08 else octaves))


def _size(frame: Frame) -> float:
    return float(max(frame.survey["radius"], 1) / frame.span)


def _image_size(frame: Frame) -> float:
    return max(frame.view.section.shape) / frame.span


def _enlarged(frame: Frame, scale: float) -> Frame:
    return replace(frame, span=frame.span / scale, scale=frame.scale * scale)
