import numpy as np
import pytest
import trimesh

import slide_sequencer
from slide_sequencer.stack import surfaces


@pytest.fixture
def labelled():
    """Two touching blocks, of 0.48 and 0.18 mm³ at these sizes."""
    labels = np.zeros((8, 90, 120), np.uint16)
    labels[2:6, 20:60, 20:50], labels[3:6, 20:40, 50:80] = 3, 700
    return slide_sequencer.open(labels, pixel_size=10, spacing=1000)


@pytest.mark.parametrize("most", [surfaces.MOST_VOXELS, 8 * 45 * 60])
def test_a_mesh_of_label_images_has_a_named_piece_for_each(labelled, tmp_path, monkeypatch, most):
    monkeypatch.setattr(surfaces, "MOST_VOXELS", most)
    done = slide_sequencer.export(labelled, tmp_path / "parts.obj", align=False)

    parts = trimesh.load_scene(done.paths[0], split_objects=True, group_material=False).geometry
    assert set(parts) == {"label_3", "label_700"}
    assert parts["label_3"].volume == pytest.approx(0.48, rel=0.06)
    assert parts["label_700"].volume == pytest.approx(0.18, rel=0.06)
    assert parts["label_3"].center_mass == pytest.approx((0.345, 0.395, 3.5), abs=0.011)
    assert "label_700 encloses 0.1" in done.record.read_text("utf-8")


def test_label_images_without_a_label_are_refused(tmp_path):
    empty = slide_sequencer.open(np.zeros((4, 40, 40), np.uint16), pixel_size=1, spacing=1)
    with pytest.raises(slide_sequencer.InputError, match="no label above 0"):
        slide_sequencer.export(empty, tmp_path / "parts.stl", align=False, labels=True)
    assert not list(tmp_path.iterdir())
