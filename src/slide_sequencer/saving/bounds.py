"""The bounds on saved values. They only catch what cannot be meant."""

from slide_sequencer.model import Pose

#: Of lengths in micrometres, and of factors between pixel sizes.
SIZES = 1e-6, 1e6
#: Of the scale of a pose.
SCALES = 1e-3, 1e3
#: No angle, shift, position or count comes near this.
MOST = 1e7


def is_plausible(pose: Pose) -> bool:
    """Whether a pose is within the bounds."""
    reach = abs(pose.angle) + abs(pose.shift_y) + abs(pose.shift_x)
    return reach < MOST and SCALES[0] <= pose.scale <= SCALES[1]
