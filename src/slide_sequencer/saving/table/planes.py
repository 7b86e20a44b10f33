"""Which rows of an edited table are planes, in what order, and where the gaps lie."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from slide_sequencer.saving.table.cells import Row

STATUSES = ("placed", "set-aside", "gap")


class Planes(NamedTuple):
    """The rows as the user has arranged them.

    Attributes
    ----------
    placed, aside
        The rows of the sections in the stack, in order, and those of the others.
    places
        Each plane: a row of `placed`, a row of `aside` for the gap that it left, or None.
    deleted
        How many of the gaps stand for rows that were deleted.
    """

    placed: list[Row]
    aside: list[Row]
    places: list[Row | None]
    deleted: int

    def joins(self) -> Iterator[tuple[Row, Row]]:
        """Yield the neighbours that were written as such, first the row that describes them."""
        serials = {row: _serial(row) for row in self.placed}
        if "serial" not in self.placed[0].cells:  # The rows as they lie tell which were neighbours.
            serials = {row: n for n, row in enumerate(sorted(serials, key=lambda r: r.number), 1)}
        for a, b in pairwise(self.placed):
            if serials[a] and serials[b] and abs(serials[a] - serials[b]) == 1:
                yield (a, b) if serials[a] < serials[b] else (b, a)


def find_planes(rows: list[Row]) -> Planes:
    """Order the rows by position, with a gap for each section that has left the stack.

    Raises
    ------
    InputError
        If a position is missing or repeated.
    """
    numbered = any("position" in row.cells for row in rows)
    given = ((row, row.value("position") if numbered else row.number) for row in rows)
    at = {row: position for row, position in given if position is not None}
    sections = [row for row in rows if _is_section(row)]
    # The row of a gap knows the section whose place it keeps, which fills it when it is placed.
    by_key = {row.written.get("path_key"): row for row in sections if not _serial(row)}
    gaps = {
        row: by_key.get(row.written.get("gap_of", ""))
        for row in at
        if not row.text("file") and _status(row) != "set-aside"
    }
    for gap, owner in gaps.items():
        if owner and _status(owner) == "placed":
            at.setdefault(owner, at[gap])

    planes: dict[Row, Row | None] = {row: row for row in sections if _is_placed(row, row in at)}
    placed, aside = sorted(planes, key=at.__getitem__), [r for r in sections if r not in planes]
    copies = _duplicates(placed, aside)
    gaps |= {
        row: row
        for row in aside
        if row in at and (_status(row) == "gap" or (numbered and not _is_duplicate(row, copies)))
    }
    filled = {at[row] for row in placed if not _serial(row)}
    planes |= {g: owner for g, owner in gaps.items() if owner not in planes and at[g] not in filled}
    order = sorted(planes, key=lambda row: (at[row], row.number))
    for before, row in pairwise(order):
        if at[before] == at[row]:
            raise row.error(
                f"position {row.text('position')} is also that of row {before.number}. "
                "Use a number in between, such as 2.5."
            )

    places = [planes[row] for row in order]
    unplaced = {_serial(row): row for row in aside if row not in at}
    left = list(_gaps_left(order, at, unplaced, copies | set(map(_serial, at))))
    for boundary, run in sorted(left, key=lambda gap: -gap[0]):
        places[boundary:boundary] = run
    return Planes(placed, aside, places, sum(run.count(None) for _, run in left))


def is_brought_back(row: Row) -> bool:
    """Whether a row in the stack was written as set aside."""
    written_aside = _status(row) == "set-aside" or row.written.get("status") == "set-aside"
    return written_aside and "position" in row.cells and not _serial(row)


def _status(row: Row) -> str:
    return row.choice("status", STATUSES)


def _serial(row: Row) -> int:
    """Return a row's place among the sections of the stack as it was written, from 1; else 0."""
    return row.whole("serial", 1) or 0


def _is_section(row: Row) -> bool:
    if not row.text("file") and (_status(row) or (row.text("name") and "placed")) == "placed":
        raise row.error(
            "the section has no file. Set its status to gap if it is lost. "
            "A table of arrays or layers cannot be opened again."
        )
    return bool(row.text("file"))


def _is_placed(row: Row, has_position: bool) -> bool:
    """Where a section's position and status disagree, the edited one counts."""
    status = _status(row)
    if not has_position:
        if status == "placed" and "serial" in row.cells and not _serial(row):
            raise row.error(f"{row.text('file')} is placed, but has no position.")
        return False
    if status == "gap":
        return row.written.get("status") == "gap"
    return status != "set-aside" or is_brought_back(row)


def _duplicates(placed: list[Row], aside: list[Row]) -> set[int]:
    """Return the serials of the sections whose plane another one stands for."""
    rows, staying = [*placed, *aside], set(map(_serial, placed))
    seconds = {_serial(row) + 1 for row in rows if row.text("hint").casefold() == "duplicate"}
    seconds |= {_serial(row) for row in rows if row.written.get("hint_before") == "duplicate"}
    said = {_serial(row) for row in aside if _is_duplicate(row, set())}
    return (said | seconds | {serial - 1 for serial in seconds & staying}) - {0}


def _is_duplicate(row: Row, serials: set[int]) -> bool:
    return _serial(row) in serials or "duplicate" in row.text("reason").casefold()


def _gaps_left(
    order: list[Row], at: dict[Row, float], unplaced: dict[int, Row], no_gap: set[int]
) -> Iterator[tuple[int, list[Row | None]]]:
    """Yield a boundary in `order` with its gaps, for each run of rows that lost their position.

    The gaps lie beside a former neighbour, if possible one that has not moved. New rows there
    take their place. Deleted rows leave gaps only where the positions still have room for them.
    """
    index = {row: index for index, row in enumerate(order)}
    stayed = sorted(filter(_serial, order), key=_serial)
    backwards = 2 * sum(at[a] > at[b] for a, b in pairwise(stayed)) >= len(stayed)
    for low, high in pairwise([None, *stayed, None]):
        start = _serial(low) if low else 0
        stop = _serial(high) if high else max(unplaced, default=0) + 1
        has_room = low and high and abs(at[high] - at[low]) >= stop - start
        gone = (serial for serial in range(start + 1, stop) if serial not in no_gap)
        run = [unplaced.get(serial) for serial in gone if serial in unplaced or has_room]
        moved = low is None or (high and low.is_edited("position") > high.is_edited("position"))
        anchor = high if moved else low
        if anchor and run:
            step = 1 if bool(moved) == backwards else -1
            beyond = order[index[anchor] + step :: step] if index[anchor] + step >= 0 else []
            for row in beyond:
                if _serial(row) or not run:
                    break
                run = run[bool(row.text("file")) :]
            yield index[anchor] + (step > 0), run[::-1] if backwards else run
