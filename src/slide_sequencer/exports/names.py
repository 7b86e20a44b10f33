"""Names and text as other programs can take them."""

import re
import unicodedata
from pathlib import PurePosixPath

from slide_sequencer.model import Section
from slide_sequencer.stack import Stack

#: Keeps whole paths below the 260 characters that Windows programs often allow.
STEM_LENGTH = 60


def printable(text: str) -> str:
    """Replace control characters and undecodable bytes, which XML and fonts cannot hold."""
    return re.sub("[\x00-\x1f\x7f\ud800-\udfff\ufffe\uffff]", "\ufffd", text)


def numbered(stack: Stack) -> list[tuple[str, Section]]:
    """Return the sections with their positions, padded to sort in order; gaps skip a number."""
    digits = max(4, len(str(len(stack.order))))
    by_id = stack.result.series.by_id
    return [(f"{p:0{digits}}", by_id[s]) for p, s in enumerate(stack.order, 1) if s is not None]


def plain_stem(position: str, section: Section) -> str:
    """Return the position and the section's name in ASCII letters, digits and underscores."""
    name = section.name
    if section.path:
        name = name.replace(PurePosixPath(section.path.name).suffix, "").replace(".ome", "")
    letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    return "_".join([position, *re.findall("[A-Za-z0-9]+", letters)])[:STEM_LENGTH].rstrip("_")
