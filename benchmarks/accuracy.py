"""Measure how well the default solver orders real series, and print Markdown tables.

    python benchmarks/accuracy.py CORPUS [EXPERIMENT ...]

The exit status is 1 if a target is missed.
"""

import argparse
import copy
import json
import runpy
import tempfile
from pathlib import Path

import numpy as np
from harness import (
    GROUPS,
    HARD,
    HELD_OUT,
    Targets,
    bench,
    cases,
    command,
    corpus_parser,
    heading,
    make,
    row,
    run,
    scorer,
    source,
    true_order,
)

import slide_sequencer
from slide_sequencer.ordering.assessing import NO_SERIES
from slide_sequencer.ordering.scoring import score_order
from slide_sequencer.solvers import SOLVERS

WHOLE_BRAINS = "mouse-91", "mouse-dab", "mouse-lesion", "rat-sparse"


def shuffled(args: argparse.Namespace) -> Targets:
    """Order every case but the large ones, shuffled, through the command line; means over seeds."""
    listed = cases(args, *GROUPS, *HARD)
    runs = [bench(args, [*GROUPS, *HARD], command(), seed) for seed in range(args.seeds)]
    parts = {
        "`core` and `remounted`": [case for case in listed if case["group"] in GROUPS],
        "`wide` and `troubled`": [case for case in listed if case["group"] in HARD],
        "Held out": [case for case in listed if case["series"] in HELD_OUT],
    }
    names = "wrong", "expected", "flagged", "caught", "aside", "sure", "sure_wrong"
    heading(
        "Cases", "Joins", "Mean τ", *(name.replace("_", " and ").capitalize() for name in names)
    )
    totals = []
    for title, part in parts.items():
        found = [run[case["name"]] for run in runs for case in part]
        total = {name: sum(one[name] for one in found) / args.seeds for name in ("n", *names)}
        total |= {"joins": total["n"] - len(part), "tau": np.mean([one["tau"] for one in found])}
        row(
            title, round(total["joins"]), f"{total['tau']:.3f}", *(f"{total[n]:.1f}" for n in names)
        )
        totals.append(total)
    print()
    heading("Case", "Sections", "τ", "Wrong joins", "Flagged", "Caught")
    for case in listed:
        n, tau, *counts = (
            np.mean([run[case["name"]][name] for run in runs])
            for name in ("n", "tau", "wrong", "flagged", "caught")
        )
        if counts[0]:
            row(f"`{case['name']}`", round(n), f"{tau:.3f}", *(f"{count:.1f}" for count in counts))
    easy, hard, _ = totals
    both = {name: easy[name] + hard[name] for name in names}
    yield "`core` and `remounted`: at most 10 wrong joins", easy["wrong"] <= 10
    yield "`wide` and `troubled`: at most 45 wrong joins", hard["wrong"] <= 45
    yield "their mean τ is at least 0.98", hard["tau"] >= 0.98
    yield "90% of their wrong joins are flagged", hard["caught"] >= 0.9 * hard["wrong"]
    yield "at most 10% of their joins are flagged", hard["flagged"] <= 0.1 * hard["joins"]
    yield "no good section is set aside", not both["aside"]
    yield (
        "wrong joins are within a third of those expected",
        abs(both["expected"] / both["wrong"] - 1) <= 1 / 3,
    )
    yield "at most 1 sure join in 300 is wrong", 300 * both["sure_wrong"] <= both["sure"]


def large(args: argparse.Namespace) -> Targets:
    """Order the `large` cases, through the command line."""
    heading("Case", "τ", "Wrong joins", "Flagged", "Caught")
    for name, found in bench(args, ["large"], command()).items():
        if name != "total":
            row(name, f"{found['tau']:.4f}", found["wrong"], found["flagged"], found["caught"])
        if name == "mouse-660":
            met = found["tau"] >= 0.999 and found["wrong"] <= 50
            yield "mouse-660: τ at least 0.999 with at most 50 wrong joins", met


