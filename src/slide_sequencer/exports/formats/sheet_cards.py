"""What a contact sheet shows."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np
from PIL import Image, ImageOps

from slide_sequencer.model import Array, InputError, Pose, Result, Section, join_of
from slide_sequencer.readers import thumbnail, uncrop
from slide_sequencer.stack import Stack
from slide_sequencer.stack.display import in_stack_colors


@dataclass(frozen=True)
class Card:
    """A picture and its caption; `marks` are labelled boxes in the section's own pixels."""

    section: Section | None
    title: str
    remark: str = ""
    doubtful: bool = False
    pose: Pose = Pose()  # noqa: RUF009
    marks: tuple[tuple[str, tuple[int, ...]], ...] = ()


def section_cards(stack: Stack) -> Iterator[Card]:
    """Yield the stack in order, and then what is set aside."""
    result = stack.result
    arrangement, by_id = result.arrangement, result.series.by_id
    following = dict(zip_longest(arrangement.placed, arrangement.placed[1:]))
    for position, section in enumerate(arrangement.order, 1):
        if section is None:
            yield Card(None, str(position), "gap for a lost section")
            continue
        join = join_of(section, following[section] or section)
        doubtful, pose = result.is_doubtful(join), result.shown_pose(section)
        remarks = []
        if doubtful:
            hints = {"gap": "gap after this?", "duplicate": "same as next?"}
            remarks.append(f"▶ {hints.get(result.scores[join].hint, 'check join to next')}")
        if pose.mirrored:
            remarks.append("shown mirrored")
        shown = in_stack_colors(stack, by_id[section])
        yield Card(shown, str(position), "; ".join(remarks), doubtful, pose)
    for section, reason in arrangement.aside.items():
        yield Card(by_id[section], "Set aside", reason)


def slide_cards(result: Result) -> Iterator[Card]:
    """Yield each slide that was split, in the order of its first section."""
    labels = {s: str(p) for p, s in enumerate(result.arrangement.order, 1) if s is not None}
    slides, marks = {}, defaultdict(list)
    for section, label in (labels | dict.fromkeys(result.arrangement.aside, "aside")).items():
        slide, xywh, _ = uncrop(result.series.by_id[section])
        if slide.id != section:
            slides[slide.id] = slide
            marks[slide.id].append((label, xywh))
    for slide in slides.values():
        yield Card(slide, "Slide", marks=tuple(marks[slide.id]))


def picture_of(card: Card, side: int) -> Array | None:
    """Return a card's RGB picture; None for a gap, or for an unreadable image set aside."""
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
