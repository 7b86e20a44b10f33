"""What the benchmarks on the corpus share: its cases, its scorer, and tables of results."""

import argparse
import json
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

Targets = Iterator[tuple[str, bool]]
"""What an experiment yields: each of its targets, and whether that was met."""

GROUPS, HARD = ("core", "remounted"), ("wide", "troubled")
#: Series of the corpus that no weight or constant was chosen on.
HELD_OUT = "embryo-volume", "fly-volume", "iguana", "mouse-2channel", "mouse-brightfield"
PROGRAM = str(Path(sys.executable).with_name("slide-sequencer"))


def corpus_parser(description: str, *, seeds: int) -> argparse.ArgumentParser:
    """Return a parser for a corpus folder, which has bench/ and peers/ beside it."""
    parser = argparse.ArgumentParser(description=description.splitlines()[0])
    parser.add_argument("corpus", type=lambda name: Path(name).resolve())
    parser.add_argument("--seeds", type=int, default=seeds)
    return parser


def run(parser: argparse.ArgumentParser, *experiments: Callable[..., Targets]) -> None:
    """Run the experiments that the command line names, or all; exit 1 if a target is missed."""
    by_name = {experiment.__name__.replace("_", "-"): experiment for experiment in experiments}
    parser.add_argument("experiments", nargs="*", help=", ".join(by_name))
    args = parser.parse_intermixed_args()
    if unknown := set(args.experiments) - set(by_name):
        parser.error(f"no such experiment: {', '.join(sorted(unknown))}")
    targets = []
    for name in args.experiments or by_name:
        print(f"{by_name[name].__doc__}\n")
        targets += by_name[name](args)
        print()
    for target, met in targets:
        print("met:   " if met else "MISSED:", target)
    sys.exit(not all(met for _, met in targets))


def cases(args: argparse.Namespace, *groups: str) -> list[dict]:
    """Return the corpus's cases in these groups."""
    listed = json.loads((args.corpus / "cases.json").read_bytes())
    return [case for case in listed if case["group"] in groups]


def source(args: argparse.Namespace, series: str) -> dict:
    """Return what the corpus says of a series."""
    return json.loads((args.corpus / "series" / series / "SOURCE.json").read_bytes())


def true_order(args: argparse.Namespace, series: str) -> list[Path]:
    """Return the files of a series in cutting order."""
    names = source(args, series)["files_in_true_order"]
    return [args.corpus / "series" / series / name for name in names]


def command(options: str = "") -> str:
    """Return the command with which order-bench runs this product."""
    return f"{shlex.quote(PROGRAM)} order {{folder}} --out {{csv}} {options}"


def peer(args: argparse.Namespace, name: str) -> str:
    """Return the command with which order-bench runs another program."""
    python = [sys.executable] * name.endswith(".py")
    return shlex.join([*python, str(args.corpus.parent / "peers" / name), "{folder}", "{csv}"])


def scorer(args: argparse.Namespace) -> Path:
    """Return the path of order-bench, and let it find its own modules when it is loaded."""
    sys.path.append(str(args.corpus.parent / "bench"))
    return args.corpus.parent / "bench" / "order-bench"


def bench(
    args: argparse.Namespace, names: Sequence[str], line: str, seed: int = 0, *options: str
) -> dict[str, dict]:
    """Have order-bench shuffle cases and score a command; return each case and the total."""
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        _call(args, seed, "run", *names, "--json", report, "--cmd", line, *options)
        return json.loads(report.read_bytes())


def make(args: argparse.Namespace, name: str, folder: Path, seed: int = 0) -> list[Path]:
    """Write a shuffled case to a new folder, and return its scored files in cutting order."""
    _call(args, seed, "make", name, folder)
    return [folder / file for file in Path(f"{folder}.truth.csv").read_text().split()[1:]]


def _call(args: argparse.Namespace, seed: int, *words: str | Path) -> None:
    options = ["--corpus", args.corpus, "--seed", str(seed)]
    subprocess.run(
        [sys.executable, scorer(args), *words, *options], check=True, stdout=subprocess.DEVNULL
    )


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
            figures = f"{confidence[band].mean():.2%}", f"{right[band].mean():.2%}"
            row(f"{low} to {high}", band.sum(), *figures)
