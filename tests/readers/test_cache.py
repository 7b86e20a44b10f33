import time
from concurrent.futures import ThreadPoolExecutor

import diskcache
import numpy as np
import platformdirs
import pytest

from slide_sequencer.readers import cache


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(platformdirs, "user_cache_path", lambda *_, **__: tmp_path / "cache")
    return tmp_path / "cache"


def filled(value, size=100):
    return lambda: np.full(size, value, np.uint8)


def test_memory_drops_the_least_recently_used():
    memory = cache.MemoryCache(500)
    for key in (0, 1, 2, 3, 4, 0, 5):
        memory.get(key, filled(key))
    assert [memory.get(key, filled(9), keep=False)[0] for key in range(6)] == [0, 9, 2, 3, 4, 5]


def test_memory_keeps_the_newest_array_however_large(monkeypatch):
    monkeypatch.setattr(cache.MemoryCache, "CEILING", 50)
    memory = cache.MemoryCache(10)
    memory.get(0, filled(0)), memory.get(1, filled(1))
    assert [memory.get(key, filled(9), keep=False)[0] for key in (1, 0)] == [1, 9]


def test_threads_that_ask_together_share_one_result():
    memory = cache.MemoryCache(500)
    with ThreadPoolExecutor(4) as pool:
        arrays = list(pool.map(memory.get, "aaaa", [lambda: time.sleep(0.05) or np.ones(1)] * 4))
    assert all(array is arrays[0] for array in arrays)
    assert not arrays[0].flags.writeable


def test_the_disk_cache_stays_within_its_bound(folder, monkeypatch):
    monkeypatch.setattr(cache, "DISK_BYTES", 2_000_000)
    for key in range(60):
        cache.on_disk(str(key), filled(key, 100_000))
    assert sum(file.stat().st_size for file in folder.rglob("*.*")) < 2_200_000
    assert cache.on_disk("59", filled(0))[0] == 59


def test_a_folder_that_cannot_be_made_does_not_stop_the_work(folder):
    folder.write_text("a file is in the way")
    assert cache.on_disk("a", filled(1))[0] == 1


def test_a_full_disk_does_not_stop_the_work(folder, monkeypatch):
    def fail(*_, **__):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(diskcache.Disk, "store", fail)
    assert [cache.on_disk("a", filled(value))[0] for value in (1, 2)] == [1, 2]


@pytest.mark.parametrize("pattern", ["*.val", "*.db"])
def test_damaged_cache_files_are_not_believed(folder, pattern):
    cache.on_disk("a", filled(1, 100_000))
    (file,) = folder.rglob(pattern)
    file.write_bytes(file.read_bytes()[:1000])
    assert cache.on_disk("a", filled(2))[0] == 2


@pytest.mark.parametrize("damage", ["zeros", "one bit", "swapped"])
def test_cache_files_that_still_parse_are_not_believed_either(folder, damage):
    for key in "ab":
        cache.on_disk(key, filled(ord(key), 100_000))
    files = list(folder.rglob("*.val"))
    contents = [bytearray(file.read_bytes()) for file in files]
    for data in contents:
        if damage == "zeros":
            data[30_000:60_000] = bytes(30_000)
        data[-1] ^= damage == "one bit"
    for file, data in zip(files, contents[:: -1 if damage == "swapped" else 1], strict=True):
        file.write_bytes(data)
    assert [cache.on_disk(key, filled(2))[0] for key in "ab"] == [2, 2]
    assert cache.on_disk("a", filled(3))[0] == 2
