"""What happens to real slides changes no order."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from slide_sequencer.matching import exploring, series
from slide_sequencer.model import Pose, Work
from slide_sequencer.ordering import assess, solve
from slide_sequencer.ordering.assessing import TWIN_HALVES
from slide_sequencer.sample import GLASS, remount, sample_sections

COUNT = 14
ALL = list(range(COUNT))


@pytest.fixture(scope="module")
def few(sections):
    return sections[8 : 8 + COUNT]


def faded(image, rng):
    white = np.where(image > 235, 255, image)
    return np.clip(rng.normal(255 - 0.1 * (255 - white), 1), 0, 255).astype("u1")


def ringed(image, rng):
    field = cv2.copyMakeBorder(image, *[20] * 4, cv2.BORDER_REPLICATE)
    field = (GLASS + 0.3 * (field - np.array(GLASS))).astype("u1")
    return cv2.ellipse(field, (100, 100), (92, 88), 0, 0, 360, (20, 40, 130), 6)


def ringed_closely(image, rng):
    return cv2.ellipse(image.copy(), (80, 80), (68, 60), 0, 0, 360, (10, 10, 10), 5)


def padded(image, rng):
    before = rng.integers(10, 1800, 2)
    return np.pad(image, [*((k, 1800 - k) for k in before), (0, 0)])


def torn(image, rng):
    rows, columns = np.indices(image.shape[:2]) - 80
    turn = rng.uniform(0, 7)
    return np.where(
        (rows * np.cos(turn) + columns * np.sin(turn) > 22)[..., None], image[0, 0], image
    )


def blurred(image, rng):
    return cv2.GaussianBlur(image, (0, 0), 1.2)


def spread(image, rng):
    return cv2.resize(image, None, fx=1.06, fy=0.97, interpolation=cv2.INTER_CUBIC)


def beside_control_tissue(image, rng):
    field = cv2.copyMakeBorder(image, 0, 0, 0, 120, cv2.BORDER_REPLICATE)
    field[60:90, -40:-10] = image[65:95, 65:95]
    return field


@pytest.mark.parametrize(
    "harm", [faded, ringed, ringed_closely, padded, torn, blurred, spread, beside_control_tissue]
)
def test_harm_to_every_third_slide_changes_nothing(few, case_of, harm):
    rng = np.random.default_rng(0)
    case = case_of([harm(image, rng) if at % 3 == 2 else image for at, image in enumerate(few)])
    solved = solve(case.result)
    assert case.either_way(solved) == ALL
    assert {pose.scale for pose in solved.poses.values()} == {1}
    assert len(case.joins(solved, lambda score: score.doubtful)) <= 4


def test_a_bright_spot_does_not_hide_its_section(few, case_of):
    images = [(3 * (250 - image.mean(axis=2)).clip(0)).astype("u2") for image in few]
    spot = 40_000 * np.exp(-(np.hypot(*np.indices((160, 160)) - 70) ** 2) / 16)
    case = case_of(
        [image + spot.astype("u2") * (at in (5, 6, 9)) for at, image in enumerate(images)]
    )
    assert case.either_way(solve(case.result)) == ALL


@pytest.mark.parametrize(("factor", "which"), [(2, [6]), (0.5, [0]), (1.6, [3, 4, 5]), (4, [2, 9])])
def test_sections_at_another_magnification_are_scaled(case_of, factor, which):
    images = sample_sections(30, size=256)[8 : 8 + COUNT]
    method = cv2.INTER_AREA if factor < 1 else cv2.INTER_CUBIC
    for at in which:
        images[at] = cv2.resize(images[at], None, fx=factor, fy=factor, interpolation=method)
    case = case_of(images)
    solved = solve(case.result)
    assert case.either_way(solved) == ALL
    scales = [solved.poses[case.id[rank]].scale for rank in ALL]
    assert scales == pytest.approx([1 / factor if at in which else 1 for at in ALL], rel=0.04)


def test_loose_pieces_may_lie_differently_on_each_slide(case_of):
    rng = np.random.default_rng(0)
    pieces = [sample_sections(30, size=128, rng=seed)[9:19] for seed in range(3)]
    images = []
    for cut in zip(*pieces, strict=True):
        slide = np.full((300, 300, 3), 255, "u1")
        for piece, place in zip(cut, [(-70, -70), (-70, 70), (65, 0)], strict=True):
            pose = Pose(rng.uniform(-25, 25), False, *(place + rng.uniform(-9, 9, 2)))
            slide = np.minimum(
                slide, remount(np.pad(piece, [(86, 86)] * 2 + [(0, 0)], "edge"), pose)
            )
        images.append(slide)
    case = case_of(images)
    assert case.either_way(solve(case.result)) == list(range(10))


def restained(image, density):
    darkness = np.log(np.mean(GLASS) / image.mean(axis=2, keepdims=True)).clip(0)
    return (245 * np.exp(-darkness * density)).astype("u1")


def test_stains_are_named_and_the_user_overrules_them(few, case_of):
    looks = [(0.5, 1.0, 1.7), (1.4, 1.1, 0.4)]
    images = [restained(image, looks[at % 2]) for at, image in enumerate(few)]
    case = case_of([*images[:-1], 255 - restained(few[-1], (0, 2, 0))])
    solved = solve(case.result)
    assert case.either_way(solved) == ALL
    assert [solved.stain(case.id[rank]) for rank in (0, 1, 13)] == ["brown", "blue", "bright green"]

    named = replace(solved.arrangement, stains=dict.fromkeys(case.rank, "one"))
    matching = series.matching_of(replace(solved, arrangement=named), Work())
    assert not matching.account(series.Constraints(), Work()).worth.stains.any()


def test_two_grey_stains_interleave(sections, case_of):
    def cells(at, image):
        tissue = cv2.morphologyEx(
            255 * (image[..., 1] < 215).astype("u1"), cv2.MORPH_CLOSE, np.ones((3, 3))
        )
        dots = noise[at : at + 6].sum(axis=0)
        return (
            240 - cv2.GaussianBlur(tissue, (0, 0), 0.7) / 255 * (60 + 22 * dots).clip(0, 200)
        ).astype("u1")

    noise = np.random.default_rng(0).normal(size=(36, 160, 160))
    case = case_of([cells(at, s) if at % 2 else s[..., 1] for at, s in enumerate(sections)][4:24])
    solved = solve(case.result)
    assert case.either_way(solved) == list(range(20))
    assert len({solved.stain(case.id[rank]) for rank in (0, 2, 4)}) == 1
    assert solved.stain(case.id[0]) != solved.stain(case.id[1])


def test_checking_keeps_another_stain_at_both_ends(few, case_of):
    images = [restained(image, (0.9, 0.8, 0.3)) for image in few]
    rng = np.random.default_rng(0)
    images = [np.clip(rng.normal(image, 12), 0, 255).astype("u1") for image in images]
    case = case_of([few[0], *images[1:-1], few[-1]], ALL)
    assert case.ranks(solve(case.result, from_current=True)) == ALL


def test_checking_keeps_a_given_order_where_the_images_only_lean_the_other_way(few, case_of):
    between = [cv2.addWeighted(few[6], 1 - share, few[7], share, 0) for share in (0.48, 0.52)]
    case = case_of([*few[:7], *between, *few[7:]])
    for pair in ([7, 8], [8, 7]):
        given = [*range(7), *pair, *range(9, COUNT + 2)]
        checked = solve(case.arranged(given), from_current=True)
        assert case.ranks(checked) == given
    assert case.joins(checked, lambda score: score.confidence < 0.9) == [(6, 8), (7, 9)]


def test_scores_do_not_depend_on_what_was_compared_before(few, case_of, tmp_path, monkeypatch):
    case = case_of(few)
    wrong = case.arranged([*ALL[:3], *ALL[4:10], 3, *ALL[10:]])
    series._recent.clear()
    fresh = assess(wrong)
    for earlier in (case.result, case.arranged(ALL[::2]), case.arranged(ALL[5:] + ALL[:5])):
        assess(earlier)
    assert assess(wrong).scores == fresh.scores


def test_another_process_measures_nothing_again(few, case_of):
    series._recent.clear()
    first, steps = solve(case_of(few).result), set()
    series._recent.clear()
    again = solve(case_of(few).result, work=Work(progress=lambda step, *_: steps.add(step)))
    assert steps <= {"Sifting", "Ordering"}
    assert list(again.scores.values()) == list(first.scores.values())


def mirror_halves(count, difference):
    """Sections from side to side: each has a twin in the other half, but for its own texture."""
    half = sample_sections(count // 2, size=160)
    own = gaussian_filter(
        np.random.default_rng(0).normal(size=(count, 160, 160, 1)), (0.8, 1, 1, 0)
    )
    images = np.array([*half, *half[::-1]])
    return list(np.clip(images + difference * own * (images < 225), 0, 255).astype("u1"))


def test_mirror_halves_do_not_fold(case_of):
    case = case_of(mirror_halves(40, 100))
    assert case.either_way(solve(case.result)) == list(range(40))


def test_halves_that_cannot_be_told_apart_are_said_to_be_so(case_of):
    solved = solve(case_of(mirror_halves(32, 10)).result)
    assert TWIN_HALVES in solved.run.notes
    assert all(score.doubtful for score in solved.scores.values())


def test_neighbours_are_found_among_more_lookalikes_than_a_shortlist_holds(case_of, monkeypatch):
    monkeypatch.setattr(exploring, "LONG", 20)
    monkeypatch.setattr(exploring, "SHORTLIST", 2)
    cells = gaussian_filter(np.random.default_rng(0).normal(size=(48, 96, 96)), (0.7, 0.7, 0.7))
    organ = sample_sections(3, size=96)[1][..., 1]
    case = case_of(list(np.clip(organ + 60 * cells * (organ < 225), 0, 255).astype("u1")))
    evidence = series.matching_of(case.result, Work()).evidence
    order = np.array([evidence.index[case.id[rank]] for rank in range(48)])
    first = exploring.first_comparisons(evidence, np.zeros(48, int), Work())
    assert first.worth.detail(order[:-1], order[1:]).all()
