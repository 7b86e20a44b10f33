import numpy as np
import pytest
import zarr

from slide_sequencer.model import Channel, InputError
from slide_sequencer.readers import preview, read_series

TYPES = {"t": "time", "c": "channel"}


def write(group, data, axes, *, name="", channels=()):
    datasets = []
    for level in range(2):
        reduced = data[..., :: 2**level, :: 2**level]
        group.create_array(str(level), data=reduced, chunks=(1,) * (data.ndim - 2) + (16, 16))
        scale = [{"z": 40, "y": 0.5 * 2**level, "x": 0.5 * 2**level}.get(a, 1) for a in axes]
        datasets.append(
            {"path": str(level), "coordinateTransformations": [{"type": "scale", "scale": scale}]}
        )
    described = [
        {"name": a, "type": TYPES[a]}
        if a in TYPES
        else {"name": a, "type": "space", "unit": "micrometer"}
        for a in axes
    ]
    metadata = {
        "multiscales": [{"name": name, "axes": described, "datasets": datasets}],
        "omero": {"channels": [{"label": label, "color": color} for label, color in channels]},
    }
    group.attrs.update({"ome": metadata} if group.metadata.zarr_format == 3 else metadata)


@pytest.mark.parametrize("version", [2, 3])
def test_a_volume_is_a_calibrated_series(tmp_path, noise, version):
    data = noise(2, 2, 3, 20, 30, dtype=np.uint16)
    root = zarr.create_group(tmp_path / "a.ome.zarr", zarr_format=version)
    write(root, data, "tczyx", channels=[("DAPI", "0000FF"), ("GFP", "00FF00")])
    series = read_series(tmp_path / "a.ome.zarr")
    assert (series.name, series.pixel_size, series.spacing) == ("a", 0.5, 40)
    assert series.sections[0].channels == (Channel("DAPI", "#0000ff"), Channel("GFP", "#00ff00"))
    expected = np.moveaxis(data.max(axis=0), 0, -1)
    assert np.array_equal([section.read() for section in series.sections], expected)
    assert np.array_equal(series.sections[1].read(1, np.s_[2:5, 3:]), expected[1, 4:10:2, 6::2])


def test_a_folder_of_images_and_colour(tmp_path, noise):
    for name in ("s1.zarr", "s2"):
        channels = [("Red", "FF0000"), ("Green", "00FF00"), ("Blue", "0000FF")]
        write(zarr.create_group(tmp_path / name), noise(3, 20, 30), "cyx", channels=channels)
    assert [(s.name, s.rgb) for s in read_series(tmp_path).sections] == [
        ("s1.zarr", True),
        ("s2", True),
    ]


def test_converted_slides_give_their_scenes_without_the_label(tmp_path, noise):
    root = zarr.create_group(tmp_path / "a.zarr", attributes={"bioformats2raw.layout": 3})
    for index, name in enumerate(["one", "two", "label image"]):
        write(root.create_group(str(index)), noise(20, 30), "yx", name=name)
    assert [s.name for s in read_series(tmp_path).sections] == ["a.zarr [one]", "a.zarr [two]"]


def test_chunks_that_are_written_again_are_read_again(tmp_path, only):
    write(root := zarr.create_group(tmp_path / "a.zarr"), np.ones((20, 30), np.uint8), "yx")
    preview(only(tmp_path))
    root["0"][:] = root["1"][:] = 2
    assert preview(only(tmp_path)).min() == 2


def test_other_zarr_folders_are_named(tmp_path):
    zarr.create_group(tmp_path / "table.zarr")
    with pytest.raises(InputError, match=r"table\.zarr.*without an OME-Zarr image"):
        read_series(tmp_path)


@pytest.mark.parametrize(
    ("labels", "frames", "value", "rgb"),
    [
        (["Channel 0", "Channel 1", "Channel 2"], 1, 240, True),
        (["Brightfield"] * 3, 2, 240, True),
        (["Channel 0", "Channel 1", "Channel 2"], 2, 5, False),
        (["Cy3", "GFP", "DAPI"], 1, 240, False),
    ],
)
def test_converted_brightfield_is_colour(tmp_path, labels, frames, value, rgb):
    root = zarr.create_group(tmp_path / "a.zarr", attributes={"bioformats2raw.layout": 3})
    channels = list(zip(labels, ["FF0000", "00FF00", "0000FF"], strict=True))
    for index, name in enumerate(["", "macro image", "macro mask image"]):
        data = np.full((3, frames, 20, 30), value, np.uint8)
        write(root.create_group(str(index)), data, "czyx", name=name, channels=channels)
    assert [section.rgb for section in read_series(tmp_path).sections] == [rgb] * frames


def test_metadata_without_axes_or_scales_is_read_and_wrong_metadata_is_named(tmp_path, noise):
    root = zarr.create_group(tmp_path / "a.zarr", zarr_format=2)
    root.create_array("0", data=noise(1, 2, 3, 9, 9))
    root.attrs["multiscales"] = [{"version": "0.2", "datasets": [{"path": "0"}]}]
    assert [len(section.channels) for section in read_series(tmp_path).sections] == [2] * 3
    root.attrs["multiscales"] = [{"axes": list("yxtcz"), "datasets": [{"path": "0"}]}]
    with pytest.raises(InputError, match=r"a\.zarr.*metadata is not supported"):
        read_series(tmp_path)
