"""Open the sections that the rows of a table name."""

import os
import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path, PureWindowsPath

from slide_sequencer.model import Part, Section, SectionId, Series, Work
from slide_sequencer.saving.fingerprints import Content, fingerprint_like
from slide_sequencer.saving.paths import referred_to
from slide_sequencer.saving.relocating import Found, find_sections
from slide_sequencer.saving.renamed import Source, follow
from slide_sequencer.saving.table.cells import Row
from slide_sequencer.saving.table.writing import path_key

#: These cells stay with a row when the user puts another row's file into it.
OF_THE_PLACE = ("position", "status", "reason", "file", "part")


def with_their_files(rows: list[Row]) -> list[Row]:
    """Where the user has moved only the files among the rows, let the other cells follow."""
    sources = ((row, _source(row)) for row in rows if "path_key" in row.written)
    typed = {row: source for row, source in sources if source.typed and row.text("file")}
    writers = {(row.written.get("fingerprint"), row.written["path_key"]): row for row in typed}
    moved = {}
    for row, source in typed.items():
        held = "+".join(fingerprint_like(file, "") for file in source.files)
        if other := writers.get((held, path_key(row.text("file"), source.part))):
            own = {name: cell for name, cell in row.cells.items() if name in OF_THE_PLACE}
            moved[row] = replace(row, cells=other.cells | own, written=other.written)
    return [moved.get(row, row) for row in rows]


def open_sections(
    path: Path, placed: list[Row], aside: list[Row], opened: Series | None, work: Work | None
) -> tuple[Found, dict[Row, SectionId]]:
    """Return the series and the section of each row. A row has none if its file was overwritten.

    Raises
    ------
    InputError
        If a section is listed twice, or one in the stack cannot be opened.
    """
    rows = [*placed, *aside]
    sources = _among([_source(row) for row in rows], rows, opened)
    depths = (row.as_written().whole("depth", 1) or 0 for row in rows)
    folders = {
        source.file.parents[depth - 1]: None
        for source, depth in zip(sources, depths, strict=True)
        if source.file and 0 < depth <= len(source.file.parents) and not source.typed
    }
    followed = follow(sources, folders)
    listed: dict[object, Row] = {}
    for index, (row, source) in enumerate(zip(rows, sources, strict=True)):
        reference = followed.reference(source)
        if reference and (other := listed.setdefault(reference, row)) is not row:
            raise row.error(f"{row.text('file')} is also listed in row {other.number}.")
        if index < len(placed) and reference and not os.path.exists(reference[0]):  # noqa: PTH110
            raise row.error(
                f"there is no file {row.text('file')}. "
                f"Files are looked for from {path.resolve().parent}."
            )
    found = find_sections(sources, followed, folders=list(folders), work=work)
    ids = {rows[index]: section for index, section in found.ids.items()}
    for row, section in ids.items():
        if (other := listed.setdefault(section, row)) is not row:
            raise row.error(f"{row.text('file')} is also listed in row {other.number}.")
    for row in placed:
        if row in ids and (problem := found.series.by_id[ids[row]].problem):
            raise row.error(f"{row.text('file')} cannot be used: {problem}")
    if any("thickness" in row.cells for row in rows):  # It counts, also where it was emptied.
        found = found._replace(series=replace(found.series, spacing=None))
    return found, ids


def _source(row: Row) -> Source:
    text, part, written = row.text("file"), Part.parse(row.text("part")), row.as_written()
    if "\0" in text or "\0" in str(part):
        raise row.error("the name of its file is damaged.")
    file = referred_to(text, row.path.resolve().parent)
    sides = re.fullmatch(r"([1-9]\d{0,8})x([1-9]\d{0,8})", written.text("shape"))
    content = Content(
        written.text("fingerprint"),
        (int(sides[1]), int(sides[2])) if sides else None,
        written.value("stack_scale", 1e-6) or 1.0,
        written.text("sketch"),
    )
    # A name that a spreadsheet could not save in its encoding was not typed.
    garbled = (not text.isascii() or "?" in text) and not os.path.exists(file)  # noqa: PTH110
    typed = written.text("path_key") != path_key(text, part) and not garbled
    # Only splitting a slide gives names that the files do not tell.
    name = row.text("name") if part.xywh else ""
    return Source(name, file, part, content, typed)


def _among(sources: list[Source], rows: list[Row], opened: Series | None) -> list[Source]:
    """Let a source be the one open section whose path ends as its row's does."""
    by_ending: dict[tuple[str, ...], list[Section]] = defaultdict(list)
    for section in opened.sections if opened else ():
        names = _names(section.path) if section.path else ()
        for start in range(len(names)):
            by_ending[names[start:]].append(section)

    def among(source: Source, row: Row) -> Source:
        assert source.file is not None
        typed = Path(*PureWindowsPath(row.text("file")).parts)
        matches = by_ending[_names(source.file)] or by_ending[_names(typed)]
        matches = [s for s in matches if s.part == source.part] or ([] if source.part else matches)
        if len(matches) != 1:
            return source
        return source._replace(file=matches[0].path, part=matches[0].part)

    return list(map(among, sources, rows)) if opened else sources


def _names(path: Path) -> tuple[str, ...]:
    return Path(os.path.normcase(path)).parts
