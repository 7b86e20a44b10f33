"""Time every feature, and print Markdown tables. It runs on Linux and macOS.

Name folders whose file names are in the true order, or the corpus; without any, sections are
generated at each of the --sizes. Only the corpus has the other programs to compare with. The exit
status is 1 if a target is missed.
"""

import argparse
import json
import multiprocessing
import os
import resource
import shlex
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import alignment
import numpy as np
import simulate
import tifffile
from harness import (
    Targets,
    bench,
    call,
    cases,
    heading,
    make_parser,
    needs_corpus,
    row,
    run,
    score,
    scratch,
)

import slide_sequencer
from slide_sequencer.exports.formats import FORMATS
from slide_sequencer.model import edits
from slide_sequencer.ordering import repairs
from slide_sequencer.ordering.scoring import score_order
from slide_sequencer.sample import shuffled_sample

BESIDE_VALIS = "mouse-91", "mouse-dense", "mouse-lesion", "rat-sparse", "vole-ish", "engine"
#: A seed of the sample that nothing was tuned to.
SPECIMEN = 211
#: Larger generated sections are enlarged from this side.
DRAWN_SIDE = 512
POINTS = 100_000


class Cost(NamedTuple):
    """Seconds on the clock and of all threads, and the peak memory of the process."""

    seconds: float
    cpu: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.1f} / {self.cpu:.1f} / {self.megabytes:.0f}"


def measure(function: Callable, *arguments: object, **options: object) -> Cost:
    """Return the cost of a call in a new process, or of the programs that it runs."""
    # A child of this process would inherit its peak memory.
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return Cost(*pool.submit(_cost, dict(os.environ), function, arguments, options).result())


def _cost(environment: dict, function: Callable, arguments: tuple, options: dict) -> tuple:
    os.environ.update(environment)
    who = resource.RUSAGE_CHILDREN if function is call else resource.RUSAGE_SELF
    start, before = time.perf_counter(), resource.getrusage(who)
    function(*arguments, **options)
    seconds, after = time.perf_counter() - start, resource.getrusage(who)
    unit = 1 if sys.platform == "darwin" else 1024
    return seconds, sum(after[:2]) - sum(before[:2]), after.ru_maxrss * unit / 1e6


def features(args: argparse.Namespace) -> Targets:
    """Seconds / CPU seconds / peak MB of each feature, each in a process of its own."""
    columns = {}
    for title, folder in _inputs(args):
        columns[title] = costs = {}
        for name, verb, paths, options in _steps(folder):
            needed = name in ("order", "order again")
            if not args.only or needed or any(word in name for word in args.only):
                step = (verb, *paths)
                if args.python:
                    costs[name] = measure(_in_python, *step, **options)
                elif verb != "open":
                    costs[name] = measure(call, *_words(*step, **options))
                print(title, name, costs.get(name, ""), file=sys.stderr)
                shutil.rmtree(folder.with_name("out"))
                folder.with_name("out").mkdir()
    heading("In Python" if args.python else "On the command line", *columns)
    for name in costs:
        row(name, *(column[name] for column in columns.values()))
    if (short := columns.get("200x256")) and (long := columns.get("2000x256")):
        slowest = max(long[name].seconds / short[name].seconds for name in long)
        yield "2,000 sections take at most 15 times as long as 200", slowest <= 15
        yield "2,000 sections need under 2 GB", max(c.megabytes for c in long.values()) < 2000


def _inputs(args: argparse.Namespace) -> Iterator[tuple[str, Path]]:
    """Yield titles and shuffled folders, each with an empty cache."""
    if args.folders:
        wanted = args.cases or ["mouse-91"]
        yield from ((f"`{case.name}`", case.folder) for case in cases(args, *wanted))
        return
    for size in args.sizes:
        count, side = map(int, size.split("x"))
        images = shuffled_sample(count, size=min(side, DRAWN_SIDE), rng=SPECIMEN)[0]
        with scratch() as work:
            if side <= DRAWN_SIDE:
                simulate.write_pngs(work / "slides", images)
            else:
                (work / "slides").mkdir()
                for number, image in enumerate(images):
                    simulate.write_enlarged(work / "slides" / f"{number:05}.tif", image, side)
            yield size, work / "slides"


