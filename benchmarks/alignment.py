"""Accuracy and speed of elastic alignment, and the cost of exporting it.

    python benchmarks/alignment.py CORPUS [accuracy] [undistorted] [speed] [export] [--seeds 3]
    python benchmarks/alignment.py CORPUS export --slides 3 --side 20000 --work FOLDER

CORPUS has bench/align-bench and peers/valis beside it. `speed` runs VALIS, which takes about ten
minutes. `export` generates its slides, and needs about 1.5 bytes of disk for each of their pixels.
"""

import argparse
import csv
import json
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from export import make_sections, measure
from harness import PROGRAM, Targets, corpus_parser, heading, row, run

#: Cases that no constant of the elastic fit was chosen on.
HELD_OUT = "brain", "brain-rough"


def command(option: str) -> str:
    """Return the command with which align-bench runs this product."""
    return f"{shlex.quote(PROGRAM)} map {{folder}} {{points}} --out {{out}} {option}"


def call(args: argparse.Namespace, corpus: Path, *words: object) -> None:
    """Run align-bench on a corpus."""
    scorer = args.corpus.parent / "bench" / "align-bench"
    line = [sys.executable, scorer, *map(str, words), "--corpus", corpus]
    subprocess.run(line, check=True, stdout=subprocess.DEVNULL)


def bench(args: argparse.Namespace, line: str, seed: int, *names: str) -> dict[str, dict]:
    """Score a command, and return the figures of each case."""
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        call(args, args.corpus, "run", *names, "--cmd", line, "--seed", seed, "--json", report)
        found = json.loads(report.read_bytes())
    if failed := {name: case["failed"] for name, case in found.items() if "failed" in case}:
        sys.exit(f"Failed: {failed}")
    return found


def accuracy(args: argparse.Namespace) -> Targets:
    """Step and shape in pixels, as the mean over the seeds."""
    rigid, elastic = (
        [bench(args, command(option), seed) for seed in range(args.seeds)]
        for option in ("--align", "--elastic")
    )

    def mean(runs: list[dict], names: list[str], figure: str) -> float:
        return float(np.mean([each[name].get(figure, np.nan) for each in runs for name in names]))

    volumes = [name for name, case in elastic[0].items() if "shape" in case]
    heading("Case", "Rigid: step", "shape", "Elastic: step", "shape")
    for title, names in {**{name: [name] for name in elastic[0]}, "volumes": volumes}.items():
        figures = (mean(runs, names, f) for runs in (rigid, elastic) for f in ("step", "shape"))
        row(title + " (held out)" * (title in HELD_OUT), *(f"{x:.2f}" for x in figures))
    yield "step at most 0.8", mean(elastic, volumes, "step") <= 0.8
    yield "shape at most 1.35", mean(elastic, volumes, "shape") <= 1.35
    yield "lung-lesion at most 5.4", mean(elastic, ["lung-lesion"], "step") <= 5.4
    both = zip(rigid, elastic, strict=True)
    better = all(b[name]["shape"] <= a[name]["shape"] for a, b in both for name in volumes)
    yield "no shape worse than rigid", better


def undistorted(args: argparse.Namespace) -> Targets:
    """Mean warp in pixels of volumes whose planes are only turned, shifted and restained."""
    listed = json.loads((args.corpus / "alignment.json").read_bytes())
    cases = [case for case in listed if case["group"] == "volumes"]
    for case in cases:
        case["mounting"] = case.get("mounting", {}) | {"squeeze": 0, "bend": 0}
    heading("Case", "Warp")
    with tempfile.TemporaryDirectory() as work:
        os.environ["XDG_CACHE_HOME"] = str(Path(work, "cache"))
        Path(work, "series").symlink_to(args.corpus / "series")
        Path(work, "alignment.json").write_text(json.dumps(cases))
        for case in cases:
            call(args, Path(work), "make", case["name"], folder := Path(work, case["name"]))
            moves = _mapped(folder, "--elastic") - _mapped(folder, "--align")
            # The two canvases differ in size, and so in their origin.
            warp = np.linalg.norm(moves - moves.mean(axis=0), axis=1).mean()
            row(case["name"], f"{warp:.2f}")
            yield f"{case['name']} is warped by under half a pixel", warp < 0.5


def _mapped(folder: Path, option: str) -> np.ndarray:
    out = Path(f"{folder}{option}.csv")
    line = [PROGRAM, "map", folder, f"{folder}.points.csv", "--out", out, option]
    subprocess.run(line, check=True, capture_output=True)
    with out.open(newline="", encoding="utf-8-sig") as stream:
        return np.array([(float(each["x"]), float(each["y"])) for each in csv.DictReader(stream)])


def speed(args: argparse.Namespace) -> Targets:
    """Seconds for the four volumes, whole processes with an empty cache, beside VALIS."""
    valis = shlex.join(
        [str(args.corpus.parent / "peers" / "valis"), "{folder}", "{points}", "{out}"]
    )
    heading("Program", "Seconds", "CPU seconds", "Step", "Shape")
    seconds = []
    for title, line in (("Elastic", command("--elastic")), ("VALIS", valis)):
        cases = bench(args, line, 0, "volumes").values()
        wall, cpu, step, shape = (
            sum(c[k] for c in cases) for k in ("seconds", "cpu", "step", "shape")
        )
        row(title, f"{wall:.1f}", f"{cpu:.1f}", *(f"{x / len(cases):.2f}" for x in (step, shape)))
        seconds.append(wall)
    print(f"\n1/{seconds[1] / seconds[0]:.0f} of the time of VALIS")
    yield "at most 1/40 of the time of VALIS", 40 * seconds[0] <= seconds[1]


def export(args: argparse.Namespace) -> Targets:
    """Aligning and exporting large slides as OME-TIFF, with an empty cache."""
    heading(f"{args.slides} slides of {args.side} px", "Seconds", "CPU seconds", "Peak MB")
    found = []
    with tempfile.TemporaryDirectory(dir=args.work) as work:
        (slides := Path(work, "slides")).mkdir()
        make_sections(slides, args.slides, args.side, mounted=True)
        for option in ("--align", "--elastic"):
            os.environ["XDG_CACHE_HOME"] = str(Path(work, option))
            with tempfile.TemporaryDirectory(dir=work) as out:
                found.append(measure(PROGRAM, "export", slides, Path(out, "stack.ome.tif"), option))
            seconds, cpu, peak = found[-1]
            row(option, f"{seconds:.0f}", f"{cpu:.0f}", f"{peak / 1e6:.0f}")
    yield "at most 1.5 times as long as a rigid export", found[1][0] <= 1.5 * found[0][0]
    yield "under 1.5 GB", found[1][2] < 1.5e9


if __name__ == "__main__":
    parser = corpus_parser(__doc__, seeds=3)
    parser.add_argument("--slides", type=int, default=20)
    parser.add_argument("--side", type=int, default=20_000)
    parser.add_argument("--work", type=Path, help="where to put the slides")
    run(parser, accuracy, undistorted, speed, export)
