"""How a stack's channels are shown, in the viewer and in other programs."""

from dataclasses import replace
from typing import NamedTuple

from slide_sequencer.model import Channel, Section
from slide_sequencer.readers import channel_colors, display_range
from slide_sequencer.stack.volume import Stack


class ChannelDisplay(NamedTuple):
    """A channel's ``#rrggbb``, and the values to show as black and as full brightness."""

    color: str
    limits: tuple[float, float]


def channel_display(stack: Stack) -> list[ChannelDisplay]:
    """Return how to show each channel. A few of the sections that have it are read."""
    kinds: dict[tuple[Channel, ...], list[Section]] = {}
    for section in stack.result.sections:
        kinds.setdefault(section.channels, []).append(section)
    limits: dict[int, tuple[float, float]] = {}
    for sections in sorted(kinds.values(), key=lambda own: (-len(own[0].channels), -len(own))):
        places = stack.pixel_type.places(sections[0])
        if not limits.keys() >= set(places):
            limits = dict(zip(places, display_range(sections), strict=False)) | limits
    return [
        ChannelDisplay(color, limits.get(place, (0.0, 255.0)))
        for place, color in enumerate(stack_colors(stack))
    ]


def in_stack_colors(stack: Stack, section: Section) -> Section:
    """Return a section whose channels state the colours that they have in the stack."""
    if stack.rgb or section.id in stack.result.arrangement.aside:
        return section
    colors, places = stack_colors(stack), stack.pixel_type.places(section)
    channels = (replace(stack.channels[place], color=colors[place]) for place in places)
    return replace(section, channels=tuple(channels))


def stack_colors(stack: Stack) -> list[str]:
    """Return the ``#rrggbb`` of each channel."""
    return channel_colors(replace(stack.result.series.sections[0], channels=stack.channels))
