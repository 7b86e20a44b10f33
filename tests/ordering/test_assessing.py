import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from slide_sequencer.model import HandPose, Pose, edits, join_of
from slide_sequencer.ordering import assess, place, solve
from slide_sequencer.sample import remount

ALL = list(range(30))


def test_the_joins_that_a_wrong_move_makes_are_doubtful(case):
    moved = assess(case.arranged([*ALL[:5], *ALL[6:20], 5, *ALL[20:]]))
    assert case.joins(moved, lambda score: score.confidence <= 0.5) == [(4, 6), (5, 19), (5, 20)]
    assert case.joins(moved, lambda score: score.hint) == []


def test_a_gap_is_hinted_until_it_is_inserted(case):
    hinted = assess(case.arranged([*ALL[:12], *ALL[15:]]))
    assert case.joins(hinted, lambda score: score.hint == "gap") == [(11, 15)]
    inserted = assess(case.arranged([*ALL[:12], None, *ALL[15:]]))
    assert case.joins(inserted, lambda score: score.hint) == []


@pytest.mark.parametrize("block", [range(8, 12), range(12, 18), range(12), range(12, 27)])
def test_a_gap_keeps_its_hint_when_a_block_beside_it_is_reversed(case, block):
    start = case.arranged([*ALL[:12], *ALL[15:]])
    turned = assess(start.edited(edits.reverse(start.arrangement, block)))
    assert turned.scores[turned.arrangement.joins[11]].hint == "gap"


@pytest.mark.parametrize("pose", [None, Pose(20, False, 3, -2)])
def test_a_section_scanned_twice_is_flagged(sections, case_of, pose):
    case = case_of([*sections, remount(sections[9], pose) if pose else sections[9]])
    solved = solve(case.result)
    assert case.joins(solved, lambda s: s.hint == "duplicate" and s.doubtful) == [(9, 30)]


def test_face_down_sections_are_found(remounted):
    case, poses = remounted
    assessed = assess(case.arranged(ALL))
    assert [assessed.poses[case.id[rank]].mirrored for rank in ALL] == [p.mirrored for p in poses]


def test_known_poses_are_undone_without_drift(case_of):
    # The sample's folds wind along z, which alignment must take for a twist; this tissue's do not.
    rng = np.random.default_rng(0)
    count, side = 60, 160
    noise = rng.normal(size=(count, side, side))
    texture = 14 * gaussian_filter(noise, 1.5) + 90 * gaussian_filter(noise, (8, 5, 5))
    z, y, x = np.ogrid[-0.7 : 0.7 : count * 1j, -1 : 1 : side * 1j, -1 : 1 : side * 1j]
    tissue = gaussian_filter(1.0 * (z**2 + (y / 0.6) ** 2 + (x / 0.75) ** 2 < 1), (0, 1, 1))
    images = np.clip(240 - tissue * (110 + 30 * texture), 0, 255).astype(np.uint8)
    poses = [
        Pose(rng.uniform(-180, 180), at % 3 == 1, *rng.uniform(-8, 8, 2)) for at in range(count)
    ]
    case = case_of(list(map(remount, images, poses)))
    assessed = assess(case.arranged(range(count)))
    laid = [assessed.poses[case.id[rank]] @ pose for rank, pose in enumerate(poses)]
    # The stack as a whole may lie in any pose.
    whole = Pose.from_matrix(np.mean([pose.matrix for pose in laid], axis=0))
    errors = [whole.inverse() @ pose for pose in laid]
    assert not any(error.mirrored for error in errors)
    assert max(abs(error.angle) for error in errors) < 1
    assert max(np.hypot(error.shift_y, error.shift_x) for error in errors) < 0.01 * side


def test_symmetric_sections_are_not_turned_over(sections, case_of):
    rng = np.random.default_rng(0)
    symmetric = [np.hstack([image[:, :80], image[:, 79::-1]]) for image in sections[5:25]]
    noisy = [np.clip(rng.normal(image, 4), 0, 255).astype(np.uint8) for image in symmetric]
    solved = solve(case_of(noisy).result)
    assert not any(pose.mirrored for pose in solved.poses.values())
    assert len(solved.unsure_faces) == 20
    assert "too symmetric" in solved.run.notes[0]


def test_hand_poses_and_the_orientation_survive_a_run(case):
    hand = {case.id[3]: HandPose(angle=40), case.id[8]: HandPose(mirrored=True)}
    solved = solve(case.arranged(ALL, hand_poses=hand, orientation=Pose(90)))
    assert solved.poses[case.id[3]].angle == pytest.approx(130)
    assert solved.poses[case.id[4]].angle == pytest.approx(90, abs=5)
    assert [rank for rank in ALL if solved.poses[case.id[rank]].mirrored] == [8]


def test_late_sections_fill_their_gap_and_disturb_nothing(case):
    late = [case.id[rank] for rank in (13, 0, 12)]
    start = [1, 3, 2, *ALL[4:12], None, *ALL[14:]]
    placed = place(case.arranged(start, aside=dict.fromkeys(late, "new")), late)
    assert case.ranks(placed) == [0, 1, 3, 2, *ALL[4:]]
    assert not placed.arrangement.aside


def test_a_late_section_breaks_no_confirmed_join(case):
    confirmed = frozenset([join_of(case.id[9], case.id[11])])
    start = case.arranged([*ALL[:10], *ALL[11:]], aside={case.id[10]: "new"}, confirmed=confirmed)
    placed = place(start, [case.id[10]])
    assert placed.arrangement.confirmed == confirmed
    assert case.ranks(placed).index(10) in (9, 11)
