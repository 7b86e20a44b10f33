"""Keep private what was private. File systems without permissions are left as they are."""

import os
import shutil
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple


class Access(NamedTuple):
    """Who besides its owner can read a file, or the files in a folder."""

    everyone: bool
    group: int | None


def access_to(paths: Iterable[Path]) -> Access:
    """Return who can read all of these; those that are not there do not count."""
    groups = set()
    for path in paths:
        with suppress(OSError):
            status = path.stat()
            right = stat.S_IXOTH if stat.S_ISDIR(status.st_mode) else stat.S_IROTH
            if not status.st_mode & right:
                groups.add(status.st_gid if status.st_mode & (right << 3) else None)
    return Access(not groups, groups.pop() if len(groups) == 1 else None)


def restrict(path: Path, access: Access) -> None:
    """Take all rights to a file or folder from those whom `access` leaves out."""
    if not access.everyone:
        with suppress(OSError):
            status = path.stat()
            barred = stat.S_IRWXO | (0 if status.st_gid == access.group else stat.S_IRWXG)
            path.chmod(stat.S_IMODE(status.st_mode) & ~barred)


def inherit(new: Path, old: Path) -> None:
    """Give a file or folder the group, mode and access list of the one that it stands in for."""
    status = old.stat()
    if new.stat().st_gid != status.st_gid:
        with suppress(OSError):
            shutil.chown(new, group=status.st_gid)
    with suppress(OSError):
        shutil.copystat(old, new)
        os.utime(new)
    with suppress(OSError):
        own = stat.S_IRWXU if new.is_dir() else stat.S_IRUSR | stat.S_IWUSR
        new.chmod(stat.S_IMODE(status.st_mode) | own)
    restrict(new, access_to([old]))
