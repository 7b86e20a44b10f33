import csv
import io
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image

from slide_sequencer.model import HandPose, InputError, JoinScore, Pose, Result, edits, join_of
from slide_sequencer.readers import crop, read_series
from slide_sequencer.saving import read_table, write_table
from slide_sequencer.stack import Stack


@pytest.fixture
def table(worked, tmp_path):
    write_table(worked, tmp_path / "order.csv")
    return tmp_path / "order.csv"


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


def save(path, rows, *, encoding="utf-8", delimiter=",", before=""):
    text = io.StringIO()
    writer = csv.DictWriter(text, rows[0], delimiter=delimiter)
    writer.writeheader()
    writer.writerows(rows)
    path.write_bytes((before + text.getvalue()).encode(encoding))


def edit(path, **changes):
    """Change cells, given by the stem of their row's file."""
    save(path, [row | changes.get(row["name"][:2], {}) for row in rows_of(path)])


def test_the_columns_are_as_documented(table):
    rows = rows_of(table)
    assert [list(row.values())[:11] for row in (rows[1], rows[2], rows[5])] == [
        [
            "2",
            "slides/s1.bmp",
            "",
            "placed",
            "",
            "true",
            "0.250000",
            "true",
            "-170.250000",
            "0",
            "0",
        ],
        ["3", "", "", "gap", "", "", "", "", "", "", ""],
        ["", "slides/s5.bmp", "", "set-aside", "'=torn, badly", "", "", "", "", "", ""],
    ]
    assert ",".join(list(rows[0])[:11]) == (
        "position,file,part,status,reason,doubtful,confidence,mirrored,angle,shift_y,shift_x"
    )


@pytest.mark.parametrize("aligned", [False, True])
def test_the_table_gives_the_same_stack(worked, tmp_path, aligned):
    worked = replace(worked, settings=replace(worked.settings, aligned=aligned))
    write_table(worked, tmp_path / "elsewhere" / "order.csv")
    read = read_table(tmp_path / "elsewhere" / "order.csv")
    assert read.arrangement == replace(worked.arrangement, masks={})
    assert (read.settings, read.scores) == (worked.settings, worked.scores)
    assert read.unsure_faces == worked.unsure_faces
    assert read.run == replace(worked.run, notes=(), moves=())
    for position in range(5):
        np.testing.assert_array_equal(Stack(read).read(position), Stack(worked).read(position))


def test_regions_and_grouped_channels_read_back(tmp_path):
    for index, name in enumerate(["a1_DAPI", "a1_GFP", "a2_DAPI", "a2_GFP"]):
        noise = np.random.default_rng(index).integers(0, 255, (30, 40), np.uint8)
        Image.fromarray(noise).save(tmp_path / f"{name}.png")
    series = read_series(tmp_path)
    regions = [crop(s, (2, 3, 20, 10), name=f"{s.name}, left") for s in series.sections]
    write_table(Result.as_read(replace(series, sections=tuple(regions))), tmp_path / "order.csv")
    read = read_table(tmp_path / "order.csv")
    assert read.sections == regions
    assert read.sections[1].read().shape == (10, 20, 2)


def german(row):
    numbers = ("confidence", "angle", "shift_y", "shift_x", "hand_angle", "pixel_size", "thickness")
    row = {k: {"true": "WAHR", "false": "FALSCH"}.get(v, v) for k, v in row.items()}
    return row | {name: row[name].replace(".", ",") for name in numbers}


