import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import cv2
import numpy as np
import pytest
import tifffile
from scipy import ndimage

import slide_sequencer
from slide_sequencer.alignment import linking
from slide_sequencer.model import Cancelled, InputError, Work, edits
from slide_sequencer.ordering import up_to_date
from slide_sequencer.saving.table.cells import read_rows
from slide_sequencer.stack import Stack

SIDE, COUNT = 160, 12
PIXELS = np.moveaxis(np.indices((SIDE, SIDE), "f4"), 0, 2)
#: Places in the true planes, all within the tissue.
SPOTS = PIXELS[48:113:8, 40:121:8].reshape(-1, 2)


def specimen(count=COUNT, seed=0, *, fills=False):
    """Bright tissue whose texture changes slowly, and whose outline grows."""
    noise = np.random.default_rng(seed).standard_normal((count, SIDE, SIDE))
    texture = sum(s * ndimage.gaussian_filter(noise, (s, s, s)) for s in (1.5, 4))
    planes = (140 + 40 * texture / texture.std()).clip(40, 255)
    radius = np.hypot(*np.moveaxis((PIXELS - SIDE / 2) / (52, 62), 2, 0))
    sizes = 1 + 0.004 * (np.arange(count) - count / 2)
    return planes if fills else planes * np.clip(30 * (sizes[:, None, None] - radius), 0, 1)


