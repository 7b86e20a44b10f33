"""Pass a stack to a writer in bands of rows, so that memory does not grow with its size."""

import math
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial
from itertools import chain, islice, repeat
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO

import numpy as np

from slide_sequencer.model import Array, Work
from slide_sequencer.model.work import THREADS
from slide_sequencer.readers.resample import pick, resize
from slide_sequencer.stack import Stack

#: The side of tiles and chunks. Every band but the last of a plane is whole rows of them.
TILE = 512
#: About this much is read at once. It holds most sections whole, so each is decoded once.
BAND_BYTES = 96 * 2**20
#: What has to wait for its turn goes to a temporary file beyond this size.
SPOOL_BYTES = 32 * 2**20

Bands = Iterator[Array]
"""Runs of whole rows as ``(rows, columns, channels)``, from the top down."""


def raw_size(stack: Stack) -> int:
    """Return the bytes of a stack's pixels."""
    return math.prod(stack.shape) * stack.dtype.itemsize


def planes(stack: Stack, folder: Path, work: Work) -> Iterator[Bands]:
    """Yield the bands of each plane, which must be used up in turn, and report progress."""
    count, rows, columns, channels = stack.shape
    height = max(1, BAND_BYTES // (columns * channels * stack.dtype.itemsize))
    height -= height % TILE if height > TILE else 0
    each = -(-rows // height)

    def bands() -> Generator[Array, None, None]:
        # Bands are read while earlier ones are written: whole planes together, others in turn.
        steps = (step for at in range(count) for step in stack.bands(at, height, folder))
        reads: Iterator[Callable[[], Array | None]] = repeat(partial(next, steps, None))
        if each == 1:
            reads = (partial(stack.read, at) for at in range(count))
        done, threads = 0, min(max(1, height // rows), THREADS)
        with closing(steps), ThreadPoolExecutor(threads) as readers:
            ahead = deque(map(readers.submit, islice(reads, threads)))
            while done < count * each:
                work.report("Exporting", done, count * each)
                band = ahead.popleft().result()
                ahead.extend(map(readers.submit, islice(reads, 1)))
                if band is not None:
                    done += 1
                    yield band
        work.report("Exporting", done, done)

    with closing(bands()) as stream:
        for _ in range(count):
            yield islice(stream, each)
        next(stream, None)


def by_channel(bands: Iterable[Array], stack: Stack, folder: Path) -> Iterator[Bands]:
    """Yield the bands of each channel in turn, from one pass over `bands`."""
    _, _, columns, channels = stack.shape
    if channels == 1:
        yield iter(bands)
        return
    with ExitStack() as files:
        spools = [files.enter_context(_spool(folder, channels)) for _ in range(channels)]
        for band in bands:
            # In parts that fit the processor's cache, as each is passed once for each channel.
            for part in np.array_split(band, min(len(band), -(-band.nbytes // 2**20))):
                for channel, spool in enumerate(spools):
                    spool.write(part[..., channel].tobytes())
        for spool in spools:
            yield _unspool(spool, (columns, 1), stack.dtype)


def level_shapes(stack: Stack, factor: int, coarsest: int) -> list[tuple[int, int]]:
    """Return rows and columns for a pyramid whose last level is no longer than `coarsest`."""
    shapes = [stack.shape[1:3]]
    while max(shapes[-1]) > coarsest:
        rows, columns = shapes[-1]
        shapes.append((-(-rows // factor), -(-columns // factor)))
    return shapes


def pyramid(
    bands: Bands, levels: int, factor: int, labels: Sequence[bool], folder: Path
) -> Iterator[Bands]:
    """Yield an image's bands and then those of each reduced level, in whole rows of tiles.

    The channels that are `labels` are reduced by the nearest pixel.
    """
    bands = _in_tile_rows(bands)
    if levels == 1:
        yield bands
        return
    first = next(bands)
    row_shape, dtype = (-(-first.shape[1] // factor), first.shape[2]), first.dtype
    bands = chain([first], bands)
    del first
    with _spool(folder, 1) as spool:
        yield (_keep_reduced(band, factor, labels, spool) for band in bands)
        yield from pyramid(_unspool(spool, row_shape, dtype), levels - 1, factor, labels, folder)


def _in_tile_rows(bands: Bands) -> Bands:
    """Join bands that are lower than a tile, as those of a very wide image are."""
    rest = None
    for band in bands:
        if rest is not None:
            band = np.concatenate([rest, band])
        whole = len(band) - len(band) % TILE
        rest = band[whole:] if whole < len(band) else None
        if whole:
            yield band[:whole]
    if rest is not None:
        yield rest


def _keep_reduced(band: Array, factor: int, labels: Sequence[bool], spool: IO[bytes]) -> Array:
    for top in range(0, len(band), TILE):
        part = band[top : top + TILE]
        rows, columns = (-(-size // factor) for size in part.shape[:2])
        extra = (0, rows * factor - part.shape[0]), (0, columns * factor - part.shape[1]), (0, 0)
        part = np.pad(part, extra, "edge")
        reduced = resize(part, (rows, columns))
        if any(labels):
            reduced = np.where(labels, pick(part, (rows, columns)), reduced)
        spool.write(reduced.tobytes())
    return band


def _spool(folder: Path, share: int) -> "SpooledTemporaryFile[bytes]":
    """Return a temporary file beside the output, as the system's own folder may be memory."""
    return SpooledTemporaryFile(SPOOL_BYTES // share, dir=str(folder))


def _unspool(spool: IO[bytes], row_shape: tuple[int, int], dtype: np.dtype) -> Bands:
    tile_row = TILE * math.prod(row_shape) * dtype.itemsize
    spool.seek(0)
    while data := spool.read(tile_row * max(1, SPOOL_BYTES // tile_row)):
        yield np.frombuffer(data, dtype).reshape(-1, *row_shape)
