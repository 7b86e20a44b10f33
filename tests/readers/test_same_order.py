"""However a series was saved, it is ordered as its clean version is."""

import cv2
import numpy as np
import pytest
from PIL import Image

import slide_sequencer
from slide_sequencer.readers import resize
from slide_sequencer.sample import shuffled_sample

COUNT = 12


@pytest.fixture(scope="module")
def sample():
    return shuffled_sample(COUNT, size=192)


def grey(image):
    return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)


def clean(save, index, image):
    save(f"{index}.png", image)


def mixed_kinds(save, index, image):
    hidden = np.pad(
        np.dstack([image, np.full(image.shape[:2], 255, np.uint8)]), [(30, 5), (0, 40), (0, 0)]
    )
    name, pixels, options = [
        ("png", grey(image), {}),
        ("jpg", image, {"quality": 95}),
        ("png", hidden, {}),
        ("png", Image.fromarray(image).quantize(), {}),
        ("tif", ~grey(image), {"photometric": "miniswhite"}),
        ("png", ~grey(image), {}),
    ][index % 6]
    save(f"{index}.{name}", pixels, **options)


def different_sizes(save, index, image):
    save(f"{index}.png", np.pad(image, [(index * 7, 0), (0, index % 3 * 40), (0, 0)], "edge"))


def dim_with_hot_pixels(save, index, image):
    values = 100 + (~grey(image) // 2).astype(np.uint16)
    values[np.random.default_rng(index).random(values.shape) < 0.004] = 65535
    save(f"{index}.tif", values)


def float_with_nan(save, index, image):
    values = ~grey(image) * np.float32(1e-5)
    values[np.random.default_rng(index).random(values.shape) < 0.01] = np.nan
    values[:6] = np.nan
    save(f"{index}.tif", values)


def one_file_a_channel(save, index, image):
    save(f"{index}_DAPI.tif", ~image[..., 0])
    save(f"{index}_GFP.tif", ~image[..., 1])


def different_pixel_sizes(save, index, image):
    factor = (1, 2, 3)[index % 3]
    metadata = {"PhysicalSizeX": 30 / factor, "PhysicalSizeY": 30 / factor}
    save(f"{index}.ome.tif", resize(image, (192 * factor,) * 2), metadata=metadata)


def scanner_padding(save, index, image):
    margin = [(10 + index, 30), (45, index), (0, 0)]
    save(f"{index}.png", np.pad(image, margin, constant_values=255 * (index % 2)))


def marks(save, index, image):
    image = image.copy()
    rng = np.random.default_rng(index)
    for x, y in rng.integers(0, 192, (8, 2)).tolist():
        cv2.circle(image, (x, y), 1, (40, 40, 40), -1)
    if index % 2:
        cv2.line(image, (6, 10), (12, 70), (20, 30, 120), 4)  # pen
        cv2.circle(image, (172, 20), 12, (130, 130, 130), 1)  # bubble
    if index % 3 == 0:
        image[-4:-2] = 70  # the slide's edge
    save(f"{index}.png", image)


@pytest.mark.parametrize(
    "write",
    [
        clean,
        mixed_kinds,
        different_sizes,
        dim_with_hot_pixels,
        float_with_nan,
        one_file_a_channel,
        different_pixel_sizes,
        scanner_padding,
        marks,
    ],
)
def test_the_order_is_the_true_one(tmp_path, save, sample, write):
    images, positions = sample
    for index, image in enumerate(images):
        write(save, index, image)
    result = slide_sequencer.order(slide_sequencer.open(tmp_path))
    found = [positions[int(section.name.split(".")[0])] for section in result.sections]
    assert list(range(COUNT)) in (found, found[::-1])


def test_blank_ruined_and_repeated_images_appear_once(tmp_path, save, sample, noise):
    images, _ = sample
    odd = {
        "white": images[0] * 0 + 255,
        "black": images[0] * 0,
        "noise": noise(150, 150),
        "twin": images[3],
    }
    for name, image in {**dict(enumerate(images)), **odd}.items():
        save(f"{name}.png", image)
    data = save("ruined.png", images[5]).read_bytes()
    (tmp_path / "ruined.png").write_bytes(data[:500] + bytes(500) + data[1000:])
    result = slide_sequencer.order(slide_sequencer.open(tmp_path))
    arrangement, ids = result.arrangement, {s.path.stem: s.id for s in result.series.sections}
    assert sorted([*arrangement.placed, *arrangement.aside]) == sorted(ids.values())
    assert "damaged" in arrangement.aside[ids["ruined"]]
    assert all(np.isfinite(score.confidence) for score in result.scores.values())
    flagged = {
        s for join, score in result.scores.items() if score.doubtful or score.hint for s in join
    }
    assert {ids[name] for name in odd} <= flagged | set(arrangement.aside)


@pytest.mark.parametrize("count", [1, 2, 3])
def test_very_few_images_load_order_and_export(tmp_path, save, sample, count):
    for index in range(count):
        save(f"in/{index}.png", sample[0][index])
    result = slide_sequencer.order(slide_sequencer.open(tmp_path / "in"))
    slide_sequencer.export(result, tmp_path / "in" / "stack.ome.tif")
    again = slide_sequencer.open(tmp_path / "in" / "stack.ome.tif")
    assert np.array_equal([s.read() for s in again.sections], [s.read() for s in result.sections])
    assert len(again.sections) == len(slide_sequencer.open(tmp_path / "in").sections) == count
