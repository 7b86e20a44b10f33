"""Time the 3-D view and the cuts: how soon they appear and are sharp, and the longest stall.

    xvfb-run -a -s "-screen 0 1600x1000x24" python benchmarks/figure.py [WORK]

WORK is a project file or order table; by default, 660 generated sections are used. The canvas is
not painted meanwhile, since software OpenGL takes seconds for a frame that a graphics card draws
at once. It exits with 1 if a target is missed.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from PIL import Image
from qtpy.QtOpenGLWidgets import QOpenGLWidget
from window import Session, clocks

#: Milliseconds until a first volume is in the layer.
APPEARS = 1000


def measure(work: Path) -> bool:
    """Print a Markdown table, and return whether a target was missed."""
    from slide_sequencer.plugin.figure import Sight
    from slide_sequencer.widgets import commands

    session = Session()
    commands.open_paths(session.viewer, [work])
    session.wait(lambda: session.strip.project.result.is_assessed)
    session.settle()
    session.strip.window().findChild(QOpenGLWidget).setUpdatesEnabled(False)
    figure = session.strip.controller.tracker.view.figure
    print("| | ms | of the window's thread | Target |\n| --- | --- | --- | --- |")
    for name, sight in (("3-D view", Sight.VOLUME), ("cut", Sight.CUT_DOWN)):
        with session.watched(f"the {name} is read", settle=False):
            session.pause(0.05)
            start = clocks()
            figure.look(sight)
            session.wait(lambda: figure.volume().shape[0] > 1, poll=5)
            session.report(f"Until the {name} appears", clocks() - start, APPEARS)
            session.wait(lambda: not figure.reading)
            session.report(f"Until the {name} is sharp", clocks() - start)
    session.viewer.close()
    return session.missed


def main() -> int:
    """Run the benchmark on the given work, or on generated sections."""
    from slide_sequencer.sample import sample_sections

    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("work", metavar="WORK", nargs="?", type=Path)
    work = parser.parse_args().work
    with tempfile.TemporaryDirectory() as name:
        for kind in ("CACHE", "CONFIG", "DATA", "STATE"):  # a cold start that leaves no trace
            os.environ[f"XDG_{kind}_HOME"] = str(Path(name, kind.lower()))
        if work is None:
            (work := Path(name, "sections")).mkdir()
            for number, image in enumerate(sample_sections(660, size=128)):
                Image.fromarray(image).save(work / f"{number}.png")
        return int(measure(work))


if __name__ == "__main__":
    sys.exit(main())
