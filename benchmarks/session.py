"""The window that `window.py` works, and its jobs."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
from qtpy.QtCore import QEventLoop, QPoint, QPointF, Qt, QTimer
from qtpy.QtGui import QWheelEvent
from qtpy.QtOpenGLWidgets import QOpenGLWidget
from qtpy.QtWidgets import QApplication

from slide_sequencer.plugin.figure import Sight
from slide_sequencer.widgets import carrying, commands
from slide_sequencer.widgets.workbench import DOCKS, find_dock, own_window, show_dock
from slide_sequencer.widgets.worker import Task

#: Targets in milliseconds: the median drop, 19 of 20 scrolling frames, and the longest stall.
DROP, FRAME, STALL = 50, 33, 200
DROPS, FRAMES, POINTS = 11, 100, 100_000
#: Milliseconds between the ticks that show the event loop to be alive.
TICK = 4
EDITS = """
    next_doubt accept later mirror turn_right insert_gap set_aside undo redo select_block
    reverse_all undo turn_all undo select_all reverse undo mirror undo confirm undo sort undo
    grid zoom_out grid
"""


class Session:
    """A window with every dock. Each job is a method that adds to `cells`, and to `missed`."""

    def __init__(self, out: Path, patience: float, *, processor: bool = False) -> None:
        self._seconds = time.thread_time if processor else time.perf_counter
        self.viewer = own_window()
        self.docks = {name: find_dock(self.viewer, name) for name in DOCKS}
        self.strip = self.docks["Strip"]
        self.canvas = self.strip.window().findChild(QOpenGLWidget)
        self.out, self.patience = out, patience
        self.missed: list[str] = []
        self.cells: dict[str, str] = {}
        self.pause(1)

    def now(self) -> float:
        """Return the time in milliseconds."""
        return 1000 * self._seconds()

    def wait(self, done: Callable[[], object], seconds: float = np.inf, *, poll: int = 10) -> bool:
        """Run the event loop until something holds, or for some seconds; return whether it does."""
        loop, timer, end = QEventLoop(), QTimer(), time.monotonic() + seconds
        timer.timeout.connect(lambda: (done() or time.monotonic() > end) and loop.quit())
        timer.start(poll)
        loop.exec()
        return bool(done())

    def pause(self, seconds: float) -> None:
        """Run the event loop for a time."""
        self.wait(lambda: False, seconds)

    def idle(self) -> bool:
        """Return whether no background work runs or is about to."""
        controller = self.strip.controller
        return not (Task.running or controller.assessor.waiting or controller.screen.waiting)

    @contextmanager
    def watched(
        self,
        job: str,
        done: Callable[[], object] | None = None,
        *,
        patience: float | None = None,
        target: float = np.inf,
    ) -> Iterator[list[float]]:
        """Report a job: the time until it is `done`, or else the one put into the list."""
        ticks, measured = [self.now()], []
        timer = QTimer()
        timer.setTimerType(Qt.TimerType.PreciseTimer)
        timer.timeout.connect(lambda: ticks.append(self.now()))
        timer.start(TICK)
        yield measured
        ended = bool(measured) or self.wait(done or self.idle, patience or self.patience)
        took = measured[0] if measured else self.now() - ticks[0]
        self.pause(0.2)
        timer.stop()
        stall = np.diff(ticks).max()
        if took > target or stall > STALL:
            self.missed.append(job)
        self.cells[job] = f"{'' if ended else 'over '}{took:,.0f} ({stall:,.0f})"
        print(f"{job}: {self.cells[job]}")

    def open(self, work: Path) -> None:
        """Open the sections. Like a user, do not wait for their scores."""
        with self.watched("Open") as measured:
            start = self.now()
            commands.open_paths(self.viewer, [work])
            measured.append(self.now() - start)
            self.pause(1)
        assert self.strip.project is not None, f"{work} did not open"
        self.strip.project.update_settings(thickness=20, pixel_size=10)  # or Aligned would ask

    def run(self) -> None:
        """Press Run."""
        solver = self.docks["Solver"]
        with self.watched("Run", lambda: not solver.job.busy, patience=np.inf):
            solver.run_button.click()
        assert self.strip.project.result.run is not None, "the solver failed"

    def scroll(self) -> None:
        """Turn the wheel over the strip, into thumbnails that have not been loaded."""
        viewport, frames = self.strip.view.viewport(), []
        keys = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier, Qt.ScrollPhase.NoScrollPhase
        self.strip.project.go_to(0)
        with self.watched("Scroll, 95th percentile of frames", target=FRAME) as measured:
            for frame in range(FRAMES):
                notch = QPoint(0, -120 if frame < FRAMES * 0.75 else 120)
                wheel = QWheelEvent(QPointF(50, 50), QPointF(), QPoint(), notch, *keys, False)
                start = self.now()
                QApplication.sendEvent(viewport, wheel)
                QApplication.processEvents()
                frames.append(self.now() - start)
                self.pause(0)
            measured.append(np.percentile(frames, 95))

    def drop(self, job: str = "Drop, median until drawn", target: float = DROP) -> None:
        """Drag sections to random places, and time each drop until the canvas has been drawn."""
        project, view = self.strip.project, self.strip.view
        count, rng, drops, drawn = len(project.arrangement.order), np.random.default_rng(0), [], []
        show_dock(self.viewer, "Compare")
        noting = self.canvas.frameSwapped.connect(lambda: drawn.append(self.now()))
        with self.watched(job, target=target) as measured:
            for _ in range(DROPS):
                source = int(rng.integers(count))
                boundary = int(rng.choice(np.setdiff1d(range(count + 1), [source, source + 1])))
                self.pause(0.3)  # The scoring of the last drop starts.
                project.go_to(source)
                view.dragging.emit(True)
                self.pause(0.4)
                drawn.clear()
                start = self.now()
                view.dropped.emit(view, boundary)
                view.dragging.emit(False)
                self.wait(lambda: drawn, poll=1)
                drops.append(drawn[0] - start)
                assert self.viewer.dims.current_step[0] == project.current != source
            measured.append(np.median(drops))
        self.canvas.frameSwapped.disconnect(noting)
        for _ in range(DROPS):
            project.undo()

    def edit(self, job: str = "Other edits, the slowest") -> None:
        """Use the Strip's actions one after another, while the scoring runs behind them."""
        project, times = self.strip.project, []
        before = project.result
        with self.watched(job) as measured:
            for name in EDITS.split():
                start = self.now()
                self.strip.action[name].trigger()
                times.append(self.now() - start)
                self.pause(0.2)
            measured.append(np.max(times))
        project.commit("Go back", before)

    def align(self) -> None:
        """Align rigidly, edit the aligned stack, also by hand, and then bend it."""
        strip = self.strip
        with self.watched("Rigid", lambda: True):
            strip.set_alignment("Rigid")
        self.drop("Drop while aligned")
        self.edit("Other edits while aligned")
        with self.watched("By hand", lambda: strip.by_hand.mover.movable):
            strip.toggle_by_hand()
        strip.toggle_by_hand()
        with self.watched("Elastic", lambda: strip.project.result.is_fitted):
            strip.set_alignment("Elastic")
        strip.set_alignment("Off")

    def figure(self) -> None:
        """Show the 3-D view, a cut and the surface."""
        figure = self.strip.controller.tracker.view.figure
        self.canvas.setUpdatesEnabled(False)
        for name, sight in (("3-D view", Sight.VOLUME), ("Cut", Sight.CUT_ACROSS)):
            with self.watched(f"{name} appears", lambda: figure.volume().shape[0] > 1):
                figure.look(sight)
            with self.watched(f"{name} sharpens", lambda: not figure.reading):
                pass
        figure.look(Sight.SECTIONS)
        with self.watched("Surface", lambda: figure.surfaces.layers):
            self.strip.action["tissue_surface"].trigger()
        self.strip.job.cancel()
        for layer in figure.surfaces.layers:
            self.viewer.layers.remove(layer)
        figure.look(Sight.SECTIONS)
        self.strip.set_alignment("Off")
        self.canvas.setUpdatesEnabled(True)

    def tabs(self) -> None:
        """Bring the masks and the features to the front."""
        with self.watched("Tissue masks", lambda: "Tissue mask" in self.viewer.layers):
            show_dock(self.viewer, "Segmentation")
        with self.watched("Features", self.docks["Features"].table.isVisible):
            show_dock(self.viewer, "Features")
        show_dock(self.viewer, "Solver")

    def save(self) -> None:
        """Save the project, and export the stack as OME-TIFF."""
        self.strip.project.path = self.out / "work.sequencer.json"
        with self.watched("Save", self.strip.project.path.exists):
            commands.save(self.viewer)
        export, stack = show_dock(self.viewer, "Export"), self.out / "stack.ome.tif"
        with self.watched("Export", stack.exists):
            export.output.setText(str(stack))
            export.export_button.click()

    def points(self) -> None:
        """Open a table of counted cells, and drop sections that they have to follow."""
        sections, table = self.strip.project.result.sections, self.out / "cells.csv"
        rng = np.random.default_rng(0)
        on = [sections[at] for at in rng.integers(len(sections), size=POINTS)]
        y, x = (rng.random((POINTS, 2)) * np.subtract([section.shape for section in on], 1)).T
        names = {"file": [section.path for section in on]}
        pd.DataFrame(names | {"x": x, "y": y}).to_csv(table, index=False)
        with self.watched(f"Open {POINTS:,} points", lambda: True):
            carrying.show_marks(self.viewer, [table])
        self.drop("Drop with those", target=np.inf)

    def close(self) -> None:
        """End the background work and the window."""
        self.viewer.layers.clear()
        for task in Task.running:
            task.cancel()
        self.wait(lambda: not Task.running, self.patience)
        self.viewer.close()
