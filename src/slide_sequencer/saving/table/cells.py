"""The cells of a table, as spreadsheets write them and as they must be written for them."""

import csv
import io
import locale
import math
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import parse_qsl

import numpy as np

from slide_sequencer.model import InputError
from slide_sequencer.saving.bounds import MOST

#: A spreadsheet takes a cell that starts with one of these for a formula or a quotation.
NOT_TEXT = ("=", "+", "-", "@", "'", "\t", "\r")
#: It takes such a text for a number or a date, and saves it in another spelling.
NUMBER_LIKE = re.compile(r"(?![1-9]\d{0,9}$)[.,]?\d[-+\d\s.,:/%eE]*")
#: A spreadsheet writes its truth values in its own language.
TRUE = {"true", "yes", "y", "x", "1", "wahr", "vrai", "verdadero", "vero", "waar", "verdadeiro"}
FALSE = {"false", "no", "n", "", "0", "falsch", "faux", "falso", "onwaar"}
#: R writes this into every empty cell.
MISSING = "NA"
#: Spreadsheets save in Unicode, or in the code page of the computer that they run on.
ENCODINGS = ["utf_8", "utf_16", locale.getencoding(), "cp1252"]
#: Where the decimal mark is a comma, a number with fewer passes for thousands or for a date.
DECIMALS = 6


def as_text(text: str) -> str:
    """Mark a cell so that a spreadsheet keeps it as text; `Row.text` takes the mark off."""
    return f"'{text}" if _needs_mark(text) else text


def _needs_mark(text: str) -> bool:
    return text.startswith(NOT_TEXT) or text == MISSING or bool(NUMBER_LIKE.fullmatch(text))


def spelled(value: object) -> str:
    """Return the text of a cell. A byte of a file name that is not UTF-8 is ``<U+DCB5>``."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        digits = np.format_float_positional(value, min_digits=DECIMALS)
        return str(int(value)) if value.is_integer() else digits
    text = "" if value is None else str(value)
    return re.sub("[\ud800-\udfff]", lambda match: f"<U+{ord(match[0]):X}>", text)


def csv_text(rows: Iterable[Iterable[str]], delimiter: str = ",") -> str:
    """Return the text of a table."""
    csv.writer(stream := io.StringIO(), delimiter=delimiter).writerows(rows)
    text = stream.getvalue()
    # Without a byte-order mark, Excel takes UTF-8 for the local code page and garbles names.
    return text if text.isascii() else f"\ufeff{text}"


@dataclass(frozen=True, eq=False)
class Row:
    """One row by column name, with its `number` as a spreadsheet shows it.

    Attributes
    ----------
    written
        What the program wrote in the row, which tells the user's edits from a spreadsheet's.
    """

    path: Path
    number: int
    cells: dict[str, str]
    written: dict[str, str]
    delimiter: str

    def error(self, problem: str) -> InputError:
        """Return an error that names this row."""
        return InputError(f"{self.path.name}, row {self.number}: {problem}")

    def as_written(self) -> "Row":
        """Return a row whose cells are what was written."""
        return Row(self.path, self.number, self.written, {}, ";")

    def is_edited(self, column: str, tolerance: float = 0) -> bool:
        """Whether a number is known to differ from the one that was written."""
        if column not in self.written:
            return False
        now, before = self.value(column), self.as_written().value(column)
        return now != before if now is None or before is None else abs(now - before) > tolerance

    def text(self, column: str) -> str:
        """Return a cell's text; empty if there is no such column."""
        text = self.cells.get(column, "")
        if text == MISSING:
            return ""
        if "<U+D" in text:
            text = re.sub(r"<U\+(DC[89A-F][0-9A-F])>", lambda match: chr(int(match[1], 16)), text)
        return text.removeprefix("'") if _needs_mark(text[1:]) else text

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

    def value(self, column: str, low: float = -MOST, high: float = MOST) -> float | None:
        """Return a cell's number, with a decimal point or comma; None if it is empty.

        One that only a spreadsheet has changed is returned as it was written.
        """
        text, written = self.text(column), self.written.get(column, "")
        if not text:
            return None
        if text != written and _is_respelled(text, written):
            text = written
        if self.delimiter != ";" and re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", text):
            raise self.error(f"{column} is '{text}', which can be read two ways. Use no comma.")
        value = _number(re.sub(r"\s*[µμu]m$", "", text))
        if not low <= value <= high:
            bounds = "" if math.isnan(value) else f" from {low:.10g} to {high:.10g}"
            raise self.error(f"{column} is '{text}'; it must be a number{bounds}.")
        return value

    def whole(self, column: str, low: int, high: float = MOST) -> int | None:
        """Return a cell's whole number; None if it is empty."""
        value = self.value(column, low, high)
        if value is not None and not value.is_integer():
            raise self.error(f"{column} is '{self.text(column)}'; it must be a whole number.")
        return None if value is None else int(value)


