"""Time ordering against other programs and at several sizes, and print Markdown tables.

    python benchmarks/speed.py CORPUS [EXPERIMENT ...]

The exit status is 1 if a target is missed. The sketch needs the package fast-tsp.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import tifffile
from harness import PROGRAM, Targets, bench, command, corpus_parser, heading, make, peer, row, run
from PIL import Image

import slide_sequencer
from slide_sequencer.model import edits
from slide_sequencer.ordering import best_places
from slide_sequencer.ordering.scoring import score_order
from slide_sequencer.sample import shuffled_sample

BESIDE_VALIS = "mouse-91", "mouse-dense", "mouse-lesion", "rat-sparse", "vole-ish", "engine"


def valis(args: argparse.Namespace) -> Targets:
    """Seconds for the whole process, beside VALIS."""
    heading("Case", "`match`", "VALIS", "Ratio")
    times = {name: _beside(args, name, "valis") for name in BESIDE_VALIS}
    ours, theirs = map(sum, zip(*times.values(), strict=True))
    row("sum", f"{ours:.1f}", f"{theirs:.1f}", f"{theirs / ours:.1f}")
    yield "30 times faster than VALIS in sum", theirs >= 30 * ours
    yield "5 times faster on each", all(b >= 5 * a for a, b in times.values())


def sketch(args: argparse.Namespace) -> Targets:
    """Seconds for the whole process, beside the sketch."""
    heading("Case", "`match`", "Sketch", "Ratio")
    ours, theirs = _beside(args, "mouse-660", "sketch.py")
    yield "3 times faster than the sketch", theirs >= 3 * ours


def _beside(args: argparse.Namespace, case: str, other: str) -> tuple[float, float]:
    lines = command(), peer(args, other)
    ours, theirs = (bench(args, [case], line)[case]["seconds"] for line in lines)
    row(f"`{case}`", f"{ours:.1f}", f"{theirs:.1f}", f"{theirs / ours:.1f}")
    return ours, theirs


def growth(args: argparse.Namespace) -> Targets:
    """Seconds on generated 256-pixel PNG sections, through the command line and Python."""
    steps = "open", "order", "drag, order again", "export", "export aligned"
    heading(
        "Sections", "τ", "`order`", "Its peak, GB", "`export`", *(f"Python: {s}" for s in steps)
    )
    seconds, peaks = {}, {}
    for count in (10, 200, 2000):
        with tempfile.TemporaryDirectory() as work:
            folder, table = Path(work, "slides"), Path(work, "order.csv")
            folder.mkdir()
            for image, position in zip(*shuffled_sample(count, rng=11), strict=True):
                Image.fromarray(image).save(folder / f"{position}.png", compress_level=1)
            os.environ["XDG_CACHE_HOME"] = str(Path(work, "cache"))
            seconds[count], peaks[count] = _process("order", folder, "--out", table)
            export, _ = _process("export", table, Path(work, "a.ome.tif"))
            times: list[float] = []
            os.environ["XDG_CACHE_HOME"] = str(Path(work, "empty"))
            opened = _timed(times, slide_sequencer.open, folder)
            result = _timed(times, slide_sequencer.order, opened)
            _timed(times, slide_sequencer.order, _edited(result))
            for align in (False, True):
                _timed(
                    times,
                    partial(slide_sequencer.export, align=align),
                    result,
                    f"{work}/{align}.ome.tif",
                )
            tau = slide_sequencer.score(result, "names").tau
        row(
            count,
            f"{tau:.3f}",
            *(f"{v:.2f}" for v in (seconds[count], peaks[count], export, *times)),
        )
    yield "2,000 sections take at most 15 times as long as 200", seconds[2000] <= 15 * seconds[200]
    yield "2,000 sections need under 2 GB", peaks[2000] < 2


def longest(args: argparse.Namespace) -> Targets:
    """Seconds and memory of `order` on a stack of generated 64-pixel sections, shuffled."""
    heading("Sections", "τ", "Wrong joins", "Seconds", "Peak, GB")
    found = []
    for count in (1000, 10_000):
        with tempfile.TemporaryDirectory() as work:
            images, positions = shuffled_sample(count, size=64, rng=11)
            tifffile.imwrite(stack := Path(work, "stack.tif"), np.array(images), photometric="rgb")
            os.environ["XDG_CACHE_HOME"] = str(Path(work, "cache"))
            found.append(_process("order", stack, "--out", table := Path(work, "order.csv")))
            order = [positions[s.part.frame] for s in slide_sequencer.open(table).sections]
        score = score_order(order, range(count))
        row(count, f"{score.tau:.4f}", score.wrong_joins, *(f"{value:.2f}" for value in found[-1]))
    yield "10,000 sections take at most 12 times as long as 1,000", found[1][0] <= 12 * found[0][0]
    yield "10,000 sections need under 3 GB", found[1][1] < 3


def again(args: argparse.Namespace) -> Targets:
    """Seconds for a first and a second `order` command, and for what follows in Python."""
    steps = "Reopened, best places", "After a drag and a confirmation", "After setting one aside"
    heading("Case", "First command", "Second command", *steps)
    for name in ("mouse-91", "vole-ish", "mouse-660"):
        with tempfile.TemporaryDirectory() as work:
            make(args, name, folder := Path(work, "slides"))
            os.environ["XDG_CACHE_HOME"] = str(Path(work, "cache"))
            project = Path(work, "work.sequencer.json")
            times = [_process("order", folder, "--out", project)[0] for _ in range(2)]
            result = slide_sequencer.open(project)
            _timed(times, best_places, result, result.arrangement.placed[20])
            _timed(times, slide_sequencer.order, _edited(result))
            aside = edits.set_aside(result.arrangement, [20])
            _timed(times, slide_sequencer.order, replace(result, arrangement=aside))
        row(f"`{name}`", *(f"{value:.2f}" for value in times))
    yield "a second command on mouse-660 takes at most a third", times[1] <= times[0] / 3


def _edited(result: slide_sequencer.Result) -> slide_sequencer.Result:
    moved = edits.move(result.arrangement, [3], 8)
    return replace(result, arrangement=edits.confirm(moved, moved.joins[:1]))


def _timed(times: list[float], function: Callable, *arguments: object) -> slide_sequencer.Result:
    start = time.perf_counter()
    result = function(*arguments)
    times.append(time.perf_counter() - start)
    return result


def _process(*words: str | Path) -> tuple[float, float]:
    """Run the command line; return its seconds and, as Linux counts it, its peak memory in GB."""
    start = time.perf_counter()
    with subprocess.Popen([PROGRAM, *words], stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"slide-sequencer {words[0]} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1e6


if __name__ == "__main__":
    run(corpus_parser(__doc__, seeds=1), valis, sketch, growth, longest, again)
