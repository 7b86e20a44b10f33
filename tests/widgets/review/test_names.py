import numpy as np
import pytest

from slide_sequencer.readers import read_series
from slide_sequencer.readers.split import split_series
from slide_sequencer.widgets.strip.names import short_names


@pytest.mark.parametrize(
    ("slides", "expected"),
    [
        (["slide_C_scan", "slide_D_scan"], ["C · 1", "C · 2", "slide_D_scan"]),
        (["rat 101", "rat 102"], ["101 · 1", "101 · 2", "rat 102"]),
        (["slide C"], ["C · 1", "C · 2"]),
    ],
)
def test_cut_sections_have_short_names_that_differ(slides, expected):
    series = read_series([np.eye(20, 40) * n for n in (1, 2)][: len(slides)], names=slides)
    boxes = [np.array([(x, 0), (x + 9, 0), (x + 9, 9), (x, 9)]) for x in (0, 20)]
    cut, _ = split_series(series, {series.sections[0].id: boxes})
    assert list(short_names(cut).values()) == expected
