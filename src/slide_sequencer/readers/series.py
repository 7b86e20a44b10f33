"""Open files, folders or arrays as a series."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from slide_sequencer.model import InputError, Part, Section, Series, Work
from slide_sequencer.readers import channels, handles
from slide_sequencer.readers.arrays import read_arrays
from slide_sequencer.readers.files import absolute, find_files, is_folder, is_readable, listing
from slide_sequencer.readers.limits import check_count
from slide_sequencer.readers.names import named_apart
from slide_sequencer.readers.regions import crop_to
from slide_sequencer.readers.resolution import at_true_scales
from slide_sequencer.readers.source import Header, read_header, unreadable
from slide_sequencer.readers.summary import notices_of, spacing_of


def read_series(
    source: Any,
    *,
    group_channels: bool = True,
    whole_set: bool = True,
    name: str | None = None,
    work: Work | None = None,
    **array_options: Any,
) -> Series:
    """Open sections. Only headers are read; pixels are read when they are needed.

    Parameters
    ----------
    source
        A file or folder, or a list of them; or an array of sections, or a list of arrays.
    group_channels
        Whether files such as ``s01_DAPI.tif`` and ``s01_GFP.tif`` become one section.
    whole_set
        Whether one file of a multi-file OME-TIFF stands for all of them.
    name
        The name of the series; by default, that of its folder or file.
    **array_options
        For arrays: `names`, `rgb`, `channel_axis`, `multiscale`, `pixel_size`, `pixel_height`
        and `spacing`, as in `read_arrays`.

    Returns
    -------
    Series
        Files are in natural order. One that cannot be read is a section with a `problem`.

    Raises
    ------
    InputError
        If there is no readable image, or a limit is exceeded.
    """
    if isinstance(source, str | os.PathLike):
        source = [source]
    elif isinstance(source, Iterable) and not hasattr(source, "shape"):
        source = list(source)
        if not source:
            raise InputError("There is no image to open.")
    if not (isinstance(source, list) and all(isinstance(s, str | os.PathLike) for s in source)):
        return read_arrays(source, name=name or "Sections", **array_options)
    if given := [option for option, value in array_options.items() if value is not None]:
        raise TypeError(f"Only arrays take {', '.join(given)}.")

    paths = [absolute(path) for path in source]
    files, notices = find_files(paths)
    check_count(len(files))
    work = work or Work()
    headers = work.map("Opening", read_header, files)
    if whole_set and len(paths) == 1 and files == paths:
        headers = _with_set(headers[0], work)
    headers = _without_repeats(headers, notices)
    sections = at_true_scales(_sections(headers, group_channels, notices), work)
    _require_readable(sections)
    check_count(len(sections))
    return Series(
        name or _series_name(paths),
        named_apart(sections),
        spacing_of(headers, sections),
        (*notices, *notices_of(headers, sections)),
        tuple(filter(is_folder, dict.fromkeys(paths))),
    )


def reopen(
    references: Iterable[tuple[str | os.PathLike[str], Part | str]],
    *,
    name: str | None = None,
    work: Work | None = None,
) -> Series:
    """Rebuild the sections that an order table or a project file lists.

    Parameters
    ----------
    references
        Each section's `path`, and its `part` or the text of that.

    Returns
    -------
    Series
        One section for each reference, in their order. Where the file is missing or does not
        hold the part, the section has a `problem`.

    Raises
    ------
    InputError
        If a section is listed twice.
    """
    listed = [
        (absolute(path), Part.parse(part) if isinstance(part, str) else part)
        for path, part in references
    ]
    check_count(len(listed))
    files = list(dict.fromkeys(f for path, part in listed for f in channels.files_of(path, part)))
    headers = dict(zip(files, (work or Work()).map("Opening", read_header, files), strict=True))
    sections: dict[str, Section] = {}
    for path, part in listed:
        try:
            section = _rebuild(path, part, headers)
        except InputError as error:
            section = unreadable(path, part, str(error))
        if sections.setdefault(section.id, section) is not section:
            raise InputError(f"{section.name} is listed more than once.")
    found = at_true_scales(list(sections.values()), work)
    return Series(
        name or _series_name([path for path, _ in listed]),
        named_apart(found),
        spacing_of(list(headers.values()), found),
        (*channels.notices(found), *notices_of(list(headers.values()), found)),
    )


def linked_files(section: Section) -> list[Path]:
    """Return the other files and folders that a section's files refer to by name."""
    own = channels.source_files(section)
    return [path for file in own for path in read_header(file).linked if path != file]


