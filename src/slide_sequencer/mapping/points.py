"""Tables of points, with the columns ``file``, ``x`` and ``y``."""

import math
import re
from collections import defaultdict
from dataclasses import replace
from operator import itemgetter
from pathlib import Path

import numpy as np

from slide_sequencer.mapping.coordinates import FileMap, holds
from slide_sequencer.mapping.finding import Finder, Unmatched, part_text, under
from slide_sequencer.mapping.remarks import Remarks
from slide_sequencer.model import Array, InputError, Part, Result, Section
from slide_sequencer.saving.paths import reference_to, root_of
from slide_sequencer.saving.table.cells import (
    Row,
    as_text,
    column_name,
    csv_text,
    read_cells,
    spelled,
)
from slide_sequencer.stack import Stack

#: How spreadsheets, R and pandas write a value that is missing.
MISSING = {"", "na", "n/a", "#n/a", "nan"}
#: Coordinates are written to a ten-thousandth of a pixel or micrometre.
DECIMALS = 4
#: Numbers that can be read in only one way, between commas or tabs and between semicolons.
PLAIN = re.compile(r"-?[0-9]{1,7}(\.[0-9]+)?"), re.compile(r"-?[0-9]{1,7}([.,][0-9]+)?")
READ = ("file", "part", "position", "x", "y")


