import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
import pyvips

from slide_sequencer import export
from slide_sequencer.exports.fonts import Lettering
from slide_sequencer.model import Result
from slide_sequencer.readers import crop, read_series


def text_of(pdf):
    if not shutil.which("pdftotext"):
        pytest.skip("needs pdftotext")
    return subprocess.check_output(["pdftotext", "-raw", pdf, "-"], encoding="utf-8")


def test_the_sheet_names_positions_doubts_and_what_was_set_aside(worked, tmp_path):
    words = text_of(export(worked, tmp_path / "sheet.pdf").paths[0]).split()
    assert [word for word in words if word.endswith(".bmp")] == [f"s{n}.bmp" for n in "31425"]
    text = " ".join(words)
    for part in ("2 s1.bmp ▶ gap after this?", "3 gap", "Set aside s5.bmp =torn, badly"):
        assert part in text


def test_names_stay_text_and_long_series_get_pages(tmp_path):
    names = ["$x_{$", "<b>&", "срез", *map(str, range(100, 123))]
    series = read_series(np.zeros((26, 9, 9), np.uint8), names=names)
    text = text_of(export(Result.as_read(series), tmp_path / "sheet.pdf").paths[0])
    assert text.count("\f") == 2
    assert set(names) <= set(text.split())


def test_a_split_slide_is_shown_whole_with_its_sections_numbered(plain, tmp_path):
    slide = plain.sections[0]
    halves = tuple(crop(slide, (x, 0, 20, 30), name=f"half{x}") for x in (20, 0))
    result = Result.as_read(replace(plain.series, sections=halves))
    words = text_of(export(result, tmp_path / "sheet.pdf").paths[0]).split()
    assert words[words.index("Slide") :] == ["Slide", "s1.bmp", "1", "2"]


def test_the_png_shows_the_sections_in_order(tmp_path):
    colors = np.array([(0, 0, 250), (250, 0, 0), (0, 250, 0)], np.uint8)
    series = read_series([np.full((20, 20, 3), color) for color in colors])
    sheet = pyvips.Image.pngload(str(export(Result.as_read(series), tmp_path / "x.png").paths[0]))
    pixels = sheet.numpy()[..., :3]
    lefts = [np.nonzero((pixels == color).all(axis=2))[1].min() for color in colors]
    assert lefts == sorted(set(lefts))


def test_characters_without_a_font_are_spelled_and_long_names_keep_their_end():
    lettering = Lettering()
    assert lettering.of("a\U0010fffd")["s"] == "a[10FFFD]"
    first, last = lettering.wrap("mouse_" * 20 + "017", 10, 2)
    assert (first[:6], last[0], last[-3:]) == ("mouse_", "…", "017")
