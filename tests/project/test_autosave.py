import os
import subprocess
import sys
import time

import pytest

from slide_sequencer.model import Result, edits
from slide_sequencer.project import Project
from slide_sequencer.project import autosave as module
from slide_sequencer.project.autosave import Autosave, find_unsaved
from slide_sequencer.readers import read_series
from slide_sequencer.saving import read_project

EDIT_FOR_EVER = """
import sys, time
from slide_sequencer import open
from slide_sequencer.model import edits
from slide_sequencer.project import Project, autosave

project = Project(open(sys.argv[1]))
keeper = autosave.Autosave(project, print)
project.commit("Reverse", edits.reverse(project.arrangement))
while True:
    project.commit("Gap", edits.insert_gap(project.arrangement, 3))
    time.sleep(0.002)
"""


def edit_and_close(project, edit=edits.reverse):
    autosave = Autosave(project, pytest.fail)
    project.commit("Edit", edit(project.arrangement))
    autosave.close()


def test_work_is_kept_outside_the_image_folder(project, folder):
    before = sorted(folder.iterdir())
    edit_and_close(project)
    [kept] = find_unsaved(read_series(folder))
    assert (kept.name, read_project(kept.path)) == ("brain", project.result)
    assert sorted(folder.iterdir()) == before


def test_work_survives_a_kill_in_the_middle_of_editing(project, folder):
    def gaps():
        return sum(read_project(k.path).arrangement.order.count(None) for k in find_unsaved())

    with subprocess.Popen([sys.executable, "-c", EDIT_FOR_EVER, folder]) as process:
        try:
            deadline = time.monotonic() + 120
            while (seen := gaps()) < 150:  # Each of these reads races with a write.
                assert process.poll() is None
                assert time.monotonic() < deadline
                time.sleep(0.02)
        finally:
            process.kill()
    [kept] = find_unsaved(project.result.series)
    assert read_project(kept.path).arrangement.placed == project.arrangement.placed[::-1]
    assert gaps() >= seen


def test_nothing_is_kept_of_work_that_was_saved_or_undone(project, tmp_path):
    autosave = Autosave(project, pytest.fail)
    for finish in (project.undo, lambda: project.mark_saved(project.result, tmp_path / "a.json")):
        project.commit("Reverse", edits.reverse(project.arrangement))
        autosave.flush()
        assert len(find_unsaved()) == 1
        finish()
        autosave.flush()
        assert not find_unsaved()


def test_later_work_does_not_overwrite_earlier_work(project, folder):
    edit_and_close(project)
    again = Project(Result.as_read(read_series(folder)))
    edit_and_close(again, lambda arrangement: edits.insert_gap(arrangement, 0))
    kept = [read_project(kept.path) for kept in find_unsaved(again.result.series)]
    assert kept == [again.result, project.result]


def test_a_series_is_known_after_losing_a_file_and_told_from_others(project, folder, fill):
    edit_and_close(project)
    (folder / "s0.png").unlink()
    assert len(find_unsaved(read_series(folder))) == 1
    assert not find_unsaved(read_series(fill(folder.with_name("other"))))


def test_any_name_can_be_kept(folder):
    name = "../脑_*?:<b>%20" + "é" * 200
    edit_and_close(Project(Result.as_read(read_series(folder, name=name))))
    [kept] = find_unsaved()
    assert len(kept.name) > 15
    assert name.startswith(kept.name)


def test_a_failure_is_reported_once(project, monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setattr(module, "user_state_path", lambda *_, **__: tmp_path / "file")
    errors = []
    autosave = Autosave(project, errors.append)
    for boundary in (0, 1):
        project.commit("Gap", edits.insert_gap(project.arrangement, boundary))
        autosave.flush()
    assert len(errors) == 1


def test_a_failure_after_a_recovery_is_reported_too(project, monkeypatch):
    def full(*_, **__):
        raise OSError("the disk is full")

    errors = []
    autosave = Autosave(project, errors.append)
    for write in (full, module.write_project, full):
        monkeypatch.setattr(module, "write_project", write)
        project.commit("Gap", edits.insert_gap(project.arrangement, 0))
        autosave.flush()
    assert len(errors) == 2


def test_only_the_newest_work_is_kept(project, monkeypatch):
    monkeypatch.setattr(module, "MOST_FOR_A_SERIES", 2)
    monkeypatch.setattr(module, "MOST_FILES", 3)
    edit_and_close(project)
    [first] = find_unsaved()
    others = [first.path.with_name(f"key{n}_0_other.sequencer.json") for n in range(3)]
    for age, path in enumerate([first.path, *others], 1):
        path.touch()
        os.utime(path, (time.time() - 60 * age,) * 2)
    for _ in range(2):
        edit_and_close(project, lambda arrangement: edits.insert_gap(arrangement, 1))
    assert [kept.name for kept in find_unsaved()] == ["brain", "brain", "other"]
    assert (first.path.exists(), others[0].exists()) == (False, True)


def test_work_kept_just_after_an_edit_has_no_poses_of_the_order_before(worked):
    edit_and_close(Project(worked), lambda arrangement: edits.move(arrangement, [0], 4))
    [kept] = find_unsaved(worked.series)
    assert (read_project(kept.path).poses, read_project(kept.path).scores) == ({}, {})


@pytest.mark.skipif(sys.platform == "win32", reason="has no such permissions")
def test_no_one_else_can_read_kept_work(project):
    module._folder().mkdir(0o755, parents=True)
    edit_and_close(project)
    assert find_unsaved()[0].path.parent.stat().st_mode & 0o777 == 0o700
