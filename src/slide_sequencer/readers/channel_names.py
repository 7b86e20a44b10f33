"""Tell from their names which files are the channels of one section.

Files are grouped only if they have one size and their paths differ in nothing but a word that
names a channel. Letters and numbers alone (``s1_a``, ``s1_2``) name sections just as often, and
never count.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from natsort import natsorted

from slide_sequencer.model import Section

_NUCLEAR = r"dapi|hoechst(?:[-_ ]?33\d{3})?|nuclei"
_COLORS = {
    "#0000ff": rf"{_NUCLEAR}|e?bfp|blue|\D*(?:350|405)\D*",
    "#00ffff": r"e?cfp|cyan",
    "#00ff00": r"e?gfp|fitc|cy2|green|\D*488\D*",
    "#ffff00": r"e?yfp|yellow",
    "#ff0000": r"m?rfp|mcherry|tdtomato|dsred|tritc|t.*red|cy3|red|\D*5(?:4[36]|55|6[18]|94)\D*",
    "#ff00ff": r"cy[57]|far.?red|magenta|\D*6(?:3[38]|4[07])\D*",
}
#: Words that can only mean a channel.
_SURE = (
    rf"{_NUCLEAR}|e?[bcgy]fp|m?rfp|mcherry|tdtomato|dsred|fitc|tritc|t(?:x|exas)[-_ ]?red"
    r"|cy[2357](?:\.5)?|(?:af|alexa(?:[-_ ]?fluor)?|atto|opal)[-_ ]?\d{3}|draq5|phalloidin"
    r"|(?:ch|chan|channel)[-_ ]?\d{1,2}"
)
_NUMBER = r"[cw]0?\d"
#: Words that may also mean a well, a cassette, a section's number or a neighbour's stain.
_LIKELY = (
    rf"{_NUMBER}|(?<![a-z])(?:405|488|514|532|543|546|555|561|568|594|633|638|640|647)(?:nm)?"
    r"|far[-_ ]?red|red|green|blue|cyan|magenta|yellow|neun|gfap|iba-?1|c-?fos|map2|mbp|actin"
)
#: Such words must group at least this share of the files, into at most this many channels.
LIKELY_SHARE, LIKELY_CHANNELS = 0.8, 6
_IMAGEJ_SPLIT = re.compile(r"C\d-")
_OVERLAY = re.compile(r"merged?|overlay|composite|combined|rgb", re.IGNORECASE)
#: Beside a nuclear stain, these are other sections and not further channels.
_OTHER_SECTION = re.compile(
    r"he|dab|nissl|ihc|pas|lfb|copy|rescan|repeat|control|ctrl|mask|labels?|.|\D?\d+", re.IGNORECASE
)
_SLOT = "\0"

Group = dict[str, Section]


def _word(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?:(?<![a-z])|(?<=_w\d))(?:{pattern})(?![a-z\d])", re.IGNORECASE)


_SURE_WORD, _LIKELY_WORD = _word(_SURE), _word(_LIKELY)


def channel_color(name: str) -> str | None:
    """Return the colour in which a dye is usually shown."""
    first = _SURE_WORD.search(name)
    word = first[0] if first else name
    return next((c for c, dyes in _COLORS.items() if re.fullmatch(dyes, word, re.I)), None)


class Grouping(NamedTuple):
    """What the names of some sections suggest.

    Attributes
    ----------
    groups
        For each real section, its channels by name, with None for one that is missing.
    overlays
        Colour pictures that merely merge the channels of a group.
    unequal
        Sections that are named as the channels of one, but differ in size.
    numbered
        Whether nothing but a number, as in ``c1``, marks the channels.
    """

    groups: Sequence[dict[str, Section | None]] = ()
    overlays: Sequence[Section] = ()
    unequal: Sequence[Section] = ()
    numbered: bool = False


def find_groups(sections: Sequence[Section]) -> Grouping:
    """Find the sections that are channels of one another."""
    single = [s for s in sections if not s.problem and (s.rgb or len(s.channels) == 1)]
    paths = {section.path for section in single if section.path}
    if len(paths) < 2 or len({path.anchor for path in paths}) > 1:
        return Grouping()
    root = len(Path(os.path.commonpath(paths)).parts)
    texts = {
        "/".join([*s.path.parent.parts[root:], s.path.stem])
        + f"{s.path.suffix.lower()}|{s.part}": s
        for s in single
        if s.path
    }
    ungrouped = Grouping()
    for word, accept in ((_SURE_WORD, _any_shared), (_LIKELY_WORD, _mostly_shared)):
        for candidates in _candidates(texts, word):
            overlays = _add_other_words(candidates, texts)
            groups = [group for group in candidates.values() if _alike(group)]
            unequal = [s for g in candidates.values() if not _alike(g) for s in g.values()]
            if accept(groups, len(single) - len(overlays)):
                return Grouping(_completed(groups), overlays, unequal, _numbered(groups))
            if unequal and word is _SURE_WORD:
                ungrouped = Grouping(unequal=unequal)
    return ungrouped


def _candidates(texts: dict[str, Section], word: re.Pattern[str]) -> Iterator[dict[str, Group]]:
    """Yield ways to group, by what the names have in common.

    Each place where the word occurs is tried alone, so that in ``GFP-line_s1_DAPI`` only the
    last counts, and then all together, for ``DAPI/s1_DAPI`` and ``s1_DAPI_ch0``.
    """
    found = {text: matches for text in texts if (matches := list(word.finditer(text)))}
    most = max(map(len, found.values()), default=0)
    for place in [*range(1, most + 1), *[None] * (most > 1)]:
        candidates: dict[str, Group] = defaultdict(dict)
        for text, matches in found.items():
            if place is None:
                label = " ".join(dict.fromkeys(match[0] for match in matches))
                template = word.sub(_SLOT, text)
            elif place <= len(matches):
                match = matches[-place]
                label, template = match[0], text[: match.start()] + _SLOT + text[match.end() :]
            else:
                continue
            # MetaMorph numbers the wavelength before naming it.
            candidates[re.sub(rf"_w\d{_SLOT}", f"_w{_SLOT}", template)][label] = texts[text]
        yield candidates


def _add_other_words(candidates: dict[str, Group], texts: dict[str, Section]) -> list[Section]:
    """Add grey files that have any marker's name in place of a nuclear stain; return overlays."""
    used = {section.id for group in candidates.values() for section in group.values()}
    overlays = {}
    for text, section in texts.items():
        if section.id in used:
            continue
        for label in {*re.findall(r"[^\W_]+", text), *re.findall(r"[^\W_]+-[^\W_]+", text)}:
            if not (group := candidates.get(text.replace(label, _SLOT))):
                continue
            if _OVERLAY.fullmatch(label):
                overlays[section.id] = section, group
            elif (
                not section.rgb
                and not _OTHER_SECTION.fullmatch(label)
                and any(re.fullmatch(_NUCLEAR, name, re.IGNORECASE) for name in group)
            ):
                group[label] = section
    return [section for section, group in overlays.values() if len(group) > 1 and _alike(group)]


