"""Unsaved work, kept in the user's state folder until it is saved or discarded."""

import hashlib
import time
import uuid
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote

from platformdirs import user_state_path

from slide_sequencer.model import Result, Series
from slide_sequencer.project.project import Project
from slide_sequencer.saving import PROJECT_SUFFIX, write_project

#: Seconds from an edit to its write: the window draws first, and quick edits share one write.
DELAY = 0.2
#: The key of a series from arrays starts with this; its work needs those arrays to be open.
ARRAYS = "arrays-"
#: The longest part of a series' name that goes into a file name, once quoted.
NAME_LENGTH = 120
#: Only the newest files are kept: this many for one series, and this many in all.
MOST_FOR_A_SERIES, MOST_FILES = 10, 200


class KeptWork(NamedTuple):
    """A project file that can be offered back."""

    path: Path
    name: str
    time: datetime

    @property
    def is_autosave(self) -> bool:
        """Whether it was kept automatically, rather than saved by the user."""
        return self.path.parent == _folder()


class Autosave:
    """Writes a project's file in the background after each edit, while it has unsaved work.

    Each instance has a file of its own, so work that was kept earlier is never overwritten.
    """

    def __init__(self, project: Project, on_error: Callable[[Exception], object]) -> None:
        series = project.result.series
        starts = accumulate(quote(letter, " ", errors="replace") for letter in series.name)
        name = max((start for start in starts if len(start) <= NAME_LENGTH), default="")
        self.path = _folder() / f"{_key(series)}_{uuid.uuid4().hex[:8]}_{name}{PROJECT_SUFFIX}"
        self._project, self._on_error = project, on_error
        self._writer = ThreadPoolExecutor(1, "slide-sequencer autosave")
        self._requests = 0
        self._failed = False
        self._last: Future[None] | None = None
        project.changed.connect(self._request)
        project.drawn.connect(self._request)
        project.saved.connect(self._request)
        if project.modified:
            self._request()

    def take_over(self, kept: KeptWork) -> None:
        """Use the file of kept work from now on, once that work has been restored."""
        with suppress(OSError):
            kept.path.replace(self.path)
        self._request()

    def flush(self) -> None:
        """Wait until the file is up to date."""
        if self._last:
            self._last.result()

    def close(self) -> None:
        """Write what is pending, and stop following the project."""
        self._project.changed.disconnect(self._request)
        self._project.drawn.disconnect(self._request)
        self._project.saved.disconnect(self._request)
        self._writer.shutdown()

    def _request(self) -> None:
        self._requests += 1
        result = self._project.result if self._project.modified else None
        due = time.monotonic() + (DELAY if result else 0)
        self._last = self._writer.submit(self._write, self._requests, due, result)

    def _write(self, request: int, due: float, result: Result | None) -> None:
        if request < self._requests:
            return
        time.sleep(max(0, due - time.monotonic()))
        try:
            if result is None:
                self.path.unlink(missing_ok=True)
            else:
                if first := not self.path.exists():
                    # The work may be on private images, so no one else gets into its folder.
                    self.path.parent.mkdir(0o700, parents=True, exist_ok=True)
                    self.path.parent.chmod(0o700)
                write_project(result, self.path, quick=True)
                if first:
                    _prune()
                self._failed = False
        except Exception as error:  # No one else would hear that the work is not being kept.
            if result is not None and not self._failed:
                self._failed = True
                self._on_error(error)


def find_unsaved(series: Series | None = None) -> list[KeptWork]:
    """Return the unsaved work on a series, or on any series of files, newest first."""
    pattern = f"{_key(series) if series else '*'}_*_*{PROJECT_SUFFIX}"
    paths = (p for p in _folder().glob(pattern) if series or not p.name.startswith((ARRAYS, ".")))
    return _described({path: unquote(path.name.split("_", 2)[2]) for path in paths})


def find_saved(series: Series) -> list[KeptWork]:
    """Return the project files in the folders that were opened as a series, newest first."""
    paths = (path for folder in series.folders for path in folder.glob(f"*{PROJECT_SUFFIX}"))
    return _described({path: path.name for path in paths if not path.name.startswith(".")})


def _prune() -> None:
    """Delete the oldest work beyond `MOST_FOR_A_SERIES` and `MOST_FILES`."""
    files = _described(dict.fromkeys(_folder().glob(f"[!.]*_*_*{PROJECT_SUFFIX}"), ""))
    kept: Counter[str] = Counter()
    for path, _, _ in files:
        key = path.name.partition("_")[0]
        if kept[key] < MOST_FOR_A_SERIES and kept.total() < MOST_FILES:
            kept[key] += 1
        else:
            with suppress(OSError):
                path.unlink()


def _described(names: dict[Path, str]) -> list[KeptWork]:
    found = []
    for path, name in names.items():
        with suppress(OSError):
            written = datetime.fromtimestamp(path.stat().st_mtime)
            found.append(KeptWork(path, name.removesuffix(PROJECT_SUFFIX), written))
    return sorted(found, key=lambda kept: kept.time, reverse=True)


def _folder() -> Path:
    return user_state_path("napari-slide-sequencer", appauthor=False) / "autosave"


def _key(series: Series) -> str:
    """Name a series so that it is known again after it has gained or lost a file."""
    paths = sorted(filter(None, series.paths), key=lambda path: path.parts)
    if not paths:
        return ARRAYS + _digest("".join(sorted(section.content for section in series.sections)))
    [(folder, _)] = Counter(path.parent for path in paths).most_common(1)
    return _digest(paths[0] if len(paths) == 1 else folder)


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(str(value)).encode()).hexdigest()[:16]
