import numpy as np
import psutil
import pytest

from slide_sequencer.readers import close_files, read_series

czi = pytest.importorskip("pylibCZIrw.czi")


def test_each_scene_is_a_section_with_its_channels(tmp_path, noise):
    scenes = [noise(20, 30, 2, dtype=np.uint16), noise(25, 15, 2, dtype=np.uint16)]
    with czi.create_czi(str(tmp_path / "a.czi")) as file:
        for scene, image in enumerate(scenes):
            for channel in range(2):  # the two scenes overlap on the stage
                plane = image[..., channel].copy()
                file.write(plane, location=(scene * 10 - 99, 7), plane={"C": channel}, scene=scene)
        file.write_metadata(channel_names={0: "DAPI", 1: "GFP"}, scale_x=2e-6, scale_y=2e-6)
    for section, image in zip(read_series(tmp_path).sections, scenes, strict=True):
        assert np.array_equal(section.read(0, np.s_[3:, 2:9]), image[3:, 2:9])
        assert [channel.name for channel in section.channels] == ["DAPI", "GFP"]
        assert section.pixel_size == pytest.approx(2)


def test_colour_is_red_first_and_the_unscanned_part_of_a_mosaic_is_white(tmp_path, only):
    with czi.create_czi(str(tmp_path / "a.czi")) as file:
        for corner in ((0, 0), (10, 10)):
            file.write(np.full((10, 10, 3), (30, 20, 10), np.uint8), location=corner)
    section = only(tmp_path)
    assert section.rgb
    assert section.read()[0, [0, 15]].tolist() == [[10, 20, 30], [255, 255, 255]]


def test_reduced_levels_of_a_pyramid_line_up(tmp_path, smooth, only, monkeypatch):
    # The library writes no pyramids, but reads at a zoom from any file.
    monkeypatch.setattr("slide_sequencer.readers.formats.czi._level_count", lambda _: 3)
    image = smooth(203, 301)
    with czi.create_czi(str(tmp_path / "a.czi")) as file:
        file.write(image[..., ::-1].copy(), location=(-77, 33))
    section, (flat,) = only(tmp_path), read_series([image]).sections
    for level in range(4):
        assert section.read(level).shape == flat.read(level).shape
        part = np.s_[3:20, 5:30]
        assert np.abs(section.read(level, part) - flat.read(level, part).astype(int)).mean() < 4


@pytest.mark.parametrize("frames", [[5], [5, 6, 9]])
@pytest.mark.parametrize("channels", [[2], [1, 3]])
def test_indices_need_not_start_at_0(tmp_path, frames, channels):
    with czi.create_czi(str(tmp_path / "a.czi")) as file:
        for z in frames:
            for c in channels:
                plane = np.full((8, 9, 1), 10 * z + c, np.uint16)
                file.write(plane, plane={"Z": z, "C": c, "T": 4}, scene=3)
        file.write_metadata(channel_names={c: f"dye {c}" for c in channels})
    series = read_series(tmp_path)
    values = [section.read()[0, 0].tolist() for section in series.sections]
    assert values == [[10 * z + c for c in channels] for z in frames]
    assert [channel.name for channel in series.channels] == [f"dye {c}" for c in channels]


def test_a_file_is_closed_with_its_series(tmp_path, noise):
    def is_open():
        return str(tmp_path / "a.czi") in [file.path for file in psutil.Process().open_files()]

    with czi.create_czi(str(tmp_path / "a.czi")) as file:
        file.write(noise(8, 9, 1))
    series = read_series(tmp_path)
    assert not is_open()
    first = series.sections[0].read()
    assert is_open()
    close_files(series)
    assert not is_open()
    assert np.array_equal(series.sections[0].read(), first)
    del series
    assert not is_open()
