"""Repeat the experiments of the SOM and HOG-OLP papers, and print them as Markdown tables.

Name folders whose file names are in the true order, or the corpus; without any, sections are
generated. On the corpus, the exit status is 1 if a target is missed.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from harness import Targets, bench, cases, heading, make_parser, row, run
from papers_teapot import teapot_views

import slide_sequencer
from slide_sequencer.ordering.scoring import score_order
from slide_sequencer.solvers.published.kohonen import (
    self_organising_chain,
    sum_of_squared_distances,
)
from slide_sequencer.solvers.published.path import shortest_path

#: The HOG-OLP paper's five methods, with the τ and ρ that its text gives for its 91 sections.
PUBLISHED = {
    "hc": "lowest",
    "olo": "between `hc` and `gw`",
    "gw": "0.9746 / 0.997",
    "tsp": "0.9863 / 0.9987",
    "hog-olp": "0.9927 / 0.9993",
}
#: The SOM paper runs each setting ten times. It does not give the number of iterations.
RUNS, STEPS = 10, 2000


class Window:
    """Consecutive sections, ordered by ``som``, and the exact optimum for the same features."""

    def __init__(self, files: list[Path], **parameters: float) -> None:
        result = slide_sequencer.order(files, "som", **parameters)
        self.som = result.run.details
        paths = [result.series.by_id[section].path.name for section in self.som.sections]
        self.truth = [paths.index(file.name) for file in files]
        points = self.som.points
        self.optimum, exact = shortest_path(np.square(points[:, None] - points).sum(axis=2))
        assert exact
        self.ssd = sum_of_squared_distances(points, np.array(self.optimum))

    def outcome(self, order: list[int]) -> tuple[float, ...]:
        """Return whether an order is optimal, whether it is within 1% of that, its moves and τ."""
        excess = sum_of_squared_distances(self.som.points, np.array(order)) / self.ssd - 1
        score = score_order(order, self.truth)
        return excess < 1e-9, excess <= 0.01, score.moves, score.tau


def som_engine(args: argparse.Namespace) -> Targets:
    """SOM on every run of 20 sections, in the corpus of `engine` (SOM paper, section 5.1)."""
    for files in _windows(args, "engine", 20):
        paper = [Window(window, eccentricity=0) for window in files]
        for neurons in (20, 30, 40):
            _som_runs(f"A, MPD, MCD; {neurons} neurons, σ₀ = 20", paper, neurons, 20)
        _som_row("A, MPD, MCD; the exact optimum", [w.outcome(w.optimum) for w in paper])
        near = _som_defaults([Window(window) for window in files])
        if args.corpus:
            yield "som is within 1% of the optimum on 9 windows in 10", near >= 0.9


def som_histology(args: argparse.Namespace) -> Targets:
    """SOM on every run of ten sections, in the corpus of `mouse-dab` (SOM paper, section 5.2)."""
    for files in _windows(args, "mouse-dab", 10):
        for name, (area, distance) in (("A, E, MCD", (1, 1)), ("0.15 A, E, 0.2 MCD", (0.15, 0.2))):
            paper = [Window(w, area=area, mean_distance=distance, diameter=0) for w in files]
            for neurons, sigma in ((10, 5), (15, 20)):
                _som_runs(f"{name}; {neurons} neurons, σ₀ = {sigma}", paper, neurons, sigma)
            _som_row(f"{name}; the exact optimum", [w.outcome(w.optimum) for w in paper])
        _som_defaults([Window(window) for window in files])
    yield from ()


def teapot(args: argparse.Namespace) -> Targets:
    """Wrong joins in the cycle of 100 views of a teapot (HOG-OLP paper, section 4)."""
    heading("Teapot", *PUBLISHED)
    for painted in (True, False):
        views, wrong = teapot_views(painted=painted), {}
        shuffle = np.random.default_rng(0).permutation(len(views))
        opened = slide_sequencer.open([views[i] for i in shuffle])
        turn = dict(zip(opened.arrangement.placed, shuffle, strict=True))
        for solver in PUBLISHED:
            order = [turn[s] for s in slide_sequencer.order(opened, solver).arrangement.placed]
            steps = np.diff(order) % len(views)
            wrong[solver] = len(views) - 1 - np.isin(steps, (1, len(views) - 1)).sum()
        row("painted" if painted else "plain", *wrong.values())
        if painted:
            exact = not any(wrong[solver] for solver in ("hog-olp", "tsp", "olo"))
            yield "hog-olp, tsp and olo give the teapot's exact cycle", exact


def five_methods(args: argparse.Namespace) -> Targets:
    """Means over the seeds, in the corpus on `mouse-91` (HOG-OLP paper, table 1)."""
    heading("Case", "Solver", "τ", "ρ", "Wrong joins", "Seconds", "Published τ / ρ")
    for solver, published in PUBLISHED.items():
        for name, runs in _seeds(args, ["mouse-91"], solver).items():
            tau, rho, wrong, seconds = runs.mean(axis=1)
            figures = f"{tau:.4f}", f"{rho:.4f}", f"{wrong:.1f}", f"{seconds:.1f}"
            row(f"`{name}`", f"`{solver}`", *figures, published)
    if args.corpus:
        yield "hog-olp averages τ ≥ 0.9927 and ρ ≥ 0.9993", tau >= 0.9927 and rho >= 0.9993


def whole_series(args: argparse.Namespace) -> Targets:
    """Mean τ (and the lowest) / mean wrong joins over the seeds, on whole series."""
    solvers = {"som": "`som`", "hog-olp": "`hog-olp`", "hog-olp --trees 1": "`hog-olp`, one tree"}
    wanted = ["mouse-91-remounted", "mouse-dab", "mouse-lesion", "engine"]
    found = {solver: _seeds(args, wanted, solver) for solver in solvers}
    heading("Case", *solvers.values())
    for name, (taus, *_) in found["hog-olp"].items():
        runs = (found[solver][name] for solver in solvers)
        row(
            f"`{name}`",
            *(f"{t.mean():.3f} ({t.min():.3f}) / {w.mean():.1f}" for t, _, w, _ in runs),
        )
        if args.corpus:
            yield f"hog-olp reaches τ ≥ 0.98 on {name} with each seed", taus.min() >= 0.98


def _windows(args: argparse.Namespace, name: str, length: int) -> Iterator[list[list[Path]]]:
    """Yield the runs of each case that has any, after the head of its table."""
    for case in cases(args, name, start="sorted"):
        if starts := range(0, len(case.files) - length + 1, args.every):
            title = f"Setting, on {len(starts)} windows of `{case.name}`"
            heading(title, "Optimal", "Within 1%", "Moves", "τ")
            yield [case.files[start : start + length] for start in starts]
            print()


def _som_runs(name: str, windows: list[Window], neurons: int, sigma: float) -> None:
    """Print a row for single runs with the paper's settings."""
    outcomes = []
    for window in windows:
        for seed in range(RUNS):
            chain = self_organising_chain(
                window.som.points, neurons=neurons, steps=STEPS, sigma=sigma, rng=seed
            )
            outcomes.append(window.outcome(chain.order.tolist()))
    _som_row(name, outcomes)


def _som_defaults(windows: list[Window]) -> float:
    return _som_row(
        "`som` with its defaults", [w.outcome(w.som.chain.order.tolist()) for w in windows]
    )


def _som_row(name: str, outcomes: list[tuple[float, ...]]) -> float:
    """Print the means of some outcomes, and return the share within 1% of the optimum."""
    optimal, near, moves, tau = np.mean(outcomes, axis=0)
    row(name, f"{optimal:.0%}", f"{near:.0%}", f"{moves:.1f}", f"{tau:.2f}")
    return near


def _seeds(args: argparse.Namespace, wanted: list[str], solver: str) -> dict[str, np.ndarray]:
    """Return each case's τ, ρ, wrong joins and seconds by seed, which both shuffles and solves."""
    runs = [bench(args, wanted, f"--seed {s} --solver {solver}", s) for s in range(args.seeds)]
    keys = "tau", "rho", "wrong", "seconds"
    return {name: np.array([[run[name][key] for run in runs] for key in keys]) for name in runs[0]}


if __name__ == "__main__":
    parser = make_parser(__doc__, seeds=5)
    parser.add_argument("--every", type=int, default=1, help="take one SOM window in this many")
    run(parser, som_engine, som_histology, teapot, five_methods, whole_series)
