"""Find the warp of each section, and the fit error of each join."""

from itertools import pairwise

import numpy as np

from slide_sequencer.alignment.fields import GRID, NODES, moved, sample, unfolded
from slide_sequencer.alignment.landmarks import meeting
from slide_sequencer.alignment.linking import Layout, link
from slide_sequencer.alignment.mounting import distortions
from slide_sequencer.alignment.pyramid import cell_size
from slide_sequencer.matching.framing import Frame, frame_series
from slide_sequencer.model import Array, Fit, Result, Warp, Work, join_of

#: Displacements are read again this often, at the places that the warps so far have found.
PASSES = 2
#: A warp is left out if it moves no point by this many pixels.
NEGLIGIBLE = 0.01


def fit(result: Result, work: Work) -> Fit:
    """Align the sections of an assessed result elastically, starting from their poses.

    Pairs that were measured before are taken from the store, so after an edit only the new joins
    are. A section that cannot be read gets no warp.
    """
    arrangement, stiffness = result.arrangement, result.settings.stiffness
    framed = frame_series(result, work)[0]
    ids = [section for section in arrangement.placed if section in framed]
    if len(ids) < 2:
        return Fit(result.inputs, stiffness, {}, {})
    layout = Layout(result, [framed[section] for section in ids])
    flows = link(layout, work)
    locked = np.array([arrangement.is_locked(section) for section in ids])
    placed = np.array([section in arrangement.placements for section in ids])
    scaled = np.array([abs(result.aligned_pose(section).scale - 1) > 1e-4 for section in ids])
    held = np.column_stack([placed, placed & scaled, locked]) | locked[:, None]

    fields = np.zeros((len(ids), GRID, GRID), "c8")
    for done in range(PASSES):
        work.report("Warping", done, PASSES)
        fields = distortions(flows.links(fields), stiffness, held)
    fields = meeting(fields, *layout.landmarks(), locked)
    warps = {}
    for at, section in enumerate(ids):
        if not locked[at] and (warp := _warp(layout.frames[at], layout.maps[at], fields[at])):
            warps[section] = warp
    errors = flows.errors(np.zeros_like(fields)), flows.errors(fields)
    by_join = zip(pairwise(ids), (np.transpose(errors) * layout.cell).tolist(), strict=True)
    known = {join_of(*pair): (a, b) for pair, (a, b) in by_join if np.isfinite(a + b)}
    work.report("Warping", PASSES, PASSES)
    return Fit(result.inputs, stiffness, warps, known)


def _warp(frame: Frame, to_stack: Array, field: Array) -> Warp | None:
    """Carry a field from the grid of the stack to a section's own."""
    back, cell, shape = np.linalg.inv(to_stack), cell_size(frame), frame.view.section.shape
    back[:2, 2] = 0
    offsets = cell * unfolded(moved(back, sample(field, moved(to_stack, NODES))).astype("c8"))
    if np.abs(offsets).max() < NEGLIGIBLE:
        return None
    reach = cell * (GRID - 1) / 2
    top, left, bottom, right = np.ravel(
        np.add.outer([-reach, reach], frame.centre) / shape
    ).tolist()
    return Warp.from_offsets(
        (top, left, bottom, right), np.dstack([offsets.real, offsets.imag]) / shape
    )
