"""The bounds on saved values. They only catch what cannot be meant."""

from slide_sequencer.model import InputError, Pose

#: Of lengths in micrometres, and of factors between pixel sizes.
SIZES = 1e-6, 1e6
#: Of the scale of a pose.
SCALES = 1e-3, 1e3
#: No angle, shift, position or count comes near this.
MOST = 1e7


def check_sizes(**sizes: float | None) -> None:
    """Raise `InputError` for a calibration that is given, and could not be saved and read again."""
    for name, size in sizes.items():
        if size is not None and not SIZES[0] <= size <= SIZES[1]:
            name = name.replace("_", " ")
            raise InputError(f"The {name} is {size}; it must be above 0 and at most a million.")
    if (interval := sizes.get("interval")) and interval % 1:
        raise InputError(f"The interval is {interval}; it must be a whole number.")


def is_plausible(pose: Pose) -> bool:
    """Whether a pose is within the bounds."""
    reach = abs(pose.angle) + abs(pose.shift_y) + abs(pose.shift_x)
    return reach < MOST and SCALES[0] <= pose.scale <= SCALES[1]