def mount(planes, strength=1.0):
    """Return distorted sections, and where `SPOTS` lie in each."""
    rng, sections, spots = np.random.default_rng(1), [], []
    for plane in planes:
        bend = cv2.resize(
            rng.normal(0, 1.6, (5, 5, 2)), (SIDE, SIDE), interpolation=cv2.INTER_CUBIC
        )
        field = strength * (bend + (PIXELS - SIDE / 2) @ rng.normal(0, 0.025, (2, 2))) + rng.normal(
            0, 2, 2
        )
        source = (PIXELS + field)[..., ::-1].astype("f4")
        section = cv2.remap(plane, source, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
        found = SPOTS
        for _ in range(20):
            at = [ndimage.map_coordinates(field[..., k], found.T, order=1) for k in (0, 1)]
            found = SPOTS - np.transpose(at)
        sections.append(section.clip(0, 255).astype("u1"))
        spots.append(found)
    return sections, np.array(spots)


def aligned(result, work=None, **settings):
    settings = {"aligned": True, "elastic": True} | settings
    return up_to_date(replace(result, settings=replace(result.settings, **settings)), work=work)


def opened(sections):
    return aligned(slide_sequencer.open(sections))


def in_stack(result, spots):
    stack, sections = Stack(result), result.series.sections
    return np.array(
        [stack.transform(s.id).forward(p) for s, p in zip(sections, spots, strict=True)]
    )


def steps(result, spots):
    return np.linalg.norm(np.diff(in_stack(result, spots), axis=0), axis=2).mean(axis=1)


def shapes(result, spots):
    """How far each section is from its true shape, once laid on it rigidly."""
    found, true = in_stack(result, spots) @ (1, 1j), SPOTS @ (1, 1j)
    found, true = found - found.mean(axis=1, keepdims=True), true - true.mean()
    return np.abs(found * np.exp(1j * np.angle(found.conj() @ true))[:, None] - true).mean(axis=1)


@pytest.fixture(scope="module")
def mounted():
    return mount(specimen())


@pytest.fixture(scope="module")
def fitted(mounted, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sections")
    for index, section in enumerate(mounted[0]):
        tifffile.imwrite(folder / f"{index:02}.tif", section)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        return opened(folder)


@pytest.mark.parametrize("kind", ["on glass", "fills the field", "two stains"])
def test_mounting_is_undone(kind):
    sections, spots = mount(specimen(fills=kind == "fills the field"))
    if kind == "two stains":
        sections[::2] = [(255 - 230 * (each / 255) ** 1.5).astype("u1") for each in sections[::2]]
    elastic = opened(sections)
    rigid = aligned(elastic, elastic=False)
    assert steps(elastic, spots).mean() < 0.5 < 2 < steps(rigid, spots).mean()
    assert shapes(elastic, spots).mean() < 0.6 * shapes(rigid, spots).mean()


def test_anatomy_is_kept():
    sections, spots = mount(specimen(), strength=0)
    elastic = opened(sections)
    rigid = aligned(elastic, elastic=False)
    warped, posed = (
        x - x.mean(axis=(0, 1)) for x in (in_stack(r, spots) for r in (elastic, rigid))
    )
    assert np.linalg.norm(warped - posed, axis=2).mean() < 0.2


@pytest.mark.parametrize("trouble", ["tear", "fold", "stray", "blank", "gap"])
def test_trouble_harms_no_neighbour(trouble, mounted, fitted):
    planes, spots = specimen(), mounted[1]
    if trouble == "tear":
        planes[6, :, 85:] = 0
    elif trouble == "fold":
        planes[6, :, 70:-12], planes[6, 40:120, 66:74] = planes[6, :, 82:].copy(), 255
    elif trouble == "gap":
        planes[6:] = specimen(seed=5)[6:]
    else:
        planes[6] = specimen(seed=5)[0].T * (trouble == "stray")
    result = opened(mount(planes)[0])
    others, joins = np.arange(COUNT) != 6, [0, 1, 2, 3, 4, 7, 8, 9, 10]
    assert steps(result, spots)[joins].max() < steps(fitted, spots).max() + 0.3
    assert shapes(result, spots)[others].max() < shapes(fitted, spots).max() + 0.6
    if trouble == "stray":
        errors = [result.fit_error(join) for join in result.arrangement.joins]
        assert set(np.argsort(errors)[-2:]) == {5, 6}


def test_fit_errors_are_the_distances_left(mounted, fitted):
    rigid, joins = aligned(fitted, elastic=False), fitted.arrangement.joins
    errors = [rigid.fit_error(join) for join in joins]
    np.testing.assert_allclose(errors, steps(rigid, mounted[1]), rtol=0.4)
    assert max(map(fitted.fit_error, joins)) < 1
    assert aligned(rigid, elastic=False, pixel_size=2.5).fit_error(joins[0]) == 2.5 * errors[0]


def test_stiff_tissue_is_warped_less(mounted, fitted):
    stiff, rigid = aligned(fitted, stiffness=4), aligned(fitted, elastic=False)
    usual, held, none = (steps(each, mounted[1]).mean() for each in (fitted, stiff, rigid))
    assert 1.2 * usual < held < none


def test_an_edit_measures_only_its_own_joins(monkeypatch):
    sections, _ = mount(specimen(24))
    before, measured, measure = opened(sections), [], linking.measure_flows
    monkeypatch.setattr(linking, "measure_flows", lambda p: measured.extend(p) or measure(p))
    edited = before.edited(edits.set_aside(before.arrangement, [2]))
    assert not edited.is_fitted
    after = aligned(edited)
    near = set(before.arrangement.placed[:7])
    assert measured
    assert all(pair.first.view.section.id in near for pair in measured)
    old, new = (r.fit.warps[before.arrangement.placed[-3]].offsets for r in (before, after))
    assert np.abs(new - old)[12:36, 12:36].max() * SIDE < 0.3


def test_the_work_goes_to_the_executor_and_can_be_cancelled(fitted):
    def cancel(step, done, total):
        if step == "Aligning" and done:
            raise Cancelled

    class Counting(ThreadPoolExecutor):
        def submit(self, function, *arguments):
            calls.append(function)
            return super().submit(function, *arguments)

    calls = []
    with Counting(1) as executor, pytest.raises(Cancelled):
        aligned(replace(fitted, fit=None), Work(executor, cancel))
    assert linking.measure_flows in calls


def test_a_locked_section_stays_and_the_others_come_to_it(mounted, fitted):
    result = aligned(fitted.edited(edits.lock(fitted.arrangement, 4, shown=fitted.shown_pose)))
    assert result.arrangement.placed[4] not in result.fit.warps
    assert steps(result, mounted[1])[3:5].max() < 0.8


def test_a_section_moved_by_hand_stays_moved_and_drags_no_other(mounted, fitted):
    result = aligned(fitted.edited(edits.adjust(fitted, 4, shift=(0, 6))))
    before, after = (
        x - x[0].mean(axis=0) for x in (in_stack(r, mounted[1]) for r in (fitted, result))
    )
    moves = (after - before).mean(axis=1)
    np.testing.assert_allclose(moves[4], (0, 6), atol=0.8)
    assert np.abs(np.delete(moves, 4, axis=0)).max() < 0.8


@pytest.mark.parametrize("offsets", [[(5, 0)], [(0, 0), (4, -3), (0, 0)]])
def test_landmarks_meet(mounted, fitted, offsets):
    points, result = mounted[1][:, [12, 50, 85][: len(offsets)]].copy(), fitted
    points[5] += offsets
    for own, other in zip(points[4], points[5], strict=True):
        result = result.edited(edits.add_landmark(result, (4, own), (5, other)))
    assert steps(aligned(result), points)[4] < 0.25


def test_no_warp_folds_even_for_crossed_landmarks(fitted):
    result = fitted
    for own, other in ((70, 90), (90, 70)):
        result = result.edited(edits.add_landmark(result, (4, (80, own)), (5, (80, other))))
    result = aligned(result, stiffness=0.25)
    for section in result.arrangement.placed[3:7]:
        transform = Stack(result).transform(section)
        shown = transform.inverse(PIXELS)
        down, across = np.diff(shown, axis=0)[:, 1:], np.diff(shown, axis=1)[1:]
        assert np.linalg.det(np.stack([down, across], axis=-1)).min() > 0.1
        np.testing.assert_allclose(transform.forward(shown), PIXELS, atol=0.01)


def test_an_export_shows_each_point_where_it_is_mapped(mounted, fitted, tmp_path):
    slide_sequencer.export(
        replace(fitted, fit=None), out := tmp_path / "stack.ome.tif", elastic=True
    )
    mapped = in_stack(fitted, mounted[1])
    for plane, section, own, there in zip(tifffile.imread(out), *mounted, mapped, strict=True):
        values = [
            ndimage.map_coordinates(image, at.T, float, 1)
            for image, at in ((plane, there), (section, own))
        ]
        assert np.abs(np.subtract(*values)).mean() < 2
    [table] = tmp_path.glob("*.csv")
    first = read_rows(table, "file")[0]
    assert first.value("fit_error") == pytest.approx(
        fitted.fit_error(fitted.arrangement.joins[0]), rel=0.01
    )
    assert first.text("fit_unit") == "px"
    assert slide_sequencer.open(table).settings.warped
    assert "elastically aligned" in next(tmp_path.glob("*.txt")).read_text("utf-8")


def test_the_project_file_keeps_the_fit_unless_it_is_stale(fitted, tmp_path):
    slide_sequencer.save(fitted, path := tmp_path / "work.sequencer.json")
    again = slide_sequencer.open(path)
    assert again.is_fitted
    assert (again.fit.warps, again.fit.errors) == (fitted.fit.warps, fitted.fit.errors)

    saved = json.loads(path.read_text())
    saved["fit"]["warps"][0][1]["shape"] = [3, 3]
    path.write_text(json.dumps(saved))
    with pytest.raises(InputError, match="a warp cannot be read"):
        slide_sequencer.open(path)

    softer = replace(fitted, settings=replace(fitted.settings, stiffness=0.5))
    slide_sequencer.save(softer, path := tmp_path / "softer.sequencer.json")
    assert slide_sequencer.open(path).fit is None
