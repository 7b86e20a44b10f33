"""What became of each series of a study, in words and as a table."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from slide_sequencer.model import InputError, Result, Settings
from slide_sequencer.saving.atomic import atomic, write_text
from slide_sequencer.saving.keeping import keep
from slide_sequencer.saving.permissions import access_to, restrict
from slide_sequencer.saving.table.cells import as_text, csv_text, read_cells, spelled

COLUMNS = ["series", "state", "sections", "doubtful", "set_aside", "work", "notes"]

State = Literal["not ordered", "ordered", "exported", "kept", "no images", "failed"]


@dataclass(frozen=True)
class Outcome:
    """The state of one series. It holds no pixels.

    Attributes
    ----------
    state
        ``kept`` means that the work had been done before, and was left as it is.
    path
        Its table or project file, or its export.
    sections, doubtful, set_aside
        The sections in its stack, its doubtful joins and its other sections; None if unknown.
    notes
        What the user should know, or why it failed.
    """

    name: str
    state: State
    path: Path | None = None
    sections: int | None = None
    doubtful: int | None = None
    set_aside: int | None = None
    notes: tuple[str, ...] = ()
    settings: Settings | None = None

    @classmethod
    def of(cls, name: str, state: State, path: Path | None, result: Result) -> "Outcome":
        """Return the outcome with the counts and notes of a result."""
        arrangement, by_id = result.arrangement, result.series.by_id
        unscored = set(arrangement.joins) - result.scores.keys() - arrangement.confirmed
        known = not (unscored or result.is_stale)
        notes = (
            *result.series.notices,
            *(result.run.notes if result.run else ()),
            *(
                f"Set aside {by_id[section].name}: {why}"
                for section, why in arrangement.aside.items()
                if not by_id[section].problem  # which the notices name
            ),
        )
        doubtful = sum(map(result.is_doubtful, arrangement.joins)) if known else None
        counts = len(arrangement.placed), doubtful, len(arrangement.aside)
        return cls(name, state, path, *counts, notes, result.settings)

    def __str__(self) -> str:
        if self.sections is None:
            return " ".join([f"{self.name}: {self.state}.", *self.notes])
        doubtful = "not scored" if self.doubtful is None else self.doubtful
        return (
            f"{self.name}: {self.state}. Sections: {self.sections}; set aside: {self.set_aside}; "
            f"doubtful joins: {doubtful}."
        )


def summary_path(home: Path, names: Sequence[str]) -> Path:
    """Return where the summary goes: to no series' table."""
    name = "summary"
    while name in map(str.casefold, names):
        name += "_"
    return home / f"{name}.csv"


def is_summary(path: Path) -> bool:
    """Whether a file is the summary of a study, whatever the user has added to it."""
    return {"series", "state", "doubtful"} <= set(_header(path))


def write_summary(outcomes: Sequence[Outcome], path: Path) -> None:
    """Write a row for each series. A file with other columns in its place is kept as a copy."""
    rows = [COLUMNS]
    for each in outcomes:
        state = "ordered" if each.state == "kept" else each.state
        counts = each.sections, each.doubtful, each.set_aside
        words = as_text(each.path.name if each.path else ""), as_text(" ".join(each.notes))
        rows.append(list(map(spelled, (as_text(each.name), state, *counts, *words))))
    if path.is_file() and _header(path) != COLUMNS:
        keep(path, path.parent)
    with atomic(path) as temporary:
        restrict(temporary, access_to(each.path for each in outcomes if each.path))
        write_text(temporary, csv_text(rows))


def _header(path: Path) -> list[str]:
    if path.name.startswith("summary"):
        with suppress(InputError):
            return read_cells(path, "series", "a summary").header
    return []
