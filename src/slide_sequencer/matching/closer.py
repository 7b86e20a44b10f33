"""Look closer at sections that are cut so thin that they look alike as wholes."""

from dataclasses import replace

import numpy as np

from slide_sequencer.matching.account import AROUND, Account
from slide_sequencer.matching.canvas import SIDE
from slide_sequencer.matching.common_frame import common_frame
from slide_sequencer.matching.evidence import Evidence
from slide_sequencer.matching.framing import Frame
from slide_sequencer.model import Work

#: A view suffices if shared detail falls with the distance in its order this often.
STEADY = 0.9
#: A closer one needs this many pixels of the source for each of the canvas,
SOURCE_PIXELS = 0.8
#: and neighbours that still share this much detail in it, since it sees less of the tissue.
THIN_CUT = 0.55


def closer(account: Account, work: Work) -> list[Frame] | None:
    """Return frames of half the span around one spot of the tissue, if they would tell more."""
    frames, order = account.evidence.frames, account.order
    if len(order) <= AROUND or np.median([f.span for f in frames]) < 2 * SOURCE_PIXELS * SIDE:
        return None
    one, two, three = map(account.detail, (1, 2, 3))
    if np.r_[one[1:] > two, one[:-1] > two, two[1:] > three, two[:-1] > three].mean() >= STEADY:
        return None
    frames = [replace(frame, span=frame.span / 2) for frame in frames]
    some = np.linspace(0, len(order) - 2, AROUND).astype(int)
    trial = Evidence(frames).compare(np.sort(order[some[:, None] + [0, 1]]), work)
    if np.median(trial["detail"]) < THIN_CUT:
        return None
    spots = [pose.inverse().matrix[:2, 2] for pose in common_frame(account.worth)]
    return [
        replace(frame, centre=frame.centre + spot * 2 * frame.span / SIDE)
        for frame, spot in zip(frames, spots, strict=True)
    ]
