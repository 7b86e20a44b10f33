from dataclasses import replace

import numpy as np
import pytest

from slide_sequencer.model import JoinScore, Result, edits
from slide_sequencer.readers import read_series
from slide_sequencer.widgets.joins import Joins
from slide_sequencer.widgets.marks import CONFIRMED, DOUBTFUL, DUPLICATE, GAP


@pytest.fixture
def result():
    """Eight sections: doubts after indices 1 and 5, and hints after 3 and 5."""
    result = Result.as_read(read_series(np.zeros((8, 16, 16), np.uint8)))
    scores = [JoinScore(0.9, False)] * 7
    scores[1] = JoinScore(0.2, True)
    scores[3] = JoinScore(0.7, False, "gap")
    scores[5] = JoinScore(0.4, True, "duplicate")
    return replace(result, scores=dict(zip(result.arrangement.joins, scores, strict=True)))


def edited(result, edit, *arguments):
    return Joins(replace(result, arrangement=edit(result.arrangement, *arguments)))


def test_doubts_and_hints_are_marked_and_counted(result):
    joins = Joins(result)
    assert {left: join.marks for left, join in joins.after.items() if join.marks} == {
        1: (DOUBTFUL,),
        3: (GAP,),
        5: (DOUBTFUL, DUPLICATE),
    }
    assert joins.summary == "2 doubts, 1 hint"
    assert joins.after[1].verdict == "20% likely right, worth a look"


def test_marks_differ_in_shape_as_well_as_colour():
    marks = CONFIRMED, DOUBTFUL, DUPLICATE, GAP
    assert len({mark.shape for mark in marks}) == len({mark.color for mark in marks}) == 4


def test_stepping_starts_over_at_the_ends(result):
    joins = Joins(result)
    assert [joins.next_doubt(i) for i in range(8)] == [1, 3, 3, 5, 5, 1, 1, 1]
    assert [joins.previous_doubt(i) for i in range(8)] == [5, 5, 1, 1, 3, 3, 5, 5]


def test_confirming_settles_doubts_and_hints(result):
    joins = edited(result, edits.confirm, result.arrangement.joins)
    assert joins.after[5].marks == (CONFIRMED,)
    assert joins.summary == "No doubts"


def test_an_inserted_gap_answers_the_hint(result):
    joins = edited(result, edits.insert_gap, 4)
    assert joins.summary == "2 doubts"
    assert (joins.at(4).left, joins.at(4).right) == (3, 5)


def test_unscored_joins_are_not_called_free_of_doubt(result):
    assert Joins(replace(result, scores={})).summary == "Not scored yet"


def test_the_ends_show_their_only_join(result):
    joins = edited(result, edits.insert_gap, 0)
    assert (joins.at(0).left, joins.at(8).right) == (1, 8)


def test_blocks_end_at_doubts_but_not_at_hints(result):
    joins = Joins(result)
    assert [joins.block(i) for i in (1, 2, 5, 6)] == [range(2), *[range(2, 6)] * 2, range(6, 8)]
