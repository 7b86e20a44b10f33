"""The names and colours that the user gives channels, by way of their layers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from slide_sequencer.model.channels import Channel, channel_keys


@dataclass(frozen=True)
class Look:
    """What the user has chosen for one channel; None leaves it as the files state it.

    Attributes
    ----------
    name
        The name of the channel's layer.
    color
        As ``#rrggbb``, for thumbnails and other programs.
    colormap
        napari's name for the colour map whose full colour that is.
    """

    name: str | None = None
    color: str | None = None
    colormap: str | None = None


def look_keys(channels: Sequence[Channel]) -> list[str]:
    """Return the key of each channel's look: its name in the files, numbered if it repeats."""
    return [f"{name} #{number}" for name, number in channel_keys(channels)]


def with_looks(
    channels: Sequence[Channel], looks: Mapping[str, Look], series: str
) -> tuple[Channel, ...]:
    """Return channels as the user calls and colours them, less the series' name before theirs."""
    chosen = (looks.get(key, Look()) for key in look_keys(channels))
    return tuple(
        Channel((look.name or "").removeprefix(f"{series} ") or own.name, look.color or own.color)
        for own, look in zip(channels, chosen, strict=True)
    )
