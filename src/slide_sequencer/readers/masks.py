"""The tissue masks of a series, with the user's settings and brush strokes."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import numpy as np

from slide_sequencer.model import Array, InputError, MaskEdit, MaskSettings, Result, Section, Work
from slide_sequencer.readers.display import preview
from slide_sequencer.tissue.background import to_grey
from slide_sequencer.tissue.mask import Polarity, tissue_mask, usual_polarity

#: Up to this many sections decide the polarity of a series.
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
    settings, channel, memo = result.settings.mask, result.settings.channel, result.series.memo
    # Only the latest settings are remembered, since a slider passes through many.
    key, packed = memo.get("masks", (None, {}))
    if key != (settings, channel):
        packed = {}
        memo["masks"] = (settings, channel), packed
    edits = [result.arrangement.masks.get(section.id) for section in sections]

    def find(missing: list[int]) -> list[tuple[Array, int]]:
        return (work or Work()).map(
            "Finding tissue",
            partial(_packed_mask, settings, channel, series_polarity(result)),
            [sections[index] for index in missing],
            [edits[index] for index in missing],
        )

    keys = [(section.content, edit) for section, edit in zip(sections, edits, strict=True)]
    if missing := [index for index, key in enumerate(keys) if key not in packed]:
        packed.update(zip((keys[index] for index in missing), find(missing), strict=True))
    return [
        np.unpackbits(bits, axis=1, count=columns).view(bool)
        for bits, columns in map(packed.__getitem__, keys)
    ]


def series_polarity(result: Result) -> Polarity:
    """Return how the tissue of a series differs from its surround, whatever its order."""
    channel, memo = result.settings.channel, result.series.memo
    readable = sorted((s for s in result.series.sections if not s.problem), key=lambda s: s.content)
    surveyed = readable[:: len(readable) // SURVEYED + 1]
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
    settings: MaskSettings,
    channel: int | None,
    usual: Polarity,
    section: Section,
    edit: MaskEdit | None,
) -> tuple[Array, int]:
    mask = tissue_mask(_grey(section, channel), settings, usual=usual, edit=edit)
    return np.packbits(mask, axis=1), mask.shape[1]