@pytest.mark.parametrize(
    ("change", "options"),
    [
        (german, {"delimiter": ";", "encoding": "cp1252"}),
        (german, {"delimiter": "\t", "encoding": "utf-16"}),
        (lambda row: row | {"doubtful": row["doubtful"].upper()}, {"encoding": "utf-8-sig"}),
        (lambda row: {f" {k.title()}": f"{v} " for k, v in row.items()}, {}),
        (lambda row: row | {"file": row["file"].replace("/", "\\")}, {}),
        (lambda row: dict(reversed(row.items())) | {"my notes": "é"}, {"before": "Brain 7\n\n"}),
    ],
)
def test_a_table_saved_by_a_spreadsheet_reads_the_same(table, change, options):
    expected, rows = read_table(table), [change(row) for row in rows_of(table)]
    blank = dict.fromkeys(rows[0], "")
    save(table, [*rows[3:], blank, *rows[:3], blank], **options)
    read = read_table(table)
    assert (read.arrangement, read.scores) == (expected.arrangement, expected.scores)
    assert (read.settings, read.poses) == (expected.settings, expected.poses)


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("utf-8", ["=1+1.tif", "-2.png", "@a.png", "'b.png", " c.png", "a,b;c.png", "b&.png"]),
        ("utf-8", ["é.png"]),
        ("utf-8", ["срез 1.png", "切片.png", "µ.png"]),
        ("utf-8", ["🧠.png"]),
        ("cp1252", ["coupe é.png", "Größe µm.png"]),
        ("cp1252", ["é.png"]),
        ("utf-16", ["切片.png"]),
    ],
)
def test_names_stay_text_and_read_back(make_folder, encoding, names):
    folder = make_folder(names)
    result = Result.as_read(read_series(folder))
    write_table(result, folder / "order.csv")
    assert (folder / "order.csv").read_bytes().startswith(b"posi") == "".join(names).isascii()
    rows = rows_of(folder / "order.csv")
    assert not [cell for row in rows for cell in row.values() if cell.startswith((*"=+-@",))]
    save(folder / "order.csv", rows, encoding=encoding)
    assert read_table(folder / "order.csv").arrangement == result.arrangement


def test_accents_may_be_spelled_as_macos_does(make_folder):
    table = make_folder(["\u00e9.png"]) / "list.csv"
    table.write_text("file\ne\u0301.png", "utf-8")
    assert len(read_table(table).sections) == 1


def test_position_decides_and_broken_joins_are_dropped(table, worked, names_of):
    edit(table, s2={"position": "2.5"})
    read = read_table(table)
    assert names_of(read) == "s3 s1 s2 - s4"
    s1, s2, s3, s4, _ = (section.id for section in worked.series.sections)
    assert read.scores == {j: worked.scores[j] for j in (join_of(s3, s1), join_of(s2, s4))}
    assert (read.arrangement.first, read.arrangement.last, read.poses) == (s3, None, {})


def test_a_reversed_table_keeps_its_joins(table, worked, names_of):
    rows = rows_of(table)
    save(table, [row | {"position": row["position"] and 9 - int(row["position"])} for row in rows])
    read = read_table(table)
    assert names_of(read) == "s2 s4 - s1 s3"
    assert (read.scores, read.poses.keys()) == (worked.scores, worked.poses.keys())


@pytest.mark.parametrize(
    ("changes", "order", "aside"),
    [
        ({"s1": {"position": ""}}, "s3 - - s4 s2", 2),
        ({"s1": {"status": "Set aside"}}, "s3 - - s4 s2", 2),
        ({"s1": {"status": "gap"}}, "s3 - - s4 s2", 2),
        ({"s5": {"position": "0"}}, "s5 s3 s1 - s4 s2", 0),
    ],
)
def test_sections_are_set_aside_and_brought_back(table, names_of, changes, order, aside):
    edit(table, **changes)
    read = read_table(table)
    assert (names_of(read), len(read.arrangement.aside)) == (order, aside)


def test_an_edited_face_or_angle_counts_as_set_by_hand(table, worked):
    edit(table, s2={"mirrored": "TRUE"}, s3={"angle": "180"}, s4={"angle": "13"})
    _, s2, s3, _, _ = worked.series.by_id
    edited = {s2: HandPose(True), s3: HandPose(False, 180)}
    assert read_table(table).arrangement.hand_poses == worked.arrangement.hand_poses | edited


def test_a_typed_table_can_mirror_a_section(plain, tmp_path):
    (tmp_path / "list.csv").write_text("file,mirrored\nslides/s1.bmp,true\nslides/s2.bmp,false")
    stack = Stack(read_table(tmp_path / "list.csv"))
    np.testing.assert_array_equal(stack.read(0), plain.sections[0].read()[:, ::-1])
    np.testing.assert_array_equal(stack.read(1), plain.sections[1].read())


