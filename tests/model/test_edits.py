import numpy as np
import pytest

from slide_sequencer.model import Arrangement, HandPose, InputError, Pose, edits, join_of
from slide_sequencer.readers import read_series


def arranged(text, **fields):
    return Arrangement(tuple(None if letter == "_" else letter for letter in text), **fields)


def spelled(arrangement):
    return "".join(entry or "_" for entry in arrangement.order)


@pytest.mark.parametrize(
    ("indices", "boundary", "expected", "landed"),
    [([0], 3, "bcade", [2]), ([4], 0, "eabcd", [0]), ([3, 0], 2, "badce", [1, 2])],
)
def test_move(indices, boundary, expected, landed):
    assert spelled(edits.move(arranged("abcde"), indices, boundary)) == expected
    assert list(edits.landing(indices, boundary)) == landed


def test_a_move_drops_only_the_joins_and_pins_that_it_breaks():
    joins = frozenset({join_of("a", "b"), join_of("c", "d")})
    moved = edits.move(arranged("abcde", confirmed=joins, first="a", last="e"), [0], 4)
    assert (moved.confirmed, moved.first, moved.last) == ({join_of("c", "d")}, None, "e")


def test_reverse():
    whole = edits.reverse(arranged("ab_cd", first="a", confirmed=frozenset({join_of("b", "c")})))
    assert (spelled(whole), whole.first, whole.last) == ("dc_ba", None, "a")
    assert whole.confirmed == {join_of("b", "c")}
    assert spelled(edits.reverse(arranged("abcde"), [1, 2, 3])) == "adcbe"


def test_sort_by_name_counts_as_people_do():
    series = read_series(np.zeros((4, 8, 8)), names=["s10.tif", "S2.tif", "s1.tif", "s1b.tif"])
    arrangement = edits.sort_by_name(edits.insert_gap(Arrangement.as_read(series), 1), series)
    names = [entry and series.by_id[entry].name for entry in arrangement.order]
    assert names == ["s1.tif", None, "s1b.tif", "S2.tif", "s10.tif"]


def test_set_aside_and_bring_back():
    aside = edits.set_aside(arranged("ab_cd"), [1, 2], reason="torn")
    assert (spelled(aside), aside.aside) == ("acd", {"b": "torn"})
    back = edits.bring_back(aside, ["b", "a"], 3)
    assert (spelled(back), back.aside, back.kept) == ("acdb", {}, {"b"})
    with pytest.raises(InputError, match="At least one"):
        edits.set_aside(arranged("a_"), [0])


def test_gaps():
    assert spelled(edits.insert_gap(arranged("ab"), 2)) == "ab_"
    assert spelled(edits.remove_gaps(arranged("a_b_"), [0, 1])) == "ab_"


def test_only_neighbours_can_be_confirmed():
    confirmed = edits.confirm(arranged("abc"), [join_of("a", "b"), join_of("a", "c")])
    assert confirmed.confirmed == {join_of("a", "b")}
    assert not edits.unconfirm(confirmed, [join_of("b", "a")]).confirmed


def test_pins_move_their_section_to_the_end():
    pinned = edits.pin_last(edits.pin_first(arranged("_abcd"), 3), 2)
    assert (spelled(pinned), pinned.first, pinned.last) == ("_cbda", "c", "a")
    assert edits.pin_first(pinned, None).first is None


@pytest.mark.parametrize("orientation", [Pose(), Pose(90), Pose(30, True)])
def test_turns_and_flips_act_as_displayed(orientation):
    start = arranged("ab", orientation=orientation)
    turned = edits.turn(start, 20, [0])
    flipped = edits.mirror(turned, [0])
    expected = Pose(20) @ orientation
    np.testing.assert_allclose(turned.unaligned_pose("a").matrix, expected.matrix, atol=1e-7)
    expected = Pose(mirrored=True) @ expected
    np.testing.assert_allclose(flipped.unaligned_pose("a").matrix, expected.matrix, atol=1e-7)
    assert edits.reset_pose(flipped, [0]) == start


def test_mirror_overrules_the_face_that_alignment_found():
    flipped = edits.mirror(arranged("ab"), [0], shown=lambda section: Pose(12, True))
    assert flipped.hand_poses == {"a": HandPose(mirrored=False, angle=None)}


def test_four_quarter_turns_are_none():
    arrangement = arranged("ab")
    for _ in range(4):
        arrangement = edits.turn(arrangement, 90)
    assert arrangement == arranged("ab")
