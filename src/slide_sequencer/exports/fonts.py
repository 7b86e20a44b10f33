"""Set names in any script, with the fonts that the computer has."""

from bisect import bisect
from typing import Any

from matplotlib.font_manager import FontProperties, findfont, get_font, get_font_names
from matplotlib.textpath import text_to_path

from slide_sequencer.exports.names import printable

#: Matplotlib brings the first along, and takes what that lacks from the others: the fonts of
#: Windows, macOS and Linux for the scripts of Asia.
FAMILIES = (
    "DejaVu Sans",
    *("Microsoft YaHei", "Yu Gothic", "Malgun Gothic", "Nirmala UI", "Leelawadee UI"),
    *("Arial Unicode MS", "Hiragino Sans", "Apple SD Gothic Neo"),
    *("Noto Sans CJK JP", "Noto Sans Devanagari", "Noto Sans Thai", "Droid Sans Fallback"),
    *("WenQuanYi Zen Hei", "WenQuanYi Micro Hei", "IPAGothic", "NanumGothic", "FreeSerif"),
)


class Lettering:
    """Writes and wraps text. A character that no font has is written as its code."""

    def __init__(self) -> None:
        self._families = sorted(set(FAMILIES) & set(get_font_names()), key=FAMILIES.index)
        fonts = (get_font(findfont(FontProperties(family=[name]))) for name in self._families)
        self._codes = {code for font in fonts for code in font.get_charmap()}
        self._one_em = FontProperties(family=self._families, size=1)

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

        def width(length: int) -> float:
            return text_to_path.get_text_width_height_descent(text[:length], self._one_em, False)[0]

        if width(len(text)) <= room:
            return text
        return text[: max(1, bisect(range(1, len(text)), room, key=width))]

    def _spelled(self, text: str) -> str:
        return "".join(c if ord(c) in self._codes else f"[{ord(c):X}]" for c in printable(text))
