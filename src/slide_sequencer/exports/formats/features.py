"""The table of the Features dock: each section's area and shape."""

from pathlib import Path

from slide_sequencer.exports.formats import Output, Writer
from slide_sequencer.model import Work
from slide_sequencer.saving.atomic import write_text
from slide_sequencer.saving.table.cells import as_text, csv_text, spelled
from slide_sequencer.solvers.published.shape import FEATURES
from slide_sequencer.solvers.published.shapes import section_shapes
from slide_sequencer.stack import Stack
from slide_sequencer.stack.survey import tissue_areas

COLUMNS = ("position", "name", "stain", "depth_um", "area_px", "area_um2", *FEATURES)
#: A usual row of the table.
ROW_BYTES = 140


def write(stack: Stack, output: Output, work: Work) -> None:
    """Write one row for each section; what is unknown is left empty."""
    result, side = stack.result, Stack(stack.result).pixel_size
    areas = tissue_areas(result, work=work)
    shapes = section_shapes(result, stack.sections, work=work).round(6).tolist()
    positions = [at for at, section in enumerate(stack.order) if section is not None]
    rows = [list(COLUMNS)]
    for at, section, shape in zip(positions, stack.sections, shapes, strict=True):
        area = areas[section.id]
        names = as_text(section.name), as_text(result.stain(section.id))
        depth = stack.spacing and round(at * stack.spacing, 6)
        sizes = round(area), side and round(area * side**2, 6)
        rows.append(list(map(spelled, (at + 1, *names, depth, *sizes, *shape))))
    write_text(output.path, csv_text(rows))


def may_replace(path: Path) -> bool:
    """Return whether a table is an earlier export."""
    with path.open(encoding="utf-8-sig") as file:
        return file.readline().strip() == ",".join(COLUMNS)


WRITER = Writer(write, lambda stack: ROW_BYTES * (1 + len(stack.sections)), may_replace=may_replace)
