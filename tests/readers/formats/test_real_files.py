"""Files from real instruments, against their libraries' own whole-image readers."""

import json
import pickle
import shutil

import numpy as np
import pytest
import tifffile

from slide_sequencer.model import InputError
from slide_sequencer.readers import read_series, reopen, thumbnail

COLOUR = "red green blue"
FILES = [
    ("cmu-1-small-region.svs", 1, (2967, 2220), 0.499, COLOUR),
    ("boxes.tiff", 1, (250, 300), None, COLOUR),
    ("test3-DAPI-2-(387).ndpi", 1, (4864, 3968), 0.2282, COLOUR),
    ("small_vectra.qptiff", 1, (1440, 1920), 0.4965, "DAPI FITC Cy3"),
    ("test.ome.tiff", 1, (512, 512), None, "CHAN_0 CHAN_1"),
    ("OS-2-ndpi.ome.tif", 1, (2202, 2202), 0.2271, COLOUR),
    ("multi-channel-z-series.ome.tif", 5, (167, 439), None, "Channel 1 Channel 2 Channel 3"),
    ("test_still_stack.tif", 1, (300, 300), 0.325, "Channel 1 Channel 2 Channel 3"),
    ("mini-t1-head.tif", 32, (32, 32), 1500, "Channel 1"),
    ("RGB-8bit.czi", 1, (624, 924), 1.0833, COLOUR),
    ("mosaic_test.czi", 1, (624, 1756), 1.0833, "EGFP"),
    ("s_1_t_1_c_1_z_1.czi", 1, (325, 475), 1.0833, "Bright"),
    ("CD_s_1_t_3_c_2_z_5.czi", 5, (170, 240), 0.0906, "LED555 LED470"),
    ("example-multichannel.nd2", 1, (256, 256), 0.3234, "Mono DAPI FITC BP TRITC BP"),
    ("example-zstack.nd2", 11, (128, 128), 0.3234, "FITC BP"),
    (
        "LeicaLASX_wavelength-sweep_example.lif",
        3,
        (64, 64),
        0.1048,
        " ".join(f"{nm} nm" for nm in range(550, 600, 5)),
    ),
]


@pytest.mark.parametrize(("name", "count", "shape", "size", "channels"), FILES)
def test_headers(corpus, name, count, shape, size, channels):
    series = read_series(corpus / "files" / name)
    section = pickle.loads(pickle.dumps(series.sections[-1]))
    assert (len(series), section.shape) == (count, shape)
    assert section.pixel_size == (size and pytest.approx(size, rel=1e-3))
    assert " ".join(channel.name for channel in section.channels) == channels
    assert max(thumbnail(section, 32).shape) == 32
    assert reopen([(section.path, section.part)]).sections == (section,)


@pytest.mark.parametrize("name", [name for name, *_ in FILES[:9]])
def test_tiff_pixels(corpus, name):
    with tifffile.TiffFile(corpus / "files" / name) as file:
        data, axes = file.asarray(), file.series[0].axes
    data = np.moveaxis(data, 0, -1) if axes[0] == "C" else data
    data = np.atleast_3d(data[-1] if "Z" in axes else data)
    region = np.s_[len(data) // 3 :, 17:-5]
    found = read_series(corpus / "files" / name).sections[-1].read(0, region)
    assert np.array_equal(found, data[region])


def test_nd2_pixels(corpus):
    nd2 = pytest.importorskip("nd2")
    path = corpus / "files" / "example-multichannel.nd2"
    (section,) = read_series(path).sections
    assert np.array_equal(section.read(0, np.s_[9:, :50]), np.dstack(nd2.imread(path))[9:, :50])
    assert section.channels[1].color == "#0033ff"
    series = read_series(path := corpus / "files" / "example-zstack.nd2")
    assert np.array_equal([s.read()[..., 0] for s in series.sections], nd2.imread(path))
    assert series.spacing == 6


def test_lif_pixels(corpus):
    liffile = pytest.importorskip("liffile")
    path = corpus / "files" / "LeicaLASX_wavelength-sweep_example.lif"
    projected = liffile.imread(path, image=2).max(axis=(0, 2))
    assert np.array_equal(read_series(path).sections[2].read(), np.dstack(projected))


@pytest.mark.parametrize("name", [name for name, *_ in FILES])
def test_half_a_file_is_refused_by_name(corpus, tmp_path, name):
    path = shutil.copyfile(corpus / "files" / name, tmp_path / name)
    with path.open("r+b") as file:
        file.truncate(path.stat().st_size // 2)
    with pytest.raises(InputError, match=r"^[^:]+: the file is (damaged|incomplete)"):
        read_series(path).sections[-1].read()


def test_every_series_opens_file_for_file(corpus):
    folders = sorted((corpus / "series").iterdir())
    assert folders
    for folder in folders:
        series = read_series(folder)
        listed = json.loads((folder / "SOURCE.json").read_text("utf-8"))["files_in_true_order"]
        assert {section.name for section in series.sections} == set(listed)
        assert not series.notices
