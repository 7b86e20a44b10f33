"""Read an order table back, also after the user has edited it."""

import json
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeVar, cast
from urllib.parse import parse_qsl

from slide_sequencer.model import (
    Arrangement,
    HandPose,
    InputError,
    Inputs,
    JoinScore,
    Pose,
    Result,
    Run,
    Series,
    Settings,
    Work,
    join_of,
)
from slide_sequencer.model.edits import with_order
from slide_sequencer.model.result import STIFFNESS_RANGE
from slide_sequencer.saving.bounds import SCALES, SIZES
from slide_sequencer.saving.table import by_hand
from slide_sequencer.saving.table.cells import Row, read_rows, spelled
from slide_sequencer.saving.table.planes import find_planes, is_brought_back
from slide_sequencer.saving.table.sections import open_sections, with_their_files

T = TypeVar("T")

#: Degrees by which a spreadsheet's number format can change an angle.
ROUNDING = 0.5


def read_table(path: Path, *, series: Series | None = None, work: Work | None = None) -> Result:
    """Open the sections that an order table lists, as it arranges them.

    Only the column ``file`` is needed. Where there is a column ``position``, it decides the
    order. What the table says of a join is dropped if the two are no longer neighbours. After an
    edit that bears on the alignment, the result has no poses and `Result.is_stale`.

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
    rows = with_their_files(read_rows(path, "file"))
    planes = find_planes(rows)
    found, ids = open_sections(path, planes.placed, planes.aside, series, work)
    placed, aside = ([row for row in some if row in ids] for some in (planes.placed, planes.aside))
    if not placed:
        raise InputError(f"{path.name} puts no section in the stack.")

    joins = {join_of(ids[a], ids[b]): a for a, b in planes.joins() if a in ids and b in ids}
    orientation = Pose(
        _shared(rows, "all_angle", Row.value) or 0.0, bool(_shared(rows, "all_mirrored", Row.truth))
    )
    intact = len(joins) == len(placed) - 1
    # A pin holds while its section is at that end, or the whole series was reversed.
    first, last = (
        ids[row] if pin == end or (pin and intact and len(placed) > 1) else None
        for row, end in ((placed[0], "first"), (placed[-1], "last"))
        for pin in [row.choice("pinned", ("first", "last"))]
    )
    stains = {s: stain for row, s in ids.items() if (stain := row.as_written().text("found_stain"))}
    shown = {section: row.text("stain") for row, section in ids.items()}
    arrangement = Arrangement(
        order=(),
        aside={ids[row]: row.text("reason") or "Set aside in the table" for row in aside}
        | dict.fromkeys(found.new, "Not in the table"),
        kept=frozenset(ids[row] for row in placed if row.truth("kept") or is_brought_back(row)),
        confirmed=frozenset(join for join, row in joins.items() if row.truth("confirmed")),
        first=first,
        last=last,
        hand_poses={section: hand for row, section in ids.items() if (hand := _hand_pose(row))},
        orientation=orientation,
        stains={s: stain for s, stain in shown.items() if stain not in ("", stains.get(s))},
    )
    typed = {r: _pose(r) for r in ids if any(_pose_edits(r)) or _is_newly_locked(r)}
    same = {row: section for row, section in ids.items() if section not in found.changed}
    arrangement = by_hand.read_by_hand(same, typed, found.zoom).into(arrangement)
    measured = any(row.text("shift_x") or row.text("confidence") for row in rows)
    stale = measured and (not intact or any(map(_is_realigned, placed)))
    posed = [row for row in placed if row.text("shift_x") and not stale]
    settings = _settings(rows, found.series, found.zoom)
    notices = (*found.series.notices, *_notices(rows, planes.deleted))
    result = Result(
        replace(found.series, notices=notices),
        with_order(arrangement, (ids.get(row) if row else None for row in planes.places)),
        settings,
        scores={join: score for join, row in joins.items() if (score := _score(row))},
        poses={ids[row]: orientation @ _pose(row) for row in posed},
        unsure_faces=frozenset(ids[row] for row in posed if row.truth("face_unsure")),
        stains=stains,
        run=_run(rows),
        assessed_for=Inputs() if stale else None,
    )
    return found.fitted(result)


def _hand_pose(row: Row) -> HandPose | None:
    """Return the pose set by hand: in the widget, or by editing ``mirrored`` or ``angle``."""
    mirrored = row.truth("hand_mirrored") if row.text("hand_mirrored") else None
    angle = row.value("hand_angle")
    turned, flipped = _pose_edits(row)
    angle = row.value("angle") if turned else angle
    mirrored = row.truth("mirrored") if turned or flipped else mirrored
    return None if mirrored is None and angle is None else HandPose(bool(mirrored), angle)


def _pose_edits(row: Row) -> tuple[bool, bool]:
    """Return whether ``angle`` and ``mirrored`` were typed. A script's whole poses are not."""
    if row.text("shift_x") and not row.written:
        return False, False
    written, angle = row.as_written(), row.value("angle")
    # Without a pose, nothing has been rounded.
    rounding = ROUNDING if written.text("angle") else 0
    turned = angle is not None and abs(angle - (written.value("angle") or 0)) > rounding
    flipped = row.truth("mirrored") != written.truth("mirrored")
    return turned, flipped and bool(row.text("mirrored"))


