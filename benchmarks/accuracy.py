"""Measure how well the default solver orders sections, and print Markdown tables.

Name folders whose file names are in the true order, or the corpus; without any, sections are
generated. On the corpus, the exit status is 1 if a target is missed.
"""

import argparse
import json
from itertools import product

import numpy as np
import simulate
from harness import (
    GROUPS,
    HARD,
    HELD_OUT,
    Targets,
    bench,
    cases,
    figures,
    heading,
    make,
    make_parser,
    needs_corpus,
    recipes,
    row,
    run,
    scratch,
    source,
    true_order,
)

import slide_sequencer
from slide_sequencer.ordering.assessing import NO_SERIES
from slide_sequencer.solvers import SOLVERS

WHOLE_BRAINS = "mouse-91", "mouse-dab", "mouse-lesion", "rat-sparse"
#: The scorer's kinds of harm.
HARMS = "remount", "restain", "stretch", "tear", "fade", "mark"
#: A sparse case has about this many sections.
SPARSE = 12
COUNTS = "wrong", "expected", "flagged", "caught", "aside", "sure", "sure_wrong"


def shuffled(args: argparse.Namespace) -> Targets:
    """Order each case, shuffled, through the command line; means over the seeds."""
    listed = recipes(args, *GROUPS, *HARD)
    runs = [bench(args, [*GROUPS, *HARD], seed=seed) for seed in range(args.seeds)]
    if not args.corpus:
        _totals(runs, {f"`{case['name']}`": [case] for case in listed})
        return
    parts = {
        "`core` and `remounted`": [case for case in listed if case["group"] in GROUPS],
        "`wide` and `troubled`": [case for case in listed if case["group"] in HARD],
    }
    easy, hard = _totals(runs, parts)
    _mistaken(runs, listed)
    both = {name: easy[name] + hard[name] for name in COUNTS}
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


@needs_corpus
def held_out(args: argparse.Namespace) -> Targets:
    """Order the series that were left out of development: as listed, harmed, and sparse."""
    listed = [case for case in recipes(args, *GROUPS, *HARD) if case["series"] in HELD_OUT]

    def variants(cases: list[dict], *changes: str) -> list[dict]:
        cases = [c for c in cases if c["series"] != "mouse-2channel"]  # The scorer cannot harm it.
        return [c | {"name": f"{c['name']}-{k}", "change": k} for c in cases for k in changes]

    sparse = []
    for case in listed:
        kept = range(len(true_order(args, case["series"])))[slice(*case.get("take", [None]))]
        take = kept.start, kept.stop, kept.step * max(2, round(len(kept) / SPARSE))
        sparse.append(case | {"name": f"{case['name']}-sparse", "take": take})
    parts = {
        "As listed": listed,
        "Remounted, restained, stretched, torn, pale or marked": variants(listed, *HARMS),
        "Sparse, whole or torn": sparse + variants(sparse, "tear"),
    }
    parts["All"] = every = [case for part in parts.values() for case in part]
    runs = [{} for _ in range(args.seeds)]
    for (seed, found), recipe in product(enumerate(runs), every):
        with scratch() as work:
            case = make(args, recipe, work / "slides", seed)
            found[case.name] = figures(case, slide_sequencer.order(case.folder))
    _totals(runs, parts)
    _mistaken(runs, every)
    yield from ()


def _mistaken(runs: list[dict], listed: list[dict]) -> None:
    """Print the cases that have a wrong join, as means over the runs."""
    print()
    heading("Case", "Sections", "τ", "Wrong joins", "Flagged", "Caught")
    for case in listed:
        n, tau, *counts = (
            np.mean([run[case["name"]][name] for run in runs])
            for name in ("n", "tau", "wrong", "flagged", "caught")
        )
        if counts[0]:
            row(f"`{case['name']}`", round(n), f"{tau:.3f}", *(f"{count:.1f}" for count in counts))


def _totals(runs: list[dict], parts: dict[str, list[dict]]) -> list[dict]:
    """Print and return the sums over the cases of each part, as means over the runs."""
    heading("Cases", "Joins", "Mean τ", *(n.replace("_", " and ").capitalize() for n in COUNTS))
    totals = []
    for title, part in parts.items():
        found = [run[case["name"]] for run in runs for case in part]
        total = {name: sum(one[name] for one in found) / len(runs) for name in ("n", *COUNTS)}
        total |= {"joins": total["n"] - len(part), "tau": np.mean([one["tau"] for one in found])}
        counts = (f"{total[name]:.1f}" for name in COUNTS)
        row(title, round(total["joins"]), f"{total['tau']:.3f}", *counts)
        totals.append(total)
    return totals


