"""A printable contact sheet, for sorting the glass slides at the bench."""

import math
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from slide_sequencer.exports.fonts import Lettering
from slide_sequencer.exports.formats import Output, Writer
from slide_sequencer.exports.formats.sheet_cards import Card, picture_of, section_cards, slide_cards
from slide_sequencer.exports.record import doubtful_joins
from slide_sequencer.model import Array, Work
from slide_sequencer.readers import OUTPUT_MARK
from slide_sequencer.saving.paths import SOFTWARE
from slide_sequencer.stack import Stack

#: Inches. The page fits both A4 and US Letter.
PAGE_WIDTH, PAGE_HEIGHT, MARGIN, HEADING, PADDING = 8.27, 11.0, 0.5, 0.4, 0.06
#: A section's card is this wide and high, with its caption at the bottom.
CARD_WIDTH, CARD_HEIGHT, CAPTION = 1.45, 1.9, 0.66
COLUMNS, ROWS = 5, 5
#: The card of a whole slide is this many times as wide and high.
SLIDE_WIDTH, SLIDE_HEIGHT = 2.5, 1.25
DPI = 200
#: A PNG of very many sections gets fewer dots per inch, to stay within this many pixels a side.
PNG_SIDE = 8000
#: Names and remarks are set in this many points, on up to this many lines of this height.
SMALL_TYPE, CAPTION_LINES, LINE_HEIGHT = 6.5, 4, 0.105
DOUBT_COLOR = "#c43c00"


def write(stack: Stack, output: Output, work: Work) -> None:
    """Write pages of a PDF, or one PNG."""
    result = stack.result
    sections, slides = list(section_cards(stack)), list(slide_cards(result))
    lettering, doubts = Lettering(), doubtful_joins(result)
    heading = f"{result.name}: {len(result.sections)} sections; doubtful joins: {doubts}"
    columns = COLUMNS
    is_pdf = output.name.lower().endswith(".pdf")
    if not is_pdf:
        columns = max(COLUMNS, math.ceil(math.sqrt(len(sections) + 3 * len(slides))))
    rows = [(row, 1.0, 1.0) for row in _batches(sections, columns)]
    rows += [(r, SLIDE_WIDTH, SLIDE_HEIGHT) for r in _batches(slides, int(columns / SLIDE_WIDTH))]
    pages = _paginate(rows) if is_pdf else [rows]

    def draw(number: int, size: tuple[float, float], dpi: float) -> Figure:
        figure = Figure(size, dpi=dpi, facecolor="white")
        # One pair of axes spans the page, and counts inches from the top left.
        axes = figure.add_axes((0, 0, 1, 1), xlim=(0, size[0]), ylim=(size[1], 0))
        axes.set_axis_off()
        page = f"; page {number + 1} of {len(pages)}" if len(pages) > 1 else ""
        _text(axes, lettering, MARGIN, MARGIN, heading + page, size=11)
        top = MARGIN + HEADING
        for index, (cards, wide, high) in enumerate(pages[number]):
            done = sum(map(len, pages[:number])) + index
            work.report("Drawing", done, len(rows))
            width, height = wide * CARD_WIDTH, high * CARD_HEIGHT
            pictures = Work().map("", partial(picture_of, side=round(width * dpi)), cards)
            for column, (card, picture) in enumerate(zip(cards, pictures, strict=True)):
                _draw_card(
                    axes, lettering, card, picture, (MARGIN + column * width, top, width, height)
                )
            top += height
        return figure

    if is_pdf:
        with output.path.open("wb") as file, PdfPages(file, metadata={"Creator": SOFTWARE}) as pdf:
            for number in range(len(pages)):
                pdf.savefig(
                    draw(number, (PAGE_WIDTH, PAGE_HEIGHT), DPI), dpi=DPI, facecolor="white"
                )
    else:
        height = HEADING + sum(high for _, _, high in rows) * CARD_HEIGHT
        size = columns * CARD_WIDTH + 2 * MARGIN, height + 2 * MARGIN
        dpi = min(DPI, PNG_SIDE / max(size))
        draw(0, size, dpi).savefig(
            output.path, format="png", dpi=dpi, facecolor="white", metadata={"Software": SOFTWARE}
        )


def may_replace(path: Path) -> bool:
    """Return whether a PDF or PNG is an earlier sheet."""
    mark = (
        f"/Creator ({OUTPUT_MARK}" if path.suffix.lower() == ".pdf" else f"Software\0{OUTPUT_MARK}"
    )
    return mark.encode() in path.read_bytes()


def _batches(cards: list[Card], size: int) -> list[list[Card]]:
    return [cards[start : start + size] for start in range(0, len(cards), size)]


def _paginate(rows: list[Any]) -> list[list[Any]]:
    pages: list[list[Any]] = [[]]
    for row in rows:
        if sum(high for _, _, high in (*pages[-1], row)) > ROWS:
            pages.append([])
        pages[-1].append(row)
    return pages


def _text(axes: Axes, lettering: Lettering, x: float, y: float, text: str, **style: Any) -> None:
    """Write text that hangs from a point, in inches from the top left."""
    style = {"color": "black", "va": "top"} | style
    axes.text(x, y, **lettering.of(text), **style)


def _draw_card(
    axes: Axes, lettering: Lettering, card: Card, picture: Array | None, box: tuple[float, ...]
) -> None:
    def frame(x: float, y: float, wide: float, high: float, **style: Any) -> None:
        axes.add_artist(Rectangle((x, y), wide, high, fill=False, **style))

    text = partial(_text, axes, lettering)
    left, top, width, height = box
    left, top, width = left + PADDING, top + PADDING, width - 2 * PADDING
    height -= CAPTION + PADDING
    border = {"ec": DOUBT_COLOR, "lw": 2, "ls": "--"} if card.doubtful else {"ec": "0.7", "lw": 0.4}
    frame(left, top, width, height, **border)
    room = width * 72 / SMALL_TYPE
    lines = []
    caption = top + height + PADDING
    text(left, caption, card.title, size=10)
    if card.section is not None:
        lines += [(part, "black") for part in lettering.wrap(card.section.name, room, 3)]
    color = DOUBT_COLOR if card.doubtful else "0.35"
    lines += [
        (part, color) for part in lettering.wrap(card.remark, room, CAPTION_LINES - len(lines))
    ]
    for index, (line, color) in enumerate(lines):
        text(left, caption + 0.16 + LINE_HEIGHT * index, line, size=SMALL_TYPE, color=color)
    if picture is None or card.section is None:
        return
    scale = min(width / picture.shape[1], height / picture.shape[0])
    wide, high = picture.shape[1] * scale, picture.shape[0] * scale
    left, top = left + (width - wide) / 2, top + (height - high) / 2
    axes.imshow(
        picture, extent=(left, left + wide, top + high, top), aspect="auto", interpolation="none"
    )
    for label, xywh in card.marks:
        x, y, w, h = np.multiply(xywh, wide / card.section.shape[1])
        frame(left + x, top + y, w, h, ec="#0050c8", lw=0.7)
        text(
            left + x,
            top + y,
            label,
            size=8,
            color="white",
            bbox={"fc": "#0050c8", "lw": 0, "pad": 1},
        )


WRITER = Writer(
    write,
    lambda stack: len(stack.result.series) * round(CARD_WIDTH * DPI) ** 2 * 3,
    may_replace=may_replace,
)
