"""The shape features of sections, at one scale for the series."""

from collections.abc import Sequence

import numpy as np

from slide_sequencer.model import Array, Result, Section, Work
from slide_sequencer.readers.masks import tissue_masks
from slide_sequencer.solvers.published.shape import FEATURES, shape_features


def section_shapes(
    result: Result, sections: Sequence[Section], *, work: Work | None = None
) -> Array:
    """Return A, MCD, MPD and E of each section's tissue mask, as an (N, 4) array.

    The paper divides by the size of the image, all its images being alike. Here the frame is the
    series' median image, so that cropping a section differently does not change its features.
    """
    work, series = work or Work(), result.series
    if not sections:
        return np.empty((0, len(FEATURES)))
    sizes = [np.multiply(s.shape, series.scale(s)) for s in series.sections if not s.problem]
    frame = np.median(sizes, axis=0)
    masks = tissue_masks(result, sections, work=work)
    zooms = [
        np.sqrt(mask.size / np.prod(section.shape, dtype=float)) / series.scale(section)
        for section, mask in zip(sections, masks, strict=True)
    ]
    return np.array(work.map("Measuring shapes", _measure, masks, [frame * z for z in zooms]))


def _measure(mask: Array, frame: Array) -> Array:
    return shape_features(mask, frame=(frame[0], frame[1]))
