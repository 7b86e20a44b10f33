import json
import re
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import slide_sequencer
from slide_sequencer.model import MaskEdit, Placement, Pose, Result, edits
from slide_sequencer.readers import read_series, uncrop
from slide_sequencer.readers.split import (
    find_regions,
    regions_of,
    seems_split,
    split_result,
    split_series,
)
from slide_sequencer.sample import sample_sections
from slide_sequencer.tissue.outlines import box


@pytest.fixture(scope="module")
def sections():
    return sample_sections(12, size=128)


@pytest.fixture
def folder(tmp_path, sections):
    """Three slides of two rows, holding sections 4-7, 8-11 and 0-3."""
    (folder := tmp_path / "slides").mkdir()
    for name, start in zip("abc", (4, 8, 0), strict=True):
        rows = [np.hstack(sections[first : first + 2]) for first in (start, start + 2)]
        Image.fromarray(np.vstack(rows)).resize((768, 768)).save(folder / f"{name}.png")
    return folder


def true_position(section):
    slide, (x, y, width, height), _ = uncrop(section)
    start = {"a": 4, "b": 8, "c": 0}[slide.path.stem]
    return start + 2 * (y + height / 2 > 384) + (x + width / 2 > 384)


def test_slides_are_offered_split_and_ordered(folder):
    slides = read_series(folder)
    series, joins = split_series(slides)
    assert (seems_split(slides), seems_split(series), joins) == (True, False, frozenset())
    order = [true_position(s) for s in slide_sequencer.order(series).sections]
    assert order in (list(range(12)), list(range(12))[::-1])


def test_single_sections_stay_as_they_are(sections):
    series = read_series(sections)
    assert not seems_split(series)
    assert split_series(series)[0] == series


@pytest.mark.parametrize(
    ("direction", "expected"),
    [("rows", [4, 5, 6, 7]), ("columns", [4, 6, 5, 7]), ("snake", [4, 5, 7, 6])],
)
def test_consecutive_sections_are_joined_within_each_slide(folder, direction, expected):
    start = Result.as_read(read_series(folder))
    result = split_result(start, find_regions(start.series), consecutive=direction)
    assert [true_position(section) for section in result.sections[:4]] == expected
    confirmed = [join in result.arrangement.confirmed for join in result.arrangement.joins]
    assert confirmed == ([True, True, True, False] * 3)[:-1]


def test_an_unreadable_slide_is_left_whole(folder):
    data = (folder / "a.png").read_bytes()
    (folder / "a.png").write_bytes(data[: len(data) // 2])
    assert [len(found) for found in find_regions(read_series(folder)).values()] == [4, 4]


def test_recutting_one_slide_keeps_the_work_on_the_others(folder):
    series, _ = split_series(read_series(folder))
    start = Result.as_read(series)
    arrangement = edits.with_order(start.arrangement, (None, *start.arrangement.order[::-1]))
    arrangement = edits.paint_mask(arrangement, [1, 5], MaskEdit.from_strokes(np.ones((1, 1))))
    start, regions = replace(start, arrangement=arrangement), regions_of(series)
    assert split_result(start, regions) == start

    regions[uncrop(series.sections[4])[0].id] = [box(-5, 0, 768, 384), box(0, 384, 900, 768)]
    result = split_result(start, regions)
    order = result.arrangement.order
    assert (order[:5], order[7:]) == (arrangement.order[:5], arrangement.order[9:])
    assert [str(s.part) for s in result.sections[4:6]] == ["xywh=0,0,768,384", "xywh=0,384,768,384"]
    assert list(result.arrangement.masks) == [order[1]]
    assert [s.name for s in split_result(result, {}).sections] == ["c.png", "b.png", "a.png"]


@pytest.mark.parametrize(("index", "stays"), [(0, True), (4, False)])
def test_hand_alignment_goes_with_a_section_that_is_cut_anew(folder, index, stays):
    series, _ = split_series(read_series(folder))
    start, regions = Result.as_read(series), regions_of(series)
    marked = edits.add_landmark(start, (index, (5, 5)), (index + 1, (5, 5)))
    placements = {marked.order[index + 1]: Placement(Pose(10))}
    start = start.edited(replace(edits.lock(marked, index), placements=placements))
    regions[uncrop(series.sections[4])[0].id] = [box(0, 0, 768, 384), box(0, 384, 768, 768)]
    after = split_result(start, regions).arrangement
    assert list(map(bool, (after.placements, after.landmarks, after.reference))) == [stays] * 3


def test_the_sections_of_a_slide_set_aside_stay_aside(folder):
    start = Result.as_read(read_series(folder))
    start = replace(start, arrangement=edits.set_aside(start.arrangement, [0]))
    result = split_result(start, find_regions(start.series))
    assert sorted(map(true_position, result.sections)) == [0, 1, 2, 3, 8, 9, 10, 11]
    assert len(result.arrangement.aside) == 4


@pytest.mark.parametrize("name", ["order.csv", "work.sequencer.json"])
def test_regions_that_hide_a_neighbour_survive_saving(tmp_path, sections, name):
    slide = np.full((310, 320, 3), 255, np.uint8)
    for n, section in enumerate(sections[7:10]):
        window = slide[85 * n : 85 * n + 128, 92 * n : 92 * n + 128]
        window[:] = np.where(section.min(axis=2, keepdims=True) < 220, section, window)
    Image.fromarray(slide).save(tmp_path / "slide.png")
    result = slide_sequencer.open(tmp_path / "slide.png", split=True)
    assert [bool(section.part.outline) for section in result.sections] == [True] * 3
    save = slide_sequencer.export if name.endswith("csv") else slide_sequencer.save
    save(result, tmp_path / name)
    reopened = slide_sequencer.open(tmp_path / name).sections
    for section, source in zip(reopened, sections[7:10], strict=True):
        assert (section.read().min(axis=2) < 220).sum() == (source.min(axis=2) < 220).sum()


def test_real_slides_give_their_counts(corpus):
    for slide in json.loads((corpus / "slides" / "SOURCE.json").read_text(encoding="utf-8")):
        stated = int(re.search(r"(\d+) (serial )?sections", slide["what_it_is"])[1])
        series = read_series(corpus / "slides" / slide["file"])
        assert (len(split_series(series)[0]), seems_split(series)) == (stated, True), slide["file"]


@pytest.mark.parametrize("name", ["engine", "rat-sparse"])
def test_real_series_in_several_pieces_are_not_split(corpus, name):
    assert not find_regions(read_series(corpus / "series" / name))
