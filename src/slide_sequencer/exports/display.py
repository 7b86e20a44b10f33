"""How other programs should show a stack's channels when they open it."""

from dataclasses import replace

from slide_sequencer.readers import channel_colors, display_range
from slide_sequencer.stack import Stack


def channel_display(stack: Stack) -> list[tuple[str, tuple[float, float]]]:
    """Return each channel's ``#rrggbb`` and the values to show as black and full brightness."""
    sections = stack.result.sections
    ranges = display_range(sections)
    ranges += ranges[-1:] * len(stack.channels)
    colors = channel_colors(replace(sections[0], channels=stack.channels))
    return list(zip(colors, ranges, strict=False))
