"""What the user should know about an export in any format."""

from slide_sequencer.model import Result
from slide_sequencer.stack import Stack


def left_out(result: Result) -> list[str]:
    """Name each section that is set aside, with the reason and the gap that it leaves."""
    arrangement, named = result.arrangement, []
    for section, reason in arrangement.aside.items():
        gap = arrangement.gaps.get(section)
        place = "no gap is left" if gap is None else f"a gap at position {gap + 1}"
        named.append(
            f"{result.series.by_id[section].name} ({'; '.join(filter(None, (reason, place)))})"
        )
    return [f"Set aside, and left out of the stack: {', '.join(named)}."] if named else []


def conversions(stack: Stack) -> list[str]:
    """Say how sections that differ are brought into one volume."""
    sections, notes = stack.result.sections, []
    if types := sorted({s.dtype.name for s in sections} - {stack.dtype.name}):
        notes.append(f"{', '.join(types)} values are stored unchanged as {stack.dtype}.")
    if any(len(s.channels) != len(stack.channels) for s in sections):
        names = ", ".join(channel.name for channel in stack.channels)
        notes.append(
            "Grey sections are stored as colour."
            if stack.rgb
            else f"The channels are {names}. Sections are blank in the channels that they lack."
        )
    if len(sizes := sorted({s.pixel_size for s in sections if s.pixel_size})) > 1:
        notes.append(f"Pixels of up to {sizes[-1]:g} µm are resampled to {sizes[0]:g} µm.")
    return notes


def changes(stack: Stack, *, tissue_only: bool, even: bool) -> list[str]:
    """Say which values are not those of the sources, and which sections are left out."""
    notes = []
    if tissue_only:
        notes.append("Tissue only: glass, dust, ink and padding are blanked.")
    if even:
        notes.append("Even staining changes the values: do not measure intensities in this stack.")
    if notes and any(stack.labels):
        notes.append("Label images are left as they are.")
    if others := len(stack.result.sections) - len(stack.sections):
        notes.append(
            f"{others} sections have other stains, and leave gaps so that depths are true."
        )
    return notes


def labels(stack: Stack) -> list[str]:
    """Say what is taken for label images. This may read a few sections."""
    names = [c.name for c, labels in zip(stack.channels, stack.labels, strict=True) if labels]
    which = "The sections" if all(stack.labels) else f"The channels {', '.join(names)}"
    return [f"{which} are taken as label images, whose values are never mixed."] if names else []