def close_files(series: Series) -> None:
    """Close the files of a series now, and not with its last section. They reopen if read."""
    for section in series.sections:
        for file in channels.source_files(section):
            handles.close(file)


def _rebuild(path: Path, part: Part, headers: dict[Path, Header]) -> Section:
    if part.unknown:
        raise InputError(f"its part {part.unknown!r} is not understood")

    def member(file: Path) -> Section:
        try:
            return headers[file].section(scene=part.scene, frame=part.frame)
        except InputError as error:
            if file == path:
                raise
            raise InputError(f"its channel {file.name} cannot be used: {error}") from error

    # The files of an OME set each give all of its channels.
    if part.channels and not (headers[path].linked and len(member(path).channels) > 1):
        files = channels.files_by_channel(path, part)
        section = channels.combine({label: member(f) if f else None for label, f in files.items()})
    else:
        section = member(path)
    return crop_to(section, part)


def _with_set(header: Header, work: Work) -> list[Header]:
    """Return the headers of the OME set that a file, opened alone, belongs to."""
    files = [file for file in header.linked if file.is_file() and is_readable(file)]
    files = [file for file in files if file.suffix.lower() != ".ome"]
    if not files:
        return [header]
    return work.map("Opening", read_header, find_files([header.path, *files])[0])


def _without_repeats(headers: list[Header], notices: list[str]) -> list[Header]:
    """Leave out this program's own stacks beside sections, and a slide's further files."""
    extras = [header.path for header in headers if not (header.scenes or header.problem)]
    headers = [header for header in headers if header.scenes or header.problem]
    outputs = [header for header in headers if header.own_output]
    if all(header.own_output or header.problem for header in headers):
        pictures = [header for header in outputs if header.scenes[0].frames == 1]
        outputs = pictures if len(pictures) < len(outputs) else []
    if not headers:
        raise InputError(f"There is only a slide's label or preview: {listing(extras)}.")
    if extras:
        notices.append(f"Left out as a slide's label, preview or reduced copy: {listing(extras)}.")
    if outputs:
        notices.append(f"Left out as earlier exports: {listing(h.path for h in outputs)}.")
    first: dict[str | Path, Header] = {}
    unwanted = {header.path for header in outputs}
    for header in headers:
        if header.path not in unwanted:
            first.setdefault(header.slide or header.path, header)
    return list(first.values())


def _sections(headers: list[Header], group: bool, notices: list[str]) -> list[Section]:
    readable = [header for header in headers if not header.problem]
    as_series = len(readable) == 1
    if group and all(header.scenes[0].frames > 1 for header in readable):
        # One stack for each channel is a series too.
        firsts = [header.sections(as_series=False)[0] for header in readable]
        as_series = len(channels.group(firsts)[0]) == 1
    # Stacks that are spread over files are, like any others, one section each if there are several.
    scenes = [scene for header in readable for scene in header.scenes if scene.stack]
    stacks = {scene.stack for scene in scenes}
    entire = len(stacks) > 1 and stacks == {scene.stack for scene in scenes if scene.entire}
    sections = [
        s for header in headers for s in header.sections(as_series=as_series, entire=entire)
    ]
    if group:
        sections, said = channels.group(sections)
        notices += said
    return sections


def _require_readable(sections: Sequence[Section]) -> None:
    if all(section.problem for section in sections):
        causes = listing((f"{section.name}: {section.problem}" for section in sections), most=3)
        raise InputError(f"{causes}." if len(sections) == 1 else f"No image can be read. {causes}.")


def _series_name(paths: Sequence[Path]) -> str:
    if len(set(paths)) == 1 and not is_folder(paths[0]):
        return paths[0].stem.removesuffix(".ome").removesuffix(".companion")
    on_one_drive = len({path.anchor for path in paths}) == 1
    return (on_one_drive and Path(os.path.commonpath(paths)).name) or "Sections"
