import io

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image

import slide_sequencer
from slide_sequencer.cli import main
from slide_sequencer.readers import read_series
from slide_sequencer.readers.labels import label_channels, read_labels
from slide_sequencer.sample import sample_sections

SCAN = sample_sections(3, size=200)[1]
RNG = np.random.default_rng(0)
LAYERS = np.digitize(cv2.GaussianBlur(SCAN.mean(axis=2), (0, 0), 1.5), [140, 180, 225])
SPECKS = cv2.connectedComponents((RNG.random((200, 200)) < 0.2).astype(np.uint8))[1]


def as_jpeg(image):
    Image.fromarray(image).save(file := io.BytesIO(), "JPEG", quality=50)
    return np.array(Image.open(file))


def on_glass(image, side=1500):
    return np.pad(image, ((side, 50), (50, side)), constant_values=image[0, 0])


LABELS = {
    "layers": LAYERS.astype(np.uint8),
    "as floats": LAYERS.astype(np.float32),
    "mask": LAYERS == 1,
    "specks": SPECKS,
    "cells that touch": np.arange(1, 1601, dtype=np.uint16)
    .reshape(40, 40)
    .repeat(5, 0)
    .repeat(5, 1),
    "coloured in": RNG.integers(0, 255, (4, 3), np.uint8)[LAYERS],
    "enlarged": SPECKS.repeat(4, 0).repeat(4, 1),
    "classes of tiles": RNG.integers(0, 5, (20, 20), np.uint8).repeat(8, 0).repeat(8, 1),
    "far from the centre": on_glass(SPECKS.astype(np.uint16)),
}
SCANS = {
    "colour": SCAN,
    "JPEG with much glass": as_jpeg(on_glass(SCAN[..., 0])),
    "enlarged smoothly": cv2.resize(SCAN[..., 0], None, fx=16, fy=16),
    **{
        f"pixels repeated {n} times": cv2.resize(SCAN, None, fx=n, fy=n, interpolation=0)
        for n in (3, 4, 5.5, 16)
    },
    "repeated floats": (SCAN[..., 0] + RNG.random((200, 200))).repeat(4, 0).repeat(4, 1),
    "saturated": np.minimum(SCAN[..., 1], 170),
    "few photons": RNG.poisson((255 - SCAN[..., 0]) / 100).astype(np.uint16),
    "blank": np.full((50, 50), 7, np.uint8),
}


@pytest.mark.parametrize("name", [*LABELS, *SCANS])
def test_labels_are_told_from_scans(name):
    [section] = read_series([(LABELS | SCANS)[name]]).sections
    assert all(label_channels(section)) == (name in LABELS)


def test_the_means_in_a_file_s_own_pyramid_are_not_used(tmp_path):
    labels = (LAYERS * 100).astype(np.uint16)
    with tifffile.TiffWriter(tmp_path / "x.ome.tif") as tiff:
        tiff.write(labels, subifds=1)
        tiff.write(cv2.resize(labels, (100, 100)), subfiletype=1)
    [section] = read_series(tmp_path / "x.ome.tif").sections
    region = slice(10, 60), slice(0, 100)
    assert len(np.unique(section.read(1, region))) > 4
    reduced = read_labels(section, [True], 1, region)[..., 0]
    np.testing.assert_array_equal(reduced, labels[1::2, 1::2][region])


@pytest.mark.parametrize("saved", ["a.tif.order.csv", "a.sequencer.json"])
def test_the_user_s_choice_overrules_and_is_saved(tmp_path, saved):
    tifffile.imwrite(tmp_path / "in.tif", np.array([LAYERS * 100] * 2, np.uint16))
    a, b, c = (str(tmp_path / f"{name}.tif") for name in "abc")
    main(["export", str(tmp_path / "in.tif"), a, "--downsample", "2", "--no-labels"])
    slide_sequencer.save(slide_sequencer.open(f"{a}.order.csv"), tmp_path / "a.sequencer.json")
    slide_sequencer.export(tmp_path / saved, b, downsample=2)
    slide_sequencer.export(tmp_path / saved, c, downsample=2, labels=True)
    assert [len(np.unique(tifffile.imread(file))) > 4 for file in (a, b, c)] == [True, True, False]
