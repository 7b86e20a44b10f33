"""Time every job of the window: how soon it shows, and the longest stall of the event loop.

It opens a real window with every dock, and works it through its own controls. It needs a display:

    xvfb-run -a -s "-screen 0 1600x1000x24" python benchmarks/window.py --sections 2000
    xvfb-run -a -s "-screen 0 1600x1000x24" python benchmarks/window.py --sections 6 --size 10000

Beside each time stands the processor time that the window's thread used in it; a large difference
means waiting, for a busy machine, for a lock or for software OpenGL. The canvas is not painted
in 3-D, where software OpenGL takes seconds for a frame that a graphics card draws at once.
It exits with 1 if a target is missed.
"""

import argparse
import os
import sys
from pathlib import Path

import simulate
from harness import heading, scratch

from slide_sequencer.sample import shuffled_sample

JOBS = "run", "scroll", "drop", "edit", "align", "figure", "tabs", "save"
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


def main() -> int:
    """Run the jobs and print a Markdown table."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("work", nargs="?", type=Path, help="a folder or project file of your own")
    parser.add_argument("--sections", type=int, default=200, help="how many to generate")
    parser.add_argument("--size", type=int, default=128, help="their side in pixels")
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=JOBS)
    parser.add_argument("--patience", type=float, default=10, help="seconds to watch a long job")
    options = parser.parse_args()
    with scratch() as out:
        for kind in ("CONFIG", "DATA", "STATE"):  # a cold start that leaves no trace
            os.environ[f"XDG_{kind}_HOME"] = str(out / kind.lower())
        from session import Session  # napari reads those on import.

        work = options.work or generate(out / "sections", options.sections, options.size)
        session = Session(out, options.patience)
        heading("Job", "Time (ms)", "Processor", "Longest stall", "Processor")
        session.open(work)
        for job in options.jobs:
            getattr(session, job)()
        print(f"\n{len(session.strip.project.result.series)} sections, {os.cpu_count()} cores")
        print("Missed:", ", ".join(session.missed) or "none")
        session.close()
    return int(bool(session.missed))


if __name__ == "__main__":
    sys.exit(main())
