from itertools import islice

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from slide_sequencer.model import Arrangement, InputError, edits, join_of
from slide_sequencer.ordering import assess, check, proposals, repairs
from slide_sequencer.ordering.changes import describe, steps_towards

ALL = list(range(30))
MISTAKES = [
    ([*ALL[11::-1], *ALL[12:]], 11, "Reverse 1–12"),
    ([*ALL[:8], *ALL[15:7:-1], *ALL[16:]], 7, "Reverse 9–16"),
    ([*ALL[:8], *ALL[13:25], *ALL[8:13], *ALL[25:]], 19, "Move 21–25 after 8"),
    ([*ALL[:8], *ALL[13:25], *ALL[12:7:-1], *ALL[25:]], 7, "Move 21–25 after 8, reversed"),
    ([*ALL[:9], 10, 9, *ALL[11:]], 8, "Swap 10 and 11"),
    ([*ALL[:5], 20, *ALL[6:20], 5, *ALL[21:]], 20, "Swap 6 and 21"),
    ([*ALL[1:20], 0, *ALL[20:]], 18, "Move 20 to the start"),
    ([*ALL[:14], *ALL[15:21], 14, *ALL[21:]], 20, "Move 21 after 14"),
    ([*ALL[:3], 29, *ALL[3:29]], 3, "Move 4 after 30"),
]


@pytest.mark.parametrize(("ranks", "index", "text"), MISTAKES)
def test_the_first_repair_mends_a_mistake_of_any_kind(case, ranks, index, text):
    result = case.arranged(ranks)
    best, *others = repairs(result, index)
    assert (best.text, case.ranks(result.edited(best.arrangement))) == (text, ALL)
    assert [other.text for other in others if other.join] == []
    assert best.score.confidence > 0.9
    assert best.accepted.confirmed == {best.join}


@pytest.mark.parametrize("ranks", [ALL, MISTAKES[2][0]])
def test_a_repair_is_as_likely_as_its_join_is_afterwards(case, ranks):
    result = assess(case.arranged(ranks))
    offers = repairs(result, 19, unlikely=True)
    assert len(offers) > 3
    for offer in offers:
        after = assess(result.edited(offer.arrangement))
        assert after.scores[offer.join] == offer.score
        assert result.arrangement.joins[19] not in after.scores
        assert all(result.scores.get(join, score) == score for join, score in after.scores.items())


def test_a_sure_join_is_offered_nothing_unless_asked(case):
    assert repairs(case.arranged(ALL), 10) == []
    unlikely = repairs(case.arranged(ALL), 10, unlikely=True)
    assert max(offer.score.confidence for offer in unlikely) < 0.05


def test_no_repair_breaks_a_confirmed_join_or_a_pin(case):
    confirmed = frozenset([join_of(case.id[8], case.id[16])])
    ranks = [3, *ALL[:3], *ALL[4:8], *ALL[15:7:-1], *ALL[16:]]
    result = case.arranged(ranks, confirmed=confirmed, first=case.id[3])
    offers = [offer for index in (0, 7) for offer in repairs(result, index, unlikely=True)]
    assert offers
    assert all(offer.arrangement.confirmed >= confirmed for offer in offers)
    assert {offer.arrangement.first for offer in offers} == {case.id[3]}
    assert repairs(result, 15, unlikely=True) == []


def test_gaps_count_as_positions_and_stay_in_their_block(case):
    result = case.arranged([None, 3, 2, None, 1, 0, *ALL[4:]])
    best = repairs(result, 5)[0]
    assert best.text == "Reverse 2–6"
    assert case.ranks(result.edited(best.arrangement)) == [None, 0, 1, None, *ALL[2:]]


@pytest.mark.parametrize("index", [-1, 3, 30, 31])
def test_a_place_without_a_join_is_refused(case, index):
    with pytest.raises(InputError, match=f"No join follows position {index + 1}"):
        repairs(case.arranged([*ALL[:3], None, *ALL[3:]]), index)


def test_a_hint_is_offered_its_answer(case, case_of, sections):
    result = case.arranged([*ALL[:12], *ALL[15:]])
    gap = repairs(result, 11)[-1]
    assert gap.text == "Insert a gap after 12"
    assert case.ranks(result.edited(gap.accepted)) == [*ALL[:12], None, *ALL[15:]]
    twice = case_of([*sections, sections[9]])
    result = twice.arranged([*ALL[:10], 30, *ALL[10:]])
    second = repairs(result, 9)[-1]
    assert second.text == "Set 11 aside as a duplicate"
    assert twice.ranks(result.edited(second.accepted)) == ALL


def test_a_repair_leaves_the_hint_of_its_join_open(case):
    best = repairs(case.arranged([*ALL[11::-1], *ALL[15:]]), 11)[0]
    assert (best.text, best.score.hint) == ("Reverse 1–12", "gap")
    assert not best.accepted.confirmed


def test_a_check_moves_nothing_and_proposes_each_change(case_of, sections):
    case = case_of([*sections, np.full_like(sections[0], 240)])
    ranks = [0, 1, 22, *ALL[2:8], 10, 9, 8, *ALL[11:22], *ALL[23:26], 30, *ALL[26:]]
    unmoved, checked = check(case.arranged(ranks))
    assert (case.ranks(unmoved), unmoved.run.moves) == (ranks, ())
    blank, move, swap = proposals(unmoved, checked)
    assert blank.text.startswith("Set 27 aside (blank")
    assert (move.text, swap.text) == ("Move 3 after 23", "Reverse 10–12")
    left = proposals(unmoved.edited(move.accepted), checked)
    assert [each.text for each in left][1:] == ["Reverse 9–11"]


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.integers(3, 12).flatmap(lambda count: st.permutations(range(count))))
def test_the_steps_lead_to_any_order_and_each_is_said_rightly(ranks):
    ranks = np.array(ranks)
    for _ in range(3 * len(ranks)):
        arrangement = Arrangement(tuple(map(str, ranks)))
        for origins in steps_towards(ranks):
            made = describe(arrangement, range(len(ranks)), origins).arrangement
            assert made.order == tuple(map(str, ranks[origins]))
        for origins in islice(steps_towards(ranks), 1):
            ranks = ranks[origins]
    assert (np.abs(np.diff(ranks)) == 1).all()


@pytest.mark.parametrize(
    "edit",
    [
        lambda a, index: edits.move(a, [index], 0),
        lambda a, index: edits.move(a, [0], 2 * index),
        lambda a, index: edits.reverse(a, [0, index]),
        lambda a, index: edits.set_aside(a, [index]),
        lambda a, index: edits.insert_gap(a, 2 * index),
        lambda a, index: edits.bring_back(a, [], 2 * index),
        lambda a, index: edits.mirror(a, [index]),
        lambda a, index: edits.set_stain(a, [index], "Nissl"),
        edits.pin_first,
        edits.pin_last,
    ],
)
@pytest.mark.parametrize("index", [-1, 3])
def test_an_edit_refuses_an_index_outside_the_order(edit, index):
    with pytest.raises(InputError, match="outside the order"):
        edit(Arrangement(("a", "b", "c")), index)
