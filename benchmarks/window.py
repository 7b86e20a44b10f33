"""Time every job of the window: how soon it shows, and the longest stall of the event loop.

It opens a real window with every dock, and works it through its own controls. It needs a display:

    xvfb-run -a -s "-screen 0 1600x1000x24" python benchmarks/window.py
    xvfb-run -a -s "-screen 0 1600x1000x24" python benchmarks/window.py 500 4x20000 my/folder

Each case is a number of generated sections, perhaps with their side in pixels, or else a folder or
a project file. It gets a new process and an empty cache. The canvas is not painted in 3-D, where
software OpenGL takes seconds for a frame that a graphics card draws at once. It exits with 1 if a
target is missed.
"""

import argparse
import multiprocessing
import os
import re
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout
from pathlib import Path

import simulate
from harness import heading, row, scratch

from slide_sequencer.sample import shuffled_sample

CASES = "10", "200", "2000", "6x10000"
JOBS = "run", "scroll", "drop", "edit", "align", "figure", "tabs", "save", "points"
SIDE = 128
#: Generated sections of more pixels across than this are enlarged, and saved as tiled TIFF.
LARGEST_DRAWN = 512


def generate(folder: Path, count: int, size: int) -> Path:
    """Write shuffled generated sections to a new folder."""
    images = shuffled_sample(count, size=min(size, LARGEST_DRAWN))[0]
    if size <= LARGEST_DRAWN:
        simulate.write_pngs(folder, images)
    else:
        folder.mkdir()
        for number, image in enumerate(images):
            simulate.write_enlarged(folder / f"{number:05}.tif", image, size)
    return folder


def measure(case: str, options: argparse.Namespace) -> tuple[dict[str, str], list[str]]:
    """Return the table's cell for each job, and the jobs that missed a target."""
    with scratch() as out, redirect_stdout(sys.stderr):  # napari prints its messages.
        for kind in ("CONFIG", "DATA", "STATE"):  # a cold start that leaves no trace
            os.environ[f"XDG_{kind}_HOME"] = str(out / kind.lower())
        from session import Session  # napari reads those on import.

        work = Path(case)
        if sizes := re.fullmatch(r"(\d+)(?:x(\d+))?", case):
            work = generate(out / "sections", int(sizes[1]), int(sizes[2] or SIDE))
        session = Session(out, options.patience, processor=options.processor)
        session.open(work)
        for job in options.jobs:
            getattr(session, job)()
        session.close()
    return session.cells, session.missed


def main() -> int:
    """Run the jobs and print a Markdown table."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("cases", nargs="*", default=CASES, help=f"default: {' '.join(CASES)}")
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=JOBS)
    parser.add_argument("--patience", type=float, default=20, help="seconds to watch a long job")
    parser.add_argument(
        "--processor",
        action="store_true",
        help="count only the processor time of the window's thread, as on a busy machine",
    )
    options = parser.parse_args()
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as one:
        found = {case: one.submit(measure, case, options).result() for case in options.cases}
    heading("Milliseconds, and the longest stall", *(Path(case).name for case in found))
    for job in found[options.cases[0]][0]:
        row(job, *(cells[job] for cells, _ in found.values()))
    print(f"\n{os.cpu_count()} cores.")
    for case, (_, missed) in found.items():
        print(f"Missed on {case}: {'; '.join(missed) or 'nothing'}.")
    return int(any(missed for _, missed in found.values()))


if __name__ == "__main__":
    sys.exit(main())
