"""Write the order table."""

import csv
import io
import json
from itertools import zip_longest
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from slide_sequencer.model import InputError, Result, Section, SectionId, join_of
from slide_sequencer.saving.atomic import write_text
from slide_sequencer.saving.cells import NOT_TEXT, as_text, read_rows
from slide_sequencer.saving.paths import protect_sources, reference_to

COLUMNS = (
    *("position", "file", "part", "status", "reason", "doubtful", "confidence"),
    *("mirrored", "angle", "shift_y", "shift_x"),
    *("name", "hint", "confirmed", "pinned", "kept", "face_unsure", "hand_mirrored", "hand_angle"),
    # By these, reading tells what the user has edited.
    *("serial", "written_mirrored", "written_angle"),
    # These hold for the whole series. Every row repeats them, so that any row can be deleted.
    *("all_mirrored", "all_angle", "aligned", "pixel_size", "thickness", "interval", "channel"),
    *("solver", "parameters", "seed", "from_current"),
)
#: Enough decimals that a pose read back moves no pixel of a whole slide by a thousandth.
DECIMALS = 6


def write_table(result: Result, path: Path) -> None:
    """Write the order table, replacing an earlier one.

    Raises
    ------
    InputError
        If `path` is some other file, or cannot be written.
    """
    check_table_path(result, path)
    write_text(path, table_text(result, path.resolve().parent))


def check_table_path(result: Result, path: Path) -> None:
    """Raise `InputError` if something other than an order table lies at `path`."""
    protect_sources(result.series, path)
    if not path.exists() or (path.is_file() and path.stat().st_size == 0):
        return
    try:
        rows = read_rows(path, "file") if path.is_file() else []
    except InputError:
        rows = []
    if not rows or not {"position", "status"} <= rows[0].cells.keys():
        raise InputError(f"{path} exists and is not an order table. Choose another name.")


def table_text(result: Result, folder: Path) -> str:
    """Return the order table for a file that will lie in the resolved `folder`."""
    result = result.without_stale()
    arrangement, by_id = result.arrangement, result.series.by_id
    following = dict(zip_longest(arrangement.placed, arrangement.placed[1:]))
    serials = {section: serial for serial, section in enumerate(arrangement.placed, 1)}
    rows: list[dict[str, Any]] = []
    for position, section in enumerate(arrangement.order, 1):
        if section is None:
            rows.append({"position": position, "status": "gap"})
        else:
            rows.append(
                {"position": position, "status": "placed", "serial": serials[section]}
                | _section_cells(result, by_id[section], folder)
                | _join_cells(result, section, following[section])
                | _pose_cells(result, section)
            )
    rows += [
        {"status": "set-aside", "reason": as_text(reason)}
        | _section_cells(result, by_id[section], folder)
        for section, reason in arrangement.aside.items()
    ]
    shared = _series_cells(result)
    text = io.StringIO()
    writer = csv.DictWriter(text, COLUMNS)
    writer.writeheader()
    for row in rows:
        writer.writerow({column: _spelled(value) for column, value in (row | shared).items()})
    # Without a byte-order mark, Excel takes UTF-8 for the local code page and garbles names.
    return text.getvalue() if text.getvalue().isascii() else f"\ufeff{text.getvalue()}"


def _spelled(value: Any) -> Any:
    return str(value).lower() if isinstance(value, bool) else value


def _rounded(value: float) -> float:
    return round(value, DECIMALS) + 0.0  # The sum drops the sign of -0.0.


def _section_cells(result: Result, section: Section, folder: Path) -> dict[str, Any]:
    arrangement = result.arrangement
    file = reference_to(section.path, folder) if section.path else ""
    hand = arrangement.hand_poses.get(section.id)
    pins = {arrangement.last: "last", arrangement.first: "first"}
    return {
        # A leading ./ keeps a name such as =1+1.tif both text and a path.
        "file": f"./{file}" if file.startswith(NOT_TEXT) or file[:1].isspace() else file,
        "part": str(section.part),
        "name": as_text(section.name),
        "pinned": pins.get(section.id),
        "kept": section.id in arrangement.kept or None,
        "hand_mirrored": hand and hand.mirrored,
        "hand_angle": _rounded(hand.angle) if hand and hand.angle is not None else None,
    }


def _join_cells(result: Result, section: SectionId, following: SectionId | None) -> dict[str, Any]:
    if following is None:
        return {}
    join = join_of(section, following)
    cells: dict[str, Any] = {"confirmed": join in result.arrangement.confirmed or None}
    if score := result.scores.get(join):
        cells |= {
            "doubtful": bool(result.is_doubtful(join)),
            "confidence": round(score.confidence, 4),
            "hint": score.hint,
        }
    return cells


def _pose_cells(result: Result, section: SectionId) -> dict[str, Any]:
    if section not in result.poses:
        return {}
    pose = result.arrangement.orientation.inverse() @ result.poses[section]
    return {
        "mirrored": pose.mirrored,
        "angle": _rounded(pose.angle),
        "shift_y": _rounded(pose.shift_y),
        "shift_x": _rounded(pose.shift_x),
        "written_mirrored": pose.mirrored,
        "written_angle": _rounded(pose.angle),
        "face_unsure": section in result.unsure_faces or None,
    }


def _series_cells(result: Result) -> dict[str, Any]:
    settings, orientation, run = result.settings, result.arrangement.orientation, result.run
    cells = {
        "all_mirrored": orientation.mirrored or None,
        "all_angle": _rounded(orientation.angle) or None,
        "aligned": settings.aligned or None,
        "pixel_size": settings.pixel_size,
        "thickness": settings.thickness or result.series.spacing,
        "interval": settings.interval if settings.interval != 1 else None,
        "channel": None if settings.channel is None else settings.channel + 1,
    }
    if run is None:
        return cells
    parameters = {
        name: value if isinstance(value, str) else json.dumps(value)
        for name, value in run.parameters.items()
    }
    return cells | {
        "solver": as_text(run.solver),
        "parameters": as_text(urlencode(parameters)),
        "seed": run.seed,
        "from_current": run.from_current or None,
    }