def _number(text: str) -> float:
    try:
        return float(text.replace(",", ".").replace("−", "-"))
    except ValueError:
        return math.nan


def _is_respelled(text: str, written: str) -> bool:
    """Whether a cell holds the written number cut short, or with its point taken for thousands."""
    number, value = _number(written), _number(text)
    if math.isclose(value, number, rel_tol=1e-6, abs_tol=0):
        return True
    decimals = written.partition(".")[2]
    # Another spreadsheet may have dropped the last zeros before.
    counts = [count for count in (len(decimals), len(decimals.rstrip("0"))) if count >= 3]
    value = value if "E" in text else _number(re.sub(r"[.,'’\s](?=\d{3})", "", text))
    tolerance = 0.01 if "E" in text else 1e-9
    return any(math.isclose(value, number * 10.0 ** min(n, 99), rel_tol=tolerance) for n in counts)


@dataclass(frozen=True)
class Cells:
    """A table as it was read.

    Attributes
    ----------
    lines
        Those that are not blank, by their number in a spreadsheet, each as long as the `header`.
    """

    path: Path
    header_number: int
    header: list[str]
    lines: dict[int, list[str]]
    delimiter: str

    def rows(self, only: Collection[str] | None = None) -> list[Row]:
        """Return the rows with all columns or `only` some, which must differ in their names."""
        names = list(map(column_name, self.header))
        wanted = [(name, i) for i, name in enumerate(names) if only is None or name in only]
        if repeated := [name for name, _ in wanted if name and names.count(name) > 1]:
            raise InputError(
                f"{self.path.name}, row {self.header_number}: "
                f"two columns are named '{repeated[0]}'."
            )
        return [
            Row(self.path, number, named, _written(named) if only is None else {}, self.delimiter)
            for number, line in self.lines.items()
            for named in [{name: line[index].strip() for name, index in wanted}]
        ]


def column_name(cell: str) -> str:
    """Return the name by which a column is known, however its header is spelt."""
    return re.sub(r"[\s-]+", "_", cell.strip().casefold())


def read_rows(path: Path, key: str) -> list[Row]:
    """Return the rows of an order table, as `read_cells` finds them."""
    return read_cells(path, key, "an order table").rows()


def read_cells(path: Path, key: str, kind: str) -> Cells:
    """Read the table that starts at the first row with the column `key`.

    Raises
    ------
    InputError
        If the file cannot be read or has no such column, and so is not of this `kind`.
    """
    from charset_normalizer import from_bytes

    try:
        text = str(from_bytes(path.read_bytes(), cp_isolation=ENCODINGS, threshold=1).best() or "")
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    for delimiter in ",;\t":
        # A quote that is never closed takes in all that follows, and so this last line too.
        stream = io.StringIO(f"{text}\nend", newline="")
        try:
            *lines, last = csv.reader(stream, delimiter=delimiter, skipinitialspace=True)
        except csv.Error:
            continue
        for number, header in enumerate(lines, 1):
            if key in map(column_name, header):
                if last != ["end"]:
                    raise InputError(f"{path.name}, row {len(lines) + 1}: a quote is not closed.")
                below = dict(_filled(path, len(header), lines[number:], number + 1, delimiter))
                return Cells(path, number, header, below, delimiter)
    raise InputError(f"{path.name} is not {kind}: it must be CSV, with a column named '{key}'.")


def _filled(
    path: Path, width: int, lines: list[list[str]], first: int, delimiter: str
) -> Iterator[tuple[int, list[str]]]:
    for number, line in enumerate(lines, first):
        if any(map(str.strip, line[width:])):
            raise InputError(
                f"{path.name}, row {number}: it has more cells than the header. "
                f"Quote text with '{delimiter}'."
            )
        if any(map(str.strip, line)):
            yield number, line[:width] + [""] * (width - len(line))


def _written(cells: dict[str, str]) -> dict[str, str]:
    """Unpack ``as_written``. Tables of version 0.1.0 have a column for each of two values."""
    columns = {name[8:]: cell for name, cell in cells.items() if name.startswith("written_")}
    return columns | dict(parse_qsl(cells.get("as_written", ""), keep_blank_values=True))
