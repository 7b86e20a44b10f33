"""Lay all canvases on each other, whatever their order."""

from heapq import heappop, heappush

import numpy as np

from slide_sequencer.matching.comparing import SAME_POSE
from slide_sequencer.matching.pose_search import FACE_DOWN, FACE_UP
from slide_sequencer.matching.worth import Worth
from slide_sequencer.model import Array, Pose


def common_frame(worth: Worth) -> list[Pose]:
    """Return a pose for each canvas, chained along the compared pairs that agree best.

    Shifts are in canvas pixels, with a median of 0.
    """
    count, pairs = len(worth.traits), worth.pairs.tolist()
    fits = np.nanmax(worth.comparisons["agreement"], axis=1).tolist()
    links: list[list[tuple[float, int, int, int]]] = [[] for _ in range(count)]
    for row, (i, j) in enumerate(pairs):
        links[i].append((-fits[row], row, i, j))
        links[j].append((-fits[row], row, j, i))
    placed: dict[int, Pose] = {}
    for root in range(count):  # Each group of sections hangs from its first, as that lies.
        waiting = [] if root in placed else sorted(links[root])
        placed.setdefault(root, Pose())
        while waiting:
            _, row, parent, i = heappop(waiting)
            if i not in placed:
                found = worth.comparisons[row]
                way = int(np.nanargmax(found["agreement"]))
                angle, down, across, _ = found["pose"][way].tolist()
                step = Pose(angle, way == FACE_DOWN, down, across)
                placed[i] = placed[parent] @ (step if parent < i else step.inverse())
                for link in links[i]:
                    heappush(waiting, link)
    poses = [placed[i] for i in range(count)]
    down, across = np.median([(pose.shift_y, pose.shift_x) for pose in poses], axis=0)
    return [Pose(shift_y=-down, shift_x=-across) @ pose for pose in poses]


def untried_poses(worth: Worth, rows: Array) -> tuple[Array, Array]:
    """Find the compared pairs that lie otherwise in the common frame than in any pose tried.

    Where dirt or a tear misled the search, a third section often fits on both.

    Returns
    -------
    rows : (K,) int array
        Those among the given rows of `worth.pairs`.
    starts : (K, 3, 3) array
        Their poses in the frame, rounded, as `measure` takes them.
    """
    matrices = np.array([pose.matrix for pose in common_frame(worth)])
    steps = np.linalg.solve(*matrices[worth.pairs[rows].T])
    face_down = np.linalg.det(steps) < 0
    angles = np.degrees(np.arctan2(steps[:, 1, 0], steps[:, 0, 0]))
    poses = np.column_stack([angles, steps[:, :2, 2]]).round()
    found = worth.comparisons[rows]
    apart = np.abs((found["pose"][..., :3] - poses[:, None] + 180) % 360 - 180).max(axis=2)
    same_face = (np.arange(3) == FACE_DOWN) == face_down[:, None]
    new = ~(same_face & (apart < SAME_POSE) & ~np.isnan(found["agreement"])).any(axis=1)
    starts = np.full((len(rows), 3, 3), np.nan, "f4")
    starts[np.arange(len(rows)), np.where(face_down, FACE_DOWN, FACE_UP)] = poses
    return rows[new], starts[new]
