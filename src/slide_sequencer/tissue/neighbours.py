"""Correct the tissue mask of a section by what the sections around it show."""

from collections.abc import Sequence
from enum import IntFlag
from functools import reduce

import numpy as np

from slide_sequencer.model import Array
from slide_sequencer.tissue.background import rim
from slide_sequencer.tissue.morphology import depth, grow, label

#: The sections on each side that have a say.
REACH = 2
#: Tissue lies within this share of its size from a neighbour's.
SLACK = 0.04
#: Whatever is this share as thick as the thickest tissue is no speck, even if it is alone.
SPECK = 0.3
#: Neighbours are believed if this share of the section's solid tissue is near theirs.
AGREEMENT = 0.6
#: A loose piece has at least this share of its area on a neighbour's tissue.
OVERLAP = 0.25
#: A pale part is at least this share as thick as the thickest tissue; a thinner one is its halo.
HALO = 0.04


class Seen(IntFlag):
    """What a section shows at a pixel: its mask, anything but clean glass, and a pen mark."""

    TISSUE, FAINT, INK = 1, 2, 4


class Said(IntFlag):
    """What the neighbours say of a pixel.

    Some have tissue there, some have it close by, there is tissue on both sides, all the nearest
    have something there, and all those have ink.
    """

    SOME, NEAR, BETWEEN, ALL, INK = 1, 2, 4, 8, 16


def has(flags: Array, flag: IntFlag) -> Array:
    """Return where an array of flags has one."""
    return flags & np.uint8(flag) > 0


def testimony(before: Sequence[Array], after: Sequence[Array]) -> Array:
    """Return `Said` from the `Seen` of aligned neighbours, nearest first; there is at least one.

    All arrays are (M, N) uint8.
    """
    nothing = np.zeros_like((*before, *after)[0])
    earlier, later = (
        has(reduce(np.bitwise_or, side, nothing), Seen.TISSUE) for side in (before, after)
    )
    nearest = (before[0], after[0]) if before and after else (*before, *after)
    shared, some = reduce(np.bitwise_and, nearest), earlier | later
    said = {
        Said.SOME: some,
        Said.NEAR: grow(some, 1 + SLACK * np.sqrt(some.sum())),
        Said.BETWEEN: earlier & later,
        Said.ALL: has(shared, Seen.FAINT),
        Said.INK: has(shared, Seen.INK),
    }
    return reduce(np.bitwise_or, (where * np.uint8(flag) for flag, where in said.items()))


def agreed_tissue(seen: Array, said: Array | None, *, blind: bool = False) -> Array:
    """Drop the specks and ink that no neighbour has, and add the pale parts that they all have.

    Parameters
    ----------
    seen, said : (M, N) uint8 arrays
        `Seen` and `Said`, on the section's own grid; None if it has no neighbours.
    blind
        Whether pale tissue looks like its surround, as in an embedding medium.

    Returns
    -------
    (M, N) bool array
    """
    ink = has(seen, Seen.INK)
    if said is not None:
        ink &= ~has(said, Said.INK)
    tissue = has(seen, Seen.TISSUE) & ~ink
    if said is None or tissue.all():
        return tissue
    inside = depth(tissue)
    thickest = float(inside.max())
    solid, near = _opened(inside, SPECK * thickest), has(said, Said.NEAR)
    if np.count_nonzero(solid & near) < AGREEMENT * np.count_nonzero(solid):
        return tissue

    pieces, areas = label(tissue)
    kept = np.bincount(pieces[has(said, Said.SOME)], minlength=len(areas)) >= OVERLAP * areas
    kept[pieces[solid]] = True
    pale = has(said, Said.BETWEEN)
    if not blind:
        pale = (pale | has(said, Said.ALL)) & has(seen, Seen.FAINT)
    thinnest = max(1.5, (SPECK / 2 if blind else HALO) * thickest)
    missed, _ = label(_opened(depth(pale & ~tissue & ~ink), thinnest))
    # Haze on the glass, which the neighbours may well share, runs out of the image.
    found = (missed > 0) & (blind | ~np.isin(missed, rim(missed)))
    found = grow(found, 2) & pale & ~ink
    return (tissue & kept.take(pieces) & (solid | near)) | found


def _opened(inside: Array, radius: float) -> Array:
    """Return what disks of a radius cover within a mask, given the mask's `depth`."""
    return grow(inside > radius, radius + 1) & (inside > 0)
