"""Find the images that do not belong to the series."""

import numpy as np

from slide_sequencer.evidence import Evidence
from slide_sequencer.evidence.likeness import Likeness

#: An image is faint if it has less than this share of the series' usual contrast.
FAINT = 0.15
#: A section belongs if it shares with some other this much of what sections usually share with
#: their likest. Torn sections and lone tips stay above it.
BELONGS = 0.15
#: A faint image, whose dust may match by chance, must share this much.
BELONGS_IF_FAINT = 0.4


def find_strangers(evidence: Evidence) -> dict[int, str]:
    """Return the blank and the foreign images with the reason, from the comparisons so far."""
    contrast = np.array([frame.survey.contrast for frame in evidence.frames])
    faint = contrast <= FAINT * np.median(contrast)
    # Blank glass matches other blank glass, so faint images vouch for none.
    shared = np.nan_to_num(Likeness(evidence).detail)[:, ~faint].max(axis=1, initial=0)
    strange = shared < np.where(faint, BELONGS_IF_FAINT, BELONGS) * np.median(shared)
    return {
        i: "blank: no tissue was found" if faint[i] else "foreign: it matches no other section"
        for i in np.flatnonzero(strange).tolist()
    }
