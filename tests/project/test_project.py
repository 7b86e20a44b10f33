from dataclasses import replace

import pytest

from slide_sequencer.model import InputError, JoinScore, Pose, Result, edits
from slide_sequencer.project import Project
from slide_sequencer.readers import read_series


def reversed_result(result):
    return replace(result, arrangement=edits.reverse(result.arrangement))


def test_an_edit_is_one_signal_and_one_named_step(project):
    seen, start = [], project.result
    project.changed.connect(seen.append)
    project.commit("Nothing", edits.move(project.arrangement, [1], 1))
    project.commit("Move", edits.move(project.arrangement, [0, 1, 2], 6))
    assert (seen, project.undo_label) == ([start], "Move")
    project.undo()
    assert (project.undo_label, project.redo_label) == (None, "Move")
    project.commit("Gap", edits.insert_gap(project.arrangement, 0))
    assert project.redo_label is None


def test_current_and_selection_follow_their_sections(project):
    project.current, project.selection = 1, [1, 2]
    project.commit("Reverse", edits.reverse(project.arrangement))
    assert (project.current, project.selection) == (4, (3, 4))
    project.commit("Aside", edits.set_aside(project.arrangement, [4, 5]))
    assert (project.current, project.selection) == (4, (3,))


def test_settings_are_no_step_and_survive_undo(project):
    project.commit("Reverse", edits.reverse(project.arrangement))
    project.update_settings(thickness=40.0)
    project.undo()
    assert (project.undo_label, project.result.settings.thickness) == (None, 40)


def test_long_work_never_overwrites_edits(project):
    start = project.result
    project.commit("Gap", edits.insert_gap(project.arrangement, 0))
    edited = project.result
    assert not project.commit_from(start, "Run", reversed_result(start))
    project.take_scores(start, replace(start, poses={start.sections[0].id: Pose(9)}))
    assert project.result is edited


def test_long_work_keeps_the_scores_and_settings_of_meanwhile_apart(project):
    start = project.result
    scores = {start.arrangement.joins[0]: JoinScore(0.5, True)}
    project.take_scores(start, replace(start, scores=scores))
    project.update_settings(aligned=True)
    assert (project.result.scores, project.undo_label, project.modified) == (scores, None, False)
    assert project.commit_from(start, "Run", reversed_result(start))
    assert project.result.settings.aligned


def test_flips_and_turns_show_at_once_in_the_aligned_stack(project):
    first, second = project.arrangement.placed[:2]
    poses = {first: Pose(10, True, 3, 4), second: Pose(20)}
    project.take_scores(project.result, replace(project.result, poses=poses))
    project.update_settings(aligned=True)
    project.commit(
        "Mirror", edits.mirror(project.arrangement, [0], shown=project.result.shown_pose)
    )
    project.commit("Turn all", edits.turn(project.arrangement, 90))
    shown = project.result.shown_pose
    assert (shown(first).mirrored, shown(first).angle) == (False, pytest.approx(80))
    assert shown(second).angle == pytest.approx(110)


def test_an_unreadable_section_stays_aside(folder):
    (folder / "s2.png").write_bytes(b"")
    project = Project(Result.as_read(read_series(folder)))
    back = edits.bring_back(project.arrangement, list(project.arrangement.aside), 0)
    with pytest.raises(InputError, match=r"s2\.png"):
        project.commit("Bring back", back)
    assert project.undo_label is None
