"""Keep a few files open, for as long as some section reads from them."""

import os
import threading
from collections import OrderedDict
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from slide_sequencer.readers.formats import open_reader
from slide_sequencer.readers.scene import Reader

#: This many files keep their parsed header and, in some formats, a file handle.
OPEN_FILES = 32


class Handle:
    """The way to one file, shared by its sections. The file closes with the last of them."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._opened: tuple[object, Reader] | None = None

    def reader(self, *state: object) -> Reader:
        """Open the file once for each of its states, and in each process."""
        state, opened = (*state, os.getpid()), self._opened
        if opened is None or opened[0] != state:
            self._opened = opened = state, open_reader(self.path)
        with _lock:
            _recent[self.path] = None
            _recent.move_to_end(self.path)
            if len(_recent) > OPEN_FILES:
                close(_recent.popitem(last=False)[0])
        return opened[1]

    def __reduce__(self) -> tuple[Any, ...]:
        return handle_of, (self.path,)


_handles: WeakValueDictionary[Path, Handle] = WeakValueDictionary()
_recent: OrderedDict[Path, None] = OrderedDict()
_lock = threading.Lock()


def handle_of(path: Path) -> Handle:
    """Return the one handle of a file, without opening it."""
    with _lock:
        return _handles.setdefault(path, Handle(path))


def close(path: Path) -> None:
    """Close a file once the reads in progress have ended. A later read opens it again."""
    if handle := _handles.get(path):
        handle._opened = None