def test_a_list_of_files_is_a_table(plain, tmp_path, names_of):
    (tmp_path / "list.csv").write_text("file\nslides/s4.bmp\nslides/s1.bmp\n")
    assert names_of(read_table(tmp_path / "list.csv")) == "s4 s1"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"s4": {"file": "slides/s1.bmp"}}, "row 5: slides/s1.bmp is also listed in row 3"),
        ({"s4": {"file": "slides/s9.bmp"}}, "row 5: there is no file slides/s9.bmp"),
        ({"s4": {"file": ""}}, "row 5: the section has no file"),
        ({"s4": {"part": "frame=4"}}, "row 5: slides/s4.bmp cannot be used"),
        ({"s4": {"position": "2"}}, "row 5: position 2 is also that of row 3"),
        ({"s4": {"position": "02-May"}}, "row 5: position is '02-May'"),
        ({"s4": {"position": "nan"}}, "row 5: position is 'nan'"),
        ({"s4": {"shift_x": "1,234"}}, "row 5: shift_x is '1,234', which can be read two ways"),
        ({"s4": {"mirrored": "perhaps"}}, "row 5: mirrored is 'perhaps'"),
        ({"s4": {"status": "lost"}}, "row 5: status is 'lost'"),
        ({"s4": {"pixel_size": "2"}}, "row 5: pixel_size is 2, but 0.325000 in row 4"),
        ({"s5": {"status": "placed"}}, "row 7: slides/s5.bmp is placed, but has no position"),
    ],
)
def test_a_bad_cell_is_named_with_its_row(table, changes, message):
    edit(table, **changes)
    with pytest.raises(InputError, match=f"order.csv, {message}"):
        read_table(table)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(start=st.integers(0, 1200), length=st.integers(0, 30), junk=st.binary(max_size=6))
def test_a_damaged_table_gives_a_result_or_a_message(table, start, length, junk):
    data, damaged = table.read_bytes(), table.with_name("damaged.csv")
    damaged.write_bytes(data[:start] + junk + data[start + length :])
    try:
        read = read_table(damaged)
    except InputError:
        return
    assert sorted([*read.arrangement.placed, *read.arrangement.aside]) == sorted(read.series.by_id)


def test_only_an_order_table_is_replaced(worked, table, tmp_path):
    write_table(worked, table)
    (tmp_path / "weights.csv").write_text("file,grams\na.png,3\n")
    for path, message in [
        (tmp_path / "weights.csv", "not an order table"),
        (worked.sections[0].path, "source image"),
    ]:
        before = path.read_bytes()
        with pytest.raises(InputError, match=message):
            write_table(worked, path)
        assert path.read_bytes() == before


def test_a_table_of_version_0_1_0_opens_whole(worked, tmp_path):
    table = Path(shutil.copy(Path(__file__).with_name("table_0.1.0.csv"), tmp_path))
    read = read_table(table)
    assert read.arrangement == replace(worked.arrangement, masks={})
    assert (read.settings, read.scores) == (worked.settings, worked.scores)
    assert (read.is_assessed, read.series.notices) == (True, ())
    for section, pose in worked.poses.items():
        np.testing.assert_allclose(read.poses[section].matrix, pose.matrix, atol=1e-9)
    edit(table, s2={"mirrored": "true"})
    assert read_table(table).is_stale


@pytest.mark.parametrize(
    "changes",
    [
        {"s2": {"mirrored": "true"}},
        {"s3": {"angle": "40"}},
        {"s3": {"hand_mirrored": "true"}},
        {"s4": {"hand_angle": ""}},
        {"s3": {"stain": "Nissl"}},
        {"s3": {"position": "4.5"}},
        {"s1": {"position": ""}},
        {"s5": {"position": "9"}},
    ],
)
def test_an_edit_leaves_no_pose_of_the_arrangement_before(table, changes):
    assert read_table(table).is_assessed
    edit(table, **changes)
    read = read_table(table)
    assert (read.is_stale, read.poses) == (True, {})


@pytest.fixture
def line(plain, tmp_path):
    """The table of s1 to s5 in a row."""
    write_table(plain, tmp_path / "order.csv")
    return tmp_path / "order.csv"


def positions(**given):
    return {name: {"position": position} for name, position in given.items()}


