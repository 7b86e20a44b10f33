"""Keep a copy of the user's work before it is replaced."""

import filecmp
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from slide_sequencer.saving.paths import PROJECT_SUFFIX
from slide_sequencer.saving.permissions import inherit


@contextmanager
def keeping() -> Iterator[Callable[[Path, Path], Path | None]]:
    """Yield ``keep_other(old, new)``, which copies a file that another is about to replace.

    It returns the copy, which lies beside the file, or None if nothing would be lost. If the
    block fails, the files are still there, so the new copies are removed.
    """
    made = []

    def keep_other(old: Path, new: Path) -> Path | None:
        old = old.resolve()
        if not (old.is_file() and old.stat().st_size) or filecmp.cmp(old, new, shallow=False):
            return None
        before = set(old.parent.glob("*.earlier-*"))
        if (copy := keep(old, old.parent)) not in before:
            made.append(copy)
        return copy

    try:
        yield keep_other
    except Exception:
        for copy in made:
            copy.unlink()
        raise


def keep(file: Path, folder: Path) -> Path:
    """Copy a file or folder into `folder`, as ``NAME.earlier-N`` if its name is taken there.

    Returns the copy, which may be one that was kept before.
    """
    suffix = PROJECT_SUFFIX if file.name.endswith(PROJECT_SUFFIX) else file.suffix
    copy, numbers = folder / file.name, count(1)
    taken = copy.exists()
    while taken:
        copy = folder / f"{file.name.removesuffix(suffix)}.earlier-{next(numbers)}{suffix}"
        if copy.exists() and filecmp.cmp(file, copy, shallow=False):
            return copy
        taken = copy.exists() or file.with_name(copy.name).exists()
    if file.is_symlink():
        shutil.copy2(file, copy, follow_symlinks=False)
        return copy
    (copy.mkdir if file.is_dir() else copy.touch)()
    inherit(copy, file)
    if file.is_dir():
        shutil.copytree(file, copy, symlinks=True, dirs_exist_ok=True)
    else:
        shutil.copy2(file, copy)
    return copy
