"""Read an order table back, also after the user has edited it."""

import json
import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path, PureWindowsPath
from typing import Any, TypeVar, cast
from urllib.parse import parse_qsl

from slide_sequencer.model import (
    Arrangement,
    HandPose,
    InputError,
    JoinScore,
    Part,
    Pose,
    Result,
    Run,
    Section,
    SectionId,
    Series,
    Settings,
    Work,
    join_of,
)
from slide_sequencer.readers import add_sections, reopen
from slide_sequencer.saving.cells import Row, read_rows
from slide_sequencer.saving.paths import referred_to

T = TypeVar("T")

STATUSES = ("placed", "set-aside", "gap")
#: Micrometres; the bounds only catch values that cannot be meant.
SIZES = 1e-6, 1e6
#: Degrees by which a spreadsheet's number format can change an angle.
ROUNDING = 0.5


def read_table(path: Path, *, series: Series | None = None, work: Work | None = None) -> Result:
    """Open the sections that an order table lists, as it arranges them.

    Only the column ``file`` is needed. Where there is a column ``position``, it decides the
    order. What the table says of a join is dropped if the two are no longer neighbours, and the
    aligned poses are dropped if any join is new.

    Parameters
    ----------
    series
        Images that are already open. The table may call one by any end of its path that no
        other has, such as its name.

    Raises
    ------
    InputError
        Naming the row that cannot be used.
    """
    rows = read_rows(path, "file")
    numbered = any("position" in row.cells for row in rows)
    positions = {row.number: row.value("position") if numbered else row.number for row in rows}
    stack = sorted(
        (row for row in rows if _in_stack(row, positions[row.number])),
        key=lambda row: cast(float, positions[row.number]),
    )
    for before, row in pairwise(stack):
        if positions[before.number] == positions[row.number]:
            raise row.error(
                f"position {row.text('position')} is also that of row {before.number}. "
                "Use a number in between, such as 2.5."
            )
    placed = [row for row in stack if row.text("file") and _status(row) != "gap"]
    if not placed:
        raise InputError(f"{path.name} puts no section in the stack.")
    numbers = {row.number for row in placed}
    aside = [row for row in rows if row.text("file") and row.number not in numbers]
    series, ids = _open_sections(path, placed, aside, series, work)

    joins = {join_of(ids[a.number], ids[b.number]): a for a, b in _unbroken_joins(placed)}
    orientation = Pose(
        _shared(rows, "all_angle", Row.value) or 0.0, bool(_shared(rows, "all_mirrored", Row.truth))
    )
    intact = len(joins) == len(placed) - 1
    # A pin holds while its section is at that end, or the whole series was reversed.
    first, last = (
        ids[row.number] if pin == end or (pin and intact and len(placed) > 1) else None
        for row, end in ((placed[0], "first"), (placed[-1], "last"))
        for pin in [row.choice("pinned", ("first", "last"))]
    )
    arrangement = Arrangement(
        order=tuple(ids[row.number] if row.number in numbers else None for row in stack),
        aside={ids[row.number]: row.text("reason") or "Set aside in the table" for row in aside},
        kept=frozenset(
            ids[row.number] for row in placed if row.truth("kept") or _brought_back(row)
        ),
        confirmed=frozenset(join for join, row in joins.items() if row.truth("confirmed")),
        first=first,
        last=last,
        hand_poses={ids[row.number]: h for row in (*placed, *aside) if (h := _hand_pose(row))},
        orientation=orientation,
    )
    posed = [row for row in placed if intact and row.text("shift_x")]
    return Result(
        series,
        arrangement,
        _settings(rows),
        scores={join: score for join, row in joins.items() if (score := _score(row))},
        poses={ids[row.number]: orientation @ _pose(row) for row in posed},
        unsure_faces=frozenset(ids[row.number] for row in posed if row.truth("face_unsure")),
        run=_run(rows),
    )


def _status(row: Row) -> str:
    return row.choice("status", STATUSES)


def _brought_back(row: Row) -> bool:
    """Whether a row that was written as set aside has been given a position."""
    return _status(row) == "set-aside" and "position" in row.cells and not row.text("serial")


def _in_stack(row: Row, position: float | None) -> bool:
    """Whether a row is a plane. Where its position and status disagree, the edited one counts."""
    status = _status(row)
    if not row.text("file"):
        if status == "placed" or (not status and row.text("name")):
            raise row.error(
                "the section has no file. Set its status to gap if it is lost. "
                "A table of arrays or layers cannot be opened again."
            )
        return position is not None and status != "set-aside"
    if position is None:
        if status == "placed" and "serial" in row.cells and not row.text("serial"):
            raise row.error(f"{row.text('file')} is placed, but has no position.")
        return False
    return status != "set-aside" or _brought_back(row)


