"""Write under a temporary name, and rename when complete."""

import glob
import os
import secrets
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

from slide_sequencer.model import InputError
from slide_sequencer.saving.permissions import inherit

#: A temporary file that is this many seconds old was left by a process that was killed.
ABANDONED_AFTER = 24 * 3600


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield an empty hidden file that then replaces `path`, as `together` does."""
    with together() as reserve:
        yield reserve(path)


@contextmanager
def together() -> Iterator[Callable[..., Path]]:
    """Yield ``reserve(path, folder=False)``, which makes an empty hidden file or folder.

    After the block these replace all their paths, or none. Each has the permissions of what it
    replaces. The first may be of any size; the others must be small files, since what they
    replace is copied so that it can be put back.

    Raises
    ------
    InputError
        If the disk is full, or one of the paths cannot be written.
    """
    reserved: list[tuple[Path, Path]] = []

    def reserve(path: Path, folder: bool = False) -> Path:
        with _explained(path):
            reserved.append((path, cleanup.enter_context(_temporary(path.resolve(), folder))))
        if len(reserved) == 1:
            cleanup.enter_context(_explained(path))
        return reserved[-1][1]

    with ExitStack() as cleanup, ExitStack() as undo:
        yield reserve
        for path, temporary in reserved[1:]:
            with _explained(path):
                target, backup = path.resolve(), None
                if target.exists():
                    backup = cleanup.enter_context(_temporary(target))
                    shutil.copyfile(target, backup)
                temporary.replace(target)
                undo.callback(partial(backup.replace, target) if backup else target.unlink)
        for path, temporary in reserved[:1]:
            _replace(temporary, path.resolve())
        undo.pop_all()


def write_text(path: Path, text: str) -> None:
    """Write a small UTF-8 file atomically, and wait until it is on the disk."""
    with atomic(path) as temporary, temporary.open("wb") as stream:
        stream.write(text.encode("utf-8", "replace"))
        stream.flush()
        os.fsync(stream.fileno())


@contextmanager
def _temporary(target: Path, folder: bool = False) -> Iterator[Path]:
    prefix = f".{target.name[:50]}."
    temporary = target.with_name(f"{prefix}{secrets.token_hex(4)}.partial")
    target.parent.mkdir(parents=True, exist_ok=True)
    for leftover in target.parent.glob(f"{glob.escape(prefix)}{'?' * 8}.partial"):
        with suppress(OSError):
            if time.time() - leftover.stat().st_mtime > ABANDONED_AFTER:
                _remove(leftover)
    try:
        (temporary.mkdir if folder else temporary.touch)()
        if target.exists():
            inherit(temporary, target)
        yield temporary
    finally:
        _remove(temporary)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        in_use = isinstance(error, PermissionError) and os.access(path, os.W_OK)
        hint = " If another program has it open, close it there." if in_use else ""
        raise InputError(f"{path} cannot be written: {error.strerror or error}.{hint}") from error


def _replace(new: Path, target: Path) -> None:
    if not (new.is_dir() and target.is_dir()):
        new.replace(target)
        return
    # No system replaces a folder in one step.
    old = target.rename(new.with_suffix(".replaced"))
    try:
        new.rename(target)
    except BaseException:
        old.rename(target)
        raise
    _remove(old)


def _remove(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    with suppress(OSError):
        path.unlink()
