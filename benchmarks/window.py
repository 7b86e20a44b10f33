"""Time the window: drops, scrolling, and the longest stall of the event loop in each job.

    python benchmarks/window.py [--sections 1000] [--folder FOLDER]

It opens a real window with every dock, on shuffled generated sections saved as PNG or on a
folder of your own, and works it through its own controls. It needs a display:

    xvfb-run -a -s "-screen 0 1600x1000x24" python benchmarks/window.py

It exits with 1 if a target is missed. Beside each time stands the processor time that the
window's thread used in it; a large difference means waiting, for a busy machine or for a lock.
"""

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from qtpy.QtCore import QEventLoop, QPoint, QPointF, Qt, QTimer
from qtpy.QtGui import QWheelEvent
from qtpy.QtOpenGLWidgets import QOpenGLWidget
from qtpy.QtWidgets import QApplication

#: Targets in milliseconds: the median drop, 19 of 20 scrolling frames, and the longest stall.
DROP, FRAME, STALL = 50, 33, 200
DROPS, FRAMES = 30, 200
#: Milliseconds between the ticks that show the event loop to be alive.
TICK = 4
EDITS = """
    next_doubt accept later earlier mirror turn_right insert_gap set_aside undo redo select_block
    reverse_all undo aligned turn_all undo select_all reverse undo mirror undo confirm undo sort
    undo aligned grid zoom_out grid
"""


def clocks() -> np.ndarray:
    """Return the wall time and this thread's processor time, in milliseconds."""
    return np.array([time.perf_counter(), time.thread_time()]) * 1000


