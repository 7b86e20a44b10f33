import os
import sys
from dataclasses import replace

import numpy as np
import pytest

import slide_sequencer
from slide_sequencer.model import edits
from slide_sequencer.ordering import assess
from slide_sequencer.saving import write_project, write_table

NAMES = ["order.csv", "work.sequencer.json"]


@pytest.fixture
def edited(worked):
    return replace(worked, arrangement=edits.move(worked.arrangement, [0], 4))


@pytest.mark.parametrize("name", NAMES)
def test_saving_just_after_an_edit_assesses_again(edited, tmp_path, name):
    slide_sequencer.save(edited, tmp_path / name)
    read, expected = slide_sequencer.open(tmp_path / name), assess(edited)
    assert read.is_assessed
    for section, pose in expected.poses.items():
        np.testing.assert_allclose(read.poses[section].matrix, pose.matrix, atol=1e-5)


@pytest.mark.parametrize(
    ("name", "write"), list(zip(NAMES, [write_table, write_project], strict=True))
)
def test_stale_scores_and_poses_are_never_written(edited, tmp_path, name, write):
    write(edited, tmp_path / name)
    read = slide_sequencer.open(tmp_path / name)
    assert (read.arrangement.order, read.scores, read.poses) == (edited.arrangement.order, {}, {})


@pytest.mark.skipif(sys.platform == "win32", reason="has no such permissions")
@pytest.mark.parametrize("name", NAMES)
def test_private_work_and_its_earlier_copy_stay_private(worked, plain, tmp_path, name):
    before = os.umask(0o022)
    try:
        slide_sequencer.save(worked, path := tmp_path / name)
        path.chmod(0o600)
        earlier = slide_sequencer.save(plain, path)
    finally:
        os.umask(before)
    assert [file.stat().st_mode & 0o777 for file in (path, earlier)] == [0o600, 0o600]
