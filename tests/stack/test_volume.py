from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from slide_sequencer.model import Channel, Fit, HandPose, Pose, Result, Section, Settings, Warp
from slide_sequencer.readers import read_series
from slide_sequencer.stack import Stack, drawing
from slide_sequencer.stack.display import channel_display


def tissue(shape, dtype=np.uint8, glass=240, seed=0):
    image = np.full(shape, glass, dtype)
    inner = image[3:-3, 3:-3]
    inner[...] = np.random.default_rng(seed).integers(20, 120, inner.shape)
    return image


def opened(images, **options):
    return Result.as_read(read_series(images, **options))


def arranged(result, **changes):
    return replace(result, arrangement=replace(result.arrangement, **changes))


def posed(result, *poses):
    poses = dict(zip(result.arrangement.placed, poses, strict=True))
    return replace(result, poses=poses, settings=Settings(aligned=True))


def test_sections_are_centred_on_their_own_background():
    small, large = tissue((20, 31), glass=200), tissue((41, 40))
    stack = Stack(opened([small, large]))
    expected = np.full((41, 40), 200)
    expected[10:30, 4:35] = small
    assert stack.shape == (2, 41, 40, 1)
    np.testing.assert_array_equal(stack.read(0)[..., 0], expected)
    np.testing.assert_array_equal(stack.read(1)[..., 0], large)


@pytest.mark.parametrize("level", [0, 1])
def test_a_warped_section_is_whole_and_where_its_transform_says(level, monkeypatch):
    monkeypatch.setattr(drawing, "BLOCK_SIDE", 100)
    ramps = np.moveaxis(np.indices((501, 640), np.float32), 0, 2) + 1000
    result = posed(opened([ramps], channel_axis=-1), Pose(20, True, 5, 9))
    warp = Warp.from_offsets((0, 0, 1, 1), np.random.default_rng(0).normal(0, 0.006, (9, 9, 2)))
    fit = Fit(result.inputs, 1, {result.sections[0].id: warp}, {})
    stack = Stack(replace(result, fit=fit, settings=Settings(aligned=True, elastic=True)))
    plane = stack.read(0, level)
    pixels = (np.moveaxis(np.indices(plane.shape[:2]), 0, 2) + 0.5) * 2**level - 0.5
    expected = stack.transform(result.sections[0].id).inverse(pixels)
    inside = ((expected > 2) & (expected < (497, 636))).all(axis=2)
    assert np.abs(plane - 1000 - expected)[inside].max() < 0.25
    assert expected[inside].min() < 3
    assert (expected[inside].max(axis=0) > (496, 635)).all()
    part = slice(77, 190), slice(31, 260)
    np.testing.assert_allclose(stack.read(0, level, part), plane[part], atol=0.1)


def test_a_gap_is_blank_in_the_colour_of_the_glass():
    result = opened([tissue((20, 20, 3), glass=230)])
    stack = Stack(arranged(result, order=(None, *result.arrangement.order, None)))
    assert (stack.read(0) == 230).all()
    assert (stack.read(2) == 230).all()


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_quarter_turns_and_mirrors_keep_exact_values(turns, mirrored):
    image = tissue((21, 30, 2), np.int64, glass=2**60 + 1)
    result = opened([image], channel_axis=-1)
    hand = {result.sections[0].id: HandPose(mirrored, 90.0 * turns)}
    expected = np.rot90(image[:, ::-1] if mirrored else image, turns)
    np.testing.assert_array_equal(Stack(arranged(result, hand_poses=hand)).read(0), expected)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.int32, np.float32])
@pytest.mark.parametrize("scale", [1, 0.8, 1.25])
def test_a_pose_is_drawn_where_the_transform_says(dtype, scale, monkeypatch):
    monkeypatch.setattr(drawing, "BLOCK_SIDE", 32)
    image = tissue((40, 50, 5), dtype, glass=0)
    result = posed(opened([image], channel_axis=-1), Pose(33, True, 4.5, -7, scale))
    stack = Stack(result)
    inverse = np.linalg.inv(stack.transform(result.sections[0].id).matrix)
    expected = ndimage.affine_transform(
        image[..., 4].astype(float), inverse, output_shape=stack.shape[1:3], order=1, cval=0
    )
    assert stack.read(0).dtype == dtype
    np.testing.assert_allclose(stack.read(0)[..., 4], expected, atol=6)


