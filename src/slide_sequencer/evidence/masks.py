"""The tissue masks of a series, with the user's settings and brush strokes."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import numpy as np

from slide_sequencer.model import Array, InputError, MaskSettings, Result, Section, Work
from slide_sequencer.readers import preview
from slide_sequencer.tissue.background import to_grey
from slide_sequencer.tissue.mask import Polarity, tissue_mask, usual_polarity

#: This many sections decide the polarity of a series.
SURVEYED = 9


def tissue_masks(
    result: Result, sections: Sequence[Section] | None = None, *, work: Work | None = None
) -> list[Array]:
    """Return the tissue mask of each section, brush strokes included.

    Parameters
    ----------
    sections
        By default, those of the stack, in order.

    Returns
    -------
    list of (M, N) bool arrays
        Each on the grid of its section's `preview`.
    """
    sections = result.sections if sections is None else sections
    masks = found_masks(result, sections, work=work)
    for index, section in enumerate(sections):
        if edit := result.arrangement.masks.get(section.id):
            masks[index] = edit.applied_to(masks[index])
    return masks


def found_masks(
    result: Result, sections: Sequence[Section], *, work: Work | None = None
) -> list[Array]:
    """Return `tissue_masks` without the brush strokes."""
    settings, channel, memo = result.settings.mask, result.settings.channel, result.series.memo
    # Only the latest settings are remembered, since a slider passes through many.
    key, packed = memo.get("masks", (None, {}))
    if key != (settings, channel):
        packed = {}
        memo["masks"] = (settings, channel), packed
    missing = [section for section in sections if section.content not in packed]
    if missing:
        find = partial(_packed_mask, settings, channel, series_polarity(result))
        found = (work or Work()).map("Finding tissue", find, missing)
        packed.update(zip((section.content for section in missing), found, strict=True))
    return [
        np.unpackbits(bits, axis=1, count=columns).view(bool)
        for bits, columns in (packed[section.content] for section in sections)
    ]


def series_polarity(result: Result) -> Polarity:
    """Return how the tissue of a series differs from its surround, whatever its order."""
    channel, memo = result.settings.channel, result.series.memo
    readable = sorted((s for s in result.series.sections if not s.problem), key=lambda s: s.content)
    surveyed = readable[:SURVEYED]
    key = "polarity", channel, *(section.content for section in surveyed)
    if key not in memo:
        greys = []
        for section in surveyed:
            with suppress(InputError):
                greys.append(_grey(section, channel))
        memo[key] = usual_polarity(greys) if greys else "dark"
    return memo[key]


def _grey(section: Section, channel: int | None) -> Array:
    return to_grey(preview(section), rgb=section.rgb, channel=channel)


def _packed_mask(
    settings: MaskSettings, channel: int | None, usual: Polarity, section: Section
) -> tuple[Array, int]:
    mask = tissue_mask(_grey(section, channel), settings, usual=usual)
    return np.packbits(mask, axis=1), mask.shape[1]