def _steps(folder: Path) -> Iterator[tuple[str, str, list[Path], dict]]:
    """Yield each feature's name, command, paths and options. Later ones find the cache filled."""
    work, sections = folder.parent, slide_sequencer.open(folder).sections
    table, project, out = work / "order.csv", work / "work.sequencer.json", work / "out"
    stack, points = out / "stack.ome.tif", work / "points.csv"
    out.mkdir()
    yield "open", "open", [folder], {}
    yield "order", "order", [folder, table], {}
    yield "order again", "order", [folder, project], {}
    yield "check the order", "order", [table, out / "checked.csv"], {"from_current": True}
    yield "reopen and save", "export", [project, out / "order.csv"], {}
    yield "export, elastic, first time", "export", [table, stack], {"elastic": True}
    for name, format in FORMATS.items():
        paths = [table, out / format.named("stack")]
        options = {"format": name, "pixel_size": 1, "spacing": 10}
        if name in ("files", "sheet"):
            yield f"export {name}", "export", paths, options | {"align": False}
        elif name != "table":
            yield f"export {name}, rigid", "export", paths, options | {"align": True}
            yield f"export {name}, elastic", "export", paths, options | {"elastic": True}
    rows, columns = sections[0].shape
    crop = columns // 4, rows // 4, columns // 2, rows // 2
    for name, value in {"tissue_only": True, "even": True, "crop": crop, "apply": folder}.items():
        yield f"export {_flag(name)}", "export", [table, stack], {"elastic": True, name: value}

    rng, each = np.random.default_rng(0), POINTS // len(sections)
    places = ((s.name, rng.uniform(0.1, 0.9, (each, 2)) * s.shape) for s in sections)
    lines = (f"{name},{x:.1f},{y:.1f}\n" for name, yx in places for y, x in yx)
    points.write_text("file,x,y\n" + "".join(lines))
    for name, inverse in ((f"map {POINTS:,} points", False), ("map them back", True)):
        yield (
            name,
            "map",
            [table, points, out / "mapped.csv"],
            {"elastic": True, "inverse": inverse},
        )
    yield "order --split", "order", [folder, out / "split.csv"], {"split": True}
    files = sorted(folder.iterdir())
    for half in range(2):
        (series := work / "study" / f"series-{half}").mkdir(parents=True)
        for file in files[half::2]:
            (series / file.name).hardlink_to(file)
    yield "order a study of its halves", "order", [work / "study", out / "study"], {"each": True}


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def _words(verb: str, *paths: Path, **options: object) -> list[object]:
    """Return the command line of a step."""
    words = [verb, *paths[:-1], *["--out"] * (verb != "export"), paths[-1]]
    for name, value in options.items():
        if isinstance(value, bool):
            words += [_flag(name)] if value else ["--no-align"] * (name == "align")
        else:
            words += [_flag(name), ",".join(map(str, value)) if name == "crop" else value]
    return words


def _in_python(verb: str, *paths: Path, split: bool = False, each: bool = False, **options) -> None:
    """Do a step in Python."""
    if each:
        slide_sequencer.order_each(*paths)
    elif verb == "order":
        opened = slide_sequencer.open(paths[0], split=split)
        slide_sequencer.save(slide_sequencer.order(opened, **options), paths[1])
    else:
        getattr(slide_sequencer, verb)(*paths, **options)


def editing(args: argparse.Namespace) -> Targets:
    """Seconds for what follows a run, as calls in Python on the reopened project."""
    steps = "Repairs", "Order after a drag and a confirmation", "Order after setting one aside"
    heading("Case", *steps)
    for case in cases(args, *args.cases or ["mouse-91", "vole-ish", "mouse-660"]):
        call("order", case.folder, "--out", project := case.folder.with_suffix(".sequencer.json"))
        result = slide_sequencer.open(project)
        middle = len(result.sections) // 2
        moved = edits.move(result.arrangement, [0], middle)
        edited = (
            edits.confirm(moved, moved.joins[:1]),
            edits.set_aside(result.arrangement, [middle]),
        )
        times = [time.perf_counter()]
        repairs(result, middle)
        times.append(time.perf_counter())
        for arrangement in edited:
            slide_sequencer.order(replace(result, arrangement=arrangement))
            times.append(time.perf_counter())
        row(f"`{case.name}`", *(f"{seconds:.2f}" for seconds in np.diff(times)))
    yield from ()


