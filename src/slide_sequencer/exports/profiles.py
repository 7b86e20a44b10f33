"""Which colour profiles go with the planes of a stack."""

from slide_sequencer.readers.profiles import color_profile
from slide_sequencer.stack import Stack


def plane_profile(stack: Stack, position: int) -> bytes | None:
    """Return the ICC profile of a plane, if its values are still those that it describes."""
    # A gap has one too, since most programs take the first plane's for all.
    section = stack.nearest(position)
    if section is None or (section.dtype, len(section.channels)) != (stack.dtype, stack.shape[3]):
        return None
    return color_profile(section)


def common_profile(stack: Stack) -> bytes | None:
    """Return the ICC profile that all planes share, if they do."""
    first = plane_profile(stack, 0)
    others = (plane_profile(stack, position) for position in range(1, stack.shape[0]))
    return first if first and all(other == first for other in others) else None


def lost_profile(stack: Stack) -> list[str]:
    """Return the note of a format that cannot hold the sections' profiles, if they have any."""
    lost = "The colour profile of the sections is not kept; ome-tiff and sections keep it."
    return [lost] if plane_profile(stack, 0) else []
