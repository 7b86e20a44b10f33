"""The text that says which part of a file a section is, such as ``scene=1&xywh=0,0,40,30``."""

from pathlib import Path

from slide_sequencer.model import InputError, SectionId

KEYS = ("scene", "frame", "channels", "xywh", "outline")


def join(**values: object) -> str:
    """Return a part from its values, leaving out those that are None."""
    return "&".join(f"{key}={values[key]}" for key in KEYS if values.get(key) is not None)


def split(part: str) -> dict[str, str]:
    """Return a part's values by key."""
    values = {}
    for item in filter(str.strip, part.split("&")):
        key, _, value = item.partition("=")
        key = key.strip().lower()
        if key not in KEYS:
            raise InputError(f"its part {part!r} is not understood")
        values[key] = value.strip()
    return values


def numbers(values: dict[str, str], key: str, count: int | None = None) -> list[int]:
    """Return the whole numbers under a key, or none if it is absent."""
    if key not in values:
        return []
    items = [item.strip() for item in values[key].split(",")]
    if not all(item.isdecimal() for item in items) or count not in (None, len(items)):
        raise InputError(f"its part {key}={values[key]} is not understood")
    return [int(item) for item in items]


def identity(source: Path | str, part: str) -> SectionId:
    """Return a section's identity, which is the same whatever is opened with it."""
    return f"{source}#{part}" if part else str(source)
