import os
import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import platformdirs
import pytest

from slide_sequencer.matching import store

TABLE = store.Table("squares", np.dtype([("value", "i8", 50)]))


@pytest.fixture
def database():
    return platformdirs.user_cache_path("slide-sequencer", appauthor=False) / "measures" / "db"


def squares(numbers):
    """Return the squares, and the numbers that had to be measured."""
    measured = []

    def measure(missing):
        measured.extend(numbers[at] for at in missing)
        return np.array([(numbers[at] ** 2,) for at in missing], TABLE.dtype)

    return TABLE.get(list(map(store.digest, numbers)), measure)["value"][:, -1].tolist(), measured


def test_only_what_is_missing_is_measured():
    assert squares([2, 3, 2]) == ([4, 9, 4], [2, 3])
    assert squares([3, 4]) == ([9, 16], [4])


def test_another_version_of_the_method_measures_again(monkeypatch):
    squares([2])
    monkeypatch.setattr(store, "_method", lambda: b"next")
    assert squares([2]) == ([4], [2])


def test_a_damaged_record_is_measured_again(database):
    squares([2, 3])
    with closing(sqlite3.connect(database)) as connection, connection:
        connection.execute("UPDATE records SET value = zeroblob(400) WHERE rowid = 1")
    assert squares([2, 3]) == ([4, 9], [2])


@pytest.mark.parametrize("intact", [0, 100, 5000])
def test_a_damaged_file_is_replaced(database, intact):
    numbers = list(range(200))
    squares(numbers)
    data = database.read_bytes()
    database.write_bytes(data[:intact] + b"\x55" * (len(data) - intact))
    assert squares(numbers)[0] == [number**2 for number in numbers]
    assert squares(numbers)[1] == []


def test_a_folder_that_cannot_be_made_costs_only_time(database):
    database.parent.parent.mkdir(parents=True)
    database.parent.touch()
    assert squares([2]) == squares([2]) == ([4], [2])


def test_the_oldest_records_go_beyond_the_limit(database, monkeypatch):
    monkeypatch.setattr(store, "LIMIT", 100_000)
    for start in range(0, 2000, 50):
        squares(list(range(start, start + 50)))
    assert database.stat().st_size < 200_000
    assert squares([0, 1999])[1] == [0]


def test_threads_share_the_store():
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(squares, [list(range(start, start + 30)) for start in range(20)]))
    assert [values[0] for values, _ in found] == [start**2 for start in range(20)]


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such modes")
def test_the_folder_is_private(database):
    squares([2])
    assert stat.S_IMODE(database.parent.stat().st_mode) == 0o700
