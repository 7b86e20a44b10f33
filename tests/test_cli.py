import csv
import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

from slide_sequencer.cli import main
from slide_sequencer.exports import FORMATS
from slide_sequencer.sample import sample_sections, shuffled_sample


@pytest.fixture(scope="module")
def sample():
    return shuffled_sample(8, size=128)


@pytest.fixture(autouse=True)
def slides(sample, tmp_path, monkeypatch):
    """A folder ``slides`` in the working directory, with each true position in its file's name."""
    monkeypatch.chdir(tmp_path)
    Path("slides").mkdir()
    for index, (image, position) in enumerate(zip(*sample, strict=True)):
        Image.fromarray(image).save(f"slides/{index}_{position}.png")


def run(command):
    try:
        return main(command.split())
    except SystemExit as stop:
        return stop.code


def rows_of(name):
    with Path(name).open(encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream))


def modules_after(*commands):
    script = f"""if True:
        import contextlib, sys
        from slide_sequencer.cli import main
        for command in {commands}:
            with contextlib.suppress(SystemExit):
                assert main(command.split()) == 0
        print(*sys.modules)"""
    return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


def test_order_and_export(capsys):
    Path("slides/broken.png").write_bytes(b"not an image")
    assert run("order slides --out order.csv") == 0
    *placed, aside = rows_of("order.csv")
    assert "".join(row["file"][-5] for row in placed) in ("01234567", "76543210")
    assert (aside["file"], aside["status"]) == ("slides/broken.png", "set-aside")
    assert run("export order.csv x.ome.tif --spacing 20 --pixel-size 0.5") == 0
    with tifffile.TiffFile("x.ome.tif") as tiff:
        assert 'PhysicalSizeZ="20.0"' in tiff.ome_metadata
        for plane, row in zip(tiff.asarray(), placed, strict=True):
            with Image.open(row["file"]) as image:
                np.testing.assert_array_equal(plane, image)
    said = capsys.readouterr().err
    assert "broken.png" in said
    assert "\r" not in said  # No progress bar without a terminal.


def test_a_terminal_shows_progress(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert run("export slides x.ome.tif") == 0
    assert "Exporting   0%|" in capsys.readouterr().err


def test_order_keeps_what_an_edited_table_decides():
    files = sorted(Path("slides").iterdir(), key=lambda file: file.stem[-1])
    lines = [f"{files[0]},true", f"{files[5]},", *(f"{f}," for f in files[1:5] + files[6:])]
    Path("edited.csv").write_text("\n".join(["file,confirmed", *lines]))
    assert run("order edited.csv --out work.sequencer.json") == 0
    assert run("order work.sequencer.json --out order.csv") == 0
    order = "".join(row["file"][-5] for row in rows_of("order.csv"))
    assert "05" in order or "50" in order


@pytest.mark.parametrize("suffix", [".csv", ".sequencer.json"])
def test_order_keeps_a_copy_of_the_work_that_it_replaces(capsys, suffix):
    out = Path(f"order{suffix}")
    for _ in range(2):
        assert run(f"order slides --out {out}") == 0
    assert list(Path().glob("order*")) == [out]
    edited = out.read_bytes() + b"\n"
    for _ in range(2):
        out.write_bytes(edited)
        assert run(f"order slides --out {out}") == 0
    [kept] = set(Path().glob("order*")) - {out}
    assert (kept.name, kept.read_bytes()) == (f"order.earlier-1{suffix}", edited)
    assert kept.name in capsys.readouterr().err


def test_solver_options_come_from_its_parameters(capsys):
    assert run("order --solver som --help") == 0
    assert "--restarts" in capsys.readouterr().out
    assert run("order slides --out order.csv --solver som --restarts 2 --seed 4") == 0
    row = rows_of("order.csv")[0]
    assert (row["solver"], row["seed"], "restarts=2" in row["parameters"]) == ("som", "4", True)


def test_slides_with_several_sections_are_pointed_out_and_split(capsys):
    sections = sample_sections(9, size=160)
    Path("rows").mkdir()
    for index in range(3):
        Image.fromarray(np.hstack(sections[3 * index : 3 * index + 3])).save(f"rows/{index}.png")
    assert run("order rows --out order.csv") == 0
    assert "--split" in capsys.readouterr().err
    assert run("order rows --out order.csv --consecutive rows") == 0
    rows = rows_of("order.csv")
    assert [row["part"][:5] for row in rows] == ["xywh="] * 9
    assert sum(row["confirmed"] == "true" for row in rows) == 6


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("order nowhere --out o.csv", "nowhere does not exist"),
        ("order slides --out notes.csv", "notes.csv exists and is not an order table"),
        ("order slides --out slides", "source image"),
        ("order slides --out o.tif", "must end in .csv"),
        ("order slides --out notes.csv/o.csv", "cannot be written"),
        ("order slides --out o.csv --solver guess", "invalid choice"),
        ("order slides --out o.csv --seed -1", "The seed is -1"),
        ("order slides --out o.csv --solver som --restarts many", "restarts"),
        ("order slides --out o.csv --channel DAPI", "no such channel"),
        ("export notes.csv x.tif", "not an order table"),
        ("export nothing.csv x.tif", "nothing.csv cannot be read"),
        ("export order.xlsx x.tif", "Save it as CSV"),
        ("export slides x", "does not tell the format"),
        ("export slides x.tif --spacing 0", "spacing is 0"),
        ("export slides x.tif --downsample nan", "cannot be reduced"),
        ("ordr", "does not exist"),
    ],
)
def test_bad_input_ends_with_its_cause_and_changes_nothing(capsys, tmp_path, command, cause):
    Path("notes.csv").write_text("mine")
    before = set(tmp_path.rglob("*"))
    assert run(command) == 2
    assert cause in capsys.readouterr().err
    assert (set(tmp_path.rglob("*")), Path("notes.csv").read_text()) == (before, "mine")


def test_the_help_of_export_names_every_format(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "500")
    assert run("export --help") == 0
    said = capsys.readouterr().out
    assert [name for name in FORMATS if name not in said] == []


def test_help_imports_no_library():
    assert "numpy" not in modules_after("--help", "export --help")


def test_order_and_export_import_neither_qt_nor_napari():
    modules = modules_after("order slides --out order.csv", "export order.csv x.pdf --align")
    assert not modules & {"napari", "qtpy", "PyQt6", "PySide6"}
    assert Path("x.pdf").exists()


def test_patterns_are_expanded_where_the_shell_does_not():
    Path("slides").rename("brain[1]")
    assert run("order brain[1]/?_[0-9]*.png --out none.csv") == 2
    assert run("order brain[1]/?_*.png --out order.csv") == 0
    assert len(rows_of("order.csv")) == 8


@pytest.mark.parametrize("terminal", [False, True])
def test_any_name_is_told_on_a_console_without_unicode_or_escape_codes(monkeypatch, terminal):
    console = io.TextIOWrapper(io.BytesIO(), "cp437", write_through=True)
    monkeypatch.setattr(console, "isatty", lambda: terminal)
    monkeypatch.setattr(sys, "stderr", console)
    Path("slides/切.png").write_bytes(b"not an image")
    assert run("export slides x.ome.tif") == 0
    said = console.buffer.getvalue()
    assert (b"\\u5207.png" in said, b"\x1b" in said) == (True, False)


def test_a_plain_order_loads_no_library_that_it_can_do_without():
    assert not modules_after("order slides --out order.csv") & {"skimage", "yaozarrs", "mrcfile"}
