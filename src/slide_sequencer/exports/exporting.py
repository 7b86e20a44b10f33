"""Export a result with its order table and record, harming nothing that is there."""

import math
import os
from functools import cached_property
from pathlib import Path

from slide_sequencer.exports import notes
from slide_sequencer.exports.destination import Destination
from slide_sequencer.exports.formats import COMPRESSIONS, FORMATS, Output, choose_format
from slide_sequencer.exports.record import record_text
from slide_sequencer.model import InputError, Result, Work
from slide_sequencer.stack import Stack


class Export:
    """An export that has been checked, but not yet written. Making one reads few pixels.

    Parameters
    ----------
    result
        What to export; it is aligned if its settings say so.
    out
        The file or folder to make.
    format
        A key of `FORMATS`; by default, the name of `out` tells it.
    downsample
        Reduce rows and columns by this factor.
    compression
        ``lossless``, or ``jpeg`` for small files of 8-bit slides.

    Attributes
    ----------
    table, record
        Where the order table and the record go.
    notes
        What the user should know; `write` may add to them.

    Raises
    ------
    InputError
        If the format cannot hold the data, or `out` must not be written.
    """

    def __init__(
        self,
        result: Result,
        out: str | os.PathLike[str],
        *,
        format: str | None = None,
        downsample: float = 1,
        compression: str = COMPRESSIONS[0],
    ) -> None:
        self.out = Path(out).expanduser().absolute()
        self.format, self.compression = choose_format(self.out, format), compression
        if not 1 <= downsample < math.inf:
            raise InputError(f"The size cannot be reduced by {downsample}: use 1 or more.")
        if not result.sections:
            raise InputError("There is no section in the stack to export.")
        self._writer = FORMATS[self.format].writer
        self._destination = Destination(self.out, self.format)
        self.table, self.record = self._destination.table, self._destination.record
        self._take(Stack(result, downsample=downsample))
        self._destination.check(result)

    @cached_property
    def size(self) -> int:
        """An estimate of the bytes to be written, before compression."""
        return self._writer.size(self.stack)

    @property
    def paths(self) -> list[Path]:
        """The output, its order table and its record."""
        return self._destination.paths

    @property
    def replaces(self) -> list[Path]:
        """Those of `paths` that an earlier export has taken."""
        return self._destination.taken

    def write(self, *, overwrite: bool = False, work: Work | None = None) -> list[Path]:
        """Write everything under temporary names, rename it, and return `paths`.

        Raises
        ------
        InputError
            If the output exists and `overwrite` is false, a source cannot be read, or a file
            cannot be written. Nothing has then changed.
        """
        work, result, destination = work or Work(), self.stack.result, self._destination
        destination.check(result, overwrite=overwrite)
        if result.is_stale or (result.settings.aligned and not result.is_assessed):
            from slide_sequencer.ordering import assess

            result = assess(result, work=work)
            self._take(Stack(result, downsample=self.stack.downsample))
        with destination.replacing(
            result, lambda files: record_text(self.stack, self.format, self.notes, files)
        ) as temporary:
            self._writer.write(self.stack, Output(temporary, self.out.name, self.compression), work)
            work.report("Finishing", 1, 1)  # The last chance to cancel.
            destination.check(result, overwrite=overwrite)
        self.notes += [
            f"{a} had been edited, and is kept as {b}." for a, b in destination.kept.items()
        ]
        return self.paths

    def _take(self, stack: Stack) -> None:
        """Check that the format can hold a stack, and note how it will."""
        format, self.stack = FORMATS[self.format], stack
        self.notes = [*notes.left_out(stack.result), *self._writer.check(stack)]
        if format.is_volume:
            self.notes += notes.conversions(stack)
        if format.is_volume or self.format == "sections":
            self.notes += notes.labels(stack)
        if self.compression != COMPRESSIONS[0]:
            self._check_jpeg()
            self.notes.append("The pixels are compressed as JPEG, which changes their values.")

    def _check_jpeg(self) -> None:
        if self.compression not in COMPRESSIONS:
            known = " or ".join(COMPRESSIONS)
            raise InputError(f"There is no compression '{self.compression}'. Use {known}.")
        if not FORMATS[self.format].takes_jpeg:
            formats = " and ".join(name for name, entry in FORMATS.items() if entry.takes_jpeg)
            raise InputError(f"JPEG compression is for {formats}, not for {self.format}.")
        if self.stack.dtype != "uint8":
            raise InputError(f"JPEG holds only 8-bit values, and these are {self.stack.dtype}.")
        if any(self.stack.labels):
            raise InputError("JPEG would give label images new values. Use lossless compression.")


def export(
    result: Result,
    out: str | os.PathLike[str],
    *,
    format: str | None = None,
    downsample: float = 1,
    compression: str = COMPRESSIONS[0],
    overwrite: bool = False,
    work: Work | None = None,
) -> list[Path]:
    """Check and write an `Export`; return the output, its order table and its record."""
    checked = Export(result, out, format=format, downsample=downsample, compression=compression)
    return checked.write(overwrite=overwrite, work=work)
