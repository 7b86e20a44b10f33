"""What the user does by hand shows at once, and holds when the sections are aligned again."""

from dataclasses import replace

import numpy as np
import pytest

from slide_sequencer.model import InputError, Pose, Transform, edits
from slide_sequencer.ordering import assess, solve
from slide_sequencer.sample import sample_sections

N = 8


@pytest.fixture(scope="module")
def images():
    """With the tissue far from the middle of its image."""
    padding = (0, 0), (0, 120), (0, 0)
    return [np.pad(image, padding, "edge") for image in sample_sections(30, size=128)[10 : 10 + N]]


@pytest.fixture(scope="module", params=[Pose(), Pose(90, True)], ids=["upright", "turned"])
def start(images, case_of, request):
    return assess(case_of(images).arranged(range(N), orientation=request.param))


def poses(result):
    return [result.poses[section] for section in result.arrangement.placed]


def relative(result, a, b):
    return result.poses[a].inverse() @ result.poses[b]


def same(a, b, tolerance=1e-3):
    np.testing.assert_allclose([p.matrix for p in a], [p.matrix for p in b], atol=tolerance)


def adjusted(result, index, **change):
    return result.edited(edits.adjust(result, index, **change))


def in_stack(result, section, points):
    shape = result.series.by_id[section].shape
    return Transform.from_pose(shape, result.poses[section]).forward(points)


@pytest.mark.parametrize("index", [0, 3, N - 1])
@pytest.mark.parametrize("onward", [False, True])
def test_a_correction_moves_one_section_or_all_that_follow(start, index, onward):
    change = Pose(10, False, 3, -7, 1.1).about((5, 6))
    shown = adjusted(
        start, index, shift=(3, -7), degrees=10, scale=1.1, about=(5, 6), onward=onward
    )
    moving = range(index, N if onward else index + 1)
    expected = [change @ pose if at in moving else pose for at, pose in enumerate(poses(start))]
    assert shown.is_stale
    same(poses(shown), expected)
    same(poses(assess(shown)), expected)


@pytest.mark.parametrize("seed", range(4))
def test_each_of_many_corrections_moves_only_what_it_should(start, seed):
    rng, result = np.random.default_rng(seed), start
    for _ in range(25):
        index, degrees, shift = int(rng.integers(N)), rng.normal(0, 9), tuple(rng.normal(0, 5, 2))
        onward = index % 3 == seed % 3
        moving, change = range(index, N if onward else index + 1), Pose(degrees, False, *shift)
        expected = [
            change @ pose if at in moving else pose for at, pose in enumerate(poses(result))
        ]
        result = adjusted(result, index, shift=shift, degrees=degrees, about=(0, 0), onward=onward)
        same(poses(result), expected)
        same(poses(assess(result)), expected)


def test_a_correction_can_be_passed_on_afterwards(start):
    alone = assess(adjusted(start, 3, shift=(0, 9)))
    same(
        poses(assess(adjusted(alone, 3, onward=True))),
        poses(adjusted(start, 3, shift=(0, 9), onward=True)),
    )


@pytest.mark.parametrize("onward", [False, True])
def test_a_correction_survives_runs_reversal_and_the_loss_of_a_neighbour(start, onward):
    ids = start.arrangement.placed
    placed = adjusted(start, 4, shift=(12, 0), degrees=25, onward=onward)
    turned_over = assess(placed.edited(edits.reverse(placed.arrangement)))
    for later in (solve(placed), turned_over):
        same([relative(later, ids[3], ids[4])], [relative(placed, ids[3], ids[4])])
        same([relative(later, ids[4], ids[6])], [relative(placed, ids[4], ids[6])], 1.5)
    without = assess(placed.edited(edits.set_aside(placed.arrangement, [3])))
    same([relative(without, ids[2], ids[4])], [relative(placed, ids[2], ids[4])], 1.5)
    same(poses(assess(placed.edited(edits.reset_pose(placed.arrangement, [4])))), poses(start))


