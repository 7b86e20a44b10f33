"""How long work runs, reports, stops and fails."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

T = TypeVar("T")

#: A thread for each core, but more than eight only contend for the interpreter.
THREADS = min(os.cpu_count() or 1, 8)

Progress = Callable[[str, int, int], None]
"""Called with a step's name, the items done and their total. It may raise `Cancelled`."""


class InputError(ValueError):
    """Input that cannot be used. The message names the file and the cause, for the user."""


class Cancelled(Exception):
    """Raised by a progress callback to stop the work that called it."""


class _Threads:
    """Thread pools, during any of which BLAS and OpenCV keep to one thread each."""

    def __init__(self) -> None:
        self._lock, self._limit, self._pools = threading.Lock(), ExitStack(), 0
        self._libraries = cache(ThreadpoolController)

    @contextmanager
    def pool(self) -> Iterator[Executor]:
        import cv2  # slow to load, and not needed to list the solvers

        with self._lock:
            if not self._pools:
                # Only the thread that limited OpenBLAS can lift the limit.
                keeper = self._limit.enter_context(ThreadPoolExecutor(1))
                limit = keeper.submit(self._libraries().limit, limits=1, user_api="blas").result()
                self._limit.callback(keeper.submit, limit.__exit__, None, None, None)
                self._limit.callback(cv2.setNumThreads, cv2.getNumThreads())
                cv2.setNumThreads(1)
                # Once it has freed a block this large, glibc reuses the memory of smaller arrays
                # instead of mapping it anew for each. That saves a fifth of a first run.
                np.empty(30_000_000, np.uint8)
            self._pools += 1
        try:
            with ThreadPoolExecutor(THREADS) as executor:
                yield executor
        finally:
            with self._lock:
                self._pools -= 1
                if not self._pools:
                    self._limit.close()


_threads = _Threads()


@dataclass(frozen=True)
class Work:
    """Where per-section and per-pair work runs, and who hears of its progress.

    Attributes
    ----------
    executor
        Any `concurrent.futures.Executor`; by default, a thread for each core.
    """

    executor: Executor | None = None
    progress: Progress | None = None

    def report(self, step: str, done: int, total: int) -> None:
        """Tell of progress; this is also where work is cancelled."""
        if self.progress:
            self.progress(step, done, total)

    def map(self, step: str, function: Callable[..., T], *arguments: Iterable[Any]) -> list[T]:
        """Apply a picklable function on the executor, as `map` does, and report progress."""
        calls = list(zip(*arguments, strict=True))
        if not calls:
            return []
        self.report(step, 0, len(calls))
        pool = nullcontext(self.executor) if self.executor else _threads.pool()
        with pool as executor:
            futures = [executor.submit(function, *call) for call in calls]
            results = []
            try:
                for future in futures:
                    results.append(future.result())
                    self.report(step, len(results), len(calls))
            finally:
                for future in futures[len(results) :]:
                    future.cancel()
        return results
