"""The original files, copied byte for byte under names that sort in order."""

import re
import shutil

import numpy as np

from slide_sequencer.exports.formats import Output, Writer
from slide_sequencer.exports.names import numbered
from slide_sequencer.model import InputError, Part, Section, Work
from slide_sequencer.readers import channel_files, linked_files, source_files
from slide_sequencer.stack import Stack

#: Slides of these formats are several files that refer to each other by name.
SEVERAL_FILES = (".mrxs", ".vms", ".vmu", ".dcm")


def check(stack: Stack) -> list[str]:
    """Refuse where copies would not be what the stack shows."""
    result = stack.result
    if result.settings.aligned:
        raise _refusal("Copies of the originals cannot be aligned")
    if stack.downsample != 1:
        raise _refusal("Copies of the originals cannot be reduced")
    for section in stack.sections:
        if section.path is None:
            raise _refusal(f"Section {section.name} has no file to copy")
        if section.path.suffix.lower() in SEVERAL_FILES or linked_files(section):
            raise _refusal(
                f"{section.name} refers to other files by name, and so cannot be renamed"
            )
        if section.part and not _only_channels(section):
            raise _refusal(f"{section.name} is only part of a file, which a copy would hold whole")
        if not np.allclose(result.shown_pose(section.id).matrix, np.eye(3)):
            raise _refusal(f"A copy of {section.name} would lose your flip or turn")
    if result.settings.pixel_size:
        return ["The copies do not hold the pixel size that you gave; the format sections would."]
    return []


def size(stack: Stack) -> int:
    """Return the bytes of the originals that are still there."""
    sources = [file for section in stack.sections for file in source_files(section)]
    files = (file for source in sources for file in (source, *source.rglob("*")))
    return sum(file.stat().st_size for file in files if file.is_file())


def write(stack: Stack, output: Output, work: Work) -> None:
    """Copy the files of each section."""
    sections = numbered(stack)
    # Channels that only their folders name would no longer be told apart.
    in_folders = any(map(_has_equal_names, stack.result.sections))
    for done, (position, section) in enumerate(sections):
        work.report("Copying", done, len(sections))
        labels = {file: label for label, file in channel_files(section).items()}
        for source in source_files(section):
            if not source.exists():
                raise InputError(f"{source} is no longer there.")
            label = re.sub(r"\W+", "-", labels.get(source, ""))
            channel = f"_{label}" if label and in_folders else ""
            copy = output.path / f"{position}_{source.stem}{channel}{source.suffix.lower()}"
            if source.is_dir():
                shutil.copytree(source, copy, copy_function=shutil.copyfile)
            else:
                shutil.copyfile(source, copy)
    work.report("Copying", len(sections), len(sections))


def _has_equal_names(section: Section) -> bool:
    sources = source_files(section)
    return len({source.name.casefold() for source in sources}) < len(sources)


def _only_channels(section: Section) -> bool:
    return section.part == Part(channels=section.part.channels)


def _refusal(cause: str) -> InputError:
    return InputError(f"{cause}. Use the format sections, which writes one OME-TIFF a section.")


WRITER = Writer(write, size, check)
