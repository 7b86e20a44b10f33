import gc
import weakref
from dataclasses import replace
from itertools import pairwise

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from skimage import data

from slide_sequencer.model import Cancelled, InputError, MaskEdit, MaskSettings, Work, join_of
from slide_sequencer.ordering import solve
from slide_sequencer.ordering.assessing import NO_SERIES, SORTED_BY_STAIN
from slide_sequencer.sample import sample_sections
from slide_sequencer.solvers import SOLVERS

ALL = list(range(30))


def doubtful(score):
    return score.doubtful


def test_a_remounted_series_is_ordered_with_few_doubts(remounted):
    case, _ = remounted
    solved = solve(case.result)
    assert case.either_way(solved) == ALL
    assert len(case.joins(solved, doubtful)) <= 2


def test_the_result_does_not_depend_on_the_shuffle(sections, case_of):
    outcomes = []
    for seed in (1, 2):
        case = case_of(sections[::3], np.random.default_rng(seed).permutation(10))
        solved = solve(case.result)
        scores = {frozenset(map(case.rank.get, j)): s.confidence for j, s in solved.scores.items()}
        poses = [solved.poses[case.id[rank]].matrix for rank in range(10)]
        outcomes.append((case.either_way(solved), scores, np.array(poses)))
    assert outcomes[0][:2] == outcomes[1][:2]
    np.testing.assert_allclose(outcomes[0][2], outcomes[1][2], atol=1e-6)


@pytest.mark.parametrize("step", [1, -1])
def test_the_direction_is_that_of_the_input(case, step):
    assert case.ranks(solve(case.arranged([*ALL[3:], 0, 1, 2][::step]))) == ALL[::step]


@pytest.mark.parametrize("count", [1, 2, 3, 4])
@pytest.mark.parametrize("solver", SOLVERS)
def test_a_few_sections_are_ordered(sections, case_of, count, solver):
    case = case_of(sections[10 : 10 + count])
    solved = solve(case.result, solver)
    assert sorted(case.ranks(solved)) == ALL[:count]
    assert (len(solved.scores), len(solved.poses)) == (count - 1, count)


@pytest.mark.parametrize("solver", SOLVERS)
def test_every_solver_keeps_what_the_user_decided(case, solver):
    forced = join_of(case.id[4], case.id[20])
    start = case.arranged(
        [7, 4, None, 20, *(rank for rank in ALL if rank not in (4, 7, 20, 25))],
        aside={case.id[25]: "ruined"},
        confirmed=frozenset([forced]),
        first=case.id[7],
    )
    solved = solve(start, solver)
    ranks = case.ranks(solved)
    assert ranks[0] == 7
    assert {*ranks[ranks.index(None) - 1 :][:3]} == {4, None, 20}
    assert solved.arrangement.confirmed == {forced}
    assert solved.arrangement.aside == {case.id[25]: "ruined"}


def test_a_pinned_last_section_sets_the_direction(case):
    assert case.ranks(solve(case.arranged([*ALL[1:], 0], last=case.id[0]))) == ALL[::-1]


def test_blank_and_foreign_images_are_set_aside_until_brought_back(sections, case_of):
    rng = np.random.default_rng(0)
    glass = [rng.normal(240, 1, (160, 160, 3)).astype(np.uint8) for _ in range(2)]
    foreign = cv2.resize(data.astronaut(), (160, 160), interpolation=cv2.INTER_AREA)
    case = case_of([*sections, *glass, np.full_like(foreign, 255), foreign])
    solved = solve(case.result)
    reasons = {case.rank[s]: why.split(":")[0] for s, why in solved.arrangement.aside.items()}
    assert reasons == {30: "blank", 31: "blank", 32: "blank", 33: "foreign"}
    assert case.either_way(solved) == ALL

    kept = solve(case.arranged(range(34), kept=frozenset([case.id[33]])))
    assert 33 in case.ranks(kept)
    assert any(33 in join for join in case.joins(kept, doubtful))


