"""The cells of a table, as spreadsheets write them and as they must be written for them."""

import csv
import io
import locale
import math
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from slide_sequencer.model import InputError

#: A spreadsheet takes a cell that starts with one of these for a formula or a quotation.
NOT_TEXT = ("=", "+", "-", "@", "'", "\t", "\r")
#: A spreadsheet writes its truth values in its own language.
TRUE = {"true", "yes", "y", "x", "1", "wahr", "vrai", "verdadero", "vero", "waar", "verdadeiro"}
FALSE = {"false", "no", "n", "", "0", "falsch", "faux", "falso", "onwaar"}
#: What spreadsheets save in, where they write no byte-order mark.
ENCODINGS = ("utf-8", locale.getencoding(), "cp1252")


def as_text(text: str) -> str:
    """Mark a cell so that a spreadsheet keeps it as text; `Row.text` takes the mark off."""
    return f"'{text}" if text.startswith(NOT_TEXT) else text


@dataclass(frozen=True)
class Row:
    """One row by column name, with its `number` as a spreadsheet shows it."""

    path: Path
    number: int
    cells: dict[str, str]
    delimiter: str

    def error(self, problem: str) -> InputError:
        """Return an error that names this row."""
        return InputError(f"{self.path.name}, row {self.number}: {problem}")

    def text(self, column: str) -> str:
        """Return a cell's text; empty if there is no such column."""
        text = self.cells.get(column, "")
        return text.removeprefix("'") if text[1:].startswith(NOT_TEXT) else text

    def truth(self, column: str) -> bool:
        """Return a cell's truth value; an empty cell is false."""
        word = self.text(column).casefold()
        if word not in TRUE | FALSE:
            raise self.error(f"{column} is '{self.text(column)}'; it must be true or false.")
        return word in TRUE

    def choice(self, column: str, choices: Collection[str]) -> str:
        """Return one of some lower-case words, or nothing for an empty cell."""
        word = re.sub(r"[\s_]+", "-", self.text(column).casefold())
        if word and word not in choices:
            raise self.error(f"{column} is '{self.text(column)}'; use one of {', '.join(choices)}.")
        return word

    def value(self, column: str, low: float = -1e7, high: float = 1e7) -> float | None:
        """Return a cell's number, with a decimal point or comma; None if it is empty."""
        text = self.text(column)
        if not text:
            return None
        if self.delimiter != ";" and re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", text):
            raise self.error(f"{column} is '{text}', which can be read two ways. Use no comma.")
        try:
            value = float(text.replace(",", ".").replace("−", "-"))
        except ValueError:
            value = math.nan
        if not low <= value <= high:
            raise self.error(
                f"{column} is '{text}'; it must be a number from {low:.10g} to {high:.10g}."
            )
        return value

    def whole(self, column: str, low: int, high: float = 1e7) -> int | None:
        """Return a cell's whole number; None if it is empty."""
        value = self.value(column, low, high)
        if value is not None and not value.is_integer():
            raise self.error(f"{column} is '{self.text(column)}'; it must be a whole number.")
        return None if value is None else int(value)


def read_rows(path: Path, key: str) -> list[Row]:
    """Return the rows that are not blank, below the first row that has the column `key`.

    Raises
    ------
    InputError
        If the file cannot be read or has no such column.
    """
    from bs4 import UnicodeDammit

    try:
        text = UnicodeDammit(path.read_bytes(), user_encodings=ENCODINGS).unicode_markup
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    for delimiter in ",;\t":
        try:
            lines = list(
                csv.reader(
                    io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True
                )
            )
        except csv.Error:
            continue
        for number, line in enumerate(lines, 1):
            header = [re.sub(r"[\s-]+", "_", cell.strip().casefold()) for cell in line]
            if key in header:
                return _rows(path, header, lines[number:], number + 1, delimiter)
    raise InputError(
        f"{path.name} is not an order table: it must be CSV, with a column named '{key}'."
    )


def _rows(
    path: Path, header: list[str], lines: list[list[str]], first: int, delimiter: str
) -> list[Row]:
    if repeated := [name for name in header if name and header.count(name) > 1]:
        raise InputError(f"{path.name}, row {first - 1}: two columns are named '{repeated[0]}'.")
    rows = []
    for number, line in enumerate(lines, first):
        cells = [cell.strip() for cell in line] + [""] * (len(header) - len(line))
        row = Row(path, number, dict(zip(header, cells, strict=False)), delimiter)
        if any(cells[len(header) :]):
            raise row.error(f"it has more cells than the header. Quote text with '{delimiter}'.")
        if any(cells):
            rows.append(row)
    return rows
