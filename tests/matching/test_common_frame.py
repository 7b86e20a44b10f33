from itertools import pairwise

import numpy as np

import slide_sequencer
from slide_sequencer.matching.common_frame import common_frame
from slide_sequencer.matching.series import matching_of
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
