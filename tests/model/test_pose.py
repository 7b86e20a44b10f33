import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from slide_sequencer.model import Pose

poses = st.builds(Pose, st.floats(-180, 180), st.booleans(), st.floats(-99, 99), st.floats(-99, 99))


def test_a_pose_mirrors_then_turns_anticlockwise_then_shifts():
    right = [0, 1, 1]
    np.testing.assert_allclose(Pose(90).matrix @ right, [-1, 0, 1], atol=1e-12)
    np.testing.assert_allclose(Pose(90, True, 10, 20).matrix @ right, [11, 20, 1])


@given(poses, poses)
def test_poses_compose_and_invert(a, b):
    np.testing.assert_allclose((a @ b @ b.inverse()).matrix, a.matrix, atol=1e-9)
