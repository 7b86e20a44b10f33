"""Exports are opened in ImageJ, and in Bio-Formats, with which QuPath and Fiji read."""

import os
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import ome_types
import pytest
import tifffile

from slide_sequencer import export
from slide_sequencer.model import Channel, Result, Settings
from slide_sequencer.readers import read_series
from slide_sequencer.sample import sample_sections

NAMES = ["срез 1", "łódź 脳", "<b>&é"]
CHANNELS = ["DAPI", "α-SMA"]
KINDS = {
    "grey": ("u1", 1),
    "signed": ("i2", 1),
    "float": ("f4", 1),
    "RGB": ("u1", 3),
    "channels": ("u2", 2),
    "signed channels": ("i2", 2),
}


def reversed_series(kind, thickness=20, shape=(12, 17)):
    """Return a result whose order is not that of the input, and the stack to expect."""
    dtype, channels = KINDS[kind]
    limits = {"u1": (0, 255), "u2": (0, 60000)}.get(dtype, (-500, 500))
    data = np.random.default_rng(0).integers(*limits, (3, *shape, channels)).astype(dtype)
    series = read_series(data, channel_axis=-1, rgb=channels == 3, names=NAMES, name="мозг")
    if channels == 2:
        named = (replace(s, channels=tuple(map(Channel, CHANNELS))) for s in series.sections)
        series = replace(series, sections=tuple(named))
    arrangement = Result.as_read(series).arrangement
    arrangement = replace(arrangement, order=arrangement.order[::-1])
    return Result(series, arrangement, Settings(pixel_size=0.5, thickness=thickness)), data[::-1]


@pytest.fixture(scope="module")
def seen_in_imagej(tmp_path_factory):
    """The rows that ImageJ reports for a hyperstack of each kind, and one without a spacing."""
    jar = os.getenv("IMAGEJ_JAR", "/usr/share/java/ij.jar")
    if not (shutil.which("java") and Path(jar).is_file()):
        stop = pytest.fail if os.getenv("CI") else pytest.skip
        stop("needs Java, and Debian's imagej or the path of ij.jar in IMAGEJ_JAR")
    folder = tmp_path_factory.mktemp("imagej")
    cases = {kind: reversed_series(kind) for kind in KINDS} | {
        "flat": reversed_series("grey", None)
    }
    files = [export(r, folder / f"{k}.tif", format="imagej").out for k, (r, _) in cases.items()]
    program = Path(__file__).with_name("OpenInImageJ.java")
    subprocess.run(["java", "-Djava.awt.headless=true", "-cp", jar, program, *files], check=True)
    texts = {kind: (folder / f"{kind}.tif.seen").read_text("utf-8") for kind in cases}
    return {kind: [line.split("\t") for line in text.splitlines()] for kind, text in texts.items()}


@pytest.mark.parametrize("kind", KINDS)
def test_imagej_sees_the_pixels_order_names_and_calibration(seen_in_imagej, kind):
    counts, sizes, units, limits, *pages = seen_in_imagej[kind]
    expected = reversed_series(kind)[1]
    if kind != "RGB":
        shown = float(expected[..., 0].min()), float(expected[..., 0].max())
        assert np.array(limits, float) == pytest.approx(shown, abs=0.05 * np.ptp(shown))
    else:
        expected = expected @ np.array([[2**16], [2**8], [1]])
    channels = expected.shape[3]
    assert counts == ["3", str(channels)]
    assert (sizes, units) == (["20.0", "0.5", "0.5"], ["µm"] * 3)
    prefixes = [f"{name}: " for name in CHANNELS] if channels == 2 else [""]
    assert [page[0] for page in pages] == [p + name for name in NAMES[::-1] for p in prefixes]
    pixels = np.array([page[1:] for page in pages], float).reshape(3, channels, 12, 17)
    np.testing.assert_array_equal(np.moveaxis(pixels, 1, -1), expected)


def test_imagej_keeps_the_unit_without_a_spacing(seen_in_imagej):
    assert seen_in_imagej["flat"][1:3] == [["1.0", "0.5", "0.5"], ["pixel", "µm", "µm"]]


@pytest.fixture
def seen_in_bioformats(bioformats, tmp_path):
    """Return the planes that Bio-Formats reads from a file, and its description of the image."""

    def read(path):
        bioformats("ImageConverter", "-noflat", "-series", "0", path, tmp_path / "seen.ome.tif")
        with tifffile.TiffFile(tmp_path / "seen.ome.tif") as tiff:
            image = ome_types.from_xml(tiff.ome_metadata, validate=False).images[0]
            data, axes = tiff.series[0].asarray(squeeze=False), tiff.series[0].get_axes(False)
        data = data.transpose([axes.index(axis) for axis in "TZYXCS"])[0]
        return data.reshape(*data.shape[:3], -1), image

    return read


def micrometres(pixels):
    assert {getattr(pixels, f"physical_size_{axis}_unit").value for axis in "zyx"} == {"µm"}
    return [getattr(pixels, f"physical_size_{axis}") for axis in "zyx"]


@pytest.mark.parametrize(
    ("format", "kind"),
    [
        ("ome-tiff", "RGB"),
        ("ome-tiff", "channels"),
        ("imagej", "RGB"),
        ("imagej", "signed channels"),
    ],
)
def test_bioformats_sees_the_pixels_order_names_and_calibration(
    seen_in_bioformats, tmp_path, format, kind
):
    result, expected = reversed_series(kind, shape=(1100, 40))
    data, image = seen_in_bioformats(export(result, tmp_path / "x.tif", format=format).out)
    np.testing.assert_array_equal(data, expected, strict=True)
    assert micrometres(image.pixels) == pytest.approx([20, 0.5, 0.5])
    if format == "ome-tiff":
        assert image.name == "мозг"
        assert kind == "RGB" or [channel.name for channel in image.pixels.channels] == CHANNELS


def test_bioformats_keeps_imagej_s_unit_without_a_spacing(seen_in_bioformats, tmp_path):
    out = export(reversed_series("grey", None)[0], tmp_path / "x.tif", format="imagej").out
    assert micrometres(seen_in_bioformats(out)[1].pixels) == [None, 0.5, 0.5]


def test_bioformats_sees_the_colours_of_a_jpeg_section(seen_in_bioformats, tmp_path):
    slides = sample_sections(2, size=600)
    out = export(slides, tmp_path / "out", format="sections", compression="jpeg").out
    data, image = seen_in_bioformats(out / "0002_2.ome.tif")
    assert image.name == "0002_2"
    assert np.abs(data[0] - slides[1].astype(int)).mean() < 3
