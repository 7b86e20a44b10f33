import csv
import json
from dataclasses import replace

import pytest

from slide_sequencer.model import InputError, edits
from slide_sequencer.saving import read_project, read_table, write_project, write_table


@pytest.fixture
def corrected(worked):
    """s1 is placed, s3 has a landmark with it, and s2 is locked."""
    result = worked.edited(edits.adjust(worked, 1, shift=(1.5, 2), scale=1.25, onward=True))
    result = result.edited(edits.add_landmark(result, (0, (1, 2)), (1, (3.25, 4))))
    result = result.edited(edits.lock(result.arrangement, 4, shown=result.aligned_pose))
    return replace(result, arrangement=replace(result.arrangement, masks={}), assessed_for=None)


def edited_table(result, path, **changes):
    write_table(result, path)
    with path.open(newline="") as stream:
        rows = [row | changes.get(row["name"][:2], {}) for row in csv.DictReader(stream)]
    with path.open("w", newline="") as stream:
        writer = csv.DictWriter(stream, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return read_table(path)


@pytest.mark.parametrize(
    ("write", "read"), [(write_project, read_project), (write_table, read_table)]
)
def test_all_of_it_is_saved(corrected, tmp_path, write, read):
    write(corrected, tmp_path / "work")
    again = read(tmp_path / "work")
    assert again.arrangement == corrected.arrangement
    assert again.is_assessed


def test_emptied_cells_forget_it(corrected, worked, tmp_path):
    cells = {"s1": {"hand_placed": ""}, "s3": {"landmarks": "FALSE"}, "s2": {"locked": ""}}
    read = edited_table(corrected, tmp_path / "order.csv", **cells)
    assert (read.arrangement.placements, read.arrangement.landmarks) == ({}, ())
    assert read.arrangement.reference is None
    assert read.is_stale


def test_a_typed_angle_overrules_a_placement(corrected, tmp_path):
    read = edited_table(corrected, tmp_path / "order.csv", s1={"angle": "30"})
    assert not read.arrangement.placements
    assert read.arrangement.hand_poses[read.arrangement.order[1]].angle == 30


def test_one_section_can_be_locked_in_the_table(corrected, worked, tmp_path):
    locked = edited_table(worked, tmp_path / "order.csv", s3={"locked": "TRUE"}).arrangement
    assert (locked.reference.section, locked.reference.pose.angle) == (locked.order[0], 1.5)
    with pytest.raises(InputError, match="only one can be"):
        edited_table(corrected, tmp_path / "order.csv", s3={"locked": "true"})


def test_damaged_values_are_refused(corrected, tmp_path):
    path = tmp_path / "work.sequencer.json"
    write_project(corrected, path)
    saved = json.loads(path.read_text())
    saved["by_hand"]["reference"]["pose"]["scale"] = 0
    path.write_text(json.dumps(saved))
    with pytest.raises(InputError, match="damaged: a placement"):
        read_project(path)
    with pytest.raises(InputError, match="row 3: as_written is damaged"):
        edited_table(corrected, tmp_path / "order.csv", s1={"as_written": "by_hand=%7B"})
