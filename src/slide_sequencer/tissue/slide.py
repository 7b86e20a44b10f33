"""Find the sections on a slide."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from slide_sequencer.model import Array
from slide_sequencer.tissue.clusters import find_clusters
from slide_sequencer.tissue.contrast import edge_level, level_glass
from slide_sequencer.tissue.morphology import (
    blur,
    drop_slide_edges,
    drop_small,
    fill_holes,
    grow,
    thickness,
)
from slide_sequencer.tissue.ribbon import find_ribbon
from slide_sequencer.tissue.twins import find_twins

#: Shares of the strong stain's contrast: where pieces end, and where well-stained ones do.
#: Pale fat, which often bridges sections, is below both.
PIECE, STAINED = 0.14, 0.35
#: Lines thinner than this share of the thickest piece are scratches, frames and coverslip edges.
THIN = 0.08
#: Pieces below this share of the largest play no part in finding sections.
CRUMB = 0.01


class Support(IntEnum):
    """How strongly an image suggests that it holds several sections."""

    NONE = 0
    SEPARATE = 1
    """It has pieces far apart, which may be the parts of one section."""
    ALIKE = 2
    """They stand in rows or resemble each other."""
    RIBBON = 3
    """They are near copies of each other."""


@dataclass(frozen=True)
class Slide:
    """What was found on a slide, on the grid of its image.

    Attributes
    ----------
    cores
        The plain tissue of each section, numbered from 1.
    fringes
        Pale tissue that is known to belong to a section, with its number.
    faint
        All that may be tissue.
    """

    cores: Array
    fringes: Array
    faint: Array
    support: Support


def find_sections(grey: Array) -> Slide:
    """Find the sections in a reduced image of a slide, as from `to_grey`."""
    contrast, floor = level_glass(grey)
    smooth = blur(contrast, 1)
    faint, level = smooth > floor, edge_level(smooth, floor)
    above = smooth[smooth > level]
    strong = float(np.percentile(above, 90)) if above.size else level
    stained = _pieces(smooth > max(level, STAINED * strong))
    if (ribbon := find_ribbon(contrast, stained, faint)) is not None:
        return Slide(ribbon * stained, ribbon, faint, Support.RIBBON)
    if (twins := find_twins(contrast, stained)) is not None:
        return Slide(twins, twins, faint, Support.RIBBON)
    cores, convincing = find_clusters(contrast, _pieces(smooth > max(level, PIECE * strong)))
    support = Support.SEPARATE if cores.max() > 1 else Support.NONE
    return Slide(cores, cores, faint, Support.ALIKE if convincing else support)


def _pieces(mask: Array) -> Array:
    """Return the solid pieces of a mask, without lines and crumbs."""
    inside = thickness(mask)
    radius = max(1.0, THIN * float(inside.max()))
    return drop_small(fill_holes(drop_slide_edges(grow(inside > radius, radius) & mask)), CRUMB)
