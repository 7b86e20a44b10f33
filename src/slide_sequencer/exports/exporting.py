"""Export a result with its order table and record, harming nothing that is there."""

import math
import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from slide_sequencer.exports import notes
from slide_sequencer.exports.destination import Destination
from slide_sequencer.exports.formats import COMPRESSIONS, FORMATS, Output, choose_format
from slide_sequencer.exports.record import record_text
from slide_sequencer.model import InputError, Result, Work
from slide_sequencer.saving.paths import protect_sources
from slide_sequencer.stack import Stack
from slide_sequencer.stack.volume import Crop

if TYPE_CHECKING:
    from slide_sequencer.stack.surfaces import Surface

#: What the options do that not every format `takes`.
OPTIONS = {
    "tissue_only": "hold the tissue only",
    "even": "even the staining",
    "crop": "hold a region",
    "stain": "hold one stain",
}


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
    tissue_only, even
        As in `find_cleaning`.
    crop, stain
        As in `Stack`.
    surface
        For a mesh, one to write in place of the tissue's, such as a label's.
    apply
        A folder with other images of the sections, to export in their place.

    Attributes
    ----------
    result
        What is exported, or gives `apply` its order and alignment; `write` brings it up to date.
    table, record
        Where the order table and the record go.
    notes
        What the user should know; `write` may add to them.

    Raises
    ------
    InputError
        If the format cannot hold the data, or `out` must not be written.
    """

    stack: Stack
    notes: list[str]

    def __init__(
        self,
        result: Result,
        out: str | os.PathLike[str],
        *,
        format: str | None = None,
        downsample: float = 1,
        compression: str = COMPRESSIONS[0],
        tissue_only: bool = False,
        even: bool = False,
        crop: Crop | None = None,
        stain: str | None = None,
        surface: "Surface | None" = None,
        apply: str | os.PathLike[str] | None = None,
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
        self._surface = surface
        self._cleaning = {"tissue_only": tissue_only, "even": even}
        self._part: dict[str, Any] = {"crop": crop, "stain": stain}
        for name, value in (self._cleaning | self._part).items():
            if value and name not in FORMATS[self.format].takes:
                raise InputError(f"The format {self.format} cannot {OPTIONS[name]}.")
        # Until then, neither the stack's size nor its stains are known.
        known = _is_current(result) and not self._needs_assessing(result)
        self.result, self._others = result, None
        if apply is not None:
            from slide_sequencer.mapping.applying import Counterparts

            self._others = Counterparts(result, Path(apply).expanduser())
            protect_sources(result.series, self.out)
        shown = self._others.applied(result) if self._others else result
        self._take(Stack(shown, downsample=downsample, **(self._part if known else {})))
        self._destination.check(shown)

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
        work, result, destination = work or Work(), self.result, self._destination
        destination.check(self.stack.result, overwrite=overwrite)
        if self._needs_assessing(result):
            from slide_sequencer.ordering import assess

            result = assess(result, work=work)
        if not _is_current(result):
            from slide_sequencer.ordering import up_to_date

            result = up_to_date(result, work=work)
        self.result, result = result, self._others.applied(result) if self._others else result
        self._take(Stack(result, downsample=self.stack.downsample, **self._part))
        if any(self._cleaning.values()) and self.format != "mesh":
            from slide_sequencer.stack.survey import find_cleaning

            cleaning = find_cleaning(result, **self._cleaning, tissue_of=self.result, work=work)
            self.stack = self.stack.cleaned(cleaning)
        with destination.replacing(
            result, lambda files: record_text(self.stack, self.format, self.notes, files)
        ) as temporary:
            output = Output(temporary, self.out.name, self.compression, self.notes, self._surface)
            self._writer.write(self.stack, output, work)
            work.report("Finishing", 1, 1)  # The last chance to cancel.
            destination.check(result, overwrite=overwrite)
        self.notes += [f"The earlier {a} is kept as {b}." for a, b in destination.kept.items()]
        return self.paths

    def _needs_assessing(self, result: Result) -> bool:
        """Return whether poses or stains are missing that even an unaligned stack needs."""
        if self._part["stain"] and not all(map(result.stain, result.arrangement.placed)):
            return not (result.is_assessed and result.stains)
        needs_tissue = any(self._cleaning.values()) or self.format in ("mesh", "features")
        return needs_tissue and not result.is_assessed

    def _take(self, stack: Stack) -> None:
        """Check that the format can hold a stack, and note how it will."""
        format, self.stack = FORMATS[self.format], stack
        self.notes = [*(self._others.notes if self._others else ()), *notes.left_out(stack.result)]
        self.notes += self._writer.check(stack)
        if format.is_volume:
            self.notes += notes.conversions(stack)
        if format.is_volume or self.format == "sections":
            self.notes += notes.labels(stack)
        if self.format != "mesh":
            self.notes += notes.changes(stack, **self._cleaning)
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


def _is_current(result: Result) -> bool:
    """Return whether `up_to_date` has nothing to do, without importing the engine."""
    settings = result.settings
    ready = result.is_fitted if settings.warped else result.is_assessed or not settings.aligned
    return ready and not result.is_stale
