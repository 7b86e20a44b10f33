"""Which part of a file a section is."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

_NUMBER = re.compile(r"\d{1,9}")


@dataclass(frozen=True)
class Part:
    """The part of a file that is one section. It is false for the whole file.

    Its text, such as ``scene=1&xywh=0,0,40,30``, is that of tables and project files.

    Attributes
    ----------
    scene, frame
        The image in the file and its plane along z, counted from 0.
    channels
        Where channels lie in separate files, the name and file of each. Files are relative to
        the section's folder, with forward slashes; that of a missing channel is empty.
    xywh
        Left, top, width and height of a region, in the file's pixels at full resolution.
    outline
        ``x1, y1, x2, y2, ...`` of a polygon in the same pixels, outside which a region is blank.
    unknown
        Text that was not understood, kept so that it is saved as it was.
    """

    scene: int | None = None
    frame: int | None = None
    channels: tuple[tuple[str, str], ...] = ()
    xywh: tuple[int, ...] = ()
    outline: tuple[int, ...] = ()
    unknown: str = ""

    @classmethod
    def parse(cls, text: str) -> "Part":
        """Return the part that a text names, whatever its letter case and spaces."""
        values: dict[str, Any] = {}
        for item in filter(str.strip, text.split("&")):
            key, _, value = item.partition("=")
            key, items = key.strip().lower(), [each.strip() for each in value.split(",")]
            counts = {"scene": 1, "frame": 1, "xywh": 4, "outline": len(items) // 2 * 2}
            if key == "channels" and any(items):
                pairs = (each.partition(":") for each in value.strip().split(","))
                values[key] = tuple((unquote(n.strip()), unquote(file)) for n, _, file in pairs)
            elif counts.get(key) == len(items) and all(map(_NUMBER.fullmatch, items)):
                values[key] = tuple(map(int, items)) if len(items) > 1 else int(items[0])
            else:
                return cls(unknown=text)
        return cls(**values)

    def __str__(self) -> str:
        values = {
            "scene": self.scene,
            "frame": self.frame,
            "channels": ",".join(":".join(map(_escape, pair)) for pair in self.channels),
            "xywh": ",".join(map(str, self.xywh)),
            "outline": ",".join(map(str, self.outline)),
        }
        stated = (f"{key}={value}" for key, value in values.items() if value not in (None, ""))
        return self.unknown or "&".join(stated)

    def __bool__(self) -> bool:
        return self != WHOLE

    def identity(self, source: Path | str) -> str:
        """Return the identity of this part of a source, whatever is opened with it."""
        return f"{source}#{self}" if self else str(source)


WHOLE = Part()


def _escape(text: str) -> str:
    return re.sub(r"[%&,:]", lambda match: f"%{ord(match[0]):02X}", text)
