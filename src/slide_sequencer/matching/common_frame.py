"""Lay all canvases on each other, whatever their order."""

import numpy as np

from slide_sequencer.matching.pose_search import FACE_DOWN
from slide_sequencer.matching.worth import Worth
from slide_sequencer.model import Pose


def common_frame(worth: Worth) -> list[Pose]:
    """Return a pose for each canvas, chained along the compared pairs that agree best.

    Shifts are in canvas pixels, with a median of 0.
    """
    from scipy.sparse import coo_array, csgraph  # slow to load, and seldom needed

    count, comparisons = len(worth.traits), worth.comparisons
    # One more node is a dear last resort, from which each group of sections hangs as it lies.
    edges = np.array([*worth.pairs, *((i, count) for i in range(count))], np.int32)
    costs = np.r_[4 - np.nanmax(comparisons["agreement"], axis=1), np.full(count, 9)]
    tree = csgraph.minimum_spanning_tree(coo_array((costs, tuple(edges.T)), (count + 1,) * 2))
    reached, parents = csgraph.breadth_first_order(tree, count, directed=False)
    rows = {(i, j): at for at, (i, j) in enumerate(worth.pairs.tolist())}
    poses = [Pose()] * count
    for i, parent in zip(reached[1:].tolist(), parents[reached[1:]].tolist(), strict=True):
        if parent < count:
            found = comparisons[rows[min(i, parent), max(i, parent)]]
            way = int(np.nanargmax(found["agreement"]))
            angle, down, across, _ = found["pose"][way].tolist()
            step = Pose(angle, way == FACE_DOWN, down, across)
            poses[i] = poses[parent] @ (step if parent < i else step.inverse())
    down, across = np.median([(pose.shift_y, pose.shift_x) for pose in poses], axis=0)
    return [Pose(shift_y=-down, shift_x=-across) @ pose for pose in poses]
