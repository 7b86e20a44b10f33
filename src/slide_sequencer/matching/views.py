"""Other ways to see a series than as whole sections. Each is first tried on a few pairs."""

from dataclasses import replace

import numpy as np

from slide_sequencer.matching.account import AROUND, Account
from slide_sequencer.matching.canvas import SIDE
from slide_sequencer.matching.common_frame import common_frame
from slide_sequencer.matching.evidence import Evidence
from slide_sequencer.matching.pairs import PairValues, unique_pairs
from slide_sequencer.model import Work

#: A view suffices if shared detail falls with the distance in its order this often.
STEADY = 0.9
#: A closer one needs this many pixels of the source for each of the canvas,
SOURCE_PIXELS = 0.8
#: and neighbours that still share this much detail in it, since it sees less of the tissue.
THIN_CUT = 0.55
#: Pieces may be loose if the pose search correlates neighbours by less than this,
IN_PLACE = 0.7
#: and are if sections then share this much more detail with their best partner.
LOOSE = 0.08


def piecewise(account: Account, work: Work) -> Evidence | None:
    """Compare the pieces of each section one by one, if they lie differently on each slide."""
    worth, searched = account.worth, account.exploration.searched
    several = np.flatnonzero(worth.traits["pieces"] > 1)
    if 2 * len(several) < len(worth.traits) or np.median(searched.highest()) > IN_PLACE:
        return None
    evidence, some = Evidence(account.evidence.frames, apart=True), several[:AROUND]
    pairs = unique_pairs(some[:, None], worth.detail.best(AROUND)[some])
    apart = PairValues(len(evidence), pairs, evidence.compare(pairs, work)["detail"])
    return evidence if np.mean((apart.highest() - worth.detail.highest())[some]) > LOOSE else None


def closer(account: Account, work: Work) -> Evidence | None:
    """Magnify one spot of the tissue twice, if sections are cut so thin that wholes look alike."""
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
    centres = (f.centre + spot * 2 * f.span / SIDE for f, spot in zip(frames, spots, strict=True))
    return Evidence([replace(f, centre=at) for f, at in zip(frames, centres, strict=True)])
