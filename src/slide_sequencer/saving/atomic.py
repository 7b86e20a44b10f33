"""Write under a temporary name, and rename when complete."""

import glob
import os
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from slide_sequencer.model import InputError

#: A temporary file that is this many seconds old was left by a process that was killed.
ABANDONED_AFTER = 24 * 3600


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a hidden name at which to make a file or folder, which then replaces `path`.

    If the block raises, `path` is left as it was and the temporary is removed.

    Raises
    ------
    InputError
        If the disk is full or `path` cannot be written.
    """
    target = path.resolve()
    prefix = f".{target.name[:50]}."
    temporary = target.with_name(f"{prefix}{secrets.token_hex(4)}.partial")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        for leftover in target.parent.glob(f"{glob.escape(prefix)}{'?' * 8}.partial"):
            with suppress(OSError):
                if time.time() - leftover.stat().st_mtime > ABANDONED_AFTER:
                    _remove(leftover)
        yield temporary
        if temporary.is_dir() and target.is_dir():
            _swap_folders(temporary, target)
        else:
            temporary.replace(target)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror or error}.") from error
    finally:
        _remove(temporary)


def write_text(path: Path, text: str) -> None:
    """Write a small UTF-8 file atomically, and wait until it is on the disk."""
    with atomic(path) as temporary, temporary.open("wb") as stream:
        stream.write(text.encode("utf-8", "replace"))
        stream.flush()
        os.fsync(stream.fileno())


def _swap_folders(new: Path, target: Path) -> None:
    """Replace a folder, which no system does in one step."""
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
