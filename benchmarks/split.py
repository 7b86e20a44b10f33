"""How well slides are split into their sections.

    python benchmarks/split.py CORPUS [--seeds N]

Counts the sections on the corpus's real slides, checks that no series with one section an image
is split, splits slides composed of loose pieces, and orders slides composed from `mouse-91`.
The exit status is 1 if a target is missed.
"""

import argparse
import json
import re
import sys
from pathlib import Path

import cv2
import numpy as np
from skimage.measure import points_in_poly

import slide_sequencer
from slide_sequencer.model import Pose, Result
from slide_sequencer.ordering.scoring import score_order
from slide_sequencer.readers import preview, read_series, uncrop
from slide_sequencer.readers.split import find_regions, seems_split, split_series
from slide_sequencer.sample import remount
from slide_sequencer.tissue.background import background_color, find_padding, to_grey
from slide_sequencer.tissue.contrast import level_glass
from slide_sequencer.tissue.morphology import grow, label
from slide_sequencer.tissue.slide import find_sections

TARGET_TAU, TARGET_LOOSE = 0.99, 0.9
#: How the composed slides are made: mixed order on a slide, the greatest turn, and the gap.
LAYOUTS = {
    "consecutive": (False, 0, 10),
    "turned": (False, 180, 6),
    "mixed": (True, 10, 16),
}


def case_files(corpus, case):
    """Return the files of a case in their true order, and those that are not scored."""
    folder = corpus / "series" / case["series"]
    source = json.loads((folder / "SOURCE.json").read_text(encoding="utf-8"))
    files = [folder / name for name in source["files_in_true_order"]]
    unscored = {files[index] for index in source.get("unplaceable", ())}
    return files[slice(*case.get("take", [None]))], unscored


def real_slides(corpus):
    """Yield whether each real slide, opened alone, gives its stated count."""
    for slide in json.loads((corpus / "slides" / "SOURCE.json").read_text(encoding="utf-8")):
        stated = int(re.search(r"(\d+) (serial )?sections", slide["what_it_is"])[1])
        found = len(split_series(read_series(corpus / "slides" / slide["file"]))[0])
        print(f"{slide['file']:34} {found} sections of {stated}")
        yield found == stated


def single_sections(corpus, cases):
    """Yield whether each series stays whole, and is not offered a split."""
    for case in cases:
        series = read_series(case_files(corpus, case)[0])
        split, offered = len(find_regions(series)), seems_split(series)
        print(f"{case['name']:34} {split} of {len(series)} split{', offered' * offered}")
        yield not split and not offered


def mount(image, turn, rng):
    """Return a section without its scanner bars, turned on a field that holds all of it."""
    glass = background_color(image, rgb=True)
    image = np.where(find_padding(to_grey(image, rgb=True))[0][..., None], glass, image)
    pose = Pose(rng.uniform(-turn, turn), bool(turn > 90 and rng.random() < 1 / 3))
    size = np.abs(pose.matrix[:2, :2]) @ image.shape[:2]
    rows, columns = np.ceil(np.maximum(size - image.shape[:2], 0) / 2).astype(int) + 2
    field = np.full((image.shape[0] + 2 * rows, image.shape[1] + 2 * columns, 3), glass)
    field[rows:-rows, columns:-columns] = image
    return remount(field, pose)


def compose(images, gap):
    """Lay images on one glass in rows of up to four; return the slide and each one's centre."""
    height = max(image.shape[0] for image in images) + gap
    rows = [images[start : start + 4] for start in range(0, len(images), 4)]
    width = max(sum(image.shape[1] + gap for image in row) for row in rows)
    glass = np.median([background_color(image, rgb=True) for image in images], axis=0)
    slide, centres = np.full((height * len(rows) + gap, width + gap, 3), glass, np.uint8), []
    for number, row in enumerate(rows):
        left = gap
        for image in row:
            top = number * height + (gap + height - image.shape[0]) // 2
            slide[top : top + image.shape[0], left : left + image.shape[1]] = image
            centres.append((left + image.shape[1] / 2, top + image.shape[0] / 2))
            left += image.shape[1] + gap
    return slide, np.array(centres)


