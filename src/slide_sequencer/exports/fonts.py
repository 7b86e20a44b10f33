"""Set names in any script, with the fonts that the computer has."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import accumulate
from typing import Any

from matplotlib import font_manager

from slide_sequencer.exports.names import printable

#: Matplotlib brings this font along.
USUAL_FONT = "DejaVu Sans"


class Lettering:
    """The fonts that hold the characters of some texts.

    A character that no font has is written as its code, so that names still differ.
    """

    def __init__(self, texts: Iterable[str]) -> None:
        self._families: list[str] = []
        self._widths: dict[str, float] = {}
        wanted = {*printable("".join(texts)), *map(chr, range(32, 127)), *"…▶"}
        fonts = font_manager.fontManager.ttflist
        others = sorted(
            {font.name for font in fonts if (font.weight, font.style) == (400, "normal")}
        )
        for family in (USUAL_FONT, *others):
            if not wanted:
                break
            # The font of last resort has a placeholder for everything.
            if "last" not in family.lower():
                with suppress(OSError, RuntimeError, ValueError):
                    wanted -= self._take(family, wanted)

    def _take(self, family: str, wanted: set[str]) -> set[str]:
        properties = font_manager.FontProperties(family=[family])
        font = font_manager.get_font(font_manager.findfont(properties))
        found = {character for character in wanted if font.get_char_index(ord(character))}
        if not found or not font.scalable:
            return set()
        font.set_size(72, 72)
        for character in found:
            self._widths[character] = font.load_char(ord(character)).linearHoriAdvance / 65536 / 72
        self._families.append(family)
        return found

    def of(self, text: str) -> dict[str, Any]:
        """Return the arguments with which Matplotlib writes `text` as it is."""
        return {"s": self._spelled(text), "family": self._families, "parse_math": False}

    def wrap(self, text: str, room: float, most: int) -> list[str]:
        """Break text into at `most` lines of `room` ems, leaving out what is too much."""
        rest, lines = self._spelled(text), list[str]()
        while rest and len(lines) < most:
            line = self._start(rest, room)
            if line != rest and len(lines) == most - 1:  # Names mostly differ at their end.
                line = rest = "…" + self._start(rest[::-1], room - 1)[::-1]
            elif line != rest and " " in line[len(line) // 2 :]:
                line = line[: line.rindex(" ") + 1]
            lines.append(line)
            rest = rest[len(line) :]
        return lines

    def _start(self, text: str, room: float) -> str:
        """Return as much of the start of `text` as fits."""
        widths = accumulate(self._widths[character] for character in text)
        return text[: max(1, sum(width <= room for width in widths))]

    def _spelled(self, text: str) -> str:
        return "".join(c if c in self._widths else f"[{ord(c):X}]" for c in printable(text))
