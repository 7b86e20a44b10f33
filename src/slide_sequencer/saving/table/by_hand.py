"""The table's cells for placements, landmarks and the reference.

The columns only say that a section has them. Their values are in ``as_written``.
"""

import json
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from slide_sequencer.model import Landmark, Placement, Pose, Reference, SectionId
from slide_sequencer.saving.by_hand import ByHand
from slide_sequencer.saving.table.cells import Row

COLUMNS = "hand_placed", "landmarks", "locked"


def by_hand_cells(everything: ByHand, key: str) -> dict[str, Any]:
    """Return the cells of the section that goes by `key`. A landmark is in its first's row."""
    placement, locked = everything.placements.get(key), everything.reference
    own = ByHand(
        {key: placement} if placement else {},
        tuple(each for each in everything.landmarks if each.sections[0] == key),
        locked if locked and locked.section == key else None,
    )
    values = json.dumps(asdict(own), separators=(",", ":")) if own else None
    present = (bool(each) or None for each in vars(own).values())
    return dict(zip(COLUMNS, present, strict=True), by_hand=values)


def read_by_hand(ids: Mapping[Row, SectionId], typed: Mapping[Row, Pose], zoom: float) -> ByHand:
    """Return what was written, but for that whose cell was emptied, and a lock that was typed.

    Parameters
    ----------
    typed
        The poses of the rows whose pose or lock was edited, which overrule those written.
    zoom
        How many stack pixels now stand for one of the table.

    Raises
    ------
    InputError
        If the values are damaged, or several sections are locked.
    """
    placements: dict[str, Placement] = {}
    landmarks: list[Landmark] = []
    reference, names = None, {}
    for row, section in ids.items():
        own, key = _written(row), row.written.get("path_key", "")
        key = key if key and key not in names else f"row {row.number}"
        names[key] = section
        if row.truth("hand_placed") and (row not in typed or is_changed(row, "locked")):
            placements |= own.placements
        landmarks += own.landmarks if row.truth("landmarks") else ()
        if row.truth("locked"):
            if reference:
                raise row.error("another section is locked too, and only one can be.")
            reference = Reference(key, typed[row]) if row in typed else own.reference
    return ByHand(placements, tuple(landmarks), reference).renamed(names, zoom)


def is_changed(row: Row, column: str) -> bool:
    """Whether one of the `COLUMNS` was edited."""
    return row.truth(column) != row.as_written().truth(column)


def _written(row: Row) -> ByHand:
    if "by_hand" not in row.written:
        return ByHand()
    from pydantic import TypeAdapter, ValidationError

    try:
        own = TypeAdapter(ByHand).validate_json(row.written["by_hand"])
    except ValidationError:
        own = None
    if own is None or not own.is_whole():
        raise row.error("as_written is damaged. Empty it to do without this row's hand alignment.")
    return own
