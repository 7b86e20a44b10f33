"""The tissue masks of a series, with the user's settings and brush strokes."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import numpy as np

from slide_sequencer.model import Array, InputError, Result, Section, Work
from slide_sequencer.readers.cache import MEGABYTE, MemoryCache
from slide_sequencer.readers.display import preview, preview_shape
from slide_sequencer.tissue.background import to_grey
from slide_sequencer.tissue.mask import Polarity, tissue_and_faint, usual_polarity

#: Up to this many sections decide the polarity of a series.
SURVEYED = 9

#: Masks at two bits a pixel, of which this holds 2,000 or more, and the polarities of series.
_masks = MemoryCache(128 * MEGABYTE)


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
    find = partial(graded_mask, result, series_polarity(result))
    # On threads whatever the executor, as the masks are kept in this process.
    threads = Work(progress=work.progress if work else None)
    return threads.map("Finding tissue", lambda section: find(section)[0].copy(), sections)


def graded_mask(result: Result, usual: Polarity, section: Section) -> Array:
    """Return `tissue_and_faint` of a section, given the `series_polarity`."""
    settings, edit = result.settings.mask, result.arrangement.masks.get(section.id)
    channel = result.series.channel_in(section, result.settings.channel)

    def find() -> Array:
        masks = tissue_and_faint(_grey(section, channel), settings, usual=usual, edit=edit)
        return np.packbits(masks, axis=2)

    bits = _masks.get((section.content, settings, usual, channel, edit), find)
    return np.unpackbits(bits, axis=2, count=preview_shape(section)[1]).view(bool)


def series_polarity(result: Result) -> Polarity:
    """Return how the tissue of a series differs from its surround, whatever its order."""
    series = result.series
    readable = sorted((s for s in series.sections if not s.problem), key=lambda s: s.content)
    surveyed = readable[:: len(readable) // SURVEYED + 1]
    channels = [series.channel_in(section, result.settings.channel) for section in surveyed]

    def survey() -> Array:
        greys = []
        for section, channel in zip(surveyed, channels, strict=True):
            with suppress(InputError):
                greys.append(_grey(section, channel))
        return np.array(usual_polarity(greys) if greys else "dark")

    return _masks.get((*(section.content for section in surveyed), *channels), survey).item()


def _grey(section: Section, channel: int | None) -> Array:
    return to_grey(preview(section), rgb=section.rgb, channel=channel)
