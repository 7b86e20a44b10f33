"""Measure how well alignment undoes a known distortion, and print Markdown tables.

Name folders whose file names are in the true order, or the corpus; without any, sections are
generated. A folder's true shape is not known, so its own elastic stack stands in for that. On the
corpus, the exit status is 1 if a target is missed.
"""

import argparse
import csv
import json
import runpy
import shlex
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import simulate
from harness import (
    PROGRAM,
    Targets,
    call,
    cases,
    heading,
    make_parser,
    needs_corpus,
    row,
    run,
    score,
    scratch,
    tool,
)
from scipy.linalg import orthogonal_procrustes

import slide_sequencer
from slide_sequencer.sample import sample_sections
from slide_sequencer.tissue.background import background_color

#: Cases of the corpus that no constant of the elastic fit was chosen on.
HELD_OUT = "brain", "brain-rough"
OPTIONS = "--align", "--elastic"


def command(option: str) -> str:
    """Return the command line with which align-bench runs this product."""
    return f"{shlex.quote(PROGRAM)} map {{folder}} {{points}} --out {{out}} {option}"


def accuracy(args: argparse.Namespace) -> Targets:
    """Step and shape in pixels, as the mean over the seeds."""
    seeds = range(args.seeds)
    if args.corpus:
        rigid, elastic = (
            [score(args, "align-bench", command(o), s) for s in seeds] for o in OPTIONS
        )
    else:
        rigid, elastic = ([{} for _ in seeds] for _ in OPTIONS)
        for name, planes in _volumes(args):
            for seed in seeds:
                rigid[seed][name], elastic[seed][name] = _recovered(planes, seed)

    def mean(runs: list[dict], names: list[str], figure: str) -> float:
        return float(np.mean([each[name].get(figure, np.nan) for each in runs for name in names]))

    volumes = [name for name, case in elastic[0].items() if "shape" in case]
    heading("Case", "Rigid: step", "shape", "Elastic: step", "shape")
    for title, names in {**{f"`{name}`": [name] for name in elastic[0]}, "Mean": volumes}.items():
        figures = (mean(runs, names, f) for runs in (rigid, elastic) for f in ("step", "shape"))
        row(title, *(f"{x:.2f}" for x in figures))
    if args.corpus:
        print(f"\nHeld out: {', '.join(HELD_OUT)}")
        yield "step at most 0.8", mean(elastic, volumes, "step") <= 0.8
        yield "shape at most 1.35", mean(elastic, volumes, "shape") <= 1.35
        yield "lung-lesion at most 5.4", mean(elastic, ["lung-lesion"], "step") <= 5.4
        both = zip(rigid, elastic, strict=True)
        better = all(b[name]["shape"] <= a[name]["shape"] for a, b in both for name in volumes)
        yield "no shape worse than rigid", better


def _volumes(args: argparse.Namespace) -> Iterator[tuple[str, list[np.ndarray]]]:
    """Yield names, and RGB planes that count as perfectly aligned."""
    if not args.folders:
        yield "generated", sample_sections(args.sections, rng=100)
        return
    for case in cases(args, start="sorted"):
        opened, out = slide_sequencer.open(case.folder), case.folder.with_name("aligned")
        reduced = max(1, max(max(section.shape) for section in opened.sections) / 512)
        slide_sequencer.export(opened, out, format="sections", elastic=True, downsample=reduced)
        yield case.name, simulate.pictures(sorted(out.iterdir()))


def _recovered(planes: list[np.ndarray], seed: int) -> list[dict[str, float]]:
    """Distort planes with a grid of points on their tissue; return the errors of each option."""
    rng, (rows, columns) = np.random.default_rng(seed), planes[0].shape[:2]
    grid = np.mgrid[0 : columns : columns // 24, 0 : rows : rows // 24].reshape(2, -1).T
    at_grid = [(p[grid[:, 1], grid[:, 0]], background_color(p, rgb=True)) for p in planes]
    stain = np.array(
        [np.abs(values - glass.astype(float)).max(axis=1) for values, glass in at_grid]
    )
    seen = stain > 0.25 * np.percentile(stain, 99)
    images, points = zip(*(simulate.distort(plane, grid, rng) for plane in planes), strict=True)
    found = []
    with scratch() as work:
        files = simulate.write_pngs(work / "slides", images)
        lines = (f"{f.name},{x},{y}\n" for f, xy in zip(files, points, strict=True) for x, y in xy)
        (work / "slides.points.csv").write_text("file,x,y\n" + "".join(lines))
        for option in OPTIONS:
            mapped = _mapped(work / "slides", option).reshape(len(planes), -1, 2)
            steps = np.linalg.norm(np.diff(mapped, axis=0), axis=2)[seen[:-1] & seen[1:]]
            left = [
                _unlike(xy[on], grid[on]) for xy, on in zip(mapped, seen, strict=True) if on.any()
            ]
            found.append({"step": steps.mean(), "shape": np.concatenate(left).mean()})
    return found


def _unlike(points: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Return each point's distance from the truth, once they are laid on that rigidly."""
    points, truth = points - points.mean(axis=0), truth - truth.mean(axis=0)
    return np.linalg.norm(points @ orthogonal_procrustes(points, truth)[0] - truth, axis=1)


def _mapped(folder: Path, option: str) -> np.ndarray:
    call(
        "map", folder, f"{folder}.points.csv", "--out", out := Path(f"{folder}{option}.csv"), option
    )
    with out.open(newline="", encoding="utf-8-sig") as stream:
        return np.array([(float(each["x"]), float(each["y"])) for each in csv.DictReader(stream)])


@needs_corpus
def undistorted(args: argparse.Namespace) -> Targets:
    """Mean warp in pixels of volumes whose planes are only turned, shifted and restained."""
    make = runpy.run_path(str(tool(args, "align-bench")))["make"]
    heading("Case", "Warp")
    for case in json.loads((args.corpus / "alignment.json").read_bytes()):
        if case["group"] != "volumes":
            continue
        case["mounting"] = case.get("mounting", {}) | {"squeeze": 0, "bend": 0}
        with scratch() as work:
            make(args.corpus, case, folder := work / "slides", 0)
            moves = _mapped(folder, "--elastic") - _mapped(folder, "--align")
        # The two canvases differ in size, and so in their origin.
        warp = np.linalg.norm(moves - moves.mean(axis=0), axis=1).mean()
        row(case["name"], f"{warp:.2f}")
        yield f"{case['name']} is warped by under half a pixel", warp < 0.5


if __name__ == "__main__":
    run(make_parser(__doc__, seeds=3), accuracy, undistorted)
