import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from slide_sequencer.model import InputError, Pose, Result, edits
from slide_sequencer.readers import crop, read_series
from slide_sequencer.saving import ImagesNotFound, read_project, write_project


@pytest.fixture
def saved(worked, tmp_path):
    write_project(worked, tmp_path / "work.sequencer.json")
    return tmp_path / "work.sequencer.json"


def test_saving_and_opening_change_nothing(worked, saved):
    assert read_project(saved) == worked
    assert saved.stat().st_size < 3000


def test_format_1_still_opens(worked, tmp_path):
    fixture = Path(__file__).with_name("format_1.sequencer.json")
    read = read_project(shutil.copy(fixture, tmp_path))
    assert read.arrangement.masks.keys() == worked.arrangement.masks.keys()
    [mask] = read.arrangement.masks.values()
    np.testing.assert_array_equal(mask.strokes((4, 5)), np.eye(4, 5))
    assert replace(read.arrangement, masks={}) == replace(worked.arrangement, masks={})
    assert (read.settings, read.scores, read.run) == (worked.settings, worked.scores, worked.run)
    for section, pose in worked.poses.items():
        np.testing.assert_allclose(read.poses[section].matrix, pose.matrix, atol=1e-9)


@pytest.mark.parametrize(
    ("moves", "project", "folder"),
    [
        ({"slides": "new/slides", "work.sequencer.json": "new/work.sequencer.json"}, "new", None),
        ({"work.sequencer.json": "new/work.sequencer.json"}, "new", None),
        ({"slides": "new/x", "work.sequencer.json": "new/x/work.sequencer.json"}, "new/x", None),
        ({"slides": "new/renamed"}, "", None),
        ({"slides": "new/.x"}, "", "new/.x"),
    ],
)
def test_moved_work_is_found(saved, tmp_path, names_of, moves, project, folder):
    (tmp_path / "new").mkdir()
    for old, new in moves.items():
        (tmp_path / old).rename(tmp_path / new)
    read = read_project(tmp_path / project / saved.name, folder=folder and tmp_path / folder)
    assert (names_of(read), read.series.notices) == ("s3 s1 - s4 s2", ())
    assert (len(read.scores), len(read.arrangement.masks)) == (3, 1)


def test_images_that_are_gone_are_asked_for(saved, tmp_path):
    (tmp_path / "slides").rename(tmp_path / ".gone")
    with pytest.raises(ImagesNotFound, match="no longer in"):
        read_project(saved)


def test_lost_and_gained_files_are_listed(saved, tmp_path, make_folder, names_of):
    (tmp_path / "slides" / "s1.bmp").unlink()
    make_folder(["x.png"])
    read = read_project(saved)
    assert names_of(read) == "s3 - - s4 s2"
    assert [read.series.by_id[s].name for s in read.arrangement.aside] == [
        "s5.bmp",
        "x.png",
        "s1.bmp",
    ]
    missing, new = read.series.notices
    assert missing.startswith("Missing")
    assert (missing[-7:], new[:3], new[-6:]) == ("s1.bmp.", "Not", "x.png.")
    assert not read.arrangement.confirmed


def test_files_are_recognised_under_each_others_names(worked, saved, tmp_path, names_of):
    images = [section.read().copy() for section in worked.sections]
    folder = tmp_path / "slides"
    for old, new in [("s1", "x"), ("s3", "s1"), ("x", "s3"), ("s2", "last")]:
        (folder / f"{old}.bmp").rename(folder / f"{new}.bmp")
    read = read_project(saved)
    assert names_of(read) == "s1 s3 - s4 last"
    np.testing.assert_array_equal([section.read() for section in read.sections], images)
    assert "s2.bmp (now last.bmp)" in read.series.notices[0]


def test_a_changed_file_keeps_its_place_but_not_its_scores(saved, make_folder, names_of):
    make_folder(["s2.bmp"])
    read = read_project(saved)
    assert (names_of(read), len(read.scores), len(read.poses)) == ("s3 s1 - s4 s2", 2, 3)
    assert read.series.notices == ("Changed since the work was saved: s2.bmp.",)


def test_work_on_arrays_is_laid_on_the_same_arrays(tmp_path):
    images = list(np.random.default_rng(0).integers(0, 255, (3, 20, 20), np.uint8))
    series = read_series(images)
    first, *others = series.sections
    sections = (*others, crop(first, (0, 0, 10, 20)), crop(first, (10, 0, 10, 20)))
    result = Result.as_read(replace(series, sections=sections))
    write_project(result, path := tmp_path / "work.sequencer.json")
    assert read_project(path, series=read_series(images)) == result
    reordered = read_project(path, series=read_series(images[::-1]))
    np.testing.assert_array_equal(reordered.sections[2].read()[..., 0], images[0][:, :10])
    with pytest.raises(ImagesNotFound, match="Open that layer or array first"):
        read_project(path)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_editor_may_save_it_again(worked, saved, encoding):
    saved.write_text(json.dumps(json.loads(saved.read_text()), indent=2), encoding, newline="\r\n")
    assert read_project(saved) == worked


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format": 3}, "later Slide Sequencer"),
        ({"order": [0, 0, 1, 2]}, "each section once"),
        ({"settings": {"thickness": -1}}, "size is out of range"),
        ({"orientation": {"angle": float("nan")}}, "orientation.angle"),
        ({"confirmd": []}, "confirmd"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(saved, changes, message):
    saved.write_text(json.dumps(json.loads(saved.read_text()) | changes))
    with pytest.raises(InputError, match=f"work.sequencer.json.*{message}"):
        read_project(saved)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(start=st.integers(0, 2500), junk=st.sampled_from([b"", b"7", b"-", b'"', b"x", b"\xff"]))
def test_a_damaged_file_gives_a_result_or_a_message(saved, start, junk):
    data, damaged = saved.read_bytes(), saved.with_name("damaged.sequencer.json")
    damaged.write_bytes(data[:start] + junk + data[start + 1 :])
    try:
        read = read_project(damaged)
    except InputError:
        return
    assert sorted([*read.arrangement.placed, *read.arrangement.aside]) == sorted(read.series.by_id)


def test_stains_scales_and_gaps_are_kept(worked, saved):
    s1, s2, *_ = worked.series.by_id
    arrangement = edits.set_aside(replace(worked.arrangement, stains={s1: "H&E"}), [3])
    poses = {s2: Pose(scale=1.25)}
    worked = Result(worked.series, arrangement, poses=poses, stains={s1: "pink", s2: "blue"})
    write_project(worked, saved)
    assert read_project(saved) == worked


def test_format_1_follows_content_and_distrusts_scores_of_another_order(worked, tmp_path, names_of):
    data = json.loads(Path(__file__).with_name("format_1.sequencer.json").read_text())
    (path := tmp_path / "old.sequencer.json").write_text(json.dumps(data))
    assert read_project(path).is_assessed
    path.write_text(json.dumps(data | {"order": [2, 3, None, 0, 1]}))
    (tmp_path / "slides/s1.bmp").rename(tmp_path / "slides/x.bmp")
    read = read_project(path)
    assert (names_of(read), read.is_stale) == ("s3 s4 - x s2", True)
