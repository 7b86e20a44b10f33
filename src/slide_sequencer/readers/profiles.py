"""The colour profiles of sections."""

from slide_sequencer.model import Section
from slide_sequencer.readers.regions import uncrop
from slide_sequencer.readers.source import FilePixels
from slide_sequencer.readers.square import as_stored

#: Where an ICC profile names the colour space that it describes.
_SPACE = slice(16, 20)


def color_profile(section: Section) -> bytes | None:
    """Return the ICC profile in a section's file, if it has one that suits the pixels as read.

    Raises
    ------
    InputError
        If the file cannot be read.
    """
    pixels = as_stored(uncrop(section)[0]).pixels
    if not (isinstance(pixels, FilePixels) and (section.rgb or len(section.channels) == 1)):
        return None
    profile = pixels.color_profile()
    return profile if profile and profile[_SPACE] == (b"RGB " if section.rgb else b"GRAY") else None