def solvers(args: argparse.Namespace) -> Targets:
    """τ / wrong joins of every solver on every case with seed 0, and of VALIS as recorded."""
    valis = json.loads((args.corpus / "valis.json").read_bytes())
    heading("Case", "Sections", *(f"`{solver}`" for solver in SOLVERS), "VALIS")
    for case in cases(args, *GROUPS, "large"):
        with tempfile.TemporaryDirectory() as work:
            truth = make(args, case["name"], Path(work, "slides"))
            opened = slide_sequencer.open(Path(work, "slides"))
            scores = [_score(slide_sequencer.order(opened, solver), truth) for solver in SOLVERS]
        theirs = valis.get(case["name"], {"failed": "not run"})
        outcome = "not run" if theirs.get("failed") == "not run" else "failed"
        cells = [f"{tau:.3f} / {wrong}" for tau, wrong in scores]
        cells.append(outcome if "failed" in theirs else f"{theirs['tau']:.3f} / {theirs['wrong']}")
        row(f"`{case['name']}`", len(truth), *cells)
    yield from ()


def faces(args: argparse.Namespace) -> Targets:
    """Face-down sections: whole brains remounted with a third mirrored, and the vole's sides."""
    tools = runpy.run_path(str(scorer(args)))
    heading(
        "Series",
        "Sections",
        "Face down",
        "Turned rightly",
        "Turned wrongly",
        "Unsure",
        "Missed, not called unsure",
    )
    for name in WHOLE_BRAINS:
        counts = np.zeros(6, int)
        for seed in range(args.seeds):
            rng, images, down = np.random.default_rng(seed), [], []
            with tempfile.TemporaryDirectory() as work:
                for file in make(args, name, Path(work, "slides")):
                    down.append(copy.deepcopy(rng).random() < 1 / 3)  # remount's first draw
                    images.append(np.asarray(tools["remount"](tools["open_8bit"](file), rng)))
            turned, unsure = _faces(slide_sequencer.open(images))
            down = np.array(down) != (np.mean(down) > 0.5)
            kinds = (
                down | ~down,
                down,
                turned & down,
                turned & ~down,
                unsure,
                down & ~turned & ~unsure,
            )
            counts += [kind.sum() for kind in kinds]
        row(f"`{name}`", *counts)

    turned, _ = _faces(slide_sequencer.open(files := true_order(args, "vole-ish")), files)
    left = np.isin(range(len(files)), source(args, "vole-ish")["midline_on_left_model_labelled"])
    agree = max((turned == left).sum(), (turned != left).sum())
    yield (
        f"vole-ish agrees with 44 of its model-labelled sides: {agree} of {len(files)}",
        agree >= 44,
    )


def no_series(args: argparse.Namespace) -> Targets:
    """One image from each series of the corpus, taken at several depths."""
    every = [true_order(args, folder.name) for folder in sorted((args.corpus / "series").iterdir())]
    heading("Depth", "Joins", "Flagged", "Says that no order is supported")
    for depth in (0.2, 0.4, 0.6, 0.8):
        result = slide_sequencer.order([files[int(depth * len(files))] for files in every])
        joins, said = result.arrangement.joins, NO_SERIES in result.run.notes
        row(depth, len(joins), flagged := sum(map(result.is_doubtful, joins)), said)
        yield f"unrelated images at depth {depth} are doubted", said and flagged >= 0.9 * len(joins)


def _faces(opened: slide_sequencer.Result, files: list[Path] | None = None) -> np.ndarray:
    """Return whether each section was turned over, and whether its face is unsure."""
    result, sections = slide_sequencer.order(opened), opened.series.sections
    if files:
        sections = sorted(sections, key=lambda section: files.index(section.path))
    return np.array(
        [(result.aligned_pose(s.id).mirrored, s.id in result.unsure_faces) for s in sections]
    ).T


def _score(result: slide_sequencer.Result, truth: list[Path]) -> tuple[float, int]:
    """Return τ and the wrong joins, a scored section that is set aside counting as one."""
    found = [section.path for section in result.sections if section.path in truth]
    score = score_order(found, [file for file in truth if file in found])
    return score.tau, score.wrong_joins + len(truth) - len(found)


if __name__ == "__main__":
    run(corpus_parser(__doc__, seeds=3), shuffled, large, faces, no_series, solvers)
