"""Score the joins of an arrangement and align its sections."""

from dataclasses import replace
from itertools import pairwise

from slide_sequencer.evidence import Evidence
from slide_sequencer.model import JoinScore, Pose, Result, Work, join_of


def assess(result: Result, *, work: Work | None = None) -> Result:
    """Return the result with scores and poses for its arrangement as it is."""
    evidence = Evidence(result, work=work)
    order = [evidence.index[s] for s in result.arrangement.placed if s in evidence.index]
    pairs = list(pairwise(order))
    chain, scores = [Pose()], {}
    for (i, j), step in zip(pairs, evidence.poses(pairs), strict=True):
        chain.append(chain[-1] @ step)
        confidence = min(1.0, max(0.0, float(evidence.coarse[i, j])))
        join = join_of(evidence.sections[i].id, evidence.sections[j].id)
        scores[join] = JoinScore(confidence, confidence < 0.6)
    poses = {}
    for i, pose in zip(order, chain, strict=False):
        frame, section = evidence.frames[i], evidence.sections[i]
        scale = result.series.scale(section)
        unit = frame.span * scale / 192
        row, column, _ = frame.survey.extent
        centring = Pose(
            0, False, (section.shape[0] / 2 - row) * scale, (section.shape[1] / 2 - column) * scale
        )
        pose = replace(pose, shift_y=pose.shift_y * unit, shift_x=pose.shift_x * unit)
        poses[section.id] = result.arrangement.orientation @ pose @ centring
    return replace(result, scores=scores, poses=poses)