def composed_slides(corpus, case, seeds):
    """Yield whether composed slides of 3 to 8 sections split and order well enough."""
    files, unscored = case_files(corpus, case)
    images = [read_series(file).sections[0].read() for file in files]
    for name, (mixed, turn, gap) in LAYOUTS.items():
        for seed in range(seeds):
            rng = np.random.default_rng(seed)
            left, groups = list(rng.permutation(len(files)) if mixed else range(len(files))), []
            while left:
                count = len(left) if len(left) <= 8 else min(rng.integers(3, 9), len(left) - 3)
                groups.insert(rng.integers(len(groups) + 1), left[:count])
                del left[:count]
            made = [compose([mount(images[i], turn, rng) for i in g], gap) for g in groups]
            slides = read_series([slide for slide, _ in made], rgb=True)
            series, _ = split_series(slides)
            truth, counts = {}, np.zeros(len(groups))
            for section in series.sections:
                slide, (x, y, width, height), _ = uncrop(section)
                number = slides.sections.index(slide)
                away = np.hypot(*(made[number][1] - (x + width / 2, y + height / 2)).T)
                truth[section.id] = groups[number][away.argmin()]
                counts[number] += 1
            placed = slide_sequencer.order(Result.as_read(series)).arrangement.placed
            scored = [index for index, file in enumerate(files) if file not in unscored]
            found = [index for index in dict.fromkeys(map(truth.get, placed)) if index in scored]
            score = score_order(found, [index for index in scored if index in found])
            right = sum(counts == [len(group) for group in groups])
            print(
                f"{name:12} seed {seed}: {right} of {len(groups)} slides counted right, "
                f"{len(found)} of {len(scored)} sections placed, τ {score.tau:.3f}, "
                f"{score.wrong_joins} wrong joins"
            )
            yield score.tau >= TARGET_TAU and len(found) >= 0.95 * len(scored)


def twin_pieces(corpus):
    """Return the real slides' larger pieces, each as its stain in the first and second section."""
    twins = []
    for file in sorted((corpus / "slides").glob("camelyon*")):
        grey = to_grey(preview(read_series(file).sections[0]), rgb=True)
        contrast, cores = level_glass(grey)[0], find_sections(grey).cores
        pair = []
        for number in (1, 2):
            labels, areas = label(cores == number)
            masks = [grow(labels == n, 3) for n in np.argsort(-areas) if areas[n] > 200]
            pair.append([(contrast * m)[np.ix_(m.any(axis=1), m.any(axis=0))] for m in masks])
        twins += zip(*pair, strict=False)
    return twins


def loose_slide(twins, drift, turn, rng):
    """Return two sections of six real pieces each, side by side, with each piece's centre."""
    chosen = [twins[index] for index in rng.permutation(len(twins))[:6]]
    cells = np.array([(x, y) for x in range(3) for y in range(3)])[rng.permutation(9)[:6]]
    places, sides = 130 + 130 * cells + rng.uniform(-15, 15, (6, 2)), rng.uniform(50, 115, 6)
    stain, centres = np.zeros((520, 1000), np.float32), []
    for section, left in enumerate((0, rng.uniform(400, 470))):
        for pair, place, side in zip(chosen, places, sides, strict=True):
            piece, centre = pair[section], np.add(place, (left, 0)) + rng.uniform(-drift, drift, 2)
            middle = np.array(piece.shape[::-1]) / 2
            angle, zoom = rng.uniform(-turn, turn), side / max(pair[0].shape)
            matrix = cv2.getRotationMatrix2D(middle, angle, zoom)
            matrix[:, 2] += centre - middle
            moved = cv2.warpAffine(piece, matrix, stain.shape[::-1])
            stain = np.maximum(stain, moved)
            centres.append(np.unravel_index(cv2.blur(moved, (9, 9)).argmax(), stain.shape)[::-1])
    return (240 - 255 * stain).clip(0, 255).astype(np.uint8), np.reshape(centres, (2, 6, 2))


def loose_slides(corpus, count):
    """Yield whether most slides whose pieces drift and turn are split into their two sections."""
    twins = twin_pieces(corpus)
    for drift, turn in ((2, 3), (8, 12), (15, 30)):
        right = 0
        for seed in range(count):
            slide, centres = loose_slide(twins, drift, turn, np.random.default_rng(seed))
            outlines = [o for found in find_regions(read_series([slide])).values() for o in found]
            held = [points_in_poly(centres.reshape(-1, 2), o).reshape(2, 6) for o in outlines]
            right += sorted(h.sum(axis=1).tolist() for h in held) == [[0, 6], [6, 0]]
        print(f"loose pieces, up to {drift} pixels and {turn}°: {right} of {count} slides right")
        yield right >= TARGET_LOOSE * count


def main():
    """Run the four checks."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    corpus = options.corpus
    cases = json.loads((corpus / "cases.json").read_text(encoding="utf-8"))
    mouse = next(case for case in cases if case["name"] == "mouse-91")
    met = [
        *real_slides(corpus),
        *single_sections(corpus, [case for case in cases if case["group"] in ("core", "wide")]),
        *loose_slides(corpus, 10 * options.seeds),
        *composed_slides(corpus, mouse, options.seeds),
    ]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