@pytest.mark.parametrize(
    ("changes", "places"),
    [
        (positions(s3=""), "s1 s2 (s3) s4 s5"),
        (positions(s1="", s5=""), "(s1) s2 s3 s4 (s5)"),
        (positions(s2="", s3=""), "s1 (s2) (s3) s4 s5"),
        (positions(s3="", s4="3", s5="4"), "s1 s2 (s3) s4 s5"),
        (positions(s3="", s2="9"), "s1 (s3) s4 s5 s2"),
        (positions(s1="50", s2="", s3="", s4="20", s5="10"), "s5 s4 (s3) (s2) s1"),
        ({"s3": {"status": "set aside"}}, "s1 s2 (s3) s4 s5"),
        ({"s3": {"status": "set aside", "reason": "Duplicate"}}, "s1 s2 s4 s5"),
        ({"s3": {"position": "", "reason": "a duplicate of s2"}}, "s1 s2 s4 s5"),
        ({"s3": {"position": ""}, "s2": {"hint": "duplicate"}}, "s1 s2 s4 s5"),
        ({"s3": {"position": "", "hint": "duplicate"}}, "s1 s2 s4 s5"),
    ],
)
def test_a_section_set_aside_leaves_a_gap_unless_it_is_a_duplicate(line, changes, places):
    edit(line, **changes)
    assert places_of(read_table(line)) == places


def places_of(result):
    """Spell the planes, with a section that keeps its gap in brackets."""
    names = {s.id: s.name[:2] for s in result.series.sections}
    aside = result.arrangement.aside
    places = result.arrangement.places
    return " ".join(f"({names[s]})" if s in aside else names.get(s, "-") for s in places)


@pytest.mark.parametrize(
    ("changes", "places"),
    [
        ({}, "s1 s2 (s3) s4 s5"),
        ({"position": "3"}, "s1 s2 s3 s4 s5"),
        ({"status": "placed"}, "s1 s2 s3 s4 s5"),
        ({"position": "9"}, "s1 s2 s4 s5 s3"),
    ],
)
def test_a_section_brought_back_fills_or_closes_its_gap(plain, line, changes, places):
    write_table(replace(plain, arrangement=edits.set_aside(plain.arrangement, [2])), line)
    *planes, aside = rows_of(line)
    save(line, [*planes, aside | changes])
    assert places_of(read_table(line)) == places


def test_a_rescan_takes_the_place_of_the_section_that_it_replaces(line, make_folder):
    make_folder(["r3.png"])
    edit(line, s3={"position": ""})
    rows = rows_of(line)
    save(line, [*rows, dict.fromkeys(rows[0], "") | {"position": "3", "file": "slides/r3.png"}])
    assert places_of(read_table(line)) == "s1 s2 r3 s4 s5"


def test_a_file_typed_into_a_gap_fills_it(table, make_folder):
    make_folder(["r3.png"])
    edit(table, **{"": {"file": "slides/r3.png"}})
    assert places_of(read_table(table)) == "s3 s1 r3 s4 s2"


@pytest.mark.parametrize(
    ("kept", "renumbered", "places"),
    [("1245", False, "s1 s2 - s4 s5"), ("1245", True, "s1 s2 s4 s5"), ("234", False, "s2 s3 s4")],
)
def test_a_deleted_row_leaves_a_gap_while_its_position_is_free(line, kept, renumbered, places):
    rows = [row for row in rows_of(line) if row["position"] in kept]
    save(line, [row | {"position": n} if renumbered else row for n, row in enumerate(rows, 1)])
    read = read_table(line)
    assert (places_of(read), len(read.arrangement.aside)) == (places, 5 - len(kept))
    assert read.series.notices[0].startswith("Not in the saved work, and set aside: s")


@pytest.mark.parametrize("deleted", [1, 2])
def test_either_of_two_duplicates_can_be_deleted(plain, line, deleted):
    scores = {plain.arrangement.joins[1]: JoinScore(0.5, True, "duplicate")}
    write_table(replace(plain, scores=scores), line)
    save(line, [row for index, row in enumerate(rows_of(line)) if index != deleted])
    assert None not in read_table(line).arrangement.order


def test_stains_and_scales_are_kept_and_an_edited_stain_is_the_users(worked, table):
    s1, s2, s3, s4, _ = worked.series.by_id
    given = {s2: "007", s4: "blue"}
    worked = replace(
        worked,
        arrangement=replace(worked.arrangement, stains=given),
        stains={s1: "purple", s2: "purple", s3: "brown", s4: "blue"},
        poses=worked.poses | {s3: replace(worked.poses[s3], scale=0.8)},
        assessed_for=None,
    )
    write_table(worked, table)
    read = read_table(table)
    assert [read.stain(s) for s in (s1, s2, s3, s4)] == ["purple", "007", "brown", "blue"]
    assert (read.arrangement.stains, read.poses[s3].scale) == (given, 0.8)
    edit(table, s1={"stain": "H&E"}, s2={"stain": ""})
    assert read_table(table).arrangement.stains == {s1: "H&E", s4: "blue"}