def _alike(group: Group) -> bool:
    return len({section.shape for section in group.values()}) == 1


def _numbered(groups: list[Group]) -> bool:
    return all(
        re.fullmatch(_NUMBER, label, re.IGNORECASE) and not _IMAGEJ_SPLIT.match(section.name)
        for group in groups
        for label, section in group.items()
    )


def _any_shared(groups: list[Group], files: int) -> bool:
    return any(len(group) > 1 for group in groups)


def _mostly_shared(groups: list[Group], files: int) -> bool:
    """Accept an ambiguous word only where it sorts nearly all files into a few grey channels."""
    shared = [group for group in groups if len(group) > 1]
    members = [section for group in shared for section in group.values()]
    labels = {label.lower() for group in shared for label in group}
    if len(members) < LIKELY_SHARE * files or len(labels) > LIKELY_CHANNELS:
        return False
    if any(section.rgb for section in members):
        return all(label.isalpha() and channel_color(label) for label in labels)
    if all(_IMAGEJ_SPLIT.match(section.name) for section in members):
        return True
    # A name such as c1_s1_DAPI already says which channel the file is.
    one_dye = all(len(_SURE_WORD.findall(section.name)) == 1 for section in members)
    return len(shared) > 1 and not one_dye


def _completed(groups: list[Group]) -> list[dict[str, Section | None]]:
    """Give every group the same channels in the same order."""
    spelled = {label.lower(): label for group in groups if len(group) > 1 for label in group}
    labels = natsorted(spelled, key=lambda label: (not re.fullmatch(_NUCLEAR, label), label))
    completed = []
    for group in groups:
        members = {label.lower(): section for label, section in group.items()}
        if members.keys() <= spelled.keys() and len(members) == len(group):
            completed.append({spelled[label]: members.get(label) for label in labels})
    return completed
