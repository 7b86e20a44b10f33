from dataclasses import replace

import pytest

from slide_sequencer.model import Pose
from slide_sequencer.project import Project
from slide_sequencer.widgets.actions import gestures
from slide_sequencer.widgets.joins import Joins


@pytest.fixture
def project(result):
    return Project(result)


@pytest.mark.parametrize(
    ("selection", "start", "first_six", "landing"),
    [
        ([0], 3, [2, 3, 4, 1, 5, 6], (3,)),
        ([4], 1, [1, 5, 2, 3, 4, 6], (1,)),
        ([0, 3], 2, [2, 3, 1, 4, 5, 6], (2, 3)),
        ([0, 1], 19, [3, 4, 5, 6, 7, 8], (18, 19)),
        ([2], -1, [3, 1, 2, 4, 5, 6], (0,)),
    ],
)
def test_move_to_a_position(project, numbers, selection, start, first_six, landing):
    project.selection = selection
    gestures.move_to(project, start)
    assert numbers(project)[:6] == first_six
    assert project.selection == landing
    assert project.current in landing


@pytest.mark.parametrize(("index", "step"), [(0, -1), (19, 1)])
def test_a_nudge_past_the_end_is_no_edit(project, index, step):
    project.go_to(index)
    gestures.nudge(project, step)
    assert project.undo_label is None


def test_a_gap_can_be_nudged_again_and_removed(project, numbers):
    gestures.insert_gap(project)
    project.go_to(1)
    gestures.nudge(project, 1)
    gestures.nudge(project, 1)
    assert numbers(project)[:5] == [1, 2, 3, 0, 4]
    assert (project.current, project.undo_label) == (3, "Move gap 3 to position 4")
    gestures.set_aside(project, gestures.chosen(project))
    assert (0 in numbers(project), project.undo_label) == (False, "Remove gap 4")


def test_confirming_takes_the_joins_within_the_selection(project):
    project.selection = [4, 5, 6, 9]
    gestures.toggle_confirmed(project, Joins(project.result))
    assert project.arrangement.confirmed == set(project.arrangement.joins[4:6])
    gestures.toggle_confirmed(project, Joins(project.result))
    assert (project.arrangement.confirmed, project.undo_label) == (set(), "Release 2 joins")


def test_pinning_moves_a_section_to_its_end(project, numbers):
    project.go_to(4)
    gestures.toggle_pin(project, "last")
    assert numbers(project)[-1] == 5
    assert gestures.is_pinned(project, "last")
    gestures.toggle_pin(project, "last")
    assert (project.arrangement.last, numbers(project)[-1]) == (None, 5)


@pytest.mark.parametrize("aligned", [False, True])
def test_mirroring_flips_what_the_user_sees(result, aligned):
    section = result.arrangement.order[0]
    project = Project(replace(result, poses={section: Pose(mirrored=True)}))
    gestures.mirror(project, [0], aligned=aligned)
    seen = project.result.aligned_pose if aligned else project.result.shown_pose
    assert seen(section).mirrored != aligned


@pytest.mark.parametrize(
    "edit",
    [
        lambda project: gestures.confirm_in_view(project, Joins(project.result)),
        lambda project: gestures.turn(project, 90, [7]),
        lambda project: gestures.set_aside(project, [7]),
    ],
)
def test_undo_goes_to_what_it_changed(project, edit):
    project.go_to(7)
    edit(project)
    project.go_to(15)
    gestures.travel(project, project.undo)
    assert project.current == 7
