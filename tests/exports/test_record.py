from dataclasses import replace

import numpy as np
import pytest
import tifffile

import slide_sequencer
from slide_sequencer.exports import FORMATS, Export
from slide_sequencer.exports.record import doubtful_joins
from slide_sequencer.model import JoinScore, edits


def record_of(source, out):
    return slide_sequencer.export(source, out).record.read_text("utf-8")


def test_joins_without_a_score_are_not_counted_as_sure(plain, tmp_path):
    assert "doubtful: unknown (4 of 4 not scored)" in record_of(plain, tmp_path / "x.tif")
    first, *others = plain.arrangement.joins
    partly = replace(plain, scores={first: JoinScore(0.1, True)})
    assert doubtful_joins(partly) == "at least 1 (3 of 4 not scored)"
    confirmed = replace(plain.arrangement, confirmed=frozenset(others))
    assert doubtful_joins(replace(partly, arrangement=confirmed)) == "1"


def test_the_scores_of_an_earlier_order_are_found_again(plain, tmp_path):
    scored = replace(plain, scores=dict.fromkeys(plain.arrangement.joins, JoinScore(1.0, False)))
    a, b, *rest = plain.arrangement.order
    edited = replace(scored, arrangement=replace(plain.arrangement, order=(b, *rest, a)))
    done = slide_sequencer.export(edited, tmp_path / "x.tif")
    assert done.stack.result.is_assessed
    assert "not scored" not in done.record.read_text("utf-8")


@pytest.mark.parametrize("saved", [None, "order.csv", "a.sequencer.json"])
def test_the_record_says_that_planes_were_projected(tmp_path, saved):
    (folder := tmp_path / "in").mkdir()
    for name in "ab":
        planes = np.random.default_rng(0).integers(0, 99, (5, 20, 20), np.uint16)
        tifffile.imwrite(folder / f"{name}.tif", planes, imagej=True, metadata={"axes": "ZYX"})
    if saved:
        slide_sequencer.save(slide_sequencer.open(folder), tmp_path / saved)
    record = record_of(tmp_path / saved if saved else folder, tmp_path / "x.tif")
    assert "projected into one image in: a.tif, b.tif" in record


@pytest.mark.parametrize("format", FORMATS)
def test_every_export_names_what_it_left_out(plain, tmp_path, format):
    result = replace(plain, arrangement=edits.set_aside(plain.arrangement, [1]))
    result = replace(result, settings=replace(result.settings, pixel_size=2, thickness=5))
    done = Export(result, tmp_path / FORMATS[format].named("out"), format=format)
    last = done.write()[-1]
    assert "s2.bmp (" in done.notes[0]
    assert "a gap at position 2" in done.notes[0]
    assert format == "table" or done.notes[0] in last.read_text("utf-8")
