"""What the benchmarks share: their command line, their cases, and tables of results.

Cases come from one of three sources. With no folder named, they are generated. A folder of images
whose names are in the true order is one case. The corpus, a folder with ``cases.json``, is made and
scored by the programs in ``bench/`` beside it.
"""

import argparse
import json
import os
import runpy
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
import simulate

import slide_sequencer
from slide_sequencer.ordering.scoring import score_order
from slide_sequencer.readers import is_grouped

Targets = Iterator[tuple[str, bool]]
"""What an experiment yields: each of its targets, and whether that was met."""

GROUPS, HARD = ("core", "remounted"), ("wide", "troubled")
#: Series of the corpus that no weight or constant was chosen on.
HELD_OUT = "embryo-volume", "fly-volume", "iguana", "mouse-2channel", "mouse-brightfield"
#: A join with a confidence above this counts as sure.
SURE = 0.99
PROGRAM = str(Path(sys.executable).with_name("slide-sequencer"))


def make_parser(description: str, *, seeds: int) -> argparse.ArgumentParser:
    """Return a parser with the arguments that every benchmark takes."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("words", nargs="*", metavar="FOLDER | EXPERIMENT")
    parser.add_argument("--seeds", type=int, default=seeds, help="how many shuffles")
    parser.add_argument("--sections", type=int, default=40, help="in a generated series")
    return parser


def parse(parser: argparse.ArgumentParser, experiments: Sequence[str] = ()) -> argparse.Namespace:
    """Return the arguments, with `experiments`, and either `corpus` or any `folders`."""
    args = parser.parse_intermixed_args()
    args.experiments = [word for word in args.words if word in experiments]
    args.folders = [Path(word).resolve() for word in args.words if word not in experiments]
    for folder in args.folders:
        if not folder.is_dir():
            parser.error(f"{folder.name} is no folder, and none of: {', '.join(experiments)}")
    args.corpus = next((f for f in args.folders if (f / "cases.json").is_file()), None)
    if args.corpus and len(args.folders) > 1:
        parser.error("give either the corpus or your own folders")
    return args


def needs_corpus(experiment: Callable[..., Targets]) -> Callable[..., Targets]:
    """Mark an experiment that no other source can serve."""
    experiment.needs_corpus = True
    return experiment


def run(parser: argparse.ArgumentParser, *experiments: Callable[..., Targets]) -> None:
    """Run the experiments that the command line names, or all; exit 1 if a target is missed."""
    by_name = {experiment.__name__.replace("_", "-"): experiment for experiment in experiments}
    parser.epilog = "experiments:\n" + "\n".join(
        f"  {name:16}{experiment.__doc__}" for name, experiment in by_name.items()
    )
    args = parse(parser, list(by_name))
    possible = [n for n, e in by_name.items() if args.corpus or not hasattr(e, "needs_corpus")]
    if impossible := set(args.experiments) - set(possible):
        parser.error(f"only the corpus serves: {', '.join(sorted(impossible))}")
    targets = []
    for name in args.experiments or possible:
        print(f"{by_name[name].__doc__}\n")
        with scratch():
            targets += by_name[name](args)
        print()
    for target, met in targets:
        print("met:   " if met else "MISSED:", target)
    sys.exit(not all(met for _, met in targets))


@contextmanager
def scratch() -> Iterator[Path]:
    """Yield a temporary folder, which also holds an empty cache in place of the user's."""
    before = os.environ.copy()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as work:
        for name in ("XDG_CACHE_HOME", "WIN_PD_OVERRIDE_LOCAL_APPDATA"):
            os.environ[name] = str(Path(work, "cache"))
        try:
            yield Path(work)
        finally:
            os.environ.clear()
            os.environ.update(before)


