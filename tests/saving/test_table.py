import csv
import io
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image

from slide_sequencer.model import HandPose, InputError, Result, join_of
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
