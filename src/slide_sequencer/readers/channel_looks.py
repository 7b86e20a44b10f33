"""Tell from their pixels when files that are named as channels are separate sections."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import combinations

import numpy as np

from slide_sequencer.model import Array, InputError, Section
from slide_sequencer.readers.channel_names import Grouping
from slide_sequencer.readers.display import preview
from slide_sequencer.readers.resample import full_scale
from slide_sequencer.tissue.background import glass_lightness, rim
from slide_sequencer.tissue.morphology import blur

#: This many groups of files are looked at.
SAMPLED = 3
#: The fine detail of two sections that were mounted apart correlates less than this.
SHARED_DETAIL = 0.12
#: The fainter of two sections of one stain has at least this share of the other's brightness.
SAME_STAIN = 0.75
#: Glass is light above this share of an image's range.
LIGHT_GLASS = 0.7


def are_separate_sections(found: Grouping) -> bool:
    """Return whether the files are scans of sections stained for GFP, say, or from cassettes."""
    present = ([member for member in group.values() if member] for group in found.groups)
    groups = [members for members in present if len(members) > 1]
    verdicts = []
    for members in groups[:: len(groups) // (SAMPLED + 1) + 1]:
        with suppress(InputError):
            verdicts.append(_are_brightfield(members) or (found.numbered and _are_peers(members)))
    return 2 * sum(verdicts) > len(verdicts)


def _are_brightfield(members: Sequence[Section]) -> bool:
    return all(member.rgb for member in members) and all(
        np.median(preview(member).min(axis=2)) > full_scale(member.dtype) / 3 for member in members
    )


def _are_peers(members: Sequence[Section]) -> bool:
    """Whether grey images show different tissue, on light glass or in one stain.

    Unshared detail alone proves nothing: the channels of one section may share as little.
    """
    planes = [preview(member)[..., 0].astype(np.float32) for member in members]
    if any(abs(np.vdot(a, b)) > SHARED_DETAIL for a, b in combinations(map(_detail, planes), 2)):
        return False
    lightness = [glass_lightness(plane, float(np.median(rim(plane)))) for plane in planes]
    stains = [np.median(plane[plane >= np.ptp(plane) / 4 + plane.min()]) for plane in planes]
    return bool(min(lightness) > LIGHT_GLASS or min(stains) >= SAME_STAIN * max(stains))


def _detail(plane: Array) -> Array:
    detail = blur(plane, 0.7) - blur(plane, 1.5)
    return detail / (np.linalg.norm(detail) or 1)