@given(st.floats(-180, 180), st.booleans(), st.floats(-50, 50), st.floats(-50, 50), st.floats(1, 3))
def test_the_aligned_canvas_crops_nothing(angle, mirrored, shift_y, shift_x, scale):
    result = posed(opened([tissue((20, 45))]), Pose(angle, mirrored, shift_y, shift_x, scale))
    stack = Stack(result)
    corners = [(0, 0), (0, 44), (19, 0), (19, 44)]
    rows, columns = stack.transform(result.sections[0].id).forward(corners).T
    assert min(rows.min(), columns.min()) > -0.01
    assert rows.max() < stack.shape[1] - 0.99
    assert columns.max() < stack.shape[2] - 0.99


@given(st.sampled_from([0, 90, 180, 25]), st.integers(0, 3), st.tuples(*[st.integers(0, 70)] * 4))
def test_a_region_is_that_part_of_the_plane(angle, level, bounds):
    result = opened([tissue((37, 50)), tissue((64, 61))])
    stack = Stack(arranged(result, orientation=Pose(angle, True)))
    region = slice(*sorted(bounds[:2])), slice(*sorted(bounds[2:]))
    plane = stack.read(0, level)
    assert plane.shape == stack.level_shape(level)[1:]
    np.testing.assert_allclose(stack.read(0, level, region), plane[region], atol=1)


def test_types_and_grey_are_promoted_without_loss():
    grey, colour = tissue((20, 20), np.uint16, glass=40000), tissue((20, 20, 3))
    stack = Stack(opened([grey, colour]))
    assert (stack.dtype, stack.rgb) == (np.uint16, True)
    np.testing.assert_array_equal(stack.read(0), np.dstack([grey] * 3))
    np.testing.assert_array_equal(stack.read(1), colour)


def test_channels_are_matched_by_name():
    images = [tissue((20, 20, 2), seed=seed) for seed in range(2)]
    series = read_series(images, channel_axis=-1)
    names = [("DAPI", "GFP"), ("RFP", "DAPI")]
    sections = tuple(
        replace(section, channels=tuple(map(Channel, own)))
        for section, own in zip(series.sections, names, strict=True)
    )
    stack = Stack(Result.as_read(replace(series, sections=sections)))
    assert [channel.name for channel in stack.channels] == ["DAPI", "GFP", "RFP"]
    expected = np.dstack([images[1][..., 1], np.zeros((20, 20)), images[1][..., 0]])
    np.testing.assert_array_equal(stack.read(1), expected)


@pytest.mark.parametrize(
    "names", [[("DAPI", "GFP"), ("Cy5", "Hoechst")], [("DAPI",), ("Cy5",)], [("DAPI",), ("A", "B")]]
)
def test_channels_with_other_names_are_kept_apart(names):
    images = [tissue((20, 20, len(own)), np.uint16, 0) * 10**n for n, own in enumerate(names)]
    series = read_series(images, channel_axis=-1)
    sections = tuple(
        replace(section, channels=tuple(map(Channel, own)))
        for section, own in zip(series.sections, names, strict=True)
    )
    stack = Stack(Result.as_read(replace(series, sections=sections)))
    found = [channel.name for channel in stack.channels]
    assert sorted(found) == sorted(names[0] + names[1])
    for position, (image, own) in enumerate(zip(images, names, strict=True)):
        places = [found.index(name) for name in own]
        np.testing.assert_array_equal(stack.read(position)[..., places], image)
        assert not np.delete(stack.read(position), places, axis=2).any()
        assert channel_display(stack)[places[0]].limits[1] == pytest.approx(image.max(), rel=0.05)


@pytest.mark.parametrize(("dtype", "channels"), [("u2", 1), ("u1", 1), ("u2", 2), ("u1", 3)])
@pytest.mark.parametrize("field", ["glass", "black", "tissue"])
def test_fluorescence_is_padded_with_zero(dtype, channels, field):
    rng = np.random.default_rng(0)
    images = [rng.poisson(glow, (60, 60, channels)).astype(dtype) for glow in (20, 40, 60)]
    for image in images:
        if field == "glass":
            image[20:40, 20:40] += 100
        elif field == "black":
            image[:8] = image[-8:] = image[:, :8] = image[:, -8:] = 0
        else:
            image[rng.random((60, 60)) < 0.1] += 100
    result = opened(images, channel_axis=-1, rgb=channels == 3)
    stack = Stack(arranged(result, order=(*result.arrangement.order, None), orientation=Pose(30)))
    assert not any(stack.read(position)[0, 0].any() for position in range(4))


