import cv2
import numpy as np
import pytest

from slide_sequencer.model import Pose
from slide_sequencer.sample import remount, sample_sections
from slide_sequencer.tissue.outlines import (
    area,
    box,
    cut_along,
    in_reading_order,
    is_box,
    merged,
    outline_sections,
)
from slide_sequencer.tissue.slide import Support, find_sections


def stains(n, size, rng=0):
    """Return sections as contrast, 0 on glass."""
    greys = [image.mean(axis=2) / 255 for image in sample_sections(n, size=size, rng=rng)]
    return [np.where(grey < 0.9, 0.95 - grey, 0).astype(np.float32) for grey in greys]


def lay(shape, *placed):
    """Return contrast with each ``(section, row, column)`` on it."""
    field = np.zeros(shape, np.float32)
    for section, row, column in placed:
        field[row : row + section.shape[0], column : column + section.shape[1]] += section
    return field


def assert_parted(*sections):
    """Check that each section gets an outline with all of it and none of the others."""
    slide = find_sections(0.95 - sum(sections))
    assert slide.support >= Support.ALIKE
    shares = []
    for outline in outline_sections(slide):
        inside = cv2.fillPoly(np.zeros(sections[0].shape), [outline.astype(np.int32)], 1) > 0
        shares.append([inside[section > 0].mean() for section in sections])
    assert sorted(shares, reverse=True) == np.eye(len(sections)).tolist()


@pytest.fixture(scope="module")
def series():
    return stains(24, 110)


def test_sections_of_all_sizes_and_poses_in_rows(series):
    chosen = [*series[::5], cv2.resize(series[0], None, fx=0.4, fy=0.4)]
    poses = [Pose(70 * n, n % 2 == 0) for n in range(6)]
    assert_parted(
        *(
            lay((240, 360), (remount(section, pose).clip(0).round(2), n // 3 * 120, n % 3 * 120))
            for n, (section, pose) in enumerate(zip(chosen, poses, strict=True))
        )
    )


def test_overlapping_boxes_are_cut_back_to_the_midline(series):
    assert_parted(*(lay((270, 280), (series[14 + n], 5 + 72 * n, 5 + 78 * n)) for n in range(3)))


def test_the_pieces_of_a_ribbon_stay_together_across_wider_gaps_than_between_sections():
    large, small = stains(60, 110, rng=1)[40:43], stains(60, 84, rng=2)[40:43]
    assert_parted(
        *(
            lay((150, 660), (a, 10, 10 + 208 * n), (np.rot90(b), 50, 145 + 208 * n))
            for n, (a, b) in enumerate(zip(large, small, strict=True))
        )
    )


@pytest.mark.parametrize("scale", [0.15, 0.3])
def test_a_tiny_section_at_the_end_of_a_ribbon_is_its_own(scale):
    *large, last = stains(60, 110)[40:44]
    tiny = cv2.resize(last, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    inset = (110 - len(tiny)) // 2
    assert_parted(
        *(lay((130, 500), (section, 10, 10 + 120 * n)) for n, section in enumerate(large)),
        lay((130, 500), (tiny, 10 + inset, 370 + inset)),
    )


def test_pale_tissue_stays_with_its_section_though_it_lies_nearer_the_next():
    fat = np.full((50, 85), 0.04, np.float32)
    assert_parted(
        *(
            lay((130, 420), (section, 10, 10 + 185 * n), (fat, 40, 105 + 185 * n))
            for n, section in enumerate(stains(60, 110)[40:42])
        )
    )


@pytest.mark.parametrize("angle", [0, 35, 90])
def test_hemispheres_stay_together(series, angle):
    brain = lay((260, 260), (series[12], 75, 25), (series[12][:, ::-1], 75, 128))
    assert find_sections(0.95 - remount(brain, Pose(angle))).support == Support.NONE


def test_a_row_of_hemisphere_pairs(series):
    assert_parted(
        *(
            lay((130, 800), (half, 10, 10 + 265 * n), (half[:, ::-1], 10, 113 + 265 * n))
            for n, half in enumerate(series[8:20:4])
        )
    )


@pytest.mark.parametrize("count", [2, 3])
def test_sections_of_many_pieces_that_drift_and_turn_stay_together(count):
    rng = np.random.default_rng(0)
    kinds = [stains(60, size, rng=size)[40:43] for size in (44, 50, 56, 62, 68, 74)]
    sections = []
    for n in range(count):
        placed = [
            (
                remount(kind[n], Pose(rng.uniform(-30, 30))).clip(0).round(2),
                *rng.integers(5, 25, 2) + np.array([index // 2 * 95, index % 2 * 95 + 205 * n]),
            )
            for index, kind in enumerate(kinds)
        ]
        sections.append(lay((300, 205 * count), *placed))
    assert_parted(*sections)


@pytest.mark.parametrize(
    ("numbers", "rows"), [((10, 11, 28, 29, 46, 47), 1), ((20, 21, 23, 24, 26, 27), 2)]
)
def test_whole_sections_that_are_neighbours_in_pairs_stay_apart(numbers, rows):
    series = stains(60, 90)
    places = [(10 + 100 * (n % rows), 10 + 100 * (n // rows)) for n in range(6)]
    assert_parted(
        *(lay((210, 620), (series[n], *at)) for n, at in zip(numbers, places, strict=True))
    )


def test_lacy_tissue_that_fills_the_image_is_no_row_of_sections():
    rng, lace = np.random.default_rng(0), np.zeros((400, 400), np.float32)
    for x, y, radius in rng.integers((10, 10, 3), (390, 390, 6), (120, 3)).tolist():
        cv2.circle(lace, (x, y), radius, 0.5, -1)
    cv2.ellipse(lace, (200, 200), (16, 9), 30, 0, 360, 0.5, -1)
    assert find_sections(0.95 - lace).support < Support.ALIKE


def test_a_blank_slide_has_no_outline():
    assert outline_sections(find_sections(np.full((40, 90), 0.9, np.float32))) == []


@pytest.mark.parametrize(
    ("direction", "expected"),
    [("rows", "abcdef"), ("snake", "abcfed"), ("columns", "adbecf")],
)
def test_reading_order_of_rows_that_run_askew(direction, expected):
    corners = {name: (n % 3 * 12, n // 3 * 16 - n % 3 * 4) for n, name in enumerate("abcdef")}
    outlines = [box(x, y, x + 10, y + 10) for x, y in corners.values()][::-1]
    ordered = in_reading_order(outlines, direction)
    assert [tuple(outline[0]) for outline in ordered] == [corners[name] for name in expected]


def test_cut_and_merge():
    whole = box(0, 0, 10, 4)
    parts = cut_along(whole, np.array([3, -1]), np.array([3, 2]))
    assert sorted(map(area, parts)) == [12, 28]
    assert all(map(is_box, parts))
    assert area(merged(parts)) == 40
    assert cut_along(whole, np.array([3, -5]), np.array([3, -1])) == [whole]
