"""The benchmarks run in a plain clone, on generated sections and on a user's folder."""

import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import tifffile

from slide_sequencer.sample import sample_sections

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"


@pytest.fixture
def harness(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    import harness

    return harness


@pytest.fixture
def table(harness, monkeypatch, capsys):
    """Run a benchmark, and return the rows that it prints by their first cell."""

    def table(script, *words):
        monkeypatch.setattr(sys, "argv", [script, *map(str, words), "--seeds", "1"])
        with pytest.raises(SystemExit) as stop:
            runpy.run_path(str(BENCHMARKS / script), run_name="__main__")
        assert not stop.value.code
        lines = (line for line in capsys.readouterr().out.splitlines() if line.startswith("|"))
        return {cells[0]: cells[1:] for cells in (line[2:-2].split(" | ") for line in lines)}

    return table


@pytest.fixture
def own(tmp_path):
    (tmp_path / "own").mkdir()
    for number, image in enumerate(sample_sections(30, size=96)[10:20]):
        tifffile.imwrite(tmp_path / "own" / f"cut {number + 5}.tif", image)
    return tmp_path / "own"


def test_a_lab_measures_its_own_folder_and_that_stays_as_it_was(table, own, contents):
    before = contents(own)
    assert table("accuracy.py", own, "shuffled")["`own`"][:3] == ["9", "1.000", "0.0"]
    assert table("split.py", own, "single")["`own`"] == ["10", "0", "False"]
    assert contents(own) == before


@pytest.mark.parametrize("script", ["fit", "papers", "review", "size", "speed"])
def test_the_slow_ones_start(table, script):
    assert table(f"{script}.py", "--help") == {}


def test_alignment_is_measured_on_generated_sections(table):
    rigid, _, elastic, _ = map(float, table("alignment.py", "--sections", 8)["`generated`"])
    assert 0 < elastic < rigid < 10


@pytest.mark.skipif(sys.platform == "win32", reason="it reads peak memory as Unix gives it")
def test_a_feature_is_timed_in_a_process_of_its_own(harness, tmp_path, own):
    import speed

    cost = speed.measure(
        harness.call, *speed._words("export", own, tmp_path / "a.nii", align=False)
    )
    assert (tmp_path / "a.nii").exists()
    assert min(cost) > 0
    assert 20 < cost.megabytes < 2000


@pytest.mark.parametrize("frames", [False, True])
def test_a_case_hides_the_order_in_new_names(harness, own, frames):
    images = [tifffile.imread(own / f"cut {number}.tif") for number in range(5, 15)]
    if frames:
        (own := own.with_name("frames")).mkdir()
        tifffile.imwrite(own / "stack.tif", np.array(images), photometric="rgb")
    for case in harness.cases(SimpleNamespace(corpus=None, folders=[own])):
        assert sorted(case.folder.iterdir()) == sorted(case.files) != case.files
        assert np.array_equal([tifffile.imread(file) for file in case.files], images)
    assert not case.folder.exists()


@pytest.mark.parametrize(
    ("partners", "order", "right"),
    [
        (False, "fedcba", "11111"),
        (False, "abdcef", "10101"),
        (False, "abef", "111"),
        (True, "badcef", "11111"),
        (True, "abefcd", "10111"),
        (True, "acbdef", "00011"),
    ],
)
def test_which_joins_are_right(harness, partners, order, right):
    case = harness.Case("", "", "", Path(), list("abcdef"), partners)
    assert "".join(str(int(join)) for join in case.right(order)) == right