@dataclass(frozen=True)
class Case:
    """A folder of images whose names tell only the starting order, and the truth about them.

    Attributes
    ----------
    series
        What it was made from; cases of one series are not independent.
    files
        In true order. The folder may hold a few more, too empty to be scored.
    partners
        The files come in twos, as two stains of one level, and either may be first.
    """

    name: str
    group: str
    series: str
    folder: Path
    files: list[Path]
    partners: bool = False

    def right(self, order: Sequence[Path]) -> np.ndarray:
        """Return whether each join is right in an order of some or all of `files`."""
        rank = {file: at for at, file in enumerate(self.files)}
        levels = np.array([rank[file] for file in order]) // (1 + self.partners)
        steps = np.abs(np.diff(np.unique(levels, return_inverse=True)[1]))
        # A section whose partner is in the order must lie beside it, on at least one side.
        beside = np.r_[False, steps == 0] | np.r_[steps == 0, False]
        parted = (np.bincount(levels)[levels] > 1) & ~beside
        return (steps <= 1) & ~(parted[:-1] & parted[1:])


def recipes(args: argparse.Namespace, *wanted: str) -> list[dict]:
    """Return each case as its `name`, `group` and `series`, and perhaps a slice to `take`.

    `wanted` names the cases or groups to take from the corpus. Other sources give all of theirs.
    """
    if args.corpus:
        listed = json.loads((args.corpus / "cases.json").read_bytes())
        return [recipe for recipe in listed if {recipe["name"], recipe["group"]} & set(wanted)]
    names = [folder.name for folder in args.folders]
    if len(set(names)) < len(names):
        names = [str(folder) for folder in args.folders]
    return [
        {"name": name, "group": "own", "series": str(folder)}
        for name, folder in zip(names, args.folders, strict=True)
    ] or [{"name": name, "group": "generated", "series": name} for name in simulate.SERIES]