@pytest.mark.parametrize("placed", [False, True])
def test_turning_and_mirroring_keep_the_tissue_on_its_neighbours(start, placed):
    section, tissue = start.arrangement.placed[3], (64, 64)
    result = adjusted(start, 4, degrees=3)
    result = adjusted(result, 3, shift=(2, 0)) if placed else result
    turned = result.edited(edits.turn(result.arrangement, 180, [3], shown=result.aligned_pose))
    flipped = result.edited(edits.mirror(result.arrangement, [3], shown=result.aligned_pose))
    for after in (turned, assess(turned), flipped, assess(flipped)):
        swing = in_stack(after, section, tissue) - in_stack(result, section, tissue)
        assert np.hypot(*swing) < 20  # About the middle of the image, it is 120.
        same(
            [relative(after, *start.arrangement.placed[4:6])],
            [relative(result, *start.arrangement.placed[4:6])],
            1.5,
        )
    assert np.cos(
        np.radians(assess(turned).poses[section].angle - result.poses[section].angle)
    ) == pytest.approx(-1)
    assert assess(flipped).poses[section].mirrored != result.poses[section].mirrored


@pytest.mark.parametrize("as_scanned", [False, True])
def test_the_reference_stays_and_the_others_come_to_it(start, as_scanned):
    ids, shown = start.arrangement.placed, None if as_scanned else start.aligned_pose
    locked = start.edited(edits.lock(start.arrangement, 2, shown=shown))
    held = start.arrangement.orientation if as_scanned else start.poses[ids[2]]
    shorter = locked.edited(edits.set_aside(locked.arrangement, [6, 7]))
    for later in (
        locked,
        solve(locked),
        assess(shorter),
        assess(adjusted(locked, 1, degrees=9, onward=True)),
    ):
        same([later.poses[ids[2]]], [held])
        same([relative(later, ids[2], ids[3])], [relative(start, ids[2], ids[3])], 1)
    with pytest.raises(InputError, match="Section 3 is locked"):
        edits.adjust(locked, 2, degrees=1)
    with pytest.raises(InputError, match="Section 3 is locked"):
        edits.turn(locked.arrangement, 90, [1, 2])


@pytest.mark.parametrize("truth", [Pose(140, False, 5, -30), Pose(-20, True, 0, 8)])
def test_three_landmarks_overrule_the_images(start, truth):
    a, b = start.arrangement.placed[3:5]
    in_b = np.array([(50.0, 110), (75, 120), (55, 150)])
    in_a = Transform.from_pose((128, 248), truth).forward(in_b) + np.array([63.5, 123.5])
    result = start
    for count, (first, second) in enumerate(zip(in_a, in_b, strict=True)):
        if count:
            same(poses(assess(result)), poses(start))
        result = result.edited(edits.add_landmark(result, (4, second), (3, first)))
    np.testing.assert_allclose(result.landmarks(a, b), np.stack([in_a, in_b], axis=1))
    for later in (assess(result), solve(result)):
        np.testing.assert_allclose(in_stack(later, a, in_a), in_stack(later, b, in_b), atol=0.5)
    arrangement = result.arrangement
    assert edits.remove_landmarks(arrangement, arrangement.landmarks) == start.arrangement


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda r: edits.adjust(r, N), "no section at position 9"),
        (lambda r: edits.adjust(r, 1, scale=0), "scaled by 0.1 to 10"),
        (lambda r: edits.adjust(r, 1, degrees=np.nan), "finite"),
        (lambda r: edits.adjust(replace(r, poses={}), 1), "not been aligned"),
        (lambda r: edits.add_landmark(r, (1, (0, 0)), (3, (0, 0))), "not neighbours"),
        (lambda r: edits.add_landmark(r, (1, (0, 0)), (2, (128, 0))), "outside section 3"),
    ],
)
def test_what_cannot_be_done_is_refused(start, edit, message):
    with pytest.raises(InputError, match=message):
        edit(start)
