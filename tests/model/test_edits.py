import subprocess
import sys
from dataclasses import replace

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


def test_a_section_set_aside_leaves_a_gap_that_it_fills_again():
    aside = edits.set_aside(arranged("ab_cd"), [1, 2], reason="torn")
    assert (spelled(aside), aside.aside, aside.gaps) == ("a_cd", {"b": "torn"}, {"b": 1})
    edited = edits.move(edits.insert_gap(edits.reverse(aside), 0), [1], 5)
    back = edits.bring_back(edited, ["b", "a"])
    assert (spelled(back), back.aside, back.gaps, back.kept) == ("_cbad", {}, {}, {"b"})
    with pytest.raises(InputError, match="At least one"):
        edits.set_aside(arranged("a_"), [0])


@pytest.mark.parametrize(("boundary", "expected"), [(0, "bacd"), (2, "abcd"), (4, "acdb")])
def test_a_section_brought_back_elsewhere_closes_its_gap(boundary, expected):
    aside = edits.set_aside(arranged("abcd"), [1])
    assert spelled(edits.bring_back(aside, ["b"], boundary)) == expected


def test_a_duplicate_leaves_no_gap_and_a_gap_can_be_removed():
    aside = edits.set_aside(arranged("abcd"), [1, 2], duplicates={"c"})
    assert spelled(aside) == "a_d"
    closed = edits.set_aside(aside, [1])
    assert (spelled(closed), closed.gaps, list(closed.aside)) == ("ad", {}, ["b", "c"])
    assert edits.bring_back(closed, ["b"]) == closed


def lettered(letters, unreadable=""):
    series = read_series(np.zeros((len(letters), 8, 8)))
    sections = (
        replace(section, id=letter, problem="damaged" * (letter in unreadable))
        for section, letter in zip(series.sections, letters, strict=True)
    )
    return replace(series, sections=tuple(sections))


def test_after_a_run_gaps_stay_between_their_sections_or_follow_the_first():
    start = arranged("_ab__cd_ef")
    solved = edits.take_solution(start, lettered("abcdef"), "cbdae", {"f": "blank"})
    assert (spelled(solved), solved.aside) == ("_c__bd_ae", {"f": "blank"})


@pytest.mark.parametrize(("found", "places"), [("edab", "edcab"), ("deba", "deba")])
def test_a_run_keeps_the_place_of_a_section_set_aside_only_between_its_neighbours(found, places):
    start = edits.set_aside(arranged("bacde"), [2])
    assert "".join(edits.take_solution(start, lettered("abcde"), found, {}).places) == places


def test_checking_an_order_leaves_gaps_for_all_but_duplicates():
    series = lettered("abcdefg", unreadable="f")
    aside = {"b": "blank", "d": "a copy"}
    checked = edits.take_solution(
        Arrangement.as_read(series), series, "aceg", aside, from_current=True, duplicates={"d"}
    )
    assert (spelled(checked), checked.gaps) == ("a_ce_g", {"b": 1, "f": 4})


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


def test_they_can_be_the_first_import():
    subprocess.run([sys.executable, "-c", "from slide_sequencer import edits"], check=True)