@pytest.mark.skipif(sys.platform != "linux", reason="only there can a name be any bytes")
def test_names_that_are_not_utf_8_read_back(make_folder):
    names = [os.fsdecode(name) for name in (b"40\xb5m.png", b"40\xb0m.png", b"40%B5m.png")]
    result = Result.as_read(read_series(folder := make_folder(names)))
    write_table(result, folder / "order.csv")
    assert "40<U+DCB5>m.png" in [row["file"] for row in rows_of(folder / "order.csv")]
    read = read_table(folder / "order.csv")
    assert (read.sections, read.series.notices) == (result.sections, ())


@pytest.mark.parametrize(
    ("encoding", "name"),
    [
        ("mac_roman", "Hälfte.png"),
        ("cp850", "Größe.png"),
        ("cp1251", "срез.png"),
        ("ascii", "切.png"),
    ],
)
def test_names_garbled_by_another_code_page_are_found_by_content(make_folder, encoding, name):
    result = Result.as_read(read_series(folder := make_folder([name, "b.png"])))
    write_table(result, table := folder / "order.csv")
    table.write_bytes(table.read_text("utf-8-sig").encode(encoding, "replace"))
    assert read_table(table).sections == result.sections


NUMBERS = ("confidence", "angle", "shift_y", "shift_x", "hand_angle", "pixel_size", "thickness")


@pytest.fixture
def awkward(worked, table):
    """A table whose numbers pass for thousands and dates where the decimal mark is a comma."""
    poses = [Pose(1.234, False, 1.5, -12.125), Pose(-170.25, True, 123456.789012, 0.001)]
    poses = dict(zip(worked.arrangement.placed, [*poses, Pose(12.5), Pose(1.2024)], strict=True))
    settings = replace(worked.settings, thickness=2.5)
    poses = {section: worked.arrangement.orientation @ pose for section, pose in poses.items()}
    write_table(replace(worked, poses=poses, settings=settings), table)
    return table


def same_numbers(read, expected):
    assert (read.arrangement, read.settings) == (expected.arrangement, expected.settings)
    assert (read.poses, read.scores, read.run) == (expected.poses, expected.scores, expected.run)
    assert read.is_assessed


def as_thousands(text):
    """What a spreadsheet makes of a number in which it takes the point for a separator."""
    return int(text.replace(".", "")) if len(text.partition(".")[2]) >= 3 else text


@pytest.mark.parametrize(
    "respell",
    [
        as_thousands,
        lambda text: f"{as_thousands(text):,}".replace(",", ".") if "." in text else text,
        lambda text: f"{as_thousands(text):.2E}".replace(".", ",") if "." in text else text,
        lambda text: as_thousands(text.rstrip("0")) if "." in text else text,
        lambda text: text and f"{float(text):.8g}".replace(".", ","),
    ],
)
def test_no_spreadsheet_changes_a_number(awkward, respell):
    expected = read_table(awkward)
    rows = [row | {name: respell(row[name]) for name in NUMBERS} for row in rows_of(awkward)]
    save(awkward, rows, delimiter=";")
    same_numbers(read_table(awkward), expected)


@pytest.mark.parametrize(
    ("typed", "size", "notice"),
    [
        ("0,65", 0.65, "from 0.325 to 0.65"),
        ("325", 0.325, "type 325 µm"),
        ("325 µm", 325, "to 325"),
    ],
)
def test_a_changed_calibration_is_told(table, typed, size, notice):
    save(table, [row | {"pixel_size": typed} for row in rows_of(table)], delimiter=";")
    read = read_table(table)
    assert read.settings.pixel_size == size
    assert notice in read.series.notices[0]


@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
@pytest.mark.parametrize("languages", [["de"], ["en", "de"]])
def test_libreoffice_changes_no_number(awkward, tmp_path, languages):
    expected = read_table(awkward)
    for language in languages:
        options = f"44,34,76,1,,{ {'de': 1031, 'en': 1033}[language] }"
        command = ["soffice", f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"]
        command += ["--headless", f"--infilter=CSV:{options}"]
        command += ["--convert-to", "csv:Text - txt - csv (StarCalc):44,34,76"]
        command += ["--outdir", tmp_path / "saved", awkward]
        subprocess.run(command, check=True, capture_output=True)
        next((tmp_path / "saved").glob("*.csv")).replace(awkward)
    same_numbers(read_table(awkward), expected)
