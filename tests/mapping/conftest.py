import csv
from dataclasses import replace

import numpy as np
import pytest
import tifffile

from slide_sequencer.model import Fit, JoinScore, Pose, Result, Warp
from slide_sequencer.readers import read_series


def numbered(shape=(60, 80), start=0):
    """An image whose channels say where each pixel lies, a hundred times over."""
    y, x = np.indices(shape)
    return np.stack([100 * x + start, 100 * y + start]).astype("f4")


def bent(size=0.04):
    grid = np.linspace(0, np.pi, 9)
    return Warp.from_offsets(
        (0, 0, 1, 1), size * np.dstack([np.outer(np.sin(grid), np.sin(2 * grid))] * 2)
    )


def aligned(result, warp=None):
    """Give each section another pose, and perhaps a warp, as if they had been found."""
    placed = result.arrangement.placed
    result = replace(
        result,
        settings=replace(result.settings, aligned=True, elastic=bool(warp)),
        poses={s: Pose(25.0 * n + 10, n % 2 == 1, 3.3 * n, -2.1) for n, s in enumerate(placed)},
        scores=dict.fromkeys(result.arrangement.joins, JoinScore(1.0, False)),
        assessed_for=None,
    )
    warps = dict.fromkeys(placed, warp) if warp else {}
    return replace(result, fit=Fit(result.inputs, 1.0, warps, {}))


@pytest.fixture
def tools():
    """The helpers of this file."""
    return type("Tools", (), {f.__name__: staticmethod(f) for f in (numbered, bent, aligned)})


@pytest.fixture
def series(tmp_path):
    """s1.tif to s3.tif, as read."""
    (tmp_path / "slides").mkdir()
    for n in (1, 2, 3):
        tifffile.imwrite(
            tmp_path / f"slides/s{n}.tif", numbered(), ome=True, metadata={"axes": "CYX"}
        )
    return Result.as_read(read_series(tmp_path / "slides"))


@pytest.fixture
def rows_of():
    def rows_of(path):
        with path.open(newline="", encoding="utf-8-sig") as stream:
            return list(csv.DictReader(stream))

    return rows_of
