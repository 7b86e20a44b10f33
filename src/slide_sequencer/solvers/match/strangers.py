"""Find the images that do not belong to the series."""

import numpy as np

from slide_sequencer.evidence import Evidence
from slide_sequencer.evidence.likeness import Likeness

#: An image is faint if it has less than this share of the series' usual contrast.
FAINT = 0.15
#: A section belongs if it has, with some other, this share of the detail that sections usually
#: share with their likest; or, unless it is faint, this share of their usual layout.
DETAIL, LAYOUT = 0.3, 0.7
#: Fewer sections than this do not show what is usual, and only blank ones are set aside.
FEWEST = 6


def find_strangers(evidence: Evidence) -> dict[int, str]:
    """Return the blank and the foreign images with the reason, from the comparisons so far."""
    contrast = np.array([frame.survey.contrast for frame in evidence.frames])
    faint = contrast <= FAINT * np.median(contrast)
    # Blank glass matches other blank glass, so faint images vouch for none.
    likeness = Likeness(evidence)
    detail, layout = (
        np.nan_to_num(measure)[:, ~faint].max(axis=1, initial=0)
        for measure in (likeness.detail, likeness.layout)
    )
    foreign = (layout < LAYOUT * np.median(layout)) & (len(faint) >= FEWEST)
    strange = (detail < DETAIL * np.median(detail)) & (faint | foreign)
    return {
        i: "blank: no tissue was found" if faint[i] else "foreign: it matches no other section"
        for i in np.flatnonzero(strange).tolist()
    }
