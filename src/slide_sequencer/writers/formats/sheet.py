"""A printable contact sheet, for sorting the glass slides at the bench."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.image import BboxImage
from matplotlib.patches import Rectangle
from matplotlib.transforms import Bbox, TransformedBbox
from PIL import Image, ImageOps

from slide_sequencer.model import Array, InputError, Pose, Result, Section, Work, join_of
from slide_sequencer.readers import thumbnail, uncrop
from slide_sequencer.stack import Stack
from slide_sequencer.writers.fonts import Lettering
from slide_sequencer.writers.formats import Writer
from slide_sequencer.writers.names import SOFTWARE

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


@dataclass(frozen=True)
class _Card:
    """A picture and its caption; `marks` are labelled boxes in the section's own pixels."""

    section: Section | None
    title: str
    remark: str = ""
    doubtful: bool = False
    pose: Pose = Pose()  # noqa: RUF009
    marks: tuple[tuple[str, tuple[int, ...]], ...] = ()


def write(stack: Stack, path: Path, name: str, work: Work) -> None:
    """Write pages of a PDF, or one PNG."""
    result = stack.result
    sections, slides = list(_section_cards(result)), list(_slide_cards(result))
    lettering = Lettering(
        [result.series.name, *(c.remark + c.section.name for c in sections + slides if c.section)]
    )
    doubts = sum(card.doubtful for card in sections)
    heading = f"{result.series.name}: {len(result.sections)} sections; doubtful joins: {doubts}"
    columns = COLUMNS
    is_pdf = name.lower().endswith(".pdf")
    if not is_pdf:
        columns = max(COLUMNS, math.ceil(math.sqrt(len(sections) + 3 * len(slides))))
    rows = [(row, 1.0, 1.0) for row in _batches(sections, columns)]
    rows += [(r, SLIDE_WIDTH, SLIDE_HEIGHT) for r in _batches(slides, int(columns / SLIDE_WIDTH))]
    pages = _paginate(rows) if is_pdf else [rows]

    def draw(number: int, size: tuple[float, float], dpi: float) -> Figure:
        figure = Figure(size, dpi=dpi, facecolor="white")
        page = f"; page {number + 1} of {len(pages)}" if len(pages) > 1 else ""
        _text(figure, lettering, MARGIN, MARGIN, heading + page, size=11)
        top = MARGIN + HEADING
        for index, (cards, wide, high) in enumerate(pages[number]):
            done = sum(map(len, pages[:number])) + index
            work.report("Drawing", done, len(rows))
            width, height = wide * CARD_WIDTH, high * CARD_HEIGHT
            pictures = Work().map("", partial(_picture, side=round(width * dpi)), cards)
            for column, (card, picture) in enumerate(zip(cards, pictures, strict=True)):
                _draw_card(
                    figure, lettering, card, picture, (MARGIN + column * width, top, width, height)
                )
            top += height
        return figure

    if is_pdf:
        with path.open("wb") as file, PdfPages(file, metadata={"Creator": SOFTWARE}) as pdf:
            for number in range(len(pages)):
                pdf.savefig(
                    draw(number, (PAGE_WIDTH, PAGE_HEIGHT), DPI), dpi=DPI, facecolor="white"
                )
    else:
        height = HEADING + sum(high for _, _, high in rows) * CARD_HEIGHT
        size = columns * CARD_WIDTH + 2 * MARGIN, height + 2 * MARGIN
        dpi = min(DPI, PNG_SIDE / max(size))
        draw(0, size, dpi).savefig(
            path, format="png", dpi=dpi, facecolor="white", metadata={"Software": SOFTWARE}
        )


def _section_cards(result: Result) -> Iterator[_Card]:
    arrangement, by_id = result.arrangement, result.series.by_id
    following = dict(zip_longest(arrangement.placed, arrangement.placed[1:]))
    for position, section in enumerate(arrangement.order, 1):
        if section is None:
            yield _Card(None, str(position), "gap for a lost section")
            continue
        join = join_of(section, following[section] or section)
        doubtful, pose = result.is_doubtful(join), result.shown_pose(section)
        remarks = []
        if doubtful:
            hints = {"gap": "gap after this?", "duplicate": "same as next?"}
            remarks.append(f"▶ {hints.get(result.scores[join].hint, 'check join to next')}")
        if pose.mirrored:
            remarks.append("shown mirrored")
        yield _Card(by_id[section], str(position), "; ".join(remarks), doubtful, pose)
    for section, reason in arrangement.aside.items():
        yield _Card(by_id[section], "Set aside", reason)


def _slide_cards(result: Result) -> Iterator[_Card]:
    """Yield each slide that was split, in the order of its first section."""
    labels = {s: str(p) for p, s in enumerate(result.arrangement.order, 1) if s is not None}
    slides, marks = {}, defaultdict(list)
    for section, label in (labels | dict.fromkeys(result.arrangement.aside, "aside")).items():
        slide, xywh, _ = uncrop(result.series.by_id[section])
        if slide.id != section:
            slides[slide.id] = slide
            marks[slide.id].append((label, xywh))
    for slide in slides.values():
        yield _Card(slide, "Slide", marks=tuple(marks[slide.id]))


def _batches(cards: list[_Card], size: int) -> list[list[_Card]]:
    return [cards[start : start + size] for start in range(0, len(cards), size)]


def _paginate(rows: list[Any]) -> list[list[Any]]:
    pages: list[list[Any]] = [[]]
    for row in rows:
        if sum(high for _, _, high in (*pages[-1], row)) > ROWS:
            pages.append([])
        pages[-1].append(row)
    return pages


def _picture(card: _Card, side: int) -> Array | None:
    if card.section is None:
        return None
    try:
        image = Image.fromarray(thumbnail(card.section, side))
    except InputError:
        if card.title.isdecimal():
            raise
        return None
    if card.pose.mirrored:
        image = ImageOps.mirror(image)
    return np.asarray(
        image.rotate(card.pose.angle, Image.Resampling.BILINEAR, expand=True, fillcolor="white")
    )


def _text(
    figure: Figure, lettering: Lettering, x: float, y: float, text: str, **style: Any
) -> None:
    """Write text that hangs from a point, in inches from the top left."""
    width, height = figure.get_size_inches()
    style = {"color": "black", "va": "top"} | style
    figure.text(x / width, 1 - y / height, **lettering.of(text), **style)


def _draw_card(
    figure: Figure, lettering: Lettering, card: _Card, picture: Array | None, box: tuple[float, ...]
) -> None:
    def frame(x: float, y: float, wide: float, high: float, **style: Any) -> None:
        corner = x, figure.get_figheight() - y - high
        inches = figure.dpi_scale_trans
        figure.add_artist(Rectangle(corner, wide, high, fill=False, transform=inches, **style))

    text = partial(_text, figure, lettering)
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
    bottom = figure.get_figheight() - top - high
    inches = Bbox.from_bounds(left, bottom, wide, high)
    figure.add_artist(BboxImage(TransformedBbox(inches, figure.dpi_scale_trans), data=picture))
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


WRITER = Writer(write, lambda stack: len(stack.result.series) * round(CARD_WIDTH * DPI) ** 2 * 3)
