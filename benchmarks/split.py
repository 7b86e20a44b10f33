"""Measure how well slides are split into their sections, and print Markdown tables.

Name folders whose file names are in the true order, or the corpus; without any, sections are
generated. On the corpus, the exit status is 1 if a target is missed.
"""

import argparse
import json
import re
from itertools import product

import cv2
import numpy as np
import simulate
from harness import Targets, cases, heading, make_parser, needs_corpus, row, run
from skimage.measure import points_in_poly

import slide_sequencer
from slide_sequencer.model import Result
from slide_sequencer.ordering.scoring import score_order
from slide_sequencer.readers import preview, read_series, uncrop
from slide_sequencer.readers.split import find_regions, seems_split, split_series
from slide_sequencer.tissue.background import background_color, to_grey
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


@needs_corpus
def real(args: argparse.Namespace) -> Targets:
    """Real slides, each opened alone."""
    heading("Slide", "Sections", "Found")
    for slide in json.loads((args.corpus / "slides" / "SOURCE.json").read_bytes()):
        stated = int(re.search(r"(\d+) (serial )?sections", slide["what_it_is"])[1])
        found = len(split_series(read_series(args.corpus / "slides" / slide["file"]))[0])
        row(slide["file"], stated, found)
        yield f"{slide['file']} is counted right", found == stated


def single(args: argparse.Namespace) -> Targets:
    """Series with one section an image, which should stay whole."""
    heading("Case", "Images", "Split", "A split is offered")
    harmed = False
    for case in cases(args, "core", "wide", start="sorted"):
        series = read_series(case.folder)
        split, offered = len(find_regions(series)), seems_split(series)
        row(f"`{case.name}`", len(series), split, offered)
        harmed |= bool(split or offered)
    if args.corpus:
        yield "no series is split, or offered a split", not harmed


def _compose(images, gap):
    """Lay images on one glass in rows of up to four; return the slide and each one's centre."""
    height = max(image.shape[0] for image in images) + gap
    rows = [images[start : start + 4] for start in range(0, len(images), 4)]
    width = max(sum(image.shape[1] + gap for image in line) for line in rows)
    glass = np.median([background_color(image, rgb=True) for image in images], axis=0)
    slide, centres = np.full((height * len(rows) + gap, width + gap, 3), glass, np.uint8), []
    for number, line in enumerate(rows):
        left = gap
        for image in line:
            top = number * height + (gap + height - image.shape[0]) // 2
            slide[top : top + image.shape[0], left : left + image.shape[1]] = image
            centres.append((left + image.shape[1] / 2, top + image.shape[0] / 2))
            left += image.shape[1] + gap
    return slide, np.array(centres)


def composed(args: argparse.Namespace) -> Targets:
    """Sections are laid 3 to 8 on a slide, and the slides are split and ordered."""
    heading("Case", "Layout", "Seed", "Slides counted right", "Sections placed", "τ", "Wrong joins")
    for case in cases(args, "mouse-91", start="sorted"):
        files = sorted(case.folder.iterdir())
        images, scored = simulate.pictures(files), [files.index(file) for file in case.files]
        for (name, layout), seed in product(LAYOUTS.items(), range(args.seeds)):
            right, placed = _split_and_ordered(images, *layout, np.random.default_rng(seed))
            found = [index for index in dict.fromkeys(placed) if index in scored]
            score = score_order(found, [index for index in scored if index in found])
            counts = f"{right.sum()} of {len(right)}", f"{len(found)} of {len(scored)}"
            row(f"`{case.name}`", name, seed, *counts, f"{score.tau:.3f}", score.wrong_joins)
            if args.corpus:
                met = score.tau >= TARGET_TAU and len(found) >= 0.95 * len(scored)
                yield f"{name}, seed {seed}: τ of {TARGET_TAU} with 95% placed", met


def _split_and_ordered(images, mixed, turn, gap, rng):
    """Return whether each slide was counted right, and the images' indices as they were ordered."""
    left, groups = list(rng.permutation(len(images)) if mixed else range(len(images))), []
    while left:
        count = len(left) if len(left) <= 8 else min(rng.integers(3, 9), len(left) - 3)
        groups.insert(rng.integers(len(groups) + 1), left[:count])
        del left[:count]
    made = [_compose([simulate.mount(images[i], turn, rng)[0] for i in g], gap) for g in groups]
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
    return counts == [len(group) for group in groups], [truth[section] for section in placed]


def _twin_pieces(corpus):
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


def _loose_slide(twins, drift, turn, rng):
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


@needs_corpus
def loose(args: argparse.Namespace) -> Targets:
    """Slides of two sections, each of six real pieces that drift and turn."""
    twins, count = _twin_pieces(args.corpus), 10 * args.seeds
    heading("Drift, pixels", "Turn", "Slides split right")
    for drift, turn in ((2, 3), (8, 12), (15, 30)):
        right = 0
        for seed in range(count):
            slide, centres = _loose_slide(twins, drift, turn, np.random.default_rng(seed))
            outlines = [o for found in find_regions(read_series([slide])).values() for o in found]
            held = [points_in_poly(centres.reshape(-1, 2), o).reshape(2, 6) for o in outlines]
            right += sorted(h.sum(axis=1).tolist() for h in held) == [[0, 6], [6, 0]]
        row(drift, f"{turn}°", f"{right} of {count}")
        yield f"nine slides in ten are split right at {turn}°", right >= TARGET_LOOSE * count


if __name__ == "__main__":
    run(make_parser(__doc__, seeds=3), real, single, loose, composed)
