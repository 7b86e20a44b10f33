"""A generated specimen with dust and uneven staining, whose truth is known."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from slide_sequencer.model import MaskEdit, Pose, Result, Settings
from slide_sequencer.readers import read_series
from slide_sequencer.stack import Stack
from slide_sequencer.stack.surfaces import label_surfaces, tissue_surface
from slide_sequencer.stack.survey import find_cleaning, find_tissue, tissue_areas

COUNT, GLASS = 30, 240
Y, X = np.mgrid[:160, :200]
STAIN = np.array([0.6, 1.0, 0.4])


def disk(row, column, radius):
    return np.hypot(Y - row, X - column) < radius


TRUTH = np.array(
    [np.hypot((Y - 80) / 50, (X - 95) / 62) ** 2 < 1 - z**2 for z in np.linspace(-0.8, 0.8, COUNT)]
)
GRADIENT = np.linspace(0.5, 0.75, COUNT)


def signal(seed=0, spread=0.4):
    """Return how strongly each pixel is stained, with specks of dust on the glass."""
    rng = np.random.default_rng(seed)
    texture = 1 + 0.25 * np.sin(X / 4) * np.cos(Y / 5)
    strengths = GRADIENT * rng.uniform(1 - spread, 1 + spread, COUNT)
    planes = TRUTH * texture * strengths[:, None, None]
    for index, plane in enumerate(planes):
        plane[disk(15 + 32 * (index % 5), 183, 8)] = 1.2  # too large for one section to tell
        plane[disk(rng.integers(5, 155), rng.integers(4, 20), 2)] = 1.2
    return planes + rng.normal(0, 0.004, planes.shape)


def brightfield(planes, stain=STAIN):
    glass = GLASS + np.random.default_rng(1).uniform(-6, 6, (len(planes), 1, 1, 3))
    return np.rint(glass * np.exp(-planes[..., None] * stain)).clip(0, 255).astype(np.uint8)


def fluorescence(planes):
    return (300 + 4000 * np.stack([planes, 0.3 * planes], -1)).astype(np.uint16)


def in_place(images, **options):
    """Return a result whose sections are known to lie on each other."""
    if images.dtype != np.uint8 and images.ndim == 4:
        options["channel_axis"] = -1
    result = Result.as_read(read_series(images, pixel_size=10, spacing=40, **options))
    return replace(result, poses=dict.fromkeys(result.arrangement.placed, Pose()))


def cleaned(result, **options):
    stack = Stack(result, cleaning=find_cleaning(result, **options))
    return np.array([stack.read(at) for at in range(stack.shape[0])])


def masks(result):
    return np.array([mask.array for mask in find_tissue(result).values()], bool)


def grown(truth):
    return np.array([cv2.dilate(p.astype("u1"), None, iterations=3) for p in truth], bool)


def means(stack):
    return np.array(
        [plane[inside].mean(axis=0) for plane, inside in zip(stack, TRUTH, strict=True)]
    )


@pytest.mark.parametrize(("scan", "glass"), [(brightfield, GLASS), (fluorescence, 0)])
def test_tissue_only_makes_the_glass_uniform_and_keeps_the_tissue(scan, glass):
    images = scan(signal())
    stack = cleaned(in_place(images), tissue_only=True)
    (blank,) = np.unique(stack[~grown(TRUTH)], axis=0)
    assert blank.astype(int) == pytest.approx(glass, abs=3)
    assert (stack[TRUTH] == images[TRUTH]).mean() > 0.999


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("scan", [brightfield, fluorescence])
def test_even_staining_removes_the_jumps(scan, seed):
    def staining(stack):
        return means(-np.log(stack / GLASS) if scan is brightfield else stack - 300.0)

    images = scan(signal(seed))
    before, after = (staining(stack) for stack in (images, cleaned(in_place(images), even=True)))
    assert np.abs(np.diff(np.log(before), axis=0)).max() > 0.4
    assert np.abs(np.diff(np.log(after), axis=0)).max() < 0.03
    assert (after[-5:].mean(axis=0) > 1.15 * after[:5].mean(axis=0)).all(), "the gradient stays"


def test_a_real_change_is_kept_where_the_staining_does_not_jump():
    swell = 1 + 0.5 * np.sin(np.linspace(0, np.pi, COUNT))
    images = fluorescence(signal(spread=0) * swell[:, None, None])
    assert means(cleaned(in_place(images), even=True)) == pytest.approx(means(images), rel=0.03)


def test_each_stain_is_evened_on_its_own():
    images = brightfield(planes := signal())
    images[1::2] = brightfield(planes, STAIN[::-1] * (3, 0.5, 0.5))[1::2]
    result = in_place(images)
    stains = dict(zip(result.arrangement.placed, ["purple", "blue"] * COUNT, strict=False))
    density = means(-np.log(cleaned(replace(result, stains=stains), even=True) / GLASS))
    assert np.abs(np.log(density[2:] / density[:-2])).max() < 0.06
    assert (density[1::2, 0] > 1.5 * density[::2, 0]).all()


def test_a_channel_without_signal_is_not_amplified():
    images = fluorescence(signal())
    images[7, ..., 1] = np.random.default_rng(0).normal(300, 5, Y.shape)
    assert cleaned(in_place(images), even=True)[7, ..., 1].std() == pytest.approx(5, rel=0.1)


def test_a_pale_part_and_a_small_piece_that_all_have_are_tissue():
    pale, nerve = disk(135, 150, 16) & ~TRUTH, disk(15, 60, 4)
    found = masks(in_place(brightfield(signal(spread=0) + 0.06 * pale + 0.6 * nerve)))
    assert found[pale].mean() > 0.9
    assert found[:, nerve].mean() > 0.9


def test_the_neighbours_fill_in_what_a_mask_in_a_medium_misses():
    medium = 0.6 + 0.04 * np.sin(X / 25) * np.cos(Y / 30)
    whole = disk(80, 100, 60) & ~disk(80, 100, 56)
    crescent = disk(80, 100, 60) & ~disk(80, 135, 58) & (np.sin(X) > 0)
    planes = [medium - 0.2 * lines for lines in (whole, whole, whole & (X < 90) | crescent, whole)]
    noise = np.random.default_rng(0).normal(0, 0.004, (4, *Y.shape))
    result = in_place(np.uint8(255 * (planes + noise)))
    assert not masks(replace(result, poses={}))[2, 80, 135]
    assert masks(result)[2][disk(80, 100, 55)].all()


def test_ink_is_blanked_even_on_the_tissue():
    images = brightfield(signal(spread=0))
    images[12, 78:82, 5:70] = 10, 10, 10
    assert (cleaned(in_place(images), tissue_only=True)[12, 78:82, 5:70] > 230).all()


def test_a_large_piece_that_has_drifted_is_kept():
    planes, piece = signal(), disk(25, 45, 20)
    planes[0, piece] = 0.5
    assert masks(in_place(brightfield(planes)))[0, piece].mean() > 0.99


def test_brush_strokes_overrule_the_neighbours():
    result = in_place(brightfield(signal()))
    added, erased = disk(15, 183, 8), disk(80, 95, 20)
    edits = {result.arrangement.placed[5]: MaskEdit.from_strokes(1 * added - erased)}
    found = masks(replace(result, arrangement=replace(result.arrangement, masks=edits)))[5]
    assert found[added].all()
    assert not found[erased].any()


def test_labels_are_left_as_they_are():
    labels = (TRUTH * (1 + X // 50 + np.arange(COUNT)[:, None, None])).astype(np.uint16)
    stack = cleaned(in_place(labels), tissue_only=True, even=True)
    np.testing.assert_array_equal(stack[..., 0], labels)


def test_tiles_of_a_large_section_fit_together():
    result = in_place(brightfield(signal())[13:17].repeat(4, 1).repeat(4, 2))
    result = replace(result, settings=Settings(labels=False))
    stack = Stack(result, cleaning=find_cleaning(result, tissue_only=True, even=True))
    region = np.s_[101:333, 57:400]
    np.testing.assert_array_equal(stack.read(1, 0, region), stack.read(1)[region])
    assert stack.read(1, 2).mean() == pytest.approx(stack.read(1).mean(), rel=0.005)


@pytest.mark.parametrize("scan", [brightfield, fluorescence])
def test_the_volume_and_areas_are_true(scan):
    result = in_place(scan(signal()))
    surface = tissue_surface(Stack(result))
    assert surface.volume == pytest.approx(TRUTH.sum() * 0.01**2 * 0.04, rel=0.03)
    assert surface.vertices.mean(axis=0) == pytest.approx([14.5, 80, 95], abs=0.5)
    assert list(tissue_areas(result).values()) == pytest.approx(TRUTH.sum(axis=(1, 2)), rel=0.04)


def test_a_surface_bridges_gaps_and_other_stains():
    result = in_place(brightfield(signal()))
    stains = dict(zip(result.arrangement.placed, "aab" * COUNT, strict=False))
    part = tissue_surface(Stack(replace(result, stains=stains), stain="b"))
    assert part.volume == pytest.approx(tissue_surface(Stack(result)).volume, rel=0.02)


def test_each_label_gets_its_surface():
    labels = TRUTH.astype(np.uint32) * 4_000_000
    labels[3, 5:15, 5:17] = labels[20, 5:15, 5:17] = 7
    labels[9:12, 150:, :4] = 2
    surfaces = label_surfaces(Stack(Result.as_read(read_series(labels))), labels)
    volumes = {value: surface.volume for value, surface in surfaces.items()}
    assert volumes == pytest.approx({2: 120, 7: 240, 4_000_000: TRUTH.sum()}, rel=0.03)