def test_a_background_below_zero_is_continued():
    stack = Stack(opened([tissue((20, 20), np.int16, -1000), tissue((40, 40), np.int16, -1000)]))
    assert stack.read(0)[0, 0] == -1000


def test_each_stain_is_padded_in_its_own_way():
    result = opened([tissue((20, 20, 3), glass=glass) for glass in (5, 230, 240, 235, 55)])
    stack = Stack(arranged(result, orientation=Pose(30)))
    assert [stack.read(position)[0, 0, 0] for position in range(5)] == [0, 230, 240, 235, 0]


@pytest.mark.parametrize("angle", [0, 5, 45, 90, 200])
def test_bands_read_a_section_about_once_at_any_angle(angle, tmp_path, monkeypatch):
    result = arranged(
        opened([tissue((300, 400, 5), glass=0)], channel_axis=-1), orientation=Pose(angle)
    )
    stack, rows, read = Stack(result), [], Section.read
    whole = stack.read(0)

    def counted(*arguments):
        rows.append(len(pixels := read(*arguments)))
        return pixels

    monkeypatch.setattr(Section, "read", counted)
    bands = [band for band in stack.bands(0, 16, tmp_path) if band is not None]
    np.testing.assert_allclose(np.concatenate(bands), whole, atol=4)
    assert 300 <= sum(rows) <= 600


def test_a_region_that_is_drawn_in_parts_has_no_seams(monkeypatch):
    stack = Stack(arranged(opened([tissue((90, 120), np.float32)]), orientation=Pose(40)))
    whole = stack.read(0)
    monkeypatch.setattr(drawing, "MOST_BYTES", 2000)
    np.testing.assert_allclose(stack.read(0), whole, atol=4)


def test_sections_are_resampled_to_the_finest_pixels_in_the_stack():
    coarse = np.pad(np.full((10, 10), 50, np.uint8), 5, constant_values=240)
    result = opened([coarse, tissue((40, 40)), tissue((30, 30))], pixel_size=[2.0, 1.0, 0.1])
    a, b, foreign = result.arrangement.order
    stack = Stack(arranged(result, order=(a, b), aside={foreign: "foreign"}))
    assert (stack.shape, stack.pixel_size) == ((2, 40, 40, 1), 1.0)
    assert (stack.read(0) < 145).sum() == pytest.approx(400, abs=4)
    assert (stack.alone(a).shape, stack.alone(a).pixel_size) == ((1, 20, 20, 1), 2.0)
    np.testing.assert_array_equal(stack.alone(a).read(0)[..., 0], coarse)


def test_a_reduced_stack_holds_means_and_larger_pixels():
    image = tissue((32, 48), np.float32)
    stack = Stack(opened([image], pixel_size=0.5), downsample=4)
    assert stack.pixel_size == 2
    np.testing.assert_allclose(stack.read(0)[..., 0], image.reshape(8, 4, 12, 4).mean(axis=(1, 3)))


def test_making_a_stack_reads_nothing():
    series = read_series([tissue((20, 30)), tissue((600, 20))])
    sections = tuple(replace(section, pixels=None) for section in series.sections)
    stack = Stack(Result.as_read(replace(series, sections=sections)))
    assert (stack.shape, stack.level_count) == ((2, 600, 30, 1), 3)


@pytest.mark.parametrize(
    "change",
    [
        lambda r, a, b, c: arranged(r, order=(c, None, a, b)),
        lambda r, a, b, c: arranged(r, order=(a, c), aside={b: "Torn"}),
        lambda r, a, b, c: arranged(r, hand_poses={b: HandPose(angle=90)}),
        lambda r, a, b, c: arranged(r, orientation=Pose(90)),
        lambda r, a, b, c: posed(r, Pose(), Pose(30), Pose(shift_x=40)),
        lambda r, a, b, c: replace(r, settings=Settings(pixel_size=3, thickness=7)),
    ],
)
def test_showing_another_result_is_as_making_its_stack(change):
    result = opened([tissue((20, 31)), tissue((41, 60), seed=1), tissue((25, 25), seed=2)])
    changed = change(result, *result.arrangement.placed)
    shown, made = Stack(result).showing(changed), Stack(changed)
    assert (shown.shape, shown.pixel_size) == (made.shape, made.pixel_size)
    assert shown.spacing == made.spacing
    for position in range(made.shape[0]):
        np.testing.assert_array_equal(shown.read(position), made.read(position))
