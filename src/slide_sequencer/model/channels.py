"""Channels, which are known by their names and not by their places in a file."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Channel:
    """One channel's name and, where the file states it, its colour as ``#rrggbb``."""

    name: str
    color: str | None = None


def unnamed(index: int) -> str:
    """Return the name of a channel for which its file states none."""
    return f"Channel {index + 1}"


def common_channels(kinds: Iterable[Sequence[Channel]]) -> tuple[Channel, ...]:
    """Return the channels of several sections, each once: the widest section's, then the rest.

    Names that differ only in letter case are one. A section whose file names no channel is
    taken to have those of the others, if it has as many.
    """
    distinct = dict.fromkeys(map(tuple, kinds))
    common: dict[tuple[str, int], Channel] = {}
    for own in sorted(distinct, key=lambda own: (_are_unnamed(own), -len(own))):
        if not (_are_unnamed(own) and len(own) == len(common)):
            for key, channel in zip(channel_keys(own), own, strict=True):
                common.setdefault(key, channel)
    return tuple(common.values())


def channel_places(own: Sequence[Channel], common: Sequence[Channel]) -> list[int | None]:
    """Return where each of a section's channels lies among `common_channels`, if it does."""
    places = {key: place for place, key in enumerate(channel_keys(common))}
    found = [places.get(key) for key in channel_keys(own)]
    return list(range(len(own))) if None in found and _are_unnamed(own) else found


def _are_unnamed(channels: Sequence[Channel]) -> bool:
    return all(channel.name == unnamed(index) for index, channel in enumerate(channels))


def channel_keys(channels: Sequence[Channel]) -> list[tuple[str, int]]:
    """Tell apart channels that share a name, as DAPI does in each round of staining."""
    seen: Counter[str] = Counter()
    keys = []
    for channel in channels:
        seen[name := channel.name.casefold()] += 1
        keys.append((name, seen[name]))
    return keys
