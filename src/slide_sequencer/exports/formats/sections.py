"""A folder with one calibrated OME-TIFF for each section."""

from dataclasses import replace

from slide_sequencer.exports.formats import Output, Writer, ome_tiff
from slide_sequencer.exports.names import numbered, plain_stem
from slide_sequencer.exports.streaming import raw_size
from slide_sequencer.model import Work
from slide_sequencer.saving.paths import SOFTWARE
from slide_sequencer.stack import Stack


def check(stack: Stack) -> list[str]:
    """Refuse what OME-TIFF cannot hold."""
    for section in {section.dtype: section for section in stack.sections}.values():
        ome_tiff.check(stack.alone(section.id))
    return []


def size(stack: Stack) -> int:
    """Return the bytes of all sections' pixels."""
    return sum(raw_size(stack.alone(section.id)) for section in stack.sections)


def write(stack: Stack, output: Output, work: Work) -> None:
    """Write the sections under names that sort in order."""
    sections = numbered(stack)
    for index, (position, section) in enumerate(sections):

        def report(step: str, done: int, total: int, index: int = index) -> None:
            work.report(step, 100 * index + 100 * done // total, 100 * len(sections))

        stem = plain_stem(position, section)
        # These files are sections, so they do not start with the mark of a finished stack.
        ome_tiff.write_ome_tiff(
            stack.alone(section.id),
            replace(output, path=output.path / f"{stem}.ome.tif"),
            stem,
            f"Section from {SOFTWARE}",
            Work(progress=report),
        )


WRITER = Writer(write, size, check)
