"""Files from real instruments, against their libraries' own whole-image readers."""

import json
import pickle
import shutil

import numpy as np
import psutil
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
    ("WellD6-7_S2.czi", 2, (440, 544), 0.1, "AF488"),
    ("test.oib", 1, (256, 256), 0.177, "CH1 CH2 TD1"),
    ("cells-1.jp2", 1, (261, 185), None, COLOUR),
    ("HAADFscan.mrc", 1, (16, 16), 0.005679, "Channel 1"),
    ("FEI-Helios-Ebeam-8bits.tif", 1, (471, 512), 3.3724, "Channel 1"),
    ("test_tiff_Zeiss_SEM_512pix.tif", 1, (384, 512), 0.01165, COLOUR),
    ("sm_image.dcm", 1, (50, 50), 0.499, COLOUR),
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
    assert max(thumbnail(section, 16).shape) == 16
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


def test_a_vsi_file_reads_as_bio_formats_reads_it(corpus, bioformats, tmp_path):
    path = corpus / "files" / "vsi-ets-test-jpg2k.vsi"
    bioformats("ImageConverter", "-series", "0", "-z", "4", path, tmp_path / "a.ome.tif")
    series = read_series(path)
    assert (len(series), series.spacing) == (11, 1)
    assert series.pixel_size == pytest.approx(0.108333)
    assert [channel.name for channel in series.channels] == ["C405", "C488"]
    expected = np.dstack(tifffile.imread(tmp_path / "a.ome.tif"))
    # Two decoders of lossy JPEG 2000 may round differently.
    found = series.sections[4].read(0, np.s_[700:, 9:900])
    assert np.abs(found.astype(int) - expected[700:, 9:900]).max() <= 1
    with pytest.raises(InputError, match="its pixels are missing"):
        read_series(shutil.copy(path, tmp_path))


def test_lif_images_that_are_no_sections_are_named(corpus):
    liffile = pytest.importorskip("liffile")
    series = read_series(path := corpus / "files" / "xz-example.lif")
    assert "xz-example.lif [xzt], xz-example.lif [xz]" in series.notices[0]
    stored = np.moveaxis(liffile.imread(path, image=1)[:, :, 60], 1, 2)
    assert np.array_equal(series.sections[60].read()[[0, -1]], stored[[0, -1]])


def test_a_dicom_slide_in_an_unknown_compression_is_unsupported(corpus):
    with pytest.raises(InputError, match="this kind of file is not supported"):
        read_series(corpus / "files" / "sm_image_jpegls.dcm")


def test_no_file_stays_open_after_its_series(corpus):
    for name in ("vsi-ets-test-jpg2k.vsi", *(name for name, *_ in FILES)):
        read_series(corpus / "files" / name).sections[0].read(0, np.s_[:9, :9])
        assert [f for f in psutil.Process().open_files() if "corpus" in f.path] == []


def test_every_series_opens_file_for_file(corpus):
    folders = sorted((corpus / "series").iterdir())
    assert folders
    for folder in folders:
        series = read_series(folder)
        listed = json.loads((folder / "SOURCE.json").read_text("utf-8"))["files_in_true_order"]
        assert {section.name for section in series.sections} == set(listed)
        assert not series.notices