def make(
    args: argparse.Namespace, recipe: dict, folder: Path, seed: int = 0, start: str = "shuffle"
) -> Case:
    """Write a case to a new folder, in the order `start`: ``shuffle``, ``nearly`` or ``sorted``."""
    if args.corpus:
        scorer = runpy.run_path(str(tool(args, "order-bench")))
        files = [folder / name for name in scorer["make"](args.corpus, recipe, folder, seed, start)]
    else:
        rng = np.random.default_rng(seed)
        folder.mkdir(parents=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as work:
            if recipe["group"] == "generated":
                images = simulate.series(recipe["series"], args.sections, rng)
                files = simulate.write_pngs(Path(work, "made"), images)
            else:
                files = _copies(Path(recipe["series"]), Path(work, "made"))
            files = files[slice(*recipe.get("take", [None]))]
            for number, at in enumerate(_starting_order(len(files), start, rng)):
                suffix = ".ome.tif" if files[at].name.endswith(".ome.tif") else files[at].suffix
                files[at] = files[at].rename(folder / f"slide_{number:05}{suffix}")
    names = (recipe[key] for key in ("name", "group", "series"))
    return Case(*names, folder, files, recipe.get("partners", False))


def cases(
    args: argparse.Namespace, *wanted: str, seed: int = 0, start: str = "shuffle"
) -> Iterator[Case]:
    """Yield the cases of `recipes`, each in a temporary folder and with an empty cache."""
    for recipe in recipes(args, *wanted):
        with scratch() as work:
            yield make(args, recipe, work / "slides", seed, start)


def _copies(source: Path, folder: Path) -> list[Path]:
    """Copy the sections of a folder to one file each, and return those in order."""
    try:
        opened = slide_sequencer.open(source)
    except slide_sequencer.InputError as error:
        sys.exit(str(error))
    try:
        grouped = any(map(is_grouped, opened.sections))
        slide_sequencer.export(opened, folder, format="sections" if grouped else "files")
    except slide_sequencer.InputError:  # Frames, scenes and linked files cannot just be renamed.
        slide_sequencer.export(opened, folder, format="sections")
    return sorted(folder.glob("[0-9]*"))


def _starting_order(count: int, start: str, rng: np.random.Generator) -> list[int]:
    if start == "shuffle":
        return rng.permutation(count).tolist()
    places = np.arange(count, dtype=float)
    if start == "nearly":  # A run of three is reversed, and one section in twenty misfiled.
        places[rng.integers(max(1, count - 2)) :][:3][::-1].sort()
        misfiled = rng.choice(count, max(1, count // 20), replace=False)
        places[misfiled] = rng.uniform(0, count, len(misfiled))
    return np.argsort(places).tolist()


def figures(case: Case, result: slide_sequencer.Result) -> dict[str, float]:
    """Score an order. A section that is set aside costs a wrong join, which counts as caught."""
    paths = [section.path for section in result.sections]
    joins, scored = result.arrangement.joins, np.flatnonzero(np.isin(paths, case.files))
    # A join across sections that are not scored is as weak as the weakest on its way.
    ways = [joins[first:last] for first, last in pairwise(scored)]
    flagged = np.array([any(map(result.is_doubtful, way)) for way in ways])
    confidence = np.array([min(result.scores[join].confidence for join in way) for way in ways])
    order = [paths[at] for at in scored]
    wrong, score = ~case.right(order), score_order(order, case.files)
    return {
        "n": len(case.files),
        "tau": score.tau,
        "rho": score.rho,
        "wrong": int(wrong.sum()) + score.missing,
        "moves": score.moves,
        "flagged": int(flagged.sum()),
        "caught": int((wrong & flagged).sum()) + score.missing,
        "aside": score.missing,
        "sure": int((confidence > SURE).sum()),
        "sure_wrong": int((confidence[wrong] > SURE).sum()),
        "expected": float((1 - confidence).sum()),
    }


def bench(
    args: argparse.Namespace,
    wanted: Sequence[str],
    options: str = "",
    seed: int = 0,
    start: str = "shuffle",
) -> dict[str, dict]:
    """Run ``order`` with some options on each case; return its `figures` and `seconds` by name."""
    if args.corpus:
        line = f"{shlex.quote(PROGRAM)} order {{folder}} --out {{csv}} {options}"
        return score(
            args, "order-bench", line, seed, *wanted, *[f"--{start}"] * (start != "shuffle")
        )
    found = {}
    for case in cases(args, seed=seed, start=start):
        table, begun = case.folder.with_name("order.csv"), time.perf_counter()
        call("order", case.folder, "--out", table, *options.split())
        seconds = time.perf_counter() - begun
        found[case.name] = figures(case, slide_sequencer.open(table)) | {"seconds": seconds}
    return found


def call(*words: object) -> None:
    """Run this product's command line quietly, and stop if it fails."""
    done = subprocess.run([PROGRAM, *map(str, words)], capture_output=True, encoding="utf-8")
    if done.returncode:
        sys.exit(done.stderr)


def tool(args: argparse.Namespace, name: str) -> Path:
    """Return the path of one of the corpus's scorers, and let it find its modules if loaded."""
    if (folder := str(args.corpus.parent / "bench")) not in sys.path:
        sys.path.append(folder)
    return Path(folder, name)


def score(args: argparse.Namespace, scorer: str, line: str, seed: int, *words: str) -> dict:
    """Have a scorer of the corpus run a command line, and return the figures of each case."""
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        options = ["--corpus", args.corpus, "--seed", str(seed), "--json", report, "--cmd", line]
        command = [sys.executable, tool(args, scorer), "run", *words, *options]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        found = json.loads(report.read_bytes())
    if failed := {name: case["failed"] for name, case in found.items() if "failed" in case}:
        sys.exit(f"Failed: {failed}")
    return {name: case for name, case in found.items() if name != "total"}


def source(args: argparse.Namespace, series: str) -> dict:
    """Return what the corpus says of a series."""
    return json.loads((args.corpus / "series" / series / "SOURCE.json").read_bytes())


def true_order(args: argparse.Namespace, series: str) -> list[Path]:
    """Return the files of a series of the corpus in cutting order."""
    names = source(args, series)["files_in_true_order"]
    return [args.corpus / "series" / series / name for name in names]


def heading(*names: str) -> None:
    """Print the head of a Markdown table."""
    row(*names)
    row(*["---"] * len(names))


def row(*cells: object) -> None:
    """Print a row of a Markdown table."""
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def reliability(confidence: np.ndarray, right: np.ndarray) -> None:
    """Print how often the joins of each band of confidence are right."""
    heading("Confidence", "Joins", "Mean confidence", "Right")
    for low, high in pairwise((0, 0.5, 0.7, 0.9, 0.97, 0.99, 1)):
        if (band := (confidence > low) & (confidence <= high)).any():
            shares = f"{confidence[band].mean():.2%}", f"{right[band].mean():.2%}"
            row(f"{low} to {high}", band.sum(), *shares)