def _open_sections(
    path: Path, placed: list[Row], aside: list[Row], known: Series | None, work: Work | None
) -> tuple[Series, dict[int, SectionId]]:
    """Return the series, and the section of each row number."""
    folder = path.resolve().parent
    by_ending: dict[tuple[str, ...], list[Section]] = {}
    for section in known.sections if known else ():
        names = section.path.parts if section.path else ()
        for start in range(len(names)):
            by_ending.setdefault(names[start:], []).append(section)
    references: dict[tuple[Path, Part], Row] = {}
    for row in (*placed, *aside):
        file, part = referred_to(row.text("file"), folder), Part.parse(row.text("part"))
        matches = by_ending.get(file.parts) or by_ending.get(
            PureWindowsPath(row.text("file")).parts, []
        )
        matches = [s for s in matches if s.part == part] or ([] if part else matches)
        if len(matches) == 1 and matches[0].path:
            file, part = matches[0].path, matches[0].part
        other = references.setdefault((file, part), row)
        if other is not row:
            raise row.error(f"{row.text('file')} is also listed in row {other.number}.")
    for (file, _), row in list(references.items())[: len(placed)]:
        if not os.path.exists(file):  # noqa: PTH110 (Path.exists raises on impossible names)
            raise row.error(
                f"there is no file {row.text('file')}. Files are looked for from {folder}."
            )
    series = reopen(references, work=work)
    for row, section in zip(placed, series.sections, strict=False):
        if section.problem:
            raise row.error(f"{row.text('file')} cannot be used: {section.problem}")
    rows = list(zip(references.values(), series.sections, strict=True))
    # Only splitting a slide gives names that the files do not tell.
    named = (
        replace(section, name=row.text("name") or section.name) if section.part.xywh else section
        for row, section in rows
    )
    # The table's own thickness counts, also where the user has emptied it.
    spacing = None if "thickness" in placed[0].cells else series.spacing
    series = add_sections(replace(series, sections=(), spacing=spacing), named)
    return series, {row.number: section.id for row, section in rows}


def _unbroken_joins(placed: list[Row]) -> Iterator[tuple[Row, Row]]:
    """Yield the neighbours that were written as such, with the row that describes them first."""
    if "serial" in placed[0].cells:
        serials = {row.number: row.whole("serial", 1) for row in placed}
    else:  # The rows as they lie tell which were neighbours.
        serials = {n: serial for serial, n in enumerate(sorted(row.number for row in placed))}
    for a, b in pairwise(placed):
        first, second = serials[a.number], serials[b.number]
        if first is not None and second is not None and abs(first - second) == 1:
            yield (a, b) if first < second else (b, a)


def _hand_pose(row: Row) -> HandPose | None:
    """Return the pose set by hand: in the widget, or by editing ``mirrored`` or ``angle``."""
    mirrored = row.truth("hand_mirrored") if row.text("hand_mirrored") else None
    angle = row.value("hand_angle")
    if "written_angle" in row.cells or not row.text("shift_x"):
        typed = row.value("angle")
        turned = typed is not None and abs(typed - (row.value("written_angle") or 0)) > ROUNDING
        flipped = row.text("mirrored") and row.truth("mirrored") != row.truth("written_mirrored")
        angle = typed if turned else angle
        mirrored = row.truth("mirrored") if turned or flipped else mirrored
    return None if mirrored is None and angle is None else HandPose(bool(mirrored), angle)


def _shared(
    rows: list[Row], column: str, parse: Callable[..., T | None], *limits: float
) -> T | None:
    """Return the one value of a column that holds for the whole series."""
    filled = [(row, parse(row, column, *limits)) for row in rows if row.text(column)]
    for (before, expected), (row, value) in pairwise(filled):
        if value != expected:
            raise row.error(
                f"{column} is {row.text(column)}, but {before.text(column)} in row "
                f"{before.number}. It holds for the whole series: give one value."
            )
    return filled[0][1] if filled else None


def _score(row: Row) -> JoinScore | None:
    confidence = row.value("confidence", 0, 1)
    if confidence is None:
        return None
    hint = cast(Any, row.choice("hint", ("gap", "duplicate")))
    return JoinScore(confidence, row.truth("doubtful"), hint)


def _pose(row: Row) -> Pose:
    angle, shift_y, shift_x = (row.value(name) or 0.0 for name in ("angle", "shift_y", "shift_x"))
    return Pose(angle, row.truth("mirrored"), shift_y, shift_x)


def _settings(rows: list[Row]) -> Settings:
    channel = _shared(rows, "channel", Row.whole, 1)
    return Settings(
        channel=None if channel is None else channel - 1,
        thickness=_shared(rows, "thickness", Row.value, *SIZES),
        interval=_shared(rows, "interval", Row.whole, 1) or 1,
        pixel_size=_shared(rows, "pixel_size", Row.value, *SIZES),
        aligned=bool(_shared(rows, "aligned", Row.truth)),
    )


def _run(rows: list[Row]) -> Run | None:
    solver = _shared(rows, "solver", Row.text)
    if solver is None:
        return None
    parameters = parse_qsl(_shared(rows, "parameters", Row.text) or "")
    return Run(
        solver,
        {name: _parameter(value) for name, value in parameters},
        _shared(rows, "seed", Row.whole, 0, 2**53) or 0,
        bool(_shared(rows, "from_current", Row.truth)),
    )


def _parameter(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text
