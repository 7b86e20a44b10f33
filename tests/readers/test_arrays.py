import pickle

import dask.array as da
import numpy as np
import pytest

from slide_sequencer.model import InputError
from slide_sequencer.readers import preview, read_series


@pytest.mark.parametrize(
    ("shape", "options", "channels", "rgb"),
    [
        ((3, 10, 12), {}, 1, False),
        ((4, 10, 12), {}, 1, False),
        ((5, 10, 12, 3), {}, 3, True),
        ((5, 10, 12, 3), {"rgb": False}, 3, False),
        ((5, 10, 12, 4), {"channel_axis": -1}, 4, False),
        ((5, 10, 12, 7), {}, 7, False),
        ((5, 3, 10, 12), {"channel_axis": 1}, 3, False),
        ((2, 5, 10, 12), {"channel_axis": 0}, 2, False),
    ],
)
def test_axes(noise, shape, options, channels, rgb):
    stack = noise(*shape)
    expected = (
        stack[..., None]
        if len(shape) == 3
        else np.moveaxis(stack, options.get("channel_axis", -1), -1)
    )
    sections = read_series(stack, **options).sections
    assert {(len(section.channels), section.rgb) for section in sections} == {(channels, rgb)}
    assert np.array_equal([section.read() for section in sections], expected)
    assert np.array_equal(pickle.loads(pickle.dumps(sections[1])).read(), expected[1])


def test_a_short_axis_before_the_rows_is_channels(noise):
    stack = noise(5, 3, 10, 12)
    for source in (stack, list(stack)):
        section = read_series(source).sections[4]
        assert not section.rgb
        assert np.array_equal(section.read(), np.dstack(stack[4]))


def test_a_list_may_mix_sizes_and_types(noise):
    images = [noise(5, 6), noise(7, 8, 3), noise(5, 5) > 99, noise(6, 6).astype(">u2")]
    series = read_series(images, names=["a", "a", "b", "c"], pixel_size=[1, 2, None, 1], spacing=5)
    assert [section.name for section in series.sections] == ["a", "a (2)", "b", "c"]
    assert [section.pixel_size for section in series.sections] == [1, 2, None, 1]
    assert [section.read().dtype for section in series.sections] == ["u1", "u1", "u1", "u2"]
    assert np.array_equal(series.sections[2].read()[..., 0], images[2] * 255)
    assert np.array_equal(series.sections[3].read()[..., 0], images[3])


def test_content_follows_the_pixels(noise):
    stack = noise(3, 8, 8)
    before = read_series(stack).sections
    preview(before[0])
    stack[0] += 1
    after = read_series(stack).sections
    assert [a.content == b.content for a, b in zip(before, after, strict=True)] == [
        False,
        True,
        True,
    ]
    assert np.array_equal(preview(after[0])[..., 0], stack[0])


def test_a_lazy_array_is_computed_only_where_it_is_read(noise):
    stack, computed = noise(4, 32, 32), []
    lazy = da.from_array(stack, chunks=(1, 16, 16)).map_blocks(
        lambda block: computed.append(1) or block, meta=stack[:0, :0, :0]
    )
    section = read_series(lazy).sections[2]
    assert not computed
    assert np.array_equal(section.read(0, np.s_[:8, :8])[..., 0], stack[2, :8, :8])
    assert len(computed) == 1


def test_the_levels_of_a_multiscale_stack_are_used():
    levels = [np.full((3, 64 >> level, 64 >> level), level, np.uint8) for level in range(3)]
    section = read_series(levels, multiscale=True).sections[1]
    assert [section.read(level).max() for level in range(4)] == [0, 1, 2, 2]


def test_pickling_a_section_leaves_the_rest_of_the_stack_behind(noise):
    stack = noise(50, 64, 64)
    assert len(pickle.dumps(read_series(stack).sections[0])) < 2 * stack[0].nbytes


@pytest.mark.parametrize(
    ("array", "options", "cause"),
    [
        (np.zeros((9, 9)), {}, "single image"),
        (np.zeros((9, 9, 3)), {}, "single image"),
        (np.zeros((2, 2, 2, 9, 9)), {}, "has the shape"),
        (np.zeros((2, 9, 9)), {"channel_axis": 1}, "has the shape"),
        (np.zeros((2, 9, 9, 2)), {"rgb": True}, "not RGB"),
        (np.zeros((0, 9, 9)), {}, "no section"),
        (np.zeros((2, 0, 9)), {}, "no pixels"),
        (np.zeros((2, 9, 9), complex), {}, "not real numbers"),
        (np.zeros((2, 9, 9)), {"names": ["a"]}, "2 sections, but 1 names"),
        (np.zeros((2, 9, 9)), {"pixel_size": 0}, "greater than zero"),
        (None, {}, "has the shape"),
    ],
)
def test_what_is_no_series_is_refused(array, options, cause):
    with pytest.raises(InputError, match=cause):
        read_series(array, **options)


def test_the_content_that_project_files_store_does_not_change():
    first, _ = read_series(np.arange(200, dtype=np.uint8).reshape(2, 10, 10)).sections
    assert first.content == "97072646fee56c1749388eb8f1cc92318d111167b617ede6a1447e915e41f763"