def test_only_blank_images_support_no_order(case_of):
    solved = solve(
        case_of([np.full((50, 50), level, np.uint8) for level in (0, 9, 200, 255)]).result
    )
    assert solved.run.notes == (NO_SERIES,)
    assert all(score.doubtful and 0 <= score.confidence <= 1 for score in solved.scores.values())


def test_unrelated_images_support_no_order(case_of):
    names = [
        "astronaut",
        "brick",
        "camera",
        "chelsea",
        "coffee",
        "coins",
        "grass",
        "gravel",
        "moon",
        "page",
        "text",
    ]
    images = [cv2.resize(getattr(data, name)(), (160, 160), interpolation=3) for name in names]
    solved = solve(case_of(images).result)
    assert NO_SERIES in solved.run.notes
    assert all(map(doubtful, solved.scores.values()))


def test_two_specimens_are_two_runs_with_a_doubt_between(sections, case_of):
    case = case_of([*sections, *sample_sections(24, size=160, rng=5)])
    solved = solve(case.result)
    ranks = case.ranks(solved)
    [leap] = [tuple(sorted(pair)) for pair in pairwise(ranks) if abs(np.diff(pair)) > 1] or [
        (29, 30)
    ]
    assert leap[0] < 30 <= leap[1]
    assert leap in case.joins(solved, doubtful)


def other_stain(outline, inside):
    """Brown structures that have nothing to do with those of `outline`, on its tissue."""
    tissue = cv2.GaussianBlur((outline.min(axis=2) < 215).astype("f4"), (0, 0), 1.5) > 0.5
    tissue = cv2.morphologyEx(tissue.astype("u1"), cv2.MORPH_CLOSE, np.ones((7, 7)))
    structures = cv2.resize(inside[45:115, 45:115, 1], outline.shape[:2]) / 255
    density = cv2.GaussianBlur(tissue * (0.25 + structures) * 0.7, (0, 0), 0.7)
    return (245 * np.exp(-density[..., None] * [0.5, 1.1, 1.8])).astype(np.uint8)


def test_alternating_stains_of_different_structures_interleave(sections, case_of):
    others = sample_sections(60, size=160, rng=3)[15:]
    images = [other_stain(s, others[at]) if at % 2 else s for at, s in enumerate(sections)]
    case = case_of(images)
    assert case.either_way(solve(case.result)) == ALL


def test_an_order_that_only_sorts_by_stain_is_flagged(sections, case_of):
    others = sample_sections(60, size=160, rng=3)[15:]
    case = case_of([*sections[:15], *map(other_stain, sections[15:], others)])
    solved = solve(case.result)
    assert SORTED_BY_STAIN in solved.run.notes
    assert any(a < 15 <= b for a, b in case.joins(solved, doubtful))


def test_painted_out_control_tissue_is_ignored(sections, case_of):
    controls = np.random.default_rng(2).permutation(sample_sections(30, size=160, rng=4))
    case = case_of([np.hstack(pair) for pair in zip(sections, controls, strict=True)])
    edit = MaskEdit.from_strokes(np.array([[0, -1]]))
    painted = replace(case.result.arrangement, masks=dict.fromkeys(case.rank, edit))
    assert case.either_way(solve(case.result)) != ALL
    assert case.either_way(solve(replace(case.result, arrangement=painted))) == ALL


def test_thin_cuts_in_misleading_outlines_are_ordered_by_their_middle(case_of):
    rng = np.random.default_rng(0)
    cells = np.array(
        [cv2.GaussianBlur(plane, (0, 0), 2) for plane in rng.normal(size=(40, 640, 640))]
    )
    rows, columns = np.indices((640, 640)) - 320
    radius, angle = np.hypot(rows, columns), np.arctan2(rows, columns)
    images = []
    for at in range(12):
        tissue = 150 + 40 * np.sin(radius / 9 + np.sin(angle) + np.cos(2 * angle + 1)) * (
            radius < 200
        )
        tissue += 15 * cells[at : at + 28].sum(axis=0) * (radius < 200)
        rim = 270 + sum(15 * np.cos(k * angle + rng.uniform(0, 7)) for k in (3, 5, 8))
        images.append(np.clip(tissue * (radius < rim), 0, 255).astype(np.uint8))
    case = case_of(images)
    assert case.either_way(solve(case.result)) == ALL[:12]