def _is_newly_locked(row: Row) -> bool:
    return row.truth("locked") and by_hand.is_changed(row, "locked")


def _is_realigned(row: Row) -> bool:
    """Whether the user has edited a cell that scores and poses depend on."""
    if "fingerprint" not in row.written:  # Then only the poses tell how they were written.
        hand = _hand_pose(row)
        return any(_pose_edits(row)) or bool(hand and not _fits(hand, row))
    written = row.as_written()
    return (
        any(_pose_edits(row))
        or any(by_hand.is_changed(row, column) for column in by_hand.COLUMNS)
        or _hand_pose(row) != _hand_pose(replace(written, written=row.written))
        or any(row.text(name) not in ("", written.text(name)) for name in ("stain", "channel"))
    )


def _fits(hand: HandPose, row: Row) -> bool:
    pose = _pose(row)
    return hand.mirrored == pose.mirrored and hand.angle in (None, pose.angle)


def _notices(rows: list[Row], deleted: int) -> Iterator[str]:
    """Tell of calibration that is not as it was written, or not as it stands in the table."""
    for column in ("pixel_size", "thickness"):
        row = next((row for row in rows if row.text(column) and row.written.get(column)), None)
        if row is None:
            continue
        cell, value = row.text(column), row.value(column)
        if row.is_edited(column):
            before = row.as_written().value(column)
            yield f"In the table, {column} was changed from {before:g} to {value:g} µm."
        elif cell.isdecimal() and cell != spelled(value) and len(cell) < 7:
            yield (
                f"A spreadsheet has turned the {column} {value:g} into {cell}, and {value:g} is "
                f"used. If {cell} is meant, type {cell} µm."
            )
    if deleted:
        yield (
            f"Rows deleted from the table that leave a gap in the stack: {deleted}. "
            "To close the gaps, number the positions anew."
        )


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
    return Pose(angle, row.truth("mirrored"), shift_y, shift_x, row.value("scale", *SCALES) or 1.0)


def _settings(rows: list[Row], series: Series, zoom: float) -> Settings:
    def channel(row: Row, column: str) -> int:
        if (found := series.find_channel(row.text(column))) is None:
            names = ", ".join(each.name for each in series.channels)
            raise row.error(f"there is no channel {row.text(column)}. The channels are: {names}.")
        return found

    pixel_size = _shared(rows, "pixel_size", Row.value, *SIZES)
    as_written = any("pixel_size" in r.written and not r.is_edited("pixel_size") for r in rows)
    elastic = bool(_shared(rows, "elastic", Row.truth))
    return Settings(
        channel=_shared(rows, "channel", channel),
        thickness=_shared(rows, "thickness", Row.value, *SIZES),
        interval=_shared(rows, "interval", Row.whole, 1) or 1,
        pixel_size=pixel_size / zoom if pixel_size and as_written else pixel_size,
        aligned=elastic if (aligned := _shared(rows, "aligned", Row.truth)) is None else aligned,
        elastic=elastic,
        stiffness=_shared(rows, "stiffness", Row.value, *STIFFNESS_RANGE) or 1.0,
        labels=_shared(rows, "labels", Row.truth),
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
    except (ValueError, RecursionError):
        return text
