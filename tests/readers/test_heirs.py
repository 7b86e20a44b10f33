"""Splitting the slides of saved work loses nothing that was done on them."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import slide_sequencer
from slide_sequencer.cli import main
from slide_sequencer.model import Coat, Drawing, edits
from slide_sequencer.readers.split import split_result
from slide_sequencer.sample import sample_sections
from slide_sequencer.tissue.outlines import box

SIDE = 96


@pytest.fixture
def slides(tmp_path):
    sections = sample_sections(12, size=SIDE)[3:9]
    (tmp_path / "slides").mkdir()
    for name, some in (("a", sections[:3]), ("b", sections[3:])):
        Image.fromarray(np.hstack(some)).save(tmp_path / f"slides/{name}.png")
    return slide_sequencer.open(tmp_path / "slides")


def split_again(result, tmp_path):
    slide_sequencer.save(result, file := tmp_path / "work.sequencer.json")
    assert main(["order", str(file), "--split", "--out", str(file)]) == 0
    return slide_sequencer.open(file)


def test_drawings_and_stains_go_to_the_sections_under_them(slides, tmp_path):
    a, b = slides.arrangement.order
    labels = np.zeros((SIDE, 3 * SIDE), np.uint8)
    labels[40, 50], labels[45, 240] = 1, 2
    drawings = (
        Drawing("points", "cells", (a, b), (0, 48, 140, 0, 50, 45, 9, 1, 1), (0, 1, -1)),
        Drawing("shapes", "line", (a,), (0, 40, 230, 0, 50, 250), (0, 0), (2,)),
        Drawing("labels", "parts", (b,), coats=((Coat.of(labels, labels > 0, np.eye(3)),),)),
    )
    stained = edits.set_stain(slides.arrangement, [1], "Nissl")
    split = split_again(replace(slides, arrangement=stained, drawings=drawings), tmp_path)

    def on_slide(plane, point):
        section = split.series.by_id[plane]
        assert ((point >= 0) & (point < section.shape)).all()
        return section.path.stem, *(point + section.part.xywh[1::-1]).tolist()

    def places(drawing):
        vertices = zip(drawing.on, np.reshape(drawing.vertices, (-1, 3))[:, 1:], strict=True)
        return [on_slide(drawing.planes[at], point) for at, point in vertices if at >= 0]

    cells, line, parts = split.drawings
    assert len(split.series) == 6
    assert (places(cells), cells.vertices[-3:]) == ([("a", 48, 140), ("b", 50, 45)], (9, 1, 1))
    assert places(line) == [("a", 40, 230), ("a", 50, 250)]
    assert {
        coat.unpack()[0].item(): on_slide(plane, coat.on_plane(np.zeros(2)))
        for plane, [coat] in zip(parts.planes, parts.coats, strict=True)
    } == {1: ("b", 40, 50), 2: ("b", 45, 240)}
    assert [split.arrangement.stains.get(s.id) for s in split.series.sections] == [
        *[None] * 3,
        *["Nissl"] * 3,
    ]


def test_outlines_that_were_corrected_stay(slides, tmp_path):
    regions = {slides.arrangement.order[0]: [box(1, 2, 95, 90), box(97, 3, 280, 91)]}
    split = split_again(split_result(slides, regions), tmp_path)
    assert [s.part.xywh for s in split.series.sections[:2]] == [(1, 2, 94, 88), (97, 3, 183, 88)]
    assert len(split.series) == 5


def test_a_section_set_aside_keeps_its_gap_when_another_slide_is_split(slides):
    a, b = slides.arrangement.order
    aside = slides.edited(edits.set_aside(slides.arrangement, [0]))
    split = split_result(aside, {b: [box(0, 0, 96, 96), box(96, 0, 192, 96)]})
    assert (split.arrangement.gaps, len(split.arrangement.order)) == ({a: 0}, 3)
