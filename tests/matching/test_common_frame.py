from dataclasses import replace
from itertools import pairwise

import numpy as np

import slide_sequencer
from slide_sequencer.matching.common_frame import common_frame
from slide_sequencer.matching.series import matching_of
from slide_sequencer.matching.worth import Worth
from slide_sequencer.model import Constraints, Pose, Work
from slide_sequencer.sample import remount, sample_sections


def recovered(mounts):
    """Return each section's mounting followed by its pre-alignment."""
    sections = sample_sections(len(mounts), size=160)
    result = slide_sequencer.open(list(map(remount, sections, mounts)))
    account = matching_of(result, Work()).account(Constraints(), Work())
    evidence, poses = account.evidence, common_frame(account.worth)
    placed = result.arrangement.placed
    return [poses[evidence.index[s]] @ mount for s, mount in zip(placed, mounts, strict=True)]


def test_known_turns_and_flips_are_undone():
    rng = np.random.default_rng(1)
    poses = recovered([Pose(rng.uniform(0, 360), i % 3 == 0) for i in range(16)])
    between = [a @ b.inverse() for a, b in pairwise(poses)]
    assert not any(pose.mirrored for pose in between)
    assert max(abs(pose.angle) for pose in between) < 3


def test_upright_sections_stay_upright():
    poses = recovered([Pose()] * 16)
    assert not any(pose.mirrored for pose in poses)
    assert max(abs(pose.angle) for pose in poses) < 10


def test_a_pose_that_the_search_missed_is_found_through_a_third_section():
    rng, work = np.random.default_rng(0), Work()
    poses = (Pose(rng.uniform(0, 360), bool(at % 2)) for at in range(10))
    opened = slide_sequencer.open(list(map(remount, sample_sections(10, size=128), poses)))
    found = matching_of(opened, work).account(Constraints(), work).exploration
    assert found.revisited(work) is found

    worth, pair = found.worth, np.sort(found.order[4:6])
    [row] = np.flatnonzero((worth.pairs == pair).all(axis=1))
    wrong = worth.comparisons["pose"][[row], :, :3] + np.float32([90, 0, 0])
    comparisons = worth.comparisons.copy()
    comparisons[row] = found.evidence.compare_from(pair[None], wrong, work)[0]
    misled = replace(found, worth=Worth(worth.pairs, comparisons, worth.traits, worth.stains))
    assert misled.worth.detail(*pair) < 0.5 * worth.detail(*pair)
    assert misled.revisited(work).worth.detail(*pair) > 0.9 * worth.detail(*pair)