def test_checking_keeps_a_right_order(case):
    checked = solve(case.arranged(ALL), from_current=True)
    assert (case.ranks(checked), checked.run.moves) == (ALL, ())


def test_checking_lists_what_moved_and_why(case):
    checked = solve(case.arranged([*ALL[:5], *ALL[6:20], 5, *ALL[20:]]), from_current=True)
    assert case.ranks(checked) == ALL
    [move] = checked.run.moves
    assert (case.rank[move.section], move.before, move.after) == (5, 20, 6)
    assert checked.series.by_id[case.id[4]].name in move.reason


def test_solving_again_measures_nothing_again(case):
    solved = solve(case.result)
    confirmed = replace(solved.arrangement, confirmed=frozenset(solved.arrangement.joins[:3]))
    steps = []
    solve(replace(solved, arrangement=confirmed), work=Work(progress=lambda *a: steps.append(a)))
    assert steps == []


def test_a_cancelled_run_does_no_harm_to_the_next(sections, case_of):
    def cancel(step, done, total):
        if step == "Comparing" and done:
            raise Cancelled

    case = case_of(sections[:12])
    with pytest.raises(Cancelled):
        solve(case.result, work=Work(progress=cancel))
    assert case.either_way(solve(case.result)) == ALL[:12]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"parameters": {"size": 3}}, "match: size"),
        ({"solver": "som", "from_current": True}, "Only the solver match"),
    ],
)
def test_bad_options_are_named(case, arguments, message):
    with pytest.raises(InputError, match=message):
        solve(case.result, **arguments)


def test_too_many_sections_are_refused_before_any_is_read(case, monkeypatch):
    monkeypatch.setattr("slide_sequencer.matching.series.MAX_ORDERED", 29)
    steps = []
    with pytest.raises(InputError, match=r"30 sections\. At most 29"):
        solve(case.result, work=Work(progress=lambda *step: steps.append(step)))
    assert steps == []


def test_nothing_keeps_the_sections_of_a_series_that_is_gone(sections, case_of):
    case = case_of(sections[:5])
    section = weakref.ref(solve(case.result).sections[0])
    del case
    gc.collect()
    assert section() is None


@settings(max_examples=25)
@given(st.data())
def test_any_few_images_and_decisions_give_a_whole_order(sections, case_of, data):
    odd = [np.zeros((1, 1)), np.full((40, 40), np.nan), np.eye(3, 300), np.eye(50, dtype="u1")]
    kinds = [*sections[4:14], *(255 - image for image in sections[5:13]), *odd]
    picks = data.draw(st.lists(st.integers(0, len(kinds) - 1), min_size=2, max_size=12))
    case = case_of([kinds[pick] for pick in picks])
    order = case.result.arrangement.placed
    arrangement = replace(
        case.result.arrangement,
        confirmed=data.draw(st.frozensets(st.sampled_from(case.result.arrangement.joins))),
        first=data.draw(st.sampled_from([None, order[0]])),
        last=data.draw(st.sampled_from([None, order[-1]])),
        stains=data.draw(st.dictionaries(st.sampled_from(order), st.sampled_from("abc"))),
    )
    start = replace(case.result, arrangement=arrangement)
    solved = solve(start, from_current=data.draw(st.booleans()))
    assert sorted([*solved.arrangement.placed, *solved.arrangement.aside]) == sorted(order)
    assert solved.arrangement.confirmed == arrangement.confirmed
    assert (solved.arrangement.first, solved.arrangement.last) == (
        arrangement.first,
        arrangement.last,
    )
    assert all(0 <= score.confidence <= 1 for score in solved.scores.values())
    assert np.isfinite([pose.matrix for pose in solved.poses.values()]).all()


@pytest.mark.parametrize("polarity", ["outlined", "everywhere"])
def test_a_mask_setting_changes_neither_order_nor_scores(case, polarity):
    masked = replace(case.result.settings, mask=MaskSettings(polarity))
    plain, other = solve(case.result), solve(replace(case.result, settings=masked))
    assert (other.arrangement, other.scores) == (plain.arrangement, plain.scores)
