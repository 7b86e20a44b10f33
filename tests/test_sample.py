import numpy as np
import pytest

from slide_sequencer.model import Pose
from slide_sequencer.sample import remount, sample_sections, shuffled_sample


def test_a_seed_gives_one_specimen():
    first, again, other = (sample_sections(3, size=64, rng=seed) for seed in (1, 1, 2))
    assert [(image.shape, image.dtype) for image in first] == [((64, 64, 3), np.uint8)] * 3
    np.testing.assert_array_equal(first, again)
    assert np.abs(first[0].astype(int) - other[0]).mean() > 5


@pytest.mark.parametrize("n", [6, 200])
def test_each_section_most_resembles_a_neighbour(n):
    likeness = np.corrcoef([image[..., 1].ravel() for image in sample_sections(n, size=128)])
    np.fill_diagonal(likeness, -1)
    assert (np.abs(likeness.argmax(axis=1) - np.arange(n)) == 1).all()


def test_sections_are_not_symmetric():
    a, b = (image[..., 1] for image in sample_sections(24, size=128)[11:13])
    assert np.corrcoef(a.flat, a[:, ::-1].flat)[0, 1] < np.corrcoef(a.flat, b.flat)[0, 1] - 0.1


def test_remount_mirrors_then_turns_anticlockwise_then_shifts():
    (image,) = sample_sections(1, size=64)
    expected = np.roll(np.rot90(image[:, ::-1]), (2, 3), axis=(0, 1))
    np.testing.assert_array_equal(remount(image, Pose(90, True, 2, 3))[2:, 3:], expected[2:, 3:])


def test_shuffled_positions_name_the_true_sections():
    images, positions = shuffled_sample(6, size=128)
    stain = np.array([(image[..., 1] < 200).sum() for image in sample_sections(6, size=128)])
    assert positions != sorted(positions)
    assert [(image[..., 1] < 200).sum() for image in images] == pytest.approx(
        stain[positions], rel=0.02
    )
