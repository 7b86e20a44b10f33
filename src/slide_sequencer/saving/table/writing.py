"""Write the order table."""

import json
import zlib
from itertools import pairwise
from pathlib import Path
from typing import Any
from unicodedata import normalize
from urllib.parse import urlencode

from slide_sequencer.model import InputError, Join, Part, Result, Section, SectionId, join_of
from slide_sequencer.saving.atomic import write_text
from slide_sequencer.saving.by_hand import ByHand
from slide_sequencer.saving.fingerprints import Content, contents_of
from slide_sequencer.saving.paths import protect_sources, reference_to
from slide_sequencer.saving.table import by_hand
from slide_sequencer.saving.table.cells import (
    DECIMALS,
    NOT_TEXT,
    as_text,
    csv_text,
    read_rows,
    spelled,
)

COLUMNS = (
    *("position", "file", "part", "status", "reason", "doubtful", "confidence"),
    *("mirrored", "angle", "shift_y", "shift_x", "scale", "name", "stain", "hint"),
    *("confirmed", "pinned", "kept", "face_unsure", "hand_mirrored", "hand_angle"),
    *by_hand.COLUMNS,
    *("fit_error", "fit_unit"),
    # These hold for the whole series. Every row repeats them, so that any row can be deleted.
    *("all_mirrored", "all_angle", "aligned", "pixel_size", "thickness", "interval", "channel"),
    *("labels", "elastic", "stiffness", "solver", "parameters", "seed", "from_current"),
    # By these, reading tells what the user has edited.
    *("serial", "as_written"),
)
#: ``as_written`` repeats these cells in a text that no spreadsheet changes, and adds what
#: recognises the section. A key that is no column of the table goes there too.
REPEATED = (
    *("position", "status", "confidence", "mirrored", "angle", "shift_y", "shift_x", "scale"),
    *("stain", "hand_mirrored", "hand_angle", "all_angle", "pixel_size", "thickness", "channel"),
    *by_hand.COLUMNS,
    "stiffness",
)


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
    contents, result = contents_of(result), result.without_stale()
    arrangement, by_id = result.arrangement, result.series.by_id
    of_section = {s: _section_cells(result, by_id[s], contents[s], folder) for s in by_id}
    joins = {a: join_of(a, b) for a, b in pairwise(arrangement.placed)}
    serials = {section: serial for serial, section in enumerate(arrangement.placed, 1)}
    rows: list[dict[str, Any]] = []
    hint = ""
    for position, section in enumerate(arrangement.places, 1):
        if section is None:
            rows.append({"position": position, "status": "gap"})
        elif section in arrangement.aside:
            own = of_section[section]
            gap = {"position": position, "status": "gap"}
            rows.append(gap | {"name": own["name"], "gap_of": own["path_key"]})
        else:
            rows.append(
                {"position": position, "status": "placed", "serial": serials[section]}
                | of_section[section]
                | _join_cells(result, joins.get(section))
                | _pose_cells(result, section)
                | {"hint_before": hint}
            )
            hint = rows[-1].get("hint", "")
    rows += [
        {"status": "set-aside", "reason": as_text(reason)} | of_section[section]
        for section, reason in arrangement.aside.items()
    ]
    keys = {row["id"]: row["path_key"] for row in rows if "id" in row}
    everything = ByHand.of(arrangement).renamed(keys)
    for row in rows:
        row |= by_hand.by_hand_cells(everything, keys[row.pop("id")]) if "id" in row else {}
    shared = _series_cells(result)
    lines = [list(COLUMNS)]
    for row in rows:
        cells = {column: spelled(value) for column, value in (row | shared).items()}
        written = {k: v for k, v in cells.items() if v and (k in REPEATED or k not in COLUMNS)}
        cells["as_written"] = urlencode(written)
        lines.append([cells.get(column, "") for column in COLUMNS])
    return csv_text(lines)


def path_key(file: str, part: Part) -> str:
    """Return what tells whether the cells ``file`` and ``part`` have been edited."""
    text = normalize("NFC", f"{file} {part}".replace("\\", "/"))
    return f"{zlib.crc32(text.encode('utf-8', 'surrogatepass')):x}"


def _rounded(value: float) -> float:
    return round(float(value), DECIMALS)


def _section_cells(
    result: Result, section: Section, content: Content, folder: Path
) -> dict[str, Any]:
    arrangement, series = result.arrangement, result.series
    file = reference_to(section.path, folder) if section.path else ""
    # A leading ./ keeps a name such as =1+1.tif both text and a path.
    file = f"./{file}" if file.startswith(NOT_TEXT) or file[:1].isspace() else file
    hand = arrangement.hand_poses.get(section.id)
    pins = {arrangement.last: "last", arrangement.first: "first"}
    found = result.stains.get(section.id, "")
    above = section.path.parents if section.path else ()
    return {
        "id": section.id,
        "file": file,
        "part": str(section.part),
        "path_key": path_key(file, section.part),
        "fingerprint": content.fingerprint,
        "shape": content.shape and "{}x{}".format(*content.shape),
        "sketch": content.sketch,
        "stack_scale": None if content.scale == 1 else content.scale,
        # How far above the file the folder lies that was opened whole.
        "depth": next((n for n, each in enumerate(above, 1) if each in series.folders), None),
        "name": as_text(section.name),
        "stain": as_text(result.stain(section.id)),
        "found_stain": None if found == arrangement.stains.get(section.id) else found,
        "pinned": pins.get(section.id),
        "kept": section.id in arrangement.kept or None,
        "hand_mirrored": hand and hand.mirrored,
        "hand_angle": _rounded(hand.angle) if hand and hand.angle is not None else None,
    }


def _join_cells(result: Result, join: Join | None) -> dict[str, Any]:
    if join is None:
        return {}
    cells: dict[str, Any] = {"confirmed": join in result.arrangement.confirmed or None}
    if score := result.scores.get(join):
        cells |= {
            "doubtful": bool(result.is_doubtful(join)),
            "confidence": round(float(score.confidence), 4),
            "hint": score.hint,
        }
    if (error := result.fit_error(join)) is not None:
        cells |= {
            "fit_error": float(f"{error:.3g}"),
            "fit_unit": "um" if result.pixel_size else "px",
        }
    return cells


def _pose_cells(result: Result, section: SectionId) -> dict[str, Any]:
    if section not in result.poses:
        return {}
    pose = result.arrangement.orientation.inverse() @ result.poses[section]
    return {
        "mirrored": bool(pose.mirrored),
        "angle": _rounded(pose.angle),
        "shift_y": _rounded(pose.shift_y),
        "shift_x": _rounded(pose.shift_x),
        "scale": None if pose.scale == 1 else _rounded(pose.scale),
        "face_unsure": section in result.unsure_faces or None,
    }


def _series_cells(result: Result) -> dict[str, Any]:
    settings, orientation, run = result.settings, result.arrangement.orientation, result.run
    cells = {
        "all_mirrored": orientation.mirrored or None,
        "all_angle": _rounded(orientation.angle) or None,
        "aligned": settings.aligned or None,
        "elastic": settings.warped or None,
        "stiffness": None if settings.stiffness == 1 else _rounded(settings.stiffness),
        "pixel_size": settings.pixel_size,
        "thickness": settings.thickness or result.series.spacing,
        "interval": settings.interval if settings.interval != 1 else None,
        "channel": as_text(result.channel_name),
        "labels": settings.labels,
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
