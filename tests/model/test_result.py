from dataclasses import replace

import pytest

from slide_sequencer.model import JoinScore, MaskSettings, edits
from slide_sequencer.ordering import assess


def with_settings(result, **changes):
    return replace(result, settings=replace(result.settings, **changes))


@pytest.mark.parametrize(
    "change",
    [
        lambda r: replace(r, arrangement=edits.move(r.arrangement, [0], 4)),
        lambda r: replace(r, arrangement=edits.mirror(r.arrangement, [0])),
        lambda r: replace(r, arrangement=edits.set_stain(r.arrangement, [0], "Nissl")),
        lambda r: with_settings(r, channel=0),
        lambda r: with_settings(r, mask=MaskSettings(threshold=2)),
    ],
)
def test_an_edit_makes_scores_and_poses_stale_until_they_are_found_again(worked, change):
    assert (worked.is_stale, worked.is_assessed) == (False, True)
    edited = change(worked)
    assert (edited.is_stale, edited.is_assessed, edited.poses) == (True, False, worked.poses)
    bare = edited.without_stale()
    assert (bare.is_stale, bare.scores, bare.poses, bare.unsure_faces) == (False, {}, {}, set())
    assert assess(edited).is_assessed


def test_calibration_and_the_view_leave_them_true(worked, plain):
    assert with_settings(worked, aligned=True, thickness=3.0, pixel_size=2.0).is_assessed
    assert (plain.is_stale, plain.is_assessed) == (False, False)


@pytest.mark.parametrize(
    ("leaving", "expected"), [([1], [1]), ([2], [2]), ([0, 3], []), ([1, 2], [2])]
)
def test_one_of_two_duplicates_stands_for_their_plane(plain, leaving, expected):
    ids, joins = plain.arrangement.placed, plain.arrangement.joins
    result = replace(plain, scores={joins[1]: JoinScore(0.5, True, "duplicate")})
    assert result.duplicates([ids[i] for i in leaving]) == {ids[i] for i in expected}
