import cv2
import numpy as np
import pytest

from slide_sequencer.model import InputError, MaskEdit, MaskSettings
from slide_sequencer.tissue.mask import tissue_mask, usual_polarity

Y, X = np.mgrid[:200, :260]
NOISE = np.random.default_rng(0).standard_normal(Y.shape)


def disk(row, column, radius):
    return np.hypot(Y - row, X - column) < radius


TISSUE = disk(100, 120, 70)


def found(grey, edit=None, **settings):
    grey = np.clip(grey, 0, 1).astype(np.float32)
    return tissue_mask(grey, MaskSettings(**settings), usual=usual_polarity([grey]), edit=edit)


def overlap(a, b):
    return (a & b).sum() / (a | b).sum()


@pytest.mark.parametrize(
    "grey",
    [
        pytest.param(0.9 - 0.4 * TISSUE + 0.01 * NOISE, id="brightfield"),
        pytest.param(0.1 + 0.3 * TISSUE + 0.06 * NOISE, id="noisy fluorescence"),
        pytest.param(0.9 - 0.08 * TISSUE - 0.6 * disk(100, 100, 35), id="pale beside strong"),
        pytest.param(0.95 - np.hypot(Y - 90, X - 140) ** 2 / 2e5 - 0.3 * TISSUE, id="vignette"),
        pytest.param(np.where(X > 220, 1, 0.85 - 0.3 * TISSUE), id="white padding"),
        pytest.param(np.where(Y < 15, 0, 0.85 - 0.3 * TISSUE), id="black padding"),
        pytest.param(0.9 - 0.5 * (TISSUE | (abs(X - 240) < 3) | disk(15, 15, 4)), id="debris"),
        pytest.param(
            0.9 - np.where(TISSUE, 0.04, 0.012 * ((X > 170) & (abs(Y - 100) < 45))), id="haze"
        ),
        pytest.param(0.9 - 0.4 * TISSUE + 0.37 * disk(100, 120, 35), id="white matter"),
        pytest.param(0.35 * TISSUE + 0.6 * disk(100, 120, 20), id="even tissue on black"),
    ],
)
def test_the_default_follows_the_tissue(grey):
    assert overlap(found(grey), TISSUE) > 0.95


def test_embedded_tissue_is_found_by_its_outline():
    medium = 0.6 + 0.04 * np.sin(X / 25) * np.cos(Y / 30) + 0.004 * NOISE
    outline = TISSUE & ~disk(100, 120, 66) & (abs(Y - 100) > 6)
    assert overlap(found(medium - 0.2 * outline), TISSUE) > 0.9


def test_tissue_without_glass_fills_the_image():
    assert found(0.5 + cv2.GaussianBlur(NOISE, (0, 0), 2)).all()


@pytest.mark.parametrize("shape", [(1, 1), (2, 300), (50, 50)])
@pytest.mark.parametrize("level", [0, 0.5, 1])
def test_a_blank_image_has_no_tissue(shape, level):
    assert not found(np.full(shape, level)).any()


def test_a_section_of_the_other_polarity_overrules_its_series():
    grey = (0.1 + 0.5 * TISSUE).astype(np.float32)
    assert overlap(tissue_mask(grey, MaskSettings(), usual="dark"), TISSUE) > 0.95
    assert not tissue_mask(grey, MaskSettings(polarity="dark"), usual="dark")[TISSUE].any()


def test_a_higher_threshold_drops_pale_tissue():
    strong = disk(100, 100, 35)
    assert overlap(found(0.9 - 0.08 * TISSUE - 0.6 * strong, threshold=5), strong) > 0.85


def test_smoothing_bridges_a_crack():
    grey = 0.9 - 0.4 * (TISSUE & (abs(X - 120) > 2))
    assert [found(grey, smoothing=s)[100, 120] for s in (0, 2)] == [False, True]


@pytest.mark.parametrize(("holes", "filled"), [("none", 0), ("small", 1), ("all", 2)])
def test_holes(holes, filled):
    mask = found(0.9 - 0.4 * (TISSUE & ~disk(100, 90, 5) & ~disk(100, 140, 25)), holes=holes)
    assert [mask[100, 90], mask[100, 140]] == [filled >= 1, filled >= 2]


@pytest.mark.parametrize(("pieces", "kept"), [("largest", 0), ("main", 1), ("all", 2)])
def test_pieces(pieces, kept):
    mask = found(0.9 - 0.4 * (TISSUE | disk(40, 225, 20) | disk(20, 20, 4)), pieces=pieces)
    assert [mask[100, 120], mask[40, 225], mask[20, 20]] == [True, kept >= 1, kept >= 2]


def test_erased_tissue_does_not_count_as_the_largest_piece():
    section = disk(40, 225, 20)
    edit = MaskEdit.from_strokes(-1 * disk(100, 120, 80)[::2, ::2])
    assert overlap(found(0.9 - 0.4 * (TISSUE | section), edit, pieces="largest"), section) > 0.9


def test_an_erasure_joins_the_strokes_of_another_section():
    here = MaskEdit.from_strokes(np.array([[-1, 1], [0, 0]]))
    there = MaskEdit.from_strokes(np.array([[1, 0], [0, 1]]))
    assert here.erased_from(there).strokes((2, 2)).tolist() == [[-1, 0], [0, 1]]
    assert here.erased_from(None).strokes((2, 2)).tolist() == [[-1, 0], [0, 0]]


@pytest.mark.parametrize("settings", [{"threshold": 0}, {"smoothing": -1}, {"smoothing": np.nan}])
def test_impossible_settings_are_refused(settings):
    with pytest.raises(InputError, match="a mask needs"):
        MaskSettings(**settings)