def longest(args: argparse.Namespace) -> Targets:
    """`order` on a shuffled stack of generated 64-pixel sections, which are near lookalikes."""
    heading("Sections", "τ", "Wrong joins", "Seconds / CPU seconds / peak MB")
    found = []
    for count in (args.longest // 10, args.longest):
        with scratch() as work:
            images, positions = shuffled_sample(count, size=64, rng=SPECIMEN)
            tifffile.imwrite(stack := work / "stack.tif", np.array(images), photometric="rgb")
            found.append(measure(call, "order", stack, "--out", table := work / "order.csv"))
            order = [positions[s.part.frame] for s in slide_sequencer.open(table).sections]
        agreement = score_order(order, range(count))
        row(count, f"{agreement.tau:.4f}", agreement.wrong_joins, found[-1])
    yield (
        "ten times as many take at most 12 times as long",
        found[1].seconds <= 12 * found[0].seconds,
    )
    yield "they need under 3 GB", found[1].megabytes < 3000


@needs_corpus
def valis_order(args: argparse.Namespace) -> Targets:
    """Seconds of the whole process for ordering, beside VALIS."""
    line = shlex.join([str(args.corpus.parent / "peers" / "valis"), "{folder}", "{csv}"])
    wanted = args.cases or BESIDE_VALIS
    ours, theirs = bench(args, wanted), score(args, "order-bench", line, 0, *wanted)
    *each, whole = _beside(ours, theirs)
    yield "ordering is 30 times faster than VALIS in sum", whole >= 30
    yield "and 5 times faster on each case", min(each) >= 5


@needs_corpus
def valis_alignment(args: argparse.Namespace) -> Targets:
    """Seconds of the whole process for elastic alignment, beside VALIS (about ten minutes)."""
    line = shlex.join(
        [str(args.corpus.parent / "peers" / "valis"), "{folder}", "{points}", "{out}"]
    )
    lines, wanted = (alignment.command("--elastic"), line), args.cases or ["volumes"]
    ours, theirs = (score(args, "align-bench", each, 0, *wanted) for each in lines)
    yield "alignment is 40 times faster than VALIS in sum", _beside(ours, theirs)[-1] >= 40
    errors = {key: np.mean([case[key] for case in theirs.values()]) for key in ("step", "shape")}
    print(f"\nThe mean errors of VALIS: {json.dumps(errors)}")


def _beside(ours: dict, theirs: dict) -> np.ndarray:
    """Print the seconds of two programs; return their ratio for each case, and then in sum."""
    seconds = np.array([(ours[name]["seconds"], theirs[name]["seconds"]) for name in ours])
    seconds = np.vstack([seconds, seconds.sum(axis=0)])
    heading("Case", "Slide Sequencer", "VALIS", "Ratio")
    for name, (a, b) in zip([*(f"`{name}`" for name in ours), "Sum"], seconds, strict=True):
        row(name, f"{a:.1f}", f"{b:.1f}", f"{b / a:.1f}")
    return seconds[:, 1] / seconds[:, 0]


if __name__ == "__main__":
    parser = make_parser(__doc__, seeds=1)
    sizes = ["10x256", "200x256", "2000x256", "4x10000"]
    parser.add_argument("--sizes", nargs="+", default=sizes, metavar="COUNTxSIDE")
    parser.add_argument("--only", nargs="+", metavar="WORD", help="features with one in their name")
    parser.add_argument("--cases", nargs="+", help="of the corpus, in place of the usual ones")
    parser.add_argument("--python", action="store_true", help="call the features in Python")
    parser.add_argument("--longest", type=int, default=10_000, metavar="COUNT")
    run(parser, features, editing, longest, valis_order, valis_alignment)
