import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import numpy as np
import pytest
import tifffile
from npe2 import PluginManifest

from slide_sequencer.exports import FORMATS
from slide_sequencer.model import InputError, edits
from slide_sequencer.readers import SUFFIXES, read_series
from slide_sequencer.saving import write_project, write_table
from slide_sequencer.widgets.entry import get_reader

PLUGIN = "napari-slide-sequencer"
MANIFEST = Path(__file__).parents[2] / "napari.yaml"


def test_the_installed_manifest_is_current_and_names_real_code():
    assert (files("slide_sequencer_manifest") / "napari.yaml").read_bytes() == MANIFEST.read_bytes()
    PluginManifest.from_file(MANIFEST).validate_imports()


def test_the_manifest_lists_every_format():
    contributions = PluginManifest.from_file(MANIFEST).contributions
    assert {f"*{suffix}" for suffix in SUFFIXES} <= set(contributions.readers[0].filename_patterns)
    written = {suffix for writer in contributions.writers for suffix in writer.filename_extensions}
    for name in ("ome-tiff", "ome-zarr", "nifti", "table"):
        assert FORMATS[name].suffixes[0] in written


def test_listing_the_plugin_imports_none_of_it():
    code = (
        "import sys, npe2; manager = npe2.PluginManager.instance(); manager.discover(); "
        f"manager.get_manifest({PLUGIN!r}); sys.exit('slide_sequencer' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_folder_and_a_selection_open_as_one_stack(model, folder, images):
    [whole] = model.open(folder, plugin=PLUGIN)
    [some] = model.open(sorted(folder.iterdir())[:3], stack=True, plugin=PLUGIN)
    assert whole.name == "brain"
    np.testing.assert_array_equal(whole.data[0], images)
    np.testing.assert_array_equal(some.data[0], images[:3])


@pytest.mark.parametrize(
    ("name", "write"), [("order.csv", write_table), ("a.sequencer.json", write_project)]
)
def test_saved_work_opens_in_its_order(model, show, folder, images, tmp_path, name, write):
    project = show(folder)
    project.commit("Reverse", edits.reverse(project.arrangement))
    write(project.result, tmp_path / name)
    [layer] = model.open(tmp_path / name, plugin=PLUGIN)
    np.testing.assert_array_equal(layer.data[0], images[::-1])


def test_other_files_are_declined_and_bad_ones_named(model, tmp_path):
    assert get_reader(str(tmp_path / "notes.docx")) is None
    (tmp_path / "broken.png").write_bytes(b"no image")
    with pytest.raises(InputError, match=r"broken\.png"):
        model.open(tmp_path, plugin=PLUGIN)


@pytest.mark.parametrize("name", ["out.ome.tif", "out.tif", "out.ome.zarr", "out.csv"])
def test_save_writes_the_order_in_view(model, show, folder, images, tmp_path, name):
    project = show(folder)
    project.commit("Reverse", edits.reverse(project.arrangement))
    written = model.layers.save(str(tmp_path / name), plugin=PLUGIN)
    [layer] = model.open(written[0], plugin=PLUGIN)
    np.testing.assert_array_equal(layer.data[0], images[::-1])


def test_save_takes_all_channels_together(model, show, images, tmp_path):
    show(np.stack([images, images // 2], axis=1), channel_axis=1)
    model.layers.save(str(tmp_path / "out.ome.tif"), plugin=PLUGIN)
    assert tifffile.imread(tmp_path / "out.ome.tif").shape == (6, 2, 40, 50)


def test_save_as_a_hyperstack(model, show, images, tmp_path, npe2pm):
    show(images)
    [writer] = (w for w in npe2pm.iter_compatible_writers(["image"]) if "ImageJ" in w.display_name)
    writer.exec(args=(str(tmp_path / "out.tif"), [model.layers[0].as_layer_data_tuple()]))
    with tifffile.TiffFile(tmp_path / "out.tif") as file:
        assert file.imagej_metadata["slices"] == 6


def test_save_of_other_layers(model, images, tmp_path):
    stack = model.add_image(images, scale=(9, 2, 2), units="um")
    stack.save(str(tmp_path / "stack.ome.tif"), plugin=PLUGIN)
    assert read_series(tmp_path / "stack.ome.tif").spacing == pytest.approx(9)
    model.add_image(images[0]).save(str(tmp_path / "plain.tif"), plugin=PLUGIN)
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "plain.tif"), images[0])
    assert [path.name for path in tmp_path.glob("plain*")] == ["plain.tif"]
    with pytest.raises(OSError, match="one series"):
        model.layers.save(str(tmp_path / "both.ome.tif"), plugin=PLUGIN)


def test_the_sample_opens(model, tracker):
    [layer] = model.open_sample(PLUGIN, "shuffled")
    assert (layer.rgb, layer.rendering) == (True, "minip")
    assert layer.metadata["slide_sequencer"] is tracker.project
