"""Open, order and export a series without a window."""

import math
import os
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from slide_sequencer import exports, saving
from slide_sequencer.exports.formats import choose_format
from slide_sequencer.model import InputError, Progress, Result, Series, Work
from slide_sequencer.model.result import STIFFNESS_RANGE
from slide_sequencer.readers import read_series
from slide_sequencer.readers.files import absolute
from slide_sequencer.readers.subfolders import check_one_series
from slide_sequencer.solvers import DEFAULT_SOLVER

if TYPE_CHECKING:
    from slide_sequencer.mapping.carrying import Mapped
    from slide_sequencer.ordering.scoring import Agreement

PathLike = str | os.PathLike[str]


def open(
    source: Any,
    *,
    split: bool = False,
    consecutive: Literal["rows", "columns", "snake"] | None = None,
    together: bool = False,
    executor: Executor | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Result:
    """Open images, arrays, an order table or a project file. Pixels are read when needed.

    Parameters
    ----------
    source
        A file or folder or a list of them; an array with one section at each index of its first
        axis or a list of arrays; an order table; or a project file.
    split
        Find the sections on slides that carry several, and make each its own.
    consecutive
        How the sections on one slide follow each other, which confirms their joins. It implies
        `split`.
    together
        The subfolders hold one series, although each could be one. For a study, see `order_each`.
    executor
        Runs the per-section and per-pair work; by default, a thread for each core.
    progress
        Called with a step's name, the items done and their total. It may raise `Cancelled`.
    **options
        For files, `group_channels`. For arrays, `names`, `rgb`, `channel_axis`, `pixel_size` and
        `spacing`. For a table or project file, the open `series` in which to look for its
        sections. For a project file, `folder` if the images were moved.

    Returns
    -------
    Result
        Images are in their input order. ``series.notices`` says how they were read.

    Raises
    ------
    InputError
        If there is no readable image, the table or project file cannot be used, or a folder may
        be a study.
    """
    work = Work(executor, progress)
    if isinstance(source, list | tuple) and len(source) == 1 and _is_path(source[0]):
        source = source[0]
    if isinstance(source, Result):
        result = source
    elif isinstance(source, Series):
        result = Result.as_read(source)
    elif _is_saved_work(source):
        read: Any = saving.read_table if saving.is_table(source) else saving.read_project
        result = read(Path(source).expanduser(), work=work, **options)
    else:
        if _is_path(source) and not together:
            check_one_series(absolute(source), work=work)
        result = Result.as_read(read_series(source, work=work, **options))
    if not (split or consecutive):
        return result

    from slide_sequencer.readers.split import find_regions, regions_of, split_result

    # Outlines in saved work may have been corrected by hand.
    regions = find_regions(result.series, work=work) | regions_of(result.series)
    return split_result(result, regions, consecutive=consecutive)


def order(
    source: Any,
    solver: str = DEFAULT_SOLVER,
    *,
    seed: int = 0,
    from_current: bool = False,
    channel: int | str | None = None,
    together: bool = False,
    executor: Executor | None = None,
    progress: Progress | None = None,
    **parameters: Any,
) -> Result:
    """Find the order of a series, with a pose for each section and a score for each join.

    Parameters
    ----------
    source
        A result, whose confirmed joins, pins and hand poses are kept, or anything that `open`
        takes.
    solver
        ``match``, ``som``, ``hog-olp``, ``tsp``, ``olo``, ``gw`` or ``hc``.
    seed
        Repeats a run exactly.
    from_current
        Keep the present order wherever the images do not clearly disagree.
    channel
        The channel to order by, as a name or an index from 0; by default, all.
    together, executor, progress
        As in `open`.
    **parameters
        The solver's own.

    Raises
    ------
    InputError
        If the input or a parameter cannot be used.
    """
    from slide_sequencer.ordering import solve

    result = open(source, together=together, executor=executor, progress=progress)
    if channel is not None:
        result = result.with_settings(channel=_channel_index(result, channel))
    work = Work(executor, progress)
    return solve(result, solver, parameters, seed=seed, from_current=from_current, work=work)


def export(
    source: Any,
    out: PathLike,
    *,
    format: str | None = None,
    align: bool | None = None,
    elastic: bool | None = None,
    stiffness: float | None = None,
    pixel_size: float | None = None,
    spacing: float | None = None,
    interval: int | None = None,
    downsample: float = 1,
    labels: bool | None = None,
    compression: str = "lossless",
    tissue_only: bool = False,
    even: bool = False,
    crop: tuple[int, int, int, int] | None = None,
    stain: str | None = None,
    apply: PathLike | None = None,
    overwrite: bool = False,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> "exports.Export":
    """Write the stack, with its order table and a record of how it was made.

    Parameters
    ----------
    source
        A result, or anything that `open` takes.
    out
        The file or folder to make.
    format
        ``ome-tiff``, ``imagej``, ``ome-zarr``, ``nifti``, ``sections``, ``files``,
        ``quicknii``, ``sheet``, ``table``, ``mesh`` or ``features``; by default, the name of `out`
        tells it.
    align, elastic
        Lay each section on its neighbours: rigidly, or with warps too. Without either, the
        result's settings decide, but a mesh is aligned.
    stiffness
        How much the tissue resists warping, from 0.25 to 4 times the usual.
    pixel_size, spacing
        Micrometres per pixel and between planes, in place of what the result has.
    interval
        One section in this many was imaged.
    downsample
        Reduce rows and columns by this factor.
    labels
        Whether the sections are label images, whose values are never mixed. By default it is as
        the result's settings say, or else they are recognised.
    compression
        ``jpeg`` makes small, lossy files of 8-bit slides, as ``ome-tiff`` or ``sections``.
    tissue_only, even
        Blank what is not tissue; even out the staining between sections. Both change values.
    crop
        Only this part of the stack: x, y, width and height, in its pixels before reducing.
    stain
        Only the sections with this stain, at their true depths.
    apply
        A folder with other images of the sections, named like them, to export in their place:
        masks, another stain or larger scans. `pixel_size` stays that of the sections themselves.
    overwrite
        Replace an earlier export. A source image is never replaced.
    executor, progress
        As in `open`.

    Returns
    -------
    Export
        With the `paths` that were written, and `notes` on what was converted.

    Raises
    ------
    InputError
        If the format cannot hold the data or the export fails. Nothing has then changed.
    """
    result = open(source, executor=executor, progress=progress)
    result = _framed(result, align, elastic, stiffness, pixel_size, spacing, interval)
    result = result.with_settings(labels=labels)
    if align is None and not result.settings.aligned and choose_format(Path(out), format) == "mesh":
        result = replace(result, settings=result.settings.aligned_as(True, None))
    checked = exports.Export(
        result,
        out,
        format=format,
        downsample=downsample,
        compression=compression,
        tissue_only=tissue_only,
        even=even,
        crop=crop,
        stain=stain,
        apply=apply,
    )
    checked.write(overwrite=overwrite, work=Work(executor, progress))
    return checked


def map(
    source: Any,
    points: PathLike | Sequence[PathLike],
    out: PathLike,
    *,
    inverse: bool = False,
    align: bool | None = None,
    elastic: bool | None = None,
    stiffness: float | None = None,
    pixel_size: float | None = None,
    spacing: float | None = None,
    interval: int | None = None,
    downsample: float = 1,
    crop: tuple[int, int, int, int] | None = None,
    apply: PathLike | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> "Mapped":
    """Carry points or outlines from the sections' files into the stack, or back.

    Parameters
    ----------
    source
        A result, or anything that `open` takes.
    points
        A table with the columns ``file``, ``x`` and ``y``, and ``part`` where a file holds several
        scenes or frames. Coordinates are pixels, with (0, 0) at the centre of the top left one.
        Or QuPath's GeoJSON files, named after the images, or a folder of them.
    out
        The table to make; for GeoJSON a folder, or one ``.geojson`` file for the whole stack.
        Earlier points or outlines in their place are kept as a copy.
    inverse
        The points are in the stack, and go to the files. ``position`` can stand for ``file``.
    align, elastic, stiffness, pixel_size, spacing, interval, downsample, crop, apply
        The stack is the one that `export` writes with these. With `apply`, the points lie on the
        images of that folder.
    executor, progress
        As in `open`.

    Returns
    -------
    Mapped
        With the `paths` that were written, and `notes` that name all that was not mapped.

    Raises
    ------
    InputError
        If the points cannot be read, or none belongs to a section of the stack.
    """
    from slide_sequencer.mapping.carrying import check_out, read_marks, write_marks
    from slide_sequencer.ordering import up_to_date
    from slide_sequencer.stack import Stack

    paths = [absolute(p) for p in ([points] if isinstance(points, str | os.PathLike) else points)]
    out, work = absolute(out), Work(executor, progress)
    _refuse_spreadsheet(paths[0])
    result = open(source, executor=executor, progress=progress)
    result = _framed(result, align, elastic, stiffness, pixel_size, spacing, interval)
    if not 1 <= downsample < math.inf:
        raise InputError(f"The size cannot be reduced by {downsample}: use 1 or more.")
    others = None
    if apply is not None:
        from slide_sequencer.mapping.applying import Counterparts

        others = Counterparts(result, absolute(apply), work=work)
    # Whatever is wrong with the input is told before the long work.
    marks = read_marks(
        paths, others.applied(result) if others else result, inverse=inverse, work=work
    )
    check_out(marks, result, out)
    result = up_to_date(result, work=work)
    stack = Stack(others.applied(result) if others else result, downsample=downsample, crop=crop)
    return write_marks(marks, stack, out)


def save(result: Result, path: PathLike) -> Path | None:
    """Write the order table (``.csv``) or the project file (``.sequencer.json``).

    Scores and poses that an edit has made stale are found again first.

    Returns
    -------
    Path or None
        If a different table or project file lay at `path`, the copy of it that was kept.

    Raises
    ------
    InputError
        If something else lies at `path`, or it cannot be written.
    """
    saving.check_save(result, path := Path(path).expanduser())
    if result.is_stale:
        from slide_sequencer.ordering import assess

        result = assess(result)
    return saving.save(result, path)


def score(result: Result, reference: Result | PathLike) -> "Agreement":
    """Score an order against a reference: Kendall's τ, Spearman's ρ, wrong joins and moves.

    Parameters
    ----------
    reference
        Another result on the same images, an order table, a project file, or ``"names"`` for
        the order of the sections' names. A table needs only the column ``file``, with names
        that tell the sections apart.
    """
    from slide_sequencer.model.edits import sort_by_name
    from slide_sequencer.ordering.scoring import score_order

    if reference == "names":
        truth = sort_by_name(Result.as_read(result.series).arrangement, result.series)
    elif _is_saved_work(reference):
        truth = open(reference, series=result.series).arrangement
    else:
        truth = open(reference).arrangement
    # On Windows, the same file can have been opened under names that differ in letter case.
    ours = {os.path.normcase(s.id): s.id for s in result.series.sections if s.path}
    placed = [ours.get(os.path.normcase(section), section) for section in truth.placed]
    return score_order(result.arrangement.placed, placed)


def _is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def _is_saved_work(source: Any) -> bool:
    if not _is_path(source) or Path(source).is_dir():
        return False
    _refuse_spreadsheet(source)
    return saving.is_table(source) or saving.is_project(source)


def _refuse_spreadsheet(path: PathLike) -> None:
    if os.fspath(path).lower().endswith((".xlsx", ".xls", ".ods", ".numbers")):
        raise InputError(f"{Path(path).name} is a spreadsheet's own file. Save it as CSV.")


def _framed(
    result: Result,
    align: bool | None,
    elastic: bool | None,
    stiffness: float | None,
    pixel_size: float | None,
    spacing: float | None,
    interval: int | None,
) -> Result:
    """Return a result with the settings that decide where its sections lie in the stack."""
    saving.check_sizes(pixel_size=pixel_size, spacing=spacing, interval=interval)
    least, most = STIFFNESS_RANGE
    if stiffness is not None and not least <= stiffness <= most:
        raise InputError(f"The stiffness is {stiffness}; it must be from {least:g} to {most:g}.")
    result = replace(result, settings=result.settings.aligned_as(align, elastic))
    result = result.with_settings(stiffness=stiffness, pixel_size=pixel_size, interval=interval)
    if spacing is not None:
        result = result.with_settings(thickness=spacing / result.settings.interval)
    return result


def _channel_index(result: Result, channel: int | str) -> int:
    names = [each.name for each in result.series.channels]
    index = result.series.find_channel(channel) if isinstance(channel, str) else channel
    if index is None or index not in range(len(names)):
        raise InputError(f"There is no such channel. The channels are: {', '.join(names)}.")
    return index