class Session:
    """A window with every dock, and the rows of the report."""

    def __init__(self) -> None:
        import napari

        from slide_sequencer.widgets.workbench import WINDOW_SIZE, open_workbench

        self.viewer = napari.Viewer()
        self.viewer.window.resize(*WINDOW_SIZE)
        self.docks = open_workbench(self.viewer)
        self.strip = self.docks["Strip"]
        self.missed = False
        self.doing = ""
        self.settle()

    def wait(self, done: Callable[[], object], *, poll: int = 20) -> None:
        """Run the event loop until something holds."""
        loop, timer = QEventLoop(), QTimer()
        timer.timeout.connect(lambda: done() and loop.quit())
        timer.start(poll)
        loop.exec()

    def pause(self, seconds: float) -> None:
        """Run the event loop for a time."""
        end = time.monotonic() + seconds
        self.wait(lambda: time.monotonic() > end)

    def settle(self) -> None:
        """Run the event loop until no background work has run for a moment."""
        from slide_sequencer.widgets.worker import Task

        last_busy = time.monotonic()

        def quiet() -> bool:
            nonlocal last_busy
            if Task.running:
                last_busy = time.monotonic()
            return time.monotonic() - last_busy > 0.5

        self.wait(quiet)

    def report(self, what: str, times: np.ndarray, target: int | None = None) -> None:
        """Print one row."""
        missed = target is not None and times[0] > target
        self.missed |= missed
        verdict = "" if target is None else f"{target}{', missed' if missed else ''}"
        print(f"| {what} | {times[0]:.0f} | {times[1]:.0f} | {verdict} |", flush=True)

    @contextmanager
    def watched(self, job: str, *, settle: bool = True) -> Iterator[None]:
        """Report the longest time without a tick, by default until background work has ended."""
        ticks, self.doing = [(clocks(), "")], ""
        timer = QTimer()
        timer.setTimerType(Qt.TimerType.PreciseTimer)
        timer.timeout.connect(lambda: ticks.append((clocks(), self.doing)))
        timer.start(TICK)
        yield
        if settle:
            self.settle()
        timer.stop()
        stalls = np.diff([tick for tick, _ in ticks], axis=0)
        worst = stalls[:, 0].argmax()
        doing = f" ({ticks[worst + 1][1]})" if ticks[worst + 1][1] else ""
        self.report(f"Longest stall while {job}{doing}", stalls[worst], STALL)

    def open(self, folder: Path) -> None:
        """Open a folder, and look at it for a moment. Like a user, do not wait for its scores."""
        from slide_sequencer.widgets import commands

        with self.watched("opening", settle=False):
            commands.open_paths(self.viewer, [folder])
            self.pause(3)
        assert self.strip.project is not None, f"{folder} did not open"

    def solve(self) -> None:
        """Press Run."""
        solver = self.docks["Solver"]
        with self.watched("solving"):
            start = clocks()
            solver.run_button.click()
            self.wait(lambda: not solver.job.busy)
            self.report("Run until ordered", clocks() - start)
        assert self.strip.project.result.run is not None, "the solver failed"

    def scroll(self) -> None:
        """Turn the wheel over the strip, into thumbnails that have not been loaded."""
        viewport, frames = self.strip.view.viewport(), []
        self.strip.project.go_to(0)
        self.settle()
        with self.watched("scrolling"):
            for frame in range(FRAMES):
                notch = QPoint(0, -120 if frame < FRAMES * 0.75 else 120)
                wheel = QWheelEvent(
                    QPointF(50, 50),
                    QPointF(),
                    QPoint(),
                    notch,
                    Qt.MouseButton.NoButton,
                    Qt.KeyboardModifier.NoModifier,
                    Qt.ScrollPhase.NoScrollPhase,
                    False,
                )
                start = clocks()
                QApplication.sendEvent(viewport, wheel)
                QApplication.processEvents()
                frames.append(clocks() - start)
                self.wait(lambda: True, poll=8)
        self.report("Scrolling frame, median", np.median(frames, axis=0))
        self.report("Scrolling frame, 95th percentile", np.percentile(frames, 95, axis=0), FRAME)

    def drop(self) -> None:
        """Drop sections at random places, and wait each time until the canvas has been drawn."""
        from slide_sequencer.widgets.workbench import show_dock

        project, view = self.strip.project, self.strip.view
        count, rng, drops, drawn = len(project.arrangement.order), np.random.default_rng(0), [], []
        show_dock(self.viewer, "Compare")
        canvas = self.strip.window().findChild(QOpenGLWidget)
        canvas.frameSwapped.connect(lambda: drawn.append(clocks()))
        with self.watched("dropping"):
            for _ in range(DROPS):
                source = int(rng.integers(count))
                boundary = int(rng.choice(np.setdiff1d(range(count + 1), [source, source + 1])))
                project.go_to(source)
                self.pause(0.4)
                drawn.clear()
                start = clocks()
                view.dropped.emit(view, boundary)
                self.wait(lambda: drawn, poll=1)
                drops.append(drawn[0] - start)
                assert self.viewer.dims.current_step[0] == project.current != source
        self.report("Drop until drawn, median", np.median(drops, axis=0), DROP)
        self.report("Drop until drawn, longest", max(drops, key=lambda times: times[0]))
        for _ in range(DROPS):
            project.undo()
        self.settle()

    def edit(self) -> None:
        """Use the Strip's actions one after another, while the scoring runs behind them."""
        self.strip.project.update_settings(thickness=20, pixel_size=10)  # or Aligned would ask
        self.settle()
        with self.watched("editing"):
            for self.doing in EDITS.split():
                self.strip.action[self.doing].trigger()
                self.pause(0.4)

    def export(self, out: Path) -> None:
        """Export the stack as OME-TIFF."""
        from slide_sequencer.widgets.workbench import show_dock

        with self.watched("exporting"):
            export = show_dock(self.viewer, "Export")
            export.output.setText(str(out))
            self.pause(0.4)
            export.export_button.click()
        assert out.exists(), "the export failed"


def write_sections(folder: Path, count: int, size: int) -> None:
    """Save shuffled generated sections."""
    from PIL import Image

    from slide_sequencer.sample import shuffled_sample

    folder.mkdir()
    for number, image in enumerate(shuffled_sample(count, size=size)[0]):
        Image.fromarray(image).save(folder / f"slide_{number:05}.png", compress_level=1)


def main() -> int:
    """Run every job and print a Markdown table."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sections", type=int, default=1000, help="how many to generate")
    parser.add_argument("--size", type=int, default=256, help="their side in pixels")
    parser.add_argument("--folder", type=Path, help="sections to use in place of generated ones")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        for kind in ("CACHE", "CONFIG", "DATA", "STATE"):  # a cold start that leaves no trace
            os.environ[f"XDG_{kind}_HOME"] = str(scratch / kind.lower())
        folder = options.folder or scratch / "sections"
        if options.folder is None:
            write_sections(folder, options.sections, options.size)
        session = Session()
        print("| Measure | Time (ms) | Processor (ms) | Target (ms) |\n| --- | --- | --- | --- |")
        session.open(folder)
        session.solve()
        session.scroll()
        session.drop()
        session.edit()
        session.export(scratch / "stack.ome.tif")
        print(f"\n{len(session.strip.project.result.series)} sections, {os.cpu_count()} cores")
        session.viewer.close()
    return int(session.missed)


if __name__ == "__main__":
    sys.exit(main())
