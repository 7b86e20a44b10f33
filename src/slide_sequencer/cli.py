"""The command line. Each command imports only what it needs, so that help answers at once."""

import argparse
import atexit
import gc
import glob
import os
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TextIO, get_args, get_origin

from slide_sequencer import __version__

if TYPE_CHECKING:
    from slide_sequencer.model import Progress, Result
    from slide_sequencer.study import Outcome

PROGRAM = "slide-sequencer"
SOME_FAILED = 1
BAD_INPUT = 2
INTERRUPTED = 130
TOGETHER = "the subfolders hold one series"
COMMANDS = f"""\
commands, which need no window:
  {PROGRAM} order INPUT... --out order.csv   find the order and write the order table
  {PROGRAM} export order.csv OUT             write the stack, a folder or a contact sheet
  {PROGRAM} map order.csv POINTS --out FILE  carry points or outlines into the stack, or back

Each has its own --help."""


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line and return its exit status."""
    words = list(sys.argv[1:] if arguments is None else arguments)
    commands = {
        "order": (_parse_order, _order),
        "export": (_parse_export, _export),
        "map": (_parse_map, _map),
    }
    if words and words[0] in commands:
        parse, run = commands[words.pop(0)]
        if arguments is None:  # Looking for cycles among the imports takes a tenth of a short job.
            gc.set_threshold(20_000)
            atexit.register(gc.freeze)
    else:
        parse, run = _parse_window, _window
    options = parse(words)

    from slide_sequencer.model import InputError

    try:
        return run(options) or 0
    except (InputError, OSError, MemoryError) as error:
        _say(f"{PROGRAM}: error: {str(error) or 'There is not enough memory.'}")
        return BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED


def _parse_window(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        PROGRAM,
        description="Recover the order of serial sections from their images, in napari.",
        epilog=COMMANDS,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument(
        "path",
        metavar="PATH",
        nargs="?",
        type=Path,
        help="a folder, image file, order table or project file (default: a shuffled sample)",
    )
    parser.add_argument("--version", action="version", version=f"{PROGRAM} {__version__}")
    return parser.parse_args(words)


def _window(options: argparse.Namespace) -> None:
    from slide_sequencer.model import InputError

    if options.path and not options.path.exists():
        raise InputError(f"{options.path} does not exist. The commands are order, export and map.")
    displays = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    if sys.platform == "linux" and not any(map(os.environ.get, displays)):
        raise InputError("There is no display for the window. Use order and export without one.")
    try:
        import qtpy  # noqa: F401
    except ImportError as error:
        raise InputError(
            f'The window needs Qt: pip install "napari-slide-sequencer[pyqt6]" ({error}).'
        ) from error

    from slide_sequencer.widgets.workbench import launch

    launch(options.path)


def _parse_order(words: list[str]) -> argparse.Namespace:
    from slide_sequencer.solvers import DEFAULT_SOLVER, SOLVERS

    choice = argparse.ArgumentParser(f"{PROGRAM} order", add_help=False, allow_abbrev=False)
    choice.add_argument(
        "--solver",
        metavar="NAME",
        choices=SOLVERS,
        help=f"{', '.join(SOLVERS)} (default: {DEFAULT_SOLVER}); with --help, list its options",
    )
    parser = argparse.ArgumentParser(
        choice.prog,
        description="Find the order of the sections and write the order table.",
        parents=[choice],
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("inputs", metavar="INPUT", nargs="+", help="folders, images, or one table or project file")
    add(
        "--out",
        metavar="FILE",
        required=True,
        type=Path,
        help="order.csv, or NAME.sequencer.json; with --each, a folder",
    )
    study = parser.add_mutually_exclusive_group()
    study.add_argument("--each", action="store_true", help="each subfolder is a series")
    study.add_argument("--together", action="store_true", help=TOGETHER)
    add("--seed", metavar="N", type=int, default=0, help="repeats a run exactly (default: 0)")
    add(
        "--from-current",
        action="store_true",
        help="keep the given order unless it is clearly wrong",
    )
    add("--split", action="store_true", help="slides carry several sections: order each")
    add(
        "--consecutive",
        choices=("rows", "columns", "snake"),
        help="split, and keep each slide's sections together in this order",
    )
    add("--channel", metavar="NAME", help="order by one channel, by name or number from 1")
    add("--no-grouping", action="store_true", help="never take files as one section's channels")
    solver = choice.parse_known_args(words)[0].solver
    if solver or not {"-h", "--help"} & set(words):
        _add_solver_options(parser, solver or DEFAULT_SOLVER)
    parser.set_defaults(solver=DEFAULT_SOLVER)
    return parser.parse_intermixed_args(words)


def _add_solver_options(parser: argparse.ArgumentParser, solver: str) -> None:
    from slide_sequencer.solvers import get_solver

    group = parser.add_argument_group(f"options of {solver}")
    for name, field in get_solver(solver).parameters.model_fields.items():
        kind: dict[str, Any] = {"metavar": "VALUE"}  # The solver converts and checks the text.
        if field.annotation is bool:
            kind = {"action": argparse.BooleanOptionalAction}
        elif get_origin(field.annotation) is Literal:
            kind = {"choices": get_args(field.annotation)}
        text = f"{field.description or field.title} (default: {field.default})"
        group.add_argument(
            f"--{name.replace('_', '-')}",
            dest=f"parameter {name}",
            default=argparse.SUPPRESS,
            help=text.replace("%", "%%"),
            **kind,
        )


def _order(options: argparse.Namespace) -> int | None:
    from slide_sequencer import api, saving
    from slide_sequencer.model import InputError

    options.inputs = [path for word in options.inputs for path in _expanded(word)]
    saved_work = [p for p in options.inputs if saving.is_table(p) or saving.is_project(p)]
    if options.no_grouping and saved_work == options.inputs:
        raise InputError("--no-grouping is for images: a table or project file lists its channels.")
    if saved_work and len(options.inputs) > 1:
        _say(f"{saved_work[0]} is left out: a table or project file must be the only input.")
    out = options.out.expanduser()
    parameters = {
        name.removeprefix("parameter "): value
        for name, value in vars(options).items()
        if name.startswith("parameter ")
    }
    reading: dict[str, Any] = {"group_channels": False} if options.no_grouping else {}
    reading |= {"split": options.split, "consecutive": options.consecutive}
    parameters |= {name: vars(options)[name] for name in ("seed", "from_current", "channel")}
    if options.each:
        from slide_sequencer.study import order_each

        return _for_each(order_each, options.inputs, out, options.solver, **reading, **parameters)
    with _progress() as progress:
        opened = api.open(options.inputs, together=options.together, progress=progress, **reading)
        _say(*opened.series.notices)
        saving.check_save(opened, out)
        result = api.order(opened, options.solver, progress=progress, **parameters)
    if kept := api.save(result, out):
        _say(f"The earlier {out.name} is kept as {kept.name}.")
    by_id = result.series.by_id
    _say(*(f"Set aside {by_id[s].name}: {why}" for s, why in result.arrangement.aside.items()))
    _say(*_findings(result), _summary(result, out), stream=sys.stdout)
    if not (options.split or options.consecutive):
        from slide_sequencer.readers.split import seems_split

        if seems_split(result.series):
            _say("The slides seem to carry several sections each. To order those, add --split.")
    return None


def _for_each(function: Callable[..., list["Outcome"]], *arguments: Any, **options: Any) -> int:
    """Order or export a study, and tell of each series as it is done."""

    def report(outcome: "Outcome") -> None:
        _say(str(outcome), stream=sys.stderr if outcome.state == "failed" else sys.stdout)
        if outcome.sections is not None:
            _say(*(f"  {note}" for note in outcome.notes))

    with _progress() as progress:
        outcomes = function(*arguments, **options, report=report, progress=progress)
    counts = Counter(outcome.state for outcome in outcomes)
    tally = ", ".join(f"{count} {state}" for state, count in counts.items())
    _say(f"Series in {arguments[1]}: {tally}.", stream=sys.stdout)
    if not counts.keys() - {"failed", "no images"}:
        return BAD_INPUT
    return SOME_FAILED if counts["failed"] else 0


def _expanded(word: str) -> list[str]:
    """Return the paths that ``*`` and ``?`` stand for, which Windows leaves to each program."""
    if os.path.lexists(word):
        return [word]
    return sorted(glob.glob(word.replace("[", "[[]"))) or [word]  # noqa: PTH207 (may be absolute)


def _findings(result: "Result") -> Iterator[str]:
    by_id = result.series.by_id
    if result.run:
        for move in result.run.moves:
            name = by_id[move.section].name
            yield f"Moved {name} from position {move.before} to {move.after}: {move.reason}"
        yield from result.run.notes


def _summary(result: "Result", out: Path) -> str:
    joins = result.arrangement.joins
    return (
        f"Wrote {out}. Sections: {len(result.sections)}; set aside: "
        f"{len(result.arrangement.aside)}; doubtful joins: {sum(map(result.is_doubtful, joins))} "
        f"of {len(joins)}."
    )


def _parse_export(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        f"{PROGRAM} export",
        description="Write the sections in order, with the order table and a record of the method.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add(
        "source",
        metavar="WORK",
        help="an order table or project file, images as they lie, or a folder of tables",
    )
    add("out", metavar="OUT", help="the file or folder to make; for many tables, their folder")
    add(
        "--format",
        metavar="NAME",
        help="ome-tiff (.ome.tif), imagej, ome-zarr (.ome.zarr), nifti (.nii.gz), sheet (.pdf, "
        ".png), mesh (.stl, .ply, .obj), table or features (.csv); sections, files or quicknii "
        "for a folder (default: by OUT's name)",
    )
    _add_frame_options(parser)
    add(
        "--labels",
        action=argparse.BooleanOptionalAction,
        help="label images, whose values are never mixed (default: as saved, or else recognised)",
    )
    add(
        "--compression",
        choices=("lossless", "jpeg"),
        default="lossless",
        help="jpeg makes small, lossy OME-TIFF of 8-bit slides (default: lossless)",
    )
    add("--tissue-only", action="store_true", help="blank glass, dust, ink and padding")
    add("--even", action="store_true", help="even out the staining between sections")
    add("--stain", metavar="NAME", help="only the sections of this stain, at their true depths")
    add("--overwrite", action="store_true", help="replace an earlier export")
    return parser.parse_args(words)


def _crop(text: str) -> tuple[int, ...]:
    from slide_sequencer.stack.volume import parse_crop

    try:
        return parse_crop(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _export(options: argparse.Namespace) -> int | None:
    from slide_sequencer import api, study

    given = vars(options)
    if not options.together and study.holds_tables(Path(options.source).expanduser()):
        del given["together"]
        return _for_each(study.export_each, given.pop("source"), given.pop("out"), **given)
    _write(api.export, given)
    return None


def _write(function: Callable[..., Any], options: dict[str, Any]) -> None:
    """Open the source, call `export` or `map`, and tell what was written."""
    from slide_sequencer import api

    with _progress() as progress:
        source, together = options.pop("source"), options.pop("together")
        result = api.open(source, together=together, progress=progress)
        _say(*result.series.notices)
        done = function(result, **options, progress=progress)
    _say(*done.notes)
    _say(*(f"Wrote {path}" for path in done.paths), stream=sys.stdout)


def _parse_map(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        f"{PROGRAM} map",
        description="Carry points or outlines from the sections into the stack that export writes "
        "with the same options, or back.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("source", metavar="WORK", help="an order table or project file, or images as they lie")
    add(
        "points",
        metavar="POINTS",
        help="a table with the columns file, x and y, in pixels; or a folder of QuPath's GeoJSON "
        "files, named after the images",
    )
    add(
        "--out",
        metavar="FILE",
        required=True,
        help="the table to make; for GeoJSON a folder, or one .geojson file for the stack",
    )
    add("--inverse", action="store_true", help="from the stack to the sections")
    _add_frame_options(parser)
    return parser.parse_args(words)


def _map(options: argparse.Namespace) -> None:
    from slide_sequencer import api

    _write(api.map, vars(options))


def _add_frame_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("where the sections lie in the stack").add_argument
    add(
        "--align",
        action=argparse.BooleanOptionalAction,
        help="lay each section rigidly on its neighbours (default: as saved, usually not)",
    )
    add("--elastic", action="store_true", default=None, help="align, and warp too")
    add("--stiffness", metavar="X", type=float, help="resists warping: 0.25 to 4 (default: 1)")
    add("--spacing", metavar="UM", type=float, help="micrometres between planes")
    add("--pixel-size", metavar="UM", type=float, help="micrometres per pixel, before reducing")
    add("--interval", metavar="N", type=int, help="one section in N was imaged")
    add("--downsample", metavar="N", type=float, default=1, help="reduce the size N times")
    add("--crop", metavar="X,Y,W,H", type=_crop, help="only this region, in the stack's pixels")
    add(
        "--apply",
        metavar="FOLDER",
        help="take other images of the sections, named like them: masks, a stain, larger scans",
    )
    add("--together", action="store_true", help=TOGETHER)


@contextmanager
def _progress() -> Iterator["Progress | None"]:
    """Yield a callback that draws a bar, or None where no terminal would show it."""
    if not sys.stderr.isatty():
        yield None
        return

    from tqdm import tqdm

    with tqdm(leave=False, bar_format="{desc} {percentage:3.0f}%|{bar}| {remaining}") as bar:

        def show(step: str, done: int, total: int) -> None:
            if (step, total) != (bar.desc, bar.total):
                bar.desc = step
                bar.reset(total)
            bar.update(done - bar.n)

        yield show


def _say(*lines: str, stream: TextIO | None = None) -> None:
    """Print, by default on standard error and over any progress bar."""
    from slide_sequencer.exports.names import printable

    stream = stream or sys.stderr
    encoding = stream.encoding or "utf-8"
    write = print
    if stream.isatty():
        from tqdm import tqdm

        write = tqdm.write
    for line in lines:
        write(printable(line).encode(encoding, "backslashreplace").decode(encoding), file=stream)
