"""Names that are short enough for a thumbnail, and still differ."""

import re
from collections import Counter
from itertools import takewhile

from slide_sequencer.model import Section, SectionId, Series
from slide_sequencer.readers import uncrop


def short_names(series: Series) -> dict[SectionId, str]:
    """Return each name without its suffix, or as "C · 2" for the second section cut from a slide.

    Such a slide goes by the words that tell it from the other slides.
    """
    slides = {section.id: uncrop(section)[0] for section in series.sections}
    stems = {slide.id: _stem(slide) for slide in slides.values()}
    cut = {slide.id for section, slide in slides.items() if section != slide.id}
    telling = dict(zip(stems, _telling(list(stems.values())), strict=True)) if cut else {}
    names, counts = {}, Counter[SectionId]()
    for section, slide in slides.items():
        counts[slide.id] += 1
        number = counts[slide.id]
        names[section] = f"{telling[slide.id]} · {number}" if slide.id in cut else stems[slide.id]
    return names


def _stem(section: Section) -> str:
    return section.name.replace(section.path.suffix, "") if section.path else section.name


def _telling(names: list[str]) -> list[str]:
    """Drop the words with which all names begin and end, as long as one is left of each."""
    words = [re.split(r"(?<=[\W_])(?=[^\W_])|(?<=[^\W_])(?=[\W_])", name) for name in names]
    spare = min(map(len, words)) - 1
    start = min(_shared(words), spare)
    end = min(_shared([each[::-1] for each in words]), spare - start)
    return ["".join(each[start : len(each) - end]) for each in words]


def _shared(names: list[list[str]]) -> int:
    return len(list(takewhile(lambda words: len(set(words)) == 1, zip(*names, strict=False))))
