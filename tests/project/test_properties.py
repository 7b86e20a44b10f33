"""What holds after any sequence of edits."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from slide_sequencer.model import MaskEdit, Result, edits
from slide_sequencer.project import Project
from slide_sequencer.readers import read_series
from slide_sequencer.saving import read_project, write_project

STROKES = MaskEdit.from_strokes(np.eye(4) - np.eye(4, k=1))


@pytest.fixture(scope="module")
def start(fill, tmp_path_factory):
    return Result.as_read(read_series(fill(tmp_path_factory.mktemp("properties") / "brain")))


def edit(data, result):
    """Draw any edit that the window can make."""
    now = result.arrangement
    index = data.draw(st.integers(0, len(now.order) - 1))
    some = data.draw(st.sets(st.integers(0, len(now.order) - 1), min_size=1))
    boundary = data.draw(st.integers(0, len(now.order)))
    some_or_all = data.draw(st.sampled_from([some, None]))
    stays = now.order.index(now.placed[0])
    choices = {
        "move": lambda: edits.move(now, some, boundary),
        "reverse": lambda: edits.reverse(now, some_or_all),
        "sort": lambda: edits.sort_by_name(now, result.series),
        "set aside": lambda: edits.set_aside(now, some - {stays}),
        "bring back": lambda: edits.bring_back(now, list(now.aside)[: len(some)], boundary),
        "insert gap": lambda: edits.insert_gap(now, boundary),
        "fill gaps": lambda: edits.bring_back(now, list(now.aside)[: len(some)]),
        "confirm": lambda: edits.confirm(now, now.joins[index:]),
        "unconfirm": lambda: edits.unconfirm(now, now.joins[:index]),
        "pin first": lambda: edits.pin_first(now, index),
        "pin last": lambda: edits.pin_last(now, index),
        "mirror": lambda: edits.mirror(now, some_or_all),
        "turn": lambda: edits.turn(now, data.draw(st.floats(-360, 360)), some_or_all),
        "reset pose": lambda: edits.reset_pose(now, some_or_all),
        "paint": lambda: edits.paint_mask(now, some, STROKES if some_or_all else None),
    }
    label = data.draw(st.sampled_from(list(choices)))
    return label, choices[label]()


def edited(data, start):
    """Return a project after some edits, and each state that it has been in."""
    project, states = Project(start), [start]
    for _ in range(data.draw(st.integers(1, 12))):
        project.commit(*edit(data, project.result))
        if project.result is not states[-1]:
            states.append(project.result)
    return project, states


@given(st.data())
def test_every_section_is_kept_once_with_its_joins_and_pins(start, data):
    for state in edited(data, start)[1]:
        now = state.arrangement
        assert sorted([*now.placed, *now.aside]) == sorted(start.series.by_id)
        assert now.gaps.keys() <= now.aside.keys()
        assert [now.order[index] for index in set(now.gaps.values())] == [None] * len(now.gaps)
        assert now.confirmed <= set(now.joins)
        assert now.first in (None, now.placed[0])
        assert now.last in (None, now.placed[-1])
        assert now.kept <= set(now.placed)


@given(st.data())
def test_undo_and_redo_pass_through_each_state(start, data):
    project, states = edited(data, start)
    for state in states[-2::-1]:
        project.undo()
        assert project.result == state
    assert (project.undo_label, project.modified) == (None, False)
    for state in states[1:]:
        project.redo()
        assert project.result == state
    assert project.redo_label is None


@given(st.data())
def test_saving_and_reopening_change_nothing(start, data):
    project, _ = edited(data, start)
    project.update_settings(thickness=data.draw(st.none() | st.floats(0.01, 500)), interval=6)
    path = start.series.folders[0].with_name("work.sequencer.json")
    write_project(project.result, path)
    assert read_project(path) == project.result
