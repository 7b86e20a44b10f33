"""Choose how a series is seen: at which scale, and with or without its stains."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from slide_sequencer.evidence import Evidence
from slide_sequencer.evidence.canvases import Frame, remember, survey
from slide_sequencer.evidence.common_frame import common_frame
from slide_sequencer.evidence.likeness import Likeness
from slide_sequencer.evidence.stains import find_stains
from slide_sequencer.measures.canvas import SIDE
from slide_sequencer.measures.pose import PLAIN, QUICK
from slide_sequencer.model import Arrangement, Result, SectionId, Work
from slide_sequencer.solvers.base import Constraints
from slide_sequencer.solvers.match.exploring import compare_along, compare_likely
from slide_sequencer.solvers.match.tracing import trace

Frames = dict[SectionId, Frame]

#: A closer look halves the span, as long as the source has this many pixels for each of the
#: canvas. There are at most this many looks, and fewer sections than this cannot judge one.
SOURCE_PIXELS, LOOKS, FEWEST = 0.8, 4, 8
#: A look suffices if likeness falls with the distance in its order this often.
STEADY = 0.95
#: A closer look is tried, and trusted, only while sections three apart share this much detail.
THIN_CUT = 0.2
#: It is first tried on this many such pairs, and taken in full only if they share this much.
SAMPLE, WORTH_A_LOOK = 5, 0.35
#: It sees less of the tissue, so it must be this much steadier than the whole.
CLEARLY_STEADIER = 0.05


def look(result: Result, *, work: Work | None = None) -> Evidence:
    """Return the evidence on the placed sections, at the scale that suits the series.

    Sections that are cut so thin that they look alike as wholes are compared by their middle.
    The scale depends on the images alone, not on the arrangement.
    """
    work = work or Work()
    frames = survey(result, work)
    key = "look", *((section, frame.key) for section, frame in frames.items())
    [frames] = remember(result.series.memo, [key], lambda _: [_best_frames(result, frames, work)])
    return Evidence(result, frames=frames, work=work)


def _best_frames(result: Result, frames: Frames, work: Work) -> Frames:
    whole = replace(result, arrangement=replace(result.arrangement, order=tuple(frames)))
    if unstained := _across_stains(whole, frames, work):
        return unstained
    best, to_beat = frames, 0.0
    for closer in range(LOOKS):
        evidence = Evidence(whole, frames=frames, work=work)
        if len(evidence.sections) < FEWEST:
            break
        can_zoom = np.median([frame.span for frame in evidence.frames]) / 2 >= SOURCE_PIXELS * SIDE
        if not (closer or can_zoom):
            break
        order = trace(evidence, Constraints())
        compare_along(evidence, order)
        likeness = Likeness(evidence)
        lags = [likeness.detail[order[:-lag], order[lag:]] for lag in (1, 2, 3)]
        falls = [
            near[ends] > far for near, far in pairwise(lags) for ends in (np.s_[1:], np.s_[:-1])
        ]
        steadiness = float(np.concatenate(falls).mean())
        if np.median(lags[2]) < THIN_CUT:
            break
        if steadiness > to_beat:
            best, to_beat = frames, steadiness + (0 if closer else CLEARLY_STEADIER)
        if steadiness >= STEADY or not can_zoom:
            break
        frames = frames | _closer(evidence)
        if _sampled_detail(evidence, order, frames) < WORTH_A_LOOK:
            break
    return best


def _sampled_detail(evidence: Evidence, order: list[int], frames: Frames) -> float:
    """Return the detail that a few sections three apart share in other frames."""
    starts = np.linspace(0, len(order) - 4, SAMPLE).astype(int).tolist()
    pairs = [[evidence.sections[order[at + lag]].id for lag in (0, 3)] for at in starts]
    few = Arrangement(tuple({section: None for pair in pairs for section in pair}))
    sample = Evidence(replace(evidence.result, arrangement=few), frames=frames, work=evidence.work)
    a, b = np.array([[sample.index[section] for section in pair] for pair in pairs]).T
    sample.compare(zip(a.tolist(), b.tolist(), strict=True), searches=(QUICK, PLAIN))
    return float(np.median(Likeness(sample).detail[a, b]))


def _across_stains(result: Result, frames: Frames, work: Work) -> Frames | None:
    """Return unstained frames if stains alternate that are too unlike to be compared."""
    evidence = Evidence(result, frames=frames, work=work)
    if len(evidence.sections) < FEWEST or not find_stains(evidence).any():
        return None
    compare_likely(evidence)
    if Likeness(evidence).stains_mix:
        return None
    frames = {section: replace(frame, unstained=True) for section, frame in frames.items()}
    evidence = Evidence(result, frames=frames, work=work)
    compare_likely(evidence)
    return frames if Likeness(evidence).alternating else None


def _closer(evidence: Evidence) -> Frames:
    """Return frames of half the span, all centred on the same spot of the tissue."""
    laid = common_frame(evidence)
    spots = np.linalg.inv(laid) @ np.median(laid[:, :, 2], axis=0)
    frames = {}
    for frame, (down, across, _) in zip(evidence.frames, spots.tolist(), strict=True):
        row, column = frame.centre
        centre = row + down * frame.span / SIDE, column + across * frame.span / SIDE
        frames[frame.view.section.id] = replace(frame, centre=centre, span=frame.span / 2)
    return frames