@needs_corpus
def large(args: argparse.Namespace) -> Targets:
    """Order the `large` cases, through the command line."""
    heading("Case", "τ", "Wrong joins", "Flagged", "Caught")
    for name, found in bench(args, ["large"]).items():
        row(name, f"{found['tau']:.4f}", found["wrong"], found["flagged"], found["caught"])
        if name == "mouse-660":
            met = found["tau"] >= 0.999 and found["wrong"] <= 50
            yield "mouse-660: τ at least 0.999 with at most 50 wrong joins", met


def solvers(args: argparse.Namespace) -> Targets:
    """τ / wrong joins of every solver with seed 0, and on the corpus of VALIS as recorded."""
    valis = json.loads((args.corpus / "valis.json").read_bytes()) if args.corpus else {}
    heading("Case", "Sections", *(f"`{solver}`" for solver in SOLVERS), *["VALIS"] * bool(valis))
    for case in cases(args, *GROUPS, "large"):
        opened = slide_sequencer.open(case.folder)
        found = [figures(case, slide_sequencer.order(opened, solver)) for solver in SOLVERS]
        found += [valis.get(case.name, {})] * bool(valis)
        cells = (f"{one['tau']:.3f} / {one['wrong']}" if "tau" in one else "none" for one in found)
        row(f"`{case.name}`", len(case.files), *cells)
    yield from ()


def faces(args: argparse.Namespace) -> Targets:
    """Sections that all lie face up are remounted at any angle, with a third face down."""
    kinds = "Turned rightly", "Turned wrongly", "Unsure", "Missed, not called unsure"
    heading("Case", "Sections", "Face down", *kinds)
    for case in cases(args, *WHOLE_BRAINS):
        if (case.group, case.name) == ("generated", "remounted"):
            continue
        images, counts = simulate.pictures(case.files), np.zeros(6, int)
        for rng in map(np.random.default_rng, range(args.seeds)):
            mounted, poses = zip(*(simulate.mount(i, 180, rng) for i in images), strict=True)
            turned, unsure = _faces(list(mounted))
            down = np.array([pose.mirrored for pose in poses])
            down ^= (down.mean(), (down != turned).mean()) > (0.5, 0.5)  # Of halves, either.
            found = turned & down, turned & ~down, unsure, down & ~turned & ~unsure
            counts += [len(down), down.sum(), *(kind.sum() for kind in found)]
        row(f"`{case.name}`", *counts)
    if args.corpus:
        turned, _ = _faces(simulate.pictures(true_order(args, "vole-ish")))
        sides = source(args, "vole-ish")["midline_on_left_model_labelled"]
        agree = (turned == np.isin(range(len(turned)), sides)).sum()
        agree = max(agree, len(turned) - agree)
        yield f"vole-ish agrees with 44 of its model-labelled sides: {agree}", agree >= 44


def _faces(images: list[np.ndarray]) -> np.ndarray:
    """Return whether each section was turned over, and whether its face is unsure."""
    result = slide_sequencer.order(images)
    sections = result.series.by_id
    return np.array(
        [(result.aligned_pose(s).mirrored, s in result.unsure_faces) for s in sections]
    ).T


@needs_corpus
def no_series(args: argparse.Namespace) -> Targets:
    """One image from each series of the corpus, taken at several depths."""
    every = [true_order(args, folder.name) for folder in sorted((args.corpus / "series").iterdir())]
    heading("Depth", "Joins", "Flagged", "Says that no order is supported")
    for depth in (0.2, 0.4, 0.6, 0.8):
        result = slide_sequencer.order([files[int(depth * len(files))] for files in every])
        joins, said = result.arrangement.joins, NO_SERIES in result.run.notes
        row(depth, len(joins), flagged := sum(map(result.is_doubtful, joins)), said)
        yield f"unrelated images at depth {depth} are doubted", said and flagged >= 0.9 * len(joins)


if __name__ == "__main__":
    run(make_parser(__doc__, seeds=3), shuffled, held_out, large, faces, no_series, solvers)