class PointTable:
    """A table of points, each matched with its section of a result.

    Parameters
    ----------
    inverse
        Whether the points are in the stack. Their ``position`` can then stand for the ``file``.

    Attributes
    ----------
    header, lines
        The cells as they were read.
    remarks
        Names the rows that have no place in the stack.

    Raises
    ------
    InputError
        If the table cannot be read, or none of its rows has a place.
    """

    def __init__(self, path: Path, result: Result, *, inverse: bool = False) -> None:
        cells = read_cells(path, "x", "a table of points")
        self.files, self.inverse, self.remarks = [path], inverse, Remarks("row")
        self.header, self.lines = cells.header, list(cells.lines.values())
        self._cells, self._numbers = cells, list(cells.lines)
        replace(cells, lines={}).rows(READ)  # This refuses a column that is there twice.
        columns = set(map(column_name, self.header))
        for needed in (["y"], ["position", "file"] if inverse else ["file"]):
            if columns.isdisjoint(needed):
                raise InputError(f"{path.name} needs a column named {' or '.join(needed)}.")
        self._points = np.column_stack([self._coordinates("x"), self._coordinates("y")])
        self._finder = Finder(result)
        self._reasons = [""] * len(self.lines)
        self._on: dict[str, list[int]] = defaultdict(list)
        self._match()
        if self.lines and not self._on:
            raise self.remarks.failure(path.name)

    def mapped(self, stack: Stack) -> Array:
        """Return ``(rows, 3)`` of plane, x and y in the stack, or in the files if `inverse`.

        A row that has no place is not a number.
        """
        mapped = np.full((len(self.lines), 3), np.nan)
        for identity, indices in self._on.items():
            file_map = FileMap(stack.result.series.by_id[identity], stack.transform(identity))
            carry = file_map.inverse if self.inverse else file_map.forward
            mapped[indices, 0] = self._finder.planes[identity]
            mapped[indices, 1:] = carry(self._points[indices])
        return mapped

    def texts(self, stack: Stack, out: Path) -> dict[Path, str]:
        """Return the table to be written to `out`, with the points mapped."""
        planes, x, y = self.mapped(stack).T
        added = {"position": _cells(planes + 1)}
        if self.inverse:
            added |= self._sources(stack.result)
        else:
            if size := stack.pixel_size:
                added |= {"x_um": _cells(x * size), "y_um": _cells(y * size)}
            if stack.spacing:
                added["z_um"] = _cells(planes * stack.spacing)
        if any(self._reasons):
            added["not_mapped"] = list(map(as_text, self._reasons))

        header, names = list(self.header), list(map(column_name, self.header))
        columns = [[line[index] for line in self.lines] for index in range(len(header))]
        columns[names.index("x")], columns[names.index("y")] = _cells(x), _cells(y)
        for name, cells in added.items():
            for index in (index for index, own in enumerate(names) if own == name):
                if self.inverse and name in READ:  # Only its empty cells are filled in.
                    columns[index] = [a or b for a, b in zip(columns[index], cells, strict=True)]
                    break
                if all(map(_agree, columns[index], cells)):
                    columns[index] = cells
                    break
                while column_name(header[index]) in names:
                    header[index] = f"{header[index].strip()}_original"
            else:
                header.append(name)
                columns.append(cells)

        delimiter = "," if out.suffix.lower() == ".csv" else "\t"
        return {out: csv_text([header, *zip(*columns, strict=True)], delimiter)}

    def _column(self, name: str) -> list[str]:
        names = list(map(column_name, self.header))
        if name not in names:
            return [""] * len(self.lines)
        return list(map(itemgetter(names.index(name)), self.lines))

    def _row(self, index: int) -> Row:
        """Return a row to be read with all care, which is too slow for a million of them."""
        return replace(self._cells, lines={self._numbers[index]: self.lines[index]}).rows(READ)[0]

    def _coordinates(self, name: str) -> Array:
        plain = PLAIN[self._cells.delimiter == ";"].fullmatch
        return np.array(
            [
                float(text.replace(",", ".")) if plain(text) else _coordinate(self._row(i), name)
                for i, text in enumerate(self._column(name))
            ]
        )

    def _match(self) -> None:
        groups = defaultdict(list)
        keys = map(self._column, ["file", "part", *["position"] * self.inverse])
        for index, key in enumerate(zip(*keys, strict=True)):
            groups[key].append(index)
        for indices in groups.values():
            row = self._row(indices[0])
            file, position = row.text("file"), row.text("position") if self.inverse else ""
            name = file or (f"position {position}" if position else "a row")
            try:
                found = self._sections(row, indices)
            except Unmatched as why:
                self._leave(name, why, indices)
                continue
            blank = np.isnan(self._points[indices]).any(axis=1).tolist()
            for index, section, is_blank in zip(indices, found, blank, strict=True):
                try:
                    if is_blank:
                        raise Unmatched("has a row without x and y")
                    self._on[self._finder.placed(section).id].append(index)
                except Unmatched as why:
                    self._leave(name, why, [index])
            if found[0] and not (self.inverse or found[0].part.xywh):
                points = np.nan_to_num(self._points[indices])
                if not holds(found[0], points, margin=1).all():
                    self.remarks.beyond(name)

    def _sections(self, row: Row, indices: list[int]) -> list[Section | None]:
        """Return the section of each of some rows that name the same image."""
        file, part = row.text("file"), Part.parse(row.text("part"))
        if self.inverse and (position := row.whole("position", -(10**7))) is not None:
            section = self._finder.at(position - 1)
            if file and section not in self._finder.on_image(file, part, row.path.parent):
                raise Unmatched(f"is not at position {position}, where {section.name} is")
            return [section] * len(indices)
        sections = self._finder.on_image(file, part, row.path.parent)
        if len(sections) == 1 and (self.inverse or part.xywh):
            return [sections[0]] * len(indices)
        if self.inverse:
            raise Unmatched("holds several sections, and needs a position")
        return under(sections, self._points[indices])

    def _leave(self, name: str, why: Unmatched, indices: list[int]) -> None:
        self.remarks.unmapped(name, why, *(self._numbers[index] for index in indices))
        for index in indices:
            self._reasons[index] = f"{name} {why}"

    def _sources(self, result: Result) -> dict[str, list[str]]:
        """Return the columns that say in which file each point now lies."""
        files, parts = [""] * len(self.lines), [""] * len(self.lines)
        root = root_of(result.series)
        for identity, indices in self._on.items():
            section = result.series.by_id[identity]
            name = section.name
            if section.path:
                name = reference_to(section.path, root.resolve()) if root else str(section.path)
            file, part = spelled(as_text(name)), part_text(section)
            for index in indices:
                files[index], parts[index] = file, part
        return {"file": files} | ({"part": parts} if any(parts) else {})


def _coordinate(row: Row, column: str) -> float:
    text = row.text(column)
    if text.casefold() in MISSING:
        return math.nan
    if text.endswith("m"):
        raise row.error(f"{column} is '{text}'; it must be in pixels, without a unit.")
    return row.value(column) or 0.0


def _cells(values: Array) -> list[str]:
    """Spell numbers as the order table does, with too many decimals to pass for thousands."""
    rounded = (values.round(DECIMALS) + 0.0).tolist()  # no negative zero
    return [f"{value:f}".removesuffix(".000000").removesuffix("nan") for value in rounded]


def _agree(old: str, new: str) -> bool:
    """Whether nothing is lost if a cell is replaced."""
    try:
        return old.strip() in ("", new) or math.isclose(float(old), float(new), abs_tol=0.01)
    except ValueError:
        return False
