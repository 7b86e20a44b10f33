"""What the headers say about a series as a whole."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from slide_sequencer.model import Part, Section
from slide_sequencer.readers import channels
from slide_sequencer.readers.files import listing
from slide_sequencer.readers.limits import MAX_ORDERED
from slide_sequencer.readers.scene import Scene
from slide_sequencer.readers.source import Header


def _with_scenes(
    headers: Sequence[Header], sections: Sequence[Section]
) -> Iterator[tuple[Path, Part, Scene]]:
    """Yield each file that the sections are read from, with the part and scene that are used."""
    by_path = {header.path: header for header in headers}
    for section in sections:
        for file in channels.source_files(section) if not section.problem else ():
            yield file, section.part, by_path[file].scene_of(section.part)


def spacing_of(headers: Sequence[Header], sections: Sequence[Section]) -> float | None:
    """Return the step along z, where the sections are the frames of a stack."""
    for _, part, scene in _with_scenes(headers, sections):
        if part.scene is None and (part.frame is not None or scene.stack):
            return scene.spacing
    return None


def notices_of(headers: Sequence[Header], sections: Sequence[Section]) -> list[str]:
    """Return what the user should know about how the files became these sections."""
    projected = {
        file: None
        for file, part, scene in _with_scenes(headers, sections)
        if scene.times > 1 or (scene.frames > 1 and part.frame is None)
    }
    left_out = [f"{h.path.name} [{name}]" for h in headers for name in h.left_out]
    missing = dict.fromkeys(name for header in headers for name in header.missing)
    oblong = {s.path: None for s in sections if s.path and max(s.stretch) > 1}
    failed = [f"{section.name} ({section.problem})" for section in sections if section.problem]
    known = {section.pixel_size for section in sections if section.pixel_size}
    unknown = [s.name for s in sections if known and not s.pixel_size and not s.problem]
    topics: dict[str, Iterable[Path | str]] = {
        "Set aside as unreadable": failed,
        "Left out as no pictures of a section": left_out,
        "Planes are left blank, as these files are missing": missing,
        "Focus or time planes were projected into one image in": projected,
        "Pixels are not square, and were made so by repeating rows or columns, in": oblong,
        "The pixel size is taken to be the finest of the series, as none is stated, in": unknown,
    }
    notices = [f"{topic}: {listing(items)}." for topic, items in topics.items() if items]
    if len(sections) > MAX_ORDERED:
        notices.append(
            f"These {len(sections):,} sections can be viewed and exported, but at most "
            f"{MAX_ORDERED:,} can be ordered or aligned at once."
        )
    return notices
