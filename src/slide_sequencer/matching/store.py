"""Keep what was measured of sections and pairs, by content, in the user's cache folder.

The store only saves time: a caller names all that it wants and gets the same values whether they
were stored or not. A record that fails its checksum is measured again, and a folder that is
read-only or full costs only time.
"""

import hashlib
import sqlite3
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import platformdirs

from slide_sequencer import __version__
from slide_sequencer.model import Array

#: Beyond this many bytes, the older half of the records is dropped. A section takes about 12 kB.
LIMIT = 512 * 2**20
#: The modules that records depend on.
MEASURING = """
    alignment/fields alignment/flow alignment/pyramid
    matching/canvas matching/comparing matching/description matching/evidence matching/flow
    matching/framing matching/pose_search matching/similarity readers/display
    readers/resample tissue/background tissue/ink
"""
#: Records are looked up this many at a time, and measured and stored this many at a time.
LOOKUP, PORTION = 900, 20_000


@dataclass(frozen=True)
class Table:
    """One kind of record: a name and a fixed NumPy type."""

    name: str
    dtype: np.dtype[Any]

    def get(self, keys: Sequence[bytes], measure: Callable[[list[int]], Array]) -> Array:
        """Return the record under each key; `measure` gets the indices of those not stored."""
        prefix = _method() + self.name.encode()
        keys = [prefix + key for key in keys]
        values = _load(keys)
        missing = list({key: at for at, key in enumerate(keys) if key not in values}.values())
        for start in range(0, len(missing), PORTION):
            portion = missing[start : start + PORTION]
            records = np.asarray(measure(portion), self.dtype)
            new = {keys[at]: record.tobytes() for at, record in zip(portion, records, strict=True)}
            _save(new)
            values |= new
        return np.frombuffer(b"".join(map(values.__getitem__, keys)), self.dtype)


def digest(*parts: object) -> bytes:
    """Return a short key for bytes, or for values that their `repr` tells apart."""
    data = b"".join(part if isinstance(part, bytes) else repr(part).encode() for part in parts)
    return hashlib.sha1(data, usedforsecurity=False).digest()[:12]


@cache
def _method() -> bytes:
    """Return the version of the measures, which any change to their code changes."""
    package = Path(__file__).parents[1]
    files = [package / f"{name}.py" for name in MEASURING.split()]
    return digest(__version__, cv2.__version__, *map(Path.read_bytes, files))[:4]


def _load(keys: list[bytes]) -> dict[bytes, bytes]:
    rows = []
    with _database() as database:
        for start in range(0, len(keys) if database else 0, LOOKUP):
            some = keys[start : start + LOOKUP]
            query = f"SELECT * FROM records WHERE key IN ({','.join('?' * len(some))})"
            rows += database.execute(query, some)
    return {key: value for key, value, check in rows if check == zlib.crc32(key + value)}


def _save(values: dict[bytes, bytes]) -> None:
    rows = ((key, value, zlib.crc32(key + value)) for key, value in values.items())
    with _database() as database:
        if database:
            database.executemany("REPLACE INTO records VALUES (?, ?, ?)", rows)
            [[used]] = database.execute(
                "SELECT (page_count - freelist_count) * page_size"
                " FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
            )
            if used > LIMIT:
                database.execute(
                    "DELETE FROM records WHERE rowid <= (SELECT avg(rowid) FROM records)"
                )


@contextmanager
def _database() -> Iterator[Any]:
    """Yield a connection of this thread's own, or None. A damaged file is removed."""
    path = platformdirs.user_cache_path("slide-sequencer", appauthor=False) / "measures" / "db"
    opened = False
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with closing(sqlite3.connect(path, timeout=2)) as database, database:
            database.executescript(
                "PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY;"
                "CREATE TABLE IF NOT EXISTS records (key BLOB UNIQUE, value BLOB, crc INTEGER)"
            )
            opened = True
            yield database
    except (OSError, sqlite3.OperationalError):
        pass
    except (sqlite3.DatabaseError, TypeError):
        with suppress(OSError):
            path.unlink()
    if not opened:
        yield None
